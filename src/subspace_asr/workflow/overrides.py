"""A user's overrides of a recipe, from the `--config` and `--configfile` options of a command line.

Snakemake keeps only the last of each option and converts values such as `0.10` to numbers, so they are parsed here.
"""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from subspace_asr.base.config_syntax import parse_assignments, parse_config_text
from subspace_asr.base.errors import InputError
from subspace_asr.base.settings import merged
from subspace_asr.data.tables import read_text


class ConfigArguments(NamedTuple):
    """A Snakemake command line, split by option."""

    files: list[str]
    assignments: list[str]
    other_arguments: list[str]


def split_config_arguments(arguments: Sequence[str]) -> ConfigArguments:
    """Collect the values of every `--config` and `--configfile` option in `arguments`."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--configfile", "--configfiles", nargs="+", action="extend", default=[])
    parser.add_argument("--config", "-C", nargs="*", action="extend", default=[])
    try:
        options, other_arguments = parser.parse_known_args(arguments)
    except argparse.ArgumentError as error:
        raise InputError(f"{error}.") from None
    return ConfigArguments(options.configfile, options.config, other_arguments)


def read_config(path: Path) -> dict[str, Any]:
    """Return the settings in a YAML file, which may be empty."""
    return parse_config_text(read_text(path), str(path))


def load_overrides(files: Iterable[Path], assignments: Iterable[str]) -> dict[str, Any]:
    """Merge the config files in order, and then the NAME=VALUE assignments."""
    return merged(*map(read_config, files), parse_assignments(assignments))
