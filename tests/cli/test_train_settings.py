"""`train --set` changes the setting that it names, and nothing else."""

import pytest
from corpora import spoken, write_clip
from support import RATE

from subspace_asr.base.config_syntax import parse_assignments
from subspace_asr.recognition.data_defaults import choose_default_system
from subspace_asr.recognition.model_file import Model


def test_threshold_override_keeps_default_kind_of_model(tmp_path, command):
    for _, word, take, samples in spoken(["one", "two"], 1):
        write_clip(tmp_path / "words" / word / f"{take}.wav", samples)

    exit_code, _, messages = command("train", tmp_path / "words", tmp_path / "a.npz", "--set", "decoder.threshold=0.5")

    assert exit_code == 0, messages
    system = Model.load(tmp_path / "a.npz").system
    assert system.kind == "adapted"
    assert system.decoder.threshold == 0.5


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("decoder.insertion_penalty=3", "adapted"),
        ("decoder.lm_order=0", "adapted"),
        ("network.steps=5", "adapted"),
        ("front_end.method=ss", "adapted"),
        ("hmm.states=10", "robust"),
        ("features.cepstra=12", "robust"),
        ("decoder.compensation.rounds=0", "robust"),
    ],
)
def test_only_settings_of_gaussian_models_change_default_system(assignment, expected):
    assert choose_default_system(RATE, parse_assignments([assignment]), has_lexicon=False) == expected


@pytest.mark.parametrize("option", ["--set=hmm.states=10", "--trainer=hmmlearn"])
def test_setting_of_gaussian_models_is_refused_for_network(tmp_path, command, option):
    exit_code, _, messages = command("train", tmp_path, tmp_path / "a.npz", "--system", "adapted", option)

    assert exit_code == 2
    assert "has no effect, since the system is a network" in messages
