"""The one folder that holds downloads, compiled kernels and other things that are slow to make."""

import hashlib
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_dir

from subspace_asr.base.errors import InputError
from subspace_asr.base.files import digest_of, locked

_CHECKSUM_BYTES = 32
_said, _saying = {""}, threading.Lock()


@cache
def cache_folder() -> Path:
    """`$SUBSPACE_ASR_CACHE`, else the user's cache folder; a private temporary one if that is read-only."""
    usual = Path(os.environ.get("SUBSPACE_ASR_CACHE") or user_cache_dir("subspace-asr")).absolute()
    try:
        usual.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=usual).close()
    except OSError:
        return _private_temporary_folder()
    return usual


def cached_bytes(name: str, key: object, make: Callable[[], bytes], notice: str = "") -> bytes:
    """What `make` returns, made once for all processes that share the cache. `repr(key)` holds all that it depends on.

    One process makes it while the others wait, and each shows `notice`. The file starts with a checksum, so what a
    kill or a full disk leaves behind is made again. A cache that cannot be written costs only time.
    """
    try:
        path = cache_folder() / f"{name}-{digest_of([repr(key)])}"
        if content := _stored(path):
            return content
        _say_once(notice)
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        _say_not_kept(error)
        return make()
    with locked(path):
        if not (content := _stored(path)):
            content = make()
            try:
                path.write_bytes(_checksum(content) + content)
            except OSError as error:
                _say_not_kept(error)
    return content


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _stored(path: Path) -> bytes:
    """Nothing, if the file is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return b""
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if checksum == _checksum(content) else b""


def _say_not_kept(error: OSError) -> None:
    _say_once(f"warning: the cache cannot be written ({error.strerror}). Set SUBSPACE_ASR_CACHE to another folder.")


def _say_once(message: str) -> None:
    """On the process's own standard error: it is no part of the output of whichever call came first."""
    with _saying:
        is_new = message not in _said
        _said.add(message)
    if is_new and sys.__stderr__:
        with suppress(OSError):  # it may be a log on the same full disk
            print(message, file=sys.__stderr__, flush=True)


def _private_temporary_folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"subspace-asr-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():  # kernels are code: never load another user's
        raise InputError(f"{folder} belongs to another user. Set SUBSPACE_ASR_CACHE to a folder that you can write.")
    return folder
