import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from subspace_asr.kernels.dense import Dense


@given(st.integers(0, 11), st.integers(1, 70), st.integers(1, 150))
def test_a_dense_layer_equals_the_matrix_product(rows, inner, columns):
    x, matrix = (np.random.default_rng(0).standard_normal(shape) for shape in ((rows, inner), (inner, columns)))
    np.testing.assert_allclose(Dense(matrix, matrix[0])(x, 0), np.maximum(x @ matrix + matrix[0], 0), atol=1e-4)
