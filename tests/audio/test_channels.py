import numpy as np
import pytest
from corpora import write_clip, write_tables
from scipy.signal import fftconvolve
from support import RATE, demo_strings, speech

from subspace_asr import InputError
from subspace_asr.audio import reading
from subspace_asr.audio.channels import mixing_weights
from subspace_asr.audio.samples import to_mono

X = 0.5 * speech()
Y = np.resize(0.5 * max(demo_strings("test"), key=lambda string: len(string[1]))[1], len(X))
HISS = np.random.default_rng(0).normal(0, 1e-3, (3, len(X)))
NONE = np.zeros_like(X)


def in_a_room(seed):
    response = np.random.default_rng(seed).normal(size=2400) * np.exp(-np.arange(2400) / 400)
    return fftconvolve(X, response / np.linalg.norm(response))[: len(X)]


@pytest.mark.parametrize(
    ("channels", "expected"),
    [
        ([X, X], {1: [0.5, 0.5]}),
        ([X, -X], {1: [0.5, -0.5]}),
        ([X + HISS[0], HISS[1] - 0.7 * X], {1: [0.5, -0.5]}),
        ([NONE, X], {2: [0, 1]}),
        ([X, 30 * HISS[0]], {1: [1, 0]}),
        ([1e-3 * X, X], {2: [0, 1]}),
        ([X + 30 * HISS[0], X + 30 * HISS[1]], {1: [0.5, 0.5]}),
        ([in_a_room(0), in_a_room(1)], {1: [0.5, 0.5]}),
        ([HISS[0], HISS[1]], {1: [0.5, 0.5]}),
        ([NONE, NONE], {1: [0.5, 0.5]}),
        ([X, Y + np.random.default_rng(1).normal(0, 0.7 * Y.std(), len(Y))], {1: [1, 0], 2: [0, 1]}),
        ([X, Y], {1: [1, 0], 2: [0, 1]}),
        ([X + HISS[0], 0.1 * Y + HISS[1]], {1: [1, 0], 2: [0, 1]}),
        ([np.r_[X, 0.05 * Y], np.r_[0.05 * X, Y]], {1: [1, 0], 2: [0, 1]}),
        ([X, X, NONE, Y], {1: [0.5, 0.5, 0, 0], 4: [0, 0, 0, 1]}),
    ],
)
def test_each_talker_gets_the_channels_that_carry_them(channels, expected):
    found = mixing_weights([np.column_stack(channels).astype(np.float32)], RATE)
    assert {channel: weights.tolist() for channel, weights in found.items()} == expected


def test_a_file_too_long_to_hold_gives_what_its_samples_give(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_HELD_SAMPLES", 100)
    path = write_clip(tmp_path / "a.wav", stereo := np.column_stack([X, -X]), subtype="FLOAT")
    np.testing.assert_array_equal(reading.read_mono(path, RATE), to_mono(stereo, RATE, RATE))
    np.testing.assert_array_equal(to_mono(stereo, RATE, RATE), X.astype(np.float32))


def test_a_call_gives_a_line_for_each_talker_or_a_clear_refusal(tmp_path, command, model_file, recognizer):
    path = write_clip(tmp_path / "go" / "call.wav", call := np.column_stack([X, Y]))
    first, second = (recognizer.transcribe(each, RATE) for each in (X, Y))
    assert command("transcribe", model_file, path)[1] == f"{path}:1\t{first}\n{path}:2\t{second}\n"
    assert command("transcribe", model_file, path, "--channel", 2)[1] == f"{path}\t{second}\n"
    assert "no channel 3" in command("transcribe", model_file, path, "--channel", 3)[2]
    assert "different talkers. Choose one with --channel" in command("validate", tmp_path)[2]
    assert command("validate", tmp_path, "--channel", 1)[0] == 0
    with pytest.raises(InputError, match=r"different talkers.*samples\[:, 0\]"):
        recognizer.transcribe(call, RATE)
    write_tables(tmp_path / "kaldi", wav=f"r {path}", segments="a r 0 -1 0\nb r 0 -1 1")
    assert command("transcribe", model_file, tmp_path / "kaldi")[1] == f"a\t{first}\nb\t{second}\n"
