"""One table from several runs: the mean and the spread over seeds, and over corpora."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

import msgspec

from subspace_asr.base.errors import InputError, some_of
from subspace_asr.base.files import file_state
from subspace_asr.report.document import BASELINE, Captioned, Table, system_title, training_title
from subspace_asr.report.provenance import without_folders
from subspace_asr.scoring.tallies import Trainings, layout_of, read_tallies

_FACTS_FILE = "exp/run.json"
Accuracies = dict[tuple[str, str], dict[str, dict[object, float]]]  # by training and speech, system, and seed
_HEADLINE = "0-20 dB"
Design = dict[str, Any]  # settings and content digests by dotted name; see workflow/design.py
_DIGEST_PREFIX = "content."


class Facts(msgspec.Struct, frozen=True):
    """What tells whether two runs are the same experiment."""

    name: str
    recipe: str
    seed: int
    shared_design: Design
    system_designs: dict[str, Design]
    speech: str  # the digest of the recordings
    caveats: str
    tallies: str  # the digest of their file


class Finished(NamedTuple):
    facts: Facts
    trainings: Trainings
    path: Path  # as the user named it

    @classmethod
    def read(cls, path: Path) -> Finished:
        """From a run's folder, its results, or its name."""
        folders = (each for each in (path, path / "..", "work" / path) if (each / _FACTS_FILE).is_file())
        if not (work := next(folders, None)):
            raise InputError(
                f"{path} is no finished run. Name a folder such as work/fsdd, and run its stage 'score' first."
            )
        facts, tallies = work / _FACTS_FILE, work / "exp" / "tallies.npz"
        try:
            known = msgspec.json.decode(facts.read_bytes(), type=Facts)
        except msgspec.DecodeError as error:
            raise InputError(f"{facts}: {error}. Run the stage 'score' again.") from None
        if file_state(tallies) != known.tallies:
            raise InputError(f"{tallies} has changed since the run was scored. Run the stage 'score' again.")
        return cls(known, read_tallies(tallies), path)

    def repeats(self, other: Finished) -> bool:
        """Whether they share systems, and differ in nothing but the seed for those."""
        return not self.list_differences(other)

    def list_differences(self, other: Finished) -> list[str]:
        """Return a phrase for each difference from `other` that is not the seed."""
        differences = _compare_designs(self.facts.shared_design, other.facts.shared_design)
        common_systems = [name for name in self.facts.system_designs if name in other.facts.system_designs]
        if not common_systems:
            return [*differences, "the systems"]
        systems_by_difference = defaultdict(list)
        for name in common_systems:
            for difference in _compare_designs(self.facts.system_designs[name], other.facts.system_designs[name]):
                systems_by_difference[difference].append(system_title(name))
        for difference, titles in systems_by_difference.items():
            if difference not in differences:
                differences.append(f"{difference} of {' and '.join(titles)}")
        if not differences and self.facts.seed == other.facts.seed:
            # No digest covers, for example, a model that was replaced by hand or the files that a command reads.
            differences = [f"the scores of {system_title(name)} for one seed" for name in self._compare_scores(other)]
        return differences

    def _compare_scores(self, other: Finished) -> list[str]:
        """Return the systems whose error counts differ in a training mode that both runs have."""
        names = (
            name
            for training, systems in self.trainings.items()
            for name, tally in systems.items()
            if name in other.trainings.get(training, {}) and tally.cells != other.trainings[training][name].cells
        )
        return list(dict.fromkeys(names))


def _compare_designs(design: Design, other: Design) -> list[str]:
    differences = []
    for name in design | other:
        if design.get(name) == other.get(name):
            continue
        if name.startswith(_DIGEST_PREFIX):
            differences.append(f"the {name.removeprefix(_DIGEST_PREFIX)}")
        else:
            value, other_value = (without_folders(json.dumps(values.get(name))) for values in (design, other))
            differences.append(f"{name} ({value} against {other_value})")
    return differences


