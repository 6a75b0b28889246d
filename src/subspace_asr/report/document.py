"""The parts of the results, free of any format. All their strings are plain text, which each renderer escapes."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from subspace_asr.data.corpus import read_provenance
from subspace_asr.scoring.quality import Trial
from subspace_asr.scoring.significance import matched_pairs

BASELINE = "baseline"
BUILT_IN_TITLES = {
    BASELINE: "Baseline",
    "ss": "SS",
    "fa1": "FA I",
    "fa2": "FA II",
    "fa2_learned": "FA II learned",
    "logmmse": "Log-MMSE",
    "robust": "Robust",
    "phones": "Phones",
    "neural": "Neural",
    "adapted": "Adapted",
}
_TRAININGS = {"clean": "clean training", "multi": "multi-condition training"}
INDEX = "index.json"


class Table(NamedTuple):
    """The first column names the rows."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    leads: Collection[int] = ()  # rows that head a group or sum one up, and get a rule above them
    prose: bool = False  # the cells are words, to be set flush left


def system_title(name: str) -> str:
    """The paper's name for a system, if it has one."""
    return BUILT_IN_TITLES.get(name, name)


def training_title(training: str) -> str:
    """The name of a training mode, for the middle of a sentence."""
    return _TRAININGS[training]


def snr_title(snr: object) -> str:
    """The name of an SNR's row. "Clean" is kept for the training mode."""
    return "No noise" if snr == "clean" else f"{snr} dB"


def caveats(corpus: Path, scored: str = "test", tune: str = "no") -> str:
    """A few words, or none for real speech under the usual protocol."""
    notes = {
        "Synthetic speech.": read_provenance(corpus).synthetic,
        "Dev split.": scored == "dev",
        "Tuned for each noise and SNR.": tune == "by_condition",
    }
    return " ".join(note for note, applies in notes.items() if applies)


class Measure(NamedTuple):
    """One column of differences."""

    title: str
    parts: np.ndarray  # (systems, independent units); a system's parts add up to its figure
    decimals: int = 1


def pair_table(titles: Sequence[str], measures: Sequence[Measure]) -> Table:
    """Each system against each earlier one: the difference in each measure, and its p-value."""
    pairs = [(later, earlier) for later in range(len(titles)) for earlier in range(later)]
    rows = [
        [f"{titles[a]} against {titles[b]}", *(cell for measure in measures for cell in _cells(measure, a, b))]
        for a, b in pairs
    ]
    return Table(["Pair", *(title for measure in measures for title in (measure.title, "p"))], rows)


def _cells(measure: Measure, system: int, other: int) -> tuple[str, str]:
    ours, theirs = measure.parts[[system, other]]
    difference, p = ours.sum() - theirs.sum(), matched_pairs(ours, theirs)
    return f"{difference:+z.{measure.decimals}f}", p_text(p)


def p_text(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def snr_label(snr: object) -> str:
    """`snr_title` for an axis, in dB."""
    return "∞" if snr == "clean" else str(snr).replace("-", "−")


class Version(msgspec.Struct):
    """One version of an utterance."""

    title: str
    stem: str  # of its spectrogram, .svg, and its audio, .flac
    system: str | None  # whose front end made it
    empty: bool  # the front end returned no samples


class Example(msgspec.Struct):
    """An utterance before and after each front end."""

    trial: Trial
    stem: str  # of the figure with all signals, .pdf, and of the selected dimensions, .svg
    signals: list[Version]
    has_dimensions: bool


class Code(str):
    """A name or a digest in a sentence."""


class Strong(str):
    """Words that the reader must not miss."""


class Paragraph(NamedTuple):
    """Its spans are joined as they are."""

    spans: Sequence[str]
    warning: bool = False


class Bullets(NamedTuple):
    items: Sequence[Paragraph]


class Command(NamedTuple):
    text: str


class Captioned(NamedTuple):
    """A table. `name` is that of its LaTeX file and of its anchor on the web page."""

    name: str
    caption: str
    table: Table


class Picture(NamedTuple):
    """`stem` is the path of an .svg and a .pdf, from the folder of the results."""

    stem: str
    alt: str


class Pictures(NamedTuple):
    """The web page sets `panels` side by side, or one under another on a phone. Markdown shows `in_markdown`."""

    caption: str
    panels: Sequence[Picture]
    in_markdown: Sequence[Picture] = ()


class Cell(NamedTuple):
    """The colours are "#rrggbb"."""

    text: str
    fill: str
    ink: str


class HeatMaps(NamedTuple):
    """One panel for each system, all with the same rows, columns and scale."""

    rows: Sequence[str]
    columns: Sequence[str]
    panels: Sequence[tuple[str, list[list[Cell]]]]


class Shaded(NamedTuple):
    """Heat maps, for the web page. `stem` is the path of their .pdf."""

    caption: str
    stem: str
    maps: HeatMaps


class Listening(NamedTuple):
    """An example with its audio, for the web page."""

    folder: str
    example: Example
    heard: Mapping[str, Mapping[str, str]]  # system, then training mode, to the words that it recognised


Block = Paragraph | Bullets | Command | Captioned | Pictures | Shaded | Listening


class Section(NamedTuple):
    """`name` is its anchor, and `short` its name in the contents."""

    name: str
    short: str
    title: str
    blocks: Sequence[Block]
    web_only: bool = False  # it has nothing but figures and audio


def paragraph(*spans: str) -> Paragraph:
    return Paragraph(spans)
