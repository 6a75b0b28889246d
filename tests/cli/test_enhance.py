import os
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
from support import RATE, snr_of, speech, with_noise

from subspace_asr import enhance
from subspace_asr.audio.reading import read_audio
from subspace_asr.enhancement import enhancer as enhancer_module
from subspace_asr.enhancement.settings import Fa2Settings, NoiseSettings


def noisy(channels=1):
    return 0.5 * np.column_stack([with_noise(speech(), 10, seed) for seed in range(channels)])[:12000].squeeze()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in" / "deep").mkdir(parents=True)
    return tmp_path / "in"


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels", "written"),
    [
        ("a.wav", "PCM_24", 48000, 6, "PCM_24"),
        ("a.wav", "ULAW", 8000, 1, "ULAW"),
        ("a.wav", "GSM610", 8000, 1, "PCM_16"),
        ("a.wav", "IMA_ADPCM", 11025, 2, "PCM_16"),
        ("a.aiff", "FLOAT", 44100, 2, "FLOAT"),
        ("a.caf", "ALAC_16", 22050, 2, "ALAC_16"),
        ("a.flac", "PCM_16", 192000, 1, "PCM_16"),
        ("a.voc", "PCM_16", 16000, 1, "PCM_16"),
        ("a.ogg", "VORBIS", 8000, 2, "VORBIS"),
        ("a.ogg", "OPUS", 16000, 1, "OPUS"),
        ("a.mp3", "MPEG_LAYER_III", 8000, 2, "MPEG_LAYER_III"),
    ],
)
def test_rate_length_channels_and_level_are_kept(command, folder, tmp_path, name, subtype, rate, channels, written):
    soundfile.write(folder / name, noisy(channels), rate, subtype)
    assert command("enhance", folder, tmp_path / "out") == (0, "", "")
    expected, (output, output_rate) = enhance(*read_audio(folder / name)), read_audio(tmp_path / "out" / name)
    assert (output.shape, output_rate) == (expected.shape, rate)
    assert soundfile.info(tmp_path / "out" / name).subtype == written
    assert snr_of(output, expected) > 12


def test_a_long_file_is_never_held_whole(command, tmp_path, monkeypatch):
    monkeypatch.setattr(enhancer_module, "_SEGMENT_SECONDS", 5)
    samples = np.resize(noisy(), 200 * 48000).astype(np.float32)
    soundfile.write(tmp_path / "long.wav", samples, 48000, "FLOAT")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    expected = enhance(samples, 48000)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    tracemalloc.start()
    code = command("enhance", tmp_path / "long.wav", tmp_path / "out.wav")[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert code == 0
    assert peak < 0.75 * samples.nbytes
    np.testing.assert_array_equal(read_audio(tmp_path / "out.wav")[0], expected)


@pytest.mark.parametrize("threads", ["1", "2"])
def test_each_bad_file_of_a_folder_is_named_and_the_rest_are_done(command, folder, tmp_path, monkeypatch, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    good = [f"{take}.wav" for take in range(10)]
    for name in [*good, "deep/blocked.wav"]:
        soundfile.write(folder / name, noisy(), RATE)
    soundfile.write(folder / "nan.wav", np.append(np.tile(noisy(), 30), np.nan), RATE, "FLOAT")
    (folder / "gone.wav").symlink_to(tmp_path / "nowhere")
    (out := tmp_path / "out").mkdir()
    for name in "deep", "nan.wav":
        (out / name).write_text("kept")
    code, _, messages = command("enhance", folder, out, "--overwrite")
    assert (code, len(messages.splitlines())) == (2, 3)
    for cause in "blocked.wav: cannot be written", "gone.wav: No such file", "nan.wav: The audio holds NaN":
        assert cause in messages
    assert sorted(path.name for path in out.iterdir()) == [*good, "deep", "nan.wav"]
    assert (out / "nan.wav").read_text() == "kept"
    assert len({(out / name).read_bytes() for name in good}) == 1


def test_names_in_a_folder_follow_the_format(command, folder, tmp_path):
    for name in "a.mp2", "deep/b.wav":
        soundfile.write(folder / name, noisy(), RATE, format="WAV")
    for options, names in ((), {"a.mp2.wav", "b.wav"}), (("--format", "flac"), {"a.flac", "b.flac"}):
        assert command("enhance", folder, out := tmp_path / f"out{len(options)}", *options)[0] == 0
        assert {path.name for path in out.rglob("*.*")} == names


def test_settings_reach_the_enhancer(command, tmp_path):
    soundfile.write(tmp_path / "a.wav", noisy(), 16000, "FLOAT")
    command("enhance", tmp_path / "a.wav", tmp_path / "b.wav", "--set", "gain_floor=0.4", "--set", "noise.history=1")
    settings = Fa2Settings(gain_floor=0.4, noise=NoiseSettings(history=1))
    np.testing.assert_array_equal(read_audio(tmp_path / "b.wav")[0], enhance(noisy(), 16000, settings))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in out --format flac", "would both become"),
        ("in out --format m4a", "names no audio format"),
        ("in in/a.wav", "Name a folder"),
        ("in/a.wav out.m4a", "error: out.m4a: the suffix names no audio format"),
        ("in/a.wav out.mp3", "at 96000 Hz"),
        ("in/a.wav out.wve", "cannot hold a rate of 96000 Hz"),
        ("in/a.wav out.wav --format flac", "Leave out --format"),
        ("in/a.wav out.wav --set gain_flor=1", "Did you mean 'gain_floor'"),
        ("in/a.wav pipe.wav", "not a plain file"),
    ],
)
def test_what_cannot_be_done_is_refused_and_leaves_nothing(command, folder, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("pipe.wav")
    for name in "a.wav", "a.aiff":
        soundfile.write(folder / name, noisy(), 96000)
    code, _, messages = command("enhance", *arguments.split())
    assert (code, message in messages) == (2, True), messages
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "pipe.wav"]


def test_a_terminal_gets_a_bar_that_counts_seconds(command, tmp_path, monkeypatch):
    bars = []
    monkeypatch.setattr("tqdm.tqdm", lambda items, title, total, **_: bars.append((title, total)) or items)
    monkeypatch.setattr("subspace_asr.base.progress._shown", False)  # so that it is put back
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    soundfile.write(tmp_path / "a.wav", noisy(), RATE)
    assert command("enhance", tmp_path / "a.wav", tmp_path / "b.wav")[0] == 0
    assert ("a.wav", 2) in bars


def test_it_writes_what_the_function_gives(command, tmp_path):
    stereo = 0.5 * np.column_stack([with_noise(speech(), 5), speech()])
    soundfile.write(tmp_path / "in.wav", stereo, 16000, "PCM_24")
    assert command("enhance", tmp_path / "in.wav", tmp_path / "out.flac", "--method", "ss") == (0, "", "")
    output, rate = soundfile.read(tmp_path / "out.flac")
    assert (rate, soundfile.info(tmp_path / "out.flac").subtype) == (16000, "PCM_24")
    np.testing.assert_allclose(output, enhance(soundfile.read(tmp_path / "in.wav")[0], 16000, "ss"), atol=1e-6)


def test_the_input_is_never_overwritten(command, folder, tmp_path):
    soundfile.write(path := folder / "my {take}.wav", noisy(), RATE)
    before = path.read_bytes()
    (tmp_path / "link").symlink_to(folder)
    for source, target in (path, path), (path, folder), (folder, tmp_path / "link"):
        code, _, messages = command("enhance", source, target)
        assert (code, "would be overwritten" in messages) == (2, True)
    assert path.read_bytes() == before
