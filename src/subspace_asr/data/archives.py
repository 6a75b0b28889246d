"""What the stages store in bulk, in forms that Kaldi and Lhotse read.

Audio is a few long WAV files and a `segments` table. Features are the binary archive feats.ark and its index.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import kaldiio
import numpy as np

from subspace_asr.audio.writing import write_audio
from subspace_asr.base.files import replacing
from subspace_asr.data.data_dir import write_data_dir
from subspace_asr.data.tables import read_table, write_table
from subspace_asr.data.utterances import Label, Utterance

_FILE_SAMPLES = 10_000_000  # a reader holds one file in memory


def write_audio_dir(
    folder: Path, audio: Iterable[tuple[Label, np.ndarray]], rate: int, subtype: str = "PCM_16"
) -> None:
    """Write a data directory that holds its own audio."""
    utterances: list[Utterance] = []
    pending: list[np.ndarray] = []
    files = position = 0
    for label, samples in audio:
        if position >= _FILE_SAMPLES:
            write_audio(utterances[-1].path, np.concatenate(pending), rate, subtype)
            pending, files, position = [], files + 1, 0
        segment = position / rate, (position + len(samples)) / rate
        utterances.append(Utterance(label, folder / f"audio{files:04d}.wav", segment))
        pending.append(samples)
        position += len(samples)
    if pending:
        write_audio(utterances[-1].path, np.concatenate(pending), rate, subtype)
    write_data_dir(folder, utterances)


def write_features(folder: Path, features: Iterable[tuple[str, np.ndarray]]) -> None:
    """Write each id's (frames, dimensions) float32 matrix."""
    archive, index = folder.absolute() / "feats.ark", {}
    with replacing(archive) as partial, partial.open("wb") as file:
        for key, matrix in features:
            file.write(f"{key} ".encode())
            index[key] = f"{archive}:{file.tell()}"
            kaldiio.save_mat(file, matrix)
    write_table(folder / "feats.scp", index)


def read_features(folder: Path, start: int = 0, count: int | None = None) -> Iterator[tuple[str, np.ndarray]]:
    """Each id and its matrix, one at a time: all, or `count` from the byte `start`."""
    with (folder / "feats.ark").open("rb") as file:
        file.seek(start)
        yield from islice(kaldiio.load_ark(file), count)


def entry_starts(folder: Path) -> list[int]:
    """The byte at which each id stands in the archive, in order."""
    index = read_table(folder / "feats.scp")
    return sorted(int(place.rpartition(":")[2]) - len(key.encode()) - 1 for key, place in index.items())
