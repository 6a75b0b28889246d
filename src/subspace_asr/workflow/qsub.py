"""The submit and status commands of the profile for SGE and PBS.

Their accounting differs from site to site, so each job leaves its exit code in a file. A job that has left the queue
without one was killed.
"""

import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

from subspace_asr.base.files import write_text

_FOLDER = Path(".snakemake", "qsub")
_STATE_COLUMN = 4  # of `qstat`, in both
_ENDED = re.compile(r"C|F|E\w+")  # Torque's and PBS Pro's finished jobs, and SGE's Eqw
_GRACE_SECONDS = 60  # that a shared file system may take to show the exit code


def submit(threads: str, megabytes: str, minutes: str, jobscript: str) -> str:
    """Queue Snakemake's `jobscript`, and return the job's id."""
    from snakemake.utils import read_job_properties

    jobscript = str(Path(*Path(jobscript).parts[-3:]).absolute())  # the plugin lets the shell expand a `$` above these
    stem = (_FOLDER / f"{Path(jobscript).stem}.{time.time_ns()}").absolute()
    script, code = Path(f"{stem}.sh"), shlex.quote(f"{stem}.code")
    write_text(
        script, f"#!/bin/sh\nsh {shlex.quote(jobscript)}\necho $? > {code}.partial && mv {code}.partial {code}\n"
    )
    script.chmod(0o755)
    clock = f"{int(minutes) // 60}:{int(minutes) % 60:02d}:00"
    gpus = (read_job_properties(jobscript) or {}).get("resources", {}).get("gpu")
    if "SGE_ROOT" in os.environ:
        slots = ["-pe", "smp", threads] if int(threads) > 1 else []
        limits = f"mem_free={megabytes}M,h_rt={clock}" + f",gpu={gpus}" * bool(gpus)
        needs = ["-terse", "-cwd", "-j", "y", *slots, "-l", limits]
    else:
        chunk = f"select=1:ncpus={threads}:mem={megabytes}mb" + f":ngpus={gpus}" * bool(gpus)
        needs = ["-j", "oe", "-l", chunk, "-l", f"walltime={clock}"]
    extras = shlex.split(os.environ.get("SUBSPACE_ASR_QSUB", ""))
    command = ["qsub", "-V", "-S", "/bin/sh", "-o", f"{stem}.log", *needs, *extras, str(script)]
    job = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()[-1]
    write_text(_FOLDER / job, stem.name)
    return job


def status(job: str) -> str:
    """Snakemake's word for the state of a job: running, success or failed."""
    stem = _FOLDER / (_FOLDER / job).read_text(encoding="utf-8")
    code, missed = Path(f"{stem}.code"), Path(f"{stem}.missed")
    queued = _is_queued(job)  # asked first, or a job that ends between the two looks would seem lost
    if code.exists():
        return "success" if code.read_text().strip() == "0" else "failed"
    if queued:
        missed.unlink(missing_ok=True)
        return "running"
    if not missed.exists():
        write_text(missed, str(time.time()))
    grace = float(os.environ.get("SUBSPACE_ASR_QSUB_GRACE", _GRACE_SECONDS))
    return "failed" if time.time() - float(missed.read_text()) > grace else "running"


def _is_queued(job: str) -> bool:
    """A scheduler that does not answer has probably not lost the job."""
    listing = subprocess.run(["qstat"], capture_output=True, text=True, errors="replace")
    rows = (row for line in listing.stdout.splitlines() if len(row := line.split()) > _STATE_COLUMN)
    states = [row[_STATE_COLUMN] for row in rows if row[0].partition(".")[0] == job.partition(".")[0]]
    return bool(listing.returncode) or any(not _ENDED.fullmatch(state) for state in states)


if __name__ == "__main__":
    print(submit(*sys.argv[2:]) if sys.argv[1] == "submit" else status(sys.argv[2]))
