"""The three ways to choose M, the dimension of the principal subspace, for one frame a lane.

Eigenvalues are those of the whitened covariance, falling, so pure noise gives values around 1. The statistics
are -2 log q / N, for a likelihood ratio q on N samples; `thresholds[M]` is the value that rejects dimension M.
Each test fills `choice`, (2, LANES), with M and its statistic.
"""

import numpy as np

from subspace_asr.kernels.compilation import kernel
from subspace_asr.kernels.lanes import any_lane, filled, in_lanes, log, where

_SMALLEST_EIGENVALUE = 1e-6


@kernel
def above_noise(eigenvalues: np.ndarray, threshold: float, choice: np.ndarray) -> None:
    """SS: the number of eigenvalues, (K, LANES), above `threshold` times the noise level."""
    values, result = in_lanes(eigenvalues), in_lanes(choice)
    dimension = filled(values, 0)
    for k in range(len(values)):
        dimension = where(values[k] > threshold, dimension + 1, dimension)
    result[0], result[1] = dimension, filled(values, 0)


@kernel
def equal_eigenvalues(eigenvalues: np.ndarray, thresholds: np.ndarray, choice: np.ndarray) -> None:
    """FA I, equation (13): the least M whose minor eigenvalues pass as equal.

    The statistic is (K - M) log mean(λ) - Σ log λ, over the K - M minor eigenvalues.
    """
    values, result = in_lanes(eigenvalues), in_lanes(choice)
    size = len(values)
    dimension = filled(values, size - 1)
    accepted = total = log_total = filled(values, 0)
    for minor in range(1, size + 1):
        value = max(values[size - minor], _SMALLEST_EIGENVALUE)
        total, log_total = total + value, log_total + log(value)
        statistic = minor * log(total / minor) - log_total
        passes = statistic < thresholds[size - minor]
        dimension, accepted = where(passes, size - minor, dimension), where(passes, statistic, accepted)
    result[0], result[1] = dimension, accepted


@kernel
def diagonal_residual(
    eigenvalues: np.ndarray, eigenvectors: np.ndarray, thresholds: np.ndarray, scratch: np.ndarray, choice: np.ndarray
) -> None:
    """FA II, equation (16): M falls until the residual no longer passes as diagonal.

    The residual covariance is Ψ = I + Σ max(λ - 1, 0) v vᵀ over the minor eigenvectors: the residual speech on
    the noise floor. The statistic is Σ log Ψ[i, i] - log |Ψ|, summed as it grows so that float32 holds the products.
    eigenvectors[:, k] has unit norm. It may be folded to K/2 entries, each of which stands for two equal squares.
    """
    values, vectors, result = in_lanes(eigenvalues), in_lanes(eigenvectors), in_lanes(choice)
    diagonal, copies = in_lanes(scratch), len(values) // len(vectors)
    for i in range(len(vectors)):
        diagonal[i] = filled(values, 1)
    dimension = accepted = statistic = filled(values, 0)  # the dimension stays 0 until a lane is rejected
    for m in range(len(values) - 1, -1, -1):
        speech = where(dimension > 0, 0, max(values[m] - 1, 0))
        if any_lane(speech > 0):
            growth, share = filled(values, 1), speech / copies
            for i in range(len(vectors)):
                grown = diagonal[i] + share * vectors[i, m] * vectors[i, m]
                growth, diagonal[i] = growth * (grown / diagonal[i]), grown
            statistic += copies * log(growth) - log(1 + speech)
            dimension = where(where(speech > 0, statistic, -1) > thresholds[m], m + 1, dimension)
            accepted = where(dimension > 0, accepted, statistic)
    result[0], result[1] = dimension, accepted
