"""AN4, the CMU Census database: connected letters, numbers, dates and commands, in Sphinx's layout."""

import hashlib
from pathlib import Path, PurePosixPath

from msgspec import structs

from subspace_asr.base.errors import InputError
from subspace_asr.data.corpus import CorpusSettings, first_speakers, with_kaldi_ids, write_corpus
from subspace_asr.data.data_dir import read_data_dir, write_data_dir
from subspace_asr.data.download import downloaded_folder
from subspace_asr.data.sources import read_splits
from subspace_asr.data.utterances import Utterance
from subspace_asr.data.validation import AudioCheck

URL = "https://github.com/cmusphinx/an4/archive/b567d132f43304e70a2b2eca6077f22255311812.tar.gz"
CONTENT_SHA256 = "d06579a8c20964228f53dd7498d82bf5cc5d109c0f4930169996b214a230e956"
RATE, DEV_STEP = 16_000, 6  # every sixth training speaker is in dev
REMEDY = "pass a copy of AN4: --config recipe=an4 corpus=DIR noise=DIR"
DESCRIPTION = (
    "AN4, the CMU Census database (Carnegie Mellon University, 1991): natural, connected speech, with its own test set."
)


def fetch(url: str = URL) -> Path:
    """The corpus in the cache."""
    return downloaded_folder(url, "an4", None, REMEDY, _place)


def content_digest(splits: dict[str, list[Utterance]]) -> str:
    """Of the samples and the words, which all forms of the corpus share. GitHub's archives are not byte-stable."""
    lines = sorted(f"{name} {u.fingerprint} {' '.join(u.label.words)}" for name, own in splits.items() for u in own)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def run(settings: CorpusSettings, out: Path) -> None:
    """Write the train, dev and test data directories under `out`."""
    folder = Path(settings.corpus) if settings.corpus else fetch()
    if not (folder / "etc" / "an4_train.transcription").exists():
        raise InputError(
            f"{folder} has no etc/an4_train.transcription. For 'corpus', name the folder with etc/ and wav/."
        )
    raw_rate = settings.raw_rate or RATE  # the first release has .raw files
    check = AudioCheck(structs.replace(settings, raw_rate=raw_rate), out / "audio")
    given, description = read_splits(folder, check), DESCRIPTION
    if content_digest(given) != CONTENT_SHA256:
        if not settings.corpus:
            raise InputError(
                f"The recordings in {folder} have the wrong checksum. Delete it and try again, or {REMEDY}"
            )
        description += " This copy differs from the published corpus."
    speakers = sorted({each.label.speaker for each in given["train"]})
    held_out = set(speakers[::DEV_STEP])
    splits = {
        "train": [each for each in given["train"] if each.label.speaker not in held_out],
        "dev": [each for each in given["train"] if each.label.speaker in held_out],
        "test": given.get("test", []),
    }
    description += f" The dev split is {len(held_out)} of the {len(speakers)} training speakers, whom training "
    description += "uses too in this run, as published systems do." if settings.train_on_dev else "leaves out."
    write_corpus(
        out, {name: with_kaldi_ids(own) for name, own in splits.items()}, settings, description, skipped=check.skipped
    )
    if settings.train_on_dev:
        write_data_dir(
            out / "train",
            first_speakers([*read_data_dir(out / "train"), *read_data_dir(out / "dev")], settings.speakers),
        )


def _place(member: PurePosixPath) -> str | None:
    return "/".join(member.parts[1:]) if member.parts[1:2] in (("etc",), ("wav",)) else None
