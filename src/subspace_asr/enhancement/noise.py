"""The noise estimate: the mean autocorrelation of the quietest blocks nearby.

Levels are compared with each other only, so the estimate scales with the signal and needs no leading silence.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from subspace_asr.enhancement.settings import NoiseSettings
from subspace_asr.kernels.compilation import kernel, kernel_part

BLOCK_SECONDS = 0.04
_BANDS = 16


class NoiseEstimate(NamedTuple):
    """One row a block."""

    measures: np.ndarray  # (blocks, measures): their mean over the noise
    peak_snrs: np.ndarray  # (blocks,): the power of the loudest block nearby over the noise's, in dB


class NoiseTracker:
    """Takes measures of frames as they come, and gives each block's noise once it has looked ahead.

    The measures are lags or band powers: the first is the whole power, and `to_bands` turns them into a spectrum.
    """

    def __init__(self, settings: NoiseSettings, to_bands: np.ndarray, frames_per_second: float) -> None:
        self.block_frames = max(1, round(BLOCK_SECONDS * frames_per_second))
        self.look_ahead = round(settings.look_ahead / BLOCK_SECONDS)
        self.history = round(settings.history / BLOCK_SECONDS)
        self._settings = settings
        self._to_bands = to_bands
        self._blocks = np.empty((0, to_bands.shape[1]))
        self._levels = np.empty(0)
        self._done = 0  # how many of the blocks held are history

    def advance(self, frames: np.ndarray, final: bool) -> NoiseEstimate:
        """Add (frames, measures), whole blocks unless `final`. Returns the estimate for the blocks now decided."""
        count = -(-len(frames) // self.block_frames)
        blocks, levels = np.zeros((count, frames.shape[1])), np.zeros(count)
        _summarise_blocks(frames, self.block_frames, self._to_bands, blocks, levels)
        self._blocks, self._levels = np.concatenate([self._blocks, blocks]), np.concatenate([self._levels, levels])
        stop = max(self._done, len(self._blocks) - (0 if final else self.look_ahead))
        window, quantile, margin = (self.history, self.look_ahead), self._settings.quantile, self._settings.margin
        found = NoiseEstimate(np.zeros((stop - self._done, frames.shape[1]), np.float32), np.empty(stop - self._done))
        _quiet_means(self._blocks, self._levels, self._done, window, quantile, margin, *found)
        forgotten = max(0, stop - self.history)
        self._blocks, self._levels, self._done = self._blocks[forgotten:], self._levels[forgotten:], stop - forgotten
        return found


@cache
def lags_to_bands(lags: int) -> np.ndarray:
    """(bands, lags): from an autocorrelation to its Bartlett spectrum, which is never negative."""
    lag, frequency = np.arange(lags), np.pi * (np.arange(_BANDS) + 0.5) / _BANDS
    return np.where(lag, 2, 1) * (1 - lag / lags) * np.cos(np.outer(frequency, lag))


@kernel
def _summarise_blocks(
    frames: np.ndarray, block_frames: int, to_bands: np.ndarray, blocks: np.ndarray, levels: np.ndarray
) -> None:
    """Add to zeros each block's mean, and its level: the mean over the bands, in dB.

    Plain energy would follow the noise's strongest band and miss speech in the others.
    """
    count, lags = blocks.shape
    for b in range(count):
        members = frames[b * block_frames : (b + 1) * block_frames]
        for t in range(len(members)):
            for k in range(lags):
                blocks[b, k] += members[t, k] / len(members)
        for band in range(len(to_bands)):
            power = 0.0
            for k in range(lags):
                power += to_bands[band, k] * blocks[b, k]
            levels[b] += 10 * np.log10(max(power, 1e-300)) / len(to_bands)


@kernel
def _quiet_means(
    blocks: np.ndarray,
    levels: np.ndarray,
    start: int,
    window: tuple[int, int],
    quantile: float,
    margin: float,
    noise: np.ndarray,
    snrs: np.ndarray,
) -> None:
    """For each block from `start` on: the mean of those in its window near the floor, and the peak SNR."""
    lags = blocks.shape[1]
    for b in range(start, start + len(snrs)):
        first, last = max(0, b - window[0]), min(len(blocks), b + window[1] + 1)
        limit = _ranked(levels[first:last], int(quantile * (last - first - 1))) + margin
        quiet, peak = 0, 1e-300
        for other in range(first, last):
            peak = max(peak, blocks[other, 0])
            if levels[other] <= limit:
                quiet += 1
                for k in range(lags):
                    noise[b - start, k] += blocks[other, k]
        for k in range(lags):
            noise[b - start, k] /= quiet
        snrs[b - start] = 10 * (np.log10(peak) - np.log10(max(noise[b - start, 0], 1e-300)))


@kernel_part
def _ranked(values: np.ndarray, rank: int) -> float:
    """sorted(values)[rank]. Counting vectorises, and compiles in a fraction of the time that a sort does."""
    result = -np.inf
    for value in values:
        smaller = 0
        for i in range(len(values)):
            smaller += values[i] < value
        if smaller <= rank:
            result = max(result, value)
    return result
