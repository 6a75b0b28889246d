"""On which utterances a run measures what its front ends do to the signal, and the file with the measures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from subspace_asr.base.seeding import random_for
from subspace_asr.base.storage import store, stored
from subspace_asr.data.utterances import Label
from subspace_asr.simulation.conditions import Condition, Copy, Snr, falling

MEASURES = "segmental_snr", "stoi", "dimension", "si_sdr", "pesq"  # in the order of the columns of quality.tsv
_KIND, _VERSION = "set of quality measures", 2
_SAMPLE = 200  # utterances, each in one noise at every SNR
_EXAMPLE_SNRS = 10, 5, 0
_EXAMPLE_WORDS = 3  # enough to hear the noise between words, and few enough to see each


class Trial(msgspec.Struct, frozen=True):
    """One utterance of the scored set."""

    key: str
    source: str
    condition: Condition
    words: tuple[str, ...]


class Excerpt(NamedTuple):
    """The start of an example."""

    samples: np.ndarray  # (n,), after the front end
    dimensions: np.ndarray  # (frames,), evenly spread over the samples; empty if the front end selects none
    clean: np.ndarray  # (n,); only beside the unprocessed audio, and only if the set has a clean copy


class Quality(msgspec.Struct):
    """All front ends of a run have the same trials and examples."""

    settings: dict[str, Any] | None  # None for the unprocessed audio
    rate: int
    trials: list[Trial]
    examples: list[Trial]
    resized: int  # trials whose output had another length than their input
    measures: list[list[float | None]]  # (trials, MEASURES); JSON has None for NaN

    def values(self, measure: str) -> np.ndarray:
        """(trials,), with NaN where the measure is not defined."""
        return np.array([row[MEASURES.index(measure)] for row in self.measures], float)

    def means(self, measure: str) -> dict[Snr, float]:
        """The mean at each SNR, from clean downwards; NaN if no trial has a value."""
        values, snrs = np.ma.masked_invalid(self.values(measure)), [trial.condition.snr for trial in self.trials]
        chosen = {snr: values[[each == snr for each in snrs]].compressed() for snr in dict.fromkeys(snrs)}
        return {snr: float(each.mean()) if len(each) else np.nan for snr, each in chosen.items()}


def write_quality(path: Path, quality: Quality, excerpts: list[Excerpt]) -> None:
    """Write the measures, and an excerpt for each of the examples."""
    arrays = {f"{name}{n}": array for n, excerpt in enumerate(excerpts) for name, array in excerpt._asdict().items()}
    store(path, _KIND, _VERSION, {"quality": quality}, arrays)


def read_quality(path: Path) -> tuple[Quality, list[Excerpt]]:
    """What `write_quality` wrote."""
    with stored(path, _KIND, _VERSION) as (header, arrays):
        quality = msgspec.convert(header["quality"], Quality)
        numbers = range(len(quality.examples))
        return quality, [Excerpt(*(arrays[f"{name}{n}"] for name in Excerpt._fields)) for n in numbers]


def clean_copy(copy: Copy) -> Copy:
    """The same utterance through the same channel, without the noise."""
    return Copy(copy.source, copy.condition._replace(snr="clean"))


def measured_copies(keys: Mapping[Copy, str]) -> list[Copy]:
    """A sample of set A whose clean copies are among `keys`, by SNR from clean downwards."""
    clean = [copy for copy in keys if copy.condition.set == "A" and copy.condition.snr == "clean"]
    sample = list(dict(sorted(clean, key=lambda copy: random_for(0, copy).random())).items())[:_SAMPLE]
    snrs = sorted({copy.condition.snr for copy in keys}, key=falling)
    copies = (Copy(source, condition._replace(snr=snr)) for snr in snrs for source, condition in sample)
    return [copy for copy in copies if copy in keys]


def example_copies(keys: Mapping[Copy, str], labels: Mapping[str, Label]) -> list[Copy]:
    """A short utterance at each of a few SNRs, in other noises and by other speakers as far as the set allows.

    No result takes part in the choice, so the examples flatter no system.
    """
    chosen: list[Copy] = []

    def rank(copy: Copy) -> tuple[int, ...]:
        label = labels[keys[copy]]
        return (
            sum(copy.condition.noise == other.condition.noise for other in chosen),
            abs(len(label.words) - _EXAMPLE_WORDS),
            sum(label.speaker == labels[keys[other]].speaker for other in chosen),
            sum(copy.source == other.source for other in chosen),
        )

    snrs = [snr for snr in {copy.condition.snr for copy in keys} if snr != "clean"]
    nearest = (min(snrs, key=lambda snr: (abs(snr - wanted), snr)) for wanted in _EXAMPLE_SNRS if snrs)
    for snr in dict.fromkeys(nearest):
        if candidates := [copy for copy in keys if copy.condition.set == "A" and copy.condition.snr == snr]:
            chosen.append(min(candidates, key=rank))
    return chosen
