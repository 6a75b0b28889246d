import runpy

import pytest
import yaml
from support import ROOT

from subspace_asr import InputError
from subspace_asr.base.source_digest import _home, read_source, source_digest
from subspace_asr.workflow.recipe import Recipe
from subspace_asr.workflow.recipe_loading import load_recipe
from subspace_asr.workflow.rules import published_command


def load(**overrides):
    return load_recipe(ROOT / "recipes", overrides)


def test_overrides_override_the_recipe_and_may_be_text():
    recipe = load(systems="ss, mine", shared={"hmm": {"states": "8"}}, define={"mine": {"hmm": {"gaussians": 5}}})
    assert (recipe.recipe, recipe.default_noise, recipe.systems) == ("demo", "generated", ("ss", "mine"))
    assert (recipe.system("mine").hmm.states, recipe.system("mine").hmm.gaussians) == (8, 5)
    assert (recipe.system("ss").hmm.states, recipe.system("ss").hmm.gaussians) == (8, 3)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"sytems": ["ss"]}, "Unknown setting 'sytems'. Did you mean 'systems'"),
        ({"recipe": "fsd"}, "Unknown recipe 'fsd'. Did you mean 'fsdd'"),
        ({"systems": ["fa3"]}, "Unknown system 'fa3'. Did you mean 'fa"),
        ({"training": ["mutli"]}, "Did you mean 'multi'"),
        ({"shared": {"hmm": {"gausians": 3}}}, "'hmm.gausians'. Did you mean 'gaussians'"),
        (
            {"define": {"fa2": {"front_end": {"mu_minor": -1}}}},
            "'define.fa2.front_end.mu_minor': Expected `float` >= 0",
        ),
        ({"define": {"x": {"front_end": {"method": "fa"}}}}, "Choose from: ss, fa1, fa2"),
        ({"define": {"../x": {}}}, "Bad system name"),
        ({"shared": {"features": {"cepstra": 30}}}, "less than 'filters'"),
        ({"corpus": "no such folder"}, "no such folder, which does not exist"),
    ],
)
def test_bad_settings_are_refused_with_a_remedy(overrides, message):
    with pytest.raises(InputError, match=message):
        load(**overrides)


def test_a_published_command_hides_local_folders():
    command = published_command({"recipe": "fsdd", "corpus": "/private", "systems": ["ss"]})
    assert command == """./run.sh --config recipe=fsdd corpus=CORPUS_DIR 'systems=["ss"]'"""


@pytest.mark.parametrize(
    "statement",
    [
        "from subspace_asr.b.c import x",
        "from subspace_asr.b import c as other",
        "import os, subspace_asr.b.c",
        "from .c import x",
        "from . import c",
        "from ..b.c import *",
        "from . import exported",
        "def f():\n    if 1: from subspace_asr.b.c import (\n x)",
    ],
)
def test_a_digest_follows_every_form_of_import(tmp_path, monkeypatch, statement):
    monkeypatch.setattr("subspace_asr.base.source_digest.PACKAGE", top := tmp_path / "subspace_asr")
    (top / "b").mkdir(parents=True)
    files = {"a": "import subspace_asr.b.first", "b/first": statement, "b/__init__": "from .c import exported"}
    for name, text in {**files, "b/c": "", "b/unused": ""}.items():
        (top / f"{name}.py").write_text(text)

    def digest():
        for function in read_source, source_digest, _home:
            function.cache_clear()
        return source_digest(top / "a.py")

    before = digest()
    (top / "b" / "unused.py").write_text("changed")
    assert digest() == before
    (top / "b" / "c.py").write_text("changed")
    assert digest() != before
    _home.cache_clear()


def test_hmmlearn_gets_single_words_to_train_on_and_strings_to_read():
    recipe = load(trainer="hmmlearn")
    assert recipe.system("baseline").hmm.trainer == "hmmlearn"
    assert [recipe.splicing(split) for split in ("train", "test")] == ["words", "strings"]


def test_aurora2_never_trains_on_the_split_that_it_scores():
    assert [load(recipe="aurora2", scored=split).train_on_dev for split in ("test", "dev")] == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2", ":2: 'seed' is set twice"),
        ("shared:\n\thmm: {}", ":2: .*spaces"),
        ("seed=1", "no settings"),
    ],
)
def test_a_malformed_config_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo" / "config.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path, {})


def test_a_system_can_be_like_another_and_penalties_follow_the_training_mode():
    recipe = load(define={"mine": {"like": "fa2", "decoder": {"insertion_penalty": {"clean": 1, "multi": 2}}}})
    assert recipe.system("mine").front_end == recipe.system("fa2").front_end is not None
    assert [recipe.system("mine", mode).decoder.insertion_penalty for mode in ("clean", "multi")] == [1, 2]
    assert load(shared={"decoder": {"insertion_penalty": 7}}).system("ss", "multi").decoder.insertion_penalty == 7


def test_the_settings_page_is_current_and_its_example_and_the_ablations_load():
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    assert (
        page == runpy.run_path(str(ROOT / "docs" / "make_settings.py"))["reference_page"]()
    )  # python docs/make_settings.py
    example = yaml.safe_load(page.split("```yaml")[1].split("```")[0])
    assert load(**example).system("gentle").front_end.gain_floor == 0.5
    for path in (ROOT / "conf").glob("ablation_*.yaml"):
        assert load(**yaml.safe_load(path.read_text())).scored == "dev"


def test_tuned_choices_apply_to_a_defined_system():
    recipe = Recipe(define={"mine": {"like": "fa2"}}, tuned={"mine": {"decoder": {"insertion_penalty": 7}}})
    assert (recipe.system("mine").decoder.insertion_penalty, recipe.system("fa2").decoder.insertion_penalty) == (7, 90)
