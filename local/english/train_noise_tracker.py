"""The network that follows the noise for `enhance`. It learns from the training splits, mixed afresh for each batch."""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import soxr
from msgspec.structs import replace

from subspace_asr.audio.samples import frames_of
from subspace_asr.base.process import keep_all_freed_memory, make_safe_for_other_code
from subspace_asr.base.seeding import random_for
from subspace_asr.base.source_digest import source_digest
from subspace_asr.base.storage import store
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.enhancement.framing import sine_window, spectra_of
from subspace_asr.enhancement.learned_noise import (
    BANDS,
    HOP_SECONDS,
    KIND,
    NETWORK,
    VERSION,
    bands_of,
    inputs_of,
    log_odds,
    steady_tracker,
)
from subspace_asr.enhancement.settings import NoiseSettings
from subspace_asr.neural.network import forward, initial_weights
from subspace_asr.neural.training import descend
from subspace_asr.simulation.noises import noises_of_sets
from subspace_asr.simulation.surroundings import generated_room, random_curve, varied_noises
from subspace_asr.simulation.transforms import Signal

RATE = 16_000
HOP = round(HOP_SECONDS * RATE)
FRAMES, ROWS_A_SHARD, NOISES = 200, 16, 1200  # of a row; variants of the noises
SPEECH = {"extra/librispeech/train": 0.62, "an4/train": 0.22, "speech_commands/train": 0.08, "synthetic": 0.08}
COMPRESSION, LOST_SPEECH, SNR_WEIGHT = 0.3, 0.5, 0.15  # the loss's exponent, and the weights of two of its parts


