"""Manifests: a row for each recording or segment, with its path and text, and maybe its speaker, split and channel."""

import math
import os
import re
from collections import Counter, defaultdict
from pathlib import Path

from subspace_asr.base.errors import Faults, InputError
from subspace_asr.base.settings import suggestion
from subspace_asr.data.data_dir import checked_segment, located
from subspace_asr.data.records import read_records
from subspace_asr.data.utterances import NO_SPEAKER, Label, Utterance, as_id, as_words

UNSPLIT = "all"
SPLIT_NAMES = {
    "train": "train", "training": "train", "dev": "dev", "valid": "dev", "validation": "dev", "val": "dev",
    "test": "test", "testing": "test",
}  # fmt: skip
_CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?(-?(?:\d+[.,]?\d*|\.\d+)(?:e[+-]?\d+)?) ?(s|ms|milli|sample|frame)?", re.I)
_CHANNEL_NAMES = {"a": 1, "l": 1, "left": 1, "b": 2, "r": 2, "right": 2}


def parse_manifest(path: Path, faults: Faults, *, labelled: bool = True) -> dict[str, list[Utterance]]:
    """The utterances of each split, or all under UNSPLIT.

    An id is the path as written, with '_' for spaces, or the file's own path unless `labelled`. A segment takes the
    column `id`, or else its start is added, as in "call.wav@1.5". A channel is added as in "call.wav:2".
    """
    records = list(read_records(path, faults, {"path", "text"} if labelled else {"path"}))
    uses = Counter(row["path"] for _, row in records)
    # The folders that all absolute paths share are the user's own business, and ids get published.
    shared = os.path.commonpath([os.path.dirname(name) for name in uses if name.startswith("/")] or ["/"])  # noqa: PTH120
    splits: dict[str, list[Utterance]] = defaultdict(list)
    lines: dict[str, str] = {}
    for where, row in records:
        columns = ("path", "speaker", "split") if labelled else ("path",)
        for column in (column for column in columns if row.get(column) == ""):
            faults.add(where, f"the {column} is empty. Fill it in, or remove the row.")
        if labelled and "text" not in row:
            faults.add(where, 'it has no text. Add that, or "" if no word is said.')
        split = SPLIT_NAMES.get(row["split"].lower()) if labelled and row.get("split") else UNSPLIT
        if not split:
            faults.add(where, f"unknown split '{row['split']}'. {suggestion(row['split'], ['train', 'dev', 'test'])}")
        if not row["path"]:
            continue
        with faults.noting(where):
            file, segment, channel = located(row["path"], path.parent), _segment(row), _channel(row.get("channel", ""))
            key = as_id(row["path"].removeprefix(f"{shared.rstrip('/')}/")) if labelled else str(file)
            key += f":{channel}" if channel else ""
            if segment and (row.get("id") or uses[row["path"]] > 1):
                key = as_id(row.get("id", "")) or f"{key}@{round(segment[0], 3)}"
            if lines.setdefault(key, where) != where:
                raise InputError(f"'{key if segment else row['path']}' is also at {lines[key]}. Keep one row for it.")
            label = Label(key, as_id(row.get("speaker") or NO_SPEAKER), as_words(row.get("text", "")))
            command, place = row.get("command", ""), where if segment else ""
            splits[split or UNSPLIT].append(Utterance(label, file, segment, command, None, channel, where, place))
    return dict(splits)


def _segment(row: dict[str, str]) -> tuple[float, float] | None:
    """A duration alone only describes the file."""
    if not row.get("start") and not row.get("end"):
        return None
    start, end = _seconds(row.get("start", "0")), _seconds(row["end"]) if row.get("end") else None
    duration = _seconds(row["duration"]) if row.get("duration") else math.inf
    if end is None:
        return checked_segment(start, start + duration)
    if 0 < duration < (end - start) / 500:  # SpeechBrain's start and stop count samples
        rate = round((end - start) / duration, -1)
        start, end = start / rate, end / rate
    return checked_segment(start, end)


def _seconds(cell: str) -> float:
    if not (match := _CLOCK.fullmatch(cell)) or match[4] in ("sample", "frame") or len(cell) > 40:
        raise InputError(f"'{cell}' is no time in seconds. Write 1.5 or 0:01.5, or rename the column.")
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups()[:3])
    return (3600 * hours + 60 * minutes + seconds) / (1000 if match[4] in ("ms", "milli") else 1)


def _channel(cell: str) -> int | None:
    if cell and not (cell.lower() in _CHANNEL_NAMES or re.fullmatch(r"[1-9]\d?", cell)):
        raise InputError(f"'{cell}' is no channel. Count channels from 1, or rename the column.")
    return _CHANNEL_NAMES.get(cell.lower()) or int(cell or 0) or None
