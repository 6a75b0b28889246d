"""Any DATA, or a set of the workflow, in the formats of other toolkits."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from subspace_asr.audio.folders import visible_files
from subspace_asr.audio.reading import open_audio
from subspace_asr.audio.samples import Reading, pcm_gain
from subspace_asr.audio.writing import write_audio
from subspace_asr.base.errors import InputError
from subspace_asr.base.files import PARTIAL, write_text
from subspace_asr.base.outputs import FileNames, OwnOutputs
from subspace_asr.base.progress import progress
from subspace_asr.base.settings import suggestion
from subspace_asr.data.archives import write_features
from subspace_asr.data.corpus import with_kaldi_ids
from subspace_asr.data.data_dir import is_data_dir, write_data_dir, write_labels
from subspace_asr.data.htk import ACCELERATIONS, C0, DELTAS, ENERGY, FBANK, MFCC, USER, HtkFile, write_htk
from subspace_asr.data.loading import load_audio, map_audio
from subspace_asr.data.sources import read_splits
from subspace_asr.data.utterances import Label, Utterance
from subspace_asr.data.validation import AudioCheck
from subspace_asr.recognition.model_file import Model
from subspace_asr.simulation.conditions import read_copies


def export(
    form: Literal["wav", "htk", "ark"],
    data: Path,
    out: Path,
    model: Model | None,
    only: Sequence[str] | None,
    reading: Reading,
    overwrite: bool = False,
) -> int:
    """Write the utterances, or those in the conditions `only`, and return their number.

    The rate is the model's, or else the highest of the recordings. A data directory keeps ids that Kaldi accepts.
    """
    own = OwnOutputs("export")
    _check_folder(out, own, overwrite)
    utterances = [utterance for split in read_splits(data, AudioCheck(reading)).values() for utterance in split]
    if any(path.resolve().is_relative_to(out.resolve()) for path in (data, *{each.path for each in utterances})):
        raise InputError(f"{out} holds the input, which would be overwritten. Name another folder.")
    if only:
        utterances = in_conditions(utterances, _condition_tables(data), only)
    labels = sorted((utterance.label.id, utterance.label.speaker) for utterance in utterances)
    if not is_data_dir(data) or labels != sorted(labels, key=lambda label: label[::-1]):
        utterances = with_kaldi_ids(utterances)
    rate = max(map(_rate, {utterance.path for utterance in utterances}))
    _clear(out, own)
    try:
        with own.recording():
            if form == "wav":
                export_wavs(out, _under_bar(load_audio(utterances, rate), len(utterances)), rate)
            else:
                _export_features(form, utterances, rate, model, out)
    except BaseException:
        _clear(out, OwnOutputs("export"))
        raise
    return len(utterances)


def _check_folder(out: Path, own: OwnOutputs, overwrite: bool) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} exists and is not a folder. Name a new one.")
    if not overwrite and (theirs := next((path for path in visible_files(out) if path not in own), None)):
        raise InputError(
            f"{out} is not an empty folder: {theirs} is from no export. Name a new one, or pass --overwrite."
        )


def _clear(out: Path, own: OwnOutputs) -> None:
    """Delete an earlier export, or an unfinished one, so that none of its files passes for part of the next."""
    for folder in filter(Path.is_dir, (out / "wav", out / "htk", out)):
        for path in filter(Path.is_file, list(folder.iterdir())):
            if path.match(f".*{PARTIAL}") or path in own:
                path.unlink()
        if folder != out and not folder.is_symlink() and not any(folder.iterdir()):
            folder.rmdir()


def _export_features(form: str, utterances: Sequence[Utterance], rate: int, model: Model | None, out: Path) -> None:
    from subspace_asr.recognition.acoustics import feature_extractor
    from subspace_asr.recognition.systems import System

    system, rate = (model.system, model.rate) if model else (System(), rate)
    extract = feature_extractor(system, rate)
    features = _under_bar(map_audio(lambda label, x: (label, extract(x)), utterances, rate), len(utterances))
    if form == "htk":
        levels = ENERGY * system.features.energy | C0 * system.features.c0
        kind = USER if system.features.function else FBANK if system.network else MFCC | levels | DELTAS | ACCELERATIONS
        export_htk(out, features, round(system.features.hop * rate) / rate, kind)
    else:
        write_features(out, ((label.id, matrix) for label, matrix in features))
        write_labels(out, [utterance.label for utterance in utterances])


def _under_bar(items: Iterable[tuple[Label, np.ndarray]], count: int) -> Iterable[tuple[Label, np.ndarray]]:
    return progress(items, "Exporting", "utterance", count)


def _condition_tables(data: Path) -> Path:
    """work/<recipe>/enhanced/<system>/<set>, or a shard of it, has the conditions of work/<recipe>/data/<set>."""
    for folder in data, data / ".." / ".." / ".." / "data" / data.resolve().stem:
        if (folder / "utt2condition").is_file():
            return folder
    raise InputError(f"{data} has no utt2condition, so it is not a mixed set. Leave out --only.")


def _rate(path: Path) -> int:
    with open_audio(path) as (header, _):
        return header.rate


def export_wavs(folder: Path, audio: Iterable[tuple[Label, np.ndarray]], rate: int) -> None:
    """A data directory of 16-bit WAV files, which is all that Kaldi reads. Audio that would clip is scaled down."""
    name_file, utterances = FileNames(folder / "wav", ".wav"), []
    for label, samples in audio:
        utterances.append(Utterance(label, name_file(label.id)))
        write_audio(utterances[-1].path, samples * min(1, pcm_gain(np.abs(samples).max())), rate, "PCM_16")
    write_data_dir(folder, utterances)


def export_htk(folder: Path, features: Iterable[tuple[Label, np.ndarray]], hop: float, kind: int) -> None:
    """HTK files, with their list, `files.scp`, and their words, `words.mlf`."""
    name_file, paths, entries = FileNames(folder / "htk", ".htk"), [], ["#!MLF!#"]
    for label, matrix in features:
        paths.append(name_file(label.id).absolute())
        write_htk(paths[-1], HtkFile(matrix, hop, kind))
        entries += [f'"*/{paths[-1].stem}.lab"', *map(_htk_string, label.words), "."]
    write_text(folder / "words.mlf", "\n".join(entries) + "\n")
    write_text(folder / "files.scp", "".join(f"{_htk_string(str(path))}\n" for path in paths))


def in_conditions(utterances: Sequence[Utterance], tables: Path, wanted: Sequence[str]) -> list[Utterance]:
    """Those whose set, noise and SNR, by `utt2condition` in `tables`, include all of `wanted`."""
    conditions = {key: set(map(str, copy.condition)) for key, copy in read_copies(tables).items()}
    known = sorted(set().union(*conditions.values()))
    if unknown := [name for name in wanted if name not in known]:
        raise InputError(f"{tables} has no set, noise or SNR '{unknown[0]}'. {suggestion(unknown[0], known)}")
    if not (chosen := [u for u in utterances if conditions.get(u.label.id, set()) >= set(wanted)]):
        raise InputError(f"{tables} has nothing that is {' and '.join(wanted)} at once. Name one of each at most.")
    return chosen


def _htk_string(text: str) -> str:
    """HTK takes a bare number at the start of a label for a time, and a space for the end of a path."""
    return text if re.fullmatch(r"[^\W\d][\w-]*|/[\w./-]+", text) else '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'
