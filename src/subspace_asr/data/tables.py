"""Kaldi's text tables: one "<key> <value>" a line."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from subspace_asr.base.errors import Faults, InputError
from subspace_asr.base.files import write_text

_MOST_CHARACTERS = 1_000_000_000


class Row(NamedTuple):
    """The value of a key, and its "<file>:<line>"."""

    value: str
    where: str


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark. A .gz file is unpacked."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(_MOST_CHARACTERS + 1)
    except gzip.BadGzipFile, zlib.error, EOFError:
        raise InputError(f"{path}: it cannot be unpacked. Copy it again.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.")
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"{path}: it holds over {_MOST_CHARACTERS:,} characters. Keep a part of it.")
    return text


def read_rows(path: Path, faults: Faults) -> dict[str, Row]:
    """Key to row, in any order of lines. A value may be empty or hold spaces."""
    rows: dict[str, Row] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if fields := line.split(maxsplit=1):
            row = Row("".join(fields[1:]).strip(), f"{path}:{number}")
            if (first := rows.setdefault(fields[0], row)) is not row:
                faults.add(row.where, f"the id '{fields[0]}' is there twice, first at {first.where}. Keep one line.")
    return rows


def read_table(path: Path) -> dict[str, str]:
    """Key to value."""
    rows = [fields for line in read_text(path).split("\n") if (fields := line.strip().split(maxsplit=1))]
    table = {fields[0]: "".join(fields[1:]) for fields in rows}
    if len(table) < len(rows):
        with Faults() as faults:
            read_rows(path, faults)  # it names the lines, which takes three times as long
    return table


def write_table(path: Path, table: Mapping[str, str]) -> None:
    """Write in Kaldi's order, that of `LC_ALL=C sort`."""
    write_text(path, "".join(f"{key} {table[key]}".rstrip() + "\n" for key in sorted(table)))


def write_tsv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a tab-separated table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerow(header)
    writer.writerows([f"'{cell}" if _is_formula(cell) else cell for cell in row] for row in rows)
    write_text(path, text.getvalue())


def _is_formula(cell: object) -> bool:
    return isinstance(cell, str) and cell.startswith(("=", "+", "-", "@"))
