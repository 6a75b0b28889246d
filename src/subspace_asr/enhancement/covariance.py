"""The Toeplitz covariance R[i, j] = r[|i - j|] of a tapered span around each frame, its folding and its whitening.

A symmetric Toeplitz matrix maps even vectors (x[i] = x[K-1-i]) to even ones and odd to odd. In that basis it is
two matrices of half the size, which together cost a quarter as much to decompose. `parity` is +1 or -1.
Folding and whitening work on arrays from `in_lanes`.
"""

from functools import cache

import numpy as np

from subspace_asr.kernels.compilation import kernel, kernel_part
from subspace_asr.kernels.eigen import CACHED_VECTORS
from subspace_asr.kernels.lanes import LANES, aligned_empty, filled, in_lanes, sqrt

_LAGS_AT_ONCE = 4  # their sums stay in registers
# White noise added to both covariances. Their difference, the speech, stays the same.
NOISE_LOADING = 1e-3  # of the noise power: telephone channels leave stop bands nearly empty
TOTAL_LOADING = 1e-5  # of the frame's and the noise's power: keeps the eigenvalues within float32's precision


@cache
def span_taper(span_samples: float, frame: int) -> np.ndarray:
    """A Hamming taper with Σw² = 1 over the odd number of half-overlapping frames that is nearest `span_samples`."""
    taper = np.hamming(frame * max(2, round(span_samples / frame)))
    return (taper / np.linalg.norm(taper)).astype(np.float32)


def autocorrelations(samples: np.ndarray, taper: np.ndarray, count: int, hop: int, lags: int) -> np.ndarray:
    """r[t, k] = Σₙ x[n] x[n + k], with x = taper · samples[t · hop:], for `count` spans: (count, lags)."""
    # Row p holds the samples p, p + hop, ..., so the n-th samples of successive spans lie side by side.
    phases = np.zeros((hop, count + len(taper) // hop + LANES), np.float32)
    used = samples[: (count - 1) * hop + len(taper)]
    whole = len(used) // hop
    phases[:, :whole] = used[: whole * hop].reshape(whole, hop).T
    phases[: len(used) % hop, whole] = used[whole * hop :]
    result, padded_lags = np.empty((count, lags), np.float32), lags + -lags % _LAGS_AT_ONCE
    tapered, sums = aligned_empty((len(taper) + padded_lags,), np.float32), aligned_empty((padded_lags,), np.float32)
    tapered[len(taper) :] = 0
    _correlate_spans(phases, taper, tapered, sums, result)
    return result


@kernel
def _correlate_spans(
    phases: np.ndarray, taper: np.ndarray, tapered: np.ndarray, sums: np.ndarray, result: np.ndarray
) -> None:
    """One span a lane."""
    x, r = in_lanes(tapered), in_lanes(sums)
    for start in range(0, len(result), LANES):
        for n in range(len(taper)):
            column = start + n // len(phases)
            x[n] = taper[n] * in_lanes(phases[n % len(phases), column : column + LANES])[()]
        for k in range(0, len(r), _LAGS_AT_ONCE):
            r0 = r1 = r2 = r3 = filled(x, 0)
            delayed = x[k:]
            for n in range(len(taper) - k):
                r0, r1 = r0 + x[n] * delayed[n], r1 + x[n] * delayed[n + 1]
                r2, r3 = r2 + x[n] * delayed[n + 2], r3 + x[n] * delayed[n + 3]
            r[k], r[k + 1], r[k + 2], r[k + 3] = r0, r1, r2, r3
        for lane in range(min(LANES, len(result) - start)):
            for k in range(result.shape[1]):
                result[start + lane, k] = sums[k, lane]


@kernel_part
def regularise(noisy: np.ndarray, noise: np.ndarray) -> None:
    """Scale two autocorrelations (K,) to a total power of 1, and add the same white floor to both."""
    scale = 1 / max(noisy[0] + noise[0], 1e-37)
    for k in range(len(noisy)):
        noisy[k] *= scale
        noise[k] *= scale
    loading = NOISE_LOADING * noise[0] + TOTAL_LOADING
    noisy[0] += loading
    noise[0] += loading


@kernel_part
def fold_covariance(autocorrelation: np.ndarray, parity: int, half: np.ndarray) -> None:
    """half[i, j] = r[|i - j|] ± r[K - 1 - i - j]."""
    last = len(autocorrelation) - 1
    for i in range(len(half)):
        for j in range(len(half)):
            half[i, j] = autocorrelation[abs(i - j)] + parity * autocorrelation[last - i - j]


@kernel_part
def cholesky(a: np.ndarray) -> None:
    """A = L Lᵀ in place. The diagonal holds 1 / L[i, i], which spares every later division."""
    for i in range(len(a)):
        whiten_vectors(a, a[i : i + 1], i)
        remainder = a[i, i]
        for k in range(i):
            remainder -= a[i, k] * a[i, k]
        a[i, i] = 1 / sqrt(max(remainder, 0.5 * TOTAL_LOADING))


@kernel_part
def whiten_vectors(factor: np.ndarray, x: np.ndarray, count: int) -> None:
    """The first `count` entries of each row of x ← L⁻¹ x."""
    for i in range(count):
        for row in range(len(x)):
            remainder = x[row, i]
            for k in range(i):
                remainder -= factor[i, k] * x[row, k]
            x[row, i] = remainder * factor[i, i]


@kernel_part
def colour_vector(factor: np.ndarray, x: np.ndarray) -> None:
    """x ← L x."""
    for i in range(len(x) - 1, -1, -1):
        total = x[i] / factor[i, i]
        for k in range(i):
            total += factor[i, k] * x[k]
        x[i] = total


@kernel_part
def whiten_covariance(factor: np.ndarray, a: np.ndarray) -> None:
    """The lower triangle of A ← L⁻¹ A L⁻ᵀ, for a symmetric A."""
    size = len(a)
    for first in range(0, size, CACHED_VECTORS):
        whiten_vectors(factor, a[first : first + CACHED_VECTORS], size)
    for i in range(size):
        for j in range(i):
            a[i, j] = a[j, i]
        whiten_vectors(factor, a[i : i + 1], i + 1)
