import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, with_pauses

from subspace_asr import InputError, Recognizer
from subspace_asr.neural.network import forward
from subspace_asr.neural.normalisation import LEAD_IN, LEAD_OUT, network_inputs, with_quiet_ends
from subspace_asr.neural.scoring import NetworkStream
from subspace_asr.search import decoder

DIGIT = "<digit> = zero | one | two | three | four | five | six | seven | eight | nine;"
PIN = f"public <pin> = <digit> <digit> <digit> <digit> {{pin}}; {DIGIT}"
TALK = with_pauses(0.4, "six", 0.1, "seven", 0.3, "two", 1.0, "nine", 7.0, "one", 0.1, "five", 0.1)
SAID = ["six seven two", "nine", "one five"]


def results(stream, samples, size=160):
    """Each result, and the samples that had been given when it came."""
    found = [
        (each, at + size) for at in range(0, len(samples), size) for each in stream.process(samples[at : at + size])
    ]
    return found + [(each, np.inf) for each in stream.flush()]


def texts(stream, samples, size=160):
    return [each.text for each, _ in results(stream, samples, size) if each.final]


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("size", [7, 160, 4001, 10**7])
def test_blocks_of_any_size_give_the_words_of_the_whole_file(english, rate, size):
    samples = soxr.resample(TALK, RATE, rate)
    finals = [each for each, _ in results(english.stream(rate), samples, size) if each.final]
    words, whole = [word for each in finals for word in each.words], english.words(samples, rate)
    assert [each.text for each in finals] == SAID
    assert [word[:3] for word in words] == [word[:3] for word in whole]
    np.testing.assert_allclose([word.confidence for word in words], [word.confidence for word in whole], atol=0.002)


@pytest.mark.parametrize("name", ["english", "robust", "recognizer"])
@pytest.mark.parametrize("rate", [8000, 48000])
def test_a_final_result_follows_its_partial_ones_within_600_ms(request, name, rate):
    spoken = with_pauses(0.4, "one", 0.1, "seven", 0.2, "two")
    samples = soxr.resample(
        with_pauses(0.4, "one", 0.1, "seven", 0.2, "two", 2.0, noise=1e-4 * (name == "english")), RATE, rate
    )
    *partials, (final, at) = results(request.getfixturevalue(name).stream(rate), samples, rate // 50)
    assert (final.text, final.final) == ("one seven two", True)
    assert 0.3 < at / rate - len(spoken) / RATE <= 0.6
    assert abs(final.start - 0.4) < 0.12 and abs(final.end - len(spoken) / RATE) < 0.2
    assert partials[0][0].text == "one" and partials[0][1] / rate < len(spoken) / RATE
    assert not any(each.final for each, _ in partials)


def test_a_system_that_needs_whole_utterances_decodes_each_as_it_ends(robust):
    samples = with_pauses(0.4, "one", 0.1, "seven", 1, "nine", 7, "five", 0.1)
    assert (
        texts(robust.stream(RATE), samples)
        == texts(robust.stream(RATE), samples, 10**6)
        == ["one seven", "nine", "five"]
    )


@pytest.mark.parametrize("name", ["english", "robust"])
@pytest.mark.parametrize("reject", [True, False])
def test_a_pause_does_not_end_a_pin(request, name, reject):
    model = request.getfixturevalue(name)
    samples = with_pauses(0.3, "six", 0.1, "seven", 0.8, "two", 0.1, "nine", 1, "one", 0.9, "one", "five", "three", 3)
    for stream in (
        model.listening_for(grammar=PIN).stream(RATE, reject=reject),
        model.stream(RATE, length=4, reject=reject),
    ):
        assert texts(stream, samples) == ["six seven two nine", "one one five three"]


def test_an_unfinished_pin_is_rejected_when_the_patience_ends(english):
    stream, samples = english.listening_for(grammar=PIN).stream(RATE, numerals=True), with_pauses(0.3, "six", "seven")
    found = results(stream, np.r_[samples, with_pauses(2.6, "two", "nine", "five", "three", 1)])
    (refusal, at), (pin, _) = (each for each in found if each[0].final)
    assert (refusal.text, refusal.words, pin.text, pin.tags) == ("", [], "2953", ["pin"])
    assert 1.8 < (at - len(samples)) / RATE < 2.2


def test_no_part_of_a_long_number_passes_for_a_pin(english):
    number = [part for word in ["six", "seven", "two", "nine"] * 3 for part in (word, 0.1)]
    assert texts(english.stream(RATE, length=4), with_pauses(0.3, *number, 1)) == [""]


def test_a_sentence_that_could_go_on_does_so_in_the_next_result(english):
    model = english.listening_for(grammar="public <call> = nine (six | seven)+;")
    samples = with_pauses(0.3, "nine", 0.1, "six", 0.9, "seven", 0.1, "seven", 8, "six", 1)
    assert [text for text in texts(model.stream(RATE), samples) if text] == ["nine six", "seven seven"]
    assert model.transcribe(samples, RATE) == "nine six seven seven"


def test_a_phrase_amid_other_speech_comes_without_a_pause(english):
    others = [part for word in ["two", "nine", "five", "three"] * 3 for part in (word, 0.1)]
    stream = english.listening_for(["seven zero"]).stream(RATE)
    found = [
        each for each in results(stream, with_pauses(*others, 0.2, "seven", "zero", 0.3, *others)) if each[0].final
    ]
    assert [each.text for each, _ in found if each.text] == ["seven zero"]
    assert found[0][1] / RATE - found[0][0].end < 2.2


def test_speech_without_a_pause_is_cut_between_words(english):
    words = ["six", "seven", "two", "nine", "five"] * 18
    found = texts(english.stream(RATE), with_pauses(*(part for word in words for part in (word, 0.05))), 4000)
    assert len(found) > 1 and " ".join(found).split() == words


def test_a_large_graph_streams_within_a_beam(monkeypatch):
    monkeypatch.setattr(decoder, "_LARGEST_EXACT_LOOP", 0)
    assert texts(Recognizer.load("english").stream(RATE), TALK) == SAID


def test_a_longer_pause_can_be_chosen(english):
    assert texts(english.stream(RATE, pause=1.5), TALK) == ["six seven two nine", "one five"]


def test_the_level_may_change_between_utterances(english):
    loud = with_pauses(0.4, "six", 0.1, "seven", 0.4)
    assert texts(english.stream(RATE), np.r_[loud, loud / 32, loud]) == ["six seven"] * 3


def test_the_grammar_changes_between_utterances(english):
    stream, found = english.listening_for(["nine"]).stream(RATE), []
    samples = with_pauses(0.3, "six", 1, "nine", 1, "six", 0.8, "seven", 1)
    for block in np.array_split(samples, 200):
        for each in stream.process(block):
            found += [each.text] if each.final and each.text else []
            if each.final and each.text == "nine":
                stream.listen_for(Recognizer.load("english"), length=2)
    assert found == ["nine", "six seven"]


def test_streams_share_a_model_and_start_again_after_a_flush(english):
    streams = [english.stream(RATE) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda stream: texts(stream, TALK) + texts(stream, TALK), streams)) == [SAID * 2] * 4


