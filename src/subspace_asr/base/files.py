"""Writing, locking and digesting files, such that an interrupted job leaves nothing that passes for a result."""

import fcntl
import hashlib
import os
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from subspace_asr.base.errors import InputError

JOBS_LOCK_VARIABLE = "SUBSPACE_ASR_JOBS_LOCK"  # names the lock that all jobs of a run share
PARTIAL = ".partial"
output_watchers: list[Callable[[Path, os.stat_result], None]] = []  # each is told of a file before it takes its place
_PROBE_BYTES = 1 << 16
_SHORT = 16  # hexadecimal digits


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds.

    A symbolic link stays one, and a file keeps its permissions.
    """
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    old = target.stat() if target.exists() else None
    if old and not stat.S_ISREG(old.st_mode):
        raise InputError(f"{path} exists and is not a plain file. Choose another output.")
    try:
        with _partial_file(target) as partial:
            if old:
                partial.chmod(stat.S_IMODE(old.st_mode) | stat.S_IRUSR | stat.S_IWUSR)
            yield partial
            if old:
                partial.chmod(stat.S_IMODE(old.st_mode))
            for note in output_watchers:
                note(target, partial.stat())
            partial.replace(target)
    except OSError as error:
        if error.errno and (not error.filename or str(error.filename).endswith(PARTIAL)):
            error.filename = str(path)
        raise


@contextmanager
def _partial_file(target: Path) -> Iterator[Path]:
    """Its name is the same in each run, so what a killed one left is used again. A lock tells of a living writer."""
    if not target.parent.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
    partial, descriptor = target.with_name(f".{target.name[-50:]}{PARTIAL}"), None
    with suppress(OSError):
        descriptor = None if partial.is_symlink() else hold_lock(partial, wait=False)
    try:
        if descriptor is None or not _is_at(descriptor, partial):
            partial = partial.with_suffix(f".{os.urandom(8).hex()}{PARTIAL}")
            partial.touch()
        try:
            yield partial
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def check_writable(path: Path) -> None:
    """Find a read-only or full folder before long work whose result goes to `path`."""
    folder = next(filter(os.path.exists, Path(os.path.realpath(path)).parents))
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(_PROBE_BYTES))
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}. Choose another place.") from None


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, all of it or none."""
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def hold_lock(path: Path, *, shared: bool = False, wait: bool = True) -> int | None:
    """Lock `path` until the descriptor that is returned is closed. None means that another process holds it.

    Raises OSError on a file system without locks.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except OSError as error:
        os.close(descriptor)
        if isinstance(error, BlockingIOError):
            return None
        raise
    return descriptor


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for `path`, and hold it during the block. Without locks on its file system, go ahead."""
    try:
        descriptor = hold_lock(path)
    except OSError:
        descriptor = None
    try:
        yield
    finally:
        if descriptor is not None:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough if a fork holds the file too
            os.close(descriptor)


def digest_of(parts: Iterable[str]) -> str:
    """A short digest of some texts, in their order."""
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()[:_SHORT]


def file_sha256(path: Path) -> str:
    """What `sha256sum` prints for the file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_state(path: Path) -> str:
    """A short digest of the contents, or nothing for a file that is gone."""
    try:
        return file_sha256(path)[:_SHORT]
    except OSError:
        return ""


def process_scratch() -> Path:
    """A folder that lasts until the process ends."""
    return Path(_scratch().name)


@cache
def _scratch() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="subspace-asr-")
