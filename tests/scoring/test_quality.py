import numpy as np
import pystoi
import pytest
import soxr
from experiments import write_set
from support import RATE, speech, with_noise

from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.enhancement.settings import FunctionSettings
from subspace_asr.report.front_ends import measure_table, own_table, quality_pair_table
from subspace_asr.report.provenance import without_folders
from subspace_asr.report.spectrograms import mel_spectrogram
from subspace_asr.scoring.quality import read_quality
from subspace_asr.scoring.signal_measures import Stoi, segmental_snr
from subspace_asr.simulation.conditions import read_copies
from subspace_asr.workflow.stages.quality import quality


def test_segmental_snr_averages_limited_segments():
    clean = np.ones(480)
    assert segmental_snr(clean, clean + np.repeat([0, 0.1, 100], 160), 8000) == pytest.approx((35 + 20 - 10) / 3)


@pytest.mark.parametrize("rate", [8000, 10_000, 16_000, 44_100])
def test_stoi_equals_pystoi(rate):
    clean = soxr.resample(speech()[:14_001].astype(float), RATE, rate)
    noisy = with_noise(clean, 0)
    assert Stoi(clean, rate)(noisy) == pytest.approx(pystoi.stoi(clean, noisy, rate), abs=1e-9)


@pytest.mark.parametrize("length", [1, 200, 3000])
def test_stoi_of_too_little_speech_is_nan(length):
    clean = speech()[3000 : 3000 + length]
    assert np.isnan(Stoi(clean, RATE)(clean))


def test_a_tone_shows_in_its_mel_band_and_at_its_time():
    from librosa import mel_frequencies

    levels = mel_spectrogram(np.sin(2 * np.pi * 1500 * np.arange(RATE) / RATE) * (np.arange(RATE) > RATE / 2), RATE)
    assert mel_frequencies(66, fmax=RATE / 2)[1 + levels[:, 75].argmax()] == pytest.approx(1500, rel=0.03)
    assert np.argmax(levels.max(axis=0) > levels.max() - 10) == 50


def measured(folder, body):
    """The quality of a user's function on the set in `folder`, or of the input."""
    (folder / "own.py").write_text(f"def own(x, rate):\n    {body}\n")
    quality(folder, body and FunctionSettings(function=f"{folder}/own.py:own"), RATE, folder / "out.npz")
    return read_quality(folder / "out.npz")[0]


def test_an_own_front_end_is_tested_against_the_rest_whatever_its_length(tmp_path):
    write_set(tmp_path)
    bodies = {"same": "return x", "longer": "return [*x, 1.0]", "mute": "return x[:0]"}
    plain, own = measured(tmp_path, None), {name: measured(tmp_path, body) for name, body in bodies.items()}
    assert [each.resized for each in own.values()] == [0, len(plain.trials), len(plain.trials)]
    assert measure_table("stoi", plain, own).rows[0] == ["No noise", "1.000", "1.000", "1.000", "0.000"]
    assert measure_table("dimension", plain, own) is None
    pairs = {name: cells for name, *cells in quality_pair_table(plain, own).rows}
    assert len(pairs) == 6
    assert pairs["longer against Unprocessed"][:6] == ["+0.00", "1.000", "+0.00", "1.000", "+0.000", "1.000"]
    assert float(pairs["mute against same"][2]) < -0.5
    assert float(pairs["mute against same"][3].lstrip("< ")) < 0.01


def test_an_own_front_end_is_not_marked_down_for_its_delay(tmp_path):
    write_set(tmp_path)
    late = measured(tmp_path, "return [0.0] * 80 + [*x]")
    for _, plain, own in measure_table("stoi", measured(tmp_path, None), {"late": late}).rows:
        assert own == plain


def test_an_own_front_end_hears_no_clean_speech_before_a_noisy_copy(tmp_path):
    write_set(tmp_path)
    copies = read_copies(tmp_path)
    snrs = {x.tobytes().hex(): copies[label.id].condition.snr for label, x in load_audio(read_data_dir(tmp_path), RATE)}
    log = tmp_path / "heard"
    measured(tmp_path, f"with open({str(log)!r}, 'a') as log: print(x.tobytes().hex(), file=log); return x")
    clean = [snrs[line] == "clean" for line in log.read_text().split()]
    assert clean == sorted(clean) != sorted(clean, reverse=True)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/ann/my tools/x.py", "DIR/x.py"),
        ("sox {input} {output} noisered ~/o'neil/fan.prof 0.2", "sox {input} {output} noisered DIR/fan.prof 0.2"),
        ("/opt/bin/rnn --model=../ann/m.bin -o /tmp/x", "DIR/rnn --model=DIR/m.bin -o DIR/x"),
        (
            """./run.sh 'define={"a":{"function":"/a b/c.py:f"}}'""",
            """./run.sh 'define={"a":{"function":"DIR/c.py:f"}}'""",
        ),
        ("1/2 a / b https://example.org/a/b tools/x.py", "1/2 a / b https://example.org/a/b tools/x.py"),
    ],
)
def test_paths_lose_their_folders(text, shown):
    assert without_folders(text) == shown


def test_own_front_ends_are_described():
    function = {"method": "function", "function": "/home/ann/x.py:f", "options": {"n": 2, "model": "/home/ann/m.pt"}}
    command = {"method": "command", "command": "'/home/a b/run' {input} {output} 'two words'"}
    assert own_table({"f": function, "c": command, "fa2": {"method": "fa2"}}).rows == [
        ["f", "function", 'x.py:f(n=2, model="DIR/m.pt")'],
        ["c", "command", "DIR/run {input} {output} 'two words'"],
    ]
