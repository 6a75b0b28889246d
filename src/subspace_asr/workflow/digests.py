"""Digests of a job's code and files. Snakemake sees no change in those, so each rule has digests in `params`.

Files count by their contents: a new date alone reruns nothing, and a kept date hides no change.
"""

import os
import re
import shutil
import sys
import uuid
from collections.abc import Container, Iterable, Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from importlib.util import find_spec
from itertools import chain, pairwise
from pathlib import Path

from subspace_asr.audio.folders import RUN_STATE, audio_files, visible_files
from subspace_asr.base.cache import cache_folder
from subspace_asr.base.calibration import SHIPPED
from subspace_asr.base.errors import Faults, InputError
from subspace_asr.base.files import digest_of, file_state, write_text
from subspace_asr.base.own_code import receipts_key
from subspace_asr.base.source_digest import PACKAGE, imported_sources, read_source
from subspace_asr.data.sources import list_splits
from subspace_asr.enhancement.front_ends import command_words
from subspace_asr.enhancement.settings import (
    CommandSettings,
    EnhancerSettings,
    FrontEndSettings,
    FunctionSettings,
    OwnFrontEnd,
    has_learned_noise,
)
from subspace_asr.recognition.systems import System
from subspace_asr.workflow.file_hashes import get_relative_name, hash_files
from subspace_asr.workflow.stages import MODULE_OF

NO_EFFECT = {"subspace_asr", "yaml", "tqdm", "platformdirs", "threadpoolctl", "requests", *sys.stdlib_module_names}
_distributions = cache(packages_distributions)
_MOST_NEIGHBOURS, _MOST_NEIGHBOURING_BYTES = 50_000, 4 << 30
_SHELL_WORD = re.compile(r"[\w./~-]+")


@cache
def script_digest(script: Path, unused: frozenset[str] = frozenset()) -> str:
    """Of a script, the package's modules that it imports, except those `unused`, and their libraries' versions."""
    texts, imports = zip(*sorted(imported_sources(script, unused)), strict=True)
    libraries = {name.partition(".")[0] for name in chain(*imports)} - NO_EFFECT
    return digest_of([*texts, *map(library_version, sorted(libraries))])


def stage_digest(job: str, system: System) -> str:
    """Of the code that a job runs for `system`."""
    is_learned = has_learned_noise(system.front_end)
    uses = {
        "enhancement.enhancer": isinstance(system.front_end, EnhancerSettings),
        "enhancement.learned_noise": is_learned,
        "neural.normalisation": system.network,
        "hmm.clustering": system.hmm.units == "phones",
        "hmm.vts": system.decoder.compensation,
        "hmm.hmmlearn_trainer": system.hmm.trainer == "hmmlearn",
    }
    unused = frozenset(module for module, used in uses.items() if not used)
    shipped = {"decode": "calibrations.json", "detect": "calibrations.json"}
    shipped |= {"train_network": "english.npz"} if system.kind == "adapted" else {}
    code = script_digest(PACKAGE / "workflow" / "stages" / f"{MODULE_OF[job]}.py", unused)
    files = [*([shipped[job]] if job in shipped else []), *["noise_tracker.npz"] * is_learned]
    return " ".join([code, *(file_state(SHIPPED / name) for name in files)])


@cache
def library_version(module: str) -> str:
    """That of the distribution which holds a top-level module."""
    try:
        return version(module)
    except PackageNotFoundError:
        return " ".join(map(version, _distributions().get(module, ())))


@cache
def audio_digest(folder: str | None) -> str:
    """Of the names and contents of the audio files in a folder."""
    return hash_files(audio_files(Path(folder)), Path(folder)) if folder else ""


@cache
def listed_digest(corpus: str | None) -> str:
    """Of DATA: what its tables or its folders say, and the files that they name, which may lie anywhere."""
    if not corpus:
        return ""
    top = Path(corpus) if Path(corpus).is_dir() else Path(corpus).parent
    try:
        with Faults() as faults:
            splits = list_splits(Path(corpus), faults)
        listed = [(name, each) for name, utterances in sorted(splits.items()) for each in utterances]
        piped = named_files(word for _, each in listed for word in command_words(each.command))
    except InputError, OSError:
        return "faulty"  # the first job reports every fault
    said = ascii(
        [(name, each.label, each.segment, each.command, get_relative_name(each.path, top)) for name, each in listed]
    )
    files = hash_files(sorted({*piped, *(each.path for _, each in listed)}), top, Path(corpus).name)
    return f"{digest_of([said])} {files}"


