"""Mel-frequency cepstra, equal to those of python_speech_features with a Hamming window, and their deltas."""

import io
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np

from subspace_asr.audio.levels import frame_powers
from subspace_asr.base.cache import cached_bytes
from subspace_asr.base.files import file_state
from subspace_asr.base.source_digest import source_digest
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.kernels.compilation import kernel

_CHUNK_FRAMES = 512  # keeps the spectra in the processor's cache
_LOUD_POWER = 0.01
_FLOOR_POWER = 2.0**-30 / 1200  # white noise 20 dB below the rounding error of 16 bits
_LIFTER = 22


class Mfcc:
    """Computes features at one rate. Only whole frames are used. Threads may share one."""

    def __init__(self, rate: int, settings: FeatureSettings) -> None:
        self._settings = settings
        self._window = np.hamming(round(settings.window * rate)).astype(np.float32)
        self.hop = round(settings.hop * rate)
        self._fft_size = 1 << (len(self._window) - 1).bit_length()
        mel = mel_filters(settings.filters, self._fft_size, rate, settings.low_frequency)
        bands = np.vstack([mel, np.ones(mel.shape[1])]).T / self._fft_size
        self._bands = np.ascontiguousarray(bands * self._fft_size**2, np.float32)  # for spectra scaled by 1 / size
        self._to_cepstra = cepstral_transform(settings).astype(np.float32)
        # Digital silence then looks like very quiet noise, not like an outlier.
        emphasis = np.abs(np.fft.rfft([1, -settings.preemphasis], self._fft_size)) ** 2
        floor = _FLOOR_POWER * np.sum(self._window**2) * emphasis @ bands
        self._floor = np.maximum(floor, 1e-30).astype(np.float32)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """(frames, 3 · statics) float32: the statics, their deltas and their accelerations. Log mel has no deltas."""
        return self.statics(samples) if self._settings.kind == "log_mel" else with_deltas(self.statics(samples))

    def statics(self, samples: np.ndarray) -> np.ndarray:
        """(frames, statics): c1 ... cN, then c0 and the log energy, if asked for."""
        signal = np.require(samples, np.float32, ["C", "A", "W"])
        count = max(0, 1 + (len(signal) - len(self._window)) // self.hop)
        statics = np.empty((count, self._to_cepstra.shape[1]), np.float32)
        gain = self._levelling_gain(signal) if count and self._settings.normalise_level else 1.0
        for first in range(0, count, _CHUNK_FRAMES):
            chunk = statics[first : first + _CHUNK_FRAMES]
            np.matmul(self._log_bands(signal, gain, first, len(chunk)), self._to_cepstra, out=chunk)
        return statics

    def steady_variances(self) -> np.ndarray:
        """(3 · statics,): the variance of each feature in a steady noise, which hardly depends on its colour."""
        return self(np.random.default_rng(0).standard_normal(1000 * self.hop)).var(axis=0)

    def _levelling_gain(self, signal: np.ndarray) -> float:
        """The gain that gives the loudest tenth of the frames a fixed power."""
        powers = np.sort(frame_powers(signal, self.hop))
        loudest = powers[-max(1, int(np.count_nonzero(powers)) // 10) :]
        return float(_LOUD_POWER * len(loudest) / total) ** 0.5 if (total := loudest.sum()) else 0.0

    def _log_bands(self, signal: np.ndarray, gain: float, first: int, count: int) -> np.ndarray:
        """(count, filters + 1): the log energy in each mel filter and in the whole spectrum, from frame `first` on."""
        frames = np.empty((count, self._fft_size), np.float32)
        _cut_frames(signal, gain, float(self._settings.preemphasis), self._window, self.hop, first, frames)
        spectra = np.fft.rfft(frames, norm="forward")  # unscaled, NumPy would convert to float64 and take far longer
        powers = np.empty(spectra.shape, np.float32)
        _squared_magnitudes(spectra.view(np.float32).ravel(), powers.ravel())
        energies = powers @ self._bands
        return np.log(np.maximum(energies, self._floor, out=energies), out=energies)


class StaticsStream:
    """`Mfcc.statics` for samples that come a few at a time. It cannot normalise the level."""

    def __init__(self, mfcc: Mfcc) -> None:
        self._mfcc = mfcc
        self._held = np.zeros(mfcc.hop, np.float32)  # from one frame earlier, for the pre-emphasis

    def advance(self, samples: np.ndarray) -> np.ndarray:
        statics = self._mfcc.statics(signal := np.concatenate([self._held, samples]))[1:]
        self._held = signal[len(statics) * self._mfcc.hop :].copy()
        return statics


def cosine_basis(filters: int, cepstra: int) -> np.ndarray:
    """(filters, cepstra): cos(π n (m + ½) / filters), for filter m and cepstrum n, from c0."""
    return np.cos(np.pi * np.outer(np.arange(filters) + 0.5, np.arange(cepstra)) / filters)


def cepstral_transform(settings: FeatureSettings) -> np.ndarray:
    """(filters + 1, statics): the orthonormal DCT-II and the lifter. The log energy passes through."""
    if settings.kind == "log_mel":
        return np.eye(settings.filters + 1, settings.filters)
    numbers = np.arange(settings.cepstra + 1)
    scales = np.sqrt(np.where(numbers, 2, 1) / settings.filters)
    liftered = cosine_basis(settings.filters, len(numbers)) * scales * lifter_weights(len(numbers))
    order = [*range(1, settings.cepstra + 1), *([0] if settings.c0 else [])]
    transform = np.zeros((settings.filters + 1, len(order) + 1))
    transform[:-1, :-1], transform[-1, -1] = liftered[:, order], 1
    return transform if settings.energy else transform[:, :-1]


@kernel
def _cut_frames(
    signal: np.ndarray, gain: float, emphasis: float, window: np.ndarray, hop: int, first: int, frames: np.ndarray
) -> None:
    """frames[t, n] = gain · w[n] (x[m] - emphasis · x[m - 1]) at m = (first + t) hop + n, and 0 after the window."""
    for t in range(len(frames)):
        start = (first + t) * hop
        x = signal[start:]
        frames[t, 0] = gain * (x[0] - (emphasis * signal[start - 1] if start else 0.0)) * window[0]
        for n in range(len(window) - 1):
            frames[t, n + 1] = gain * (x[n + 1] - emphasis * x[n]) * window[n + 1]
        for n in range(len(window), frames.shape[1]):
            frames[t, np.uint64(n)] = 0


@kernel
def _squared_magnitudes(pairs: np.ndarray, powers: np.ndarray) -> None:
    """|z|² for complex numbers as pairs of floats."""
    for k in range(len(powers)):
        powers[k] = pairs[2 * k] * pairs[2 * k] + pairs[2 * k + 1] * pairs[2 * k + 1]


def mel_filters(filters: int, fft_size: int, rate: int, low_frequency: float) -> np.ndarray:
    """(filters, fft_size / 2 + 1): triangles, evenly spaced in mel from `low_frequency` to half the `rate`, in Hz."""
    arguments = filters, fft_size, rate, float(low_frequency)
    return _from_library("filters", arguments, lambda library: library.get_filterbanks(*arguments))


def lifter_weights(count: int) -> np.ndarray:
    """(count,): 1 + 11 sin(π n / 22) for cepstrum n, from 0."""
    return _from_library("lifter", count, lambda library: library.lifter(np.ones((1, count)), _LIFTER)[0])


def _from_library(name: str, key: object, compute: Callable[[ModuleType], np.ndarray]) -> np.ndarray:
    """The result is cached, since importing the library would add a fifth to a short command."""

    def make() -> bytes:
        import python_speech_features

        np.save(file := io.BytesIO(), compute(python_speech_features))
        return file.getvalue()

    return np.load(io.BytesIO(cached_bytes(f"mel/{name}", (key, _versions()), make)))


@cache
def _versions() -> tuple[str, str]:
    """Of this file and of the library. Its source is far quicker to find than its version."""
    library = Path(find_spec("python_speech_features").origin)  # type: ignore[arg-type, union-attr]
    return source_digest(Path(__file__)), file_state(library.with_name("base.py"))


def with_deltas(statics: np.ndarray) -> np.ndarray:
    """(frames, 3 n) from (frames, n): the statics, their deltas, and the deltas of those."""
    features = np.empty((len(statics), 3 * statics.shape[1]), statics.dtype)
    features[:, : statics.shape[1]] = statics
    _fill_deltas(features)
    return features


def log_energy(features: np.ndarray) -> np.ndarray:
    """(frames,): the last of the statics, from the result of `with_deltas`."""
    return features[:, features.shape[1] // 3 - 1]


@kernel
def _fill_deltas(features: np.ndarray) -> None:
    """Each third from the one before: d[t] = Σₖ k (x[t+k] - x[t-k]) / 10 for k = 1, 2, with the end frames repeated."""
    last, width = len(features) - 1, features.shape[1] // 3
    for stream in range(2):
        x, d = features[:, stream * width :], features[:, (stream + 1) * width :]
        for t in range(len(features)):
            before, after = t - (t > 0), t + (t < last)
            earlier, later = before - (before > 0), after + (after < last)
            for i in range(width):
                d[t, i] = 0.1 * (x[after, i] - x[before, i]) + 0.2 * (x[later, i] - x[earlier, i])


def stretched(features: np.ndarray, factor: float) -> np.ndarray:
    """Features of the same speech, `factor` times as slow: the statics interpolated, and their deltas taken anew."""
    statics = features[:, : features.shape[1] // 3]
    before, share = np.divmod(np.arange(int((len(statics) - 1) * factor)) / factor, 1)
    index, weight = before.astype(int), share[:, None].astype(np.float32)
    return with_deltas((1 - weight) * statics[index] + weight * statics[index + 1])
