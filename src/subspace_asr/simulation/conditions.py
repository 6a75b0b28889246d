"""The noise conditions of an Aurora2-style experiment, and which utterances get which."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from subspace_asr.base.seeding import random_for
from subspace_asr.data.tables import read_table, write_table
from subspace_asr.data.utterances import Label

Snr = int | float | Literal["clean"]
NoiseSets = Mapping[str, Sequence[str]]  # "A", "B" and "C" to the names of their noises

TEST_SNRS: tuple[Snr, ...] = ("clean", 20, 15, 10, 5, 0, -5)
TRAINING_SNRS: tuple[Snr, ...] = ("clean", 20, 15, 10, 5)
ROOMS = "R"  # the set in which the speech is reverberant
LEAST_WORDS_A_CELL = 300


class Condition(NamedTuple):
    """One cell of the result tables."""

    set: str
    noise: str
    snr: Snr


class Copy(NamedTuple):
    """An utterance in a condition."""

    source: str
    condition: Condition


def condition_key(noise: str | None, snr: Snr) -> str:
    """The name of a noise, or of any noise, at an SNR."""
    return f"{noise} {snr}" if noise else str(snr)


def falling(snr: Snr) -> float:
    """A key that sorts from clean downwards."""
    return -math.inf if snr == "clean" else -snr


def clean_training_plan(labels: Sequence[Label]) -> list[Copy]:
    """Each utterance once, without noise."""
    return [Copy(label.id, Condition("A", "none", "clean")) for label in labels]


def multi_training_plan(labels: Sequence[Label], noise_sets: NoiseSets, seed: int) -> list[Copy]:
    """Each utterance once, divided evenly over set A's noises and the training SNRs."""
    conditions = [Condition("A", noise, snr) for noise in noise_sets["A"] for snr in TRAINING_SNRS]
    return [Copy(label.id, conditions[n % len(conditions)]) for n, label in enumerate(_shuffled(labels, seed))]


def scoring_plan(
    labels: Sequence[Label],
    noise_sets: NoiseSets,
    seed: int,
    snrs: Sequence[Snr] = TEST_SNRS,
    sample: int | None = None,
) -> list[Copy]:
    """Every noise of every set at every SNR. A large test set is divided among the noises of a set.

    With `sample`, each noise keeps only so many utterances, which are drawn for it alone.
    """
    parts = _divide(_shuffled(labels, seed), max(map(len, noise_sets.values())))

    def drawn(own: list[Label], *cell: str) -> list[Label]:
        order = sorted(own, key=lambda label: random_for(seed, "sample", *cell, label.id).random())
        return list(dict.fromkeys([*[label for label in order if label.words][:1], *order]))[:sample]

    return [
        Copy(label.id, Condition(name, noise, snr))
        for name, noises in noise_sets.items()
        for n, noise in enumerate(noises)
        for label in (drawn(parts[n % len(parts)], name, noise) if sample else parts[n % len(parts)])
        for snr in snrs
    ]


def write_copies(folder: Path, copies: Mapping[str, Copy]) -> None:
    """Write `utt2condition`: id, source utterance, set, noise and SNR."""
    rows = {key: " ".join(map(str, (copy.source, *copy.condition))) for key, copy in copies.items()}
    write_table(folder / "utt2condition", rows)


def read_copies(folder: Path) -> dict[str, Copy]:
    """Read `utt2condition`."""
    rows = ((key, *value.split()) for key, value in read_table(folder / "utt2condition").items())
    return {key: Copy(source, Condition(name, noise, _snr_of(snr))) for key, source, name, noise, snr in rows}


def _snr_of(text: str) -> Snr:
    return "clean" if text == "clean" else float(text) if "." in text else int(text)


def _shuffled(labels: Sequence[Label], seed: int) -> list[Label]:
    return sorted(labels, key=lambda label: random_for(seed, "order", label.id).random())


def _divide(labels: Sequence[Label], most_parts: int) -> list[list[Label]]:
    """As many parts of like size as keep enough words each."""
    for count in range(most_parts, 1, -1):
        parts: list[list[Label]] = [[] for _ in range(count)]
        words = [0] * count
        for label in labels:
            smallest = words.index(min(words))
            parts[smallest].append(label)
            words[smallest] += len(label.words)
        if min(words) >= LEAST_WORDS_A_CELL:
            return parts
    return [list(labels)]
