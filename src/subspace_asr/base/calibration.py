"""Platt scaling of confidence features, and the threshold on the resulting probability."""

from collections.abc import Collection, Mapping
from functools import cache
from numbers import Real
from pathlib import Path

import msgspec
import numpy as np

from subspace_asr.base.errors import InputError

SHIPPED = Path(__file__).parent.parent / "shipped"  # what the recipe english makes
_MAX_WEIGHT = 1e6


class Calibration(msgspec.Struct, frozen=True, omit_defaults=True):
    """A logistic regression, p = 1 / (1 + exp(-bias - Σ weight · feature)). Below `threshold`, a phrase is rejected."""

    weights: dict[str, float]
    bias: float
    threshold: float
    # For phrases with words outside the training vocabulary, which fit less closely. Its own threshold is not used.
    unseen_words: Calibration | None = None

    def __call__(self, features: Mapping[str, np.ndarray | float]) -> np.ndarray:
        """Return the probabilities, in the shape of each feature."""
        log_odds = self.bias + sum(weight * features[name] for name, weight in self.weights.items())
        return np.exp(-np.logaddexp(0, -log_odds))

    def is_valid(self, feature_names: Collection[str]) -> bool:
        """Return whether the numbers are in range, and all weights belong to `feature_names`."""
        if self.unseen_words and not self.unseen_words.is_valid(feature_names):
            return False
        if not self.weights or not set(self.weights) <= set(feature_names):
            return False
        parameters = [*self.weights.values(), self.bias]
        return all(abs(parameter) < _MAX_WEIGHT for parameter in parameters) and 0 <= self.threshold <= 1


@cache
def shipped_calibration(kind: str) -> Calibration:
    """That of a kind of model, which was fitted on dev data."""
    return msgspec.json.decode((SHIPPED / "calibrations.json").read_bytes(), type=dict[str, Calibration])[kind]


def checked_threshold(threshold: float) -> float:
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 <= threshold <= 1:
        raise InputError(f"The threshold must be a probability from 0 to 1, such as 0.8, not {threshold!r}.")
    return float(threshold)
