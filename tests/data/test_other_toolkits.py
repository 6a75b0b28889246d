"""The manifests and layouts of other toolkits, and words and speakers as people type them."""

import gzip
import json

import numpy as np
import pytest
from corpora import hiss, write_clip, write_tables, write_words
from support import RATE, speech

from subspace_asr import InputError
from subspace_asr.audio.samples import Reading
from subspace_asr.data.corpus import completed
from subspace_asr.data.loading import load_audio
from subspace_asr.data.sources import read_data, read_splits
from subspace_asr.data.utterances import as_words
from subspace_asr.data.validation import AudioCheck

A, B = hiss("a", 2), hiss("b", 2)
WHOLE, CUT = {("one",): A, ("two",): B}, {("one",): A[:4000], ("two",): A[8000:12000]}


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


RECORDING = {"id": "r", "sources": [{"type": "file", "channels": [0], "source": "clips/a.wav"}]}
SUPERVISIONS = [{"id": t, "start": 0, "duration": 0.5, "channel": 0, "text": t} for t in ("one", "two")]
MANIFESTS = {
    "common_voice/train.tsv": (WHOLE, 'client_id\tpath\tsentence\tup_votes\nx\ta.wav\t"One.\t2\ny\tb.wav\tTwo!"\t1\n'),
    "deepspeech/a.csv": (WHOLE, "wav_filename,wav_filesize,transcript\nclips/a.wav,9,one\nclips/b.wav,9,two\n"),
    "speechbrain/a.csv": (WHOLE, "ID,duration,wav,spk_id,wrd\n1,2,$data_root/clips/a.wav,x,ONE\n2,2,clips/b.wav,y,TWO"),
    "speechbrain/b.csv": (CUT, "ID,duration,wav,start,stop,wrd\n1,.5,a.wav,0,4000,one\n2,.5,a.wav,8000,12000,two"),
    "speechbrain/a.json": (
        WHOLE,
        json.dumps(
            {k: {"wav": f"{{data_root}}/clips/{k}.wav", "words": t} for k, t in (("a", "one"), ("b", "two"))}, indent=1
        ),
    ),
    "nemo/a.json": (
        CUT,
        lines(
            *(
                {"audio_filepath": "clips/a.wav", "offset": n, "duration": 0.5, "text": t}
                for n, t in enumerate(["one", "two"])
            )
        ),
    ),
    "hugging_face/metadata.csv": (WHOLE, "file_name,transcription\nclips/a.wav,one\nclips/b.wav,two\n"),
    "lhotse/cuts.jsonl.gz": (
        CUT,
        lines(
            *(
                {"id": "c", "start": n, "duration": 1, "channel": 0, "supervisions": [s], "recording": RECORDING}
                for n, s in enumerate(SUPERVISIONS)
            )
        ),
    ),
    "seconds/a.csv": (CUT, "path,start,end,text\nclips/a.wav,0,0.5,one\nclips/a.wav,1,1.5,two\n"),
    "spreadsheet/a.csv": (
        CUT,
        "Path;Start time (s);End time (s);Text\nclips/a.wav;0:00;0,5;one\nclips/a.wav;00:00:01;0:01,5;two\n",
    ),
    "milliseconds/a.csv": (CUT, "path,startMs,stop_msec,text\nclips/a.wav,0,500,one\nclips/a.wav,1000,1500,two\n"),
}


def with_clips(folder):
    write_clip(folder / "clips" / "a.wav", A), write_clip(folder / "clips" / "b.wav", B)
    return folder


def assert_holds(data, expected):
    found = {label.words: samples for label, samples in load_audio(read_data(data), RATE)}
    np.testing.assert_equal(found, expected)


@pytest.mark.parametrize("name", MANIFESTS)
def test_the_manifests_of_other_toolkits_are_read(tmp_path, name):
    (expected, text), path = MANIFESTS[name], with_clips((tmp_path / name).parent) / name.partition("/")[2]
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    assert_holds(path, expected)
    if path.name in ("train.tsv", "metadata.csv"):
        assert_holds(path.parent, expected)


@pytest.mark.parametrize(
    "row",
    [
        "start_sample,end_sample\nclips/a.wav,one,0,4000",
        "start,end\nclips/a.wav,one,0,500",
        "start,end\nclips/a.wav,one,soon,later",
    ],
)
def test_times_that_are_not_seconds_are_refused(tmp_path, row):
    (with_clips(tmp_path) / "a.csv").write_text(f"path,text,{row}")
    with pytest.raises(InputError, match=r"a\.csv:2: .*in seconds"):
        read_data(tmp_path / "a.csv")


