"""The frames of a clip, their spectra, and its noise and speech level. Lengths are in samples at `RATE`."""

from functools import cache

import numpy as np

from subspace_asr.audio.activity import band_floors
from subspace_asr.audio.samples import frames_of

RATE = 8000
CEPSTRAL_FRAME, HOP = 240, 80  # those of the paper's baselines; every method aligns frames at this hop
FFT_SIZE = 256
_WINDOW = np.hamming(CEPSTRAL_FRAME) / np.linalg.norm(np.hamming(CEPSTRAL_FRAME))
_BINS = FFT_SIZE // 2 + 1
_BAND_BINS = 2.0  # half the base of the triangle that smooths the spectra
_LEAST_LEVEL = 1e-6  # of a clip of unit power


def normalised(samples: np.ndarray) -> np.ndarray:
    """float64 without offset, at unit power unless silent, and at least one cepstral frame long."""
    signal = samples.astype(np.float64)
    if signal.any():
        signal -= signal.mean()
        signal /= np.sqrt(np.square(signal).mean()) or 1.0
    return signal if len(signal) >= CEPSTRAL_FRAME else np.pad(signal, (0, CEPSTRAL_FRAME - len(signal)))


def hamming_frames(samples: np.ndarray) -> np.ndarray:
    """(frames, CEPSTRAL_FRAME), under a window of unit energy."""
    return frames_of(samples, CEPSTRAL_FRAME, HOP) * _WINDOW


def power_spectra(samples: np.ndarray) -> np.ndarray:
    """(frames, bins): periodograms, scaled so that white noise gives its variance in every bin."""
    spectra = np.fft.rfft(hamming_frames(samples), FFT_SIZE)
    return spectra.real**2 + spectra.imag**2


def noise_spectrum(spectra: np.ndarray) -> np.ndarray:
    """(bins,), from the clip's own `spectra`, (frames, bins). It need have no frame without speech."""
    return band_floors(spectra @ _smoothing())


def noise_covariance(spectrum: np.ndarray, size: int) -> np.ndarray:
    """(..., size, size): the Toeplitz covariance of noise with each spectrum of (..., bins)."""
    lags = np.arange(size)
    return np.fft.irfft(spectrum)[..., np.abs(lags[:, None] - lags)]


def speech_level(spectra: np.ndarray, noise: np.ndarray) -> float:
    """The mean over the frames of the power above the noise, weighted by its root, so that pauses do not count."""
    powers = np.maximum(spectra.mean(axis=1) - noise.mean(), _LEAST_LEVEL)
    weights = np.sqrt(powers)
    return float(powers @ weights / weights.sum())


@cache
def _smoothing() -> np.ndarray:
    bins = np.arange(_BINS)
    triangles = np.maximum(1 - np.abs(bins[:, None] - bins) / _BAND_BINS, 0)
    return triangles / triangles.sum(axis=0)
