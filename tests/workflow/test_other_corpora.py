"""The aurora2 and custom recipes, through Snakemake."""

import re

import numpy as np
from corpora import hiss, spoken, write_aurora2, write_clip
from support import RATE, planned_rules, read_tsv, snakemake

from subspace_asr import Recognizer
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.simulation.splicing import splice

QUICK = "systems=baseline", "training=multi"


def test_aurora2_is_scored_as_it_is_beside_the_published_table(tmp_path):
    names = {"three": "3", "zero": "Z", "oh": "O"}
    clips = {names[word]: samples for _, word, _, samples in spoken(names, 1, takes=1)}

    def speech(name):
        digits = name.rpartition("_")[2][:-4]
        return splice([clips[digit] for digit in digits], RATE, np.random.default_rng(list(name.encode())))

    corpus = write_aurora2(tmp_path / "corpus", speech)
    result = snakemake(tmp_path, "--config", "recipe=aurora2", f"corpus={corpus}", *QUICK, cores=1)
    assert result.returncode == 0, result.stderr
    work = tmp_path / "work" / "aurora2"
    rows = read_tsv(work / "results" / "scores.tsv")
    assert (len(rows), {float(row["accuracy"]) for row in rows}) == (70, {100})
    assert Recognizer.load(work / "exp" / "multi" / "baseline" / "model.npz").models.mixtures.means.shape[1] == 42
    results = (work / "results" / "RESULTS.md").read_text()
    assert re.search(r"Mean, 0-20 dB \| +88.6 \| +91.8 \| +92.0 \| +92.3", results)
    assert "synthetic" not in results


def test_a_manifest_runs_at_16_khz_with_hmmlearn_and_reruns_for_a_replaced_clip(tmp_path):
    names, folder = {"one": "$$", "six": "=1+1", "zero": "né_e"}, tmp_path / "it's {a} $café"
    lines = ["path;text;speaker;split", "../audio/new.wav;novel;someone;test"]
    write_clip(folder / "audio" / "new.wav")
    for speaker, word, take, samples in spoken(names, 3, takes=2):
        clip = write_clip(folder / "audio" / f"{speaker} {word}{take}.flac", samples)
        lines.append(f"../audio/{clip.name};{names[word]};<i> {speaker};train")
    (folder / "lists").mkdir()
    (folder / "lists" / "all.csv").write_text("\n".join(lines))
    write_clip(folder / "noise" / "my fan.wav", hiss(1, 5))
    config = f"corpus={folder}/lists/all.csv", f"noise={folder}/noise", "shared={hmm: {passes: 3, states: 8}}"
    arguments = "--config", "recipe=custom", "rate=16000", "trainer=hmmlearn", *config, *QUICK
    result = snakemake(tmp_path, *arguments, cores=1)
    assert result.returncode == 0, result.stderr
    work = tmp_path / "work" / "custom"
    results = (work / "results" / "RESULTS.md").read_text()
    assert "dev split" not in results
    assert len(read_data_dir(work / "data" / "corpus" / "train")) == sum(line.endswith(";train") for line in lines)
    assert "count as errors: novel." in results
    assert "MIRS" not in results
    assert {len(utterance.label.words) for utterance in read_data_dir(work / "data" / "train_multi")} == {1}
    recognizer = Recognizer.load(work / "exp" / "multi" / "baseline" / "model.npz")
    assert (recognizer.rate, set(recognizer.models.words)) == (16000, set(names.values()))
    assert {(row["set"], row["noise"]) for row in read_tsv(work / "results" / "scores.tsv")} == {("A", "my_fan")}
    write_clip(clip)
    assert {"prepare_corpus", "prepare_noise"} & planned_rules(tmp_path, *arguments) == {"prepare_corpus"}


def test_recordings_with_no_words_are_scored_for_false_alarms(tmp_path):
    lines = ["path,text,speaker"]
    for speaker, word, take, samples in spoken(["one", "six", "zero"], 3, takes=2):
        lines.append(
            f"{write_clip(tmp_path / f'{speaker}{word}{take}.wav', samples)},{word * (word != 'zero')},{speaker}"
        )
    (tmp_path / "all.csv").write_text("\n".join(lines))
    write_clip(tmp_path / "noise" / "fan.wav", hiss(1, 5))
    arguments = "recipe=custom", "corpus=all.csv", "noise=noise", "systems=baseline,robust", "training=clean"
    result = snakemake(tmp_path, "--config", *arguments, cores=1)
    assert result.returncode == 0, result.stderr
    results = tmp_path / "work" / "custom" / "results"
    rows = [row for row in read_tsv(results / "detection.tsv") if row["speech"] == "clean"]
    assert {(row["system"], row["words"], row["wordless"]) for row in rows} == {("robust", "8", "4")}  # sets A and C
    assert (rows[-1]["threshold"], rows[-1]["fired"]) == ("0.99", "0")
    report = (results / "RESULTS.md").read_text()
    assert "Rejection was off." in report
    assert " of 4 |" in report
    assert (results / "figures" / "detection" / "all.svg").exists()
