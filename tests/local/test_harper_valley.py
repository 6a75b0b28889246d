import json
import tarfile

import pytest
from corpora import hiss, write_clip
from support import local_script

from subspace_asr import InputError
from subspace_asr.data.corpus import CorpusSettings, read_corpus

SCRIPT = local_script("harper_valley")
SEGMENTS = [  # the role, the transcript and the offset in milliseconds
    ("caller", "[noise] My debit card", 100),
    ("agent", "which card", 200),
    ("caller", "[noise]", 300),
    ("caller", "my name is <unk>", 400),
    ("caller", "past the end", 1900),
]


def write_calls(corpus_directory):
    """Write one call for each of the speakers 4, 5 and 6."""
    data_directory = corpus_directory / "data"
    for name in "metadata", "transcript":
        (data_directory / name).mkdir(parents=True)
    segments = [
        {"speaker_role": role, "index": index, "human_transcript": text, "offset_ms": offset, "duration_ms": 500}
        for index, (role, text, offset) in enumerate(SEGMENTS)
    ]
    for speaker_id in 4, 5, 6:
        call_id = f"call{speaker_id}"
        write_clip(data_directory / "audio" / "caller" / f"{call_id}.wav", hiss(speaker_id, 2))
        (data_directory / "metadata" / f"{call_id}.json").write_text(json.dumps({"caller": {"speaker_id": speaker_id}}))
        (data_directory / "transcript" / f"{call_id}.json").write_text(json.dumps(segments))
    return corpus_directory


def test_run_splits_usable_caller_segments_by_speaker(tmp_path):
    SCRIPT["run"](CorpusSettings(corpus=str(write_calls(tmp_path / "corpus"))), tmp_path / "out")

    splits = read_corpus(tmp_path / "out")

    speakers = {split: [utterance.label.speaker for utterance in utterances] for split, utterances in splits.items()}
    assert speakers == {"test": ["caller04"], "dev": ["caller05"], "train": ["caller06"]}
    assert splits["test"][0].label.words == ("my", "debit", "card")
    assert splits["test"][0].segment == pytest.approx((0.1, 0.6))


def test_run_refuses_incomplete_copy(tmp_path):
    with pytest.raises(InputError, match="has no directory data/audio/caller"):
        SCRIPT["run"](CorpusSettings(corpus=str(tmp_path)), tmp_path / "out")


def test_download_corpus_keeps_only_required_directories(tmp_path, server):
    served_directory, address = server
    corpus_directory = write_calls(tmp_path / "corpus")
    write_clip(corpus_directory / "data" / "audio" / "agent" / "call4.wav")
    with tarfile.open(served_directory / "calls.tar.gz", "w:gz") as archive:
        archive.add(corpus_directory, "top")

    downloaded = SCRIPT["download_corpus"](f"{address}calls.tar.gz")

    directories = {str(path.parent.relative_to(downloaded)) for path in downloaded.rglob("*.*")}
    assert directories == {"data/audio/caller", "data/metadata", "data/transcript"}
