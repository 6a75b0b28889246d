"""One finished run, on a cut of the demo with its own copy of the data. Tests that change it work on copies."""

import fcntl
import json
import shutil

import pytest
import yaml
from corpora import hiss, write_clip
from support import DEMO_CORPUS, snakemake

OWN_FRONT_END = """\
import importlib, sys
sys.path.append("l" + "ib")
importlib.import_module("hid" + "den")
from strength import SHARE
from subspace_asr.examples.spectral_subtraction import denoise

def halve(samples, rate, floor):
    open("lib/" + "weights").close()
    return SHARE * denoise(samples, rate, floor=floor)[:-5]
"""


class Run:
    def __init__(self, folder):
        self.folder, self.work = folder, folder / "work" / "demo"
        self.arguments = "--configfile", "my run.yaml"

    def scores(self):
        return (self.work / "results" / "scores.tsv").read_text()


def _write_inputs(folder, data):
    shutil.copytree(DEMO_CORPUS, data / "corpus")
    for seed, name in enumerate(["fan", "tap {1}"]):
        write_clip(data / "noise" / f"{name}.wav", hiss(seed, 12))
    own = {"front_end": {"function": "mine.py:halve", "options": {"floor": 0.2}}}
    config = {"corpus": str(data / "corpus"), "noise": str(data / "noise"), "speakers": 1, "define": {"my_own": own}}
    config |= {"systems": ["baseline", "fa1", "my_own"], "classifier": {"takes": 2, "draws": 1}}
    (folder / "my run.yaml").write_text(yaml.dump(config))
    (folder / "lib").mkdir()
    for name in "hidden.py", "weights":
        (folder / "lib" / name).touch()
    (folder / "mine.py").write_text(OWN_FRONT_END)
    (folder / "strength.py").write_text("SHARE = 0.5\n")
    (folder / "kaldiio.py").write_text("raise SystemExit('a file of the user hid a library')\n")


@pytest.fixture(scope="session")
def finished(tmp_path_factory, worker_id):
    """It is made once, by the first of pytest's processes that needs it."""
    top = tmp_path_factory.getbasetemp() if worker_id == "master" else tmp_path_factory.getbasetemp().parent
    run = Run(top / "it's a $demo {é}")
    run.data, printed = top / 'the "data" $HOME; {x}', top / "printed"
    with (top / "finished.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not printed.exists():
            run.folder.mkdir()
            _write_inputs(run.folder, run.data)
            result = snakemake(run.folder, *run.arguments)
            assert result.returncode == 0, result.stderr
            printed.write_text(json.dumps([result.stdout, result.stderr]))
    run.printed, run.shown = json.loads(printed.read_text())
    return run


@pytest.fixture
def run(finished, tmp_path):
    """A copy of that run."""
    return Run(shutil.copytree(finished.folder, tmp_path / "another $place"))
