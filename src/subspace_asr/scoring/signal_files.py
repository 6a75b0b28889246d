"""The measures of processed recordings against clean ones, which a user has as files."""

import logging
from pathlib import Path

import numpy as np

from subspace_asr.audio.folders import required_audio_files
from subspace_asr.audio.reading import open_audio, read_mono
from subspace_asr.base.errors import Faults, InputError, some_of
from subspace_asr.base.parallel import attempt, in_processes
from subspace_asr.base.progress import progress
from subspace_asr.scoring.signal_measures import Reference, advanced, delay_of

LONGEST_SECONDS = 600
_SPARE_SECONDS = 0.1  # by which a codec or a framing may change the length

log = logging.getLogger(__name__)


def measure_files(clean: Path, processed: Path) -> dict[str, list[float]]:
    """SIGNAL_MEASURES by name, for two files, or for the files of two folders that share a path up to its suffix."""
    pairs = _pairs(clean, processed) if clean.is_dir() or processed.is_dir() else {processed.name: (clean, processed)}
    results, rates, resized, shifted = {}, set[int](), list[str](), list[str]()
    with Faults() as faults:
        found = in_processes(lambda pair: attempt(_measured, *pair), pairs.values(), len(pairs))
        for name, result in zip(pairs, progress(found, "Measuring", "file", len(pairs)), strict=True):
            if isinstance(result, InputError):
                faults.add("", str(result))
            else:
                results[name], rate, is_resized, delay = result
                rates, resized = rates | {rate}, resized + [name] * is_resized
                shifted += [f"{name} ({1000 * delay / rate:+.1f} ms)"] * bool(delay)
    if shifted:
        log.warning("These are delayed, and were moved into step with their clean files: %s", some_of(shifted))
    if resized:
        log.warning("These were cut or filled to the length of their clean files: %s", some_of(resized))
    if len(rates) > 1:
        log.warning("The clean files have several sample rates, whose scores are not on one scale.")
    return results


def _measured(clean: Path, processed: Path) -> tuple[list[float], int, bool, int]:
    with open_audio(clean, longest=LONGEST_SECONDS) as (header, _):
        rate = header.rate
    x, y = (read_mono(path, rate, longest=LONGEST_SECONDS) for path in (clean, processed))
    if not np.ptp(x):
        raise InputError(f"{clean}: it is silent, so nothing can be measured against it. Leave it out.")
    delay = delay_of(x, y, rate)
    return Reference(x, rate)(advanced(y, delay)), rate, abs(len(x) - len(y)) > _SPARE_SECONDS * rate, delay


def _pairs(clean: Path, processed: Path) -> dict[str, tuple[Path, Path]]:
    """Every file must have its partner, or the mean would silently be that of another set."""
    named = dict[str, Path](), dict[str, Path]()
    with Faults() as faults:
        for folder, paths in zip((clean, processed), named, strict=True):
            for path in required_audio_files(folder, "the quality of signals"):
                if (other := paths.setdefault(path.relative_to(folder).with_suffix("").as_posix(), path)) != path:
                    faults.add(path, f"{other.name} has the same name. Keep one of them.")
        for own, others, folder in (named[0], named[1], processed), (named[1], named[0], clean):
            for name in sorted(own.keys() - others.keys()):
                faults.add(own[name], f"{folder} has no file of that name. Add one, or remove this.")
    return {name: (path, named[1][name]) for name, path in named[0].items()}
