"""A general recogniser's text as words of a corpus, so that only its hearing is scored, and not its spelling."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence, Set

from subspace_asr.data.corpus import DIGITS
from subspace_asr.data.utterances import as_words
from subspace_asr.recognition.numerals import with_numerals
from subspace_asr.search.dictionary import Dictionary

_LONGEST_RUN = 16  # words that one numeral or one written word may stand for
_PIECE = re.compile(r"\d+(?:st|nd|rd|th)(?![^\W\d])|\d+|[^\W\d_]+(?:'[^\W\d_]+)*")
_IRREGULAR_ORDINALS = {"first": "one", "second": "two", "third": "three", "fifth": "five"}
_IRREGULAR_ORDINALS |= {"eighth": "eight", "ninth": "nine", "twelfth": "twelve"}


def sounding_alike(written: Iterable[str], vocabulary: Collection[str]) -> dict[str, list[str]]:
    """For each written word outside the vocabulary, those inside it that CMUdict says in the same way."""
    others = {piece for word in written for piece in (word, *_PIECE.findall(word))} - set(vocabulary)
    found, spelt = Dictionary().found({*others, *vocabulary}), dict[tuple[str, ...], list[str]]()
    for word in sorted(vocabulary):
        for phones in found.get(word, ()):
            spelt.setdefault(phones, []).append(word)
    return {
        word: own for word in others if (own := [x for phones in found.get(word, ()) for x in spelt.get(phones, ())])
    }


def as_spoken(text: str, reference: Sequence[str], vocabulary: Set[str], alike: dict[str, list[str]]) -> list[str]:
    """The words of `text`. Where it can be read in several ways, as "1905" or "to" can, it is read as in `reference`.

    So a numeral is right exactly when its digits are, and nothing that was heard wrongly becomes right.
    """
    readings = {
        written: reference[start:stop]
        for start in range(len(reference))
        for stop in range(min(len(reference), start + _LONGEST_RUN), start, -1)
        for written in ("".join(reference[start:stop]), _numeral(reference[start:stop]))
    }
    pieces = [piece for word in as_words(text) for piece in ([word] if word in vocabulary else _PIECE.findall(word))]
    joined: list[str] = []
    for piece in pieces:  # "19 05" and "1,905" hold the same digits
        is_more = (
            joined and joined[-1].isdecimal() and piece[0].isdecimal() and vocabulary.isdisjoint((piece, joined[-1]))
        )
        joined[len(joined) - bool(is_more) :] = [joined[-1] + piece if is_more else piece]

    def words_of(piece: str) -> Iterable[str]:
        if piece in vocabulary:
            return [piece]
        if piece[0].isdecimal():
            return _read_aloud(piece, readings)
        return readings.get(piece) or [min(alike.get(piece, [piece]), key=lambda word: word not in reference)]

    return [word for piece in joined for word in words_of(piece)]


def _numeral(words: Sequence[str]) -> str:
    """How some words are written if they are a number, such as "1905", or "24th" for any ordinal's ending."""
    last = _IRREGULAR_ORDINALS.get(words[-1]) or re.sub("th$", "", re.sub("ieth$", "y", words[-1]))
    return with_numerals([*words[:-1], last]) + "th" * (last != words[-1])


def _read_aloud(numeral: str, readings: dict[str, Sequence[str]]) -> Iterator[str]:
    """The longest start that the reference has, again and again, or else one digit."""
    numeral = re.sub("(st|nd|rd)$", "th", numeral)
    while numeral[:1].isdecimal():
        longest = min(len(numeral), 2 * _LONGEST_RUN)
        stop = next(
            (stop for stop in range(longest, 0, -1) if numeral[:stop] in readings and numeral[stop:] != "th"), 0
        )
        if not stop and numeral[1:] == "th":
            yield numeral
            return
        yield from readings[numeral[:stop]] if stop else [DIGITS[int(numeral[0])]]
        numeral = numeral[stop or 1 :]
