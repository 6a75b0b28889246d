from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from subspace_asr import InputError
from subspace_asr.data.corpus import completed, with_kaldi_ids
from subspace_asr.data.utterances import Label, Utterance, word_counts


def corpus(speakers, takes, words=("go", "stop")):
    names = [
        (speaker, word, f"{speaker}{word}{take}") for speaker in speakers for word in words for take in range(takes)
    ]
    return [Utterance(Label(key, speaker, (word,)), Path(key), fingerprint=key) for speaker, word, key in names]


def speakers_of(utterances):
    return {utterance.label.speaker for utterance in utterances}


def test_speakers_are_held_out_whole_whatever_the_order():
    utterances = corpus("abcdefghij", 2)
    splits, account = completed({"all": utterances}, 0)
    assert [len(speakers_of(splits[name])) for name in ("train", "dev", "test")] == [7, 1, 2]
    assert sum(map(len, splits.values())) == len(utterances)
    assert "The test split is 2 of 10 speakers" in account
    assert set(completed({"all": utterances[::-1]}, 0)[0]["test"]) == set(splits["test"])


@pytest.mark.parametrize("seed", range(5))
def test_training_keeps_every_word(seed):
    splits, _ = completed({"all": corpus("abc", 1) + corpus("d", 1, ["rare"])}, seed)
    assert word_counts(splits["train"]).keys() == {"go", "stop", "rare"}


def test_one_speaker_is_split_by_recording_and_the_account_says_so():
    splits, account = completed({"all": corpus("a", 10)}, 0)
    assert [word_counts(splits[name])["go"] for name in ("train", "dev", "test")] == [7, 1, 2]
    assert "voices are also in training" in account
    with pytest.raises(InputError, match="at least 3 times"):
        completed({"all": corpus("a", 2)}, 0)


def test_a_given_test_split_is_kept_and_dev_comes_from_training():
    splits, _ = completed({"train": corpus("abc", 1), "test": (test := corpus("d", 1))}, 0)
    assert splits["test"] == test
    assert speakers_of(splits["dev"]) | speakers_of(splits["train"]) == set("abc")


@given(st.sets(st.text("a-+_é!", min_size=1, max_size=3), min_size=1, max_size=20))
def test_ids_sort_as_their_speakers_do(speakers):
    labels = [utterance.label for utterance in with_kaldi_ids(corpus(sorted(speakers), 1))]
    assert len({label.speaker for label in labels}) == len(speakers)
    assert len({label.id for label in labels}) == len(labels)
    assert sorted(labels, key=lambda label: label.id) == sorted(labels, key=lambda label: (label.speaker, label.id))


def test_unused_dev_split_is_not_held_out():
    given_splits = {"train": corpus("abc", 1), "test": corpus("d", 1)}

    assert completed(given_splits, 0, needs_dev=False)[0] == given_splits


def test_drawn_test_split_does_not_depend_on_dev():
    utterances = corpus("abcdefghij", 2)

    splits, _ = completed({"all": utterances}, 0, needs_dev=False)

    assert splits["test"] == completed({"all": utterances}, 0)[0]["test"]
    assert len(splits["train"]) + len(splits["test"]) == len(utterances)
