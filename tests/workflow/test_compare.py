"""`compare` joins two runs only if their settings and the contents of their code and data are equal."""

import shutil
from pathlib import Path

import pytest
from corpora import hiss, write_clip
from support import ROOT

from subspace_asr.data.corpus import CorpusSettings, write_corpus
from subspace_asr.data.data_dir import write_labels, write_transcripts
from subspace_asr.data.utterances import Label, Utterance
from subspace_asr.simulation.conditions import Condition, Copy, write_copies
from subspace_asr.workflow.design import describe_shared_design, describe_system_design
from subspace_asr.workflow.digests import own_digest
from subspace_asr.workflow.recipe_loading import load_recipe
from subspace_asr.workflow.stages.describe import describe
from subspace_asr.workflow.stages.score import score

SETTINGS = {
    "systems": ["mine", "phones"],
    "lm": "model.arpa",
    "lexicon": "words.dict",
    "define": {"mine": {"front_end": {"function": "mine.py:denoise"}}},
}


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "mine.py", "model.arpa", "words.dict":
        Path(name).write_text("# first version\n")
    for seed, split in enumerate(["train", "test"]):
        write_clip(tmp_path / f"{split}.wav", hiss(seed, 1))


def write_run(directory, *, training_word="go", hypothesis="go", **overrides):
    """Write what the stage `score` leaves for `compare`, with made-up hypotheses."""
    own_digest.cache_clear()
    work = Path(directory)
    recipe = load_recipe(ROOT / "recipes", SETTINGS | overrides)
    labels = {"train": Label("ann-1", "ann", (training_word,)), "test": Label("bob-1", "bob", ("go",))}
    splits = {split: [Utterance(label, Path(f"{split}.wav").absolute())] for split, label in labels.items()}
    corpus = work / "corpus"
    write_corpus(corpus, splits, CorpusSettings(needs_dev=False), "")
    write_labels(work / "set", [labels["test"]])
    write_copies(work / "set", {"bob-1": Copy("bob-1", Condition("A", "fan", 10))})
    hypotheses = [work / "clean" / name / "set.hyp" for name in recipe.systems]
    for path in hypotheses:
        write_transcripts(path, {"bob-1": [hypothesis]})
    tallies = work / "exp" / "tallies.npz"
    score(work / "set", hypotheses, work / "scores.tsv", work / "speakers.tsv", work / "confusions.tsv", tallies)
    designs = describe_shared_design(recipe), {name: describe_system_design(recipe, name) for name in recipe.systems}
    describe(tallies, corpus, corpus, work.name, recipe.seed, *designs, {}, work / "exp" / "run.json")


@pytest.fixture
def compare_runs(command):
    """Return a function that gives the output of `compare` with single spaces."""
    return lambda *runs: " ".join(command("compare", *runs)[1].split())


@pytest.mark.parametrize(
    ("file_name", "expected"),
    [
        ("mine.py", "the front end code of mine"),
        ("model.arpa", "the language model of mine and Phones"),
        ("words.dict", "the lexicon of Phones"),
    ],
)
def test_edited_file_gives_two_rows_and_is_named(compare_runs, file_name, expected):
    write_run("v1")
    Path(file_name).write_text("# second version\n")
    write_run("v2", hypothesis="stop")

    output = compare_runs("v1", "v2")

    assert "| v1 | clean | 0-20 dB | 100.0 (1) |" in output
    assert "| v2 | clean | 0-20 dB | 0.0 (1) |" in output
    assert f"v2 differs from v1 in {expected}." in output


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"training_word": "stop", "seed": 1}, "the transcripts"),
        ({"reject": True}, "reject (true against false)"),
        ({"shared": {"hmm": {"passes": 2}}}, "hmm.passes (2 against 16) of mine"),
        ({"hypothesis": "stop"}, "the scores of mine for one seed"),
    ],
)
def test_other_difference_is_named(compare_runs, changes, expected):
    write_run("v1")
    write_run("v2", **changes)

    assert f"v2 differs from v1 in {expected}" in compare_runs("v1", "v2")


def test_equal_contents_at_other_paths_are_one_experiment(compare_runs):
    write_run("v1")
    write_run("v2", seed=1, hypothesis="stop", lm=shutil.copy("model.arpa", "copy.arpa"))

    assert "| demo | clean | 0-20 dB | 50.0 ± 70.7 (2) |" in compare_runs("v1", "v2")


def test_different_runs_with_one_name_are_titled_by_path(compare_runs):
    write_run("old/demo")
    write_run("new/demo", hypothesis="stop")

    assert "new/demo differs from old/demo" in compare_runs("old/demo", "new/demo")
