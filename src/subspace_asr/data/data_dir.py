"""Kaldi data directories, the one contract between stages: wav.scp, text, utt2spk, spk2utt and maybe segments."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from subspace_asr.base.errors import Faults, InputError
from subspace_asr.base.files import write_text
from subspace_asr.data.tables import Row, read_rows, read_table, write_table
from subspace_asr.data.utterances import NO_SPEAKER, Label, Utterance, as_id, as_words

Needed = Literal["audio", "words", "both"]  # of each utterance: to recognise it, to score it, or to learn from it
_DATA_ROOT = re.compile(r"^(?:\$\w+|\{\w+\})/")  # SpeechBrain's placeholder
_ARCHIVED = re.compile(r"(.+):(\d{1,15})")


def located(name: str, folder: Path) -> Path:
    """The file that a table in `folder` means: a relative path starts there, or else, as in Kaldi, where we run."""
    if name.startswith("/") and "\\" not in name:  # as in every table that a stage wrote
        return Path(name)
    plain = _DATA_ROOT.sub("", name.replace("\\", "/"))
    places = name, plain, f"clips/{plain}"  # the last is Common Voice's
    candidates = [*(str(folder / place) for place in places), os.path.expanduser(name)]  # noqa: PTH111
    return Path(next(filter(os.path.isfile, candidates), candidates[0]))  # these two never raise, unlike Path's


def is_data_dir(path: Path) -> bool:
    """Whether `path` is meant as a Kaldi data directory."""
    return any((path / name).is_file() for name in ("wav.scp", "utt2spk", "text"))


def read_transcripts(path: Path) -> dict[str, tuple[str, ...]]:
    """A Kaldi `text` file: id to words."""
    return {key: as_words(words) for key, words in read_table(path).items()}


def write_transcripts(path: Path, transcripts: dict[str, tuple[str, ...]]) -> None:
    """Write a Kaldi `text` file."""
    write_table(path, {key: " ".join(words) for key, words in transcripts.items()})


def write_trn(path: Path, transcripts: dict[str, tuple[str, ...]]) -> None:
    """In NIST's format, for sclite."""
    write_text(path, "".join(" ".join([*words, f"({key})\n"]) for key, words in transcripts.items()))


def read_data_dir(folder: Path) -> list[Utterance]:
    """The utterances of a data directory that a stage wrote, sorted by id. For a user's, see `sources.read_data`."""
    with Faults() as faults:
        utterances = parse_data_dir(folder, faults)
    return utterances


def parse_data_dir(folder: Path, faults: Faults, needed: Needed = "both") -> list[Utterance]:
    """The utterances by id, without opening their audio. Only the tables that are `needed` must exist."""
    tables: dict[str, dict[str, Row]] = {}
    required = {"audio": ["wav.scp"], "words": ["text"], "both": ["wav.scp", "text"]}[needed]
    for name in ("wav.scp", "segments") if needed == "audio" else ("wav.scp", "segments", "text", "utt2spk"):
        if name in required or (folder / name).exists():
            with faults.noting():
                tables[name] = read_rows(folder / name, faults)
    recordings = (tables.pop if "segments" in tables else tables.get)("wav.scp", None) or {}
    places = {key: _place(row.value, folder) for key, row in recordings.items()}
    if needed == "words":  # a reference may be empty, or lack its audio
        files, rows = (
            {} if "segments" in tables else {key: path for key, (path, _) in places.items()},
            tables.get("text", {}).items(),
        )
        return [Utterance(Label(key, NO_SPEAKER, as_words(row.value)), files.get(key, folder)) for key, row in rows]
    _check_tables(folder, tables, faults)
    texts, speakers, utterances = tables.get("text", {}), tables.get("utt2spk", {}), []
    for key, row in sorted(tables.get("segments", recordings).items()):
        speaker = as_id(speakers[key].value) if key in speakers else NO_SPEAKER
        label = Label(key, speaker, as_words(texts[key].value) if key in texts else ())
        try:
            name, segment, channel = _segment(row.value, recordings) if "segments" in tables else (key, None, None)
        except InputError as error:
            faults.add(row.where, str(error))
            continue
        source, origin = recordings[name]
        if source:
            command = source[:-1] if source.endswith("|") else ""
            (path, offset), where = places[name], row.where if segment else ""
            utterances.append(Utterance(label, path, segment, command, offset, channel, origin, where))
        elif segment:
            faults.add(origin, f"nothing follows the id '{name}'. Complete the line.")
    return utterances


