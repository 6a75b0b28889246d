"""What words are made of: units, each a small HMM, and a lexicon that spells words in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from typing import Self

import numpy as np

SILENCE, PAUSE, FIRST_UNIT = range(3)  # `sil`, the short pause `sp`, and then the units of speech
SILENCE_STATES = 3
Lexicon = Mapping[str, Sequence[Sequence[int]]]  # each word's pronunciations, as units. A whole word is one unit.

_SILENCE_TRANSITIONS = [
    [0, 1, 0, 0, 0],
    [0, 0.6, 0.3, 0.1, 0],
    [0, 0, 0.6, 0.4, 0],
    [0, 0.1, 0, 0.6, 0.3],
    [0, 0, 0, 0, 0],
]
PAUSE_TRANSITIONS = np.array([[0, 0.3, 0.7], [0, 0.6, 0.4], [0, 0, 0]])
_SKIP = 0.001


@dataclass(frozen=True)
class Topology:
    """Each unit's transitions. As in HTK, the first row and the last column are a non-emitting entry and exit."""

    transitions: tuple[np.ndarray, ...]  # (states + 2, states + 2) for each unit

    @classmethod
    def left_to_right(cls, units: int, states: int, *, skips: bool = False, self_loop: float = 0.6) -> Self:
        """Silence, the pause, and so many units of speech."""
        matrix = self_loop * np.eye(states + 2) + (1 - self_loop) * np.eye(states + 2, k=1)
        matrix[0, :2], matrix[-1] = (0, 1), 0
        if skips:
            matrix[1 : states - 1] += _SKIP * (np.eye(states + 2, k=2) - np.eye(states + 2, k=1))[1 : states - 1]
        return cls((np.array(_SILENCE_TRANSITIONS), PAUSE_TRANSITIONS, *[matrix] * units))

    @classmethod
    def from_probabilities(cls, probabilities: np.ndarray, sizes: Sequence[int]) -> Self:
        """The inverse of `probabilities` and `sizes`."""
        matrices = np.split(probabilities, np.cumsum(np.square(sizes)))[:-1]
        return cls(tuple(matrix.reshape(size, size) for matrix, size in zip(matrices, sizes, strict=True)))

    def with_tees(self, probability: float) -> Self:
        """For fast speech: a unit inside a word may take no time, if its neighbours take some."""
        matrices = [matrix.copy() for matrix in self.transitions]
        for matrix in matrices[FIRST_UNIT:]:
            matrix[0, [1, -1]] = 1 - probability, probability
        return type(self)(tuple(matrices))

    @cached_property
    def sizes(self) -> list[int]:
        """The rows of each matrix."""
        return list(map(len, self.transitions))

    @cached_property
    def states(self) -> list[range]:
        """The acoustic model's states of each unit. `sp` shares the middle one of `sil`."""
        bounds = accumulate((size - 2 for size in self.sizes[FIRST_UNIT:]), initial=SILENCE_STATES)
        return [range(SILENCE_STATES), range(1, 2), *(range(*pair) for pair in pairwise(bounds))]

    @cached_property
    def probabilities(self) -> np.ndarray:
        """All matrices in one vector, and a last entry of 1 for arcs between units."""
        return np.concatenate([*(matrix.ravel() for matrix in self.transitions), [1.0]])

    @cached_property
    def log_probabilities(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.probabilities)

    @cached_property
    def arcs(self) -> list[list[tuple[int, int, int]]]:
        """The row, the column and the place in `probabilities` of each unit's possible transitions."""
        starts = accumulate((size**2 for size in self.sizes), initial=0)
        return [
            [(*divmod(place, len(matrix)), start + place) for place in np.flatnonzero(matrix).tolist()]
            for matrix, start in zip(self.transitions, starts, strict=False)
        ]

    def is_proper(self) -> bool:
        """Whether each row is a distribution, every state leads to the exit, and `sil` takes some time."""
        by_size = (np.array(list(alike)) for _, alike in groupby(sorted(self.transitions, key=len), len))
        return not self.transitions[SILENCE][0, -1] and all(map(_are_proper, by_size))

    def expected_frames(self, unit: int) -> float:
        """The first entry of (I - A)⁻¹ 1, for the transitions A among the unit's states."""
        inner = self.transitions[unit][1:-1, 1:-1]
        return float(np.linalg.solve(np.eye(len(inner)) - inner, np.ones(len(inner)))[0])


def whole_words(words: Sequence[str]) -> Lexicon:
    """A unit for each word."""
    return {word: [[unit]] for unit, word in enumerate(words, FIRST_UNIT)}


def _are_proper(matrices: np.ndarray) -> bool:
    """For (units, size, size)."""
    size = matrices.shape[1]
    return bool(
        matrices.min() >= 0
        and np.allclose(matrices.sum(axis=2), np.arange(size) < size - 1, atol=1e-3)
        and not matrices[..., 0].any()
        and np.linalg.matrix_power(np.eye(size) + (matrices > 0), size)[..., -1].all()
    )
