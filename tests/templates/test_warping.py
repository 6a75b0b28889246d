import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from subspace_asr.templates.warping import Steps, euclidean_distances, warp

lengths = st.integers(1, 25)


@given(st.integers(0, 999), lengths, st.lists(lengths, min_size=1, max_size=3), st.floats(1, 2), st.floats(0, 1))
def test_distances_and_paths_equal_librosa_s(seed, rows, columns, weight, penalty):
    from librosa.sequence import dtw

    bounds = np.cumsum([0, *columns])
    costs = np.random.default_rng(seed).random((rows, bounds[-1]), np.float32)
    distances, path = warp(costs, bounds, Steps(weight, penalty))
    for k, part in enumerate(np.split(costs.astype(float), bounds[1:-1], axis=1)):
        totals, steps = dtw(
            C=part, weights_mul=np.array([2, weight, weight]), weights_add=np.array([0, 1, 1]) * penalty
        )
        assert distances[k] * sum(part.shape) == pytest.approx(totals[-1, -1] + part[0, 0])  # librosa counts it once
        np.testing.assert_array_equal(path[1:, path[0] == k].T - [0, bounds[k]], steps)


def test_a_short_template_against_a_long_clip_has_a_finite_distance():
    distance = warp(np.ones((90, 15)), np.array([0, 15]), Steps(2, 1)).distances
    assert distance == pytest.approx([(2 * 15 + 3 * 75) / 105])


def test_waiting_in_the_silent_ends_is_not_penalised():
    clip, template = np.array([[0, 0, 0, 5, 7, 0, 0]]).T, np.array([[0, 5, 7, 0]]).T
    plain, silent = (warp(cdist(clip, template), np.array([0, 4]), Steps(1, 1, ends)) for ends in (False, True))
    assert (plain.distances, silent.distances) == (pytest.approx([3 / 11]), [0])


def test_euclidean_distances_equal_scipy_s():
    frames = np.random.default_rng(0).normal(size=(9, 12))
    np.testing.assert_allclose(euclidean_distances(frames[:4], frames), cdist(frames[:4], frames), atol=1e-6)
