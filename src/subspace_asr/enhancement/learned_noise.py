"""A noise estimate that follows the noise through the speech, from a small network.

The network sees each band's power beside the steady noise that `NoiseTracker` finds, and gives the share m of it that
is speech. The noise is then the signal with the spectrum √(1 - m) X, and the subspace method takes its covariance.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from msgspec.structs import replace

from subspace_asr.base.calibration import SHIPPED
from subspace_asr.base.storage import stored
from subspace_asr.enhancement.framing import NO_SAMPLES, Framer, OverlapAdd, Queue, fast_hop, sine_window, spectra_of
from subspace_asr.enhancement.noise import NoiseEstimate, NoiseTracker
from subspace_asr.enhancement.settings import NoiseSettings
from subspace_asr.kernels.dense import Dense
from subspace_asr.neural.network import Weights, for_decoding, forward_in_pieces, reach
from subspace_asr.neural.settings import NetworkSettings

NETWORK = NetworkSettings(width=128, blocks=7, stride=1)
WEIGHTS_FILE, KIND, VERSION = SHIPPED / "noise_tracker.npz", "noise tracker", 1
BANDS, HOP_SECONDS = 40, 0.016
_HIGHEST_HZ = 8000  # the last band's share serves for all above
_RANGE = 16.0  # of log power below the peak, about 70 dB
_FRAMES_AT_ONCE = 16  # of a live stream: the most that keep its latency within that of the steady estimate
_OWN_LOOK_AHEAD = 0.4  # seconds that it takes from the steady estimate's, so that the latency stays as it is set


class LearnedNoise:
    """The noise in one channel. Its `period`, `memory` and `latency` are as in `SubspaceStream`."""

    def __init__(self, rate: int, settings: NoiseSettings) -> None:
        hop = fast_hop(HOP_SECONDS * rate)
        self._window, (self._to_bands, self._to_bins) = sine_window(2 * hop), _dense_bands(rate, hop)
        self._steady = steady_tracker(replace(settings, look_ahead=max(0, settings.look_ahead - _OWN_LOOK_AHEAD)))
        block = self._steady.block_frames
        group = block * math.ceil(_FRAMES_AT_ONCE / block)
        self._framer, self._joiner = Framer(hop, 0, group), OverlapAdd(self._window)
        self._spectra, self._powers, self._inputs = Queue(), Queue(), Queue()
        self._past: dict[str, np.ndarray] = {}
        before, after = reach(NETWORK)
        self.period = block * hop
        self.memory = ((self._steady.history + 1) * block + before + 2) * hop
        self.latency = (self._steady.look_ahead * block + group + after + 1) * hop

    def advance(self, samples: np.ndarray, final: bool) -> np.ndarray:
        """Take the next samples, float32 (n,), and return the noise of those that are now ready."""
        stretch, count = self._framer.push(samples, final)
        if not count or not self._framer.owed:
            return NO_SAMPLES
        self._spectra.put(spectra := spectra_of(self._framer.frames(stretch, count), self._window))
        self._powers.put(powers := self._to_bands(spectra.real**2 + spectra.imag**2))
        steady = self._steady.advance(np.ascontiguousarray(powers), final)
        if not (count := min(len(steady.measures) * self._steady.block_frames, len(self._powers))):
            return NO_SAMPLES
        self._inputs.put(inputs := inputs_of(self._powers.take(count), steady, self._steady.block_frames))
        if not len(outputs := forward_in_pieces(_shipped_weights(), inputs, self._past, final)):
            return NO_SAMPLES
        gains = self._to_bins(np.sqrt(1 / (1 + np.exp(log_odds(np, outputs, self._inputs.take(len(outputs)))))))
        noise = self._joiner.add(np.fft.irfft(self._spectra.take(len(gains)) * gains, norm="ortho"))
        return self._framer.trimmed(noise)


def steady_tracker(settings: NoiseSettings) -> NoiseTracker:
    return NoiseTracker(settings, np.eye(1 + BANDS)[1:], 1 / HOP_SECONDS)


def inputs_of(powers: np.ndarray, steady: NoiseEstimate, block_frames: int) -> np.ndarray:
    """(frames, BANDS, 2): each band's log power against the steady noise, and against the peak nearby.

    `powers`, (frames, 1 + BANDS), start with their sum.
    """
    noise, snrs = (rows.repeat(block_frames, axis=0)[: len(powers)].astype(np.float64) for rows in steady)
    peak = np.log(np.maximum(noise[:, :1], 1e-300)) + np.log(10) / 10 * snrs[:, None]
    noisy, floor = (np.maximum(np.log(each[:, 1:] + np.float64(1e-300)) - peak, -_RANGE) for each in (powers, noise))
    return np.stack([(noisy - floor) / 3, noisy / 4 + 2], axis=-1, dtype=np.float32)


def log_odds(xp: Any, outputs: Any, inputs: Any) -> Any:
    """log m - log(1 - m). The network only corrects what the steady noise suggests."""
    return xp.clip(3 * (outputs + inputs[..., 0]) - 2, -12, 12)


def bands_of(rate: int, hop: int) -> tuple[np.ndarray, np.ndarray]:
    """From the bins of a frame of 2 · hop to their sum and to triangles on the mel scale; and from those back."""
    mels, top = (np.log1p(hertz / 700) for hertz in (np.fft.rfftfreq(2 * hop, 1 / rate), _HIGHEST_HZ))
    to_bins = np.array([np.interp(mels, np.linspace(0, top, BANDS), band) for band in np.eye(BANDS)], np.float32)
    return (np.vstack([to_bins.sum(axis=0), to_bins]) * (mels <= top + 1e-9)).T, to_bins


@cache
def _dense_bands(rate: int, hop: int) -> list[Dense]:
    """Unlike BLAS, these give the same bits for blocks of any size."""
    return list(map(Dense, bands_of(rate, hop)))


@cache
def _shipped_weights() -> Weights:
    with stored(WEIGHTS_FILE, KIND, VERSION) as (_, arrays):
        return for_decoding({name: arrays[name].astype(np.float32) for name in arrays if name != "header"})
