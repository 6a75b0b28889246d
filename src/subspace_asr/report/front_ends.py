"""The sections on the front ends: what they are, what they do to the signal, and examples."""

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from subspace_asr.report.document import (
    Block,
    Captioned,
    Code,
    Listening,
    Measure,
    Paragraph,
    Section,
    Strong,
    Table,
    pair_table,
    paragraph,
    snr_title,
    system_title,
)
from subspace_asr.report.provenance import call_text, without_folders
from subspace_asr.scoring.quality import Quality
from subspace_asr.scoring.signal_measures import SIGNAL_MEASURES
from subspace_asr.scoring.significance import mean_estimate
from subspace_asr.scoring.tallies import in_headline

_CAPTIONS = {
    "segmental_snr": "Segmental SNR in dB against the clean speech, by the SNR of the input.",
    "si_sdr": "The scale-invariant signal-to-distortion ratio in dB, up to 100, by the SNR of the input.",
    "pesq": "PESQ, from 1 to about 4.5, by the SNR of the input. It is the wideband form from 16 kHz on.",
    "stoi": "Intelligibility (STOI, at most 1) against the clean speech, by the SNR of the input.",
    "dimension": "The mean dimension that each subspace front end selected, by the SNR of the input.",
}
_NO_REFERENCE = "Nothing could be measured, since set A has no clean copies of its utterances."
_BY_CONDITION = "These use each front end's one setting for all conditions, not those tuned for each noise and SNR."
FrontEnds = Mapping[str, Mapping[str, Any]]  # system to its front end's settings, as JSON has them
_OWN = "function", "command"
_MEASURES = {**SIGNAL_MEASURES, "dimension": ("Mean dimension", 1)}


def front_end_section(unprocessed: Quality, front_ends: Mapping[str, Quality], tune: str) -> Section:
    """The settings and the measures of one or more front ends."""
    blocks = list(_front_end_blocks(unprocessed, front_ends, tune))
    return Section("front_ends", "Front ends", "What the front ends do to the signal", blocks)


def example_section(examples: Sequence[Listening], synthetic: bool, tune: str) -> Section:
    """Spectrograms and audio."""
    blocks: list[Block] = [Paragraph([Strong("The speech is synthetic.")], warning=True)] if synthetic else []
    introduction = (
        "Up to four seconds of a few utterances of set A, chosen without a look at the results. The mel spectrograms"
        " of an utterance share one scale of 60 dB, on which darker is louder. Under each stand the words that"
        " were recognised from it, after each kind of training."
    )
    tuned = tune == "by_condition" and examples[0].example.has_dimensions
    blocks.append(paragraph(introduction, f" {_BY_CONDITION}" if tuned else ""))
    return Section("examples", "Examples", "Examples to see and hear", [*blocks, *examples], web_only=True)


def _front_end_blocks(unprocessed: Quality, front_ends: Mapping[str, Quality], tune: str) -> Iterator[Block]:
    settings = {name: quality.settings or {} for name, quality in front_ends.items()}
    sample = len({trial.source for trial in unprocessed.trials})
    spans = [f"Means over a sample of {sample} utterances of set A." if sample else _NO_REFERENCE]
    if enhancers := enhancer_table(settings):
        spans += [" The settings are this run's. ", Code("subspace-asr enhance"), " has its own defaults."]
    yield paragraph(*spans, f" {_BY_CONDITION}" if enhancers and tune == "by_condition" else "")
    if own := own_table(settings):
        yield Captioned("own_front_ends", "The front ends that this run plugged in. DIR stands for a folder.", own)
    for name, quality in front_ends.items():
        if quality.resized:
            warning = (
                f"{system_title(name)} changed the length of {quality.resized} of {len(quality.trials)} signals."
                " For these measures, a constant delay was removed, and their ends were cut or filled with zeros."
            )
            yield Paragraph([warning], warning=True)
    if means := quality_table(unprocessed, front_ends):
        yield Captioned("quality", "The mean quality from 0 to 20 dB, with 95% intervals over the utterances.", means)
    for measure, caption in _CAPTIONS.items():
        if table := measure_table(measure, unprocessed, front_ends):
            yield Captioned(measure, caption, table)
    if enhancers:
        caption = "The built-in front ends. The covariance span is in seconds; the paper's nine frames are 0.025."
        yield Captioned("enhancers", caption, enhancers)
    if pairs := quality_pair_table(unprocessed, front_ends):
        caption = "Differences in quality from 0 to 20 dB, with two-sided matched-pairs tests over the utterances."
        yield Captioned("quality_pairs", caption, pairs)


