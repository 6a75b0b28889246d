"""The verdict on the paper's ranking states the run's own frames per covariance."""

import pytest
from support import ROOT

from subspace_asr.enhancement.band_split import count_frames_per_covariance
from subspace_asr.report.recognition import describe_covariance_spans
from subspace_asr.workflow.overrides import read_config
from subspace_asr.workflow.recipe_loading import load_recipe


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, "and this run from 59."),
        (read_config(ROOT / "conf" / "paper.yaml"), "and this run from 9."),
        ({"rate": 16000}, "and this run from 119."),
        ({"rate": 16000, "define": {"fa2": {"front_end": {"split_bands": True}}}}, "this run's FA II from 59."),
    ],
)
def test_sentence_states_frame_counts_of_run(overrides, expected):
    recipe = load_recipe(ROOT / "recipes", overrides)
    front_ends = {name: recipe.system(name).front_end for name in ("ss", "fa1", "fa2")}

    counts = {name: count_frames_per_covariance(front_end, recipe.rate) for name, front_end in front_ends.items()}

    assert describe_covariance_spans(counts).endswith(expected)
