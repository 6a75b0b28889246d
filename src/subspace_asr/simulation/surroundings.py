"""Noises and rooms in great variety, so that a network learns to ignore any, and not those few that it is given."""

from collections.abc import Sequence

import numpy as np
import soxr

from subspace_asr.simulation.transforms import Noise, Signal

_SECONDS = 8
_KINDS = "given", "given", "given", "mixed", "mixed", "babble", "babble", "steady", "swinging", "clatter"


def varied_noises(
    given: Sequence[np.ndarray], speech: Sequence[np.ndarray], rate: int, count: int, random: np.random.Generator
) -> list[Noise]:
    """Stretches of the `given` recordings at other speeds and colours, babble of `speech`, and generated noises."""
    length = _SECONDS * rate

    def stretch(recordings: Sequence[np.ndarray], speed: float) -> np.ndarray:
        """Of one recording, or of several short ones in a row."""
        parts, wanted = list[np.ndarray](), int(length * speed) + 2
        while (missing := wanted - sum(map(len, parts))) > 0:
            recording = recordings[int(random.integers(len(recordings)))]
            start = random.integers(max(1, len(recording) - missing))
            parts.append(recording[start : start + missing])
        return _at_unit_power(soxr.resample(np.concatenate(parts), speed, 1, "LQ")[:length])

    def made(kind: str) -> np.ndarray:
        if kind == "given":
            return coloured(stretch([given[int(random.integers(len(given)))]], 2 ** random.normal(0, 0.25)), 4, random)
        if kind == "mixed":
            return made("given") + 10 ** random.normal(0, 0.3) * made(random.choice(_KINDS[5:]))
        if kind == "babble":  # backwards, so that no word of the vocabulary is taught as noise
            talkers = [stretch(speech, 2 ** random.normal(0, 0.12)) for _ in range(random.integers(3, 14))]
            crowd = Signal(np.sum(talkers, axis=0)[::-1], rate)
            return coloured(crowd.in_room(generated_room(rate, random)).samples, 4, random)
        noise = coloured(random.standard_normal(length), 10, random)
        return _at_unit_power(_GENERATED[kind](noise, rate, random))

    kinds = (_KINDS[number % len(_KINDS)] for number in range(count))
    return [Noise("A noise for training", Signal(made(kind).astype(np.float32), rate)) for kind in kinds]


def _with_a_whine(noise: np.ndarray, rate: int, random: np.random.Generator) -> np.ndarray:
    """That of a motor: a train of pulses."""
    phases = 2 * np.pi * random.uniform(50, 900) / rate * np.arange(len(noise))
    return noise + random.exponential(0.5) * coloured((phases % (2 * np.pi) < 1) - 0.16, 10, random)


def _swinging(noise: np.ndarray, rate: int, random: np.random.Generator) -> np.ndarray:
    knots = random.normal(0, random.uniform(2, 7), 2 + int(_SECONDS * 2 ** random.uniform(-1, 4.5)))
    decibels = np.interp(np.linspace(0, len(knots) - 1, len(noise)), np.arange(len(knots)), knots)
    return noise * 10 ** (decibels / 20)


def _with_knocks(noise: np.ndarray, rate: int, random: np.random.Generator) -> np.ndarray:
    for start in random.integers(len(noise) - rate // 4, size=random.integers(5, 60)):
        decay = np.exp(-np.arange(rate // 4) / rate * random.uniform(15, 150))
        knock = random.exponential(4) * decay * coloured(random.standard_normal(len(decay)), 12, random)
        noise[start : start + len(knock)] += knock
    return noise


_GENERATED = {"steady": _with_a_whine, "swinging": _swinging, "clatter": _with_knocks}


def generated_room(rate: int, random: np.random.Generator) -> np.ndarray:
    """A direct sound, then noise that dies away: a reverberation time of 0.15 to 0.9 s, at -5 to 15 dB below it."""
    seconds = random.uniform(0.15, 0.9)
    times = np.arange(int(0.7 * seconds * rate)) / rate
    tail = coloured(random.standard_normal(len(times)), 3, random) * 10 ** (-3 * times / seconds)
    tail[: int(random.uniform(0.002, 0.01) * rate)] = 0
    response = tail * 10 ** (-random.uniform(-5, 15) / 20) / np.linalg.norm(tail)
    response[0] = 1
    return (response / np.linalg.norm(response)).astype(np.float32)


def random_curve(points: int, decibels: float, random: np.random.Generator) -> np.ndarray:
    """(points,) in dB: a tilt and a few bumps, each of about so many `decibels`."""
    knots = random.normal(0, decibels, random.integers(2, 8))
    places = np.linspace(0, 1, points)
    return np.interp(places, np.linspace(0, 1, len(knots)), knots) + random.normal(0, decibels) * (2 * places - 1)


def coloured(samples: np.ndarray, decibels: float, random: np.random.Generator) -> np.ndarray:
    spectrum, curve = np.fft.rfft(samples), random_curve(256, decibels, random)
    gains = 10 ** (np.interp(np.sqrt(np.linspace(0, 1, len(spectrum))), np.linspace(0, 1, len(curve)), curve) / 20)
    return _at_unit_power(np.fft.irfft(spectrum * gains, len(samples)))


def _at_unit_power(samples: np.ndarray) -> np.ndarray:
    """A stretch of digital silence becomes faint noise, so that every noise can be brought to any level."""
    return samples / samples.std() if samples.std() > 0 else np.random.default_rng(0).standard_normal(len(samples))
