"""Run a recipe, stage by stage, in the current folder.

All arguments go to Snakemake; `snakemake --help` lists them. A target is a stage: data, mix, tune, enhance,
features, train, decode, score, classify, report (the default) or clean. Results go to work/<recipe>/results/.
After a change or a failure, the same command does what is left to do.
The run shows a bar for each stage. With --snakemake-output, it shows Snakemake's own output instead.

examples:
  subspace-asr run                                       the demo, on all cores
  subspace-asr run train --config recipe=fsdd systems=baseline,fa2
  subspace-asr run --config recipe=custom corpus=words/ --dry-run
  subspace-asr run --profile slurm --configfile experiment.yaml --config shards=20
"""

import argparse
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from subspace_asr.base.errors import InputError

_OWN_OUTPUT = "--snakemake-output"
_CHOOSING_CORES = "-c", "-j", "-e", "--cores", "--jobs", "--executor", "--profile"
_SNAKEMAKE_CONFIG_KEY = re.compile(r"[A-Za-z_][\w-]*\w")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("arguments", metavar="SNAKEMAKE_ARGUMENT", nargs="*")


def run(options: argparse.Namespace) -> int:
    from subspace_asr.base.source_digest import PIPELINE_DIRECTORY

    root = PIPELINE_DIRECTORY
    arguments = _with_shipped_profiles(options.arguments, root / "conf")
    arguments = _rewrite_config_options(arguments, root)
    chosen = any(argument.startswith(_CHOOSING_CORES) for argument in arguments) or os.environ.get("SNAKEMAKE_PROFILE")
    defaults = ["--snakefile", str(root / "Snakefile"), *([] if chosen else ["--cores", "all"]), "--rerun-incomplete"]
    if _OWN_OUTPUT in arguments:
        arguments.remove(_OWN_OUTPUT)
    elif not any(argument.startswith("--logger") for argument in arguments):
        defaults[:0] = "--logger", "subspace-asr"
    _find_writable_cache()
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *defaults, *arguments])


def _with_shipped_profiles(arguments: list[str], profiles: Path) -> list[str]:
    """`--profile slurm` means the one that comes with the package, unless there is such a folder here."""
    from importlib.util import find_spec

    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--profile=") else [word])]
    for index, name in enumerate(words[1:], 1):
        if words[index - 1] == "--profile" and not Path(name).exists() and (profiles / name).is_dir():
            if not find_spec(f"snakemake_executor_plugin_{name.replace('-', '_')}"):
                install = f"{sys.executable} -m pip install snakemake-executor-plugin-{name}"
                raise InputError(f"The profile '{name}' needs a plugin. Install it: {install}")
            words[index] = str(profiles / name)
    return words


def _rewrite_config_options(arguments: list[str], root: Path) -> list[str]:
    """Return `arguments` with one `--configfile` and one `--config` option, in a form that Snakemake accepts.

    Snakemake fails on a dotted name or an empty file, and takes a stage after `--config` for a setting.
    """
    from subspace_asr.workflow.overrides import read_config, split_config_arguments
    from subspace_asr.workflow.rules import RULES_OF_A_STAGE

    names, assignments, other_arguments = split_config_arguments(arguments)
    stages = [word for word in (*names, *assignments) if word in RULES_OF_A_STAGE and not Path(word).is_file()]
    paths = [_find_config_file(name, root) for name in names if name not in stages]
    files = [str(path) for path in paths if read_config(path)]
    assignments = [_encode_assignment(word) for word in assignments if word not in stages]
    options = [*(["--configfile", *files] if files else []), *(["--config", *assignments] if assignments else [])]
    end_index = other_arguments.index("--") if "--" in other_arguments else len(other_arguments)
    return [*stages, *other_arguments[:end_index], *options, *other_arguments[end_index:]]


def _find_config_file(name: str, root: Path) -> Path:
    """Return the user's file, or else one that comes with the package, such as conf/paper.yaml."""
    return root / name if not Path(name).exists() and (root / name).is_file() else Path(name)


def _encode_assignment(assignment: str) -> str:
    """Return NAME=VALUE with a top-level name, and without apostrophes, which Snakemake misquotes for cluster jobs."""
    import json

    from subspace_asr.base.config_syntax import parse_assignments

    [(name, value)] = parse_assignments([assignment]).items()
    if not _SNAKEMAKE_CONFIG_KEY.fullmatch(name):
        raise InputError(f"Unknown setting '{name}' in '{assignment}'. docs/settings.md lists the settings.")
    if assignment.startswith(f"{name}=") and "'" not in assignment:
        return assignment
    text = json.dumps(value, ensure_ascii=False, default=str).replace("'", r"\u0027")
    return f"{name}= {text} "  # without the spaces, Snakemake would strip its quotes


def _find_writable_cache() -> None:
    """Snakemake and matplotlib keep caches in the home folder, which may be read-only."""
    from subspace_asr.base.cache import cache_folder

    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    with suppress(OSError):
        usual.mkdir(parents=True, exist_ok=True)
    if not os.access(usual, os.W_OK):
        ours = cache_folder()
        os.environ.update(SUBSPACE_ASR_CACHE=str(ours), XDG_CACHE_HOME=str(ours), MPLCONFIGDIR=str(ours / "matplotlib"))
