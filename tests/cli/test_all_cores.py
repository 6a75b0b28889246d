"""Commands fork only in a process of their own, and for many items."""

import json
import os
import subprocess
import sys

import pytest
from corpora import write_clip, write_tables
from support import DEMO_CORPUS, demo_clips

from subspace_asr.data.data_dir import read_data_dir

NOTING_FRONT_END = """
import os
log = open("pids", "w")

def note(samples, rate):
    print(os.getpid(), file=log)
    return samples
"""


def on_cores(cores, folder, *arguments):
    command = [sys.executable, "-m", "subspace_asr", *map(str, arguments)]
    environment = {**os.environ, "OMP_NUM_THREADS": str(cores)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout, done.stderr


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Sixty clips, of which one is damaged and one missing."""
    folder, keys = tmp_path_factory.mktemp("clips"), range(10, 70)
    for key, (_, samples) in zip(keys, demo_clips("dev"), strict=False):
        write_clip(folder / f"{key}.wav", samples)
    (folder / "30.wav").write_bytes(b"RIFF")
    (folder / "60.wav").unlink()
    return write_tables(folder, wav="".join(f"{k} {k}.wav\n" for k in keys), text="".join(f"{k} one\n" for k in keys))


def test_two_cores_transcribe_as_one_does(clips, model_file, tmp_path):
    one, two = (on_cores(cores, tmp_path, "transcribe", model_file, clips) for cores in (1, 2))
    assert one[:2] == two[:2]
    assert (two[0], len(two[1].splitlines()), two[2].count("error: ")) == (2, 58, 2)


def test_two_cores_list_each_fault_in_order(clips, tmp_path):
    faults = json.loads(on_cores(2, tmp_path, "validate", "--json", clips)[1])["faults"]
    assert [fault.split(": ")[0] for fault in faults] == [f"{clips}/wav.scp:{line}" for line in (21, 51)]


def test_a_users_front_end_is_not_forked_and_its_open_file_is_saved(tmp_path):
    (tmp_path / "mine.py").write_text(NOTING_FRONT_END)
    settings = json.dumps({"method": "function", "function": "mine.py:note"})
    options = "--data", DEMO_CORPUS / "dev", "--settings", settings, "--by-condition={}", "--rate=8000", "--out=out"
    assert on_cores(2, tmp_path, "stage", "enhance", *options)[0] == 0
    pids = (tmp_path / "pids").read_text().split()
    assert (len(pids), len(set(pids))) == (len(read_data_dir(DEMO_CORPUS / "dev")), 1)
