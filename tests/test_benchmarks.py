"""The benchmark command on a tiny run, without the optional peers. No time is checked."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import DEMO_CORPUS, RATE, ROOT

from subspace_asr.data.data_dir import read_data_dir, write_data_dir
from subspace_asr.simulation.noises import write_noises
from subspace_asr.workflow.stages.data import mix, splice


@pytest.fixture
def benchmark(monkeypatch, capsys):
    """Runs the command, with its workers and our own commands in this process, which saves their start."""
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.setenv("PATH", "")  # hides Kaldi
    from benchmarks import measuring
    from benchmarks.__main__ import PARTS, main
    from subspace_asr.cli.main import main as subspace_asr

    def run_command(arguments, cores, in_new_process=measuring.run_command):
        if "subspace_asr" not in arguments or "--help" in arguments:
            return in_new_process(arguments, cores)
        earlier = capsys.readouterr().out
        assert subspace_asr([str(argument) for argument in arguments[3:]]) == 0
        output = capsys.readouterr().out
        print(earlier, end="")
        return measuring.Turn(1.0, 1.0, 1, output)

    parts = [name for name in PARTS if name != "workflow"]  # a whole run takes too long
    monkeypatch.setattr(measuring, "new_worker", lambda: ThreadPoolExecutor(1))
    monkeypatch.setattr(measuring, "_BRIEF_SECONDS", 0)  # no turn to warm up
    monkeypatch.setattr(measuring, "run_command", run_command)
    return lambda *arguments: (main([*map(str, arguments), "--parts", *parts]), *capsys.readouterr())


@pytest.fixture
def run(tmp_path, recognizer):
    data = tmp_path / "data"
    for split in "train", "dev", "test":
        write_data_dir(data / "corpus" / split, read_data_dir(DEMO_CORPUS / split)[:12])
    write_noises(data / "noise", {"hiss": np.random.default_rng(0).normal(0, 0.1, 30 * RATE)}, {"hiss": "A"}, RATE)
    for split, name in ("train", "train_clean"), ("test", "test_mixed"):
        splice(data / "corpus" / split, split, "strings", 0.15, RATE, 0, data / split)
        mix(data / split, [data / "noise"], name, RATE, 0, data / name)
    for system in "baseline", "robust":
        recognizer.save(tmp_path / "exp" / "clean" / system / "model.npz")
    return tmp_path


def test_every_part_prints_its_table_or_how_to_get_its_peer(benchmark, run):
    code, output, messages = benchmark(run, "--rounds", 1, "--scale", 0.003)
    assert code == 0, messages
    titles = " ".join(re.findall(r"^### (.*)", output, re.MULTILINE))
    for title in (
        "From files",
        "Enhancing",
        "Features",
        "Training",
        "single words",
        "Decoding",
        "DTW",
        "Start-up",
        "of audio",
    ):
        assert title in titles
    assert "The classify job" in output or "against two is skipped" in output
    assert "Kaldi is skipped. Get it with" in output


def test_an_unfinished_run_is_refused(benchmark, tmp_path):
    code, _, messages = benchmark(tmp_path)
    assert code == 2
    assert "finished run" in messages
