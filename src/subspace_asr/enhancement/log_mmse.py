"""Ephraim and Malah's log-spectral amplitude estimator, with the decision-directed a priori SNR.

The noise is tracked by the probability of speech presence, after Gerkmann and Hendriks.
"""

import numpy as np

from subspace_asr.enhancement.framing import NO_SAMPLES, Framer, OverlapAdd, fast_hop, sine_window, spectra_of
from subspace_asr.enhancement.settings import LogMmseSettings
from subspace_asr.kernels.compilation import kernel

_FIRST_FRAMES = 5  # whose mean is the first noise
_SPEECH_SNR = 10**1.5  # that speech is taken to have where it is present
_NOISE_SMOOTHING, _PRESENCE_SMOOTHING, _SURE = 0.8, 0.9, 0.99
_TINY = 1e-60
_STEPS, _LARGEST = 256, 16  # of the table, in each unit of v; beyond, E₁(v) is 0


def _gain_factors() -> np.ndarray:
    """√v exp(E₁(v) / 2), which is smooth: E₁(v) + log v = ∫₀ᵛ (1 - exp(-t)) / t dt - γ."""
    middles = (np.arange(_STEPS * _LARGEST + 1) + 0.5) / _STEPS
    return np.exp((np.r_[0, np.cumsum(-np.expm1(-middles) / middles)] / _STEPS - np.euler_gamma) / 2)


_FACTORS = _gain_factors()


class LogMmseStream:
    """One channel of one signal. An output depends on all earlier input, and on that of the next `latency` samples."""

    def __init__(self, rate: int, settings: LogMmseSettings) -> None:
        hop = fast_hop(settings.window / 2 * rate)
        self._settings, self._window, self.latency = settings, sine_window(2 * hop), 2 * hop
        self._framer, self._joiner = Framer(hop), OverlapAdd(self._window)
        self._state, self._frames = np.zeros((3, hop + 1)), 0

    def advance(self, samples: np.ndarray, final: bool) -> np.ndarray:
        """Take the next samples, float32 (n,), and return those that are now ready: all of them, if `final`."""
        stretch, count = self._framer.push(samples, final)
        if not count:
            return NO_SAMPLES
        spectra, own = spectra_of(self._framer.frames(stretch, count), self._window), self._settings
        limits = float(own.smoothing), 10 ** (own.least_prior_snr / 10), float(own.gain_floor)
        _apply_gains(spectra, self._state, self._frames, _FACTORS, *limits)
        self._frames += count
        return self._framer.trimmed(self._joiner.add(np.fft.irfft(spectra, norm="ortho")))

    def record_dimensions(self) -> list[np.ndarray]:
        """It selects none."""
        return []


@kernel
def _apply_gains(
    spectra: np.ndarray, state: np.ndarray, done: int, factors: np.ndarray, smoothing: float, least: float, floor: float
) -> None:
    """X ← X ξ / (1 + ξ) · exp(E₁(v) / 2), with v = γ ξ / (1 + ξ), for the a priori SNR ξ and the a posteriori one γ."""
    noise, presence, speech = state[0], state[1], state[2]
    for t in range(len(spectra)):
        for k in range(spectra.shape[1]):
            power = np.float64(spectra[t, k].real) ** 2 + np.float64(spectra[t, k].imag) ** 2 + _TINY
            if done + t < _FIRST_FRAMES:
                noise[k] += (power - noise[k]) / (done + t + 1)
            else:
                present = 1 / (1 + (1 + _SPEECH_SNR) * np.exp(-power / noise[k] * _SPEECH_SNR / (1 + _SPEECH_SNR)))
                presence[k] += (1 - _PRESENCE_SMOOTHING) * (present - presence[k])
                present = min(present, _SURE) if presence[k] > _SURE else present  # or a rising noise is never followed
                noise[k] += (1 - _NOISE_SMOOTHING) * (1 - present) * (power - noise[k])
            posterior = power / noise[k]
            prior = max(smoothing * speech[k] / noise[k] + (1 - smoothing) * max(posterior - 1, 0), least)
            gain = prior / (1 + prior)
            v = gain * posterior
            if v < _LARGEST:
                place = int(v * _STEPS)
                gain *= (factors[place] + (v * _STEPS - place) * (factors[place + 1] - factors[place])) / np.sqrt(v)
            gain = min(gain, 1.0)
            speech[k] = gain * gain * power
            spectra[t, k] *= np.float32(max(gain, floor))
