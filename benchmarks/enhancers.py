"""How `enhance` sounds beside log-MMSE, RNNoise and noisereduce, on the held-out speech of a run of the recipe english.

example, in the checkout:
  python -m benchmarks.enhancers work/english
"""

import argparse
import ctypes
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from benchmarks.english import Trials
from benchmarks.machine import description
from subspace_asr import enhance
from subspace_asr.base.parallel import one_blas_thread
from subspace_asr.base.seeding import random_for
from subspace_asr.enhancement.settings import Fa2Settings, LogMmseSettings, NoiseSettings
from subspace_asr.examples import with_noisereduce
from subspace_asr.report.document import Table
from subspace_asr.report.markdown import markdown_table
from subspace_asr.scoring.signal_measures import Reference
from subspace_asr.simulation.noises import noises_of_sets
from subspace_asr.simulation.transforms import Signal, add_noise

SNRS, RNNOISE_RATE, LONGEST_SECONDS = (0, 5, 10, 15), 48_000, 8
Method = Callable[[np.ndarray, int], np.ndarray]


def rnnoise(samples: np.ndarray, rate: int) -> np.ndarray:
    """Its library is called directly, since the wrapper rounds to 16 bits. The delay of two frames is taken out."""
    from pyrnnoise.rnnoise import FRAME_SIZE, create, destroy, lib

    signal, state = (
        np.pad(32768 * soxr.resample(samples, rate, RNNOISE_RATE), (0, 4 * FRAME_SIZE)).astype(np.float32),
        create(),
    )
    for start in range(0, len(signal) - FRAME_SIZE, FRAME_SIZE):
        frame = signal[start:].ctypes.data_as(ctypes.POINTER(ctypes.c_float))
        lib.rnnoise_process_frame(state, frame, frame)
    destroy(state)
    return soxr.resample(signal[2 * FRAME_SIZE :], RNNOISE_RATE, rate)[: len(samples)] / 32768


METHODS: dict[str, Method] = {
    "None": lambda samples, _: samples,
    "enhance": enhance,
    "The same with the steady noise, and a span of 0.15 s": partial(
        enhance, method=Fa2Settings(span=0.15, noise=NoiseSettings(learned=False))
    ),
    "Log-MMSE, tuned on dev": partial(enhance, method="logmmse"),
    "Log-MMSE, with the usual 0.98 and -25 dB": partial(
        enhance, method=LogMmseSettings(smoothing=0.98, least_prior_snr=-25)
    ),
    "RNNoise": rnnoise,
    "noisereduce": with_noisereduce.denoise,
}


def mixtures(run: Path, split: Any, rate: int, draws: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Clean and noisy signals: `draws` sentences of AN4 and of LibriSpeech for each noise and SNR."""
    trials, random = Trials(run / "data", split, rate), random_for(0, split)
    noises = noises_of_sets(run / "data" / "wide_noise", "B" if split == "test" else "A", rate, split)
    for noise, snr, speech, _ in product(noises.values(), SNRS, (trials.sentences, trials.read_speech), range(draws)):
        clean = speech[random.integers(len(speech))].samples[: LONGEST_SECONDS * rate]
        clean = 0.05 * (clean - clean.mean()) / clean.std()
        yield clean, add_noise(noise, snr)(Signal(clean, rate), random).samples.astype(np.float32)


def row(method: Method, pairs: Sequence[tuple[np.ndarray, np.ndarray]], rate: int) -> list[str]:
    method(pairs[0][1], rate)
    start, outputs = time.process_time(), [method(noisy, rate) for _, noisy in pairs]
    speed = sum(map(len, outputs)) / rate / (time.process_time() - start)
    _, si_sdr, stoi, pesq = np.nanmean(
        [Reference(clean, rate)(x) for (clean, _), x in zip(pairs, outputs, strict=True)], axis=0
    )
    figures = [f"{pesq:.2f}", f"{stoi:.3f}", f"{si_sdr:.1f}"]
    if method is METHODS["None"]:
        return [*figures, "", ""]
    changes = [10 * np.log10(np.mean((method(x, rate) - x) ** 2) / np.mean(x**2) + 1e-10) for x, _ in pairs[::3]]
    return [*figures, f"{np.median(changes):.0f}; {max(changes):.0f}", f"{speed:.0f}"]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", metavar="RUN", type=Path, help="the folder of a run whose stage `data` is done")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--draws", type=int, default=4, help="sentences of each corpus, for each noise and SNR")
    options = parser.parse_args(arguments)
    print(description())
    for rate in 8000, 16_000:
        pairs = list(mixtures(options.run, options.split, rate, options.draws))
        with one_blas_thread():
            rows = [[name, *row(method, pairs, rate)] for name, method in METHODS.items()]
        header = [
            f"At {rate // 1000} kHz",
            "PESQ",
            "STOI",
            "SI-SDR, dB",
            "Change of clean speech, dB",
            "Times real time",
        ]
        print(f"\n{markdown_table(Table(header, rows))}", flush=True)


if __name__ == "__main__":
    main()
