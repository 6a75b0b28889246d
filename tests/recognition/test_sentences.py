"""Rejection on sentences and on words other than digits, which eSpeak NG synthesises."""

import io
import shutil
import subprocess

import pytest
import soundfile

pytestmark = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")

VOICES = ("en-us", "en-gb", "en-us+f3", "en-us+m3")
ORDER_GRAMMAR = """
public <order> = (can i get | i want) a [small | large] (coffee | latte) [with (some | a lot of) (milk | sugar)];
"""
CARRIER_GRAMMAR = """
public <pin> = my pin is <digit> <digit> <digit> <digit>;
<digit> = zero | one | two | three | four | five | six | seven | eight | nine;
"""
NEAR_SENTENCE = "can i get a small coffee with some hair"
KNOWN_MISSES = {
    **{(NEAR_SENTENCE, voice): "one wrong word hardly lowers the ratio of a long sentence" for voice in VOICES},
    **{("oh", voice): "a lone 'oh' is often the end of another word" for voice in ("en-gb", "en-us+m3")},
    ("fourteen ninety two", "en-gb"): "the network prefers 'four nine' to 'fourteen ninety'",
}


def synthesise_speech(text, voice):
    """Return the samples and the sample rate."""
    process = subprocess.run(["espeak-ng", "-v", voice, "--stdout", text], capture_output=True, check=True)
    return soundfile.read(io.BytesIO(process.stdout))


def expect_known_miss(request, text, voice):
    if reason := KNOWN_MISSES.get((text, voice)):
        request.applymarker(pytest.mark.xfail(strict=True, reason=reason))


@pytest.mark.parametrize(
    ("choices", "text"),
    [
        ({"grammar": ORDER_GRAMMAR}, "can i get a small coffee with some milk"),
        ({"grammar": CARRIER_GRAMMAR}, "my pin is four seven two nine"),
        ({"words": "go,forward,ten,meters"}, "go forward ten meters"),
        ({"words": "hello computer"}, "hello computer"),
        ({}, "oh"),
    ],
)
@pytest.mark.parametrize("voice", VOICES)
def test_transcribe_accepts_speech_in_grammar(english, request, choices, text, voice):
    expect_known_miss(request, text, voice)

    assert english.listening_for(**choices).transcribe(*synthesise_speech(text, voice)) == text


@pytest.mark.parametrize(
    ("choices", "text"),
    [
        ({"grammar": ORDER_GRAMMAR}, "the weather was fine for most of the afternoon"),
        ({"grammar": CARRIER_GRAMMAR}, "my pin is four seven two eight nine"),
        ({}, "sixty six thirty three"),
        ({}, "eight seven double four"),
        ({}, "fourteen ninety two"),
        ({"grammar": ORDER_GRAMMAR}, NEAR_SENTENCE),
    ],
)
@pytest.mark.parametrize("voice", VOICES)
def test_transcribe_rejects_speech_outside_grammar(english, request, choices, text, voice):
    expect_known_miss(request, text, voice)

    assert english.listening_for(**choices).transcribe(*synthesise_speech(text, voice)) == ""


@pytest.mark.parametrize("gain", [1, 0.02])
@pytest.mark.parametrize("word", ["no", "up", "yes"])
def test_stream_gives_empty_final_result_for_short_rejected_word(english, word, gain):
    for voice in VOICES:
        samples, sample_rate = synthesise_speech(word, voice)
        stream = english.stream(sample_rate)

        results = stream.process(gain * samples) + stream.flush()

        assert [result.text for result in results if result.final] == [""], voice
