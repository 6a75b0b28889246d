import numpy as np
import pytest
import python_speech_features as oracle
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, speech, with_noise

from subspace_asr.features.mfcc import Mfcc
from subspace_asr.features.settings import FeatureSettings


@pytest.mark.parametrize(("rate", "fft_size", "c0"), [(8000, 256, False), (8000, 256, True), (16000, 512, False)])
def test_features_match_python_speech_features(rate, fft_size, c0):
    samples = np.tile(with_noise(speech(), 30), 4)
    features = Mfcc(rate, FeatureSettings(c0=c0))(samples)
    options = {"nfilt": 23, "nfft": fft_size, "lowfreq": 64, "winfunc": np.hamming}
    with_energy, with_c0 = (oracle.mfcc(samples, rate, appendEnergy=energy, **options) for energy in (True, False))
    statics = np.column_stack([with_c0[:, 1:], with_c0[:, : int(c0)], with_energy[:, 0]])[: len(features)]
    deltas = oracle.delta(statics, 2)
    assert features.shape == (1 + (len(samples) - rate // 40) // (rate // 100), 42 if c0 else 39)
    np.testing.assert_allclose(features, np.hstack([statics, deltas, oracle.delta(deltas, 2)]), atol=2e-3)


@given(length=st.integers(0, 1000), amplitude=st.sampled_from([0, 1e-20, 1, 32768]))
def test_any_length_and_level_gives_finite_whole_frames(length, amplitude):
    features = Mfcc(RATE, FeatureSettings())(amplitude * np.sin(np.arange(length)))
    assert features.shape == (max(0, 1 + (length - 200) // 80), 39)
    assert np.isfinite(features).all()


def test_a_gain_moves_only_the_energy():
    mfcc, samples = Mfcc(RATE, FeatureSettings()), with_noise(speech(), 20)
    change = mfcc(10 * samples) - mfcc(samples)
    np.testing.assert_allclose(change, np.tile(np.eye(39)[12] * np.log(100), (len(change), 1)), atol=2e-3)
