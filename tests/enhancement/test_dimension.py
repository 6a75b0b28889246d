import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import chi2
from support import RATE

from subspace_asr import Enhancer
from subspace_asr.enhancement.dimension import diagonal_residual, equal_eigenvalues
from subspace_asr.enhancement.settings import Fa1Settings, Fa2Settings, NoiseSettings
from subspace_asr.enhancement.subspace import chi_square_thresholds
from subspace_asr.kernels.lanes import LANES

K, N = 40, 4000
MINOR = K - np.arange(K)

STEADY = NoiseSettings(learned=False)


def planted(rank, seed):
    """The falling eigenvalues and their vectors, for N independent vectors: `rank` factors in white noise."""
    random = np.random.default_rng(seed)
    loadings = np.linalg.qr(random.normal(size=(K, K)))[0][:, :rank] * random.uniform(2, 6, rank)
    samples = random.normal(size=(N, rank)) @ loadings.T + random.normal(size=(N, K))
    values, vectors = np.linalg.eigh(samples.T @ samples / N)
    return values[::-1].astype(np.float32), vectors[:, ::-1]


def in_all_lanes(array):
    return np.repeat(np.float32(array)[..., None], LANES, axis=-1)


def fa1(values, thresholds):
    equal_eigenvalues(in_all_lanes(values), thresholds, choice := in_all_lanes([0, 0]))
    return choice[:, 0]


def fa2(values, vectors, thresholds):
    choice = in_all_lanes([0, 0])
    diagonal_residual(in_all_lanes(values), in_all_lanes(vectors), thresholds, in_all_lanes(values), choice)
    return choice[:, 0]


@pytest.mark.parametrize("largest", [2, 1e5])
def test_the_statistics_equal_their_closed_forms(largest):
    values, vectors, never = np.geomspace(largest, 0.3, K), planted(0, 0)[1], np.full(K, np.inf)
    assert fa1(values, never)[1] == pytest.approx(K * np.log(values.mean()) - np.log(values).sum(), rel=1e-5)
    residual = (vectors * np.maximum(values, 1)) @ vectors.T
    expected = np.log(np.diag(residual)).sum() - np.linalg.slogdet(residual)[1]
    assert fa2(values, vectors, never)[1] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("rank", [0, 1, 4, 12, 25])
def test_both_tests_recover_a_planted_rank(rank):
    equality = chi_square_thresholds(MINOR * (MINOR + 1) / 2 - 1, 1 / N, 0.001)
    diagonality = chi_square_thresholds((MINOR**2 - K - np.arange(K)) / 2, 1 / N, 0.001)
    for seed in range(5):
        values, vectors = planted(rank, seed)
        assert fa1(values, equality)[0] == rank
        assert fa2(values, vectors, diagonality)[0] == rank


def test_the_equality_statistic_is_chi_square_on_independent_vectors():
    statistics = [N * fa1(planted(0, seed)[0], np.full(K, np.inf))[1] for seed in range(60)]
    expected = chi2(K * (K + 1) / 2 - 1)
    assert np.mean(statistics) == pytest.approx(expected.mean(), rel=0.02)
    assert np.std(statistics) == pytest.approx(expected.std(), rel=0.25)


def selected_dimensions(samples, settings, rate=RATE):
    return Enhancer(rate, settings).enhance_and_select(samples)[1]


def test_a_fixed_dimension_replaces_the_test():
    noise = np.random.default_rng(0).normal(size=RATE)
    assert set(selected_dimensions(noise, Fa2Settings(dimension=7))) == {7}


@pytest.mark.parametrize("kind", [Fa1Settings, Fa2Settings])
@pytest.mark.parametrize(
    ("false_alarm", "pole", "rate"), [(0.05, 0, 8000), (0.05, 0.8, 8000), (0.3, 0, 8000), (0.05, 0, 16000)]
)
def test_the_false_alarm_rate_holds_through_the_real_estimates(kind, false_alarm, pole, rate):
    noise = lfilter([1], [1, -pole], np.random.default_rng(7).normal(size=60 * rate))
    dimensions = selected_dimensions(noise, kind(false_alarm=false_alarm, noise=STEADY), rate)
    assert np.mean(dimensions > 0) == pytest.approx(false_alarm, rel=0.35)


@pytest.mark.parametrize("kind", [Fa1Settings, Fa2Settings])
def test_two_sinusoids_take_about_four_dimensions(kind):
    time = np.arange(2 * RATE) / RATE
    tones = (np.sin(2 * np.pi * 700 * time) + np.sin(2 * np.pi * 2100 * time)) * (np.abs(time - 1) < 0.4)
    noisy = tones + np.random.default_rng(0).normal(size=len(time))
    assert np.median(selected_dimensions(noisy, kind(false_alarm=0.05, noise=STEADY))[280:520]) in (4, 5)
