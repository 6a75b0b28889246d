"""How near a processed signal is to the clean one: segmental SNR, SI-SDR, STOI (Taal et al. 2011) and PESQ.

Only these measures ever see the clean signal. STOI equals pystoi's, and analyses a reference only once.
"""

import math
from functools import cache
from importlib.util import find_spec

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from subspace_asr.audio.samples import TELEPHONE_RATE, frames_of, to_mono

SIGNAL_MEASURES = {
    "segmental_snr": ("Segmental SNR, dB", 1),
    "si_sdr": ("SI-SDR, dB", 1),
    "stoi": ("STOI", 3),
    "pesq": ("PESQ", 2),
}  # with their titles and decimals
_HIGHEST_SI_SDR = 100  # dB, which equal signals get
_WIDE_RATE, _PESQ_SECONDS = 16_000, 20  # the standard's program overruns its buffers on long signals
_LONGEST_DELAY_SECONDS, _EXCERPT_SECONDS = 0.5, 10
_LEAST_SI_SDR, _LEAST_GAIN = -5, 3  # dB after a shift, and from it. Less may be chance, which would flatter the output.
_SEGMENT_SECONDS = 0.02
_LIMITS_DB = -10, 35
_RATE, _FRAME, _HOP, _FFT = 10_000, 256, 128, 512
_BANDS, _LOWEST_HZ = 15, 150  # third-octave bands, and the centre of the first
_SEGMENT = 30  # frames: 384 ms
_RANGE_DB = 40  # frames this far below the loudest are silence
_CLIP = 1 + 10 ** (15 / 20)  # bounds the distortion at 15 dB above the signal
_STOP_BAND_DB = 60
_WINDOW = np.hanning(_FRAME + 2)[1:-1]
_TINY = np.finfo(float).eps


class Reference:
    """A clean signal, (n,) at `rate` Hz."""

    def __init__(self, clean: np.ndarray, rate: int) -> None:
        self._clean, self._rate, self._stoi = clean, rate, Stoi(clean, rate)

    def __call__(self, processed: np.ndarray) -> list[float]:
        """Each of SIGNAL_MEASURES, or NaN where it is not defined. `processed` is cut or filled to the same length."""
        clean, rate, own = self._clean, self._rate, with_length(processed, len(self._clean))
        return [segmental_snr(clean, own, rate), si_sdr(clean, own), self._stoi(own), pesq(clean, own, rate)]


