"""The network's inputs. Each depends only on the last seconds of features, and none on the gain of the recording."""

import numpy as np

from subspace_asr.kernels.compilation import kernel
from subspace_asr.neural.network import VIEWS

_PEAK_FRAMES, _MEAN_FRAMES = 120, 80
MEMORY = _PEAK_FRAMES + _MEAN_FRAMES  # frames
_RANGE = 14.0  # below the peak, about 60 dB
LEAD_IN, LEAD_OUT = 2, 3  # frames of scores
_END_FRAMES, _QUIET_SHARE, _FLUTTER = 30, 0.1, 0.5  # the last is the deviation of a steady noise's log energies


class InputStream:
    """`network_inputs` for log mel energies that come a few at a time."""

    def __init__(self, stride: int, quiet_ends: bool) -> None:
        self._stride, self._quiet_ends = stride, quiet_ends
        self._held: np.ndarray | None = None
        self._done = 0  # how many of the frames held have given inputs

    def advance(self, log_mel: np.ndarray, final: bool) -> np.ndarray:
        """The inputs that are now complete. With quiet ends, the first LEAD_IN and the last LEAD_OUT are those."""
        stride, held = self._stride, log_mel if self._held is None else np.concatenate([self._held, log_mel])
        waits = self._quiet_ends and len(held) < _END_FRAMES and not final
        if self._quiet_ends and not waits and (final or not self._done):
            held = with_quiet_ends(held, stride, (not self._done, final))
        stop = 0 if waits else len(held) - (0 if final else len(held) % stride)
        inputs = network_inputs(held[:stop], stride)[self._done // stride :]
        forgotten = max(0, stop - MEMORY) // stride * stride
        self._held, self._done = held[forgotten:].copy(), stop - forgotten
        return inputs


def with_quiet_ends(log_mel: np.ndarray, stride: int, ends: tuple[bool, bool] = (True, True)) -> np.ndarray:
    """With a little noise before and after, at the floor of each band near that end.

    A clip that is trimmed to its word shows no background, so its first consonant would be taken for one.
    """
    if not len(log_mel):
        return log_mel
    flutter = np.random.default_rng(0).normal(0, _FLUTTER, (LEAD_OUT * stride, log_mel.shape[1])).astype(np.float32)
    edges = log_mel[:_END_FRAMES], log_mel[-_END_FRAMES:]
    first, last = (np.sort(edge, axis=0)[int(_QUIET_SHARE * len(edge))] for edge in edges)
    return np.vstack([first + flutter[: LEAD_IN * stride * ends[0]], log_mel, last + flutter[: len(flutter) * ends[1]]])


def network_inputs(log_mel: np.ndarray, stride: int) -> np.ndarray:
    """(⌈frames / stride⌉, bands, stride · VIEWS) from (frames, bands): each energy against the recent peak of all
    bands, and against the recent mean of its own.
    """
    inputs = np.zeros((-(-len(log_mel) // stride), log_mel.shape[1], stride * VIEWS), np.float32)
    _fill(np.array(log_mel, np.float32), np.empty(len(log_mel), np.float32), np.zeros(log_mel.shape[1]), inputs)
    return inputs


@kernel
def _fill(x: np.ndarray, loudest: np.ndarray, sums: np.ndarray, inputs: np.ndarray) -> None:
    """`x` is floored on the way, so that digital silence is only very quiet."""
    stride, at_peak = inputs.shape[2] // VIEWS, 0
    for t in range(len(x)):
        now, row, view = x[t], inputs[t // stride], np.uint64(t % stride * VIEWS)
        top = now[0]
        for band in range(len(now)):
            top = now[band] if now[band] > top else top
        loudest[t] = top
        is_past = at_peak <= t - _PEAK_FRAMES  # only then is the whole window searched
        at_peak += is_past
        for frame in range(at_peak if is_past else t, t + 1):
            at_peak = frame if loudest[frame] >= loudest[at_peak] else at_peak
        peak, share, leaving = loudest[at_peak], 1 / min(t + 1, _MEAN_FRAMES), x[max(0, t - _MEAN_FRAMES)]
        for band in range(len(now)):
            now[band] = max(now[band], peak - _RANGE)
        for band in range(len(now)):
            sums[band] += np.float64(now[band]) - (leaving[band] if t >= _MEAN_FRAMES else 0.0)
        for band in range(len(now)):
            row[band, view] = (now[band] - peak) / 4 + 1.5
            row[band, view + np.uint64(1)] = min(now[band] - share * sums[band], _RANGE) / 3
