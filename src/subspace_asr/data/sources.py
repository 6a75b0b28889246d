"""A user's DATA: a Kaldi data directory, a manifest or a folder of recordings, or splits in those forms."""

import logging
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from subspace_asr.audio.folders import audio_files, is_audio
from subspace_asr.audio.reading import LONGEST_SECONDS, read_talkers, talkers_of_any_length
from subspace_asr.audio.samples import USUAL_READING, Reading
from subspace_asr.base.errors import Faults, InputError
from subspace_asr.data.data_dir import Needed, is_data_dir, parse_data_dir
from subspace_asr.data.layouts import parse_folder
from subspace_asr.data.loading import audio_readers
from subspace_asr.data.manifest import SPLIT_NAMES, UNSPLIT, parse_manifest
from subspace_asr.data.records import is_manifest
from subspace_asr.data.standard_input import as_file
from subspace_asr.data.utterances import NO_SPEAKER, Label, Utterance, word_counts
from subspace_asr.data.validation import AudioCheck, check_splits

Splits = dict[str, list[Utterance]]
_FORMS = "Pass a Kaldi data directory, a manifest, or a folder with one subfolder of recordings a word."

WordCheck = Callable[[Collection[str]], object]
log = logging.getLogger(__name__)


def read_data(
    path: Path, reading: Reading = USUAL_READING, longest: float = LONGEST_SECONDS, check_words: WordCheck = len
) -> list[Utterance]:
    """The checked utterances to learn from, sorted by id. If DATA names splits, those are only the training split."""
    splits = read_splits(path, AudioCheck(reading, longest=longest), check_words)
    if UNSPLIT in splits:
        return splits[UNSPLIT]
    if not word_counts(splits.get("train", ())):
        raise InputError(
            f"{path} has no training split with words, only {' and '.join(splits)}. Mark some recordings as train."
        )
    if held_out := [name for name in splits if name != "train"]:
        log.warning("Using only the train split of %s, not %s.", path, " or ".join(held_out))
    return splits["train"]


def read_splits(path: Path, check: AudioCheck, check_words: WordCheck = len) -> Splits:
    """The checked utterances of each split, or all under UNSPLIT. One InputError lists every fault.

    `check_words` sees the training vocabulary first, so that its refusal waits for no audio.
    """
    with Faults() as faults:
        listed = list_splits(path, faults)
        check_words(word_counts(listed.get("train") or listed.get(UNSPLIT, ())).keys())
        if wordless := [each for each in chain(*listed.values()) if not each.label.words and not faults]:
            message = "%d recordings with no words, such as %s, count as speech or sounds to be ignored."
            log.warning(message, len(wordless), wordless[0].place)
        splits = {name: check(some, faults) for name, some in listed.items()}
        for name in splits.keys() & {"train", UNSPLIT}:
            splits[name] = check.trainable(splits[name], faults)
        check_splits(splits, faults)
    if not word_counts(chain(*splits.values())):
        raise InputError(f"{path} holds no usable recordings of words. {_FORMS}")
    return {name: utterances for name, utterances in splits.items() if utterances}


def list_splits(path: Path, faults: Faults, needed: Needed = "both") -> Splits:
    """What the tables or the folders say, without opening any audio. For "audio" alone, a folder is only its files."""
    if needed == "audio" or not (parts := split_parts(path, faults)):
        return _with_one_name_a_speaker(_list_one(path, faults, needed))
    splits: Splits = {}
    for name, part in parts.items():
        with faults.noting():
            listed = _list_one(part, faults, needed)
            if other := listed.keys() - {name, UNSPLIT}:
                faults.add(part, f"it is the {name} split, but has rows marked {min(other)}. Move those rows.")
            splits[name] = list(chain(*listed.values()))
    return _with_one_name_a_speaker(splits)


def _list_one(path: Path, faults: Faults, needed: Needed) -> Splits:
    before = len(faults)
    if (path / "wav.scp").exists() if needed == "audio" else is_data_dir(path):
        splits = {UNSPLIT: _without_dummy_speakers(parse_data_dir(path, faults, needed))}
    elif needed == "audio" and (path.is_dir() or not is_manifest(path)):
        files = audio_files(path) if path.is_dir() else [path]
        splits = {UNSPLIT: [Utterance(Label(str(file), NO_SPEAKER, ()), file) for file in files]}
    elif path.is_dir() and not (metadata := _metadata_of(path)):
        splits = parse_folder(path, faults, needed)
    elif not path.is_dir() and is_audio(path):
        raise InputError(f"{path} is one recording, with no words. {_FORMS}")
    else:
        splits = parse_manifest(metadata or path if path.is_dir() else path, faults, labelled=needed != "audio")
    if not any(splits.values()) and len(faults) == before:
        raise InputError(f"{path} holds no recordings. {'Check the path.' if needed == 'audio' else _FORMS}")
    return splits


def _metadata_of(folder: Path) -> Path | None:
    """The manifest of one of Hugging Face's audio folders."""
    return next(filter(Path.is_file, (folder / "metadata.csv", folder / "metadata.jsonl")), None)