def comparison(runs: Sequence[Finished]) -> Captioned:
    """A group of rows for each experiment. If each has a corpus of its own, a last one has the mean over those."""
    experiments: list[list[Finished]] = []
    for run in runs:
        if not (same := next((own for own in experiments if all(map(run.repeats, own))), None)):
            experiments.append(same := [])
        same.append(run)
    titles = _build_titles(experiments)
    groups = list(zip(titles, map(_accuracies, experiments), strict=True))
    if len({own[0].facts.speech for own in experiments}) == len(experiments) > 1:
        groups.append(("All corpora", _over_corpora([accuracies for _, accuracies in groups])))
    systems = list(dict.fromkeys(name for run in runs for name in run.facts.system_designs))
    rows, leads = list[list[str]](), []
    for title, accuracies in groups:
        leads.append(len(rows))
        rows += [[title, *row] for row in _rows(accuracies, systems)]
    caption = (
        "Word accuracy in percent: the mean ± the standard deviation over the seeds, whose number is in brackets."
        " A difference from the baseline is taken within each seed."
        + " For all corpora, the same is taken over their means."
        * (len(groups) > len(experiments))
    )
    notes = (
        f"{title}: {own[0].facts.caveats}"
        for title, own in zip(titles, experiments, strict=True)
        if own[0].facts.caveats
    )
    table = Table(["Experiment", "Training", "Speech", *map(system_title, systems)], rows, leads)
    return Captioned("comparison", " ".join([caption, *_describe_differences(titles, experiments), *notes]), table)


def _build_titles(experiments: Sequence[Sequence[Finished]]) -> list[str]:
    """Name each experiment by its recipe, or else by its runs' names, or by their paths if those are equal too."""
    recipes = [runs[0].facts.recipe for runs in experiments]
    name_counts = Counter(name for runs in experiments for name in {run.facts.name for run in runs})
    titles = []
    for recipe, runs in zip(recipes, experiments, strict=True):
        names = (run.facts.name if name_counts[run.facts.name] == 1 else str(run.path) for run in runs)
        titles.append(recipe if recipes.count(recipe) == 1 else ", ".join(dict.fromkeys(names)))
    return titles


def _describe_differences(titles: Sequence[str], experiments: Sequence[Sequence[Finished]]) -> Iterator[str]:
    """Yield a sentence for each experiment, on how it differs from the first one of the same recipe."""
    first_indices: dict[str, int] = {}
    for index, runs in enumerate(experiments):
        first_index = first_indices.setdefault(runs[0].facts.recipe, index)
        if first_index != index:
            pairs = product(runs, experiments[first_index])
            differences = dict.fromkeys(phrase for run, other in pairs for phrase in run.list_differences(other))
            yield f"{titles[index]} differs from {titles[first_index]} in {some_of(list(differences))}."


def _accuracies(runs: Sequence[Finished]) -> Accuracies:
    """A seed counts once, however many runs have it."""
    found: Accuracies = defaultdict(lambda: defaultdict(dict))
    for facts, trainings, _ in runs:
        for training, systems in trainings.items():
            for speech, kind in layout_of(systems).kinds.items():
                for name, tally in systems.items():
                    found[training, speech][name][facts.seed] = tally.accuracy(kind)
    return found


def _over_corpora(corpora: Sequence[Accuracies]) -> Accuracies:
    """Only what all of them have."""
    return {
        row: {
            name: {number: fmean(each[row][name].values()) for number, each in enumerate(corpora)}
            for name in systems
            if all(name in each[row] for each in corpora)
        }
        for row, systems in corpora[0].items()
        if all(row in each for each in corpora)
    }


def _rows(accuracies: Accuracies, systems: Sequence[str]) -> Iterator[list[str]]:
    for (training, speech), own in accuracies.items():
        mode = training_title(training).removesuffix(" training")
        yield [mode, speech, *(_spread(list(own.get(name, {}).values())) for name in systems)]
        if speech == _HEADLINE and (base := own.get(BASELINE)) and len(own) > 1:
            gains = (
                [x - base[seed] for seed, x in own.get(name, {}).items() if seed in base and name != BASELINE]
                for name in systems
            )
            yield [mode, "less the baseline", *(_spread(each, "+") for each in gains)]


def _spread(values: Sequence[float], sign: str = "") -> str:
    if not values:
        return ""
    return f"{fmean(values):{sign}z.1f}" + (f" ± {stdev(values):.1f}" if values[1:] else "") + f" ({len(values)})"
