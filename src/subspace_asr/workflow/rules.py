"""What the rules share: the names of the stages, command lines, and what a job asks a cluster for."""

import math
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

RULES_OF_A_STAGE = {
    "data": ["prepare_corpus", "prepare_noise", "splice", "prepare_extras", "synthesise", "prepare_wide_noise"],
    "mix": ["mix_set"],
    "tune": ["tune_system", "tune"],  # with its target, since a default run does not tune
    "enhance": ["enhance_set"],
    "features": ["compute_features"],
    "train": ["train_hmms", "train_network", "train_noise_tracker", "bundle_model"],
    "decode": ["decode_set", "join_shards", "recognize_outside", "normalise_text"],
    "score": ["count_errors", "count_detections", "write_references", "describe_run"],
    "classify": ["classify_takes", "report_classifier"],
    "report": [
        "measure_input",
        "measure_front_end",
        "plot_errors",
        "plot_training",
        "plot_detection",
        "plot_examples",
        "write_results",
    ],
    "clean": ["clean"],
}
# It works without an activated environment, and -P keeps a user's noise.py or random.py from hiding a library.
COMMAND = f"{shlex.quote(sys.executable)} -P -m subspace_asr"
PATH_SETTINGS = {"corpus": "CORPUS_DIR", "noise": "NOISE_DIR", "lexicon": "LEXICON", "lm": "ARPA_FILE"}  # as published
PATH_SETTINGS |= {"rooms": "ROOMS_DIR"}
KEYWORDS = ("lexicon", "cmudict"), ("rooms", "generated")  # which stand in place of a path
_MEMORY_MARGIN, _TIME_MARGIN = 1.5, 5  # nodes and their file systems are slower than the machine that measured
_SNAKEMAKE_MEGABYTES = 400  # under Slurm, two of its processes stand between the scheduler and the job
_LEAST_MINUTES = 10
_AUDIO_MEGABYTES_AN_HOUR = 57.6  # 16 bits at 8 kHz
Resource = Callable[[Any, Any, int], int]


def as_json(settings: object) -> str:
    """A rule's slice of the settings, as the job takes it."""
    return msgspec.json.encode(settings).decode()


def portable(path: str | None) -> str | None:
    """An absolute `path`, or a relative one if it is inside the run's folder, so that a move changes nothing."""
    return str(Path(path).relative_to(Path.cwd())) if path and Path(path).is_relative_to(Path.cwd()) else path


def published_command(overrides: Mapping[str, Any]) -> str:
    """The command that repeats a run, with placeholders for the folders of this machine. Shards change no result."""
    shown = {
        key: value if (key, value) in KEYWORDS else PATH_SETTINGS.get(key, value) for key, value in overrides.items()
    }
    shown.pop("shards", None)
    pairs = [f"{key}={value if isinstance(value, str) else as_json(value)}" for key, value in shown.items()]
    return shlex.join(["./run.sh", *(["--config", *pairs] if pairs else [])])


def needs(megabytes: float, seconds: float, *, growth: float = 0, share: int = 1) -> dict[str, Resource]:
    """A rule's `mem_mb` and `runtime`, which grow with the input and with each attempt.

    As measured, the job takes `megabytes` and `growth` times the size of its input, and `seconds` for each 57.6 MB
    of input, which is an hour of plain audio. It works on one `share` of that input.
    """

    def mem_mb(wildcards: Any, input: Iterable[str], attempt: int) -> int:
        return math.ceil(attempt * (_SNAKEMAKE_MEGABYTES + _MEMORY_MARGIN * (megabytes + growth * _megabytes(input))))

    def runtime(wildcards: Any, input: Iterable[str], attempt: int) -> int:
        hours = _megabytes(input) / _AUDIO_MEGABYTES_AN_HOUR / share
        return math.ceil(attempt * (_LEAST_MINUTES + _TIME_MARGIN * seconds * hours / 60))

    return {"mem_mb": mem_mb, "runtime": runtime}


def _megabytes(inputs: Iterable[str]) -> float:
    """Snakemake's own figure does not look into folders. Inputs that are still to be made count as empty."""
    files = (file for path in map(Path, inputs) for file in (path.iterdir() if path.is_dir() else [path]))
    return sum(file.stat().st_size for file in files if file.is_file()) / 1e6
