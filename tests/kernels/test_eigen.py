import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from subspace_asr.kernels.eigen import decompose, eigh, from_eigenbasis, to_eigenbasis, workspace
from subspace_asr.kernels.lanes import LANES

PRECISIONS = [np.float32, np.float64]


def with_spectrum(values, count=70, seed=0):
    bases = np.linalg.qr(np.random.default_rng(seed).normal(size=(count, len(values), len(values))))[0]
    return (bases * values) @ bases.mT


def assert_matches_numpy(matrices):
    values, vectors = (result.astype(float) for result in eigh(matrices))
    size, exact = matrices.shape[1], matrices.astype(float)
    expected = np.linalg.eigh(exact)[0]
    tolerance = 10 * size * np.finfo(matrices.dtype).eps
    norms = np.maximum(np.abs(expected).max(axis=1, keepdims=True), 1e-300)
    assert np.abs((values - expected) / norms).max() < tolerance
    assert np.abs(vectors.mT @ vectors - np.eye(size)).max() < tolerance
    assert np.abs(((vectors * values[:, None]) @ vectors.mT - exact) / norms[..., None]).max() < tolerance


@pytest.mark.parametrize("dtype", PRECISIONS)
@given(size=st.integers(1, 41), count=st.integers(1, 140), exponent=st.integers(-25, 25), seed=st.integers(0, 999))
def test_any_symmetric_batch_matches_numpy(dtype, size, count, exponent, seed):
    matrices = np.random.default_rng(seed).normal(size=(count, size, size)) * 10.0**exponent
    assert_matches_numpy((matrices + matrices.mT).astype(dtype))


DEGENERATE = {
    "zero": np.zeros((1, 20, 20)),
    "identity": np.eye(20)[None],
    "rotated identity": with_spectrum(np.ones(20)),
    "diagonal": np.diag(np.arange(20.0) % 3)[None],
    "rank one": with_spectrum(np.eye(20)[0]),
    "all ones": np.ones((1, 20, 20)),
    "two clusters": with_spectrum(np.repeat([1.0, 1e4], 10)),
    "opposite pairs": with_spectrum(np.repeat([-1.0, 1.0], 10)),
    "graded": with_spectrum(10.0 ** -np.arange(20)),
    "Wilkinson": (np.diag(np.abs(np.arange(-10.0, 11))) + np.eye(21, k=1) + np.eye(21, k=-1))[None],
    "split in the middle": np.kron(np.eye(2), with_spectrum(np.arange(10.0))),
}


@pytest.mark.parametrize("dtype", PRECISIONS)
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_spectra_match_numpy(name, dtype):
    assert_matches_numpy(DEGENERATE[name].astype(dtype))


def test_a_result_does_not_depend_on_the_other_lanes():
    matrices = np.concatenate([DEGENERATE["graded"][:3], with_spectrum(np.arange(20.0), 61)]).astype(np.float32)
    for together, alone in zip(eigh(matrices), eigh(matrices[1:2]), strict=True):
        np.testing.assert_array_equal(together[1], alone[0])


def test_the_factored_basis_multiplies_like_the_matrix():
    matrices, x = with_spectrum(np.arange(12.0), LANES), np.random.default_rng(1).normal(size=(12, LANES))
    work, expected = workspace(12, np.float64), np.einsum("lij,jl->il", matrices, x)
    work.matrices[:] = matrices.transpose(1, 2, 0)
    sweeps = decompose(work)
    to_eigenbasis(work, sweeps, x)
    x *= work.values
    from_eigenbasis(work, sweeps, x[None])
    np.testing.assert_allclose(x, expected, atol=1e-11)
