"""The built-in systems, each a YAML file under conf/systems/ with the values that differ from the defaults."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import yaml

from subspace_asr.base.source_digest import PIPELINE_DIRECTORY

PRESET_DIRECTORY = PIPELINE_DIRECTORY / "conf" / "systems"


@cache
def load_presets() -> Mapping[str, Mapping[str, Any]]:
    """Return the settings of each built-in system, by name."""
    return {path.stem: yaml.safe_load(path.read_bytes()) for path in sorted(PRESET_DIRECTORY.glob("*.yaml"))}
