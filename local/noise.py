"""The noises of sets A, B and C: eight public recordings, any folder of recordings, or generated ones."""

from pathlib import Path
from typing import Literal, NamedTuple

import yaml

from subspace_asr.audio.folders import audio_files
from subspace_asr.data.corpus import write_provenance
from subspace_asr.data.download import download
from subspace_asr.data.tables import read_text
from subspace_asr.simulation.noises import GENERATED_NOISES, generate_noise, noise_files, read_noises, write_noises

CATALOGUE = Path(__file__).parent.parent / "conf" / "noises.yaml"
REMEDY = "pass a folder of noise recordings: --config noise=DIR"


class Recording(NamedTuple):
    """The files of a noise, and its sets, such as "AC"."""

    paths: list[Path]
    sets: str


def run(folder: str | None, default: Literal["recorded", "generated"], rate: int, seed: int, out: Path) -> None:
    """Write the noises to `out`, at `rate` Hz."""
    if not folder and default == "generated":
        noises = {name: generate_noise(name, rate, seed) for name in GENERATED_NOISES}
        sets = {name: recipe.sets for name, recipe in GENERATED_NOISES.items()}
        write_noises(out, noises, sets, rate, "PCM_24")  # a float WAV holds the time, which would change its digest
        write_provenance(out, f"generated: {', '.join(noises)}.", audio_files(out), synthetic=True)
        return
    catalogue = yaml.safe_load(read_text(CATALOGUE))
    recordings = from_folder(Path(folder), catalogue) if folder else fetch(catalogue)
    noises = read_noises({name: paths for name, (paths, _) in recordings.items()}, rate)
    write_noises(out, noises, {name: sets for name, (_, sets) in recordings.items()}, rate)
    names = ", ".join(
        f"{name} ({f'{len(paths)} files' if paths[1:] else paths[0].name})" for name, (paths, _) in recordings.items()
    )
    write_provenance(
        out, f"recorded: {names}.", [path for paths, _ in recordings.values() for path in paths], synthetic=False
    )


def fetch(catalogue: dict[str, dict[str, str]]) -> dict[str, Recording]:
    """The catalogue's recordings, in the cache."""
    return {
        name: Recording(
            [download(entry["base"] + entry["file"], entry["file"], entry["sha256"], REMEDY)], entry["sets"]
        )
        for name, entry in catalogue.items()
    }


def from_folder(folder: Path, catalogue: dict[str, dict[str, str]]) -> dict[str, Recording]:
    """The catalogue's recordings, if the folder holds just those. Other files go to A and B in turn, by name."""
    files = noise_files(folder)
    by_name = {paths[0].name: paths for paths in files.values()}
    if sorted(path.name for paths in files.values() for path in paths) == sorted(
        entry["file"] for entry in catalogue.values()
    ):
        return {name: Recording(by_name[entry["file"]], entry["sets"]) for name, entry in catalogue.items()}
    return {name: Recording(own, "AB"[n % 2] + ("C" if n < 2 else "")) for n, (name, own) in enumerate(files.items())}
