import pytest
from hypothesis import given
from hypothesis import strategies as st

from subspace_asr.data.corpus import DIGITS
from subspace_asr.data.utterances import as_words
from subspace_asr.examples.with_whisper import without_loops
from subspace_asr.scoring.free_text import as_spoken, sounding_alike

VOCABULARY = {*DIGITS, *as_words("oh nineteen sixty twenty hundred first fourth may p i t b rubout")}


def spoken(text, reference, vocabulary=VOCABULARY):
    return " ".join(as_spoken(text, reference.split(), vocabulary, sounding_alike(as_words(text), vocabulary)))


@pytest.mark.parametrize(
    ("text", "reference"),
    [
        (" Four, seven... TWO!", "four seven two"),
        ("4-7-2.", "four seven two"),
        ("1,905", "one nine oh five"),
        ("1905", "nineteen oh five"),
        ("19 65", "nineteen sixty five"),
        ("100", "one zero oh"),
        ("200", "two hundred"),
        ("May 24th, 1965", "may twenty fourth nineteen sixty five"),
        ("May 1st", "may first"),
        ("for to won", "four two one"),
        ("P-I-T-T", "p i t t"),
        ("Pitt be4", "p i t t b four"),
    ],
)
def test_spelling_is_no_error(text, reference):
    assert spoken(text, reference) == reference


@pytest.mark.parametrize(
    ("text", "reference", "heard"),
    [
        ("473", "four seven two", "four seven three"),
        ("Thank you.", "two", "thank you"),
        ("zero", "oh", "zero"),
        ("5th", "first", "5th"),
        ("", "one", ""),
    ],
)
def test_what_was_misheard_stays_wrong(text, reference, heard):
    assert spoken(text, reference) == heard


def test_a_corpus_that_is_written_in_numerals_keeps_them():
    assert spoken("7, 12.", "7 12", {"7", "12"}) == "7 12"


@given(st.lists(st.integers(0, 9), max_size=9), st.lists(st.integers(0, 9), max_size=9))
def test_digits_are_the_same_whatever_the_reference(written, said):
    assert as_spoken("".join(map(str, written)), [DIGITS[n] for n in said], VOCABULARY, {}) == [
        DIGITS[n] for n in written
    ]


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("5, 9, 9, 9, 9, 9, 9,", "5, 9"),
        ("So, do it. Do it. Do it. Do", "So, do it"),
        ("1 2 2 2 2.", "1 2 2 2 2."),
        ("", ""),
    ],
)
def test_whispers_loops_are_cut(text, kept):
    assert without_loops(text) == kept
