import numpy as np
import pytest
from support import RATE, demo_clips, demo_strings, with_noise, word_accuracy

from subspace_asr.features.mfcc import cepstral_transform
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.hmm.model import Mixtures
from subspace_asr.hmm.vts import Environment, Gaussians, Vts, estimate_environment
from subspace_asr.scoring.alignment import count_errors
from subspace_asr.simulation.transforms import through

C = cepstral_transform(FeatureSettings(c0=True, energy=False))[:-1].T
COUNT = 60


def scene(seed):
    """Clean Gaussians around the level of a noise, and that environment."""
    random = np.random.default_rng(seed)
    statics = (random.normal(0, 2, (COUNT, 23)) + random.normal(0, 3, (COUNT, 1))) @ C.T
    means = np.hstack([statics, random.normal(size=(COUNT, 26))])
    mixtures = Mixtures(np.ones(COUNT), means, random.uniform(1, 9, (COUNT, 39)), np.arange(COUNT + 1))
    return mixtures, Environment(
        C @ random.normal(size=23), random.uniform(1, 4, (3, 13)), C @ random.normal(0, 0.5, 23)
    )


@pytest.mark.parametrize("exponent", [0.5, 1.0])
@pytest.mark.parametrize("seed", range(3))
def test_compensation_equals_a_numerical_expansion_of_the_mismatch(exponent, seed):
    mixtures, (noise, noise_variances, channel) = scene(seed)
    result = Vts(C, exponent)(Gaussians.of(mixtures), Environment(noise, noise_variances, channel)).gaussians

    def mismatch(x, n):
        speech_power, noise_power = (np.exp(exponent * np.linalg.pinv(C) @ c) for c in (x + channel, n))
        return C @ np.log(speech_power + noise_power) / exponent

    steps = 1e-4 * np.eye(13)
    for g in range(0, COUNT, 7):
        (x, *deltas), variances = mixtures.means[g].reshape(3, 13), mixtures.variances[g].reshape(3, 13)
        by_speech = np.transpose([mismatch(x + step, noise) - mismatch(x - step, noise) for step in steps]) / 2e-4
        by_noise = np.transpose([mismatch(x, noise + step) - mismatch(x, noise - step) for step in steps]) / 2e-4
        np.testing.assert_allclose(result.means[..., g], [mismatch(x, noise), *(deltas @ by_speech.T)], atol=1e-3)
        expected = variances @ by_speech.T**2 + noise_variances @ by_noise.T**2
        np.testing.assert_allclose(result.variances[..., g], expected, rtol=1e-3)


def test_without_noise_the_model_is_unchanged():
    mixtures, environment = scene(0)
    silent = Environment(C @ np.full(23, -60), environment.noise_variances, np.zeros(13))
    coefficients = Vts(C, 1)(Gaussians.of(mixtures), silent).gaussians.coefficients()
    np.testing.assert_allclose(coefficients, mixtures.coefficients, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_environment_is_recovered(seed):
    mixtures, truth = scene(seed)
    vts, clean = Vts(C, 0.6), Gaussians.of(mixtures)
    means, variances = (part.reshape(39, COUNT).T for part in vts(clean, truth).gaussians[1:])
    moments = 1000 * np.column_stack([means, means**2 + variances, np.ones(COUNT)])
    found = guess = Environment(truth.noise + C @ np.ones(23), 2 * truth.noise_variances, np.zeros(13))
    for _ in range(15):
        found = estimate_environment(vts, clean, moments, found, guess)
    for estimate, planted in zip(found, truth, strict=True):
        np.testing.assert_allclose(estimate, planted, rtol=0.03, atol=0.02)


def test_robust_removes_most_errors_in_noise_and_another_channel(robust, recognizer):
    noisy = [(label, through("mirs", with_noise(samples, 8))) for label, samples in demo_strings("test")]
    assert 100 - word_accuracy(robust, noisy) < 0.3 * (100 - word_accuracy(recognizer, noisy))


@pytest.mark.parametrize("gain", [0.001, 32768])
def test_robust_gives_the_same_words_at_any_gain(robust, gain):
    for _, samples in demo_strings("dev"):
        for signal in samples, with_noise(samples, 5):
            assert robust.transcribe(gain * signal, RATE) == robust.transcribe(signal, RATE) != ""


def test_robust_needs_no_leading_silence_and_ignores_zeros(robust):
    words = [(label, samples[400:-400]) for label, samples in demo_clips("test")]
    assert word_accuracy(robust, words) > 90
    assert word_accuracy(robust, [(label, np.pad(x, 5 * RATE)) for label, x in demo_strings("test")]) > 90


def test_robust_follows_the_noise_of_a_long_recording(robust):
    strings = demo_strings("test")[:24]
    recording = np.concatenate([with_noise(x, 30 if n < 12 else 10, n) for n, (_, x) in enumerate(strings)])
    spoken = [word for label, _ in strings for word in label.words]
    assert count_errors(spoken, robust.transcribe(recording, RATE).split()).accuracy > 85


@pytest.mark.parametrize("samples", [np.zeros(0), np.ones(300), np.zeros(RATE), with_noise(np.eye(1, 16000)[0], -40)])
def test_robust_hears_no_words_in_silence_or_steady_noise(robust, samples):
    assert robust.transcribe(samples, RATE) == ""
