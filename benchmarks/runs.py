"""Whole runs of the workflow, and what their logs say that they cost."""

import json
import re
import shlex
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from subspace_asr.base.errors import InputError

_COST = re.compile(r"Done in (\S+) s of processor time, with at most (\d+) MB")


class Cost(NamedTuple):
    """Of one job."""

    seconds: float
    megabytes: int


class Run(NamedTuple):
    """A finished run."""

    wall_seconds: float
    stages: dict[str, list[Cost]]  # by the name of their log, or of its top folder
    disk_bytes: int

    @property
    def seconds(self) -> float:
        """The processor time of all jobs."""
        return sum(job.seconds for jobs in self.stages.values() for job in jobs)


def settings_of(work: Path) -> dict[str, str]:
    """The recipe and the data of a finished run."""

    def option(log: str, name: str) -> dict | str | None:
        words = shlex.split((work / "log" / f"{log}.log").read_text(encoding="utf-8").splitlines()[0])
        return json.loads(words[words.index(name) + 1])

    corpus = option("prepare_corpus", "--settings")
    assert isinstance(corpus, dict)
    found = {name: corpus[name] for name in ("corpus", "clips", "speakers")}
    found |= {"recipe": work.name, "noise": option("prepare_noise", "--folder")}
    found |= {name: work.parent.parent / str(found[name]) for name in ("corpus", "noise") if found[name]}
    return {name: str(value) for name, value in found.items() if value}


def run_workflow(folder: Path, settings: Mapping[str, str], cores: int, more: Sequence[str]) -> Run:
    """Run every stage in the empty `folder`. `more` are further settings, as NAME=VALUE."""
    folder.mkdir()
    config = [f"{name}={value}" for name, value in settings.items()]
    command = [sys.executable, "-m", "subspace_asr", "run", "--cores", str(cores), "--config", *config, *more]
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode:
        raise InputError(f"The run failed: {done.stderr[-1000:]}")
    work, stages = folder / "work" / settings["recipe"], defaultdict(list)
    for log in sorted((work / "log").rglob("*.log"), key=lambda log: log.stat().st_mtime):
        spent, megabytes = _COST.findall(log.read_text(encoding="utf-8"))[-1]
        stages[log.relative_to(work / "log").parts[0].removesuffix(".log")].append(Cost(float(spent), int(megabytes)))
    return Run(seconds, dict(stages), sum(path.stat().st_size for path in work.rglob("*")))
