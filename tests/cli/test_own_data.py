"""validate, train, score and export."""

import struct

import kaldiio
import numpy as np
import pytest
import soundfile
from corpora import hiss, spoken, write_clip, write_tables
from support import RATE

from subspace_asr import InputError, Recognizer
from subspace_asr.audio.activity import word_bounds
from subspace_asr.audio.samples import to_mono
from subspace_asr.data.archives import write_audio_dir
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.htk import read_htk
from subspace_asr.data.loading import load_audio
from subspace_asr.data.utterances import Label
from subspace_asr.recognition.acoustics import feature_extractor
from subspace_asr.simulation.splicing import splice

NAMES = {"one": "één", "six": "=1+1", "zero": "$$"}
QUICK = "--system", "baseline", "--set", "hmm.passes=6"


@pytest.fixture(scope="module")
def words(tmp_path_factory):
    """Two tightly trimmed clips of each word."""
    folder = tmp_path_factory.mktemp("it's $words {0}")
    for _, word, take, samples in spoken(NAMES, 1, takes=2):
        write_clip(folder / NAMES[word] / f"take {take}.wav", samples[word_bounds(samples, RATE)])
    return folder


def test_validate_sums_up_sound_data_and_lists_faults(command, words, tmp_path):
    code, out, _ = command("validate", words)
    assert code == 0
    assert "words: $$ (2), =1+1 (2), één (2)" in out
    code, out, err = command("validate", write_tables(tmp_path, wav="a a.wav\nb b.wav", text="a go\nb go"))
    assert (code, out, err.count("No such file")) == (2, "", 2)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_a_few_trimmed_clips_give_a_model_for_words_and_strings(command, words, tmp_path, rate):
    code, _, err = command("train", words, tmp_path / "model.npz", *QUICK, "--rate", rate)
    assert code == 0
    assert "fewer than 3 recordings" in err
    recognizer = Recognizer.load(tmp_path / "model.npz")
    assert (recognizer.rate, recognizer.system.hmm.passes) == (rate, 6)
    unheard = {NAMES[word]: to_mono(x, RATE, rate) for _, word, take, x in spoken(NAMES, 1) if take == 3}
    for word, samples in unheard.items():
        padded = np.pad(samples, rate)
        for signal in samples, padded, padded + np.random.default_rng(0).normal(0, 0.003, len(padded)):
            assert recognizer.transcribe(signal, rate) == word
    string = splice(2 * list(unheard.values()), rate, np.random.default_rng(0))
    assert recognizer.transcribe(string, rate).split() == 2 * list(unheard)
    (tmp_path / "hyp").write_text(command("transcribe", tmp_path / "model.npz", words)[1])
    assert command("score", words, tmp_path / "hyp")[1].startswith("accuracy 100.00%, WER 0.00%, words 6,")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--system", "basline"), "Did you mean 'baseline'"),
        (("--set", "hmm.stats=3"), "Did you mean 'states'"),
        (("--set", "hmm"), "NAME=VALUE"),
        (("--rate", 16), "must be from 4000"),
        (("--noise", "nowhere"), "no folder with audio"),
    ],
)
def test_train_refuses_bad_options(command, words, tmp_path, options, message):
    code, _, err = command("train", words, tmp_path / "model.npz", *options)
    assert (code, list(tmp_path.iterdir())) == (2, [])
    assert message in err


def test_train_never_overwrites_what_is_not_a_model(command, words, tmp_path):
    before = (clip := write_clip(tmp_path / "clip.wav")).read_bytes()
    assert "not overwritten" in command("train", words, clip)[2]
    assert clip.read_bytes() == before


def test_transcribe_needs_no_text_and_goes_on_after_a_bad_recording(command, model_file, tmp_path):
    [(_, word, _, samples)] = spoken(["six"], 1, takes=1)
    write_clip(tmp_path / "good.wav", samples)
    code, out, err = command("transcribe", model_file, write_tables(tmp_path, wav="a gone.wav\nb good.wav"))
    assert (code, out) == (2, f"b\t{word}\n")
    assert "wav.scp:1" in err
    (tmp_path / "list.csv").write_text("path,text\ngood.wav,six")
    assert command("transcribe", model_file, tmp_path / "list.csv")[1] == f"{tmp_path}/good.wav\t{word}\n"


@pytest.mark.parametrize("hypotheses", ["b\tOne  six\r\na one one\n", "one six (b)\none one (a)\n"])
def test_score_reads_kaldi_text_and_trn(command, tmp_path, hypotheses):
    write_tables(tmp_path, text="a one\nb one two\nc go go", hyp=hypotheses)
    code, out, err = command("score", tmp_path / "text", tmp_path / "hyp")
    assert (code, out) == (0, "accuracy 20.00%, WER 80.00%, words 5, substitutions 1, deletions 2, insertions 1\n")
    assert "such as 'c', have no hypothesis" in err


def test_score_refuses_hypotheses_that_it_cannot_place(command, tmp_path):
    write_tables(tmp_path, text="a one", hyp="a one\na two\nb one")
    code, _, err = command("score", tmp_path, tmp_path / "hyp")
    assert code == 2
    assert "hyp:2: 'a' is there twice" in err
    assert "hyp:3: 'b' is not in" in err


@pytest.fixture
def mixed(tmp_path):
    audio = {Label(key, "s", ("7",)): hiss(key) for key in ("s-../a", "s-.._a", "s-b")}
    write_audio_dir(tmp_path / "set", audio.items(), RATE, "FLOAT")
    return write_tables(tmp_path / "set", utt2condition="s-../a s A car 5\ns-.._a s A car 5\ns-b s A car 0"), audio


def test_a_set_is_exported_as_wav_files(command, mixed, tmp_path):
    assert command("export", "wav", mixed[0], tmp_path / "out", "--only", "car", 5)[0] == 0
    utterances = read_data_dir(tmp_path / "out")
    assert [(u.path.parent.name, soundfile.info(u.path).subtype) for u in utterances] == [("wav", "PCM_16")] * 2
    assert all(np.array_equal(samples, mixed[1][label]) for label, samples in load_audio(utterances, RATE))
    assert "not an empty folder" in command("export", "wav", mixed[0], mixed[0])[2]


def test_features_are_exported_for_htk_and_kaldi(command, mixed, tmp_path, model_file, recognizer):
    for form in "htk", "ark":
        assert command("export", form, mixed[0], tmp_path / form, "--model", model_file)[0] == 0
    expected = feature_extractor(recognizer.system, RATE)(hiss("s-b").astype(np.float32))
    np.testing.assert_array_equal(kaldiio.load_scp(str(tmp_path / "ark" / "feats.scp"))["s-b"], expected)
    path = tmp_path / "htk" / "htk" / "s-b.htk"
    assert struct.unpack(">iihh", path.read_bytes()[:12]) == (98, 100_000, 156, 838)  # MFCC_E_D_A
    np.testing.assert_array_equal(read_htk(path).features, expected)
    assert '"*/s-b.lab"\n"7"\n.\n' in (tmp_path / "htk" / "words.mlf").read_text()
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(InputError, match="not a whole"):
        read_htk(path)
