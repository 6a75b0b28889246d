"""Reduce the noise in an audio file, or in all those of a folder.

The output keeps the rate, the length, the channels and the level of the speech.
Files of any length are taken in blocks, on all cores.

examples:
  subspace-asr enhance noisy.wav clean.wav
  subspace-asr enhance interview.mp3 interview.flac --set gain_floor=0.3
  subspace-asr enhance recordings/ enhanced/ --method ss --format flac
"""

import argparse
from functools import cache
from pathlib import Path

from subspace_asr.base.errors import InputError, report_each
from subspace_asr.cli.common import add_overwrite_option, add_reading_options, reading_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", type=Path, help="an audio file, a folder, or - for standard input")
    parser.add_argument("output", metavar="OUT", type=Path, help="a file, whose suffix gives the format, or a folder")
    parser.add_argument("--method", default="fa2", help="ss, fa1, fa2 or logmmse (default: %(default)s)")
    parser.add_argument("--format", metavar="SUFFIX", help="of the files in an OUT folder (default: each input's)")
    parser.add_argument("--set", metavar="NAME=VALUE", action="append", default=[], help="a setting of the method")
    add_overwrite_option(parser)
    add_reading_options(parser)


def run(options: argparse.Namespace) -> int:

    from subspace_asr.base.config_syntax import parse_assignments
    from subspace_asr.base.outputs import OwnOutputs
    from subspace_asr.base.settings import parse
    from subspace_asr.data.standard_input import as_file
    from subspace_asr.enhancement.files import enhance_files
    from subspace_asr.enhancement.settings import method_settings

    settings = parse(parse_assignments(options.set), type(method_settings(options.method)))
    reading, own = reading_of(options), OwnOutputs("enhance")
    targets = _targets(as_file(str(options.input), reading), options.output, options.format)
    _check_nothing_is_lost(targets)
    own.check(() if options.overwrite else targets.values(), "Check the order of IN and OUT")
    with own.recording():
        return report_each(enhance_files(targets, settings, reading), verbose=options.verbose)


def _targets(source: Path, target: Path, suffix: str | None) -> dict[Path, Path]:
    """Each input file and its output file."""
    from subspace_asr.audio.folders import audio_files
    from subspace_asr.audio.writing import container_of

    if suffix is not None and not ((suffix := suffix.lstrip(".")).isalnum() and container_of(Path(f"a.{suffix}"))):
        raise InputError(f"--format {suffix} names no audio format that can be written. Use wav or flac.")

    def inside_target(name: Path) -> Path:
        if suffix:
            return target / name.with_suffix(f".{suffix}")
        return target / (name if container_of(name) else f"{name}.wav")

    if source.is_dir():
        if target.exists() and not target.is_dir():
            raise InputError(f"{source} is a folder, but {target} is not. Name a folder for the output.")
        if not (paths := audio_files(source)):
            raise InputError(f"{source} holds no audio files. Check the path.")
        return {path: inside_target(path.relative_to(source)) for path in paths}
    if target.is_dir():
        return {source: inside_target(Path(source.name))}
    if suffix and target.suffix != f".{suffix}":
        raise InputError(f"{target} is no folder, so its suffix gives the format. Leave out --format.")
    return {source: target}


def _check_nothing_is_lost(targets: dict[Path, Path]) -> None:
    """No output may replace an input, another output, or something that is not a file."""
    inputs = cache(lambda: {_identity(path) for path in targets if path.exists()})
    sources: dict[Path, Path] = {}
    for source, target in targets.items():
        if (other := sources.setdefault(target, source)) != source:
            raise InputError(f"{other} and {source} would both become {target}. Rename one of them.")
        if not target.exists():
            continue
        if _identity(target) in inputs():
            raise InputError(f"{target} is an input and would be overwritten. Choose another output.")
        if not target.is_file():
            raise InputError(f"{target} exists and is not a plain file. Choose another output.")


def _identity(path: Path) -> tuple[int, int]:
    state = path.stat()
    return state.st_dev, state.st_ino
