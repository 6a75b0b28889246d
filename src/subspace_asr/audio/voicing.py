"""What kind of sound a stretch is, by its spectrum and not its level: speech, a tone, or neither."""

from functools import cache
from typing import NamedTuple

import numpy as np

from subspace_asr.audio.samples import frames_of
from subspace_asr.kernels.compilation import kernel

_FRAME_SECONDS, _HOP_SECONDS = 0.04, 0.01
_BAND_HZ, _PITCH_HZ = (150, 3600), (60, 420)
_ENVELOPE_BINS, _ABOVE_NOISE = 25, 2.0  # about 300 Hz; times the median of a spectrum
SPEECH = 0.35  # of `voicing`: noises stay below it, and nineteen words in twenty pass it
_LOUD_SHARE = 0.02  # of the power of the loudest frame
_BY_CHANCE, _LEAST_TONE_FRAMES, _TONE_SHARE = 0.08, 4, 0.55
_PEAK_BINS, _IN_PEAKS = 4, 0.985  # a tone or a pair of them has its power so near to its two peaks
_UNCHANGED, _FRAMES_APART = 0.995, 2  # the cosine between the spectra of a buzzer


class Sound(NamedTuple):
    """What a stretch is like."""

    voicing: float  # the strength of its pitch, summed over the frames that are no tone
    is_tone: bool


def analyse_sound(samples: np.ndarray, rate: int) -> Sound:
    """Speech has frames with a pitch, whose spectrum is broad and keeps changing. Clicks and knocks have no pitch."""
    length = round(_FRAME_SECONDS * rate)
    padded = np.zeros(len(samples) + length // 2 * 2, np.float32)
    padded[length // 2 :][: len(samples)] = samples / (abs(samples).max(initial=0) or 1)
    frames, (window, emphasis) = frames_of(padded, length, round(_HOP_SECONDS * rate)), _weights(length, rate)
    windowed = np.zeros((len(frames), 2 * length), np.float32)  # the FFT's own padding is slower
    np.multiply(frames - frames.mean(axis=1, keepdims=True), window, out=windowed[:, :length])
    spectra = emphasis * abs(np.fft.rfft(windowed, norm="ortho"))
    if not (powers := np.vecdot(spectra, spectra)).any():
        return Sound(0.0, False)
    loud = powers >= _LOUD_SHARE * powers.max()
    spectra = spectra[loud] / np.sqrt(powers[loud, None])
    ordered = np.sort(spectra[:, emphasis > 0], axis=1)
    medians = (ordered[:, (ordered.shape[1] - 1) // 2, None] + ordered[:, ordered.shape[1] // 2, None]) / 2
    peaks = np.maximum(spectra - _ABOVE_NOISE * medians, 0)
    peaks /= np.sqrt(np.vecdot(peaks, peaks))[:, None] + 1e-30
    later = peaks[np.minimum(np.arange(len(peaks)) + _FRAMES_APART, len(peaks) - 1)]
    tonal = (_share_in_two_peaks(peaks**2) > _IN_PEAKS) | (np.vecdot(peaks, later) > _UNCHANGED)
    if tonal.sum() > max(_LEAST_TONE_FRAMES, _TONE_SHARE * len(tonal)):
        return Sound(0.0, True)
    return Sound(float(np.maximum(_pitch_strength(spectra, rate) - _BY_CHANCE, 0)[~tonal].sum()), False)


@cache
def _weights(length: int, rate: int) -> tuple[np.ndarray, np.ndarray]:
    """The window, and the weight of each bin. That rises with the frequency, or a vowel is all fundamental."""
    hertz = np.fft.rfftfreq(2 * length, 1 / rate)
    emphasis = np.sqrt(hertz) * (hertz > _BAND_HZ[0]) * (hertz < _BAND_HZ[1])
    return np.hanning(length).astype(np.float32), emphasis.astype(np.float32)


def _pitch_strength(spectra: np.ndarray, rate: int) -> np.ndarray:
    """(frames,): the ripple of harmonics on the spectral envelope, if its neighbours share the pitch."""
    ripples, totals = np.empty(spectra.shape, np.complex64), np.empty((len(spectra), 1), np.float32)
    _fill_ripples(spectra, ripples, totals)
    lags = np.fft.irfft(ripples)[:, rate // _PITCH_HZ[1] : rate // _PITCH_HZ[0]] / totals
    summed = lags.copy()
    summed[1:] += lags[:-1]
    summed[:-1] += lags[1:]
    return summed.max(axis=1) / 3


@kernel
def _fill_ripples(spectra: np.ndarray, ripples: np.ndarray, totals: np.ndarray) -> None:
    """ripples = (X - E) / E for the moving average E, so that one resonance does not pass for a pitch.

    `totals` is the inverse transform of X / E at the lag 0.
    """
    bins, reach = spectra.shape[1], _ENVELOPE_BINS // 2
    sums = np.zeros(bins + _ENVELOPE_BINS)
    for t in range(len(spectra)):
        x, total = spectra[t], 0.0
        for k in range(bins + reach):
            sums[reach + 1 + k] = total = total + (x[k] if k < bins else 0.0)
        later, total = sums[_ENVELOPE_BINS:], 0.0
        for k in range(bins):
            envelope = (later[k] - sums[k]) / _ENVELOPE_BINS
            weight = 1 / max(envelope, 1e-12)
            ripples[t, k], total = (x[k] - envelope) * weight, total + x[k] * weight * (1 + (0 < k < bins - 1))
        totals[t, 0] = total / (2 * bins - 2)


def _share_in_two_peaks(powers: np.ndarray) -> np.ndarray:
    """It changes `powers`, (frames, bins), which add up to 1 in each frame."""
    for _ in range(2):
        near = powers.argmax(axis=1)[:, None] + np.arange(-_PEAK_BINS, _PEAK_BINS + 1)
        powers[np.arange(len(powers))[:, None], np.minimum(np.maximum(near, 0), powers.shape[1] - 1)] = 0
    return 1 - powers.sum(axis=1)
