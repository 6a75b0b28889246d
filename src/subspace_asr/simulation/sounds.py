"""Short sounds that are no speech, for a network to learn that they hold no words."""

from collections.abc import Sequence

import numpy as np
import soxr

from subspace_asr.audio.samples import frames_of
from subspace_asr.simulation.surroundings import coloured


def excerpt(recordings: Sequence[np.ndarray], rate: int, random: np.random.Generator) -> np.ndarray:
    """A stretch around a loud moment of one of the recordings, at another speed."""
    recording, frame = recordings[int(random.integers(len(recordings)))], rate // 100
    levels, length = frames_of(recording, frame).std(axis=1).astype(float) + 1e-9, _length(0.2, 3, rate, random)
    start = max(0, int(frame * random.choice(len(levels), p=levels / levels.sum()) - random.integers(length)))
    return soxr.resample(recording[start : start + length], 2 ** random.normal(0, 0.25), 1, "LQ")


def generated_sound(rate: int, random: np.random.Generator) -> np.ndarray:
    """A beep, a chord, a siren, a bell, a click or a burst of noise; alone, repeated, or in a tune."""
    make, count = (
        (_tone, _tone, _tone, _burst)[random.integers(4)],
        1 if random.random() < 0.5 else random.integers(2, 9),
    )
    timbre, length = random.integers(2**32), _length(0.004 if make is _burst else 0.04, 2.5 / count, rate, random)
    gap, is_tune = np.zeros(_length(0.005, 0.5, rate, random)), random.random() < 0.5
    pitches = 2 ** (is_tune * random.integers(-6, 7, count) / 12)
    notes = (make(np.arange(length) / rate, pitch, np.random.default_rng(timbre)) for pitch in pitches)
    sound = np.concatenate([part for note in notes for part in (note, gap)])
    return coloured(sound, random.uniform(0, 8), random).astype(np.float32)


def _tone(times: np.ndarray, pitch: float, random: np.random.Generator) -> np.ndarray:
    """One to three partials of one wave form, which may glide, warble, flutter and die away."""

    def wobble(chance: float, depth: float) -> np.ndarray:
        return (
            (random.random() < chance)
            * random.uniform(0, depth)
            * np.sin(2 * np.pi * 2 ** random.uniform(0, 5.5) * times)
        )

    glide = (random.random() < 0.2) * random.normal(0, 0.5) * times / times[-1]
    cycles = np.cumsum(pitch * 2 ** (glide + wobble(0.2, 0.3))) * times[1]
    lowest, form = 2 ** random.uniform(6.5, 11.3), random.choice(4, p=[0.55, 0.15, 0.15, 0.15])
    phases = np.outer([lowest, *lowest * 2 ** random.uniform(0.05, 1.3, random.integers(3))], cycles) % 1
    waves = np.sin(2 * np.pi * phases) if form == 0 else phases - 0.5 if form == 1 else (phases < 1 / form**2 * 2) - 0.5
    return (waves - waves.mean()).sum(axis=0) * (1 + wobble(0.3, 1)) * _decay(times, random)


def _burst(times: np.ndarray, pitch: float, random: np.random.Generator) -> np.ndarray:
    return coloured(random.standard_normal(len(times)), 12, random) * _decay(times, random)


def _decay(times: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.exp(-(random.random() < 0.5) * random.uniform(1, 8) * times / times[-1])


def _length(shortest: float, longest: float, rate: int, random: np.random.Generator) -> int:
    """Samples, log-uniform between so many seconds."""
    return round(rate * np.exp(random.uniform(np.log(shortest), np.log(longest))))
