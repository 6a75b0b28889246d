import numpy as np

from subspace_asr.kernels.compilation import kernel
from subspace_asr.kernels.elementary import exp32, log32


@kernel
def apply(x, y, exponentials, logarithms):
    for n in range(len(x)):
        exponentials[n], logarithms[n] = exp32(x[n]), log32(y[n])


def test_exp_and_log_equal_numpy_s_to_float32_rounding():
    x = np.linspace(-87, 87, 100_001, dtype=np.float32)
    y, (exponentials, logarithms) = np.exp(x), np.empty((2, len(x)), np.float32)
    apply(x, y, exponentials, logarithms)
    np.testing.assert_allclose(exponentials, np.exp(x, dtype=np.float64), rtol=5e-7)
    np.testing.assert_allclose(logarithms, np.log(y, dtype=np.float64), rtol=3e-7, atol=1e-7)
