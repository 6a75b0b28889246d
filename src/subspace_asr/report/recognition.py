"""The sections on the word accuracy in each training mode and on training, and their tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from subspace_asr.report.document import (
    Block,
    Captioned,
    Measure,
    Picture,
    Pictures,
    Section,
    Shaded,
    Table,
    pair_table,
    paragraph,
    snr_title,
    system_title,
    training_title,
)
from subspace_asr.report.heat_maps import MOST_CONFUSED, accuracy_maps, confusion_maps
from subspace_asr.report.provenance import Run
from subspace_asr.report.published import published_tables
from subspace_asr.scoring.significance import matched_pairs
from subspace_asr.scoring.tallies import (
    Selection,
    Systems,
    Tally,
    at_snr,
    in_headline,
    in_noisy_rooms,
    layout_of,
    spoken_words,
)

_PAPERS_TABLES = {"clean": "Table 1", "multi": "Table 2"}
_PAPER_SYSTEMS = "ss", "fa1", "fa2"
MOST_WORDS = 40
_LEVEL = 0.05


def training_mode_section(
    run: Run, training: str, systems: Systems, figures: str, frame_counts: Mapping[str, int]
) -> Section:
    """All results of one training mode.

    `figures` is the directory of the heat maps, and `frame_counts` has the frames per covariance of each enhancer.
    """
    title = training_title(training)
    blocks = list(_training_mode_blocks(run, training, systems, figures, frame_counts))
    return Section(training, title.capitalize(), f"{_PAPERS_TABLES[training]}: {title}", blocks)


def curve_section(trainings: Sequence[str], figures: str) -> Section:
    """The training curves in the folder `figures`."""
    caption = (
        "The log-likelihood of a training frame in each pass, above that of the first. Splitting Gaussians can"
        " lower it for one pass. Each system has its own features, so a higher curve does not mean a better system."
        " A network's curve is minus its loss, in each twentieth of its steps."
    )
    alt = "Line chart of each system's gain in log-likelihood over the passes of {}"
    panels = [Picture(f"{figures}/{training}", alt.format(training_title(training))) for training in trainings]
    return Section("curves", "Training curves", "Training curves", [Pictures(caption, panels)], web_only=True)


def _training_mode_blocks(
    run: Run, training: str, systems: Systems, figures: str, frame_counts: Mapping[str, int]
) -> Iterator[Block]:
    mode, vocabulary = f"with {training_title(training)}", len(spoken_words(systems))
    caption = f"Word accuracy in percent by SNR, over all sets{' but R' * bool(run.rooms)}, {mode}. {run.rejection}"
    yield Captioned(f"{training}_snr", caption, snr_table(systems))
    if run.rooms:
        caption = (
            f"Word accuracy in percent in {run.rooms} rooms (set R), alone and with noise, {mode}. {run.rejection}"
        )
        yield Captioned(f"{training}_rooms", caption, snr_table(systems, in_rooms=True))
    if published := published_tables(run.recipe).get(training):
        caption = (
            "Published by Chien and Ting (2006) for the whole corpus, with multipliers tuned for each noise and SNR."
            f" {describe_covariance_spans(frame_counts)}"
        )
        yield Captioned(f"{training}_published", caption, published)
    caption = f"Word accuracy in percent by set and noise, as the mean from 0 to 20 dB, {mode}. {run.rejection}"
    yield Captioned(f"{training}_noises", caption, noise_table(systems))
    caption = "Word accuracy in percent for each noise (rows) and SNR in dB (columns). Darker cells have more errors."
    yield Shaded(caption, f"{figures}/{training}_noises", accuracy_maps(systems))
    if len(systems) > 1:
        caption = f"Differences in points of accuracy, with two-sided matched-pairs tests, {mode}."
        yield Captioned(f"{training}_pairs", caption, significance_table(systems))
    if verdict := ranking_verdict(systems):
        yield paragraph(f"{verdict} {describe_covariance_spans(frame_counts)}")
    caption = (
        f"How often each word was spoken from 0 to 20 dB, and how often it was missed, with the percentage, {mode}."
    )
    order = f"The {MOST_WORDS} hardest of {vocabulary} words" if vocabulary > MOST_WORDS else "The hardest come first"
    yield Captioned(f"{training}_words", f"{caption} {order}.", word_table(systems))
    caption = f"Word accuracy in percent by speaker, from 0 to 20 dB, {mode}."
    yield Captioned(f"{training}_speakers", caption, speaker_table(systems))
    caption = (
        "Confusions from 0 to 20 dB: the percentage of each spoken word (rows) that was recognised as each word"
        " (columns), and insertions in 100 words. Cells up to 0.5 are blank. Darker cells have more errors."
    )
    if vocabulary > MOST_CONFUSED:
        caption += f" These are the {MOST_CONFUSED} of {vocabulary} words with the most errors."
    yield Shaded(caption, f"{figures}/{training}_confusions", confusion_maps(systems))


def snr_table(systems: Systems, *, in_rooms: bool = False) -> Table:
    """Chien and Ting's Table 1 or 2: accuracy by SNR, over all sets outside the rooms, or in them."""
    rows = [accuracy_row(snr_title(snr), systems, at_snr(snr, in_rooms=in_rooms)) for snr in layout_of(systems).snrs]
    mean = accuracy_row("Mean, 0-20 dB", systems, in_noisy_rooms if in_rooms else in_headline)
    return Table(_header("SNR", systems), [*rows, mean], [len(rows)])


