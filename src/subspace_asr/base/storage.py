"""Files that users keep: NumPy archives with a JSON header and a format version, and no pickle."""

import json
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.lib import format as npy

from subspace_asr.base.errors import InputError
from subspace_asr.base.files import replacing

_MOST_BYTES = 1 << 31
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, tokenize.TokenError, SyntaxError),
    *(LookupError, TypeError, ValueError, AttributeError, ArithmeticError),
)


def store(path: Path, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Write `arrays` and a header, whose settings are spelt out so that later defaults cannot change them."""
    text = msgspec.json.encode({"kind": kind, "format_version": version, **header}).decode()
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez(file, header=np.array(text), **arrays)


@contextmanager
def stored(path: Path, kind: str, newest_version: int) -> Iterator[tuple[dict[str, Any], Mapping[str, np.ndarray]]]:
    """Yield the header and the arrays. A missing or malformed entry is reported as damage to the file."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            _check_sizes(arrays.zip)
            header = json.loads(str(arrays["header"]))
            if header["kind"] != kind:
                raise InputError(f"it is a {header['kind']} file, not a {kind} file. Pass the right file.")
            if header["format_version"] > newest_version:
                raise InputError(f"its format version, {header['format_version']}, is too new. Upgrade subspace-asr.")
            try:
                with np.errstate(all="ignore"):
                    yield header, arrays
            except InputError as error:
                raise ValueError(str(error).rstrip(".")) from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except _DAMAGE as error:
        raise InputError(f"{path}: not a {kind} file, or a damaged one ({error}). Copy or make it again.") from None


def _check_sizes(archive: Any) -> None:
    """NumPy makes room for an array as large as its header says, before it reads any."""
    if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
        raise ValueError("it is far too large")
    for member in archive.infolist():
        with archive.open(member) as file:
            is_first = npy.read_magic(file) == (1, 0)
            shape, _, dtype = npy.read_array_header_1_0(file) if is_first else npy.read_array_header_2_0(file)
        if math.prod(shape) * max(1, dtype.itemsize) > member.file_size:
            raise ValueError(f"{member.filename} is shorter than its header says")


def require(condition: object, fault: str) -> None:
    """A check on what is read within `stored`."""
    if not condition:
        raise ValueError(fault)


def as_array(text: str) -> np.ndarray:
    """A long text as bytes of UTF-8, which is a quarter of NumPy's own size for it."""
    return np.frombuffer(text.encode(), np.uint8)


def as_text(array: np.ndarray) -> str:
    return array.tobytes().decode()
