"""The design of a run: all that decides its scores apart from the seed, which `compare` matches between runs.

Files and code appear as content digests, so a path never makes two runs differ, and an edit always does.
"""

from pathlib import Path
from typing import Any

from subspace_asr.base.files import digest_of, file_state
from subspace_asr.recognition.systems import System
from subspace_asr.workflow.digests import audio_digest, own_digest, stage_digest
from subspace_asr.workflow.recipe import Recipe
from subspace_asr.workflow.resolved_config import describe_recipe, describe_system
from subspace_asr.workflow.rules import KEYWORDS, as_json

# These select the cells of the table, change no score, or count through the systems and the digests of the data.
_IGNORED_SETTINGS = {
    *("name", "seed", "shards", "systems", "training", "neural_training", "classifier"),
    *("corpus", "noise", "default_noise", "lexicon", "lm", "trainer", "large_vocabulary", "allow_pipes"),
}


def describe_shared_design(recipe: Recipe) -> dict[str, Any]:
    """Return the part of the design that all systems share. The stage `describe` adds the digests of the data."""
    design = {name: value for name, value in describe_recipe(recipe).items() if name not in _IGNORED_SETTINGS}
    if recipe.rooms and ("rooms", recipe.rooms) not in KEYWORDS:
        design["rooms"] = "measured"
        design["content"] = {"room recordings": audio_digest(recipe.rooms)}
    design["splicing"] = recipe.splicing("train")
    design.setdefault("content", {})["pipeline code"] = _hash_stages(System(), "splice", "score")
    return design


def describe_system_design(recipe: Recipe, name: str) -> dict[str, Any]:
    """Return the settings of the system `name`, with the digests of its code and files under the key "content"."""
    system = recipe.system(name)
    design = describe_system(recipe, name)
    content = design["content"] = {}
    if system.front_end:
        content["front end code"] = own_digest(system.front_end) or _hash_stages(system, "enhance")
    if system.features.function:
        content["feature code"] = own_digest(system.own_code_in("features"))
    if system.recognizer:
        content["recogniser code"] = own_digest(system.own_code_in("recognizer"))
        content["hypotheses"] = _hash_file(design["recognizer"].pop("hypotheses"))
        content["pipeline code"] = _hash_stages(system, "recognize")
        return design
    content["language model"] = _hash_file(recipe.lm)
    if system.hmm.units == "phones":
        content["lexicon"] = "" if ("lexicon", recipe.lexicon) in KEYWORDS else _hash_file(recipe.lexicon)
    stages = ["features", "train", "decode", *(["tune"] if recipe.tune != "no" else [])]
    if system.network:
        stages.append("train_network")
        aligner = recipe.system(system.aligner)
        content["aligner"] = digest_of([as_json([aligner.front_end, aligner.features, aligner.hmm])])
    content["pipeline code"] = _hash_stages(system, *stages)
    return design


def _hash_stages(system: System, *stages: str) -> str:
    return digest_of(stage_digest(stage, system) for stage in stages)


def _hash_file(path: str | None) -> str:
    return file_state(Path(path)) if path else ""
