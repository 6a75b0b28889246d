"""A recording is a list of utterances, the same from a file as from a stream."""

import json
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from corpora import write_clip
from support import RATE, demo_strings, with_pauses

from subspace_asr import Recognizer
from subspace_asr.recognition.decode_options import DecodeOptions

DIGIT_RULE = "<digit> = zero | oh | one | two | three | four | five | six | seven | eight | nine;"
PIN_GRAMMAR = f"public <pin> = <digit> <digit> <digit> <digit> {{pin}}; {DIGIT_RULE}"
MENU_GRAMMAR = "public <choice> = one {sales} | two {support} | one two {delete};"
PIN = ("six", 0.1, "seven", 0.1, "two", 0.1, "nine")
TWO_NUMBERS = with_pauses(0.4, "one", 0.1, "seven", 6.0, "two", 0.1, "nine", 0.4)
# A PIN, a number of 3 + 3 + 4 digits with pauses, an incomplete PIN, and a PIN again.
CALL = with_pauses(
    *(0.3, *PIN, 1.0),
    *("five", "one", "two", 0.7, "two", "six", "eight", 0.7, *PIN, 2.5),
    *("three", "five", 2.5),
    *(*PIN, 0.2),
)


def collect_final_results(stream, samples):
    results = [result for block in np.array_split(samples, 150) for result in stream.process(block)]
    return [result for result in [*results, *stream.flush()] if result.final]


def remove_confidences(results):
    return [result._replace(words=[word[:3] for word in result.words]) for result in results]


@pytest.mark.parametrize("reject", [True, False])
@pytest.mark.parametrize(
    ("choices", "length"),
    [
        ({}, None),
        ({}, 4),
        ({"grammar": PIN_GRAMMAR}, None),
        ({"grammar": MENU_GRAMMAR}, 1),
        ({"words": "six seven"}, None),
    ],
)
def test_transcribe_utterances_equals_final_results_of_stream(english, choices, length, reject):
    recognizer = english.listening_for(**choices)
    options = {"length": length, "reject": reject, "numerals": True}

    utterances = recognizer.transcribe_utterances(CALL, RATE, **options)
    final_results = collect_final_results(recognizer.stream(RATE, **options), CALL)

    assert len(utterances) > 1
    assert remove_confidences(utterances) == remove_confidences(final_results)


@pytest.mark.parametrize(("choices", "length"), [({}, 4), ({"grammar": PIN_GRAMMAR}, None)])
def test_transcribe_utterances_rejects_last_group_of_longer_number(english, choices, length):
    results = english.listening_for(**choices).transcribe_utterances(CALL, RATE, length=length, numerals=True)

    assert [result.text for result in results] == ["6729", "", "", "6729"]


@pytest.mark.parametrize("model_name", ["english", "robust", "recognizer"])
@pytest.mark.parametrize("pause", [0.0, 0.1, 0.35])
@pytest.mark.parametrize("extra_digits", [("five",), ("eight", "oh", "three")])
def test_transcribe_rejects_longer_number_under_pin_grammar(request, model_name, pause, extra_digits):
    recognizer = request.getfixturevalue(model_name).listening_for(grammar=PIN_GRAMMAR)

    assert recognizer.transcribe(with_pauses(0.3, *PIN, 0.3), RATE) == "six seven two nine"
    assert recognizer.transcribe(with_pauses(0.3, *extra_digits, pause, *PIN, 0.3), RATE) == ""
    assert recognizer.transcribe(with_pauses(0.3, *PIN, pause, *extra_digits, 0.3), RATE) == ""


@pytest.mark.parametrize(("pause", "expected"), [(0.0, ""), (0.45, "seven two")])
def test_transcribe_counts_other_speech_only_if_it_touches_phrase(english, pause, expected):
    samples = with_pauses(0.3, "six", "zero", pause, "seven", "two", 0.3)

    assert english.listening_for(["seven two"]).transcribe(samples, RATE) == expected


@pytest.mark.parametrize("model_name", ["english", "robust"])
def test_transcribe_writes_one_numeral_for_each_utterance(request, model_name):
    recognizer = request.getfixturevalue(model_name)

    assert recognizer.transcribe(TWO_NUMBERS, RATE, numerals=True) == "17 29"
    assert recognizer.nbest(TWO_NUMBERS, RATE, 2, numerals=True)[0].text == "17 29"


@pytest.mark.parametrize("model_name", ["english", "robust"])
def test_tags_follow_utterances_not_joined_text(request, model_name):
    recognizer = request.getfixturevalue(model_name).listening_for(grammar=MENU_GRAMMAR)

    text = recognizer.transcribe(with_pauses(0.3, "one", 10.0, "two", 0.3), RATE)

    assert text == "one two"
    assert recognizer.tags(text) == ["sales", "support"]
    assert recognizer.tags(pickle.loads(pickle.dumps(text))) == ["sales", "support"]
    assert recognizer.tags("one two") == ["delete"]


