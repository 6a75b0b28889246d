from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from support import DEMO_CORPUS, RATE, read_tsv, snr_of, speech

from subspace_asr.data.corpus import write_provenance
from subspace_asr.data.data_dir import read_data_dir, write_data_dir
from subspace_asr.data.utterances import Label, Utterance
from subspace_asr.report.classifier import claim_table
from subspace_asr.scoring.classifier_outcomes import WHITE_SNRS, Histogram, Outcomes
from subspace_asr.simulation.noises import write_noises
from subspace_asr.templates.experiment import draw_templates, eligible_speakers, in_white_noise
from subspace_asr.templates.settings import METHODS, ClassifierSettings
from subspace_asr.workflow.stages.classify import classify
from subspace_asr.workflow.stages.plot import classify_report


def takes(speaker, numbers, texts=("a", "b")):
    labels = (Label(f"{speaker}-{text}-{n:02d}", speaker, tuple(text.split())) for text in texts for n in numbers)
    return [Utterance(label, Path()) for label in labels]


@pytest.mark.parametrize(("scored", "first"), [("test", 0), ("dev", 5)])
def test_fsdd_s_test_and_dev_takes_are_disjoint(scored, first):
    splits = {"test": takes("s", range(5)), "dev": takes("s", range(5, 10)), "train": takes("s", range(10, 50))}
    numbers = [int(take.label.id[-2:]) - first for take in eligible_speakers(splits, scored, 10)["s"]["a"]]
    assert numbers == [*range(5), *range(10, 15)]


def test_a_speaker_needs_two_single_takes_of_every_word():
    lacking = takes("once", [0]) + takes("half", [0, 1], ["a"]) + takes("strings", [0, 1], ["a", "b a"])
    splits = {"train": takes("ann", [0, 1]), "test": takes("zoe", [0, 1]) + lacking}
    assert list(eligible_speakers(splits, "test", 10)) == ["zoe", "ann"]


def test_draws_follow_the_seed_and_never_repeat_a_take():
    own = {word: takes("s", range(10), [word]) for word in "ab"}
    draws = draw_templates(own, 99, 0)
    assert len({take for draw in draws for take in draw}) == 2 * len(draws) == 20
    assert draws[:3] == draw_templates({word: own[word][::-1] for word in own}, 3, 0) != draw_templates(own, 3, 1)


def test_white_noise_has_the_stated_snr():
    assert snr_of(in_white_noise(speech(), "4", 0, "id"), speech()) == pytest.approx(4, abs=1e-3)


@pytest.mark.parametrize("as_claimed", [True, False])
def test_verdicts_follow_the_counts(as_claimed):
    def curve(rank):
        if rank == 0:
            return [80] * 6 + [60, 40] if as_claimed else [80, 80] + [40] * 6
        return [70 + rank] * 8 if as_claimed else [70 - rank] * 7 + [20]

    white = {snr: {name: [curve(rank)[n]] for rank, name in enumerate(METHODS)} for n, snr in enumerate(WHITE_SNRS)}
    histogram = Histogram("a", 4, [0] * 19 + [9] if as_claimed else [1] * 20)
    rows = claim_table(Outcomes("test", 1, 5, trials=[100], white=white, histograms=[histogram])).rows
    assert [row[1] for row in rows] == ["holds" if as_claimed else "does not hold"] * 9


def run_track(folder, keep, noise):
    renamed = {"eight": ("$x_",), "five": ("five",), "one": ("one",)}
    chosen = [each for each in read_data_dir(DEMO_CORPUS / "dev")[:33] if each.label.words[0] in renamed and keep(each)]
    chosen = [replace(each, label=replace(each.label, words=renamed[each.label.words[0]])) for each in chosen]
    write_data_dir(folder / "corpus" / "test", chosen)
    classify(folder / "corpus", noise, "test", ClassifierSettings(draws=2), 0, folder / "outcomes.json")
    write_provenance(folder / "corpus", "Takes.", [], synthetic=bool(noise))
    names = "outcomes.json", "corpus", "white.tsv", "noises.tsv", "text.md", "plots"
    classify_report(*(folder / name for name in names))
    return read_tsv(folder / "white.tsv"), read_tsv(folder / "noises.tsv"), (folder / "text.md").read_text("utf-8")


def test_the_track_from_clips_to_results(tmp_path):
    write_noises(tmp_path / "noise", {"<b>": np.random.default_rng(0).normal(0, 0.1, 40_000)}, {"<b>": "AC"}, RATE)
    white, noises, text = run_track(tmp_path, bool, [tmp_path / "noise"])
    assert list(white[0])[:5] == ["method", "snr", "trials", "correct", "accuracy"]
    assert [(row["method"], row["snr"]) for row in white] == [(name, snr) for name in METHODS for snr in WHITE_SNRS]
    assert {row["trials"] for row in white + noises} == {"12"}  # 3 words, 2 draws, 2 other takes
    assert {row["correct"] for row in white + noises if row["method"] == "matched"} == {"12"}
    assert len(noises) == len(METHODS)
    assert text.startswith("# Isolated words from one template\n\nSynthetic speech.")
    assert "&lt;b>" in text
    assert len(msgspec.json.decode((tmp_path / "outcomes.json").read_bytes(), type=Outcomes).histograms) == 4
    assert {path.name for path in (tmp_path / "plots").iterdir()} == {
        f"{name}.{kind}" for name in ("accuracy", "histograms") for kind in ("svg", "pdf")
    }


def test_without_an_eligible_speaker_one_line_says_why(tmp_path):
    white, noises, text = run_track(tmp_path, lambda take: take.label.id.endswith("0"), [])
    assert white == noises == []
    assert len(text.splitlines()) == 3
    assert "left out" in text
