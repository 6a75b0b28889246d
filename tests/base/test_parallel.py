import os
import signal
import subprocess
import sys
import threading
import time

import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from subspace_asr.base.files import replacing
from subspace_asr.base.parallel import in_parallel


def blas_threads(_=None):
    return max(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")


@pytest.mark.parametrize("count", [1, 9])
def test_blas_has_one_thread_meanwhile_and_its_own_again_afterwards(count, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    monkeypatch.setattr("subspace_asr.base.parallel._blas_threads", ThreadpoolController)
    with threadpool_limits(2):
        assert (set(in_parallel(blas_threads, range(count))), blas_threads()) == ({1}, 2)


def test_results_keep_their_order_and_no_more_threads_are_used_than_given(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    results = list(in_parallel(lambda n: (n, set(in_parallel(lambda _: threading.get_ident(), "ab"))), range(50)))
    assert [n for n, _ in results] == list(range(50))
    assert len(set().union(*(threads for _, threads in results))) <= 2


def test_files_whose_long_names_end_alike_can_be_written_at_once(tmp_path):
    first, second = (tmp_path / (start + "x" * 200) for start in "ab")
    with replacing(first) as one, replacing(second) as other:
        one.write_text("a")
        other.write_text("b")
    assert (first.read_text(), second.read_text()) == ("a", "b")


FORKING = """
import signal, os, sys, time
from pathlib import Path
from subspace_asr.base.files import replacing
from subspace_asr.base.process import set_up_for_speed
from subspace_asr.base.parallel import in_processes

def work(number):
    if number >= 200:
        with replacing(Path(str(number))) as partial:
            partial.touch()
            time.sleep(600)
    time.sleep(0.001)
    return number, os.getpid()

set_up_for_speed()
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
try:
    for number, pid in in_processes(work, range(10_000), 10_000):
        print(number, pid, flush=True)
except KeyboardInterrupt:
    sys.exit(130)
"""
forking = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture
def stuck(tmp_path):
    """A process whose forks are busy with items that would take minutes, and the pids that did the first items."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    environment = {**os.environ, "OMP_NUM_THREADS": "2"}
    with subprocess.Popen([sys.executable, "-c", FORKING], cwd=tmp_path, env=environment, **options) as parent:
        numbers, pids = zip(*(map(int, parent.stdout.readline().split()) for _ in range(150)), strict=True)
        assert numbers == tuple(range(150))
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
        yield parent, set(pids)
        parent.kill()


@forking
def test_forks_keep_the_order_and_end_with_their_parent(stuck):
    parent, pids = stuck
    parent.kill()
    parent.communicate(timeout=30)  # the pipes close once the forks are gone
    assert len(pids) == 3


@forking
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupt_stops_the_forks_at_once_and_leaves_no_file(stuck, send, tmp_path):
    parent, _ = stuck
    send(parent.pid, signal.SIGINT)
    assert (parent.communicate(timeout=30)[1], parent.returncode, list(tmp_path.iterdir())) == ("", 130, [])


@forking
def test_a_killed_fork_gives_one_line(stuck):
    parent, pids = stuck
    os.kill(max(pids - {parent.pid}), signal.SIGKILL)
    [line] = parent.communicate(timeout=30)[1].splitlines()
    assert (parent.returncode, "a worker was killed" in line) == (1, True)
