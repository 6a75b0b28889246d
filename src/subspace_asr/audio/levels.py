"""Signal levels, in dB against a full-scale square wave."""

from collections.abc import Sequence

import numpy as np

from subspace_asr.kernels.compilation import kernel

_SMOOTHING_SECONDS, _HANGOVER_SECONDS, _MARGIN_DB = 0.03, 0.2, 15.9
_THRESHOLDS = 2.0 ** np.arange(-15, 0)


def rms_level(samples: np.ndarray) -> float:
    """10 log₁₀ mean(x²); minus infinity for silence."""
    power = np.mean(np.square(samples, dtype=np.float64))
    return float(10 * np.log10(power)) if power else -np.inf


def frame_powers(samples: np.ndarray, length: int, hop: int | None = None) -> np.ndarray:
    """(frames,): the mean of (x - x̄)² in each whole frame. Without a `hop` they do not overlap."""
    powers = np.empty(max(0, 1 + (len(samples) - length) // (hop or length)))
    _fill_powers(np.ascontiguousarray(samples), length, hop or length, powers)
    return powers


@kernel
def _fill_powers(signal: np.ndarray, length: int, hop: int, powers: np.ndarray) -> None:
    for frame in range(len(powers)):
        x, total, squares = signal[frame * hop :], 0.0, 0.0
        for n in range(length):
            step = np.float64(x[n]) - x[0]  # so that a constant gives exactly 0
            total, squares = total + step, squares + step * step
        powers[frame] = (squares - total * total / length) / length


def active_level(samples: np.ndarray, rate: int) -> float:
    """The active speech level of ITU-T P.56, method B: the mean power over the time in which speech is present.

    For each threshold c on the envelope, A(c) = 10 log₁₀(Σx² / active samples). The level is the A that lies
    15.9 dB above its c. The thresholds are absolute, so the signal is measured at a peak of 1.
    """
    peak = float(np.abs(samples).max(initial=0))
    if not peak:
        return -np.inf
    signal = samples.astype(np.float64) / peak
    pole = np.exp(-1 / (_SMOOTHING_SECONDS * rate))
    envelope = filtered(np.abs(signal), ((1 - pole) ** 2, 0, 0, -2 * pole, pole**2))
    counts = np.zeros(len(_THRESHOLDS), np.int64)
    _count_active(envelope, _THRESHOLDS, round(_HANGOVER_SECONDS * rate), counts)
    levels = 10 * np.log10(np.sum(signal**2) / counts[counts > 0])
    excess = levels - 20 * np.log10(_THRESHOLDS[counts > 0]) - _MARGIN_DB
    crossed = np.flatnonzero(excess <= 0)
    if not len(crossed) or crossed[0] == 0:  # a click, not speech
        return rms_level(samples)
    around = [crossed[0], crossed[0] - 1]
    return float(np.interp(0, excess[around], levels[around]) + 20 * np.log10(peak))


@kernel
def _count_active(envelope: np.ndarray, thresholds: np.ndarray, hangover: int, counts: np.ndarray) -> None:
    """counts[j] += the samples at which the envelope reaches thresholds[j], or did so at most `hangover` before."""
    for j in range(len(thresholds)):
        last, count = -hangover - 1, 0
        for n in range(len(envelope)):
            last = n if envelope[n] >= thresholds[j] else last
            count += n - last <= hangover
        counts[j] += count


def filtered(samples: np.ndarray, *sections: Sequence[float]) -> np.ndarray:
    """`samples` (n,) as float64, after each second-order section (b₀, b₁, b₂, a₁, a₂) in turn."""
    signal, result = np.zeros(len(samples) + 2), np.zeros(len(samples) + 2)
    signal[2:] = samples
    for section in sections:
        _filter(signal, result[2:], *map(float, section))
        signal, result = result, signal
    return signal[2:]


@kernel
def _filter(signal: np.ndarray, result: np.ndarray, b0: float, b1: float, b2: float, a1: float, a2: float) -> None:
    """y[n] = b₀ x[n] + b₁ x[n-1] + b₂ x[n-2] - a₁ y[n-1] - a₂ y[n-2]. `signal` starts with two zeros.

    The part without feedback has a loop of its own, where it vectorises and does not lengthen the wait for y[n-1].
    """
    for n in range(len(result)):
        result[n] = b0 * signal[n + 2] + b1 * signal[n + 1] + b2 * signal[n]
    last = earlier = 0.0
    for n in range(len(result)):
        result[n] = y = result[n] - a2 * earlier - a1 * last
        last, earlier = y, last
