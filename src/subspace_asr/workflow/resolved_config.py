"""Writes config.resolved.yaml: every setting in force in a run, for every system."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import msgspec
import yaml

from subspace_asr.base.files import write_text
from subspace_asr.enhancement.settings import SubspaceSettings, has_learned_noise
from subspace_asr.recognition.systems import WEIGHTS, System, Training
from subspace_asr.recognition.unused_settings import find_unused_settings
from subspace_asr.workflow.recipe import Recipe

RESOLVED_CONFIG_NAME = "config.resolved.yaml"
_LAYERS = "tuned", "shared", "define"  # the resolved systems replace them
_HEADER = (
    "# The settings in force in the latest run in this directory. Each run rewrites this file, and none reads it.\n"
)


def write_resolved_config(recipe: Recipe, work: Path, tuned_systems: Collection[str]) -> None:
    """Write the file to the run directory `work`. `tuned_systems` are those whose tuning under `work` is up to date."""
    config = describe_recipe(recipe)
    config["systems"] = {
        name: (
            _describe_tuned_system(recipe, name, work / "tuned" / name)
            if recipe.tune != "no" and name in tuned_systems
            else describe_system(recipe, name)
        )
        for name in recipe.systems
    }
    aligner_names = recipe.resolve_trained_systems().keys() - set(recipe.systems)
    if aligner_names:
        config["aligners"] = {name: describe_system(recipe, name) for name in sorted(aligner_names)}
    write_text(work / RESOLVED_CONFIG_NAME, _HEADER + yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def describe_recipe(recipe: Recipe) -> dict[str, Any]:
    """Return the settings of `recipe` that are not those of a system, as plain values."""
    settings = {name: value for name, value in _convert_to_plain(recipe).items() if name not in _LAYERS}
    return settings | {"large_vocabulary": recipe.corpus_settings.large_vocabulary}


def describe_system(recipe: Recipe, name: str) -> dict[str, Any]:
    """Return the settings of the system `name` before any tuning, as plain values."""
    return _merge_modes({mode: recipe.system(name, mode) for mode in ("clean", "multi")})


def _describe_tuned_system(recipe: Recipe, name: str, tuning_directory: Path) -> dict[str, Any]:
    modes = [mode for mode, system_name in recipe.runs() if system_name == name]
    settings = _merge_modes(
        {mode: msgspec.json.decode((tuning_directory / f"{mode}.json").read_bytes(), type=System) for mode in modes}
    )
    if front_ends := json.loads((tuning_directory / "by_condition.json").read_bytes()):
        settings["front_end_by_condition"] = front_ends
    return settings


def _merge_modes(systems: Mapping[Training, System]) -> dict[str, Any]:
    """Return the settings that have an effect. A decoder weight that differs by training mode becomes a mapping."""
    system = next(iter(systems.values()))
    settings = _convert_to_plain(system)
    for weight in WEIGHTS:
        by_mode = {mode: getattr(mode_system.decoder, weight) for mode, mode_system in systems.items()}
        if len(set(by_mode.values())) > 1:
            settings["decoder"][weight] = by_mode
    if isinstance(system.front_end, SubspaceSettings):
        settings["front_end"]["noise"]["learned"] = has_learned_noise(system.front_end)
    for unused_name in find_unused_settings(system):
        group, _, name = unused_name.rpartition(".")
        del (settings[group] if group else settings)[name]
    return settings


def _convert_to_plain(settings: msgspec.Struct) -> dict[str, Any]:
    """`msgspec.to_builtins` keeps tuples, which YAML would write as aliases where they are equal."""
    return json.loads(msgspec.json.encode(settings))
