"""The Free Spoken Digit Dataset: recordings/<digit>_<speaker>_<take>.wav."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from subspace_asr.audio.folders import audio_files
from subspace_asr.base.errors import InputError
from subspace_asr.data.corpus import DIGITS, CorpusSettings, content_digest, write_corpus
from subspace_asr.data.download import downloaded_folder
from subspace_asr.data.utterances import Label, Utterance

URL = "https://github.com/Jakobovski/free-spoken-digit-dataset/archive/refs/tags/v1.0.10.tar.gz"
CONTENT_SHA256 = "1801eae019c063377d98f831d3f93574f259475df7332bb0e3d1b080fb5e6959"
CLIP_NAME = re.compile(r"(\d)_([^\W_]+)_(\d+)")
REMEDY = "pass a copy of the Free Spoken Digit Dataset: --config recipe=fsdd corpus=DIR noise=DIR"
DESCRIPTION = (
    "Free Spoken Digit Dataset (Zohar Jackson and contributors, CC BY-SA 4.0), spliced into strings, which have no "
    "coarticulation. Takes 0-4 are test, 5-9 dev and the rest train, so all splits have the same speakers."
)


def fetch(url: str = URL, content_sha256: str = CONTENT_SHA256) -> Path:
    """The folder of recordings in the cache. GitHub's archives are not byte-stable, so the content is checked."""
    folder = downloaded_folder(url, "fsdd-1.0.10", None, REMEDY, _place)
    if content_digest(audio_files(folder)) != content_sha256:
        raise InputError(f"The recordings in {folder} have the wrong checksum. Delete it and try again, or {REMEDY}")
    return folder


def run(settings: CorpusSettings, out: Path) -> None:
    """Write the train, dev and test data directories under `out`."""
    folder = Path(settings.corpus) if settings.corpus else fetch()
    folder = folder / "recordings" if (folder / "recordings").is_dir() else folder
    splits, seen = defaultdict(list), set()
    for path in audio_files(folder):
        if not (match := CLIP_NAME.fullmatch(path.stem)) or path.stem in seen:
            raise InputError(f"{path} is not one of FSDD's <digit>_<speaker>_<take>.wav, or is there twice. Remove it.")
        seen.add(path.stem)
        digit, speaker, take = int(match[1]), match[2], int(match[3])
        label = Label(f"{speaker}-{digit}-{take:02d}", speaker, (DIGITS[digit],))
        splits["test" if take < 5 else "dev" if take < 10 else "train"].append(Utterance(label, path))
    write_corpus(out, splits, settings, DESCRIPTION)


def _place(member: PurePosixPath) -> str | None:
    return member.name if member.match("recordings/*.wav") else None
