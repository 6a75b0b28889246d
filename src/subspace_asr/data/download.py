"""Fetching public data into the cache."""

import logging
import shutil
import tarfile
import time
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from subspace_asr.base.cache import cache_folder
from subspace_asr.base.errors import InputError
from subspace_asr.base.files import PARTIAL, file_sha256, locked

Place = Callable[[PurePosixPath], str | None]  # from a member of an archive to its path, if it is wanted

_TIMEOUT_SECONDS = 5, 60  # to connect, and between packets
_WAITS_SECONDS, _LONGEST_WAIT = (0.5, 1, 2, 4), 60  # before each new try that follows one without progress
_WORTH_RETRYING = 408, 429, 500, 502, 503, 504
_LARGEST_MEMBER_BYTES = 100_000_000


def download(url: str, name: str, sha256: str | None, remedy: str) -> Path:
    """The cached file `name`, fetched from `url` if it is missing or damaged. `remedy` says how to do without.

    A download that broke off goes on from where it was, in this run or the next.
    """
    path = cache_folder() / "downloads" / name
    partial = path.with_name(name + PARTIAL)
    with _one_at_a_time():
        if not path.exists() or (sha256 and file_sha256(path) != sha256):
            logging.getLogger(__name__).info("Fetching %s", url)
            _fetch_with_retries(url, partial, remedy)
            if sha256 and file_sha256(partial) != sha256:
                partial.unlink()
                raise InputError(f"The download of {url} has the wrong checksum. Try again, or {remedy}")
            partial.replace(path)
    return path


def downloaded_folder(
    url: str, name: str, sha256: str | None, remedy: str, place: Place, check: Callable[[Path], object] = id
) -> Path:
    """The cached folder `name`, or else what `unpack` makes of a tar archive, which `check` sees and is not kept."""
    if not (folder := cache_folder() / "downloads" / name).exists():
        archive = download(url, f"{name}.tar.gz", sha256, remedy)
        try:
            check(archive)
            unpack(archive, folder, place)
        except InputError:  # after a full disk or an interrupt, it need not be fetched again
            archive.unlink()
            raise
        archive.unlink(missing_ok=True)
    return folder


def _one_at_a_time() -> Any:
    (cache_folder() / "downloads").mkdir(exist_ok=True)
    return locked(cache_folder() / "downloads.lock")


def _fetch_with_retries(url: str, partial: Path, remedy: str) -> None:
    import requests

    failures = most = 0
    while True:
        try:
            return _fetch_the_rest(url, partial)
        except requests.HTTPError as error:
            status, wait = error.response.status_code, error.response.headers.get("Retry-After", "")
            cause, again = (
                f"the server answered {status} {error.response.reason}. Try later, or",
                status in _WORTH_RETRYING,
            )
        except requests.RequestException as error:
            again, wait = partial.exists(), ""
            advice = "The same command goes on from there. Or" if again else "Without a network,"
            cause = f"the connection failed ({type(error).__name__}). {advice}"
        if partial.exists() and (size := partial.stat().st_size) > most:
            failures, most = 0, size
        if not again or failures == len(_WAITS_SECONDS):
            raise InputError(f"Could not download {url}: {cause} {remedy}")
        time.sleep(min(int(wait), _LONGEST_WAIT) if wait.isdecimal() else _WAITS_SECONDS[failures])
        failures += 1


def _fetch_the_rest(url: str, partial: Path) -> None:
    import requests
    from tqdm import tqdm

    held = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity", **({"Range": f"bytes={held}-"} if held else {})}
    with requests.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        if held and response.status_code == 416:  # there is no rest
            return
        response.raise_for_status()
        held *= response.status_code == 206  # else the server starts again
        total = held + int(length) if (length := response.headers.get("Content-Length")) else None
        with (
            partial.open("ab" if held else "wb") as file,
            tqdm(initial=held, total=total, unit="B", unit_scale=True) as bar,
        ):
            for block in response.iter_content(1 << 14):
                bar.update(file.write(block))


def unpack(archive: Path, target: Path, place: Place) -> None:
    """Make the folder `target` from the regular files of a tar archive for which `place` gives a relative path.

    Links, devices and paths that leave the folder are never written, and `target` appears only when complete.
    """
    folder = target.with_name(target.name + PARTIAL).resolve()
    with _one_at_a_time():
        if target.exists():
            return
        shutil.rmtree(folder, ignore_errors=True)  # of a run that was killed
        folder.mkdir()
        try:
            with tarfile.open(archive, "r|*") as members:
                for member in members:
                    if member.isfile() and (name := place(PurePosixPath(member.name))):
                        path = (folder / name).resolve()
                        if not path.is_relative_to(folder) or member.size > _LARGEST_MEMBER_BYTES:
                            raise tarfile.TarError(f"unsafe member {member.name}")
                        path.parent.mkdir(parents=True, exist_ok=True)
                        with path.open("wb") as file:
                            shutil.copyfileobj(members.extractfile(member), file)  # type: ignore[arg-type]
            folder.rename(target)
        except (tarfile.TarError, EOFError) as error:
            raise InputError(f"{archive} cannot be unpacked ({error}). Delete it and try again.") from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)
