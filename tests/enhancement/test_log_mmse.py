import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import exp1
from support import RATE, snr_of, speech, with_noise

from subspace_asr import Enhancer, enhance
from subspace_asr.enhancement.settings import LogMmseSettings


def textbook(samples, settings, hop=128):
    window, padded = np.sin(np.pi * np.arange(2 * hop) / (2 * hop)), np.pad(samples, (hop, 2 * hop))
    output, powers, presence, previous = np.zeros(len(padded)), [], 0, 0
    for start in range(0, len(padded) - 2 * hop + 1, hop):
        spectrum = np.fft.rfft(window * padded[start : start + 2 * hop])
        powers.append(power := abs(spectrum) ** 2)
        if len(powers) <= 5:
            noise = np.mean(powers, axis=0)
        else:
            p = 1 / (1 + (1 + 10**1.5) * np.exp(-power / noise * 10**1.5 / (1 + 10**1.5)))
            presence = 0.9 * presence + 0.1 * p
            p = np.where(presence > 0.99, np.minimum(p, 0.99), p)
            noise = 0.8 * noise + 0.2 * (p * noise + (1 - p) * power)
        prior = settings.smoothing * previous / noise + (1 - settings.smoothing) * np.maximum(power / noise - 1, 0)
        wiener = 1 / (1 + 1 / np.maximum(prior, 10 ** (settings.least_prior_snr / 10)))
        gain = np.minimum(1, wiener * np.exp(exp1(wiener * power / noise) / 2))
        previous = gain**2 * power
        output[start : start + 2 * hop] += window * np.fft.irfft(np.maximum(gain, settings.gain_floor) * spectrum)
    return output[hop:][: len(samples)]


@pytest.mark.parametrize("settings", [LogMmseSettings(), LogMmseSettings(smoothing=0.8, gain_floor=0.3)])
def test_it_equals_the_textbook_form_and_raises_the_snr(settings):
    noisy = with_noise(speech(), 0)
    assert snr_of(enhance(noisy, RATE, settings), textbook(noisy, settings)) > 80
    assert snr_of(enhance(noisy, RATE, settings), speech()) > 6


@given(st.sampled_from([4000, 8000, 44100]), st.integers(0, 3000), st.integers(1, 9), st.integers(1, 2))
def test_blocks_join_up_to_the_whole(rate, length, blocks, channels):
    samples, enhancer = np.random.default_rng(0).normal(size=(length, channels)), Enhancer(rate, "logmmse")
    streamed = np.concatenate([*map(enhancer.process, np.array_split(samples, blocks)), enhancer.flush()])
    np.testing.assert_array_equal(streamed, enhance(samples, rate, "logmmse"))


def test_it_finds_the_noise_after_digital_silence():
    noise = np.random.default_rng(0).normal(size=6 * RATE)
    output = enhance(np.r_[np.zeros(RATE), noise], RATE, "logmmse")
    assert not output[: RATE // 2].any() and output[-RATE:].std() < 0.3