def _place(entry: str, folder: Path) -> tuple[Path, int | None]:
    """The file of an entry of wav.scp, and the byte in "wav.ark:3"."""
    if (archived := _ARCHIVED.fullmatch(entry)) and not os.path.isfile(located(entry, folder)):  # noqa: PTH113
        return located(archived[1], folder), int(archived[2])
    return located(entry, folder), None


def _check_tables(folder: Path, tables: dict[str, dict[str, Row]], faults: Faults) -> None:
    """Each table must have a value for every id of the others. Only a transcript may be empty."""
    places = {key: row.where for rows in reversed(tables.values()) for key, row in rows.items()}
    for name, rows in tables.items():
        for key, where in places.items():
            if key not in rows:
                faults.add(where, f"the id '{key}' is missing from {folder / name}. Add it there, or remove it here.")
            elif not rows[key].value and name != "text":
                faults.add(rows[key].where, f"nothing follows the id '{key}'. Complete the line.")


def _segment(value: str, recordings: dict[str, Row]) -> tuple[str, tuple[float, float], int | None]:
    """The recording, the times and the channel of a line of `segments`. Kaldi counts channels from 0."""
    try:
        name, start, end, *rest = value.split()
        (channel,) = [1 + ("AB".index(text) if text in ("A", "B") else max(-1, int(text))) for text in rest] or [0]
        segment = checked_segment(float(start), float(end))
    except ValueError:
        raise InputError(
            f"'{value}' is not <recording> <start> <end> [<channel>]. Write seconds as 1.5, say."
        ) from None
    if name not in recordings:
        raise InputError(f"the recording '{name}' is missing from wav.scp. Add it there, or remove it here.")
    return name, segment, channel or None


def checked_segment(start: float, end: float) -> tuple[float, float]:
    """An end of -1, the recording's, becomes infinity."""
    end = math.inf if end == -1 else end
    if not 0 <= start < end:
        raise InputError(f"a segment cannot run from {start:g} to {end:g} s. Correct the times.")
    return start, end


def write_data_dir(folder: Path, utterances: Sequence[Utterance]) -> None:
    """Write the tables, with absolute audio paths. Either all utterances have a segment or none has."""
    recordings, segments = {}, {}
    names: dict[Path, str] = {}
    for utterance in utterances:
        name = utterance.label.id
        if utterance.segment:
            name = names.setdefault(utterance.path, f"recording{len(names):06d}")
            segments[utterance.label.id] = f"{name} {utterance.segment[0]:.7f} {utterance.segment[1]:.7f}"
        recordings[name] = str(utterance.path.absolute())
    if segments:
        write_table(folder / "segments", segments)
    write_table(folder / "wav.scp", recordings)
    write_labels(folder, [utterance.label for utterance in utterances])


def write_labels(folder: Path, labels: Sequence[Label]) -> None:
    """Write utt2spk, spk2utt and text."""
    ids = defaultdict(list)
    for label in labels:
        ids[label.speaker].append(label.id)
    write_table(folder / "utt2spk", {label.id: label.speaker for label in labels})
    write_table(folder / "spk2utt", {speaker: " ".join(sorted(keys)) for speaker, keys in ids.items()})
    write_transcripts(folder / "text", {label.id: label.words for label in labels})