def test_a_kaldi_archive_of_waves_is_read(tmp_path):
    first, second = (path.read_bytes() for path in sorted((with_clips(tmp_path) / "clips").iterdir()))
    (tmp_path / "wav.ark").write_bytes(b"u1 " + first + b"u2 " + second)
    assert_holds(write_tables(tmp_path, wav=f"u1 wav.ark:3\nu2 wav.ark:{len(first) + 6}", text="u1 one\nu2 two"), WHOLE)


def test_the_layouts_of_sphinx_and_librispeech_are_read(tmp_path):
    write_tables(with_clips(tmp_path / "an4") / "etc", **{"an4_train.transcription": "<s> ONE </s> (a)\nTWO(2) (b)\n"})
    assert_holds(tmp_path / "an4", WHOLE)
    write_clip(tmp_path / "libri/19/7/19-7-0.flac", A), write_clip(tmp_path / "libri/19/7/19-7-1.flac", B)
    (tmp_path / "libri/19/7/19-7.trans.txt").write_text("19-7-0 ONE\n19-7-1 TWO\n")
    assert_holds(tmp_path / "libri", WHOLE)


def test_folders_that_are_not_words_are_a_fault(tmp_path):
    with pytest.raises(InputError, match="'clips' does not seem to be a word"):
        read_data(with_clips(tmp_path / "a"))
    for speaker in "ann", "raj":
        write_clip(tmp_path / "b" / speaker / "1.wav").with_suffix(".lab").write_text("turn left")
    with pytest.raises(InputError, match=r"1\.lab says others"):
        read_data(tmp_path / "b")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Four, seven,two.", "four seven two"),
        ("¿Qué? «Non!» 七。二", "qué non 七 二"),
        ("Don’t re-do 'it' -- x", "don't re-do it x"),
        ("<s> one [door slam] <UNK> {um} ++uh++ _silence_ !SIL </s>", "one"),
        ("$$ # * 3.5 -5 c++ lights_on", "$$ # * 3.5 -5 c++ lights_on"),
        ("नमस्ते", "नमस्ते"),
    ],
)
def test_words_have_one_spelling(text, words):
    assert as_words(text) == as_words(words) == tuple(words.split())


def test_folders_for_no_word_hold_utterances_without_words(tmp_path, caplog):
    for name in "go", "_unknown_", "_silence_":
        write_clip(tmp_path / name / "1.wav")
    assert [each.label.words for each in read_data(tmp_path)] == [(), (), ("go",)]
    assert "2 recordings with no words" in caplog.text


def account_of(folder, names):
    for name in names:
        write_clip(folder / f"{name}.wav")
    return completed(read_splits(folder, AudioCheck()), 0)


def test_the_account_of_the_splits_is_true(tmp_path):
    splits, account = account_of(tmp_path / "a", [f"go/{name}/{n}" for name in ("theo", "Theo") for n in range(4)])
    assert ("Too few speakers" in account, len({u.label.speaker for u in splits["train"]})) == (True, 1)
    splits, account = account_of(tmp_path / "b", [f"go/{name}{n}" for name in ("ann/", "raj/", "") for n in range(4)])
    assert "4 recordings name no speaker" in account
    assert {u.label.speaker for u in splits["test"]} < {"ann", "raj"}
    _, account = account_of(tmp_path / "c", [f"{split}/go/ann/{n}" for split in ("train", "test") for n in range(4)])
    assert "Of the 1 speakers of the test split, 1 are also in training" in account


@pytest.mark.parametrize("repeats", [4, 150])
def test_a_long_recording_among_the_clips_of_a_word_is_a_fault(tmp_path, repeats):
    write_clip(write_words(tmp_path) / "one" / "meeting.wav", np.tile(0.5 * speech(), repeats))
    with pytest.raises(InputError, match=r"meeting\.wav: .*too long"):
        read_data(tmp_path)


def test_bad_recordings_are_a_fault_unless_they_are_to_be_skipped(tmp_path, command):
    (write_words(tmp_path) / "one" / "empty.wav").touch()
    assert "pass --skip-bad" in command("validate", tmp_path)[2]
    code, output, messages = command("validate", tmp_path, "--skip-bad")
    assert (code, "1 skipped" in output, "empty.wav" in messages) == (0, True, True)
    assert len(read_data(tmp_path, Reading(skip_bad=True))) == 6


def test_a_flood_of_faults_is_summed_up(tmp_path, command, model_file):
    (path := tmp_path / "a.csv").write_text("path,text\n" + "".join(f"{n}.wav,go\n" for n in range(500)))
    for arguments in ("validate", path), ("transcribe", model_file, path), ("validate", path, "--skip-bad"):
        assert command(*arguments)[2].count("\n") < 25
        assert command(*arguments, "--verbose")[2].count("\n") >= 500