def enhancer_table(front_ends: FrontEnds) -> Table | None:
    """The settings of the built-in enhancers; None if there are none."""
    if not (enhancers := {name: each for name, each in front_ends.items() if each["method"] not in _OWN}):
        return None
    columns = [{key: str(v) for key, v in each.items() if isinstance(v, int | float)} for each in enhancers.values()]
    names = dict.fromkeys(name for column in sorted(columns, key=len, reverse=True) for name in column)
    rows = [[name, *(column.get(name, "") for column in columns)] for name in names]
    return Table(["Setting", *map(system_title, enhancers)], rows)


def own_table(front_ends: FrontEnds) -> Table | None:
    """The function or command of each of the user's own front ends; None if there are none."""
    rows = [
        [system_title(name), each["method"], " ".join(_definition(each).split())]
        for name, each in front_ends.items()
        if each["method"] in _OWN
    ]
    return Table(["System", "Kind", "Definition"], rows, prose=True) if rows else None


def _definition(settings: Mapping[str, Any]) -> str:
    if settings["method"] == "command":
        words = map(without_folders, shlex.split(settings["command"]))
        return " ".join(shlex.quote(word) if " " in word else word for word in words)
    return call_text(settings)


def measure_table(measure: str, unprocessed: Quality, front_ends: Mapping[str, Quality]) -> Table | None:
    """The mean at each SNR, for all that have the measure; None if none has."""
    corner, decimals = _MEASURES[measure]
    columns = [(title, quality.means(measure)) for title, quality in _titled(unprocessed, front_ends)]
    if not (shown := [(title, means) for title, means in columns if not all(map(math.isnan, means.values()))]):
        return None
    rows = [
        [snr_title(snr), *("" if math.isnan(means[snr]) else f"{means[snr]:.{decimals}f}" for _, means in shown)]
        for snr in shown[0][1]
    ]
    return Table([corner, *(title for title, _ in shown)], rows)


def quality_table(unprocessed: Quality, front_ends: Mapping[str, Quality]) -> Table | None:
    """The means from 0 to 20 dB with their intervals; None without noisy trials."""
    titles, qualities = zip(*_titled(unprocessed, front_ends), strict=True)
    measures = list(_by_utterance(qualities))

    def cell(sums: np.ndarray, counts: np.ndarray, decimals: int) -> str:
        return "{} ({} to {})".format(*(f"{x:z.{decimals}f}" for x in mean_estimate(sums, counts)))

    rows = [
        [title, *(cell(sums[n], counts, decimals) for _, decimals, sums, counts in measures)]
        for n, title in enumerate(titles)
    ]
    return Table(["Front end", *(title for title, *_ in measures)], rows) if measures else None


def quality_pair_table(unprocessed: Quality, front_ends: Mapping[str, Quality]) -> Table | None:
    """Differences from 0 to 20 dB; None without noisy trials."""
    titles, qualities = zip(*_titled(unprocessed, front_ends), strict=True)
    measures = [
        Measure(title, sums / counts.sum(), max(2, decimals))
        for title, decimals, sums, counts in _by_utterance(qualities)
    ]
    return pair_table(titles, measures) if measures else None


def _by_utterance(qualities: Sequence[Quality]) -> Iterator[tuple[str, int, np.ndarray, np.ndarray]]:
    """Each measure's title and decimals, its sums of (front ends, utterances), and the copies of each utterance.

    Only those copies from 0 to 20 dB count that have a value for every front end.
    """
    trials = qualities[0].trials
    sources = np.array([each.source for each in trials])
    noisy = np.array([in_headline(each.condition) for each in trials], bool)
    for name, (title, decimals) in SIGNAL_MEASURES.items():
        values = np.array([quality.values(name) for quality in qualities])
        if (usable := noisy & np.isfinite(values).all(axis=0)).any():
            units = np.unique(sources[usable], return_inverse=True)[1]
            yield title, decimals, np.array([np.bincount(units, row[usable]) for row in values]), np.bincount(units)


def _titled(unprocessed: Quality, front_ends: Mapping[str, Quality]) -> list[tuple[str, Quality]]:
    return [("Unprocessed", unprocessed), *((system_title(name), quality) for name, quality in front_ends.items())]
