"""Finding files in a user's folders."""

import os
from pathlib import Path

from subspace_asr.audio.containers import looks_like_audio
from subspace_asr.base.errors import InputError

PCM_SUFFIXES = {".08", ".pcm", ".raw"}
TELEPHONE_CODINGS = {".ul": "mulaw", ".ulaw": "mulaw", ".mulaw": "mulaw", ".al": "alaw", ".alaw": "alaw", ".gsm": "gsm"}
HEADERLESS_SUFFIXES = PCM_SUFFIXES | TELEPHONE_CODINGS.keys()
_AUDIO_SUFFIXES = HEADERLESS_SUFFIXES | {
    *(".aif", ".aifc", ".aiff", ".au", ".avr", ".bwf", ".caf", ".flac", ".ircam", ".mp1", ".mp2", ".mp3", ".nist"),
    *(".oga", ".ogg", ".opus", ".paf", ".pvf", ".rf64", ".snd", ".sph", ".svx", ".voc", ".w64", ".wav", ".wave"),
    *(".3gp", ".aac", ".ac3", ".amr", ".m4a", ".mka", ".mkv", ".mov", ".mp4", ".mts", ".weba", ".webm", ".wma"),
}
RUN_STATE = ".run"  # the folder in work/<recipe> that holds a run's locks, and marks it as no part of a corpus


def is_audio(path: Path) -> bool:
    """Whether a file is audio by its name, so that a damaged one is reported, or else by its content."""
    if path.name.startswith("."):
        return False
    if path.suffix.lower() in _AUDIO_SUFFIXES:
        return True
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return looks_like_audio(file.read(32))
    except OSError:
        return False


def audio_files(folder: Path) -> list[Path]:
    """The audio files in `folder` and below it, sorted, without hidden ones."""
    return list(filter(is_audio, visible_files(folder)))


def required_audio_files(folder: Path, purpose: str) -> list[Path]:
    if not (files := audio_files(folder)):
        raise InputError(f"{folder} is no folder with audio files. For {purpose}, name a folder of recordings.")
    return files


def visible_files(folder: Path) -> list[Path]:
    """All files below `folder` that are not hidden, sorted. Links to folders are followed, unless they lead back.

    The work/<recipe> folders of runs are left out, so that a run can start in its corpus's own folder.
    """
    files: list[Path] = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        above = {path.resolve() for path in (here, *here.parents)}
        folders[:] = [name for name in folders if not name.startswith(".") and (here / name).resolve() not in above]
        folders[:] = [name for name in folders if not (here / name / RUN_STATE).is_dir()]
        files += [here / name for name in names if not name.startswith(".")]
    return sorted(files, key=lambda path: path.parts)
