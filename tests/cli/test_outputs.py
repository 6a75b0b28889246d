"""Nothing of the user's is lost, and nothing of ours is left behind."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import soundfile
from corpora import hiss, write_clip, write_words
from support import RATE, full_disk, speech, with_noise

from subspace_asr import Enhancer, enhance
from subspace_asr.base.files import replacing
from subspace_asr.data.htk import read_htk


def test_enhance_replaces_only_its_own_outputs(tmp_path, command):
    first, second = (write_clip(tmp_path / "rec" / name) for name in ("a.wav", "b.wav"))
    before = second.read_bytes()
    assert [command("enhance", tmp_path / "rec", tmp_path / "enh")[0] for _ in range(2)] == [0, 0]
    write_clip(edited := tmp_path / "enh" / "a.wav")
    for arguments in (tmp_path / "enh", tmp_path / "rec"), (first, second), (first, edited):
        code, _, messages = command("enhance", *arguments)
        assert (code, "--overwrite" in messages, second.read_bytes()) == (2, True, before)
    assert command("enhance", first, second, "--overwrite")[0] == 0
    assert second.read_bytes() != before


def test_an_output_keeps_its_mode_and_a_link_stays_a_link(tmp_path, command):
    (real := write_clip(tmp_path / "real.wav")).chmod(0o600)
    (link := tmp_path / "link.wav").symlink_to(real)
    assert command("enhance", write_clip(tmp_path / "in.wav", hiss(1, 2)), link, "--overwrite")[0] == 0
    assert command("enhance", tmp_path / "in.wav", link)[0] == 0
    assert (link.is_symlink(), real.stat().st_mode & 0o777, soundfile.info(real).frames) == (True, 0o600, 2 * RATE)


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    with replacing(tmp_path / "a") as first, replacing(tmp_path / "a") as second:
        first.write_text("first"), second.write_text("second")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "first"}


@pytest.mark.parametrize("kill", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_enhance_leaves_nothing_once_it_is_run_again(tmp_path, command, kill):
    source, out = write_clip(tmp_path / "in.wav", hiss(1, 600)), tmp_path / "out"
    with subprocess.Popen([sys.executable, "-m", "subspace_asr", "enhance", source, out / "a.wav"]) as process:
        while not (out.exists() and any(path.stat().st_size for path in out.iterdir())):
            time.sleep(0.005)
        process.send_signal(kill)
    assert len(list(out.iterdir())) == (kill == signal.SIGKILL)
    assert command("enhance", write_clip(source), out / "a.wav")[0] == 0
    assert os.listdir(out) == ["a.wav"]  # noqa: PTH208


def test_an_export_can_be_repeated_also_after_a_full_disk(tmp_path, command):
    arguments = "export", "wav", write_words(tmp_path / "words"), (out := tmp_path / "out")
    write_clip(tmp_path / "words" / "two" / "z.wav", hiss(1, 4))
    with full_disk(60_000):
        assert command(*arguments)[0] == 2
    assert not list(out.iterdir())
    assert [command(*arguments)[0] for _ in range(2)] == [0, 0]
    assert "holds the input" in command("export", "wav", out, out)[2]
    (out / "text").write_text("mine")
    assert (command(*arguments)[0], (out / "text").read_text()) == (2, "mine")
    assert command(*arguments, "--overwrite")[0] == 0


def test_exported_names_keep_their_ends_and_hide_the_users_folders(tmp_path, command):
    path = write_clip(tmp_path / "private" / f"{'long' * 55}-A-white-5.wav", hiss(1, 1, 22050), 22050)
    (tmp_path / "a.csv").write_text(f"path,text\n{path},go\n")
    assert command("export", "htk", tmp_path / "a.csv", tmp_path / "out")[0] == 0
    [file] = (tmp_path / "out" / "htk").iterdir()
    assert ("A-white-5" in file.name, "private" in file.name) == (True, False)
    assert read_htk(file).hop == pytest.approx(220 / 22050, abs=1e-7)


def test_train_finds_a_full_or_impossible_output_before_it_reads_any_audio(tmp_path, command):
    with full_disk(1000):
        assert f"{tmp_path}/m.npz cannot be written" in command("train", "nowhere", tmp_path / "m.npz")[2]
    assert "a.wav/m.npz cannot be written" in command("train", "nowhere", write_clip(tmp_path / "a.wav") / "m.npz")[2]


@pytest.mark.parametrize(("dtype", "zero", "scale"), [(np.int16, 0, 2**15), (np.uint8, 128, 128), (np.int32, 0, 2**31)])
def test_integer_samples_come_back_in_their_own_type(dtype, zero, scale):
    samples = np.round(zero + 0.8 * scale * with_noise(speech(), 10)).astype(dtype)
    result, stream = enhance(samples, RATE), Enhancer(RATE)
    assert result.dtype == dtype
    np.testing.assert_allclose(result, zero + enhance(samples - float(zero), RATE), atol=0.501)
    np.testing.assert_array_equal(np.concatenate([stream.process(samples), stream.flush()]), result)


def test_the_papers_systems_read_very_quiet_speech(recognizer):
    assert recognizer.transcribe(10**-1.5 * speech(), RATE) == recognizer.transcribe(speech(), RATE) != ""


def test_not_even_overwrite_replaces_an_input(tmp_path, command):
    (path := tmp_path / "a.csv").write_text("path,text")
    assert (command("train", path, path, "--overwrite")[0], path.read_text()) == (2, "path,text")
