import numpy as np
import pytest
import scipy.signal
from support import RATE, speech

from subspace_asr.audio.levels import active_level, filtered, rms_level
from subspace_asr.simulation.transforms import MIRS_DB_AT_HZ, through


def p56_sample_by_sample(samples):
    peak, pole, thresholds = np.abs(samples).max(), np.exp(-1 / (0.03 * RATE)), 2.0 ** np.arange(-15, 0)
    first = second = 0.0
    counts, since_active = np.zeros(15), np.full(15, np.inf)
    for sample in samples / peak:
        first = pole * first + (1 - pole) * abs(sample)
        second = pole * second + (1 - pole) * first
        since_active = np.where(second >= thresholds, 0, since_active + 1)
        counts += since_active <= 0.2 * RATE
    levels = 10 * np.log10(np.sum(samples**2) / np.maximum(counts, 1))
    margins = levels - 20 * np.log10(thresholds * peak)
    j = np.argmax(margins <= 15.9)
    return levels[j - 1] + (levels[j] - levels[j - 1]) * (margins[j - 1] - 15.9) / (margins[j - 1] - margins[j])


def test_the_active_level_follows_the_standard():
    assert active_level(speech(), RATE) == pytest.approx(p56_sample_by_sample(speech()), abs=1e-6)


@pytest.mark.parametrize("amplitude", [1e-4, 0.5, 32768])
def test_pauses_do_not_count_towards_the_active_level(amplitude):
    tone = amplitude * np.sin(np.arange(30 * RATE))
    assert active_level(np.pad(tone, 30 * RATE), RATE) == pytest.approx(10 * np.log10(amplitude**2 / 2), abs=0.1)


def test_silence_and_a_click_have_a_level():
    assert active_level(np.zeros(100), RATE) == rms_level(np.zeros(100)) == -np.inf
    assert active_level(np.eye(1, 100, 99)[0], RATE) == pytest.approx(-20)


def test_sections_filter_as_scipy_s_do():
    sections = scipy.signal.ellip(6, 1, 40, 0.3, output="sos")
    ours = filtered(speech(), *np.delete(sections, 3, axis=1))
    np.testing.assert_allclose(ours, scipy.signal.sosfilt(sections, speech()), atol=1e-12)


def response(channel):
    """The gain at each Hz, with the delay of the impulse taken out."""
    return np.fft.rfft(np.roll(through(channel, np.eye(1, RATE, 1000)[0]), -1000))


def test_g712_is_flat_in_the_telephone_band_only():
    decibels = 20 * np.log10(np.abs(response("g712")))
    assert np.abs(decibels[300:3400]).max() < 0.6
    assert max(decibels[50], decibels[3900]) < -15


def test_mirs_meets_its_table_without_delay():
    gains = response("mirs")
    assert np.abs(gains.imag).max() < 1e-9
    for hz, decibels in MIRS_DB_AT_HZ.items():
        assert 20 * np.log10(gains[hz].real) == pytest.approx(decibels, abs=0.3 if decibels > -20 else 2)
