import functools
import http.server
import os
import signal
import sys
import threading
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")  # test files already run in parallel

import pytest
from hypothesis import settings
from support import RATE, demo_strings

from subspace_asr.cli.main import main
from subspace_asr.recognition.gmm_training import train_gmm
from subspace_asr.recognition.recognizer import Recognizer
from subspace_asr.recognition.resolver import resolve_system
from subspace_asr.recognition.systems import System

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def recognizer():
    """The baseline, trained on the demo's voices."""
    return Recognizer.from_model(train_gmm(demo_strings("train"), RATE, System()))


@pytest.fixture(scope="session")
def robust():
    return Recognizer.from_model(train_gmm(demo_strings("train"), RATE, resolve_system("robust")))


@pytest.fixture(scope="session")
def english():
    return Recognizer.load("english")


@pytest.fixture(scope="session")
def model_file(recognizer, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    recognizer.save(path)
    return path


@pytest.fixture
def command(capsys):
    """Runs `subspace-asr`, and gives its exit code, output and messages."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def own_code_folder(tmp_path, monkeypatch):
    """The test runs in its temporary folder, and the code that it loads from there leaves no trace."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    monkeypatch.setattr("sys.dont_write_bytecode", True)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A folder, and the loopback address that serves it. Downloads go to a cache of this test's own."""
    from subspace_asr.base.cache import cache_folder

    folder = Path(tmp_path, "served")
    folder.mkdir()
    monkeypatch.setenv("SUBSPACE_ASR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    cache_folder.cache_clear()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield folder, f"http://127.0.0.1:{httpd.server_port}/"
        httpd.shutdown()
    cache_folder.cache_clear()


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
