import numpy as np
import pytest
import soxr
from support import RATE, snr_of, speech

from subspace_asr import Enhancer, enhance
from subspace_asr.enhancement.learned_noise import LearnedNoise, bands_of
from subspace_asr.enhancement.settings import Fa2Settings, NoiseSettings
from subspace_asr.simulation.noises import generate_noise

STEADY = Fa2Settings(noise=NoiseSettings(learned=False))


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("name", ["rattle", "traffic"])
def test_it_beats_the_steady_estimate_and_log_mmse_in_a_changing_noise(rate, name):
    clean = soxr.resample(speech(), RATE, rate)
    noise = generate_noise(name, rate, 0)[: len(clean)]
    noisy = clean + noise * clean.std() / noise.std() / 2
    learned, *rivals = (enhance(noisy, rate, method) for method in ("fa2", STEADY, "logmmse"))
    assert snr_of(learned, clean) > max(snr_of(each, clean) for each in rivals)


def test_the_noise_alone_is_its_own_estimate():
    noise = generate_noise("pink", RATE, 0)[: 3 * RATE].astype(np.float32)
    assert snr_of(LearnedNoise(RATE, NoiseSettings()).advance(noise, True), noise) > 20


@pytest.mark.parametrize(("rate", "hop"), [(4000, 64), (16000, 256), (48000, 768)])
def test_the_bands_share_out_each_bin(rate, hop):
    to_bands, to_bins = bands_of(rate, hop)
    np.testing.assert_allclose(to_bins.sum(axis=0), 1, atol=1e-6)
    np.testing.assert_allclose(to_bands[:, 1:].sum(axis=1), np.fft.rfftfreq(2 * hop, 1 / rate) <= 8000, atol=1e-6)


def test_with_little_look_ahead_the_noise_is_the_steady_one():
    noisy = speech() + generate_noise("pink", RATE, 0)[: len(speech())] / 9
    learned, steady = (Enhancer(RATE, method, look_ahead=0.2).enhance(noisy) for method in ("fa2", STEADY))
    np.testing.assert_array_equal(learned, steady)
