import numpy as np
import soxr
from hypothesis import given
from hypothesis import strategies as st
from support import RATE

from subspace_asr.audio.samples import Resampler, to_mono


def test_resampling_keeps_a_tone_and_drops_what_would_alias():
    low, high = (np.sin(2 * np.pi * hz * np.arange(48000) / 48000) for hz in (1000, 5000))
    np.testing.assert_allclose(to_mono(low + high, 48000, RATE)[500:-500], low[::6][500:-500], atol=1e-3)


@given(st.sampled_from([4000, 8001, 11025, 16000, 44100]), st.integers(30, 5000))
def test_the_live_resampler_equals_soxr(rate, size):
    samples, resampler = np.random.default_rng(0).normal(0, 0.2, 9000).astype(np.float32), Resampler(rate, RATE)
    blocks = [resampler.advance(samples[at : at + size], at + size >= 9000) for at in range(0, 9000, size)]
    np.testing.assert_allclose(np.concatenate(blocks), soxr.resample(samples, rate, RATE), atol=1e-5)
