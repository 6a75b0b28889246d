"""The rows of a manifest, from CSV, TSV, JSON or JSON Lines, under our names for their columns."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from subspace_asr.base.errors import Faults, InputError
from subspace_asr.data.tables import read_text

Record = tuple[str, dict[str, str]]  # "<file>:<line>", and the cells
_TIME = r"(?:_?time)?(?:_?(?:in_)?(?:s|secs?|seconds|ss_msec|ms|msecs?|milliseconds|samples?|frames?))?"
_HEADINGS = {  # of several that are present, the first counts
    "path": "path file filename file_name file_path filepath audio wav wav_filename audio_filepath audio_path "
    "audio_file wav_path wav_file",
    "text": "text transcript transcription sentence words word wrd label",
    "speaker": "speaker speaker_id speaker_name speakers spk spk_id spkid client_id",
    "split": "split set subset",
    "id": "id utt_id utterance_id",
    "channel": "channel",
    "start": f"(?:seg(?:ment)?_?|t_?|time_?)?(?:start|begin){_TIME} onset{_TIME} tmin from{_TIME} offset{_TIME}",
    "end": f"(?:seg(?:ment)?_?|t_?|time_?)?(?:end|stop){_TIME} tmax to{_TIME}",
    "duration": f"duration{_TIME} dur length",
}
_TITLE_ROWS = 50
_FILE_NAME = re.compile(r".+\.[A-Za-z]\w{1,3}")


def is_manifest(path: Path) -> bool:
    """By its name."""
    return path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv", ".jsonl", ".json"))


def read_records(path: Path, faults: Faults, needed: set[str]) -> Iterator[Record]:
    """Each row, with at least the `needed` columns. A time is followed by the unit that its heading names, if any."""
    text = read_text(path)
    if re.match(r'\s*(?:\[\s*)?\{\s*"', text):
        return _json_records(path, text, faults, needed)
    return _table_records(path, io.StringIO(text).readlines(), faults, needed)


def _heading(cell: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", cell.lower()))


def _columns(headings: list[str]) -> dict[str, int]:
    """The place of each of our columns."""
    columns: dict[str, int] = {}
    onsets = any(heading.startswith("onset") for heading in headings)  # an offset is then an end
    for column, patterns in _HEADINGS.items():
        for pattern in patterns.split() + [f"offset{_TIME}"] * (column == "end" and onsets):
            if found := [place for place, heading in enumerate(headings) if re.fullmatch(pattern, heading)]:
                columns.setdefault(column, found[0])
    if {"from", "to"} & {headings[place] for place in columns.values()} and not {"from", "to"} <= set(headings):
        return {column: place for column, place in columns.items() if headings[place] not in ("from", "to")}
    return columns


def _named(columns: dict[str, int], headings: list[str], cells: list[str]) -> dict[str, str]:
    record = {column: cells[place] for column, place in columns.items()}
    for column in record.keys() & {"start", "end", "duration"}:
        if record[column] and (unit := re.search(r"(?<!ss_)(ms|milli|sample|frame)", headings[columns[column]])):
            record[column] += f" {unit[1]}"
    return record


def _table_records(path: Path, lines: list[str], faults: Faults, needed: set[str]) -> Iterator[Record]:
    number, delimiter, headings = _find_header(path, lines, needed)
    columns, width = _columns(headings), max(place for place, heading in enumerate(headings, 1) if heading)
    if doubled := [headings[place] for place in columns.values() if headings.count(headings[place]) > 1]:
        raise InputError(f"{path}:{number}: two columns are named '{doubled[0]}'. Rename or remove one.")
    while number < len(lines):
        where, (row, count) = f"{path}:{number + 1}", _next_row(lines, number, delimiter, columns["path"])
        cells, number = [cell.strip() for cell in row] + [""] * width, number + count
        if any(cells[width:]):
            faults.add(where, f"more cells than the header has. Put quotes around text that holds {delimiter!r}.")
        elif "text" in needed and any(cells) and len(row) <= columns["text"]:
            faults.add(where, f"the row ends before its text. Add that, or a {delimiter!r} if no word is said.")
        elif any(cells) and _heading(cells[columns["path"]]) != headings[columns["path"]]:
            yield where, _named(columns, headings, cells)


def _next_row(lines: list[str], first: int, delimiter: str, path_column: int) -> tuple[list[str], int]:
    """The cells, and the lines that they take. A quotation mark that would swallow another file's row is plain text."""

    def plain(number: int) -> list[str]:
        return lines[number].rstrip("\n").split(delimiter)

    def names_a_file(number: int) -> bool:
        return any(_FILE_NAME.fullmatch(cell.strip(' "')) for cell in plain(number)[path_column : path_column + 1])

    def own_lines() -> Iterator[str]:
        files = 0
        for number in range(first, min(len(lines), first + _TITLE_ROWS)):
            if number > first and (files := (files or names_a_file(first)) + names_a_file(number)) > 1:
                return
            yield lines[number]

    reader = csv.reader(own_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return [cell.strip().strip('"') for cell in plain(first)], 1


def _find_header(path: Path, lines: list[str], needed: set[str]) -> tuple[int, str, list[str]]:
    """The line number, the delimiter and the headings of the first row that names the `needed` columns."""
    for number, line in enumerate(lines[:_TITLE_ROWS], 1):
        for delimiter in ",\t;|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            if needed <= _columns(headings := list(map(_heading, cells))).keys():
                return number, delimiter, headings
    raise InputError(
        f"{path}:1: no row names the columns 'path' and 'text'. Add a header such as path,text,speaker, "
        "or pass a Kaldi data directory or a folder with one subfolder a word."
    )


def json_objects(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    """Each value of a JSON text that may hold many, such as one a line, and its place."""
    decoder, at, line = json.JSONDecoder(), 0, 1
    while first := re.compile(r"\S").search(text, at):
        line += text.count("\n", at, first.start())
        try:
            value, at = decoder.raw_decode(text, first.start())
        except (ValueError, RecursionError) as error:
            where = f"{path}:{getattr(error, 'lineno', line)}"
            raise InputError(f"{where}: not valid JSON ({getattr(error, 'msg', error)}). Correct it.") from None
        yield f"{path}:{line}", value
        line += text.count("\n", first.start(), at)


def _json_records(path: Path, text: str, faults: Faults, needed: set[str]) -> Iterator[Record]:
    layouts: dict[tuple[str, ...], tuple[dict[str, int], list[str]]] = {}
    for place, value in json_objects(path, text):
        try:
            entries = [(where, row) for where, entry in _entries(place, value) for row in _rows(entry)]
        except LookupError, TypeError, AttributeError, ValueError, OverflowError:
            faults.add(place, "it is neither a row nor a plain cut of Lhotse. Give each entry a 'path' and a 'text'.")
            continue
        for where, row in entries:
            if (keys := tuple(row)) not in layouts:
                layouts[keys] = _columns(headings := list(map(_heading, keys))), headings
            record = _named(*layouts[keys], list(map(_cell, row.values())))
            if missing := needed - record.keys():
                faults.add(where, f"it has no '{min(missing)}'. Add one, or remove the entry.")
            else:
                yield where, record | ({"command": str(row["(command)"])} if "(command)" in row else {})


def _cell(value: object) -> str:
    text = " ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return text.replace("\0", " ").encode(errors="replace").decode().strip()


def _entries(where: str, value: Any) -> Iterable[tuple[str, dict[str, Any]]]:
    """One row, a list of them, or SpeechBrain's rows by their ids."""
    if isinstance(value, list):
        return [(f"{where} (entry {number})", entry) for number, entry in enumerate(value, 1)]
    if all(isinstance(entry, dict) for entry in value.values()):
        return [(f"{where} ({key})", {"id": key, **entry}) for key, entry in value.items()]
    return [(where, value)]


def _rows(entry: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The entry itself, or a row for each supervision of a cut of Lhotse, whose times count from the cut's start."""
    if "supervisions" not in entry and "tracks" not in entry:
        yield {
            key: value["path"] if key == "audio" and isinstance(value, dict) else value for key, value in entry.items()
        }
        return
    if entry["recording"].get("transforms"):
        raise ValueError
    for spoken in entry["supervisions"] or [{"id": entry["id"], "start": 0, "duration": entry["duration"]}]:
        channel = spoken.get("channel", entry.get("channel", 0))
        first, *more = channel if isinstance(channel, list) else [channel]
        [source] = [each for each in entry["recording"]["sources"] if first in each["channels"]]
        yield {
            **{key: spoken[key] for key in ("id", "text", "speaker", "duration") if spoken.get(key) is not None},
            "path": source["source"],
            "start": max(0.0, entry["start"] + spoken["start"]),
            "channel": None if more or len(source["channels"]) == 1 else source["channels"].index(first) + 1,
            **({"(command)": source["source"]} if source["type"] == "command" else {}),
        }
