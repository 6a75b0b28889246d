"""What `english` needs beside the corpora of the other recipes: read speech, other words, sounds and rooms."""

import hashlib
import runpy
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from subspace_asr.audio.folders import audio_files
from subspace_asr.base.errors import Faults, InputError
from subspace_asr.data.corpus import with_kaldi_ids
from subspace_asr.data.data_dir import write_data_dir
from subspace_asr.data.download import downloaded_folder
from subspace_asr.data.manifest import UNSPLIT
from subspace_asr.data.sources import list_splits
from subspace_asr.data.utterances import NO_SPEAKER, Label, Utterance, as_id

Splits = Mapping[str, Sequence[Utterance]]
SPEECH_COMMANDS = runpy.run_path(str(Path(__file__).parent.parent / "speech_commands.py"))
COMMANDS = "yes", "no", "up", "down", "left", "right", "on", "off", "stop", "go"
OTHER_WORDS = "bed", "cat", "happy"
LIBRISPEECH = "https://www.openslr.org/resources/31/train-clean-5.tar.gz", "5df7d4e78065366204ca6845bb08f490"  # MD5
SOUNDS = "https://github.com/karolpiczak/ESC-10/archive/553c8f1743b9dba6b282e1323c3ca8fa76923448.tar.gz"
OTHER_LICENCE = "1-40730-A", "2-96460-A"
REMEDY = "pass a folder with a copy: --config recipe=english corpus=DIR"
DEV_STEP = 8  # every eighth sound and room of the training part is in dev


def run(corpus: str | None, out: Path) -> None:
    """Write `out`/<part>/<split> as data directories. What the folder `corpus` lacks is downloaded, except rooms."""

    def folder(name: str, fetch: Callable[[], Path]) -> Path:
        return Path(corpus, name) if corpus and Path(corpus, name).is_dir() else fetch()

    parts = {
        "librispeech": read_speech(folder("librispeech", fetch_librispeech)),
        "other_words": {"train": _words(folder("other_words", lambda: fetch_words() / "other_words"), "train")},
        "commands": commands(folder("commands", lambda: fetch_words() / "commands")),
        "sounds": wordless(folder("sounds", fetch_sounds)),
        "rooms": wordless(Path(corpus, "rooms")) if corpus and Path(corpus, "rooms").is_dir() else {},
    }
    for name, splits in parts.items():
        for split, utterances in splits.items():
            if not utterances:
                raise InputError(f"'{name}' has too few recordings for a {split} split. Pass a complete copy.")
            write_data_dir(out / name / split, with_kaldi_ids(utterances))


def read_speech(folder: Path) -> Splits:
    """Of 28 readers, four are in test and two in dev."""
    utterances = _listed(folder)
    readers = sorted({each.label.speaker for each in utterances})
    held_out = dict.fromkeys(readers[::7], "test") | dict.fromkeys(readers[1::14], "dev")
    return {
        split: [each for each in utterances if held_out.get(each.label.speaker, "train") == split]
        for split in ("train", "dev", "test")
    }


def commands(folder: Path) -> Splits:
    """Nothing trains on these. Of the speakers of the corpus's test set, every other one is in dev."""
    utterances = _words(folder, "test")
    dev = set(sorted({each.label.speaker for each in utterances})[::2])
    return {
        "dev": [each for each in utterances if each.label.speaker in dev],
        "test": [each for each in utterances if each.label.speaker not in dev],
    }


def wordless(folder: Path) -> Splits:
    """From the subfolders train/ and test/."""
    train, test = (
        [Utterance(Label(as_id(path.stem), NO_SPEAKER, ()), path) for path in audio_files(folder / split)]
        for split in ("train", "test")
    )
    return {"train": [each for n, each in enumerate(train) if n % DEV_STEP], "dev": train[::DEV_STEP], "test": test}


def _words(folder: Path, split: str) -> list[Utterance]:
    return [each for each in _listed(folder) if SPEECH_COMMANDS["split_of"](each.label.speaker) == split]


def _listed(folder: Path) -> list[Utterance]:
    with Faults() as faults:
        return list_splits(folder, faults)[UNSPLIT]


def fetch_librispeech(url: str = LIBRISPEECH[0], md5: str = LIBRISPEECH[1]) -> Path:
    def check(archive: Path) -> None:
        with archive.open("rb") as file:
            if hashlib.file_digest(file, "md5").hexdigest() != md5:
                raise InputError(f"The download of {url} has the wrong checksum. Try again, or {REMEDY}")

    return downloaded_folder(url, "librispeech", None, REMEDY, lambda member: "/".join(member.parts[1:]), check)


def fetch_words(url: str = SPEECH_COMMANDS["URL"], version: Sequence[str] = SPEECH_COMMANDS["VERSIONS"]["all"]) -> Path:
    def place(member: PurePosixPath) -> str | None:
        part = (dict.fromkeys(COMMANDS, "commands") | dict.fromkeys(OTHER_WORDS, "other_words")).get(member.parent.name)
        return part and f"{part}/{member.parent.name}/{member.name}"

    return downloaded_folder(url.format(version[0]), "speech_commands-words", version[1], REMEDY, place)


def fetch_sounds(url: str = SOUNDS) -> Path:
    """A name's first digit is its fold."""

    def place(member: PurePosixPath) -> str | None:
        split = {"1": "train", "2": "train", "3": "train", "4": "test"}.get(member.name[0])
        return (
            split and f"{split}/{member.name}" if member.suffix == ".ogg" and member.stem not in OTHER_LICENCE else None
        )

    return downloaded_folder(url, "esc-10", None, REMEDY, place)
