"""What the results say about the run itself."""

import json
import platform
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from msgspec import field

from subspace_asr.base.settings import Settings
from subspace_asr.data.corpus import SPLITS, Provenance
from subspace_asr.data.tables import read_table
from subspace_asr.report.document import (
    Block,
    Bullets,
    Captioned,
    Code,
    Command,
    Paragraph,
    Section,
    Table,
    paragraph,
    system_title,
)
from subspace_asr.simulation.conditions import Snr

_LIBRARIES = "subspace-asr", "snakemake", "numpy", "scipy", "numba", "soundfile", "soxr", "python_speech_features"
_NAME = r"""[^/\s"']+"""
# The folders of a path from the root, a home or a parent. A space belongs to a folder unless an option follows it.
_FOLDERS = re.compile(rf"(?<![\w.}}/])(?:~\w*|\.\.)?/(?:{_NAME}(?:[ '](?![-{{~]){_NAME})*/)*(?=[^/\s])")


class Run(Settings, frozen=True):
    """The settings that a reader of the results must know."""

    recipe: str
    scored: str
    tune: str
    seed: int
    command: str
    networks: tuple[str, ...] = ()  # the systems that are
    adapted: tuple[str, ...] = ()  # those that start from english
    learned: tuple[str, ...] = ()  # those whose enhancer has the learned noise estimate
    reject: bool = False
    outside: dict[str, dict[str, Any]] = field(default_factory=dict)  # the settings of each outside recogniser
    partners: dict[str, str] = field(default_factory=dict)  # each system with a front end, and the same without it
    snrs: tuple[Snr, ...] = ()  # unless they are the usual ones
    rooms: str | None = None  # "measured" or "generated"
    sample: int | None = None

    @property
    def rejection(self) -> str:
        """A sentence for the caption of a table of accuracies."""
        return "Rejection was on for every system." if self.reject else "Rejection was off."


def making_section(
    run: Run, corpus: Path, speech: Provenance, noise: Provenance, tuned: Mapping[str, Mapping[str, object]]
) -> Section:
    """The command, the data, the versions, and the settings that tuning chose for each system."""
    versions = {"Python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}
    items = [
        _source("Speech", speech),
        *([_source("Noise", noise)] if noise != speech else []),
        *(paragraph(f"{system_title(name)}: ", _origin(own), ".") for name, own in run.outside.items()),
        paragraph(f"Seed: {run.seed}."),
        paragraph(f"Versions: {', '.join(f'{name} {number}' for name, number in versions.items())}."),
    ]
    splits = Captioned("splits", "The size of each split of the corpus.", _split_table(corpus))
    blocks: list[Block] = [Command(without_folders(run.command)), Bullets(items), splits]
    if tuned:
        rows = [
            [system_title(name), ", ".join(f"{key} {x:g}" for key, x in own.items())] for name, own in tuned.items()
        ]
        caption = "All the settings that were tuned on dev, and their chosen values."
        blocks.append(Captioned("tuned", caption, Table(["System", "Settings"], rows, prose=True)))
    return Section("making", "Provenance", "How this was made", blocks)


def _source(name: str, provenance: Provenance) -> Paragraph:
    return paragraph(f"{name}: {provenance.description} SHA-256 of the files: ", Code(provenance.sha256), ".")


def _origin(recognizer: Mapping[str, Any]) -> str:
    return call_text(recognizer) if recognizer["function"] else Path(recognizer["hypotheses"]).name


def call_text(settings: Mapping[str, Any]) -> str:
    """A user's function with its options, for publishing."""
    options = ", ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in settings["options"].items())
    return f"{settings['function'].rpartition('/')[2]}({without_folders(options)})"


def _split_table(corpus: Path) -> Table:
    rows = []
    for split in (split for split in SPLITS if (corpus / split).is_dir()):
        speakers, texts = (read_table(corpus / split / name).values() for name in ("utt2spk", "text"))
        rows.append([split, *map(str, (len(set(speakers)), len(texts), sum(len(text.split()) for text in texts)))])
    return Table(["Split", "Speakers", "Recordings", "Words"], rows)


def without_folders(text: str) -> str:
    """`text` with DIR for the folders of each path that tells about this machine, since results get published."""
    return _FOLDERS.sub("DIR/", text)
