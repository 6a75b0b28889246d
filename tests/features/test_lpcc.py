import numpy as np
import pytest
from scipy.linalg import solve_toeplitz
from support import speech

from subspace_asr.features.lpcc import lpcc


@pytest.mark.parametrize(("order", "count"), [(12, 12), (8, 14), (13, 5)])
def test_lpcc_is_the_cepstrum_of_the_solution_of_the_normal_equations(order, count):
    frames = speech()[4000:8800].reshape(20, 240) * np.hamming(240)
    for frame, ours in zip(frames, lpcc(frames, order, count), strict=True):
        lags = np.correlate(frame, frame, "full")[239:]
        polynomial = np.r_[1, -solve_toeplitz(lags[:order], lags[1 : order + 1])]
        cepstrum = 2 * np.fft.irfft(-np.log(np.abs(np.fft.rfft(polynomial, 1 << 14))))
        np.testing.assert_allclose(ours, cepstrum[1 : count + 1], atol=1e-3)


def test_lpcc_of_silence_is_zero_and_of_a_sine_is_finite():
    silence, sine = lpcc(np.array([np.zeros(240), np.sin(np.arange(240)) * np.hamming(240)]), 12, 12)
    assert not silence.any()
    assert np.isfinite(sine).all()
    assert sine.any()
