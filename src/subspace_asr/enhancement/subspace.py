"""The subspace method on a stream, and what sets SS, FA I and FA II apart: the dimension test and the multipliers.

The paper's degrees of freedom assume independent vectors. A Toeplitz estimate has K parameters, not K(K+1)/2,
so on pure noise its statistics spread several times wider. They do follow a scaled chi-square, c χ²(ν), so the
thresholds are calibrated on the real covariance estimate.
"""

from functools import cache
from pathlib import Path

import numpy as np
import scipy

from subspace_asr.base.cache import cached_bytes
from subspace_asr.base.source_digest import source_digest
from subspace_asr.enhancement.covariance import autocorrelations, span_taper
from subspace_asr.enhancement.frame_filter import (
    ABOVE_NOISE,
    DIAGONAL_RESIDUAL,
    EQUAL_EIGENVALUES,
    FIXED,
    DimensionTest,
    Frames,
    filter_frames,
)
from subspace_asr.enhancement.framing import NO_SAMPLES, Framer, OverlapAdd, Queue
from subspace_asr.enhancement.noise import NoiseTracker, lags_to_bands
from subspace_asr.enhancement.settings import Fa1Settings, SsSettings, SubspaceSettings

_REFERENCE_SNR = 15.0  # dB: the peak SNR at which the multipliers are as set
_SIMULATED_SPANS = 2048


