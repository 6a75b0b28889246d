"""Run one job of the workflow, as the first line of its log shows it.

STAGE is a function in subspace_asr.workflow.stages, or the path of a script with a function `run`, as in local/.
Its options are the parameters of that function: paths as they are, and settings as JSON.

example:
  subspace-asr stage decode --model model.npz --features features/test --out hyp.txt
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from subspace_asr.base.errors import BAD_INPUT, CRASH, MOST_SHOWN, InputError, message_for
from subspace_asr.base.progress import QUIET_VARIABLE, showing_warnings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--log", type=Path, help="a file for the command and its messages")
    parser.add_argument("stage", metavar="STAGE")
    parser.add_argument("arguments", metavar="OPTIONS", nargs=argparse.REMAINDER)


def run(options: argparse.Namespace) -> int:
    import logging

    from subspace_asr.base.files import JOBS_LOCK_VARIABLE, hold_lock
    from subspace_asr.workflow.sharing import RunningJob

    if lock := os.environ.get(JOBS_LOCK_VARIABLE):  # if the run is killed and this job is not, the next run waits
        hold_lock(Path(lock), shared=True)
    with _logging_to(options.log, capture=not options.stage.endswith(".py")):  # a script's download shows its bar
        if (job := RunningJob.load(options.log)) and (other := job.restore_outputs()):
            logging.getLogger(__name__).info("%s has done the same job, and its result is taken over.", other)
        else:
            function = _find(options.stage)
            function(**vars(_parser_for(function, options.stage).parse_args(options.arguments)))
            if job:
                job.record_outputs()
    return 0


def _find(stage: str) -> Callable[..., None]:
    import importlib
    import runpy

    from subspace_asr.base.settings import suggestion
    from subspace_asr.workflow.stages import MODULE_OF

    if stage.endswith(".py"):
        sys.path.append(str(Path(stage).parent))  # so that it can import its neighbours
        return runpy.run_path(stage)["run"]
    if stage not in MODULE_OF:
        raise InputError(f"Unknown stage '{stage}'. {suggestion(stage, MODULE_OF)}")
    return getattr(importlib.import_module(f"subspace_asr.workflow.stages.{MODULE_OF[stage]}"), stage)


def _parser_for(function: Callable[..., None], stage: str) -> argparse.ArgumentParser:
    import inspect

    parser = argparse.ArgumentParser(prog=f"subspace-asr stage {stage}", description=function.__doc__)
    for name, parameter in inspect.signature(function).parameters.items():
        kind = parameter.annotation
        convert = Path if kind in (Path, list[Path]) else partial(_setting, kind=kind, name=name)
        nargs = "*" if kind == list[Path] else None
        required, option = parameter.default is parameter.empty, f"--{name.replace('_', '-')}"
        parser.add_argument(option, type=convert, nargs=nargs, required=required, default=argparse.SUPPRESS)
    return parser


def _setting(text: str, kind: type, name: str) -> object:
    import json
    from typing import Literal, get_origin

    from subspace_asr.base.settings import parse

    return parse(text if kind is str or get_origin(kind) is Literal else json.loads(text), kind, name)


@contextmanager
def _logging_to(path: Path | None, capture: bool) -> Iterator[None]:
    """Keep the command, all messages and the cause of a failure in `path`. With `capture`, all other output too."""
    import shlex
    import traceback

    if path is None:
        yield
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    quiet = QUIET_VARIABLE in os.environ
    with (
        path.open("w", 1, encoding="utf-8", errors="backslashreplace") as file,
        showing_warnings(file, shown=not quiet),
    ):
        print(shlex.join(sys.orig_argv), file=file)
        for stream in (1, 2) if quiet and capture else ():
            os.dup2(file.fileno(), stream)
        try:
            yield
            sys.stdout.flush()
            print(_cost(), file=file)
        except (InputError, OSError) as error:
            if error.__cause__:  # in a user's own front end
                print("".join(traceback.format_exception(error)), file=file)
            if len(faults := getattr(error, "faults", ())) > MOST_SHOWN:
                print(*faults, sep="\n", file=file)
            print(message_for(error), file=file)
            raise SystemExit(BAD_INPUT) if quiet else error from None
        except Exception as error:
            print(traceback.format_exc(), file=file)
            raise SystemExit(CRASH) if quiet else error from None


def _cost() -> str:
    import resource

    own, children = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = sum(usage.ru_utime + usage.ru_stime for usage in (own, children))
    megabytes = max(own.ru_maxrss, children.ru_maxrss) * (1 if sys.platform == "darwin" else 1024) / 1e6
    return f"Done in {seconds:.2f} s of processor time, with at most {megabytes:.0f} MB."
