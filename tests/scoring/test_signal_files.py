import json

import numpy as np
import pytest
import soxr
from corpora import write_clip
from hypothesis import given
from hypothesis import strategies as st
from pystoi import stoi
from support import RATE, speech, with_noise

from subspace_asr.scoring import signal_measures
from subspace_asr.scoring.signal_measures import pesq, si_sdr


@given(st.floats(-30, 60), st.floats(0.01, 100))
def test_si_sdr_is_the_snr_of_an_orthogonal_error_at_any_gain(snr, gain):
    phases = 2 * np.pi * np.arange(800) / 100
    assert si_sdr(np.sin(phases), 3 - gain * (np.sin(phases) + 10 ** (-snr / 20) * np.cos(phases))) == pytest.approx(
        snr, abs=1e-6
    )


def test_si_sdr_has_bounds():
    assert (si_sdr(speech(), speech()), si_sdr(speech(), 0 * speech())) == (100, -100)


def test_pesq_is_the_librarys_and_takes_long_and_odd_signals():
    library, noisy = pytest.importorskip("pesq"), with_noise(speech(), 15)
    assert pesq(speech(), noisy, RATE) == pytest.approx(library.pesq(RATE, speech(), noisy, "nb"), abs=1e-4)
    assert pesq(np.tile(speech(), 8), np.tile(noisy, 8), RATE) == pytest.approx(pesq(speech(), noisy, RATE), abs=0.3)
    assert pesq(speech(), 0 * noisy, RATE) == 1 and np.isnan(pesq(speech()[:500], noisy[:500], RATE))


@pytest.fixture
def folders(tmp_path):
    for name, snr in ("a", 10), ("more/b", 20):
        write_clip(tmp_path / "clean" / f"{name}.wav", speech() / 2)
        write_clip(tmp_path / "out" / f"{name}.flac", with_noise(speech(), snr) / 4)
    return tmp_path / "clean", tmp_path / "out"


def test_score_measures_two_folders(folders, command, monkeypatch):
    monkeypatch.setattr(signal_measures, "has_pesq", lambda: False)
    found = json.loads(command("score", *folders, "--json")[1])
    assert [found["si_sdr"], *found["intervals"]["si_sdr"]] == pytest.approx([15, 10, 20], abs=0.1)
    assert found["files"]["a"]["stoi"] == pytest.approx(stoi(speech(), with_noise(speech(), 10), RATE), abs=1e-3)
    assert found["pesq"] is None and "extra pesq" in command("score", *folders)[1]


def test_score_takes_two_files_at_different_rates(folders, command, tmp_path):
    wide = write_clip(tmp_path / "wide.wav", soxr.resample(speech(), RATE, 48000) / 2, 48000)
    assert json.loads(command("score", folders[0] / "a.wav", wide, "--json")[1])["si_sdr"] > 25


@pytest.mark.parametrize("delay", [-37, 0, 1, 160, 3000])
def test_score_removes_a_delay_and_says_so(command, tmp_path, delay):
    clean = np.pad(speech(), 100) / 4
    noisy = with_noise(clean, 10)
    late = np.pad(noisy, (delay, 0)) if delay >= 0 else noisy[-delay:]
    files = write_clip(tmp_path / "clean.wav", clean), write_clip(tmp_path / "late.wav", late)
    _, output, messages = command("score", *files, "--json")
    assert json.loads(output)["si_sdr"] == pytest.approx(10, abs=0.1)
    assert (f"{1000 * delay / RATE:+.1f} ms" in messages) == bool(delay)


def test_score_does_not_shift_other_audio_to_a_chance_peak(command, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, len(speech()))
    files = write_clip(tmp_path / "clean.wav", speech() / 2), write_clip(tmp_path / "noise.wav", noise)
    _, output, messages = command("score", *files, "--json")
    assert json.loads(output)["si_sdr"] == pytest.approx(si_sdr(speech(), noise), abs=0.5) and not messages


def test_a_file_without_a_partner_is_a_fault(folders, command):
    write_clip(folders[1] / "extra.wav")
    code, output, messages = command("score", *folders)
    assert (code, output) == (2, "") and "extra.wav" in messages
