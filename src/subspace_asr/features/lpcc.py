"""Cepstra of linear prediction, by the autocorrelation method."""

import numpy as np

from subspace_asr.kernels.compilation import kernel

_CONDITIONING = 1e-9  # white noise at -90 dB keeps the recursion stable on a pure sine


def lpcc(frames: np.ndarray, order: int, cepstra: int) -> np.ndarray:
    """(frames, cepstra): c1 ... cN of the all-pole model 1 / A(z) of each windowed frame. Silence gives zeros."""
    frames = np.ascontiguousarray(frames, np.float64)
    lags, polynomials = np.zeros((2, len(frames), order + 1))
    result = np.empty((len(frames), cepstra))
    _autocorrelations(frames, lags)
    _levinson(lags, polynomials)
    _cepstra(polynomials, result)
    return result


@kernel
def _autocorrelations(frames: np.ndarray, lags: np.ndarray) -> None:
    """r[k] = Σₙ x[n] x[n + k]."""
    for t in range(len(frames)):
        for k in range(lags.shape[1]):
            later, total = frames[t, k:], 0.0
            for n in range(len(later)):
                total += frames[t, n] * later[n]
            lags[t, k] = total


@kernel
def _levinson(autocorrelations: np.ndarray, polynomials: np.ndarray) -> None:
    """Fill zeros with the coefficients of A(z) = 1 + a₁ z⁻¹ + ..., by Durbin's recursion."""
    for t in range(len(polynomials)):
        r, a = autocorrelations[t], polynomials[t]
        a[0], error = 1, r[0] * (1 + _CONDITIONING)
        for i in range(1, len(a)):
            if error <= 0:
                break
            reflection = 0.0
            for j in range(i):
                reflection -= a[j] * r[i - j] / error
            for j in range(i // 2 + 1):
                a[j], a[i - j] = a[j] + reflection * a[i - j], a[i - j] + reflection * a[j]
            error *= 1 - reflection**2


@kernel
def _cepstra(polynomials: np.ndarray, cepstra: np.ndarray) -> None:
    """cₙ = -aₙ - Σₖ (1 - k/n) aₖ cₙ₋ₖ."""
    count, order = cepstra.shape[1], polynomials.shape[1] - 1
    for t in range(len(polynomials)):
        a, c = polynomials[t], cepstra[t]
        for n in range(1, count + 1):
            c[n - 1] = -a[n] if n <= order else 0.0
            for k in range(1, min(n, order + 1)):
                c[n - 1] -= (1 - k / n) * a[k] * c[n - k - 1]