def delay_of(clean: np.ndarray, processed: np.ndarray, rate: int) -> int:
    """The lag k, in samples, that maximises |Σ x[n] y[n + k]| around the loudest clean sample; 0 if in doubt."""
    length, reach = _EXCERPT_SECONDS * rate, round(_LONGEST_DELAY_SECONDS * rate)
    start = max(0, int(abs(clean).argmax()) - length // 2)
    x, y = (each[start : start + length].astype(float) for each in (clean, with_length(processed, len(clean))))
    x, y, size = x - x.mean(), y - y.mean(), 1 << (len(x) + reach).bit_length()
    lags = np.arange(-reach, reach + 1)
    products = abs(np.fft.irfft(np.fft.rfft(y, size) * np.fft.rfft(x, size).conj())[lags])
    lag = int(lags[products.argmax()])
    after = si_sdr(x, with_length(advanced(y, lag), len(x)))
    return lag if after > max(_LEAST_SI_SDR, si_sdr(x, y) + _LEAST_GAIN) else 0


def advanced(samples: np.ndarray, lag: int) -> np.ndarray:
    return samples[lag:] if lag >= 0 else np.pad(samples, (-lag, 0))


def si_sdr(clean: np.ndarray, processed: np.ndarray) -> float:
    """10 log₁₀(‖αx‖² / ‖y - αx‖²) with α = ⟨x, y⟩ / ‖x‖², for x and y less their means. It lies within ±100 dB."""
    x, y = (each - each.mean(dtype=np.float64) for each in (clean, processed))
    if not x.any():
        return math.nan
    target = x * (np.sum(x * y) / np.sum(x * x))
    decibels = 10 * (np.log10(np.sum(target**2) + 1e-300) - np.log10(np.sum((y - target) ** 2) + 1e-200))
    return float(np.clip(decibels, -_HIGHEST_SI_SDR, _HIGHEST_SI_SDR))


def pesq(clean: np.ndarray, processed: np.ndarray, rate: int) -> float:
    """ITU-T P.862.2 from 16 kHz on, and else P.862.1, as the mean over parts of up to 20 s. It needs the extra `pesq`.

    It is NaN where the clean signal has no speech or is too short, and 1, the worst, for an output of silence.
    """
    if not has_pesq():
        return math.nan
    import pesq as library

    own_rate, mode = (_WIDE_RATE, "wb") if rate >= _WIDE_RATE else (TELEPHONE_RATE, "nb")
    count, scores = -(-len(clean) // (_PESQ_SECONDS * rate)), []
    for x, y in zip(
        *(np.array_split(to_mono(each, rate, own_rate), count) for each in (clean, processed)), strict=True
    ):
        if x.any():
            scores.append(library.pesq(own_rate, x, y, mode, library.PesqError.RETURN_VALUES) if y.any() else 1.0)
    return float(np.mean(valid)) if (valid := [score for score in scores if score > 0]) else math.nan


@cache
def has_pesq() -> bool:
    return find_spec("pesq") is not None


def segmental_snr(clean: np.ndarray, processed: np.ndarray, rate: int) -> float:
    """The mean of 10 log₁₀(Σx² / Σ(x - y)²) over segments of 20 ms, each limited to -10 ... 35 dB."""
    starts = np.arange(0, len(clean), round(_SEGMENT_SECONDS * rate))
    signal, error = (
        np.add.reduceat(np.square(x, dtype=np.float64), starts) + 1e-30 for x in (clean, clean - processed)
    )
    return float(np.clip(10 * np.log10(signal / error), *_LIMITS_DB).mean())


def with_length(samples: np.ndarray, length: int) -> np.ndarray:
    """(length,): `samples` cut at their end, or with zeros after it."""
    return np.pad(samples[:length], (0, max(0, length - len(samples))))


class Stoi:
    """The intelligibility of signals against one clean signal, (n,) at `rate` Hz."""

    def __init__(self, clean: np.ndarray, rate: int) -> None:
        self._rate, frames = rate, _frames(_resampled(clean, rate))
        levels = 20 * np.log10(np.linalg.norm(frames, axis=1) + _TINY)
        self._speech = levels > levels.max(initial=-np.inf) - _RANGE_DB
        self._long_enough = self._speech.sum() > _SEGMENT
        if self._long_enough:
            clean_segments = _segments(frames[self._speech])
            self._norms, self._limits = _norms(clean_segments), _CLIP * clean_segments
            self._shapes = _shapes(clean_segments)

    def __call__(self, processed: np.ndarray) -> float:
        """The mean over bands and segments of corr(x, min(y ‖x‖ / ‖y‖, 6.6 x)), for the band envelopes x and y.

        `processed` is (n,) too. The result is at most 1, and NaN for less than about 0.4 s of speech.
        """
        if not self._long_enough:
            return math.nan
        segments = _segments(_frames(_resampled(processed, self._rate))[self._speech])
        clipped = np.minimum(segments * (self._norms / (_norms(segments) + _TINY)), self._limits)
        return float(_SEGMENT * np.mean(self._shapes * _shapes(clipped)))


def _segments(frames: np.ndarray) -> np.ndarray:
    """(bands, segments, 30): the band envelopes of the signal that `frames` overlap-add to."""
    joined = np.pad(frames[:, :_HOP], ((0, 1), (0, 0))) + np.pad(frames[:, _HOP:], ((1, 0), (0, 0)))
    spectra = np.fft.rfft(_frames(joined.ravel()), _FFT)
    edges = np.round(_LOWEST_HZ * 2 ** ((np.arange(_BANDS + 1) - 0.5) / 3) * _FFT / _RATE).astype(int)
    powers = np.add.reduceat(spectra.real**2 + spectra.imag**2, edges, axis=1)[:, :-1]
    return sliding_window_view(np.sqrt(powers.T, order="C"), _SEGMENT, axis=1)


def _norms(segments: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("bsf,bsf->bs", segments, segments))[..., None]


def _shapes(segments: np.ndarray) -> np.ndarray:
    """Each segment with zero mean and unit length."""
    centred = segments - segments.mean(axis=2, keepdims=True)
    return centred / (_norms(centred) + _TINY)


def _resampled(samples: np.ndarray, rate: int) -> np.ndarray:
    """At 10 kHz. The top band reaches the edge of telephone speech, so the filter must be the authors' own."""
    if rate == _RATE:
        return samples
    phases, reach, down = _polyphase_filter(rate)
    windows = sliding_window_view(np.pad(samples.astype(float), (reach, reach + down)), len(phases))[::down]
    return (np.ascontiguousarray(windows) @ phases).ravel()[: math.ceil(len(samples) * _RATE / rate)]


@cache
def _polyphase_filter(rate: int) -> tuple[np.ndarray, int, int]:
    """Octave's Kaiser-windowed sinc, as a matrix from `down` samples and `reach` more on each side to `up` samples."""
    up, down = _RATE // math.gcd(_RATE, rate), rate // math.gcd(_RATE, rate)
    half = math.ceil((_STOP_BAND_DB - 8) * 20 * max(up, down) / 28.714)
    taps = np.sinc(np.arange(-half, half + 1) / max(up, down)) * np.kaiser(2 * half + 1, 0.1102 * (_STOP_BAND_DB - 8.7))
    reach = half // up + 1
    lags = down * np.arange(up) - up * np.arange(-reach, reach + down)[:, None]
    return np.where(abs(lags) <= half, taps.take(lags + half, mode="clip"), 0) * (up / taps.sum()), reach, down


def _frames(samples: np.ndarray) -> np.ndarray:
    """(frames, 256), windowed. As in the authors' code, no frame ends at the very last sample."""
    return frames_of(samples[:-1], _FRAME, _HOP) * _WINDOW