class SubspaceStream:
    """One channel of one signal. Its first `unwanted` samples only serve as context, and come out wrong.

    In samples: an output depends on the input from `memory` before it to `latency` after it, and a delay of the
    input by a multiple of `period` only delays the output. So many neighbouring frames as `sharing`
    have one pair of covariances, from the span around their middle.
    """

    def __init__(self, rate: float, settings: SubspaceSettings, unwanted: int = 0, sharing: int = 1) -> None:
        size, hop, self._sharing = settings.frame, settings.frame // 2, sharing
        self._settings, self._test = settings, dimension_test(settings, rate)
        self._taper = span_taper(settings.span * rate, size)
        margin = (len(self._taper) - size) // 2  # of the span, on each side of its frame
        self._tracker = NoiseTracker(settings.noise, lags_to_bands(size), rate / hop / sharing)
        self._framer, self._noise_framer = (Framer(hop, margin, self._tracker.block_frames * sharing) for _ in range(2))
        self._joiner = OverlapAdd(_hann(size))
        self._frames, self._lags, self._noise_lags = Queue(), Queue(), Queue()  # they await the tracker
        self._unwanted_rows = unwanted // hop // sharing
        self.period = self._tracker.block_frames * sharing * hop
        self.memory = (self._tracker.history + 1) * self.period + margin + hop
        self.latency = (self._tracker.look_ahead + 1) * self.period + margin + hop
        self._dimensions: list[np.ndarray] | None = None  # only on request, as a stream has no end

    def record_dimensions(self) -> list[np.ndarray]:
        """A list that gets the M of each frame from now on."""
        self._dimensions = []
        return self._dimensions

    def advance(self, samples: np.ndarray, final: bool, noise: np.ndarray | None = None) -> np.ndarray:
        """Take the next samples, float32 (n,), and return those that are now ready: all of them, if `final`.

        `noise`, (n,) in every call or in none, is an estimate of the noise in them. It replaces the tracker's.
        """
        stretch, count = self._framer.push(samples, final)
        noise_stretch = None if noise is None else self._noise_framer.push(noise, final)[0]
        if not count:
            return NO_SAMPLES
        size, sharing, frames = self._settings.frame, self._sharing, self._framer.frames(stretch, count)
        if spare := -count % sharing:  # only at the end
            frames = np.pad(frames, ((0, spare), (0, 0)))
        self._frames.put(rows := frames.reshape(-1, sharing * size))

        def lags_of(signal: np.ndarray) -> np.ndarray:
            return autocorrelations(
                signal[(sharing - 1) * size // 4 :], self._taper, len(rows), sharing * size // 2, size
            )

        self._lags.put(lags := lags_of(stretch))
        if noise_stretch is not None:
            self._noise_lags.put(lags_of(noise_stretch))
        (steady, snrs), block = self._tracker.advance(lags, final), self._tracker.block_frames
        if not (count := min(len(steady) * block, len(self._lags))):
            return NO_SAMPLES
        controls = gain_controls(self._settings, snrs).repeat(block, axis=0)[:count]
        noise = steady.repeat(block, axis=0)[:count] if noise is None else self._noise_lags.take(count)
        filtered, dimensions = self._filter(Frames(self._frames.take(count), self._lags.take(count), noise, controls))
        if self._dimensions is not None:
            self._dimensions.append(dimensions.repeat(sharing)[: -spare or None])
        return self._framer.trimmed(self._joiner.add(filtered.reshape(-1, size)))

    def _filter(self, frames: Frames) -> tuple[np.ndarray, np.ndarray]:
        skipped = min(self._unwanted_rows, len(frames.samples))
        self._unwanted_rows -= skipped
        filtered, dimensions, _ = filter_frames(Frames(*(rows[skipped:] for rows in frames)), self._test)
        return np.concatenate([frames.samples[:skipped], filtered]) if skipped else filtered, dimensions


@cache
def _hann(size: int) -> np.ndarray:
    return np.hanning(size + 1)[:-1].astype(np.float32)


def dimension_test(settings: SubspaceSettings, rate: float) -> DimensionTest:
    """The test of a method, with its thresholds."""
    if isinstance(settings, SsSettings):
        return DimensionTest(ABOVE_NOISE, np.full(settings.frame, float(settings.threshold)))
    if settings.dimension is not None:
        return DimensionTest(FIXED, np.full(settings.frame, float(settings.dimension)))
    kind = EQUAL_EIGENVALUES if isinstance(settings, Fa1Settings) else DIAGONAL_RESIDUAL
    return DimensionTest(kind, calibrated_thresholds(kind, settings.frame, settings.span * rate, settings.false_alarm))


def gain_controls(settings: SubspaceSettings, peak_snrs: np.ndarray) -> np.ndarray:
    """The two multipliers and the least gain, (blocks, 3) float32, from the estimated peak SNRs in dB.

    The least gain leaves the noise `target_snr` below the peaks, so that clean and noisy speech come out more alike.
    """
    snrs = peak_snrs.clip(0, 100)
    scale = 10 ** (settings.mu_slope * (_REFERENCE_SNR - snrs) / 10)
    mu_minor = np.inf if isinstance(settings, SsSettings) else settings.mu_minor
    floors = np.clip(10 ** ((snrs - settings.target_snr) / 20), settings.gain_floor, 1)
    multipliers = np.array([settings.mu_principal, mu_minor], scale.dtype)
    return np.column_stack([np.outer(scale, multipliers), floors]).astype(np.float32)


def chi_square_thresholds(degrees: np.ndarray, scale: float, false_alarm: float) -> np.ndarray:
    """The values that scale · χ²(degrees) exceeds with probability `false_alarm`; infinite where degrees ≤ 0."""
    from scipy.special import chdtri

    return np.where(degrees > 0, scale * chdtri(np.maximum(degrees, 1e-3), false_alarm), np.inf)


@cache
def calibrated_thresholds(test: int, frame: int, span_samples: float, false_alarm: float) -> np.ndarray:
    """thresholds[M], (K,). They are kept on disk, since finding them takes longer than enhancing a minute."""
    key = test, frame, len(span_taper(span_samples, frame)), false_alarm
    name = f"kernels/{source_digest(Path(__file__))}/thresholds"
    return np.frombuffer(
        cached_bytes(name, (key, np.__version__, scipy.__version__), lambda: _simulated_thresholds(*key).tobytes())
    ).copy()


def _simulated_thresholds(test: int, frame: int, span_samples: float, false_alarm: float) -> np.ndarray:
    """c and ν match the mean and variance of the statistic at M = 0 on simulated white noise.

    Each minor eigenvalue adds its own fluctuation, so ν falls in proportion to K - M - 1.
    """
    taper = span_taper(span_samples, frame)
    white = np.random.default_rng(0).standard_normal(_SIMULATED_SPANS * len(taper), np.float32)
    noisy = autocorrelations(white, taper, _SIMULATED_SPANS, len(taper), frame)
    noise = np.zeros_like(noisy)
    noise[:, 0] = 1
    frames = Frames(np.zeros_like(noisy), noisy, noise, np.ones((len(noisy), 3), np.float32))
    statistics = filter_frames(frames, DimensionTest(test, np.full(frame, np.inf))).statistics
    scale = statistics.var() / (2 * statistics.mean())
    degrees = statistics.mean() / scale * np.linspace(1, 0, frame)
    return chi_square_thresholds(degrees, scale, false_alarm)
