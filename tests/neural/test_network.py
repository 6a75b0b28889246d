import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import fftconvolve

from subspace_asr.neural.loss import Competitors, log_totals, loss
from subspace_asr.neural.network import forward, initial_weights, reach
from subspace_asr.neural.normalisation import MEMORY, network_inputs
from subspace_asr.neural.settings import NetworkSettings
from subspace_asr.simulation.surroundings import generated_room
from subspace_asr.simulation.transforms import Signal

SETTINGS, BANDS, OUTPUTS = NetworkSettings(width=8, blocks=9), 13, 4
RANDOM = np.random.default_rng(0)
WEIGHTS = {
    name: x + RANDOM.normal(0, 0.1, x.shape).astype("f4")
    for name, x in initial_weights(SETTINGS, BANDS, OUTPUTS, RANDOM).items()
}
INPUTS = RANDOM.normal(size=(2, 70, BANDS, 6)).astype("f4")


def test_both_array_libraries_give_the_same_scores():
    np.testing.assert_allclose(
        jax.jit(lambda x: forward(jnp, WEIGHTS, x))(INPUTS), forward(np, WEIGHTS, INPUTS), atol=1e-5
    )


def test_a_frame_reaches_just_as_far_as_is_stated():
    changed, (before, after) = INPUTS.astype(float), reach(SETTINGS)
    changed[:, 20] += 1
    moved = np.flatnonzero(
        np.abs(forward(np, WEIGHTS, changed) - forward(np, WEIGHTS, INPUTS.astype(float))).sum(axis=(0, 2))
    )
    assert (moved[0], moved[-1]) == (20 - after, 20 + before)


def test_gradients_agree_with_finite_differences():
    targets = np.repeat(RANDOM.integers(OUTPUTS, size=(2, 14)), 5, axis=1)
    competitors = Competitors.of(targets, OUTPUTS, 0.5)
    with jax.enable_x64(True):
        value = jax.jit(lambda weights: loss(weights, competitors, INPUTS.astype(float), targets))
        weights = {name: x.astype(float) for name, x in WEIGHTS.items()}
        for name, gradient in jax.jit(jax.grad(value))(weights).items():
            step = 1e-7 * RANDOM.normal(size=gradient.shape)
            up, down = (value({**weights, name: weights[name] + sign * step}) for sign in (1, -1))
            assert float(up - down) / 2 == pytest.approx(float(np.sum(gradient * step)), rel=1e-3, abs=1e-13), name


def test_the_forward_algorithm_sums_all_paths():
    likelihoods, transitions = RANDOM.random((1, 4, 3)), RANDOM.random((3, 3))
    paths = itertools.product(range(3), repeat=5)
    total = sum(
        transitions[path[:-1], path[1:]].prod() * likelihoods[0, range(4), path[1:]].prod() / 3 for path in paths
    )
    assert log_totals(jnp.asarray(likelihoods), transitions)[0] == pytest.approx(np.log(total), abs=1e-5)


@given(st.integers(0, 99), st.floats(-20, 20))
def test_the_inputs_ignore_the_gain_the_future_and_the_distant_past(seed, gain):
    log_mel = np.random.default_rng(seed).normal(0, 5, (400, 5)).astype("f4")
    whole = network_inputs(log_mel, 1)
    np.testing.assert_allclose(network_inputs(log_mel + gain, 1), whole, atol=1e-5)
    np.testing.assert_array_equal(network_inputs(log_mel[:90], 1), whole[:90])
    np.testing.assert_allclose(network_inputs(log_mel[50:], 1)[MEMORY:], whole[50 + MEMORY :], atol=1e-5)
    np.testing.assert_array_equal(network_inputs(log_mel, 2)[:, :, 2:], whole[1::2])


def test_a_room_is_a_convolution():
    response, samples = generated_room(8000, RANDOM), RANDOM.normal(size=5000).astype("f4")
    np.testing.assert_allclose(
        Signal(samples, 8000).in_room(response).samples, fftconvolve(samples, response)[:5000], atol=1e-4
    )
