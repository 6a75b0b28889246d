"""The guide from a user's denoiser to a paper's table, and what else a second run can ask."""

import re
import shlex

import numpy as np
import pytest
from support import RATE, ROOT, read_tsv, snakemake

from subspace_asr import InputError
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.data.tables import read_table
from subspace_asr.recognition.systems import OutsideRecognizer
from subspace_asr.workflow.recipe_loading import load_recipe
from subspace_asr.workflow.stages.outside import normalise, recognize
from subspace_asr.workflow.work_folder import has_sound_tables

GUIDE = (ROOT / "docs" / "denoiser_guide.md").read_text(encoding="utf-8")
# english stands in for Whisper, and writes numerals and full stops as that does. The network only adapts it, for speed.
JUDGE = """\
from subspace_asr import Recognizer

english = Recognizer.load("english")

def hear(signals, rate):
    return [f" {english.transcribe(x, rate, numerals=True, reject=False)}." for x in signals]
"""
SMALL = (
    "speakers=1",
    "sample=2",
    "snrs=10",
    "classifier={takes: 2, draws: 1}",
    "define={neural: {network: {adapted: true, steps: 1, width: 192, blocks: 5}}, "
    "whisper: {recognizer: {function: judge.py:hear}}}",
)


def test_the_guide_leads_to_its_table(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in [*re.findall(r"as `(\S+)`:\n\n```\w+\n(.*?)```", GUIDE, re.DOTALL), ("judge.py", JUDGE)]:
        (tmp_path / name).write_text(text)
    arguments = shlex.split(re.search(r"^subspace-asr run (.*)", GUIDE, re.MULTILINE)[1])
    result = snakemake(tmp_path, *arguments, *SMALL)
    assert result.returncode == 0, result.stderr
    work = tmp_path / "work" / "mine"
    table = (work / "results" / "tables" / "front_end_effects.tex").read_text().replace("\\_", "_")
    assert re.findall(r"^(\w+) against (\w+)", table, re.MULTILINE) == [
        ("mine", "Baseline"),
        ("neural_mine", "Neural"),
        ("whisper_mine", "whisper"),
    ]
    rows = read_tsv(work / "results" / "scores.tsv")
    assert {(row["set"], row["snr"]) for row in rows} == {(letter, snr) for letter in "ABCR" for snr in ("clean", "10")}

    def mean(system, rooms, snr):
        own = (row for row in rows if (row["system"], row["set"] == "R", row["snr"]) == (system, rooms, snr))
        return np.mean([float(row["accuracy"]) for row in own])

    figures = re.findall(r"& Rooms & (\S+) & (\S+) &", table.replace("$-$", "-"))
    assert list(map(float, figures[2])) == pytest.approx(
        [mean(name, True, "clean") for name in ("whisper", "whisper_mine")], abs=0.06
    )
    assert float(re.search(r"\| multi +\| +(\S+)", result.stdout)[1]) == pytest.approx(
        mean("baseline", False, "10"), abs=0.06
    )
    assert mean("whisper", False, "clean") > 85 and "A sample" in result.stdout
    assert command("compare", "mine")[1].count(" Rooms") == 2


def test_a_named_run_takes_over_what_is_equal_and_compares_with_another_seed(run, command, monkeypatch):
    monkeypatch.chdir(run.folder)
    before, quick = run.scores(), (*run.arguments, "--config", "systems=baseline", "training=clean")
    assert not has_sound_tables(run.work)  # it is a copy, whose tables lead to the original until it has run
    assert snakemake(run.folder, "data", *run.arguments).returncode == 0
    for settings in ("name=rooms", "rooms=generated"), ("name=seed1", "seed=1"):
        result = snakemake(run.folder, "score", *quick, *settings)
        assert result.returncode == 0, result.stderr
    rooms, seed1 = run.folder / "work" / "rooms", run.folder / "work" / "seed1"

    def shared(work):
        return {
            log.relative_to(work / "log").parts[0]
            for log in work.glob("log/**/*.log")
            if "taken over" in log.read_text()
        }

    assert (
        {"train", "splice", "mix"} <= shared(rooms) and "decode" not in shared(rooms) and "train" not in shared(seed1)
    )
    assert run.scores() == before and f" {rooms}/" in (rooms / "data" / "train" / "wav.scp").read_text()
    scores = [read_tsv(work / "results" / "scores.tsv") for work in (run.work, rooms, seed1)]
    usual = [row for row in scores[0] if (row["training"], row["system"]) == ("clean", "baseline")]
    assert [row for row in scores[1] if row["set"] != "R"] == usual

    audio = {label.id: x for label, x in load_audio(read_data_dir(rooms / "data" / "test_mixed"), RATE)}
    key = next(key for key in audio if re.search("-R-.*-clean$", key))
    assert np.std(audio[key] - audio[key.replace("-R-", "-B-")]) > 0.05 * np.std(audio[key])

    means = [
        np.mean([float(row["accuracy"]) for row in rows if row["snr"] not in ("clean", "-5")])
        for rows in (usual, scores[2])
    ]
    table = command("compare", run.work, "seed1", rooms / "results")[1]
    mean, spread = re.search(r"demo, seed1 +\| +clean \| +0-20 dB \| +(\S+) ± (\S+) \(2\)", table).groups()
    assert [float(mean), float(spread)] == pytest.approx([np.mean(means), np.std(means, ddof=1)], abs=0.06)
    assert re.search(r"\| rooms +\| +clean \| +Rooms \|", table)
    assert 'rooms differs from demo, seed1 in rooms ("generated" against null).' in " ".join(table.split())
    assert r"$\pm$" in command("compare", "--latex", run.work, seed1)[1] and command("compare", "nowhere")[0] == 2


def test_hypotheses_for_an_exported_set_are_scored(finished, command, tmp_path):
    data, said = finished.work / "data" / "test_mixed", read_table(finished.work / "data" / "test_mixed" / "text")
    settings = OutsideRecognizer(hypotheses=str(tmp_path / "theirs.txt"))
    with pytest.raises(InputError, match="export wav"):
        recognize(data, settings, RATE, tmp_path / "text")
    assert command("export", "wav", data, tmp_path / "out")[0] == 0
    files = read_table(tmp_path / "out" / "wav.scp")
    (tmp_path / "theirs.txt").write_text("".join(f"{files[key]}\t{words.title()}!\n" for key, words in said.items()))
    recognize(data, settings, RATE, tmp_path / "text")
    normalise([tmp_path / "text"], data, data, tmp_path / "set.hyp")
    assert read_table(tmp_path / "set.hyp") == said


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"snrs": "5,loud"}, "numbers of dB"),
        ({"snrs": [-5]}, "from 0 to 20"),
        ({"rooms": "nowhere"}, "does not exist"),
        ({"name": "../up"}, "Bad name"),
        ({"name": "fsdd"}, "Bad name"),
        ({"recipe": "aurora2", "rooms": "generated"}, "its own conditions"),
        ({"define": {"a": {"like": "b"}, "b": {"front_end": "a"}}}, "by itself"),
        ({"define": {"a": {"recognizer": {}}}}, "either"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        load_recipe(ROOT / "recipes", settings)


def test_snrs_are_read_as_people_write_them():
    assert {
        load_recipe(ROOT / "recipes", {"snrs": each}).snrs for each in ("-10,2.5, 5", [5.0, "clean", "2.5", -10])
    } == {("clean", 5, 2.5, -10)}
