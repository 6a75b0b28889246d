"""The three enhancers, against numpy.linalg.eigh alone and pyroomacoustics."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks.bench import Bench
from benchmarks.machine import NO_PYROOMACOUSTICS
from benchmarks.measuring import Side, Work, ready
from benchmarks.tables import duration, section, speed_table
from subspace_asr import enhance
from subspace_asr.data.loading import load_audio
from subspace_asr.enhancement.settings import METHODS

_RATE, _FRAME, _HOP, _SPAN, _SNR = 8000, 40, 20, 200, 10
_PEERS = "eigh", "pyroomacoustics"


def tables(bench: Bench) -> Iterator[str]:
    speech = np.concatenate([x for _, x in load_audio(bench.sample(bench.data / "train_clean", 10), _RATE)])
    if not (installed := find_spec("pyroomacoustics")):
        yield NO_PYROOMACOUSTICS
    for clean in speech, speech[:_RATE]:
        noise = np.random.default_rng(0).normal(0, clean.std() * 10 ** (-_SNR / 20), len(clean))
        noisy, judge = (clean + noise).astype(np.float32), partial(_snr, clean)
        sides = [Side(method, ready(enhance, noisy, _RATE, method), judge) for method in METHODS]
        sides.append(Side("eigh", partial(_eigh, noisy)))
        if installed:
            sides.append(Side("pyroomacoustics", partial(_pyroomacoustics, noisy, noise.var()), judge))
        seconds = len(clean) / _RATE
        counted = f"""Speech at 8 kHz in white noise at {_SNR} dB, from samples to samples. `numpy.linalg.eigh` only
            decomposes one ready 40 × 40 float64 matrix a frame. pyroomacoustics' subspace denoiser has 40-sample
            frames, and is told the noise's power."""
        table = speed_table(bench.timer(sides), seconds, _PEERS, "SNR, dB")
        yield section(f"Enhancing {duration(seconds)}", counted, table)


def _snr(clean: np.ndarray, estimate: np.ndarray) -> str:
    return f"{10 * np.log10(np.sum(clean**2) / np.sum((estimate - clean) ** 2)):.1f}"


def _eigh(samples: np.ndarray) -> Work:
    spans = sliding_window_view(np.pad(samples.astype(np.float64), (0, _SPAN - 1)), _SPAN)[::_HOP] * np.hamming(_SPAN)
    lags, index = np.fft.irfft(np.abs(np.fft.rfft(spans, 2 * _SPAN)) ** 2), np.arange(_FRAME)
    matrices = np.ascontiguousarray(lags[:, np.abs(index[:, None] - index)])
    return lambda: len(np.linalg.eigh(matrices))


def _pyroomacoustics(samples: np.ndarray, noise_power: float) -> Work:
    from pyroomacoustics.denoise import apply_subspace

    delayed = np.pad(samples, (0, _HOP))  # its output lags by a hop
    return lambda: apply_subspace(delayed, _FRAME, mu=2, thresh=1.5 * noise_power)[_HOP:]
