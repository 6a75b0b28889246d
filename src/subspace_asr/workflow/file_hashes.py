"""Content digests of many files, with a cache so that an unchanged file is read only once."""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from subspace_asr.base.cache import cache_folder
from subspace_asr.base.files import digest_of, file_state, write_text

_MIN_CACHED_AGE_NS = 2_000_000_000  # a newer file may change again within the resolution of its timestamp


def hash_files(files: Iterable[Path], root: Path, cache_key: str = "", *, include_directories: bool = True) -> str:
    """Return a digest of the names and contents of `files`. A file is read only if its size, times or inode changed.

    Names are relative to `root`, or are base names without `include_directories`. `cache_key` separates the cache
    entries of different file sets under one `root`.
    """
    cache_file = cache_folder() / "digests" / digest_of([str(root.absolute() / cache_key)])
    cached_digests: dict[str, str] = {}
    with suppress(OSError, ValueError):
        cached_digests = json.loads(cache_file.read_bytes())
    stable_digests = {}
    listing = []
    for file in filter(os.path.isfile, files):
        status = file.stat()
        name = get_relative_name(file, root)
        key = f"{name} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        digest = cached_digests.get(key) or file_state(file)
        listing += [name if include_directories else file.name, digest]
        if time.time_ns() - status.st_ctime_ns > _MIN_CACHED_AGE_NS:
            stable_digests[key] = digest
    if stable_digests != cached_digests:
        with suppress(OSError):  # a full cache only costs time
            write_text(cache_file, json.dumps(stable_digests))
    return digest_of(listing)


def get_relative_name(file: Path, root: Path) -> str:
    """Return `os.path.relpath(file, root)`, which is too slow for a whole corpus without the prefix test."""
    prefix = f"{root}{os.sep}"
    return str(file).removeprefix(prefix) if str(file).startswith(prefix) else os.path.relpath(file, root)
