"""The errors of one system in every condition, means over them, and their file."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, Self

import numpy as np

from subspace_asr.base.storage import store, stored
from subspace_asr.scoring.alignment import Alignment, Errors, WordPairs, Words
from subspace_asr.simulation.conditions import ROOMS, Condition, Copy, Snr, falling

MANY_SPEAKERS = 20
Selection = Callable[[Condition], bool]
_KIND, _VERSION = "tally of errors", 1


def in_headline(condition: Condition) -> bool:
    """Whether a cell counts towards the 0-20 dB mean."""
    return condition.set != ROOMS and _is_moderate(condition.snr)


def in_noisy_rooms(condition: Condition) -> bool:
    return condition.set == ROOMS and _is_moderate(condition.snr)


def _is_moderate(snr: Snr) -> bool:
    return snr != "clean" and 0 <= snr <= 20


def at_snr(snr: Snr, *, in_rooms: bool = False) -> Selection:
    """Selects the cells of one SNR, either outside the rooms or in them."""
    return lambda condition: condition.snr == snr and (condition.set == ROOMS) == in_rooms


KINDS_OF_SPEECH = {
    "No noise": at_snr("clean"),
    "0-20 dB": in_headline,
    "Rooms": at_snr("clean", in_rooms=True),
    "Rooms, 0-20 dB": in_noisy_rooms,
}


class Layout(NamedTuple):
    """Where each utterance of a set belongs. The arrays are (utterances,), and hold numbers from 0."""

    conditions: list[Condition]
    speakers: list[str]
    cell: np.ndarray
    speaker: np.ndarray
    source: np.ndarray  # the same for all noisy copies of an utterance

    @classmethod
    def of(cls, copies: Sequence[Copy], speakers: Sequence[str]) -> Self:
        """From the condition and the speaker of each utterance."""
        conditions = sorted({copy.condition for copy in copies}, key=_table_order)
        names, sources = sorted(set(speakers)), [copy.source for copy in copies]
        cell = _positions([copy.condition for copy in copies], conditions)
        return cls(conditions, names, cell, _positions(speakers, names), _positions(sources, sorted(set(sources))))

    @property
    def many_speakers(self) -> bool:
        """Whether there are enough speakers to take each as one unit of a test."""
        return len(self.speakers) >= MANY_SPEAKERS

    @property
    def snrs(self) -> list[Snr]:
        """Those that the set has, from clean downwards. Aurora2's dev set stops at 5 dB."""
        return sorted({cell.snr for cell in self.conditions}, key=falling)

    @property
    def kinds(self) -> dict[str, Selection]:
        """Those of KINDS_OF_SPEECH that the set has."""
        return {title: kind for title, kind in KINDS_OF_SPEECH.items() if any(map(kind, self.conditions))}

    def mask(self, selected: Selection) -> np.ndarray:
        """(utterances,): whether each is in a selected cell."""
        return np.array(list(map(selected, self.conditions)))[self.cell]

    def tally(self, references: Sequence[Words], hypotheses: Sequence[Words]) -> Tally:
        """Count the errors of each utterance."""

        alignment = Alignment(references, hypotheses)
        return Tally(self, alignment.counts(), alignment.word_pairs(self.mask(in_headline)))


