"""A small cut of the demo, through Snakemake."""

import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
import yaml
from support import RATE, ROOT, read_tsv, snakemake

from subspace_asr.audio.levels import active_level, rms_level
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.data.tables import read_table
from subspace_asr.recognition.presets import load_presets
from subspace_asr.simulation.conditions import read_copies


@pytest.fixture
def demo(finished):
    return finished.folder, finished.work, finished.printed


def test_every_condition_is_scored(demo):
    rows = read_tsv(demo[1] / "results" / "scores.tsv")
    assert " ".join(rows[0]) == "training system set noise snr words substitutions deletions insertions accuracy"
    assert len({tuple(row.values())[:5] for row in rows}) == len(rows) == 2 * 3 * 28
    for row in rows:
        errors = sum(int(row[kind]) for kind in ("substitutions", "deletions", "insertions"))
        assert float(row["accuracy"]) == pytest.approx(100 - 100 * errors / int(row["words"]), abs=0.01)


def test_the_results_agree_with_the_scores_and_are_printed(demo):
    _, work, printed = demo
    results, rows = (work / "results" / "RESULTS.md").read_text(), read_tsv(work / "results" / "scores.tsv")
    cells = [
        r for r in rows if (r["training"], r["system"]) == ("clean", "baseline") and r["snr"] not in ("clean", "-5")
    ]
    mean = np.mean([float(row["accuracy"]) for row in cells])
    for text in results, printed:
        assert float(re.search(r"\| clean +\| +(\S+)", text)[1]) == pytest.approx(mean, abs=0.06)
        assert "The speech is synthetic" in text
    assert str(work / "results" / "RESULTS.md") in printed
    assert all(part in results for part in ("Table 1", "Table 2", "speakers=1", "numba"))
    assert str(work) not in results


def test_run_records_resolved_settings(finished):
    config = yaml.safe_load((finished.work / "config.resolved.yaml").read_text())

    assert config["speakers"] == 1
    assert config["reject"] is False
    assert list(config["systems"]) == ["baseline", "fa1", "my_own"]
    assert config["systems"]["fa1"]["front_end"]["span"] == 0.15
    assert config["systems"]["fa1"]["decoder"]["insertion_penalty"] == {"clean": 130, "multi": 90}
    assert config["systems"]["my_own"]["hmm"]["states"] == 16


def test_the_stored_audio_has_the_snr_of_its_condition(demo):
    data = demo[1] / "data" / "test_mixed"
    copies, mixing = read_copies(data), read_table(data / "utt2mixing")
    audio = {label.id: x / float(mixing[label.id].split()[-1]) for label, x in load_audio(read_data_dir(data), RATE)}
    clean = {source: audio[key] for key, (source, cell) in copies.items() if (cell.set, cell.snr) == ("A", "clean")}
    for key, (source, cell) in copies.items():
        if cell.set != "C" and cell.snr != "clean":
            snr = active_level(clean[source], RATE) - rms_level(audio[key] - clean[source])
            assert snr == pytest.approx(cell.snr, abs=0.1)


def test_transcribe_gives_the_workflows_words_for_every_system(run, command, monkeypatch):
    systems = [*load_presets(), "my_own"]
    result = snakemake(
        run.folder,
        "decode",
        *run.arguments,
        "--config",
        f"systems={','.join(systems)}",
        "training=multi",
        "snrs=-5,10",
        "shared.hmm.variance_floor=0.5",  # without it, models of one speaker find almost no words of another
        "define.neural.network={steps: 50, width: 32, blocks: 2, learning_rate: 0.03}",
        "define.neural.decoder.insertion_penalty=0",
        "define.adapted.network.steps=2",
    )
    assert result.returncode == 0, result.stderr
    monkeypatch.chdir(run.folder)
    monkeypatch.setattr("sys.path", [*sys.path])
    data = run.work / "data" / "test_mixed"
    references = {key: text.split() for key, text in read_table(data / "text").items()}
    for system in systems:
        exp = run.work / "exp" / "multi" / system
        output = command("transcribe", exp / "model.npz", data, "--allow-front-end", "--no-reject")[1]
        hypotheses = read_table(exp / "test_mixed.hyp")
        assert dict(line.split("\t") for line in output.splitlines()) == hypotheses, system
        # Empty or constant output would be equal too.
        correct_words = {word for key, text in hypotheses.items() for word in text.split() if word in references[key]}
        assert len(correct_words) >= 5, system


def test_a_run_is_quiet_unless_snakemakes_output_is_asked_for(finished, run):
    lines = finished.shown.splitlines()
    assert len(lines) + len(finished.printed.splitlines()) <= 60
    assert "Jobs to run: data 4, mix 3, enhance 6," in finished.shown
    stages = {"data", "mix", "enhance", "features", "train", "decode", "score", "classify", "report"}
    assert {line.split()[0] for line in lines if "100%" in line} == stages
    assert any(line.startswith("warning: These words") for line in lines)
    assert "rule count_errors:" in snakemake(run.folder, "--snakemake-output", "-f", "score", *run.arguments).stderr


def test_the_first_line_of_a_log_repeats_its_job(demo, tmp_path):
    folder, work, _ = demo
    command = shlex.split((work / "log" / "decode" / "clean" / "fa1" / "test_mixed.log").read_text().splitlines()[0])
    subprocess.run([*command[:-1], tmp_path / "again"], cwd=folder, check=True)
    assert (tmp_path / "again").read_text() == (folder / command[-1]).read_text()


def test_an_own_front_end_is_a_column_and_its_model_runs_only_by_consent(demo, command, monkeypatch):
    folder, work, printed = demo
    assert "my_own" in printed.replace("\\", "")
    model, data = work / "exp" / "clean" / "my_own" / "model.npz", work / "data" / "test"
    code, output, messages = command("transcribe", model, data)
    assert (code, output, "--allow-front-end" in messages) == (2, "", True)
    monkeypatch.chdir(folder)
    monkeypatch.setattr("sys.path", [*sys.path])
    code, output, _ = command("transcribe", model, data, "--allow-front-end")
    assert (code, len(output.splitlines())) == (0, len(read_data_dir(data)))


def test_the_logs_tell_a_runs_data_and_each_jobs_cost(finished, monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.runs import _COST, settings_of

    assert settings_of(finished.work)["noise"] == str(finished.data / "noise")
    costs = [_COST.fullmatch(log.read_text().splitlines()[-1][:-1]) for log in finished.work.glob("log/**/*.log")]
    assert len(costs) > 30
    assert all(0 < int(cost[2]) < 2000 for cost in costs)
