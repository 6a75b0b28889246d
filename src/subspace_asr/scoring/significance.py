"""Whether two systems differ by more than chance, and how sure an accuracy is."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

_RESAMPLES = 2000


class Estimate(NamedTuple):
    """A percentage, or a difference of two, with its 95% interval."""

    value: float
    low: float
    high: float


def matched_pairs(errors: np.ndarray, other_errors: np.ndarray) -> float:
    """The two-sided p-value of Gillick and Cox's matched-pairs test, on the errors of n independent segments.

    W = mean(d) / (sd(d) / √n) for the differences d. It is read against Student's t, which stays valid for small n.
    """
    differences = np.round(errors - other_errors, 12)
    if len(differences) < 2 or not differences.any():
        return 1.0
    spread = differences.std(ddof=1) / np.sqrt(len(differences))
    return float(2 * stdtr(len(differences) - 1, -abs(differences.mean()) / spread)) if spread else 0.0


def estimate(parts: np.ndarray | Sequence[int], wholes: np.ndarray | Sequence[int]) -> Estimate:
    """100 Σ parts / Σ wholes over independent units, both (units,), with its percentile bootstrap interval."""
    draws = _draws(len(wholes))
    # Unlike a matrix product, einsum makes no copy of the draws in floats.
    above, below = (np.einsum("ru,u->r", draws, np.asarray(values, float)) for values in (parts, wholes))
    low, high = np.percentile(100 * above / np.maximum(below, 1e-12), [2.5, 97.5])
    return Estimate(float(100 * np.sum(parts) / np.sum(wholes)), float(low), float(high))


def mean_estimate(sums: np.ndarray | Sequence[float], counts: np.ndarray | Sequence[int]) -> Estimate:
    """The same for a plain mean, from the sum and the number of each unit's values."""
    return Estimate(*(each / 100 for each in estimate(np.asarray(sums), counts)))


@lru_cache(maxsize=2)
def _draws(units: int) -> np.ndarray:
    """(resamples, units): how often each resample holds each unit. All estimates on the same units share them."""
    random, draws = np.random.default_rng(0), np.empty((_RESAMPLES, units), np.uint8)
    for row in draws:
        row[:] = np.bincount(random.integers(units, size=units), minlength=units)
    return draws
