import shlex
import shutil
import unicodedata

import numpy as np
import pytest
from corpora import hiss, write_clip, write_headerless, write_tables
from support import RATE

from subspace_asr import InputError
from subspace_asr.audio.reading import read_mono
from subspace_asr.audio.samples import Reading
from subspace_asr.data.loading import load_audio
from subspace_asr.data.sources import read_data, read_splits
from subspace_asr.data.utterances import check_vocabulary
from subspace_asr.data.validation import AudioCheck

EXPECTED = [("jo", ("één", "two"), "a b.wav"), ("kim", ("$b",), "c.wav")]


@pytest.fixture
def folder(tmp_path):
    for name in "a b.wav", "c.wav":
        write_clip(tmp_path / "audio" / name)
    return tmp_path


def content(utterances):
    return [(u.label.speaker, u.label.words, u.path.name) for u in utterances]


def faults_of(path, **reading):
    with pytest.raises(InputError) as caught:
        read_splits(path, AudioCheck(Reading(**reading)))
    return str(caught.value)


def test_untidy_kaldi_tables_give_the_result_of_clean_ones(folder):
    write_tables(
        folder,
        wav=f"\ufeffu2\t{folder}/audio/c.wav \r\n\r\nu1   audio/a b.wav\r\n",
        text=unicodedata.normalize("NFD", "\ufeffu2\t$B\r\n  \r\nu1 ÉÉN \t Two"),
        utt2spk="u2 kim\r\nu1\tjo\r\n",
    )
    assert content(read_data(folder)) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "path,text,speaker\naudio/a b.wav,één two,jo\naudio/c.wav,$b,kim\n",
        "\ufeffMy list;;\r\n;;\r\nSpeaker ; TEXT;Path;\r\nkim;$b;audio\\c.wav;\r\n;;\r\njo;Één  two;./audio/a b.wav",
        'notes\tfile\ttranscript\tspeaker id\n"x\ny"\t"audio/a b.wav"\téén two\tjo\n\taudio/c.wav\t$b\tkim\n',
    ],
    ids=["clean", "spreadsheet", "tabs"],
)
def test_a_manifest_from_a_spreadsheet_gives_the_result_of_a_clean_one(folder, text):
    (folder / "list.csv").write_bytes(text.encode())
    assert sorted(content(read_data(folder / "list.csv"))) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"audio/c.wav,one\n", ":1: no row names the columns"),
        ("path,text\naudio/c.wav,één\n".encode("cp1252"), "Save it as UTF-8"),
        ("path,text\n".encode("utf-16-le"), "Save it as UTF-8"),
        (b"path,text\naudio/c.wav,one,two\n", ":2: more cells"),
        (b"path,text,Text\naudio/c.wav,one,two\n", ":1: two columns"),
        (b"path,text\naudio/c.wav\n", ":2: the row ends before its text"),
        (b"path,text,split\naudio/c.wav,one,tset\n", ":2: unknown split 'tset'. Did you mean 'test'"),
        (b"path,text\naudio/c.wav,one\naudio/c.wav,two\n", ":3: 'audio/c.wav' is also at"),
        (b"path,text\n", "holds no recordings"),
    ],
)
def test_an_ambiguous_manifest_is_refused_with_its_line(folder, text, cause):
    (folder / "list.csv").write_bytes(text)
    assert cause in faults_of(folder / "list.csv")


def test_word_folders_give_words_and_speakers(tmp_path):
    for name in "Go/jo/1.wav", "turn left/kim_nohash_0.flac", "train/1.wav", "test/1.wav", "_background_noise_/1.wav":
        write_clip(tmp_path / name)
    labels = [(u.label.speaker, *u.label.words) for u in read_data(tmp_path)]
    assert labels == [("jo", "go"), ("unknown", "test"), ("unknown", "train"), ("kim", "turn", "left")]


def test_no_recording_in_word_folders_is_passed_over(tmp_path):
    write_clip(tmp_path / "loose.wav")
    write_clip(tmp_path / "go" / "1.wav").with_name("phone.m4a").write_bytes(bytes(99))
    message = faults_of(tmp_path)
    assert "loose.wav: it is in no word's folder" in message
    assert "phone.m4a: Not readable as audio" in message


def test_the_folder_of_a_manifest_is_not_taken_for_words(folder):
    (folder / "list.csv").write_text("path,text\naudio/c.wav,one\n")
    assert "list.csv itself" in faults_of(folder)


def test_all_faults_are_listed_at_once(folder):
    (folder / "audio" / "c.wav").write_bytes(b"")
    wav = "u1 audio/a b.wav\nu2 audio/c.wav\nu3 gone.wav\n"
    write_tables(folder, wav=wav, text="u1 one\nu1 two\nu2 two\nu3\n", utt2spk="u1 jo\nu3 jo\n")
    count, *lines, advice = faults_of(folder).replace(f"{folder}/", "").splitlines()
    assert "--skip-bad" in advice
    assert count == "4 faults:"
    assert sorted(line.split(". ")[0] for line in lines) == [
        "text:2: the id 'u1' is there twice, first at text:1",
        "wav.scp:2: audio/c.wav: The file is empty",
        "wav.scp:2: the id 'u2' is missing from utt2spk",
        "wav.scp:3: gone.wav: No such file or directory",
    ]


