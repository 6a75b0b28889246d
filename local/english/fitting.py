"""Fitting a calibration to labelled candidates, and choosing its threshold."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs
from scipy.optimize import minimize
from scipy.special import expit

from subspace_asr.base.calibration import Calibration

RIDGE = 3.0  # on the weights of standardised features


class Candidate(NamedTuple):
    """A phrase or a template match that was found in a trial."""

    features: Mapping[str, float]
    is_correct: bool
    weight: float = 1.0  # in the loss


def fit_calibration(candidates: Sequence[Candidate], signs: Mapping[str, int]) -> Calibration:
    """Return a logistic regression on the features in `signs`, with a small ridge and a threshold of 0.5.

    The weights keep their `signs`, so that a worse fit never raises a confidence, however unlike dev the audio is.
    """
    features = np.array([[candidate.features[name] for name in signs] for candidate in candidates])
    labels = np.array([candidate.is_correct for candidate in candidates])
    loss_weights = np.array([candidate.weight for candidate in candidates])
    means = features.mean(axis=0)
    deviations = features.std(axis=0) + 1e-3
    inputs = np.column_stack([(features - means) / deviations, np.ones(len(features))])

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = inputs @ parameters
        loss = loss_weights @ (np.logaddexp(0, log_odds) - labels * log_odds) + RIDGE * parameters @ parameters / 2
        gradient = (loss_weights * (expit(log_odds) - labels)) @ inputs + RIDGE * parameters
        return loss, gradient

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in (*signs.values(), 0)]
    parameters = minimize(compute_loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    weights = parameters[:-1] / deviations
    bias = float(parameters[-1] - weights @ means)
    return Calibration(dict(zip(signs, weights.round(4).tolist(), strict=True)), round(bias, 4), 0.5)


def set_false_accept_rate(calibration: Calibration, peak_confidences: Sequence[float], rate: float) -> Calibration:
    """Return `calibration` with the threshold that accepts the share `rate` of some out-of-vocabulary trials.

    `peak_confidences` has the highest confidence in each trial, or 0 for a trial without candidates.
    """
    return structs.replace(calibration, threshold=round(float(np.quantile(peak_confidences, 1 - rate)), 2))
