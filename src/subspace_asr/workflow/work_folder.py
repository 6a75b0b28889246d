"""Taking over `work/<recipe>` safely, from a run that died or after a move, and explaining a run that failed."""

import json
import os
import sys
import uuid
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from subspace_asr.audio.folders import RUN_STATE
from subspace_asr.base.errors import BAD_INPUT, CRASH, INTERRUPTED, InputError
from subspace_asr.base.files import JOBS_LOCK_VARIABLE, hold_lock, write_text

_LAST_LINES = 12  # of a crashed job's log
_SNAKEMAKE = Path(".snakemake")


def records_stamp(work: Path) -> Path:
    """The first jobs' input. It is renewed, so that all reruns, if Snakemake's records of `work` are lost."""
    if not (stamp := _SNAKEMAKE / "subspace-asr" / work.name).exists():
        write_text(stamp, "")
    return stamp


def take_over(work: Path) -> None:
    """Become the one run in `work` until this process ends, and clear up after a run that was killed."""
    state = work / RUN_STATE
    state.mkdir(parents=True, exist_ok=True)
    try:
        if hold_lock(state / "run.lock", wait=False) is None:
            raise InputError(f"Another run is at work in {work.absolute()}. Wait for it, or pass --directory DIR.")
    except OSError:
        pass  # without locks a dead run looks like a live one, so Snakemake's own lock must stay
    else:
        _outlast_earlier_jobs(state)
        _clear_dead_locks(work)
        os.environ[JOBS_LOCK_VARIABLE] = str((state / "jobs.lock").absolute())
    _follow_move(work, state / "location")
    if _lost_its_audio(work):
        write_text(records_stamp(work), uuid.uuid4().hex)


def has_sound_tables(work: Path) -> bool:
    """Whether the paths in another run's Kaldi tables still hold, as `take_over` would see to for its own."""
    return (work / RUN_STATE / "location").read_text(encoding="utf-8") == _here() and not _lost_its_audio(work)


def freeze(work: Path, config: Mapping[str, Any]) -> Path:
    """Store the settings of this run for its jobs on other nodes, which read the Snakefile again."""
    path = work / RUN_STATE / f"{uuid.uuid4().hex}.json"
    write_text(path, json.dumps(config, default=str))
    return path


def thaw(path: Path) -> dict[str, Any]:
    """The settings that `freeze` stored. A job of a run that another has replaced stops here, and touches nothing."""
    with suppress(OSError):
        hold_lock(path.with_name("jobs.lock"), shared=True)
    if not path.exists():
        raise InputError("A later run has taken over from the one that submitted this job.")
    return json.loads(path.read_bytes())


def _outlast_earlier_jobs(state: Path) -> None:
    """Jobs outlive a run that is killed. Queued ones lose their settings, and running ones are waited for."""
    for frozen in state.glob("*.json"):
        frozen.unlink()
    if (descriptor := hold_lock(state / "jobs.lock", wait=False)) is None:
        print("Waiting for the jobs of an earlier run to end. It is safe to cancel them.", file=sys.stderr)
        descriptor = hold_lock(state / "jobs.lock")
    os.close(descriptor or 0)


def _clear_dead_locks(work: Path) -> None:
    """Snakemake's locks list files. Those of another recipe may belong to a live run."""
    for lock in (_SNAKEMAKE / "locks").glob("*.lock"):
        with suppress(FileNotFoundError):
            if os.fsencode(f"{work}/") in lock.read_bytes():
                lock.unlink()


def _here() -> str:
    """How a path in the current folder starts in a Kaldi table, after its key."""
    return f" {Path.cwd()}/"


def _follow_move(work: Path, location: Path) -> None:
    """Kaldi's tables hold absolute paths. In a copy they would still lead to the original's audio."""
    here = _here()
    before = location.read_text(encoding="utf-8") if location.exists() else None
    if before == here:
        return
    for table in work.rglob("*.scp") if before else ():
        write_text(table, table.read_text(encoding="utf-8").replace(before or here, here))
    write_text(location, here)


def _lost_its_audio(work: Path) -> bool:
    """The demo's corpus moves with the package, and a download goes with the cache."""
    table = work / "data" / "corpus" / "train" / "wav.scp"
    with suppress(FileNotFoundError), table.open(encoding="utf-8") as file:
        return not Path(file.readline().strip().partition(" ")[2]).exists()
    return False


def explain_failure(logs: Sequence[Path], stale: Iterable[Path]) -> tuple[str, int]:
    """The cause and the log of each failed job, and the exit code. `stale` are results that the run left outdated."""
    parts, codes = [] if logs else ["The run was interrupted."], []
    for log in [log for log in logs if log.exists()] or logs:  # a group fails as a whole
        lines = log.read_text(encoding="utf-8", errors="replace").splitlines()[1:] if log.exists() else []
        faults = [number for number, line in enumerate(lines) if line.startswith("error: ")]
        if faults:
            cause = lines[faults[0] :]
        elif any(line.startswith("Traceback") for line in lines):
            cause = lines[-_LAST_LINES:]
        else:
            cause = ["It gave no reason: it was killed, or ran out of time, memory or disk space."]
        parts.append("\n".join([f"A job failed. Its log is {log.absolute()}", *cause]))
        codes.append(BAD_INPUT if faults else CRASH)
    if names := sorted(path.name for path in stale if path.exists()):
        parts.append(f"These results are from an earlier run, and out of date: {', '.join(names)}")
    parts.append("The same command goes on from here.")
    return "\n" + "\n\n".join(parts), min(codes, default=INTERRUPTED)
