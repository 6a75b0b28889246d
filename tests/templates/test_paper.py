"""The paper's equations and lemmas, on matrices built to meet their assumptions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import sqrtm, toeplitz
from support import demo_clips, with_noise

from subspace_asr.templates.experiment import agreements
from subspace_asr.templates.measures import active_vectors, frame_sums
from subspace_asr.templates.settings import SubspaceSettings
from subspace_asr.templates.subspaces import (
    Subspaces,
    gram_matrices,
    link_trajectories,
    measurement_matrices,
    prewhitened,
    prototype_of,
    select_trajectories,
    subspaces_of,
)

M = 20
seeds, ranks, deviations = st.integers(0, 999), st.integers(1, 12), st.floats(0.5, 20)


def signal_and_noise(seed, rank):
    """S of the given rank, its σ (rising) and V, and N with NᵀN = I and SᵀN = 0."""
    random = np.random.default_rng(seed)
    left, right = np.linalg.qr(random.normal(size=(141, rank + M)))[0], np.linalg.qr(random.normal(size=(M, rank)))[0]
    values = np.cumsum(random.uniform(0.5, 2, rank))
    return left[:, :rank] * values @ right.T, values, right, left[:, rank:]


def svd(matrix):
    return subspaces_of(gram_matrices(matrix[None]))


def against_own_prototype(seed, rank, deviation):
    signal, values, right, noise = signal_and_noise(seed, rank)
    prototype = active_vectors(Subspaces(values[None] ** 2, right[None]))
    return values, [total.item() for total in frame_sums(svd(signal + deviation * noise), prototype)]


def test_equation_1():
    frame = np.arange(160.0)
    np.testing.assert_array_equal(measurement_matrices(frame[None], M)[0], toeplitz(frame[M - 1 :], frame[M - 1 :: -1]))


@given(seeds, ranks, deviations)
def test_equation_2_white_noise_keeps_the_vectors_and_adds_to_the_squared_values(seed, rank, deviation):
    signal, values, right, noise = signal_and_noise(seed, rank)
    (energies,), (vectors,) = svd(signal + deviation * noise)
    np.testing.assert_allclose(energies, np.r_[np.zeros(M - rank), values**2] + deviation**2, rtol=1e-9)
    np.testing.assert_allclose(np.abs(vectors[:, -rank:].T @ right), np.eye(rank), atol=1e-8)


@given(seeds, ranks, deviations)
def test_lemma_1_the_original_measure_grows_with_the_noise(seed, rank, deviation):
    values, (measured, *_) = against_own_prototype(seed, rank, deviation)
    assert measured == pytest.approx(values @ (np.hypot(values, deviation) - values), rel=1e-3)
    assert measured > 0


@given(seeds, ranks, deviations)
def test_lemma_2_the_difference_measures_stay_zero(seed, rank, deviation):
    values, (_, weight, *projections) = against_own_prototype(seed, rank, deviation)
    assert weight == pytest.approx(values @ np.hypot(values, deviation), rel=1e-5)
    assert 1 - np.array(projections) / weight == pytest.approx([0, 0], abs=1e-5)


@given(seeds, ranks)
def test_prewhitening_recovers_the_signal_from_coloured_noise(seed, rank):
    signal, values, right, noise = signal_and_noise(seed, rank)
    colour = 9 * toeplitz(0.9 ** np.arange(M))
    noisy = signal + noise @ sqrtm(colour)
    (energies,), (vectors,) = subspaces_of(prewhitened(gram_matrices(noisy[None]), colour))
    np.testing.assert_allclose(energies[-rank:], values**2 + 9, rtol=1e-5)
    np.testing.assert_allclose(np.abs(vectors[:, -rank:].T @ right), np.eye(rank), atol=1e-4)
    assert np.abs(svd(noisy).vectors[0].T @ right[:, 0]).max() < 0.99


@given(seeds)
def test_the_sums_equal_equations_3_and_6_with_a_direct_svd(seed):
    random = np.random.default_rng(seed)
    matrices = measurement_matrices(random.normal(size=(7, 160)).cumsum(axis=1) / 9 + random.normal(size=(7, 160)), M)
    energies, vectors = subspaces_of(gram_matrices(matrices[3:]))
    energies *= random.random(energies.shape) < 0.2
    sums = np.array(frame_sums(subspaces_of(gram_matrices(matrices[:3])), active_vectors(Subspaces(energies, vectors))))
    expected = np.zeros((4, 3, 4))
    for t, matrix in enumerate(matrices[:3]):
        _, values, right = np.linalg.svd(matrix, full_matrices=False)
        for frame, j in np.argwhere(energies):
            norm, direction = np.sqrt(energies[frame, j]), vectors[frame, :, j]
            cosine, value = max(zip(np.abs(right @ direction), values, strict=True))
            deviation = abs(norm - np.linalg.norm(matrix @ direction))
            expected[:, t, frame] += norm * np.array([deviation, value, value * cosine, value * cosine**2])
    np.testing.assert_allclose(sums, expected, rtol=1e-4, atol=1e-3)


def turned(degrees):
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])


def test_trajectories_survive_signs_and_order_and_break_at_the_bound():
    first, second, third = link_trajectories(np.array([turned(0), -turned(24)[:, ::-1], turned(50)]), 25)
    assert list(second) == list(first[::-1])
    assert third[2] == first[2]
    assert len({*first, *third}) == 5


@pytest.mark.parametrize(("share", "kept"), [(0.5, {1}), (0.61, {1, 2}), (0.95, {0, 1, 2}), (1, {0, 1, 2})])
def test_selection_takes_the_fewest_whole_trajectories(share, kept):
    numbers, energies = np.array([[0, 1], [1, 2]]), np.array([[1.0, 5.0], [1.0, 3.0]])
    np.testing.assert_array_equal(select_trajectories(numbers, energies, share), np.isin(numbers, list(kept)))


def test_a_sinusoid_has_two_trajectories():
    frames = np.sin(0.7 * (40 * np.arange(12)[:, None] + np.arange(160)))
    prototype = prototype_of(subspaces_of(gram_matrices(measurement_matrices(frames, M))), 25, 0.9)
    assert list(np.count_nonzero(prototype.energies, axis=1)) == [2] * 12


def test_agreement_is_one_without_noise_and_falls_with_the_snr():
    word = demo_clips("dev")[0][1].astype(float)
    clean, mild, strong = (agreements(word, with_noise(word, snr), SubspaceSettings()).mean() for snr in (200, 16, 4))
    assert clean == pytest.approx(1)
    assert clean > mild > strong > 0.7
