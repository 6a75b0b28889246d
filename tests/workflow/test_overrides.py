"""Settings from `--config` and `--configfile`: their syntax, and that each one applies or is refused."""

import shlex
import subprocess
import sys

import pytest
from support import ROOT, snakemake

from subspace_asr import InputError
from subspace_asr.base.config_syntax import parse_assignments, parse_config_text
from subspace_asr.enhancement.settings import Fa2Settings
from subspace_asr.workflow.overrides import load_overrides, split_config_arguments
from subspace_asr.workflow.recipe_loading import load_recipe


def load_from_assignments(*assignments):
    return load_recipe(ROOT / "recipes", parse_assignments(assignments))


@pytest.mark.parametrize("name", ["2027_01_08", "0.10", "007", "1e3", "2027-01-08", "no", "true", "0x1F"])
def test_run_name_is_kept_as_typed(name):
    assert load_from_assignments(f"name={name}").name == name
    assert parse_config_text(f"name: {name}", "run.yaml") == {"name": name}


def test_paths_and_system_names_are_kept_as_typed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "1.10").mkdir()
    (tmp_path / "take: 2 #3").mkdir()
    definitions = "define={0.10: {}, 0.20: {like: 0.10}}"

    recipe = load_from_assignments("corpus=1.10", "noise=take: 2 #3", definitions, "systems=[0.10, 0.20]")

    assert recipe.corpus == str(tmp_path / "1.10")
    assert recipe.noise == str(tmp_path / "take: 2 #3")
    assert recipe.systems == ("0.10", "0.20")


def test_function_options_have_yaml_types_and_literal_keys():
    overrides = parse_assignments(["shared.front_end.options={floor: 1e-3, name: 2, a.b: true}", "seed=010"])

    assert overrides["shared"]["front_end"]["options"] == {"floor": 0.001, "name": 2, "a.b": True}
    assert overrides["seed"] == 10


@pytest.mark.parametrize("text", ["shared.hmm.states: 8", "shared: {hmm.states: 8}", "shared.hmm: {states: 8}"])
def test_dotted_names_apply_in_config_file(text):
    assert parse_config_text(text, "run.yaml") == {"shared": {"hmm": {"states": 8}}}


@pytest.mark.parametrize("text", ["", "# seed: 1\n", "---\n", "{}", "define:\n  # mine: {}\nshared:\n"])
def test_empty_config_changes_nothing(tmp_path, text):
    (tmp_path / "run.yaml").write_text(text)

    assert load_recipe(ROOT / "recipes", load_overrides([tmp_path / "run.yaml"], [])) == load_from_assignments()


def test_every_spelling_of_config_options_is_collected():
    arguments = shlex.split("--config a=1 -c2 -C b=2 c=3 --configfile x --until mix --config=d=4 --configfiles y z")

    files, assignments, other_arguments = split_config_arguments(arguments)

    assert files == ["x", "y", "z"]
    assert assignments == ["a=1", "b=2", "c=3", "d=4"]
    assert other_arguments == ["-c2", "--until", "mix"]


def test_run_applies_repeated_options_dotted_names_and_empty_file(tmp_path):
    (tmp_path / "empty.yaml").touch()
    (tmp_path / "run.yaml").write_text("training: [clean]")
    files = "--configfile", "run.yaml", "--configfile", "empty.yaml"
    settings = "--config", "name=0.10", "systems=baseline", "--config", "shared.hmm.states=8", "reject=true", "decode"

    result = snakemake(tmp_path, "--dry-run", "--printshellcmds", *files, *settings)

    assert result.returncode == 0, result.stderr
    assert "work/0.10/exp/clean/baseline/model.npz" in result.stdout
    assert "train_multi" not in result.stdout
    assert '"states":8' in result.stdout
    assert "--reject true" in result.stdout


def test_plain_snakemake_applies_repeated_options_as_typed(tmp_path):
    (tmp_path / "first.yaml").write_text("training: [clean]")
    (tmp_path / "second.yaml").write_text("systems: [ss]")
    command = [sys.executable, "-m", "snakemake", "train", "-n", "-s", ROOT / "Snakefile", "--directory", "elsewhere"]
    command += ["--configfile", "first.yaml", "--configfile", "second.yaml"]
    command += ["--config", "name=2027_01_08", "--config", "shards=2"]

    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "work/2027_01_08/enhanced/ss/train_clean.1of2" in result.stdout, result.stderr
    assert "train_multi" not in result.stdout


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["hmm.states=8"], r"Write shared\.hmm"),
        (["shared={hmm: "], "'shared' is not valid YAML"),
        (["shared..states=8"], "NAME=VALUE"),
        (["recipe=custom", "train_on_dev=true"], "'train_on_dev' has no effect"),
        (["recipe=an4", "train_on_dev=true", "scored=dev"], "Remove 'train_on_dev'"),
        (["recipe=fsdd", "large_vocabulary=true"], "'large_vocabulary' has no effect"),
        (["recipe=fsdd", "clips=listed"], "'clips' has no effect"),
        (["recipe=english", "snrs=10"], "'snrs' has no effect"),
        (["recipe=custom", "lexicon=cmudict"], "no system in 'systems' has models of phones"),
        (["systems=phones", "trainer=hmmlearn"], "'trainer' has no effect"),
        (["splice=false", "longest_pause=1"], "'longest_pause' has no effect"),
        (["untuned=spam"], "Did you mean 'span'"),
        (["define.neural.hmm.states=8"], "'define.neural.hmm.states' has no effect"),
        (["define.baseline.hmm.tied_states=8"], "hmm.units is words"),
        (["define.fa2.front_end.noise={learned: true, look_ahead: 0.1}"], "at least 0.5 s"),
        (["systems=other", "define.other.recognizer.function=a.py:f", "reject=true"], "'other' cannot reject"),
    ],
)
def test_setting_that_would_not_apply_is_refused(assignments, message):
    with pytest.raises(InputError, match=message):
        load_from_assignments(*assignments)


@pytest.mark.parametrize(
    ("assignments", "expected"),
    [
        ([], False),
        (["large_vocabulary=true"], True),
        (["systems=phones"], True),
        (["systems=phones", "large_vocabulary=false"], False),
    ],
)
def test_large_vocabulary_is_derived_only_when_unset(assignments, expected):
    assert load_from_assignments("recipe=custom", *assignments).corpus_settings.large_vocabulary is expected


@pytest.mark.parametrize(("assignment", "expected"), [("tune=no", False), ("tune=dev", True), ("scored=dev", True)])
def test_custom_recipe_needs_dev_only_when_it_is_used(assignment, expected):
    assert load_from_assignments("recipe=custom", assignment).corpus_settings.needs_dev is expected


@pytest.mark.parametrize("prefix", ["define.baseline", "shared"])
def test_front_end_name_copies_that_of_system(prefix):
    recipe = load_from_assignments("systems=baseline", f"{prefix}.front_end=fa2")

    assert recipe.system("baseline").front_end == load_from_assignments().system("fa2").front_end


def test_front_end_method_has_defaults_of_enhance():
    assert load_from_assignments("define.baseline.front_end.method=fa2").system("baseline").front_end == Fa2Settings()


def test_rejection_is_off_by_default_and_otherwise_covers_every_system():
    default_recipe = load_from_assignments("recipe=custom")
    rejecting_recipe = load_from_assignments("recipe=custom", "reject=true")

    assert not default_recipe.reject
    assert default_recipe.list_detection_systems() == ["robust"]
    assert rejecting_recipe.list_detection_systems() == list(rejecting_recipe.systems)
