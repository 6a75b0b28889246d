"""The callers of HarperValleyBank: acted calls to a bank, in the telephone band, with timed transcripts."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import msgspec
import soundfile

from subspace_asr.base.errors import InputError
from subspace_asr.data.corpus import SPLITS, CorpusSettings
from subspace_asr.data.data_dir import write_data_dir
from subspace_asr.data.download import downloaded_folder
from subspace_asr.data.utterances import Label, Utterance, as_words

URL = "https://github.com/cricketclub/gridspace-stanford-harper-valley/archive/0bd721e877c4a85d8c13ff837e68661ea6200a98.tar.gz"
REMEDY = "pass a directory with a copy in harper_valley/: --config recipe=english corpus=DIR"
REQUIRED_DIRECTORIES = ("data/audio/caller", "data/metadata", "data/transcript")
SPLIT_BY_REMAINDER = ("test", "dev", "train", "train")  # of the speaker id
UNKNOWN_SPEECH_MARKERS = ("<unk>", "[unintelligible]", "~")


class Segment(msgspec.Struct):
    """The fields of one transcript entry that the recipe reads."""

    speaker_role: str
    index: int
    human_transcript: str
    offset_ms: int
    duration_ms: int


class Party(msgspec.Struct):
    speaker_id: int


class CallMetadata(msgspec.Struct):
    caller: Party


def run(settings: CorpusSettings, out: Path) -> None:
    """Write the train, dev and test data directories under `out`. No speaker is in two of them."""
    corpus_directory = Path(settings.corpus) if settings.corpus else download_corpus()
    for name in REQUIRED_DIRECTORIES:
        if not (corpus_directory / name).is_dir():
            raise InputError(f"{corpus_directory} has no directory {name}. Pass a complete copy of HarperValleyBank.")
    splits: dict[str, list[Utterance]] = {split: [] for split in SPLITS}
    for metadata_path in sorted((corpus_directory / "data" / "metadata").glob("*.json")):
        speaker_id = msgspec.json.decode(metadata_path.read_bytes(), type=CallMetadata).caller.speaker_id
        split = SPLIT_BY_REMAINDER[speaker_id % len(SPLIT_BY_REMAINDER)]
        splits[split] += read_caller_utterances(corpus_directory, metadata_path.stem, speaker_id)
    for split, utterances in splits.items():
        write_data_dir(out / split, utterances)


def read_caller_utterances(corpus_directory: Path, call_id: str, speaker_id: int) -> Iterator[Utterance]:
    """Yield the caller's segments that have words, a complete transcript, and times within the audio."""
    audio_path = (corpus_directory / "data" / "audio" / "caller" / f"{call_id}.wav").absolute()
    transcript_path = corpus_directory / "data" / "transcript" / f"{call_id}.json"
    duration = soundfile.info(audio_path).duration
    speaker = f"caller{speaker_id:02d}"
    for segment in msgspec.json.decode(transcript_path.read_bytes(), type=list[Segment]):
        words = as_words(segment.human_transcript)
        start = segment.offset_ms / 1000
        end = start + segment.duration_ms / 1000
        is_incomplete = any(marker in segment.human_transcript for marker in UNKNOWN_SPEECH_MARKERS)
        if segment.speaker_role == "caller" and words and not is_incomplete and start < end <= duration:
            label = Label(f"{speaker}-{call_id}-{segment.index:03d}", speaker, words)
            yield Utterance(label, audio_path, (start, end))


def download_corpus(url: str = URL) -> Path:
    """Return the directory of the corpus in the cache."""
    return downloaded_folder(url, "harper_valley", None, REMEDY, _get_member_path)


def _get_member_path(member: PurePosixPath) -> str | None:
    relative_path = PurePosixPath(*member.parts[1:])
    return str(relative_path) if str(relative_path.parent) in REQUIRED_DIRECTORIES else None
