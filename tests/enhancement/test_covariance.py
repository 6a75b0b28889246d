import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from subspace_asr.enhancement.covariance import autocorrelations, span_taper


@given(half=st.integers(4, 30), span=st.integers(1, 500), count=st.integers(1, 140), hop=st.integers(1, 90))
def test_autocorrelations_match_numpy(half, span, count, hop):
    taper = span_taper(span, lags := 2 * half)
    samples = np.random.default_rng(count).standard_normal((count - 1) * hop + len(taper), np.float32)
    spans = [taper * samples[t * hop :][: len(taper)].astype(float) for t in range(count)]
    expected = [np.correlate(x, x, "full")[len(x) - 1 :][:lags] for x in spans]
    np.testing.assert_allclose(autocorrelations(samples, taper, count, hop, lags), expected, atol=1e-5)