@pytest.mark.parametrize("name", ["english", "robust"])
@pytest.mark.parametrize("length", [0, 1, 300, 50_000])
def test_silence_gives_no_result(request, name, length):
    assert results(request.getfixturevalue(name).stream(RATE), np.zeros(length, np.int16)) == []


@pytest.mark.parametrize("name", ["english", "recognizer"])
def test_the_memory_does_not_grow(request, name):
    stream, sizes = request.getfixturevalue(name).stream(RATE), []
    stream.process(np.r_[TALK, 0 * TALK])  # compiles the kernels
    tracemalloc.start()
    for signal in [TALK] * 2, [TALK] * 10, [np.zeros(len(TALK))] * 10:
        for block in np.array_split(np.concatenate(signal), 6 * len(signal)):
            stream.process(block)
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0] - block.base.nbytes)
    tracemalloc.stop()
    assert max(sizes) < sizes[0] + 1e6


def test_bad_use_is_refused_and_loses_nothing(english, robust):
    stream = english.stream(RATE)
    before = stream.process(TALK[:9000])
    for block, cause in (b"ab", "frombuffer"), (np.ones((9, 2)), "one channel"), ([np.nan], "NaN"):
        with pytest.raises(InputError, match=cause):
            stream.process(block)
    with pytest.raises(InputError, match="keeps its model"):
        stream.listen_for(robust)
    assert not any(each.final for each in before) and texts(stream, TALK[9000:, None]) == SAID
    for choice in {"pause": 0}, {"patience": np.nan}, {"length": 0}:
        with pytest.raises(InputError, match="must be"):
            english.stream(RATE, **choice)


@given(st.integers(1, 400), st.integers(1, 90))
def test_a_networks_stream_equals_its_plain_form(english, frames, size):
    log_mel, scorer = english.pipeline.mfcc(TALK)[:frames], english.pipeline.acoustic_model
    inputs = network_inputs(with_quiet_ends(log_mel, 3), 3)
    expected = forward(np, english.models.weights, inputs[None])[0, LEAD_IN:-LEAD_OUT]
    stream, starts = NetworkStream(scorer), range(0, frames + size, size)
    chunks = [chunk for at in starts for chunk in stream.advance(log_mel[at : at + size], at == starts[-1])]
    np.testing.assert_allclose(np.concatenate(chunks)[:, 2:], expected, atol=2e-3)