def test_tags_reads_transcript_with_numerals(english):
    recognizer = english.listening_for(grammar=PIN_GRAMMAR)

    text = recognizer.transcribe(with_pauses(0.3, *PIN, 0.3), RATE, numerals=True)

    assert text == "6729"
    assert recognizer.tags(text) == ["pin"]
    assert type(text) is str
    assert recognizer.tags("6029") == ["pin"]
    assert recognizer.tags("602") == []


def test_transcribe_command_prints_times_of_each_numeral(command, tmp_path):
    _, output, _ = command(
        "transcribe", "english", write_clip(tmp_path / "a.wav", TWO_NUMBERS), "--numerals", "--times"
    )

    rows = [line.split("\t") for line in output.splitlines()]
    assert [row[3] for row in rows] == ["17", "29"]
    assert max(float(row[2]) - float(row[1]) for row in rows) < 2


def test_transcribe_command_prints_utterances_as_listen_does(command, tmp_path):
    audio_path = write_clip(tmp_path / "a.wav", with_pauses(0.3, "one", 10.0, "two", 3.0, "seven", 1.0))
    grammar_path = tmp_path / "menu.jsgf"
    grammar_path.write_text(MENU_GRAMMAR)
    arguments = ("english", audio_path, "--grammar", grammar_path, "--json")

    transcript = json.loads(command("transcribe", *arguments)[1])
    stream_results = [json.loads(line) for line in command("listen", *arguments)[1].splitlines()]

    assert transcript["tags"] == ["sales", "support"]
    assert [utterance["text"] for utterance in transcript["utterances"]] == ["one", "two", ""]
    assert transcript["utterances"] == [result for result in stream_results if result["final"]]


def test_transcribe_waits_for_longer_patience(english):
    samples = with_pauses(0.3, "six", 0.1, "seven", 3.0, "two", 0.1, "nine", 0.3)

    assert english.transcribe(samples, RATE, length=4) == ""
    assert english.transcribe(samples, RATE, length=4, patience=4) == "six seven two nine"


def test_decode_features_matches_transcribe_in_every_pass(english):
    passes = [(english.decoder, DecodeOptions(reject=reject)) for reject in (False, True)]

    segments_by_pass = english.segmenter.decode_features(english.pipeline.mfcc(CALL), passes)

    for segments, reject in zip(segments_by_pass, (False, True), strict=True):
        words = [word.word for segment in segments for word in segment.hypothesis.words]
        assert words == english.transcribe(CALL, RATE, reject=reject).split()


def test_listening_for_lexicon_keeps_words_and_earlier_pronunciations(english, tmp_path):
    lexicon_path = tmp_path / "lexicon.txt"
    lexicon_path.write_text("yes S IH K S\nxyzzyq S EH V AH N\n")
    samples = with_pauses(0.3, "six", 1.0, "seven", 0.3)

    recognizer = english.listening_for("yes,no").listening_for(lexicon=lexicon_path)

    assert recognizer.transcribe(samples, RATE) == "yes"
    assert recognizer.listening_for("xyzzyq").transcribe(samples, RATE) == "xyzzyq"


@pytest.mark.parametrize("model_name", ["english", "robust"])
def test_used_recognizer_runs_in_process_pool(request, model_name):
    recognizer = request.getfixturevalue(model_name).listening_for(grammar=PIN_GRAMMAR)
    samples = with_pauses(0.3, *PIN, 0.3)
    expected = recognizer.transcribe_utterances(samples, RATE)

    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        results = pool.submit(Recognizer.transcribe_utterances, recognizer, samples, RATE).result()

    assert [result.tags for result in results] == [["pin"]]
    assert results == expected


def test_transcribe_joins_numbers_within_long_pause(english):
    assert english.transcribe(TWO_NUMBERS, RATE, numerals=True, pause=10) == "1729"


def test_transcribe_counts_digit_within_longer_patience(english):
    samples = with_pauses(0.3, "five", 3.0, *PIN, 0.3)

    assert english.transcribe(samples, RATE, length=4) == "six seven two nine"
    assert english.transcribe(samples, RATE, length=4, patience=5) == ""


@pytest.mark.parametrize("pause", [0.45, 0.8])
def test_transcribe_rejects_slowly_dictated_longer_number(english, pause):
    digits = [part for digit in ("six", "seven", "two", "nine", "five") for part in (digit, pause)]

    assert english.transcribe(with_pauses(0.3, *digits), RATE, length=4) == ""


def test_transcribe_does_not_pad_shorter_number(english):
    strings = [(label.words, samples) for label, samples in demo_strings("dev") if len(label.words) > 2]

    texts = [english.transcribe(samples, RATE, length=len(words) + 1) for words, samples in strings]

    assert texts == [""] * len(strings)


def test_tags_are_empty_if_no_utterance_has_any(english):
    recognizer = english.listening_for(grammar="public <choice> = one | two | one two {delete};")

    text = recognizer.transcribe(with_pauses(0.3, "one", 10.0, "two", 0.3), RATE)

    assert text == "one two"
    assert recognizer.tags(text) == []