def files_digest(*paths: Path) -> str:
    """Of some files, and of all below some folders."""
    files = [file for path in paths for file in (visible_files(path) if path.is_dir() else [path])]
    return hash_files(
        [file for file in files if file.suffix != ".pyc"], paths[0].parent, paths[0].name, include_directories=False
    )


def named_files(words: Iterable[str]) -> list[Path]:
    """The files among the words of a command, such as `script.py` and `--model=net.onnx`."""
    names = (os.path.expanduser(name) for word in words for name in (word, word.partition("=")[2]))  # noqa: PTH111
    return [Path(name).absolute() for name in dict.fromkeys(names) if os.path.isfile(name)]  # noqa: PTH113


@cache
def own_digest(settings: FrontEndSettings | None) -> str:
    """Of its program or module, the files that those name or import, and `depends_on`. Empty for other front ends."""
    if not isinstance(settings, OwnFrontEnd):
        return ""
    extras = [Path(name).expanduser() for name in settings.depends_on]
    if missing := [path for path in extras if not path.exists()]:
        raise InputError(f"'depends_on' names {missing[0].absolute()}, which does not exist. Check the path.")
    if isinstance(settings, CommandSettings):
        words = command_words(settings.command)
        if not (program := shutil.which(words[0])):
            raise InputError(f"The front end `{settings.command}` cannot start. Install {words[0]}, or give its path.")
        files = [Path(program), *named_files([*words[1:], *_SHELL_WORD.findall(settings.command)])]
        files += [file for flag, name in pairwise(words) if flag == "-m" for file in _module_sources(name)]
    else:
        files = _function_home(settings.function)
        files += named_files(texts := list(_texts(settings.options)))
        extras += [Path(text) for text in texts if _is_own_folder(text)]
    ours, libraries = set[str](), set[str]()
    for path in files:  # the list grows as it is read
        files += [file for file in _called_by_script(path) if file not in files]
        try:
            imports = read_source(path)[1] if path.suffix == ".py" else []
        except SyntaxError as error:
            raise InputError(f"{path}:{error.lineno}: {error.msg}. Correct it, and run again.") from None
        for top in dict.fromkeys(name.partition(".")[0] for name in imports):
            if top == PACKAGE.name:  # a front end may call this package, say to tweak an enhancer
                ours.add(script_digest(path))
            elif beside := _module_files(top, [str(path.parent), str(Path.cwd())]):
                files += [file for file in beside if file not in files]
            elif top not in NO_EFFECT:
                libraries.add(top)
    return digest_of([files_digest(*files, *extras), *map(library_version, sorted(libraries)), *sorted(ours)])


@cache
def neighbours_digest(settings: FrontEndSettings | None, apart: tuple[str, ...]) -> str:
    """Of every file in the run's folder and in that of a user's front end, since it may read any of them unseen.

    `depends_on` replaces this rule. `apart` are the run's own inputs, and a function's imports are followed anyway.
    """
    if not isinstance(settings, OwnFrontEnd) or settings.depends_on:
        return ""
    if isinstance(settings, CommandSettings):
        own, code = named_files(command_words(settings.command)), ".pyc"
    else:
        own, code = _function_home(settings.function)[:1], ".py .pyc"
        if own[0].is_relative_to(PACKAGE):
            return ""
    installed = sys.prefix, sys.base_prefix, "/usr", "/bin"
    folders = {Path.cwd(), *(path.parent for path in own if not any(map(path.is_relative_to, installed)))}
    streams = [os.fstat(descriptor) for descriptor in (1, 2)]  # the run's output may go to a file here
    files, size = [], 0
    for file in _files_below(folders, {cache_folder(), *(Path(name).absolute() for name in apart)}):
        if file.suffix not in code.split() and not any(os.path.samestat(file.stat(), each) for each in streams):
            files.append(file)
            if (size := size + file.stat().st_size) > _MOST_NEIGHBOURING_BYTES or len(files) > _MOST_NEIGHBOURS:
                print(
                    "warning: a front end reruns each time, since too many files lie near it. "
                    "Name those that it reads in 'depends_on'.",
                    file=sys.stderr,
                )
                return uuid.uuid4().hex
    return hash_files(sorted(set(files)), Path.cwd(), f"near {own[:1]}")


