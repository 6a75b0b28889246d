"""Grouping of a best path into phrases, which are accepted or rejected as a whole."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from subspace_asr.recognition.task import Task
from subspace_asr.search.decoder import WordSpan
from subspace_asr.search.grammar import OTHER

Interval = tuple[int, int]  # start and stop frames


class Phrase(NamedTuple):
    """Words, and the frames of those words and of all speech that belongs with them."""

    words: list[WordSpan]
    start: int
    stop: int


def remove_garbage(spans: Iterable[WordSpan]) -> list[WordSpan]:
    return [span for span in spans if span.word != OTHER]


def merge_intervals(intervals: Iterable[Interval], min_gap: int) -> list[Interval]:
    """Return the sorted unions of `intervals` that are fewer than `min_gap` frames apart."""
    merged: list[Interval] = []
    for start, stop in sorted(intervals):
        if merged and start - merged[-1][1] < min_gap:
            merged[-1] = (merged[-1][0], max(merged[-1][1], stop))
        else:
            merged.append((start, stop))
    return merged


def find_sentences(spans: Sequence[WordSpan], task: Task) -> Iterator[Interval]:
    """Yield the interval of each sentence of `task` on a best path."""
    for is_garbage, run in groupby(spans, lambda span: span.word == OTHER):
        if is_garbage:
            continue
        words = list(run)
        first = 0
        for word_count in task.sentence_lengths([span.word for span in words]):
            yield words[first].start, words[first + word_count - 1].stop
            first += word_count


def group_phrases(spans: Sequence[WordSpan], units: Iterable[Interval], min_pause: int) -> list[Phrase]:
    """Cut a best path at its pauses of at least `min_pause` frames, but never within one of `units`.

    Garbage belongs to the phrase that it touches. A stretch without words gives no phrase.
    """
    words = remove_garbage(spans)
    word_starts = [word.start for word in words]
    phrases = []
    for start, stop in merge_intervals([*units, *((span.start, span.stop) for span in spans)], min_pause):
        if phrase_words := words[bisect_left(word_starts, start) : bisect_left(word_starts, stop)]:
            phrases.append(Phrase(phrase_words, start, stop))
    return phrases


def select_neighbours(phrases: Sequence[Phrase], max_gap: int) -> list[Phrase]:
    """Return the `phrases` that are fewer than `max_gap` frames from the previous or the next one."""
    indices = set()
    for index, (left, right) in enumerate(pairwise(phrases)):
        if right.start - left.stop < max_gap:
            indices |= {index, index + 1}
    return [phrases[index] for index in sorted(indices)]
