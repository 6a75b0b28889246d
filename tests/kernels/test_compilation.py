"""Each test starts real processes, since the faults lie between them. They also cover all that we use of numba."""

import fcntl
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from subspace_asr.base.cache import cache_folder, cached_bytes
from subspace_asr.kernels.compilation import kernel

NOTICE = "Compiling kernels"
PROGRAM = """
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from subspace_asr.kernels.compilation import kernel, kernel_part

@kernel_part
def square(x):
    return x * x

@kernel
def norm(x):
    return square(x[0]) + square(x[1])

@kernel
def scaled(x):
    result = np.empty(1)
    result[0] = 2 * norm(x)
    return result[0]

with ThreadPoolExecutor(3) as pool:
    assert list(pool.map(scaled, [np.array([3.0, 4.0])] * 3)) == [50] * 3
print("|", *sys.modules)
import numba  # which a user's own code may do afterwards
assert numba.njit(lambda x: x + 1)(np.ones(2))[0] == 2 and scaled(np.array([1.0, 1.0])) == 4
"""


@pytest.fixture
def start(tmp_path):
    """Starts the program above, with a cache of this test's own."""
    (tmp_path / "program.py").write_text(PROGRAM)

    def process(*arguments, **variables):
        environment = os.environ | {"SUBSPACE_ASR_CACHE": str(tmp_path / "cache")} | variables
        command = [sys.executable, *map(str, arguments or [tmp_path / "program.py"])]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    return process


def outcome(process):
    """Whether it compiled, what it printed after a bar, and its messages."""
    output, messages = process.communicate(timeout=120)
    assert process.returncode == 0, messages
    printed = output.partition("|")[2].split()
    return "subspace_asr.kernels.compiler" in printed, printed, messages


def test_kernels_compile_once_for_each_processor_and_again_after_damage(start, tmp_path):
    outcomes = [outcome(process) for process in [start() for _ in range(2)]]
    assert sum(compiled for compiled, _, _ in outcomes) == 1
    assert max(messages.count(NOTICE) for _, _, messages in outcomes) == 1

    (stored,) = (tmp_path / "cache").rglob("scaled-*")
    stored.write_bytes(stored.read_bytes()[:-100] + bytes(100))
    assert outcome(start())[0]
    assert outcome(start(NUMBA_CPU_NAME="generic"))[0]

    compiled, modules, messages = outcome(start())
    assert (compiled, messages) == (False, "")
    assert "numba" not in modules


class Pair(NamedTuple):
    values: np.ndarray
    factor: float


@kernel
def corner(pair):
    return pair.factor * pair.values[0, 1]


def test_each_type_and_layout_gets_its_own_code():
    x = np.arange(12.0).reshape(3, 4)
    for values in x, x.T, x[:, ::2], x.astype(np.float32), np.broadcast_to(x[0], (2, 4)), x[:1]:
        assert corner(Pair(values, 0.5)) == 0.5 * values[0, 1]
    assert corner(Pair(x, 3)) == 3


def test_commands_with_a_warm_cache_import_nothing_slow(start):
    script = (
        "import sys, numpy, subspace_asr as asr; x = numpy.sin(numpy.arange(48000));"
        "[asr.Recognizer.load(model).transcribe(x, 48000) for model in (sys.argv[1], 'english')];"
        "asr.enhance(x, 48000); print('|', *sys.modules)"
    )
    model = Path(__file__).parent.parent / "stored" / "model-1.npz"
    for _ in range(2):
        _, modules, _ = outcome(start("-c", script, model, SUBSPACE_ASR_CACHE=str(cache_folder())))
    assert not {"numba", "python_speech_features", "scipy.fft", "scipy.linalg", "scipy.signal", "librosa"} & set(
        modules
    )


def keeping(make, before=""):
    imports = "from subspace_asr.base.cache import cached_bytes; import os"
    return f"{imports}; {before}\nprint('|', len(cached_bytes('a', 1, lambda: {make})))"


def test_a_killed_process_leaves_no_lock(start):
    killed = start("-c", keeping("os.kill(os.getpid(), 9)"))
    killed.communicate()
    assert killed.returncode == -signal.SIGKILL
    assert outcome(start("-c", keeping("bytes(7)")))[1] == ["7"]
    assert outcome(start("-c", keeping("1 / 0")))[1] == ["7"]


def test_a_full_disk_costs_only_a_warning(start):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    _, printed, messages = outcome(start("-c", keeping("bytes(900)", limit)))
    assert printed == ["900"]
    assert "Set SUBSPACE_ASR_CACHE" in messages
    assert outcome(start("-c", keeping("bytes(901)")))[1:] == (["901"], "")


def test_a_cache_that_cannot_be_made_moves_to_the_temporary_folder(start, tmp_path):
    variables = {"SUBSPACE_ASR_CACHE": str(tmp_path / "program.py" / "cache"), "TMPDIR": str(tmp_path)}
    for make in "bytes(7)", "1 / 0":
        assert outcome(start("-c", keeping(make), **variables))[1:] == (["7"], "")


@pytest.mark.parametrize("locks", [True, False])
def test_threads_get_one_result_with_or_without_locks(locks, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError("no locks available")

    monkeypatch.setattr("subspace_asr.base.cache.cache_folder", lambda: tmp_path)
    if not locks:
        monkeypatch.setattr(fcntl, "flock", refuse)
    made = []
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: cached_bytes("a", 1, lambda: made.append(1) or b"same"), range(32))) == {b"same"}
    assert len(made) == 1 or not locks
