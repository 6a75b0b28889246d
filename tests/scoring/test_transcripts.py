import tracemalloc

import numpy as np
import pytest
from corpora import write_clip, write_words
from support import speech

from subspace_asr import InputError
from subspace_asr.scoring import alignment
from subspace_asr.scoring.transcripts import read_pair

SAID = {"u1": ("four", "seven"), "u2": ("two",)}


def pair_of(folder, reference, hypothesis):
    (folder / "ref").write_text(reference), (folder / "hyp").write_text(hypothesis)
    return read_pair(folder / "ref", folder / "hyp")


@pytest.mark.parametrize(
    "text",
    [
        "u1 Four, seven.\nu2 <s> Two! </s>",
        "four seven (u1)\ntwo (u2)",
        "four seven (u1 -1234)\ntwo (u2 -99)",
        ";; CTM\nu2 1 0.10 0.3 two\nu1 1 0.80 0.3 seven 0.9\nu1 1 0.1 0.3 four 1",
        "u1 1 ann 0.0 1.5 <o,f0,male> four seven\nu2 1 ann 0 1.0 two",
        "u1\t0.10\t0.40\tfour\t1.00\nu1\t0.50\t0.90\tseven\t0.98\nu2\t0.10\t0.40\ttwo\t1.00",
        '{"name": "u1", "text": "four seven", "words": []}\n{"name": "u2", "word": "two"}',
    ],
)
def test_every_form_gives_the_same_words_on_either_side(tmp_path, text):
    assert (
        pair_of(tmp_path, text, "u1 four seven\nu2 two")
        == pair_of(tmp_path, "u1 four seven\nu2 two", text)
        == (SAID, SAID)
    )


@pytest.mark.parametrize("text", ["u1 four (uh)", "u1 four (uh)\nu2 two (uh)", "u1 four (uh)\nu2 two (um)"])
def test_a_last_word_in_brackets_is_no_id(tmp_path, text):
    assert pair_of(tmp_path, text, text)[1]["u1"] == ("four", "uh")


@pytest.mark.parametrize("option", [(), ("--json",), ("--times",)])
def test_the_output_of_transcribe_is_scored_whatever_the_files_are_called(
    tmp_path, command, model_file, recognizer, option
):
    write_clip(tmp_path / "data" / recognizer.transcribe(speech(), 8000) / "a\tb\nc.wav", speech())
    (tmp_path / "hyp.tsv").write_text(command("transcribe", model_file, tmp_path / "data", *option)[1])
    assert command("score", tmp_path / "data", tmp_path / "hyp.tsv")[1].startswith("accuracy 100.00%")


def test_only_the_splits_with_hypotheses_are_scored(tmp_path, caplog):
    write_words(tmp_path / "train"), write_words(tmp_path / "test")
    (tmp_path / "hyp").write_text(f"{next((tmp_path / 'test').rglob('*.wav'))}\tone")
    assert {key.partition("/")[0] for key in read_pair(tmp_path, tmp_path / "hyp")[0]} == {"test"}
    assert "train split" in caplog.text


def test_a_long_utterance_takes_little_memory_and_an_endless_one_is_refused(tmp_path):
    said = list(map(str, np.random.default_rng(0).integers(10, size=12_000)))
    alignment.count_errors(["a"], ["a"])
    tracemalloc.start()
    errors, peak = alignment.count_errors(said, said[:500] + said[503:]), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (errors, peak < 10e6) == ((12_000, 0, 3, 0), True)
    with pytest.raises(InputError, match="limit of 50,000"):
        pair_of(tmp_path, "u" + " a" * 100_000, "u a")


def test_rows_that_are_worked_out_again_change_no_count():
    def plain(said, heard):
        row = [(3 * j, 0, 0, j) for j in range(len(heard) + 1)]
        for word in said:
            above, row = row, [np.add(row[0], (3, 0, 1, 0))]
            for j, other in enumerate(heard):
                steps = np.add(above[j], (4, 1, 0, 0) if word != other else 0), np.add(row[j], (3, 0, 0, 1))
                row.append(min(*steps, np.add(above[j + 1], (3, 0, 1, 0)), key=lambda step: step[0]))
        return len(said), *row[-1][1:]

    random = np.random.default_rng(0)
    for lengths in (600, 40), (512, 3), (257, 0), (256, 90):
        said, heard = (list(map(str, random.integers(3, size=length))) for length in lengths)
        assert alignment.count_errors(said, heard) == plain(said, heard)