def _files_below(folders: Iterable[Path], apart: Container[Path]) -> Iterator[Path]:
    """Without hidden folders, environments and the work of runs."""
    for parent, below, names in chain.from_iterable(map(os.walk, folders)):
        here = Path(parent)
        if here in apart or RUN_STATE in below or "pyvenv.cfg" in names:
            below.clear()
        else:
            below[:] = [name for name in below if not name.startswith(".")]
            yield from (path for name in names if (path := here / name).is_file() and path not in apart)


def _function_home(function: str) -> list[Path]:
    home = function.rpartition(":")[0]
    if home.endswith(".py"):
        files = named_files([home])
    elif home.startswith("subspace_asr."):
        files = named_files([f"{PACKAGE.parent / home.replace('.', '/')}.py"])
    else:
        files = _module_sources(home)
    if not files:
        raise InputError(f"The function {function} is neither in {Path.cwd()} nor installed. Check its name.")
    return files


def _called_by_script(path: Path) -> list[Path]:
    """The files that a shell script names, here or beside itself."""
    with path.open("rb") as file:
        if path.suffix != ".sh" and not re.match(rb"#!.*\b(ba|z|da)?sh\b", file.readline(80)):
            return []
    words = _SHELL_WORD.findall(path.read_text(errors="replace"))
    return named_files([*words, *(str(path.parent / word.lstrip("/")) for word in words)])


def _is_own_folder(text: str) -> bool:
    """A folder of weights, say, and not one that also holds the run or every program's files."""
    folder = Path(text).absolute()
    return os.path.isdir(text) and not Path.cwd().is_relative_to(folder.resolve()) and len(folder.parts) > 2  # noqa: PTH112


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def _module_sources(module: str) -> list[Path]:
    """An import hook, as after `pip install --editable`, may know a folder that `sys.path` lacks."""
    if not (top := module.partition(".")[0]).isidentifier():
        return []
    spec = find_spec(top)
    hooked = [str(Path(spec.origin).parents[bool(spec.submodule_search_locations)])] if spec and spec.origin else []
    return _module_files(top, [*sys.path, str(Path.cwd()), *hooked])


def _module_files(name: str, folders: list[str]) -> list[Path]:
    """The source of a top-level module, or all that of a package, if one of `folders` holds it."""
    if not (spec := PathFinder.find_spec(name, folders)):
        return []
    if spec.submodule_search_locations is None:
        return [Path(spec.origin or "")]
    return sorted(file for top in spec.submodule_search_locations for file in Path(top).rglob("*.py"))


def receipts_folder(work: Path) -> Path:
    """Where jobs note the files that a user's function opens, wherever those lie."""
    return (work / RUN_STATE / "receipts").absolute()


def get_receipts_directory(work: Path, settings: FunctionSettings) -> Path:
    """Return the directory of the receipts of one function."""
    return receipts_folder(work) / receipts_key(settings.function, settings.options)


def generation(work: Path, settings: FrontEndSettings | None, *, begin: bool) -> str:
    """A number that grows whenever a receipt no longer holds. A run that will `begin` stores it, and starts afresh."""
    if not isinstance(settings, FunctionSettings):
        return ""
    folder = get_receipts_directory(work, settings)
    counter, receipts = folder / "generation", list(folder.glob("*.receipt"))
    number = int(counter.read_text()) if counter.exists() else 0
    if any(file_state(Path(each.read_text(encoding="utf-8"))) != each.name.partition(".")[0] for each in receipts):
        number += 1
        if begin:
            write_text(counter, str(number))
            for receipt in receipts:
                receipt.unlink()
    return f"generation {number}"
