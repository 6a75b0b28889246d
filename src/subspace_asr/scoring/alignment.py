"""Word errors, with the costs and the tie-breaking of NIST's sclite."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from subspace_asr.kernels.compilation import kernel

Words = Sequence[str]
WordPairs = Counter[tuple[str, str]]  # spoken and recognised; "" stands for the missing word of a gap

_PAIR, _INSERT, _DELETE = range(3)
_SUBSTITUTION_COST, _GAP_COST = 4, 3
_LEAST_STRIDE = 256


class Errors(NamedTuple):
    """Counts for one utterance or many."""

    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    @property
    def total(self) -> int:
        """S + D + I."""
        return self.substitutions + self.deletions + self.insertions

    @property
    def accuracy(self) -> float:
        """100 (N - S - D - I) / N, which can be negative."""
        return 100 * (self.words - self.total) / self.words


def summed(counts: Iterable[Errors]) -> Errors:
    """The totals of several counts."""
    return Errors(*map(sum, zip(*counts, strict=True)))


class Alignment:
    """Each reference against its hypothesis, all in one pass."""

    def __init__(self, references: Sequence[Words], hypotheses: Sequence[Words]) -> None:

        self._words, self._size = ["", *sorted(set(chain(*references, *hypotheses)))], len(references)
        numbers = {word: number for number, word in enumerate(self._words)}
        said, heard = _numbered(references, numbers), _numbered(hypotheses, numbers)
        pairs = np.zeros((len(said[0]) + len(heard[0]), 3), np.int32)
        self._utterance, self._said, self._heard = pairs[_cheapest_pairs(*said, *heard, pairs) :].T

    def counts(self) -> np.ndarray:
        """(utterances, 4), in the order of the fields of `Errors`."""
        spoken, recognised = self._said > 0, self._heard > 0
        kinds = spoken, spoken & recognised & (self._said != self._heard), ~recognised, ~spoken
        return np.column_stack([np.bincount(self._utterance[kind], minlength=self._size) for kind in kinds])

    def errors(self) -> Errors:
        """The totals of all utterances."""
        return Errors(*self.counts().sum(axis=0).tolist())

    def hits(self) -> np.ndarray:
        """(recognised words,): whether each is right, in the order of the hypotheses."""
        return (self._said == self._heard)[self._heard > 0]

    def word_pairs(self, selected: np.ndarray) -> WordPairs:
        """How often each word was taken for each, in the utterances that the mask `selected` marks."""
        words = self._words
        codes = (self._said.astype(np.int64) * len(words) + self._heard)[selected[self._utterance]]
        found = zip(*(each.tolist() for each in np.unique(codes, return_counts=True)), strict=True)
        return Counter({(words[code // len(words)], words[code % len(words)]): count for code, count in found})


def count_errors(reference: Words, hypothesis: Words) -> Errors:
    """The errors of one hypothesis."""
    return Alignment([reference], [hypothesis]).errors()


def _numbered(transcripts: Sequence[Words], numbers: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of all words in a row, and where each transcript starts and ends among them."""
    words = np.fromiter(map(numbers.__getitem__, chain.from_iterable(transcripts)), np.int32)
    return words, np.cumsum([0, *map(len, transcripts)])


@kernel
def _cheapest_pairs(
    said: np.ndarray, said_ends: np.ndarray, heard: np.ndarray, heard_ends: np.ndarray, pairs: np.ndarray
) -> int:
    """Fill the end of `pairs`, (words, 3) zeros, and return the first row that is used.

    A row has the utterance, the spoken word and the recognised one, with 0 for a missing word.
    `said` and `heard` hold the words of all utterances, numbered from 1. Utterance u has those from ends[u] to
    ends[u + 1].
    """
    first = len(pairs)  # paths are traced backwards, so the array fills from its end
    for u in range(len(said_ends) - 2, -1, -1):
        spoken, recognised = said[said_ends[u] : said_ends[u + 1]], heard[heard_ends[u] : heard_ends[u + 1]]
        # Only every `stride`th row of costs is kept, and the moves between two of them are worked out again.
        stride, i, j = max(_LEAST_STRIDE, int(2 * np.sqrt(len(spoken)))), len(spoken), len(recognised)
        rows = np.empty((i // stride + 1, j + 1), np.int32)
        moves = np.empty((min(stride, i) + 1, j + 1), np.uint8)
        rows[0] = _GAP_COST * np.arange(j + 1)
        for k in range(1, len(rows)):
            rows[k] = rows[k - 1]
            _cheapest_moves(spoken[(k - 1) * stride : k * stride], recognised, rows[k], moves)
        for k in range(len(rows) - 1, -1, -1):
            top = k * stride
            _cheapest_moves(spoken[top:i], recognised[:j], rows[k], moves)
            while i > top or (j and not top):
                move, first = moves[i - top, j] if i else _INSERT, first - 1
                pairs[first, 0] = u
                if move != _INSERT:
                    i -= 1
                    pairs[first, 1] = spoken[i]
                if move != _DELETE:
                    j -= 1
                    pairs[first, 2] = recognised[j]
    return first


@kernel
def _cheapest_moves(said: np.ndarray, heard: np.ndarray, costs: np.ndarray, moves: np.ndarray) -> None:
    """Advance a row of `costs` by the words `said`, and note the last move for each pair of prefixes.

    Ties go to the first kind, as in sclite, and that decides the counts.
    """
    for i in range(1, len(said) + 1):
        diagonal, costs[0], moves[i, 0] = costs[0], costs[0] + _GAP_COST, _DELETE
        for j in range(1, len(heard) + 1):
            pair = diagonal + _SUBSTITUTION_COST * (said[i - 1] != heard[j - 1])
            insert, delete = costs[j - 1] + _GAP_COST, costs[j] + _GAP_COST
            diagonal, costs[j] = costs[j], min(pair, insert, delete)
            moves[i, j] = _PAIR if costs[j] == pair else _INSERT if costs[j] == insert else _DELETE
