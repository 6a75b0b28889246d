"""Timing the sides of a comparison in turn, each in a process of its own."""

import logging
import multiprocessing
import os
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple
from unittest.mock import patch

from subspace_asr.base.errors import InputError

HERE = Path(__file__).parent
Work = Callable[[], object]
EMPTY_FOLDER = object()  # as an argument of a command: a new one in each turn

_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
_THREAD_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"
_BRIEF_SECONDS = 3.0  # a first turn that is shorter only warms the caches
_worker = threading.local()  # holds the prepared work


@dataclass(frozen=True)
class Side:
    """A row of a table.

    `job` is a command's arguments, timed from its start; or a function that a worker process calls once, untimed, to
    get the work to time. `judge` turns the command's output or the work's result into the row's accuracy.
    """

    name: str
    job: Sequence[object] | Callable[[], Work]
    judge: Callable[[Any], str] | None = None
    cores: int = 1
    audio: float = 0.0  # seconds, if they differ from row to row


class Turn(NamedTuple):
    """One run of a side."""

    wall: float
    cpu: float
    peak_bytes: int
    result: Any


class Measurement(NamedTuple):
    """All turns of a side."""

    side: Side
    seconds: float
    megabytes: float
    accuracy: str
    busy_cores: float  # processor time over wall time


@dataclass(frozen=True)
class Timer:
    """Sides take turns, so that a busy moment hits them alike."""

    rounds: int
    cpu_time: bool

    def __str__(self) -> str:
        return (
            "Unless a table says otherwise, each row has one core, and its time is the median "
            f"{'CPU' if self.cpu_time else 'wall'} time of {self.rounds} turns. Memory is the peak of its largest "
            "process, with the interpreter and the input."
        )

    def __call__(self, sides: Sequence[Side], times: float = 1) -> list[Measurement]:
        """Measure each side, in `times` the usual number of rounds."""
        with ExitStack() as stack:
            runners = [_runner(side, stack) for side in sides]
            turns = [[run()] for run in runners]
            turns = [[run()] if own[0].wall < _BRIEF_SECONDS else own for run, own in zip(runners, turns, strict=True)]
            for _ in range(round(times * self.rounds) - 1):
                for run, own in zip(runners, turns, strict=True):
                    own.append(run())
        return [
            Measurement(
                side,
                median_low(turn.cpu if self.cpu_time else turn.wall for turn in own),
                own[-1].peak_bytes / 1e6,
                side.judge(own[-1].result) if side.judge else "",
                median_low(turn.cpu / turn.wall for turn in own),
            )
            for side, own in zip(sides, turns, strict=True)
        ]


def ours(*arguments: object) -> list[object]:
    """The arguments that run `subspace-asr`."""
    return [sys.executable, "-m", "subspace_asr", *arguments]


def ready(function: Callable, *arguments: object) -> Callable[[], Work]:
    """The job of a call that needs no preparation."""
    return partial(partial, function, *arguments)


def run_command(arguments: Sequence[object], cores: int = 1) -> Turn:
    """Run a command to its end, in the checkout."""
    command = [sys.executable, "-IS", *map(str, [HERE / "launcher.py", *arguments])]
    with _on_cores(cores):
        done = subprocess.run(command, cwd=HERE.parent, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise InputError(f"This command failed: {' '.join(command[3:])[:500]}\n{done.stderr[-2000:]}")
    output, _, figures = done.stdout.rpartition("\n")
    wall, cpu, peak = figures.split()
    return Turn(float(wall), float(cpu), int(peak) * _MAXRSS_BYTES, output)


def new_worker() -> Executor:
    """A process that has imported nothing and holds no data."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), logging.disable, (logging.WARNING,))


def _runner(side: Side, stack: ExitStack) -> Callable[[], Turn]:
    if not callable(side.job):
        return partial(_command_turn, side.job, side.cores)
    with _on_cores(side.cores):
        worker = stack.enter_context(new_worker())
        worker.submit(_prepare, side.job).result()
    return lambda: worker.submit(_take_turn).result()


def _command_turn(arguments: Sequence[object], cores: int) -> Turn:
    with tempfile.TemporaryDirectory() as folder:
        return run_command([folder if each is EMPTY_FOLDER else each for each in arguments], cores)


@contextmanager
def _on_cores(count: int) -> Iterator[None]:
    """Processes that start in this block have `count` cores, also for all programs of a pipeline together."""
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, dict.fromkeys(_THREAD_VARIABLES, str(count))))
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
        if hasattr(os, "sched_setaffinity"):
            stack.callback(os.sched_setaffinity, 0, allowed := os.sched_getaffinity(0))
            os.sched_setaffinity(0, sorted(allowed)[-count:])
        yield


def _prepare(job: Callable[[], Work]) -> None:
    _worker.work = job()


def _take_turn() -> Turn:
    wall, cpu = time.perf_counter(), time.process_time()
    result = _worker.work()
    return Turn(time.perf_counter() - wall, time.process_time() - cpu, _peak_bytes(), result)


def _peak_bytes() -> int:
    if (status := Path("/proc/self/status")).exists():  # unlike getrusage, it leaves out the parent's peak
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_BYTES