def _with_one_name_a_speaker(splits: Splits) -> Splits:
    """Names that differ only in case, or in what stands between their parts, are one speaker's."""
    spellings = {NO_SPEAKER: NO_SPEAKER}
    speakers = sorted({each.label.speaker for each in chain(*splits.values())}, reverse=True)
    names = {
        name: spellings.setdefault(
            re.sub(r"[_.-]+", "_", unicodedata.normalize("NFKC", name).casefold()).strip("_"), name
        )
        for name in speakers
    }
    if all(name == usual for name, usual in names.items()):
        return splits
    return {
        name: [replace(each, label=replace(each.label, speaker=names[each.label.speaker])) for each in utterances]
        for name, utterances in splits.items()
    }


def _without_dummy_speakers(utterances: list[Utterance]) -> list[Utterance]:
    """Kaldi's way to say that the speakers are unknown is to give each utterance's id as its speaker."""
    if any(utterance.label.speaker != utterance.label.id for utterance in utterances):
        return utterances
    return [replace(utterance, label=replace(utterance.label, speaker=NO_SPEAKER)) for utterance in utterances]


def split_parts(folder: Path, faults: Faults) -> dict[str, Path]:
    """The DATA of each split in `folder`. A subfolder "train" with only recordings in it is a word."""
    parts: dict[str, Path] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() and not is_data_dir(folder) else ():
        if path.is_file():  # such as train.tsv, cuts_train.jsonl.gz or train_manifest.json
            plain = re.sub(r"(?:^|.*[_-])cuts[_-]|[_-](?:cuts|manifest)$", "", path.name.lower().partition(".")[0])
            name = SPLIT_NAMES.get(plain) if is_manifest(path) else None
        elif name := SPLIT_NAMES.get(path.name.lower()):
            is_word = not is_data_dir(path) and not _metadata_of(path) and any(map(is_audio, path.iterdir()))
            name = None if is_word else name
        if name and name in parts and parts[name].is_file() == path.is_file():
            faults.add(path, f"{parts[name]} is the {name} split too. Keep one.")
        if name and (name not in parts or path.is_file()):  # train.csv describes the folder train/
            parts[name] = path
    if not any(part.is_file() or is_data_dir(part) or _metadata_of(part) for part in parts.values()):
        if parts and _metadata_of(folder):
            return {}
        others = (
            (path for path in folder.iterdir() if path not in parts.values() and not path.name.startswith("."))
            if parts
            else ()
        )
        if len(parts) == 1 and any(map(audio_files, others)):
            return {}  # one word among others, with a subfolder a speaker
    return {name: parts[name] for name in ("train", "dev", "test") if name in parts}


class Recording(NamedTuple):
    """A path or an id, and how to get the samples of each talker by channel. `origin` is where a table names it."""

    name: str
    read: Callable[[], Mapping[int, Any]]
    origin: str = ""

    def apply[Result](self, function: Callable[[str, Any], Result]) -> list[Result]:
        """`function` of the name and the samples, or of "<name>:<channel>" and those of each of several talkers."""
        where, name = f"{self.origin}: " if self.origin else "", ""
        try:
            talkers = self.read()
            name = f"{self.name}: "
            return [function(self.name + f":{n}" * (len(talkers) > 1), samples) for n, samples in talkers.items()]
        except InputError as error:  # a long recording is read only now, and its faults name it
            raise InputError(f"{where}{name}{str(error).removeprefix(name)}") from None


def recordings(
    sources: Sequence[str], rate: int, reading: Reading, longest: float = LONGEST_SECONDS
) -> tuple[int, Iterator[Recording]]:
    """How many there are, and each in turn. A table's own faults come last, as one that cannot be read.

    If `longest` is infinite, a long file gives a `LongRecording` in place of its samples.
    """
    counts, parts = zip(*(_listed(source, rate, reading, longest) for source in sources), strict=True)
    return sum(counts), chain.from_iterable(parts)


def _fail(error: InputError) -> NoReturn:
    raise error


def _as_one_talker(read: Callable[[], np.ndarray]) -> dict[int, np.ndarray]:
    return {1: read()}


def _listed(source: str, rate: int, reading: Reading, longest: float) -> tuple[int, Iterable[Recording]]:
    utterances, failure, names, whole_files = [], [], {}, True
    try:
        with Faults() as faults:
            path = as_file(source, reading)
            utterances, names = list(chain(*list_splits(path, faults, "audio").values())), {str(path): source}
            if any(each.segment or each.command or each.offset is not None or each.channel for each in utterances):
                utterances = AudioCheck(reading, longest=min(longest, LONGEST_SECONDS))(utterances, faults)
                whole_files = False
    except InputError as error:
        failure = [Recording(source, partial(_fail, error))]
    found: Iterable[tuple[Utterance, Callable[[], Mapping[int, Any]]]]
    if whole_files:  # which show their faults when they are read
        read_file = talkers_of_any_length if longest == math.inf else partial(read_talkers, longest=longest)
        found = ((each, partial(read_file, each.path, rate, reading)) for each in utterances)
    else:
        found = ((each, partial(_as_one_talker, read)) for each, read in audio_readers(utterances, rate))
    listed = (Recording(names.get(each.label.id, each.label.id), read, each.origin) for each, read in found)
    return len(utterances) + len(failure), chain(listed, failure)
