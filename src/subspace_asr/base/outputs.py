"""Which files a command wrote itself, and may therefore replace.

The cache has a list for each folder. A file that was edited, moved or copied since then is the user's.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from subspace_asr.base.cache import cache_folder
from subspace_asr.base.errors import InputError
from subspace_asr.base.files import digest_of, output_watchers

_LONGEST_NAME = 200  # bytes


class OwnOutputs:
    """Those of one command, such as "enhance"."""

    def __init__(self, command: str) -> None:
        self._folder = cache_folder() / "outputs" / command
        self._lists: dict[Path, Path] = {}
        self._entries: dict[Path, set[str]] = {}

    def __contains__(self, path: Path) -> bool:
        path = Path(os.path.realpath(path))
        if path.parent not in self._entries:
            listed = self._list_of(path.parent)
            self._entries[path.parent] = set(listed.read_text().split()) if listed.exists() else set()
        return path.exists() and _entry(path, path.stat()) in self._entries[path.parent]

    def check(self, paths: Iterable[Path], remedy: str) -> None:
        """Refuse to go on if any of the paths holds a file of the user's."""
        if theirs := [path for path in paths if path.exists() and path not in self]:
            more = f" and {len(theirs) - 1} more files" if theirs[1:] else ""
            cause = f"{theirs[0]}{more} would be replaced, and did not come from `{self._folder.name}`."
            raise InputError(f"{cause} {remedy}, or pass --overwrite.")

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Add each file that the block writes."""
        output_watchers.append(self._add)
        try:
            yield
        finally:
            output_watchers.remove(self._add)

    def _add(self, path: Path, state: os.stat_result) -> None:
        self._entries.clear()
        with suppress(OSError), self._list_of(path.parent).open("a") as file:  # else it will need --overwrite
            file.write(f"{_entry(path, state)}\n")

    def _list_of(self, folder: Path) -> Path:
        if folder not in self._lists:
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
            self._lists[folder] = self._folder / digest_of([os.path.realpath(folder)])
        return self._lists[folder]


def _entry(path: Path, state: os.stat_result) -> str:
    return digest_of([path.name, str(state.st_size), str(state.st_mtime_ns)])


class FileNames:
    """A file for each id. An id may hold '/' or be too long for a name, and some file systems ignore case."""

    def __init__(self, folder: Path, suffix: str) -> None:
        self._folder, self._suffix = folder, suffix
        self._taken: set[str] = set()

    def __call__(self, key: str) -> Path:
        name = re.sub(r"[^\w-]", "_", key)
        if len(text := name.encode()) > _LONGEST_NAME:  # the speaker comes first, and the condition last
            name = (text[: _LONGEST_NAME // 4] + b"--" + text[-3 * _LONGEST_NAME // 4 :]).decode(errors="ignore")
        if name.lower() in self._taken:
            name += f".{len(self._taken)}"
        self._taken.add(name.lower())
        return self._folder / f"{name}{self._suffix}"
