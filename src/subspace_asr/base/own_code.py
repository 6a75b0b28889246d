"""A user's function: loading it, calling it, explaining its faults, and noting the files that it reads."""

import importlib.util
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from msgspec import json

from subspace_asr.base.cache import cache_folder
from subspace_asr.base.errors import InputError
from subspace_asr.base.files import digest_of, file_state, write_text
from subspace_asr.base.process import make_safe_for_other_code
from subspace_asr.base.source_digest import PACKAGE

RECEIPTS_VARIABLE = "SUBSPACE_ASR_RECEIPTS"  # names the folder in which a run collects what was read
_ONE_AT_A_TIME = threading.RLock()  # a user's function may keep state
_NOT_THE_USERS = sys.prefix, sys.base_prefix, str(PACKAGE), "/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share"
_START = time.time()


def check_name(function: str) -> None:
    home, _, name = function.rpartition(":")
    if not home or not name.isidentifier():
        raise ValueError("write 'function' as file.py:name or module:name")


def receipts_key(function: str, options: Mapping[str, Any]) -> str:
    """A name for the folder of a function's receipts."""
    return digest_of([json.encode([function, options]).decode()])


def load_function(title: str, function: str, options: Mapping[str, Any]) -> Callable[[Any, int], Any]:
    """The function "file.py:name" or "module:name" of audio and its rate, for any thread. Messages call it `title`."""
    make_safe_for_other_code()
    home, _, name = function.rpartition(":")
    if receipts := os.environ.get(RECEIPTS_VARIABLE):
        _note_reads(Path(receipts, receipts_key(function, options)))
    try:
        own = getattr(_module(home), name, None)
    except (Exception, SystemExit) as error:
        hint = " In a package, name it as package.module:name." if "relative import" in str(error) else ""
        raise InputError(f"{title} cannot be loaded: {_cause(error)}{hint}") from error
    if not callable(own):
        raise InputError(f"{title} cannot be loaded: {home} has no function '{name}'.")

    def call(audio: Any, rate: int) -> Any:
        try:
            with _ONE_AT_A_TIME:
                return _detached(own(audio, rate, **options))
        except (Exception, SystemExit) as error:
            raise InputError(f"{title} failed: {_cause(error)}") from error

    return call


def _detached(result: Any) -> Any:
    """Arrays and tensors as copies in NumPy, since the function may fill its own buffer again."""
    import numpy as np

    if isinstance(result, list):
        return [_detached(each) for each in result]
    return np.asarray(result).copy() if hasattr(result, "__array__") else result


def _module(home: str) -> ModuleType:
    """A module by name or by path. As for a script, the modules beside it can be imported."""
    path = Path(home).expanduser().absolute()
    is_file = path.suffix == ".py"
    if (folder := str(path.parent if is_file else Path.cwd())) not in sys.path:
        sys.path.append(folder)  # last, so that a file named like a library does not hide it
    sys.dont_write_bytecode = True  # Python's cache misses an edit of equal length within a second
    if not is_file:
        return importlib.import_module(home)
    spec = importlib.util.spec_from_file_location("own_code", path)
    assert spec
    module = sys.modules["own_code"] = importlib.util.module_from_spec(spec)
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _cause(error: BaseException) -> str:
    """The exception, and the line of the user's own function that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if frame.filename != __file__ and "importlib" not in frame.filename]
    own_file = [frame for frame in theirs if frame.filename == theirs[0].filename]
    where = f" ({own_file[-1].filename}:{own_file[-1].lineno})" if own_file else ""
    return f"{type(error).__name__}: {error}{where}. Correct it, and run again."


@cache
def _note_reads(folder: Path) -> None:
    """From now on, leave a receipt in `folder` for each of the user's files that any thread opens or imports."""
    seen = set()
    ours = [*map(Path, _NOT_THE_USERS), cache_folder(), folder.parents[2], Path(".snakemake").absolute()]

    def hear(event: str, arguments: tuple) -> None:
        if event == "open" and not isinstance(arguments[0], int) and (name := os.fsdecode(arguments[0])) not in seen:
            seen.add(name)
            path = Path(name).absolute()
            with suppress(ValueError):  # it is no bytecode of a module
                path = Path(source_from_cache(str(path)))
            if not arguments[2] & os.O_WRONLY and not any(map(path.is_relative_to, ours)):
                _leave_receipt(folder, path)

    sys.addaudithook(hear)


def _leave_receipt(folder: Path, path: Path) -> None:
    """The receipt's name holds the digest, and its text the path. A file newer than the job is its scratch."""
    if "site-packages" not in path.parts and path.is_file() and path.stat().st_ctime < _START:
        shown = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
        text = os.fsencode(shown).decode(errors="replace")
        write_text(folder / f"{file_state(path)}.{digest_of([shown])}.receipt", text)
