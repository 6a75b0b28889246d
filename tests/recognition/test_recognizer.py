import json

import numpy as np
import pytest
from msgspec.structs import replace as replace_settings
from support import RATE, demo_strings, speech, with_noise, word_accuracy

from subspace_asr import InputError, Recognizer
from subspace_asr.audio.samples import to_mono
from subspace_asr.enhancement.settings import Fa2Settings


def accuracy(recognizer, change=np.asarray, rate=RATE):
    return word_accuracy(recognizer, [(label, change(x)) for label, x in demo_strings("test")], rate)


def with_front_end(recognizer):
    system = replace_settings(recognizer.system, front_end=Fa2Settings(target_snr=30))
    return Recognizer(recognizer.rate, system, recognizer.models)


def test_unheard_voices_are_recognised(recognizer):
    assert accuracy(recognizer) > 93


def test_the_front_end_is_applied(recognizer):
    def noisy(samples):
        return with_noise(samples, 10)

    assert accuracy(with_front_end(recognizer), noisy) > accuracy(recognizer, noisy) + 10


def test_stereo_pcm_at_another_rate_is_converted(recognizer):
    def stereo_pcm(samples):
        return (32768 * np.column_stack([to_mono(samples, RATE, 48000)] * 2)).astype(np.int16)

    assert accuracy(recognizer, stereo_pcm, 48000) > 93


def test_padding_with_exact_zeros_adds_no_words(recognizer):
    assert accuracy(recognizer, lambda samples: np.pad(samples, RATE)) > 93


@pytest.mark.parametrize("samples", [np.zeros(0), np.ones(100), np.zeros(RATE)])
def test_nothing_gives_no_words(recognizer, samples):
    assert recognizer.transcribe(samples, RATE) == ""


def test_a_saved_model_carries_all_its_settings(recognizer, tmp_path):
    saved = with_front_end(recognizer)
    saved.save(tmp_path / "model")
    loaded = Recognizer.load(tmp_path / "model")
    assert loaded.system == saved.system
    assert loaded.transcribe(speech(), RATE) == saved.transcribe(speech(), RATE) != ""
    with np.load(tmp_path / "model", allow_pickle=False) as arrays:
        assert json.loads(str(arrays["header"]))["system"]["features"]["filters"] == 23


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"header": json.dumps({"kind": "model", "format_version": 99})}, "Upgrade"),
        ({"state_starts": np.arange(4)}, "damaged"),
        ({"words": np.array([{}], object)}, "damaged"),
    ],
)
def test_an_unusable_model_is_named(model_file, tmp_path, change, message):
    with np.load(model_file) as arrays:
        np.savez(tmp_path / "bad.npz", **{**arrays, **change})
    with pytest.raises(InputError, match=rf"bad\.npz.*{message}"):
        Recognizer.load(tmp_path / "bad.npz")
