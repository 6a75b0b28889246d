"""The settings that a kind of system does not read. Giving one is an error, since it would change nothing."""

from collections.abc import Mapping
from typing import Any

from subspace_asr.base.errors import InputError
from subspace_asr.base.settings import flatten_settings
from subspace_asr.enhancement.settings import MIN_LEARNED_LOOK_AHEAD_SECONDS, SubspaceSettings
from subspace_asr.hmm.settings import HmmSettings
from subspace_asr.recognition.systems import System

_GAUSSIAN_SETTINGS = tuple(f"hmm.{name}" for name in HmmSettings.__struct_fields__ if name != "units")


def find_unused_settings(system: System) -> dict[str, str]:
    """Return the dotted name of each setting or group that has no effect on `system`, with the reason."""
    has_phones = system.hmm.units == "phones"
    unused: dict[str, str] = {}
    if system.recognizer:
        unused |= dict.fromkeys(["features", "hmm", "network", "decoder"], "the system is an external recogniser")
    elif system.network:
        unused |= dict.fromkeys(_GAUSSIAN_SETTINGS, "the system is a network, and has no Gaussians")
        names = ["network.word_states"] if has_phones else ["network.phone_states", "network.tied_states"]
        unused |= dict.fromkeys(names, f"hmm.units is {system.hmm.units}")
    elif not has_phones:
        unused["hmm.tied_states"] = "hmm.units is words"
    if getattr(system.front_end, "dimension", None) is not None:
        unused["front_end.false_alarm"] = "front_end.dimension replaces the test"
    return unused


def check_settings_apply(system: System, overrides: Mapping[str, Any], prefix: str = "") -> None:
    """Raise InputError if one of the user's `overrides` has no effect on `system`, which was resolved with them."""
    given = flatten_settings(overrides)
    for unused_name, reason in find_unused_settings(system).items():
        for name in given:
            if f"{name}.".startswith(f"{unused_name}."):
                raise InputError(f"'{prefix}{name}' has no effect, since {reason}. Remove it, or use another system.")
    if isinstance(system.front_end, SubspaceSettings) and "front_end.noise.learned" in given:
        noise = system.front_end.noise
        if noise.learned and not noise.is_learned:
            raise InputError(
                f"'{prefix}front_end.noise.learned' needs a noise.look_ahead of at least "
                f"{MIN_LEARNED_LOOK_AHEAD_SECONDS} s, but it is {noise.look_ahead:g} s. Change one of them."
            )
