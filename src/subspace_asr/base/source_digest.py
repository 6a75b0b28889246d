"""Fingerprints of source code, so that caches and results go stale when the code behind them changes."""

import ast
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from subspace_asr.base.cache import cached_bytes
from subspace_asr.base.files import digest_of

PACKAGE = Path(__file__).parent.parent
# The directory of the Snakefile and conf/: inside the package in a wheel, and the repository's root in a checkout.
PIPELINE_DIRECTORY = PACKAGE / "pipeline" if (PACKAGE / "pipeline").is_dir() else PACKAGE.parent.parent


@cache
def source_digest(script: Path) -> str:
    """A digest of a file and of every module of this package that it imports, directly or not."""
    return digest_of(sorted(text for text, _ in imported_sources(script)))


def imported_sources(script: Path, unused: frozenset[str] = frozenset()) -> list[tuple[str, list[str]]]:
    """`read_source` of `script` and of those modules. It does not look into `unused` ones, named like "hmm.vts"."""
    files = [script]
    for path in files:  # the list grows as it is read
        files += _imported_files(path, unused).difference(files)
    return list(map(read_source, files))


@cache
def read_source(path: Path) -> tuple[str, list[str]]:
    """A file's text, and the full names of all that it imports. Those are cached, since parsing slows each start."""
    text = path.read_bytes().decode(errors="surrogateescape")
    package = [PACKAGE.name, *path.parent.relative_to(PACKAGE).parts] if path.is_relative_to(PACKAGE) else []

    def names() -> Iterator[str]:
        for node in ast.walk(ast.parse(path.read_bytes() if path.suffix == ".py" else "", str(path))):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = package[: len(package) + 1 - node.level] if node.level else []
                yield from (".".join(filter(None, [*start, node.module, alias.name])) for alias in node.names)

    return text, cached_bytes("imports/of", (package, text), lambda: " ".join(["", *names()]).encode()).decode().split()


@cache
def _imported_files(path: Path, unused: frozenset[str]) -> set[Path]:
    """Those of this package."""
    names = (name.split(".") for name in read_source(path)[1] if name.partition(".")[0] == PACKAGE.name)
    return {_home(*parts[1:]) for parts in names if ".".join(parts[1:3]) not in unused}


@cache
def _home(*parts: str) -> Path:
    """The file of a module, or of the module that holds a name."""
    if not parts:
        return PACKAGE / "__init__.py"
    if (outer := _home(*parts[:-1])).name != "__init__.py":
        return outer
    return next(filter(Path.is_file, (outer.parent / f"{parts[-1]}.py", outer.parent / parts[-1] / outer.name)), outer)
