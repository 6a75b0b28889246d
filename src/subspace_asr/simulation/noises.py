"""Noises: a user's recordings, generated ones, and the prepared folder that lists those of sets A, B and C."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from subspace_asr.audio.folders import required_audio_files
from subspace_asr.audio.reading import read_mono, read_talkers
from subspace_asr.audio.samples import TELEPHONE_RATE
from subspace_asr.audio.writing import write_audio
from subspace_asr.base.errors import Faults, InputError, some_of
from subspace_asr.base.seeding import evenly, random_for
from subspace_asr.data.tables import read_table, write_table
from subspace_asr.data.utterances import as_id
from subspace_asr.simulation.conditions import NoiseSets
from subspace_asr.simulation.transforms import Noise, Signal

MOST_NOISES, _POOLS = 40, 8  # each noise adds a copy of the test set for each SNR, so more files are pooled
_POOL_SECONDS, _LEAST_EXCERPT_SECONDS = 1200, 0.5
# Train, dev and test hear disjoint stretches of each recording.
_STRETCHES = {"train": (0.0, 0.4), "dev": (0.4, 0.6), "test": (0.6, 1.0), "whole": (0.0, 1.0)}
_LEAST_SECONDS = 1.0

log = logging.getLogger(__name__)
SECONDS = 30


def noise_files(folder: Path) -> dict[str, list[Path]]:
    """The recordings of each noise in a user's folder. A noise is one file, named by its path there.

    Of very many files, it is a subfolder, or else a pool that takes every so manyth file.
    """
    files, named = required_audio_files(folder, "the noise"), defaultdict[str, list[Path]](list)
    if len(files) <= MOST_NOISES:
        for path in files:
            named[name := as_id(path.relative_to(folder).with_suffix("").as_posix().replace("/", " "))].append(path)
            if named[name][1:]:
                raise InputError(f"{path} and {named[name][0]} would both be the noise '{name}'. Rename one.")
        return named
    top = Path(os.path.commonpath(files))
    names = [as_id(path.relative_to(top).parts[0]) for path in files]
    if len(set(names)) > MOST_NOISES:
        names = [f"pool{1 + number % _POOLS}" for number in range(len(files))]
    for name, path in zip(names, files, strict=True):
        named[name].append(path)
    log.warning(
        "%s holds %d recordings, so they are joined into these noises: %s", folder, len(files), some_of(list(named))
    )
    return named


def read_noises(files: Mapping[str, Sequence[Path]], rate: int) -> dict[str, np.ndarray]:
    """Each noise's samples at `rate` Hz. One InputError lists every fault.

    Several recordings are joined at one level. Each gives an equal excerpt, so that the memory has a bound.
    """
    noises, seconds = {}, _POOL_SECONDS * min(1, _POOLS / len(files))
    with Faults() as faults:
        for name, own in files.items():
            paths, parts = evenly(own, int(seconds / _LEAST_EXCERPT_SECONDS)), []
            for path in paths:
                with faults.noting():
                    samples = np.mean(list(read_talkers(path, rate).values()), axis=0)
                    parts.append(
                        np.trim_zeros(samples)[: round(seconds * rate / len(paths))].copy() if own[1:] else samples
                    )
            audible = [0.03 * part / part.std() if own[1:] else part for part in parts if len(part) and part.std()]
            if sum(map(len, audible)) >= _LEAST_SECONDS * rate:
                noises[name] = np.concatenate(audible)
            elif len(parts) == len(paths):
                faults.add(own[0], "it is silent or under a second long. Replace or remove it.")
    return noises


def write_noises(
    folder: Path, noises: Mapping[str, np.ndarray], memberships: Mapping[str, str], rate: int, subtype: str = "FLOAT"
) -> None:
    """Store each noise at `rate` Hz. `memberships` gives its sets, such as "AC". Only 8 kHz has a set C."""
    paths = {name: folder.absolute() / f"noise{number}.wav" for number, name in enumerate(noises)}
    for name, samples in noises.items():
        write_audio(paths[name], samples, rate, subtype)
    write_table(folder / "wav.scp", {name: str(path) for name, path in paths.items()})
    letters = "ABC" if rate == TELEPHONE_RATE else "AB"
    sets = {letter: " ".join(name for name in noises if letter in memberships[name]) for letter in letters}
    write_table(folder / "set2noise", {letter: names for letter, names in sets.items() if names})


def read_noise_sets(folder: Path) -> NoiseSets:
    """Each set's noises, in order."""
    return {letter: names.split() for letter, names in read_table(folder / "set2noise").items()}


class _Recipe(NamedTuple):
    sets: str
    amplitude_at: Callable[[np.ndarray], np.ndarray]  # of the frequency in Hz
    swing_db: float = 0.0  # standard deviation of the level
    swing_hz: float = 1.0


def _resonance(hz: np.ndarray, centre: float, width: float) -> np.ndarray:
    return 1 / np.hypot(1, (hz - centre) / width)


GENERATED_NOISES = {
    "white": _Recipe("A", np.ones_like),
    "rumble": _Recipe("AC", lambda hz: _resonance(hz, 0, 200)),
    "murmur": _Recipe("A", lambda hz: _resonance(hz, 500, 300) + 0.3 * _resonance(hz, 1500, 400), 3, 4),
    "wind": _Recipe("A", lambda hz: _resonance(hz, 700, 500), 4, 0.5),
    "pink": _Recipe("BC", lambda hz: 1 / np.sqrt(hz + 20)),
    "hum": _Recipe("B", lambda hz: _resonance((hz + 60) % 120, 60, 3) * _resonance(hz, 0, 900)),
    "rattle": _Recipe("B", lambda hz: _resonance(hz, 2200, 700), 4, 15),
    "traffic": _Recipe("B", lambda hz: _resonance(hz, 100, 200) + 0.4 * _resonance(hz, 1000, 400), 3, 0.3),
}


def generate_noise(name: str, rate: int, seed: int) -> np.ndarray:
    """`SECONDS` of Gaussian noise with the spectrum and level swing of `name`, at a peak of 0.5."""
    recipe, random, length = GENERATED_NOISES[name], random_for(seed, "noise", name), SECONDS * rate
    spectrum = np.fft.rfft(random.standard_normal(length)) * recipe.amplitude_at(np.fft.rfftfreq(length, 1 / rate))
    knots = random.normal(0, recipe.swing_db, round(2 * recipe.swing_hz * SECONDS))
    decibels = np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots)
    noise = np.fft.irfft(spectrum, length) * 10 ** (decibels / 20)
    return 0.5 * noise / np.abs(noise).max()


def stretch_of(name: str, recording: np.ndarray, rate: int, split: str) -> Noise:
    """The part of a recording that belongs to "train", "dev" or "test"; or the "whole" of it."""
    start, stop = (round(share * len(recording)) for share in _STRETCHES[split])
    return Noise(f"The {split} stretch of the noise '{name}'", Signal(recording[start:stop], rate), start)


def noises_of_sets(folder: Path, letters: Iterable[str], rate: int, split: str) -> dict[str, Noise]:
    """The prepared noises of the sets in `letters`, such as "AB", by name. A set that `folder` lacks gives none."""
    sets, paths = read_noise_sets(folder), read_table(folder / "wav.scp")
    names = dict.fromkeys(name for letter in letters for name in sets.get(letter, ()))
    return {name: stretch_of(name, read_mono(Path(paths[name]), rate), rate, split) for name in names}