class Mixtures:
    """Rows of speech in noise. Rooms and channels count as part of the speech, which is to be left as it is."""

    def __init__(self, data: Path, noise: Path, seed: int) -> None:
        def recordings(name: str, most: int | None = None) -> list[np.ndarray]:
            utterances = read_data_dir(data / name)
            return [x for _, x in load_audio(utterances[:: 1 + len(utterances) // (most or 10**9)], RATE) if x.any()]

        self._seed, random = seed, random_for(seed, "noises")
        self._speech = [recordings(name, 2500) for name in SPEECH]
        sounds = list(map(np.trim_zeros, recordings("extra/sounds/train")))
        recorded = [each.stretch.samples for each in noises_of_sets(noise, "A", RATE, "train").values()]
        given = [*recorded * (1 + len(sounds) // len(recorded) // 2), *sounds]
        self._noises = [
            _spectra(each.stretch.samples) for each in varied_noises(given, self._speech[0], RATE, NOISES, random)
        ]
        self._rooms, self._to_bands = [generated_room(RATE, random) for _ in range(200)], bands_of(RATE, HOP)[0]

    def shard(self, number: int) -> list[np.ndarray]:
        rows = (self._row(random_for(self._seed, "row", number, n)) for n in range(ROWS_A_SHARD))
        return list(map(np.stack, zip(*rows, strict=True)))

    def _row(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The inputs, and (3, frames, BANDS): the powers of the mixture and the speech, and their cross power."""
        speech, noise = self._spoken(random), self._noise(random)
        snr = random.uniform(-4, 20) if random.random() < 0.85 else random.uniform(20, 55)
        bins = np.arange(HOP + 1) / HOP * RATE / 2
        low, high = (
            random.choice([0, 0, 0, 60, 250]),
            random.choice([3500, 3850, 3850, 3950, 4000, 5500, 7600, 7600, 7800, 8000]),
        )
        channel = (bins <= high) / np.sqrt(1 + (low / (bins + 1)) ** 6)
        speech, noise = (each * (channel * _colour(3, random)).astype(np.float32) for each in (speech, noise))
        speech *= (FRAMES / np.vdot(speech, speech).real) ** 0.5
        noisy = speech + noise * np.float32((FRAMES / (np.vdot(noise, noise).real + 1e-20)) ** 0.5 * 10 ** (-snr / 20))
        powers = (
            np.stack([(a * b.conj()).real for a, b in ((noisy, noisy), (speech, speech), (noisy, speech))])
            @ self._to_bands
        )
        tracker = steady_tracker(NoiseSettings(look_ahead=float(random.choice([0, 0.2, 0.6, 0.6, 0.6]))))
        return inputs_of(powers[0], tracker.advance(powers[0], True), tracker.block_frames), powers[..., 1:]

    def _spoken(self, random: np.random.Generator) -> np.ndarray:
        """Stretches with pauses, at the formants of a large man up to those of a child."""
        own, pace = self._speech[random.choice(len(SPEECH), p=list(SPEECH.values()))], 2 ** random.normal(0.05, 0.16)
        signal = np.zeros(int((FRAMES + 2) * HOP * pace), np.float32)
        at = int(random.uniform(0, 1.5) * RATE * pace) * (random.random() < 0.4)
        while at < len(signal):
            recording = own[random.integers(len(own))]
            part = recording[random.integers(max(1, len(recording) - 2 * RATE)) :][: len(signal) - at]
            signal[at : at + len(part)] = part / recording.std() * 10 ** random.normal(0, 0.15)
            at += len(part) + int(random.exponential(0.4) * RATE)
        spoken = Signal(soxr.resample(signal, pace, 1, "LQ") + np.float32(1e-6), RATE)
        if random.random() < 0.25:
            spoken = spoken.in_room(self._rooms[random.integers(len(self._rooms))])
        return _spectra(spoken.samples)[:FRAMES]

    def _noise(self, random: np.random.Generator) -> np.ndarray:
        """One, or two at once."""

        def one() -> np.ndarray:
            spectra = self._noises[random.integers(len(self._noises))]
            return spectra[random.integers(len(spectra) - FRAMES) :][:FRAMES]

        return one() + np.float32(10 ** random.uniform(-1.5, 0)) * one() if random.random() < 0.5 else one()


def _spectra(samples: np.ndarray) -> np.ndarray:
    return spectra_of(frames_of(samples, 2 * HOP, HOP).astype(np.float32), sine_window(2 * HOP))


def _colour(decibels: float, random: np.random.Generator) -> np.ndarray:
    return 10 ** (
        np.interp(np.sqrt(np.linspace(0, 1, HOP + 1)), np.linspace(0, 1, 64), random_curve(64, decibels, random)) / 20
    )


def loss(weights: Any, inputs: Any, powers: Any) -> Any:
    """For the share as a gain: the error of compressed magnitudes, with more weight on lost speech, less the SNR."""
    gains = jax.nn.sigmoid(log_odds(jnp, forward(jnp, weights, inputs), inputs))
    noisy, speech, cross = powers[:, 0], powers[:, 1], powers[:, 2]
    output, target = ((each + 1e-6) ** (COMPRESSION / 2) for each in (gains**2 * noisy, speech))
    compressed = jnp.sum((output - target) ** 2 * (1 + LOST_SPEECH * (output < target)), axis=(1, 2))
    error = jnp.mean(jnp.sum(gains**2 * noisy - 2 * gains * cross + speech, axis=2), axis=1)
    return jnp.mean(jnp.log(compressed / FRAMES + 0.03) + SNR_WEIGHT * jnp.log(error + 1e-3))


def run(data: Path, noise: Path, steps: int, seed: int, out: Path) -> None:
    """`noise` is a prepared folder of noises at 16 kHz."""
    make_safe_for_other_code()
    keep_all_freed_memory()
    mixtures, settings = Mixtures(data, noise, seed), replace(NETWORK, steps=steps)
    start = initial_weights(settings, BANDS, BANDS, random_for(seed, "weights"))
    key = [source_digest(Path(__file__)), str(mixtures.shard(0)[0].sum())]
    weights, _ = descend(loss, mixtures.shard, start, settings, key)
    store(out, KIND, VERSION, {}, {name: each.astype(np.float16) for name, each in weights.items()})