class Tally:
    """The errors of each utterance, (utterances, 4), and the pairs of words from 0 to 20 dB, summed for the tables."""

    def __init__(self, layout: Layout, counts: np.ndarray, word_pairs: WordPairs) -> None:
        self.layout, self.counts, self.word_pairs = layout, counts, word_pairs
        self.cells = dict(zip(layout.conditions, _as_errors(_sums(layout.cell, counts)), strict=True))

    def accuracy(self, selected: Selection) -> float:
        """The plain mean of the selected cells, in percent."""
        return fmean(errors.accuracy for condition, errors in self.cells.items() if selected(condition))

    def by_speaker(self, selected: Selection) -> dict[str, Errors]:
        """The totals of each speaker who has words in the selected cells."""
        totals = _as_errors(_sums(self.layout.speaker, self.counts * self.layout.mask(selected)[:, None]))
        return {name: errors for name, errors in zip(self.layout.speakers, totals, strict=True) if errors.words}

    def shares(self, selected: Selection, units: np.ndarray) -> np.ndarray:
        """(units, 2): each unit's part of the words and of the errors. `units` gives the unit of each utterance.

        Every cell weighs the same, so the parts add up to 100 and to 100 - `accuracy(selected)`.
        """
        weights = np.array([100 / errors.words if selected(cell) else 0 for cell, errors in self.cells.items()])
        words_and_errors = np.column_stack([self.counts[:, 0], self.counts[:, 1:].sum(axis=1)])
        return _sums(units, words_and_errors * weights[self.layout.cell, None]) / np.count_nonzero(weights)

    def independent_shares(self, selected: Selection) -> np.ndarray:
        """`shares` by source utterance, or by speaker where there are many, since one's utterances fail together."""
        units = self.layout.speaker if self.layout.many_speakers else self.layout.source
        return self.shares(selected, units)[np.unique(units[self.layout.mask(selected)])]


Systems = Mapping[str, Tally]
Trainings = Mapping[str, Systems]


def error_reduction(accuracy: float, baseline_accuracy: float) -> float | None:
    """The percentage of the baseline's errors that a system removes; None if there are none."""
    return 100 * (accuracy - baseline_accuracy) / (100 - baseline_accuracy) if baseline_accuracy < 100 else None


def layout_of(systems: Systems) -> Layout:
    """The layout that all systems share."""
    return next(iter(systems.values())).layout


def spoken_words(systems: Systems) -> Counter[str]:
    """How often each word is spoken from 0 to 20 dB."""
    spoken: Counter[str] = Counter()
    for (said, _), count in next(iter(systems.values())).word_pairs.items():
        if said:
            spoken[said] += count
    return spoken


def _positions(items: Sequence[object], distinct: Sequence[object]) -> np.ndarray:
    numbers = {item: number for number, item in enumerate(distinct)}
    return np.fromiter(map(numbers.__getitem__, items), np.int32)


def _sums(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(groups, columns): the sums of the rows of `values` in each group."""
    return np.column_stack([np.bincount(groups, column) for column in values.T])


def _as_errors(sums: np.ndarray) -> list[Errors]:
    return [Errors(*row) for row in sums.astype(int).tolist()]


def _table_order(condition: Condition) -> tuple[str, str, float]:
    return condition.set, condition.noise, falling(condition.snr)


def write_tallies(path: Path, trainings: Trainings) -> None:
    """Write the tallies of all training modes and systems, which share one layout."""
    conditions, speakers, *places = layout_of(next(iter(trainings.values())))
    tallies = [(training, *system) for training, systems in trainings.items() for system in systems.items()]
    systems = [(training, name, list(tally.word_pairs.items())) for training, name, tally in tallies]
    arrays = {"places": np.stack(places), "counts": np.array([tally.counts for *_, tally in tallies], np.int32)}
    store(path, _KIND, _VERSION, {"conditions": conditions, "speakers": speakers, "systems": systems}, arrays)


def read_tallies(path: Path) -> Trainings:
    """Training mode to system to its tally, in the order in which they were written."""
    trainings: dict[str, dict[str, Tally]] = defaultdict(dict)
    with stored(path, _KIND, _VERSION) as (header, arrays):
        layout = Layout([Condition(*cell) for cell in header["conditions"]], header["speakers"], *arrays["places"])
        for (training, name, pairs), counts in zip(header["systems"], arrays["counts"], strict=True):
            trainings[training][name] = Tally(layout, counts, Counter({(a, b): count for (a, b), count in pairs}))
    return dict(trainings)
