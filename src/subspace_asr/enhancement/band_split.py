"""High sample rates: the subspace method below about 4 kHz, and the same gain rule on frequency bands above.

K samples resolve speech only near 8 kHz, and a larger K costs its cube. So, with X the short-time spectrum of the
input, l its lowest bins as a signal at a whole fraction of the rate, and C a crossover from 1 down to 0,

    Y = X + C · STFT(subspace(l) - l) + (1 - C) · (g - 1) · X.

Only the changes are resampled, so speech that is left alone passes exactly.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from subspace_asr.enhancement.covariance import span_taper
from subspace_asr.enhancement.framing import NO_SAMPLES, Framer, OverlapAdd, Queue, sine_window, spectra_of
from subspace_asr.enhancement.noise import NoiseTracker
from subspace_asr.enhancement.settings import SubspaceSettings
from subspace_asr.enhancement.subspace import SubspaceStream, gain_controls

_LOW_RATE = 8000
_HOP = 64  # samples of the low band, about 8 ms; also its last bin
_CROSSOVER = 56, 62  # bins, about 3.5 to 3.9 kHz: clear of the aliasing at the last one
_NARROWEST_BAND, _BAND_GROWTH = 12, 1.2  # in bins, and of each edge over the last: enough bins for a steady power


def decimation(rate: int) -> int:
    """The whole number that divides `rate` to the nearest to 8 kHz."""
    return max(1, round(rate / _LOW_RATE))


def count_frames_per_covariance(settings: SubspaceSettings, rate: int) -> int:
    """Return the number of half-overlapping frames in `settings.span`, for a signal at `rate` Hz."""
    band_rate = rate / decimation(rate) if settings.split_bands else rate
    return 2 * len(span_taper(settings.span * band_rate, settings.frame)) // settings.frame - 1


class _Layout(NamedTuple):
    window: np.ndarray  # a sine, for analysis and for synthesis
    low_window: np.ndarray
    crossover: np.ndarray  # C, over the bins of the low band
    edges: np.ndarray  # the first bin of the low band and of each band above it, and the end


@cache
def _layout(factor: int) -> _Layout:
    edges, bins = [0, _CROSSOVER[0]], factor * _HOP + 1
    while (edge := max(edges[-1] + _NARROWEST_BAND, round(edges[-1] * _BAND_GROWTH))) <= bins - _NARROWEST_BAND:
        edges.append(edge)
    window = sine_window(2 * factor * _HOP)
    crossover = np.interp(np.arange(_HOP + 1), _CROSSOVER, (1, 0)).astype(np.float32)
    return _Layout(window, window[::factor].copy(), crossover, np.array([*edges, bins]))


class SplitStream:
    """Like `SubspaceStream`, for a rate whose `decimation` is 2 or more."""

    def __init__(self, rate: int, settings: SubspaceSettings, unwanted: int = 0, sharing: int = 1) -> None:
        factor = decimation(rate)
        self._settings, self._layout, hop = settings, _layout(factor), factor * _HOP
        self._low = SubspaceStream(rate / factor, settings, max(0, unwanted // factor - 2 * _HOP), sharing)
        self._tracker = NoiseTracker(settings.noise, np.eye(len(self._layout.edges) - 1)[1:], rate / hop)
        self._framer, self._joiner = Framer(hop), OverlapAdd(self._layout.window)
        self._low_framer, self._low_joiner = Framer(_HOP), OverlapAdd(self._layout.low_window)
        self._low_input, self._new_powers, self._powers = Queue(), Queue(), Queue()
        self._spectra, self._changes, self._gains = Queue(), Queue(), Queue()  # X, STFT(subspace(l) - l) and g
        self._noise_framer, self._low_noise_joiner = Framer(hop), OverlapAdd(self._layout.low_window)
        self._noise_powers = Queue()
        block = self._tracker.block_frames * hop
        self.period = math.lcm(factor * self._low.period, block)
        self.memory = max(factor * self._low.memory + 4 * hop, (self._tracker.history + 1) * block + 2 * hop)
        self.latency = max(factor * self._low.latency + 4 * hop, (self._tracker.look_ahead + 1) * block + hop)

    def advance(self, samples: np.ndarray, final: bool, noise: np.ndarray | None = None) -> np.ndarray:
        """As `SubspaceStream.advance`."""
        stretch, count = self._framer.push(samples, final)
        noise_stretch = None if noise is None else self._noise_framer.push(noise, final)[0]
        if not count or not self._framer.owed:
            return NO_SAMPLES
        spectra = spectra_of(self._framer.frames(stretch, count), self._layout.window)
        self._spectra.put(spectra)
        if noise_stretch is not None:
            noise_spectra = spectra_of(self._noise_framer.frames(noise_stretch, count), self._layout.window)
            self._noise_powers.put(self._band_powers(noise_spectra))
            noise = _low_band(noise_spectra, self._low_noise_joiner)
        self._advance_low_band(_low_band(spectra, self._low_joiner), final, noise)
        self._advance_high_bands(spectra, final)
        if not (count := min(len(self._changes), len(self._gains))):
            return NO_SAMPLES
        return self._framer.trimmed(self._joiner.add(np.fft.irfft(self._merged(count), norm="ortho")))

    def record_dimensions(self) -> list[np.ndarray]:
        return self._low.record_dimensions()

    def _advance_low_band(self, low: np.ndarray, final: bool, noise: np.ndarray | None) -> None:
        self._low_input.put(low)
        if len(enhanced := self._low.advance(low, final, noise)):
            stretch, count = self._low_framer.push(enhanced - self._low_input.take(len(enhanced)), final)
            self._changes.put(spectra_of(self._low_framer.frames(stretch, count), self._layout.low_window))

    def _advance_high_bands(self, spectra: np.ndarray, final: bool) -> None:
        """g = max(s / (s + μ_p), floor) for each band, with s = max(power / noise - 1, 0)."""
        powers = self._band_powers(spectra)
        powers[:, 0] = powers.sum(axis=1)  # the peak SNR is that of the whole signal
        self._new_powers.put(powers)
        self._powers.put(powers)
        block = self._tracker.block_frames
        if not (count := len(self._new_powers) - (0 if final else len(self._new_powers) % block)):
            return
        noise, snrs = self._tracker.advance(self._new_powers.take(count), final)
        if count := min(len(noise) * block, len(self._powers)):
            noise, controls = (
                rows.repeat(block, axis=0)[:count] for rows in (noise, gain_controls(self._settings, snrs))
            )
            noise = self._noise_powers.take(count) if len(self._noise_powers) else noise
            speech = np.maximum(self._powers.take(count) - noise, 0)
            gains = speech / np.maximum(speech + controls[:, :1] * noise, np.finfo(np.float32).tiny)
            self._gains.put(np.maximum(gains, controls[:, 2:]))

    def _band_powers(self, spectra: np.ndarray) -> np.ndarray:
        return np.add.reduceat(np.square(spectra.view(np.float32)), 2 * self._layout.edges[:-1], axis=1)

    def _merged(self, count: int) -> np.ndarray:
        """Y, for the next `count` frames."""
        gains, crossover = self._gains.take(count).repeat(np.diff(self._layout.edges), axis=1), self._layout.crossover
        gains[:, : _HOP + 1] = crossover + (1 - crossover) * gains[:, : _HOP + 1]
        merged = self._spectra.take(count) * gains
        merged[:, : _HOP + 1] += crossover * self._changes.take(count)
        return merged


def _low_band(spectra: np.ndarray, joiner: OverlapAdd) -> np.ndarray:
    return joiner.add(np.fft.irfft(spectra[:, : _HOP + 1], norm="ortho"))
