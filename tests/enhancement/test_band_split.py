import numpy as np
import pytest
import soxr
from scipy.signal import butter, sosfilt
from support import RATE, snr_of, speech, with_noise

from subspace_asr import Enhancer, enhance
from subspace_asr.base.settings import parse
from subspace_asr.enhancement.band_split import SplitStream
from subspace_asr.enhancement.settings import EnhancerSettings, Fa2Settings, NoiseSettings

STEADY = Fa2Settings(noise=NoiseSettings(learned=False))  # the network takes tones and bursts of hiss for noise


def band(samples, rate, edges, kind):
    return sosfilt(butter(8, edges, kind, fs=rate, output="sos"), samples)


def wide_speech(rate):
    """Speech with bursts from 5 to 7 kHz, like fricatives."""
    voiced = soxr.resample(speech(), RATE, rate)
    bursts = np.random.default_rng(1).normal(size=len(voiced)) * (np.arange(len(voiced)) / rate % 0.7 > 0.55)
    bursts = band(bursts, rate, (5000, 7000), "bandpass")
    return voiced + 0.3 * voiced.std() / bursts.std() * bursts


@pytest.mark.parametrize("rate", [16000, 22050, 44100, 96000])
@pytest.mark.parametrize("colour", ["white", "rumble"])
def test_the_telephone_band_gains_as_much_as_at_8_khz(rate, colour):
    clean = wide_speech(rate)
    noise = np.random.default_rng(0).normal(size=len(clean))
    noise = band(noise, rate, 400, "lowpass") if colour == "rumble" else noise
    noisy = clean + clean.std() / soxr.resample(noise, rate, RATE).std() * noise
    narrow_clean, narrow_noisy, narrowed = (soxr.resample(x, rate, RATE) for x in (clean, noisy, enhance(noisy, rate)))
    assert snr_of(narrowed, narrow_clean) > snr_of(enhance(narrow_noisy, RATE), narrow_clean) - 0.7


@pytest.mark.parametrize("rate", [16000, 48000])
def test_the_high_band_loses_its_noise_and_keeps_its_speech(rate):
    clean = wide_speech(rate)

    def high(samples):
        return band(samples, rate, 4500, "highpass")

    noisy = with_noise(clean, 5)
    assert snr_of(high(enhance(noisy, rate, STEADY)), high(clean)) > snr_of(high(noisy), high(clean)) + 5
    pause = slice(rate // 10, rate // 2)
    assert high(enhance(noisy, rate, STEADY))[pause].std() < 0.15 * high(noisy)[pause].std()
    assert high(enhance(with_noise(clean, 30), rate, STEADY)).std() == pytest.approx(high(clean).std(), rel=0.01)


@pytest.mark.parametrize("frequency", [1000, 3700, 4000, 9000])
def test_a_tone_on_either_side_of_the_crossover_keeps_its_level_and_phase(frequency):
    time = np.arange(2 * 48000) / 48000
    tone = np.sin(2 * np.pi * frequency * time) * np.exp(-(((time - 1) / 0.2) ** 2))
    assert snr_of(enhance(with_noise(tone, 10), 48000, STEADY), tone) > 23


def test_without_the_split_the_frames_are_at_the_full_rate():
    stored, noise = (
        parse({"method": "fa2", "split_bands": False}, EnhancerSettings),
        np.random.default_rng(0).normal(size=16000),
    )
    assert len(Enhancer(16000, stored).enhance_and_select(noise)[1]) == 16000 // 20 + 1
    assert len(Enhancer(16000).enhance_and_select(noise)[1]) == 8000 // 20 + 1


def test_a_method_by_name_and_its_default_settings_agree():
    noisy = with_noise(speech(), 5)
    np.testing.assert_array_equal(enhance(noisy, 16000, "fa2"), enhance(noisy, 16000, Fa2Settings()))


def test_the_high_band_takes_a_given_noise():
    clean = wide_speech(16000).astype(np.float32)
    noise = np.random.default_rng(0).normal(0, clean.std(), len(clean)).astype(np.float32) * (
        np.arange(len(clean)) % 9000 < 3000
    )
    given, steady = (
        SplitStream(16000, Fa2Settings(target_snr=200)).advance(clean + noise, True, own) for own in (noise, None)
    )
    high = [band(each, 16000, 4500, "highpass") for each in (given, steady, clean)]
    assert snr_of(high[0], high[2]) > snr_of(high[1], high[2]) + 3
