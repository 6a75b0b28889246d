"""Runs that live side by side under work/ reuse each other's outputs, where a job would be the same.

A job's fingerprint covers its rule, its settings, its code and the fingerprints of the jobs before it. A finished job
leaves a stamp with the fingerprint and with content digests of its inputs and outputs, since any file under work/ may
be overwritten later. Another run links or copies the outputs only if all three match.
"""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from subspace_asr.audio.folders import RUN_STATE, visible_files
from subspace_asr.base.files import digest_of, file_state, write_text
from subspace_asr.workflow.file_hashes import hash_files
from subspace_asr.workflow.work_folder import has_sound_tables

PLAN_VARIABLE = "SUBSPACE_ASR_PLAN"  # names the file with the run's planned jobs
_MIN_LINKED_BYTES = 1 << 20
_TABLE_SUFFIX = ".scp"  # Kaldi's tables hold absolute paths, which differ from run to run


class Job(NamedTuple):
    """One of a run, whether it is planned or done."""

    log: str
    definition: str  # all that decides its result, apart from its inputs; empty if that cannot be known
    dependency_logs: list[str]  # the logs of the jobs that make its inputs
    inputs: list[str]
    outputs: list[str]
    is_planned: bool


class Stamp(msgspec.Struct, frozen=True):
    """The record of a finished job."""

    fingerprint: str
    input_digest: str
    output_digest: str


def plan(work: Path, jobs: Iterable[Job], *, forced: bool) -> None:
    """Write the fingerprints of the planned jobs, and remove their old stamps. A `forced` run reuses nothing."""
    jobs_by_log = {job.log: job for job in jobs}
    fingerprints: dict[str, str] = {}

    def compute_fingerprint(log: str) -> str:
        if log not in fingerprints:
            job = jobs_by_log.get(log)
            if job and job.is_planned and job.definition:
                dependencies = sorted(map(compute_fingerprint, job.dependency_logs))
                fingerprints[log] = digest_of([job.definition.replace(f"{work}/", ""), *dependencies])
            elif job and not job.is_planned and (stamp := _read_stamp(work, _make_relative(log, work))):
                fingerprints[log] = stamp.fingerprint
            else:
                fingerprints[log] = uuid.uuid4().hex
        return fingerprints[log]

    planned_jobs = {
        log: (compute_fingerprint(log), job.inputs, job.outputs) for log, job in jobs_by_log.items() if job.is_planned
    }
    for log in planned_jobs:
        remove_stamp(work, log)
    write_text(plan_file(work), json.dumps({"work": str(work), "forced": forced, "jobs": planned_jobs}))


def plan_file(work: Path) -> Path:
    return (work / RUN_STATE / "plan").absolute()


def remove_stamp(work: Path, log: str) -> None:
    _get_stamp_path(work, _make_relative(log, work)).unlink(missing_ok=True)


class RunningJob(NamedTuple):
    """A planned job in its own process. `log` and `outputs` are relative to `work`."""

    work: Path
    log: Path
    fingerprint: str
    input_digest: str
    outputs: list[Path]
    may_reuse: bool

    @classmethod
    def load(cls, log: Path | None) -> RunningJob | None:
        """Return the planned job with this `log`, or None for a job that is run by hand."""
        if not (plan_path := os.environ.get(PLAN_VARIABLE)):
            return None
        run: Mapping = json.loads(Path(plan_path).read_bytes())
        if str(log) not in run["jobs"]:
            return None
        work = Path(run["work"])
        fingerprint, inputs, outputs = run["jobs"][str(log)]
        # The job's definition has digests of the inputs outside `work`.
        input_digest = _hash_paths(work, [_make_relative(path, work) for path in inputs if path.startswith(f"{work}/")])
        outputs = [_make_relative(path, work) for path in outputs]
        return cls(work, _make_relative(str(log), work), fingerprint, input_digest, outputs, not run["forced"])

    def restore_outputs(self) -> Path | None:
        """Copy the outputs of an equal job in another run, and return that run's directory, or None if none has one."""
        for other_work in sorted(self.work.parent.iterdir()) if self.may_reuse else ():
            stamp = _read_stamp(other_work, self.log)
            if not stamp or (stamp.fingerprint, stamp.input_digest) != (self.fingerprint, self.input_digest):
                continue
            with suppress(OSError):  # the outputs may have been deleted
                # The copy is hashed and not the source, which the other run may change at any time.
                if has_sound_tables(other_work) and self._copy_outputs(other_work) == stamp.output_digest:
                    self._write_stamp(stamp)
                    return other_work
            for output in (self.work / path for path in self.outputs):
                shutil.rmtree(output) if output.is_dir() else output.unlink(missing_ok=True)
        return None

    def record_outputs(self) -> None:
        """Write the stamp of a job that has computed its outputs."""
        self._write_stamp(Stamp(self.fingerprint, self.input_digest, _hash_paths(self.work, self.outputs)))

    def _write_stamp(self, stamp: Stamp) -> None:
        write_text(_get_stamp_path(self.work, self.log), msgspec.json.encode(stamp).decode())

    def _copy_outputs(self, other_work: Path) -> str:
        """Return the digest of the copies."""
        for path in self.outputs:
            self._copy_path(path, other_work, may_link=False)
        return _hash_paths(self.work, self.outputs)

    def _copy_path(self, path: Path, other_work: Path, *, may_link: bool) -> None:
        """Snakemake touches each output, so only large files within a directory are linked. No job edits in place."""
        source = other_work / path
        target = self.work / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_dir():
            target.mkdir(exist_ok=True)
            for child in source.iterdir():
                self._copy_path(path / child.name, other_work, may_link=True)
        elif source.suffix == _TABLE_SUFFIX:
            write_text(target, _read_table_text(source, other_work, f"{self.work.absolute()}/"))
        elif may_link and source.stat().st_size >= _MIN_LINKED_BYTES:
            target.hardlink_to(source)
        else:
            shutil.copyfile(source, target)


def _hash_paths(work: Path, paths: Iterable[Path]) -> str:
    """Return a digest of the contents of files and directories under `work`, which is equal in every run."""
    digests = []
    for path in (work / path for path in paths):
        if not path.is_dir():
            digests.append(file_state(path))
            continue
        files = visible_files(path)
        digests.append(hash_files([file for file in files if file.suffix != _TABLE_SUFFIX], path))
        digests += [_read_table_text(file, work, "") for file in files if file.suffix == _TABLE_SUFFIX]
    return digest_of(digests)


def _read_table_text(table: Path, work: Path, new_prefix: str) -> str:
    """Return the text of a Kaldi table, with `new_prefix` in place of the absolute path of `work`."""
    return table.read_text("utf-8").replace(f"{work.absolute()}/", new_prefix)


def _make_relative(path: str, work: Path) -> Path:
    return Path(path).relative_to(work)


def _get_stamp_path(work: Path, relative_log: Path) -> Path:
    return work / RUN_STATE / "stamps" / digest_of([str(relative_log)])


def _read_stamp(work: Path, relative_log: Path) -> Stamp | None:
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(_get_stamp_path(work, relative_log).read_bytes(), type=Stamp)
    return None