def noise_table(systems: Systems) -> Table:
    """The 0-20 dB mean of each noise, and of each set."""

    def row(letter: str, noise: str | None) -> list[str]:
        return accuracy_row(
            f"{letter}: {noise}" if noise else f"Set {letter}",
            systems,
            lambda cell: in_headline(cell) and cell.set == letter and noise in (None, cell.noise),
        )

    cells, leads = list(filter(in_headline, layout_of(systems).conditions)), []
    rows: list[list[str]] = []
    for letter in dict.fromkeys(cell.set for cell in cells):
        leads.append(len(rows))
        noises = dict.fromkeys(cell.noise for cell in cells if cell.set == letter)
        rows += [row(letter, noise) for noise in (None, *noises)]
    return Table(_header("Noise", systems), rows, leads)


def significance_table(systems: Systems) -> Table:
    """Each system against each earlier one: the gain in points and its p-value, in each kind of speech."""
    measures = [
        Measure(title, -np.array([error_shares(tally, kind) for tally in systems.values()]))
        for title, kind in layout_of(systems).kinds.items()
    ]
    return pair_table(list(map(system_title, systems)), measures)


def ranking_verdict(systems: Systems) -> str:
    """Whether the paper's FA II > FA I > SS holds from 0 to 20 dB. Empty without those three systems."""
    if not set(_PAPER_SYSTEMS) <= systems.keys():
        return ""
    holds, findings = True, []
    for better, worse in ("fa2", "fa1"), ("fa1", "ss"):
        errors, other_errors = (error_shares(systems[name], in_headline) for name in (better, worse))
        gain, p = other_errors.sum() - errors.sum(), matched_pairs(errors, other_errors)
        relation = "not significantly different from" if p >= _LEVEL else "better than" if gain > 0 else "worse than"
        findings.append(f"{system_title(better)} is {relation} {system_title(worse)}")
        holds &= gain > 0 and p < _LEVEL
    verdict = "holds" if holds else "is not confirmed"
    return f"The paper's ranking, FA II > FA I > SS, {verdict}: {', and '.join(findings)}."


def describe_covariance_spans(frame_counts: Mapping[str, int]) -> str:
    """Return a sentence that sets the paper's frames per covariance beside those of the run's SS, FA I and FA II."""
    counts = {system_title(name): frame_counts[name] for name in _PAPER_SYSTEMS if name in frame_counts}
    sentence = "The paper estimates each covariance from 9 frames"
    distinct_counts = set(counts.values())
    if len(distinct_counts) == 1:
        return f"{sentence}, and this run from {distinct_counts.pop()}."
    return sentence + "".join(f", this run's {title} from {count}" for title, count in counts.items()) + "."


def word_table(systems: Systems) -> Table:
    """How often each word was spoken from 0 to 20 dB and how often it was missed, and the insertions."""
    counts, spoken = [tally.word_pairs for tally in systems.values()], spoken_words(systems)

    def row(title: str, total: int, errors: Iterable[int]) -> list[str]:
        return [title, str(total), *(f"{count} ({100 * count / total:.1f})" for count in errors)]

    weakest = sorted(spoken, key=lambda word: (counts[0][word, word] / spoken[word], word))[:MOST_WORDS]
    rows = [row(word, spoken[word], (spoken[word] - pairs[word, word] for pairs in counts)) for word in weakest]
    inserted = (sum(count for (said, _), count in pairs.items() if not said) for pairs in counts)
    header = ["Word", "Spoken", *map(system_title, systems)]
    return Table(header, [*rows, row("(inserted)", spoken.total(), inserted)], [len(rows)])


def speaker_table(systems: Systems) -> Table:
    """The 0-20 dB accuracy of each speaker or, where there are many, percentiles over them."""
    layout = layout_of(systems)
    words, errors = np.transpose([tally.shares(in_headline, layout.speaker) for tally in systems.values()])
    heard = words[:, 0] > 0
    names, accuracies = list(compress(layout.speakers, heard)), 100 * (1 - errors[heard] / words[heard])
    if layout.many_speakers:
        percentiles = 10, 25, 50, 75, 90
        names = [f"{percentile}th percentile of {len(names)}" for percentile in percentiles]
        accuracies = np.percentile(accuracies, percentiles, axis=0)
    rows = [[name, *(f"{value:.1f}" for value in row)] for name, row in zip(names, accuracies, strict=True)]
    return Table(_header("Speaker", systems), rows)


def error_shares(tally: Tally, selected: Selection) -> np.ndarray:
    """(units,): the points of accuracy that each independent unit costs."""
    return tally.independent_shares(selected)[:, 1]


def _header(corner: str, systems: Systems) -> list[str]:
    return [corner, *map(system_title, systems)]


def accuracy_row(name: str, systems: Systems, selected: Selection) -> list[str]:
    return [name, *(f"{tally.accuracy(selected):.1f}" for tally in systems.values())]