def test_a_pipe_runs_only_when_allowed_and_a_failure_names_its_id(folder):
    clip, trace = folder / "audio" / "c.wav", folder / "ran"
    write_tables(folder, wav=f"u1 touch {shlex.quote(str(trace))}; cat {shlex.quote(str(clip))} |\n", text="u1 one\n")
    assert "--allow-pipes" in faults_of(folder)
    assert not trace.exists()
    [(_, samples)] = load_audio(read_data(folder, Reading(allow_pipes=True)), RATE)
    np.testing.assert_array_equal(samples, read_mono(clip, RATE))
    write_tables(folder, wav="u1 (echo broken >&2; exit 3) | cat |\n")
    assert "wav.scp:1: the command for 'u1' failed with exit code 3 (broken)" in faults_of(folder, allow_pipes=True)


def test_headerless_audio_needs_no_options_once_it_is_checked(tmp_path):
    write_headerless(tmp_path / "go" / "1.raw", hiss(1), "<")
    [(_, samples)] = load_audio(read_data(tmp_path, Reading(byte_order="little", raw_rate=16000)), 16000)
    np.testing.assert_array_equal(samples, hiss(1))


@pytest.mark.parametrize("end", ["-1", "1.005"])
def test_a_segment_may_run_to_the_end_or_just_past_it(folder, end):
    write_tables(folder, wav="r audio/c.wav", segments=f"u r 0.2 {end}", text="u one")
    [(_, samples)] = load_audio(utterances := read_data(folder), RATE)
    assert utterances[0].segment == (0.2, 1.0)
    np.testing.assert_array_equal(samples, read_mono(folder / "audio" / "c.wav", RATE)[1600:])


@pytest.mark.parametrize("line", ["r 2.0 3.0", "r 0.5 0.2", "r 0,2 0,5", "r nan 1", "other 0 1", "r 0.2"])
def test_an_impossible_segment_is_refused_with_its_line(folder, line):
    write_tables(folder, wav="r audio/c.wav", segments=f"u r 0 1\nv {line}", text="u one\nv two")
    assert faults_of(folder).startswith(f"{folder}/segments:2: ")


def test_a_copy_of_a_training_recording_in_test_is_refused(tmp_path):
    write_clip(tmp_path / "train" / "go" / "1.wav", hiss(1))
    write_clip(tmp_path / "test" / "go" / "renamed.flac", hiss(1))
    assert "renamed.flac: this test audio is also in train" in faults_of(tmp_path)


def test_splits_may_share_a_recording_but_not_a_stretch_of_it(folder):
    for split, times in {"train": "0 0.5", "test": "0.5 1"}.items():
        write_tables(folder / split, wav="r ../audio/c.wav", segments=f"u r {times}", text="u go")
    assert list(read_splits(folder, AudioCheck())) == ["train", "test"]
    write_tables(folder / "test", segments="u r 0.1 0.6")
    assert "also in train" in faults_of(folder)


def test_only_the_training_split_is_learnt_from_and_unknown_words_are_named(folder, caplog):
    (folder / "list.csv").write_text("path,text,split\naudio/c.wav,go,Train\naudio/a b.wav,stop,test\n")
    assert [utterance.label.words for utterance in read_data(folder / "list.csv")] == [("go",)]
    assert "count as errors: stop" in caplog.text


def test_too_large_a_vocabulary_is_refused_before_any_audio_is_opened(folder):
    shutil.rmtree(folder / "audio")
    (folder / "list.csv").write_text("path,text\n" + "".join(f"{n}.wav,w{n}\n" for n in range(1001)))
    with pytest.raises(InputError, match="1001 different words, and the limit for whole words is 1000"):
        read_data(folder / "list.csv", check_words=check_vocabulary)


def test_an_utterance_too_long_to_align_is_refused(tmp_path):
    write_clip(tmp_path / "a.wav", hiss(1, 61))
    assert "'segments' file" in faults_of(write_tables(tmp_path, wav="u a.wav", text="u" + " go" * 500))


def test_splits_are_not_taken_for_words(tmp_path):
    write_clip(tmp_path / "a" / "train" / "go" / "1.wav")
    assert content(read_data(tmp_path / "a")) == [("unknown", ("go",), "1.wav")]
    write_clip(tmp_path / "a" / "bus" / "go" / "1.wav")
    assert [u.label.words for u in read_data(tmp_path / "a")] == [("bus",), ("train",)]
    for split in "train", "test":
        write_clip(tmp_path / "b" / split / "1.wav")
    assert "recordings with no words" in faults_of(tmp_path / "b")


def test_speakers_that_only_repeat_the_ids_are_unknown(folder):
    write_tables(folder, wav="a audio/a b.wav\nb audio/c.wav", text="a go\nb go", utt2spk="a a\nb b")
    assert {utterance.label.speaker for utterance in read_data(folder)} == {"unknown"}
