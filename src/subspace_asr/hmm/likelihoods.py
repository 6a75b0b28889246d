"""Mixtures of Gaussians as an acoustic model: the likelihood of each frame in each state."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from subspace_asr.features.mfcc import log_energy
from subspace_asr.hmm.model import Mixtures
from subspace_asr.kernels.compilation import kernel, kernel_part
from subspace_asr.kernels.elementary import exp32, log32
from subspace_asr.search.topology import SILENCE_STATES

_CHUNK_FRAMES = 512  # keeps the Gaussians' scores in the processor's cache
_STATES_AT_ONCE = 16  # whose results for a frame fill a line of the cache
_OUTLIER_DEVIATIONS = 3.0
_DELTA_REACH = 5  # frames
_WORD_IN_SILENCE = -10.0  # log-likelihood of a frame of digital silence in a word, against that in `sil`
_LEAST_EXPONENT = np.float32(-40)  # smaller terms change no sum, and subnormal numbers are slow


class Likelihoods(NamedTuple):
    """The scores of some frames under some states."""

    log: np.ndarray  # (frames, states): log Σₘ wₘ N(x; μₘ, Σₘ)
    shares: np.ndarray  # (gaussians, frames): in proportion to each Gaussian's posterior within its state


class GmmScorer:
    """An `AcousticModel`. `zero_energy` is the log energy of digital silence, or None if the features have none.

    Frames quieter than all that training heard, such as exact zeros, fit no state, and count as silence. The jump in
    level spoils the deltas of their neighbours, which count for nothing.
    """

    frame_shift, scale = 1, 0.06
    look_ahead: float = _DELTA_REACH

    def __init__(self, mixtures: Mixtures, zero_energy: float | None = -np.inf) -> None:
        quietest = log_energy(mixtures.means - _OUTLIER_DEVIATIONS * np.sqrt(mixtures.variances)).min()
        self._mixtures, self._quietest = mixtures, -np.inf if zero_energy is None else max(quietest, zero_energy + 0.01)

    def scores(self, features: np.ndarray) -> Iterator[np.ndarray]:
        too_quiet, usable, chunk = log_energy(features) < self._quietest, self.usable(features), slice(0, 0)
        for scores in self._log_likelihoods(features, usable):
            chunk = slice(chunk.stop, chunk.stop + len(scores))
            scores[~usable[chunk]] = 0
            scores[too_quiet[chunk], SILENCE_STATES:] = _WORD_IN_SILENCE
            yield scores

    def usable(self, features: np.ndarray) -> np.ndarray:
        """(frames,): whether each is neither too quiet nor within the deltas' reach of such a frame."""
        if not (too_quiet := log_energy(features) < self._quietest).any():
            return ~too_quiet
        return np.convolve(too_quiet, np.ones(2 * _DELTA_REACH + 1))[_DELTA_REACH:-_DELTA_REACH] == 0

    def _log_likelihoods(self, features: np.ndarray, usable: np.ndarray) -> Iterator[np.ndarray]:
        for start in range(0, len(features), _CHUNK_FRAMES):
            chunk = moments(features[start : start + _CHUNK_FRAMES])
            yield likelihoods(self._mixtures.coefficients, self._mixtures.starts, chunk).log


def moments(features: np.ndarray) -> np.ndarray:
    """[x, x², 1] for each frame, (frames, 2 · dimensions + 1) float32. Scores and statistics are linear in these."""
    result = np.empty((len(features), 2 * features.shape[1] + 1), np.float32)
    _fill_moments(np.ascontiguousarray(features, np.float32), result)
    return result


def likelihoods(coefficients: np.ndarray, starts: np.ndarray, frame_moments: np.ndarray) -> Likelihoods:
    """One matrix product and a log-sum-exp. State s owns the rows of `coefficients` from starts[s] to starts[s + 1]."""
    frames = len(frame_moments)
    scores = Likelihoods(np.empty((frames, len(starts) - 1), np.float32), coefficients @ frame_moments.T)
    log_sum_exp(scores.shares, starts, scores.log)
    return scores


@kernel
def _fill_moments(features: np.ndarray, result: np.ndarray) -> None:
    dimensions = features.shape[1]
    for t in range(len(features)):
        squares = result[t, dimensions:]
        for d in range(dimensions):
            result[t, d], squares[d] = features[t, d], features[t, d] * features[t, d]
        squares[dimensions] = 1


@kernel
def log_sum_exp(scores: np.ndarray, starts: np.ndarray, log: np.ndarray) -> None:
    """log[t, state] = p + log Σₘ exp(scores[m, t] - p), with p the largest of them. The terms replace `scores`."""
    states, frames = len(starts) - 1, scores.shape[1]
    results, totals = np.zeros((_STATES_AT_ONCE, frames), np.float32), np.empty(frames, np.float32)
    for first in range(0, states, _STATES_AT_ONCE):
        count = min(_STATES_AT_ONCE, states - first)
        for n in range(count):
            _sum_state(scores[starts[first + n] : starts[first + n + 1]], results[n], totals)
        for t in range(frames):
            row = log[t, first:]
            for n in range(count):
                row[n] = results[n, t]


@kernel_part
def _sum_state(scores: np.ndarray, peaks: np.ndarray, totals: np.ndarray) -> None:
    """`peaks` ends as the result."""
    for t in range(len(peaks)):
        peaks[t], totals[t] = scores[0, t], 0
    if len(scores) == 1:
        for t in range(len(peaks)):
            scores[0, t] = 1
        return
    for m in range(1, len(scores)):
        for t in range(len(peaks)):
            score, peak = scores[m, t], peaks[t]
            peaks[t] = score if score > peak else peak
    for m in range(len(scores)):
        for t in range(len(peaks)):
            exponent = scores[m, t] - peaks[t]
            scores[m, t] = term = exp32(exponent if exponent > _LEAST_EXPONENT else _LEAST_EXPONENT)
            totals[t] += term
    for t in range(len(peaks)):
        peaks[t] += log32(totals[t])
