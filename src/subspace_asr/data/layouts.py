"""Corpora that are folders: one subfolder a word, or the layouts of Sphinx and LibriSpeech."""

import re
from collections.abc import Sequence
from pathlib import Path

from subspace_asr.audio.folders import audio_files, is_audio, visible_files
from subspace_asr.base.errors import Faults
from subspace_asr.data.data_dir import Needed
from subspace_asr.data.manifest import SPLIT_NAMES, UNSPLIT
from subspace_asr.data.records import is_manifest
from subspace_asr.data.tables import read_rows, read_text
from subspace_asr.data.utterances import NO_SPEAKER, Label, Utterance, as_id, as_words

_NO_RECORDINGS = "_background_noise_", "__MACOSX"
_NO_WORD = re.compile(r"(?:wavs?|flac|mp3|sph|audio|clips|recordings|data|raw)\d*")


def parse_folder(folder: Path, faults: Faults, needed: Needed) -> dict[str, list[Utterance]]:
    """The utterances of each split, or all under UNSPLIT."""
    if transcriptions := sorted(folder.glob("etc/*.transcription")):
        return _parse_sphinx(folder, transcriptions, faults)
    files = visible_files(folder)
    if chapters := [file for file in files if file.name.endswith(".trans.txt")]:
        return {UNSPLIT: _parse_librispeech(chapters, files, faults)}
    return {UNSPLIT: _parse_word_folders(folder, files, faults, needed)}


def _parse_sphinx(folder: Path, transcriptions: Sequence[Path], faults: Faults) -> dict[str, list[Utterance]]:
    """etc/<name>_train.transcription has lines "words (id)". The audio is <speaker>/<id>, anywhere below."""
    audio = {path.stem: path for path in audio_files(folder)}
    splits: dict[str, list[Utterance]] = {}
    for path in transcriptions:
        utterances = splits.setdefault(SPLIT_NAMES.get(path.stem.rpartition("_")[2], "train"), [])
        for number, line in enumerate(read_text(path).split("\n"), 1):
            words, _, key = line.strip().removesuffix(")").rpartition("(")
            if file := audio.get(key.rpartition("/")[2]):
                label = Label(as_id(key), as_id(file.parent.name), as_words(words))
                utterances.append(Utterance(label, file, origin=f"{path}:{number}"))
            elif line.strip():
                faults.add(f"{path}:{number}", f"no recording is named '{key}'. Add it, or remove the line.")
    return splits


def _parse_librispeech(chapters: Sequence[Path], files: Sequence[Path], faults: Faults) -> list[Utterance]:
    """<speaker>-<chapter>.trans.txt has the words of the recordings beside it."""
    audio, utterances = {file.with_suffix(""): file for file in files if is_audio(file)}, []
    for chapter in chapters:
        for key, row in read_rows(chapter, faults).items():
            file = audio.pop(chapter.parent / key, chapter.parent / f"{key}.flac")
            utterances.append(Utterance(Label(key, key.partition("-")[0], as_words(row.value)), file, origin=row.where))
    for file in audio.values():
        faults.add(file, "no .trans.txt beside it has its words. Add them, or remove it.")
    return utterances


def _parse_word_folders(folder: Path, files: Sequence[Path], faults: Faults, needed: Needed) -> list[Utterance]:
    """An utterance for each audio file. Its id is its path below `folder`, with '_' for spaces."""
    utterances: dict[str, Utterance] = {}
    for path in filter(is_audio, files):
        word, *below = parts = path.parts[len(folder.parts) :]
        key = as_id("/".join(parts))
        if not below:
            faults.add(path, "it is in no word's folder. Move it to <word>/, or list the recordings in a manifest.")
        elif key in utterances:
            faults.add(path, f"it would have the same id as {utterances[key].path}. Rename one.")
        elif needed != "words" and re.search("[\n\r\ud800-\udfff]", str(path)):
            faults.add(repr(str(path)), "its name is not one line of UTF-8 text. Rename it.")
        elif word not in _NO_RECORDINGS:
            named, marked, _ = path.name.partition("_nohash_")
            speaker = below[0] if below[1:] else named if marked else ""
            utterances[key] = Utterance(Label(key, as_id(speaker) or NO_SPEAKER, as_words(word)), path)
    if utterances and (cause := _why_not_words(list(utterances.values()), files)):
        faults.add(folder, cause)
    return list(utterances.values())


def _why_not_words(utterances: Sequence[Utterance], files: Sequence[Path]) -> str:
    """The signs that subfolders are named for something else."""
    words = {" ".join(utterance.label.words) for utterance in utterances}
    texts = {file.with_suffix(""): file for file in files if file.suffix.lower() in (".txt", ".lab", ".wrd")}
    beside = [(texts[stem], each) for each in utterances if (stem := each.path.with_suffix("")) in texts]
    manifests = [file for file in files if is_manifest(file)]
    if words <= SPLIT_NAMES.keys():
        return "its splits hold recordings with no words. Sort them into <word>/, or add train.csv and test.csv."
    if manifests and (len(words) < 2 or any(map(_NO_WORD.fullmatch, words))):
        return f"its subfolders do not seem to be words. To use the manifest, pass {manifests[0]} itself."
    if all(map(_NO_WORD.fullmatch, words)):
        return (
            f"'{min(words)}' does not seem to be a word. Sort the recordings into <word>/, or list them in a manifest."
        )
    if 2 * len(beside) > len(utterances) and not set(beside[0][1].label.words) <= set(
        as_words(read_text(beside[0][0]))
    ):
        return (
            f"its subfolders do not seem to be words, since {beside[0][0]} says others. List the words in a manifest."
        )
    return ""
