"""The digits of Speech Commands: <word>/<speaker>_nohash_<n>.wav, split by speaker with the corpus's own rule."""

import hashlib
import logging
from collections import defaultdict
from pathlib import Path, PurePosixPath

from subspace_asr.audio.folders import audio_files
from subspace_asr.base.errors import Faults, InputError
from subspace_asr.data.corpus import DIGITS, CorpusSettings, write_corpus
from subspace_asr.data.download import downloaded_folder
from subspace_asr.data.tables import read_text
from subspace_asr.data.utterances import Label, Utterance

URL = "http://download.tensorflow.org/data/speech_commands_v{}.tar.gz"
VERSIONS = {  # by the setting `clips`
    "all": ("0.02", "af14739ee7dc311471de98f5f9d2c9191b18aedfe957f4a6ff791c709868ff58"),
    "listed": ("0.01", "743935421bb51cccdb6bdd152e04c5c70274e935c82119ad7faeec31780d811d"),
}
CLIP_LIST = Path(__file__).parent.parent / "recipes" / "speech_commands" / "clips.txt"
REMEDY = "pass a copy of Speech Commands: --config recipe=speech_commands corpus=DIR noise=DIR"
DESCRIPTION = (
    "the digits of Speech Commands (Pete Warden, arXiv:1804.03209, CC BY 4.0), spliced into strings, which have no "
    "coarticulation. The split is the corpus's own, by speaker."
)
SUBSET = "The clips are those of the recipe's clips.txt, a subset of v0.01 that follows no rule."

log = logging.getLogger("subspace_asr.speech_commands")


def fetch(version: str, sha256: str, url: str = URL) -> Path:
    """The folder of the digit words in the cache. The archive, of up to 2.4 GB, is not kept."""
    return downloaded_folder(url.format(version), f"speech_commands-{version}", sha256, REMEDY, _place)


def split_of(speaker: str) -> str:
    """The rule of the corpus's README, which keeps a speaker in one split as the corpus grows."""
    percent = int(hashlib.sha1(speaker.encode(), usedforsecurity=False).hexdigest(), 16) % 2**27 * 100 / (2**27 - 1)
    return "dev" if percent < 10 else "test" if percent < 20 else "train"


def run(settings: CorpusSettings, out: Path) -> None:
    """Write the train, dev and test data directories under `out`."""
    clips = _digit_clips(Path(settings.corpus) if settings.corpus else fetch(*VERSIONS[settings.clips]))
    listed, description = set(read_text(CLIP_LIST).split()), DESCRIPTION
    if settings.clips == "listed":
        clips = {name: path for name, path in clips.items() if name in listed}
    if settings.clips == "listed" or clips.keys() == listed:
        description += f" {SUBSET}"
        if missing := sorted(listed - clips.keys()):
            description += f" This copy lacks {len(missing)} of its {len(listed)} clips."
            log.warning("%d listed clips are missing, such as %s. The results say so.", len(missing), missing[0])
    splits = defaultdict(list)
    for name, path in clips.items():
        word, _, stem = name.partition("/")
        speaker, _, take = stem.partition("_nohash_")
        splits[split_of(speaker)].append(Utterance(Label(f"{speaker}-{word}-{take}", speaker, (word,)), path))
    write_corpus(out, splits, settings, description, drop_repeats=True)


def _place(member: PurePosixPath) -> str | None:
    return f"{member.parent.name}/{member.name}" if member.parent.name in DIGITS else None


def _digit_clips(folder: Path) -> dict[str, Path]:
    """The file of each "<word>/<speaker>_nohash_<n>"."""
    clips: dict[str, Path] = {}
    with Faults() as faults:
        for word in DIGITS:
            for path in audio_files(folder / word):
                speaker, _, take = path.stem.partition("_nohash_")
                if not (speaker.isalnum() and take.isdigit()) or clips.setdefault(f"{word}/{path.stem}", path) != path:
                    faults.add(path, "it is not named <speaker>_nohash_<n>, or is there twice. Remove it.")
    if not clips:
        raise InputError(f"{folder} has no recordings in folders named zero to nine. For 'corpus', name their parent.")
    return clips
