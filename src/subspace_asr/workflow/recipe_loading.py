"""Loads a recipe's config.yaml under the user's overrides, and checks every setting before any job runs."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import structs

from subspace_asr.base.errors import InputError
from subspace_asr.base.settings import merged, parse, suggestion
from subspace_asr.enhancement.settings import METHODS
from subspace_asr.recognition.systems import System
from subspace_asr.recognition.unused_settings import check_settings_apply
from subspace_asr.simulation.conditions import TEST_SNRS, Snr
from subspace_asr.workflow.overrides import read_config
from subspace_asr.workflow.recipe import Recipe
from subspace_asr.workflow.rules import KEYWORDS, PATH_SETTINGS

_MAX_SNR_DB = 60
_SAFE_NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)  # names of runs and systems become directory names
_SECTIONS = "tuned", "shared", "define", "classifier"
_NAME_LISTS = "systems", "training", "neural_training", "untuned"
# Only some corpus scripts read these. A recipe declares that its script does by listing them in its config.yaml.
_CORPUS_SPECIFIC_SETTINGS = "clips", "train_on_dev", "large_vocabulary"
# The recipe english trains one model on fixed data, and runs no experiment.
_EXPERIMENT_SETTINGS = (
    *("speakers", "snrs", "rooms", "sample", "lexicon", "lm", "splice", "longest_pause", "rate", "tune", "untuned"),
    *("reject", "training", "neural_training", "classifier"),
)


def load_recipe(recipes: Path, overrides: Mapping[str, Any]) -> Recipe:
    """Return the recipe that `overrides` names, from the directory `recipes`."""
    recipe_name = overrides.get("recipe", Recipe().recipe)
    recipe_names = sorted(path.parent.name for path in recipes.glob("*/config.yaml"))
    if recipe_name not in recipe_names:
        raise InputError(f"Unknown recipe '{recipe_name}'. {suggestion(recipe_name, recipe_names)}")
    config = {**read_config(recipes / recipe_name / "config.yaml"), "recipe": recipe_name}
    # YAML reads a section whose lines are all commented out as null.
    overrides = {key: value for key, value in overrides.items() if key not in _SECTIONS or value is not None}
    _check_structure(overrides)
    recipe = _parse_recipe(config, overrides)
    _check_names(recipe, recipe_names)
    _check_conditions(recipe)
    _check_systems(recipe, overrides.get("define", {}))
    _check_overrides_apply(recipe, config, overrides)
    return recipe


def _check_structure(overrides: Mapping[str, Any]) -> None:
    if system_keys := sorted(overrides.keys() & set(System.__struct_fields__)):
        key = system_keys[0]
        raise InputError(
            f"'{key}' is a setting of a system. Write shared.{key}, or define.SYSTEM.{key} for one system."
        )
    definitions = overrides.get("define")
    for name, definition in definitions.items() if isinstance(definitions, Mapping) else ():
        if not isinstance(definition, Mapping):
            raise InputError(f"'define.{name}' holds no settings. Indent them further than its name, or write {{}}.")


def _parse_recipe(config: Mapping[str, Any], overrides: Mapping[str, Any]) -> Recipe:
    values = {key: _coerce_value(key, value) for key, value in merged(config, overrides).items()}
    if "training" in values:
        values.setdefault("neural_training", values["training"])
    if "train_on_dev" not in overrides and parse(values, Recipe).uses_dev:
        values["train_on_dev"] = False  # a recipe's default holds only while dev is unused
    return parse(values, Recipe)


def _coerce_value(key: str, value: Any) -> Any:
    """Split comma-separated lists, and make paths absolute."""
    if key in _NAME_LISTS and isinstance(value, str | list):
        return list(dict.fromkeys(map(str, _split_list(value))))
    if key == "snrs":
        return _parse_snrs(_split_list(value))
    if key in PATH_SETTINGS and isinstance(value, str) and (key, value) not in KEYWORDS:
        if not (path := Path(value).expanduser().absolute()).exists():
            raise InputError(f"The setting '{key}' names {path}, which does not exist. Check the path.")
        return str(path)
    return value


def _split_list(value: Any) -> list[Any]:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    return value if isinstance(value, list) else [value]


def _parse_snrs(values: list[Any]) -> list[Snr]:
    """Return "clean" and the SNRs in descending order."""
    try:
        snrs = sorted({round(float(value), 2) for value in values if value != "clean"}, reverse=True)
    except TypeError, ValueError:
        snrs = [math.nan]
    if not all(abs(snr) <= _MAX_SNR_DB for snr in snrs):
        raise InputError(f"Bad setting 'snrs': give numbers of dB within ±{_MAX_SNR_DB}, such as snrs=15,5,-10.")
    if not any(0 <= snr <= 20 for snr in snrs):
        raise InputError("Bad setting 'snrs': the summary is the mean of those from 0 to 20 dB, so add one of those.")
    return ["clean", *(int(snr) if snr.is_integer() else snr for snr in snrs)]


def _check_names(recipe: Recipe, recipe_names: list[str]) -> None:
    other_recipes = set(recipe_names) - {recipe.recipe}
    if recipe.name is not None and (not _SAFE_NAME.fullmatch(recipe.name) or recipe.name in other_recipes):
        raise InputError(
            f"Bad name '{recipe.name}'. Use letters, digits, '_', '.' and '-', and no other recipe's name."
        )
    for name in recipe.define:
        if not _SAFE_NAME.fullmatch(name):
            raise InputError(f"Bad system name '{name}'. Use letters, digits, '_', '.' and '-'.")
    enhancer_settings = dict.fromkeys(name for method in METHODS.values() for name in method.__struct_fields__)
    for name in recipe.untuned:
        if name not in enhancer_settings:
            raise InputError(f"Unknown value '{name}' for 'untuned'. {suggestion(name, enhancer_settings)}")


def _check_conditions(recipe: Recipe) -> None:
    if recipe.speakers is not None and recipe.speakers < 1:
        raise InputError("Bad setting 'speakers': it must be at least 1.")
    if recipe.premixed != (recipe.recipe == "aurora2") or (recipe.premixed and recipe.rate != 8000):
        raise InputError("Only the recipe aurora2 is premixed, and its rate is 8000. Leave out 'premixed' and 'rate'.")
    if recipe.premixed and (recipe.snrs != TEST_SNRS or recipe.rooms or recipe.sample or recipe.splice):
        raise InputError("aurora2 brings its own conditions. Leave out 'snrs', 'rooms', 'sample' and 'splice'.")


def _check_systems(recipe: Recipe, user_definitions: Mapping[str, Any]) -> None:
    without_shared = structs.replace(recipe, shared={})  # `shared` need only suit the systems that run
    for training in recipe.training:
        for name in recipe.systems:
            recipe.system(name, training)
        for name in (*recipe.tuned, *recipe.define):
            without_shared.system(name, training)
    running_systems = {name for _, name in recipe.runs()}
    for name in recipe.systems:
        system = recipe.system(name)
        check_settings_apply(system, user_definitions.get(name, {}), f"define.{name}.")
        if name not in running_systems:
            raise InputError(
                f"'{name}' would not run, since 'neural_training' and 'training' share no mode. Change one."
            )
        if recipe.reject and system.recognizer:
            raise InputError(
                f"reject=true applies to every system, but the external recogniser '{name}' cannot reject. "
                "Remove it from 'systems', or omit 'reject'."
            )


def _check_overrides_apply(recipe: Recipe, config: Mapping[str, Any], overrides: Mapping[str, Any]) -> None:
    """Refuse an override that differs from the recipe's default and that this run would not read."""
    defaults = _parse_recipe(config, {})
    for key, reason in _find_unused_settings(recipe, config).items():
        if key in overrides and getattr(recipe, key) != getattr(defaults, key):
            raise InputError(f"The setting '{key}' has no effect, since {reason}. Remove it.")
    if recipe.train_on_dev and recipe.uses_dev:
        raise InputError(
            f"train_on_dev=true would train on the speech that scored={recipe.scored} and tune={recipe.tune} "
            "evaluate. Remove 'train_on_dev'."
        )


def _find_unused_settings(recipe: Recipe, config: Mapping[str, Any]) -> dict[str, str]:
    """Return each recipe setting that this run does not read, with the reason."""
    names = [name for name in _CORPUS_SPECIFIC_SETTINGS if name not in config]
    if recipe.recipe == "english":
        names += _EXPERIMENT_SETTINGS
    unused = dict.fromkeys(names, f"the recipe {recipe.recipe} does not use it")
    models = [system.hmm for system in recipe.resolve_trained_systems().values()]
    if not recipe.splice:
        unused["longest_pause"] = "'splice' is false"
    if recipe.lexicon and not any(hmm.units == "phones" for hmm in models):
        unused["lexicon"] = "no system in 'systems' has models of phones"
    if not any(hmm.trainer == recipe.trainer for hmm in models):
        unused["trainer"] = f"no system in 'systems' is trained with {recipe.trainer}"
    return unused
