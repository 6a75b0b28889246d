"""Audio from standard input, or from a pipe that is named on the command line."""

import shutil
import sys
import tempfile
from pathlib import Path

from subspace_asr.audio.reading import naming
from subspace_asr.audio.samples import Reading
from subspace_asr.base.errors import InputError
from subspace_asr.base.files import process_scratch


def as_file(source: str, reading: Reading) -> Path:
    """The path itself, or a temporary copy of "-" or of a pipe, since some formats keep their index at the end."""
    if source != "-" and not Path(source).is_fifo():
        return Path(source)
    if source == "-" and (not sys.stdin or sys.stdin.isatty()):
        raise InputError("'-' stands for audio on standard input, and there is none. Pipe some in, or name a file.")
    suffix = ".raw" if reading.raw_rate or reading.raw_coding else Path(source).suffix
    copy = Path(tempfile.mkdtemp(dir=process_scratch()), f"standard input{suffix}")
    with naming(copy), copy.open("wb") as file, sys.stdin.buffer if source == "-" else Path(source).open("rb") as pipe:
        shutil.copyfileobj(pipe, file)
    return copy
