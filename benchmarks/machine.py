"""The hardware, the versions, and which peers are installed."""

import os
import platform
import re
import shutil
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

_PACKAGES = "numpy", "numba", "hmmlearn", "librosa", "python_speech_features", "pyroomacoustics"
NO_KALDI = (
    "Kaldi is skipped. Get it with `micromamba create -p ~/kaldi -c conda-forge 'kaldi=*=cpu*'`, "
    "and pass `--kaldi ~/kaldi/bin`."
)
NO_PYROOMACOUSTICS = "pyroomacoustics is skipped. Get it with `pip install '.[benchmark]'`."


def has_kaldi() -> bool:
    """Whether Kaldi's programs are on the PATH."""
    return shutil.which("gmm-decode-faster") is not None


def usable_cores() -> int:
    """The cores that this process may run on."""
    return os.process_cpu_count() or 1


def description() -> str:
    """A sentence for the head of the tables."""
    listing = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = next(iter(re.findall(r"^model name\s*: (.*)", listing, re.MULTILINE)), platform.machine())
    vectors = next(
        (f" and {title}" for flag, title in [("avx512f", "AVX-512"), ("avx2", "AVX2")] if flag in listing), ""
    )
    versions = [f"{package} {version(package)}" for package in _PACKAGES if find_spec(package)]
    if program := shutil.which("gmm-decode-faster"):  # only conda records Kaldi's version
        records = (Path(program).parent.parent / "conda-meta").glob("kaldi-*.json")
        versions += [f"Kaldi {record.name.split('-')[1]}" for record in records]
    return f"{name} with {usable_cores()} cores{vectors}; Python {platform.python_version()}, {', '.join(versions)}."
