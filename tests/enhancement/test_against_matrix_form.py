"""The enhancer against equations (5)-(9), written out with full matrices, in float64, frame by frame."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.linalg import block_diag, toeplitz
from scipy.signal import lfilter
from support import RATE, snr_of, speech, with_noise

from subspace_asr import enhance
from subspace_asr.enhancement.learned_noise import LearnedNoise
from subspace_asr.enhancement.settings import Fa1Settings, Fa2Settings, NoiseSettings, SsSettings
from subspace_asr.enhancement.subspace import dimension_test

K, HOP, SPAN, BLOCK = 40, 20, 200, 16


def noise_and_peak_snr(autocorrelations, settings):
    blocks = np.array([autocorrelations[t : t + BLOCK].mean(axis=0) for t in range(0, len(autocorrelations), BLOCK)])
    waves = np.exp(1j * np.outer(np.pi * (np.arange(16) + 0.5) / 16, np.arange(K)))
    levels = np.array([np.mean(10 * np.log10(np.diag(waves.conj() @ toeplitz(r) @ waves.T).real)) for r in blocks])
    for t in range(len(autocorrelations)):
        b = t // BLOCK
        near = slice(max(0, b - round(settings.history * 25)), b + round(settings.look_ahead * 25) + 1)
        limit = np.quantile(levels[near], settings.quantile, method="lower") + settings.margin
        noise = blocks[near][levels[near] <= limit].mean(axis=0)
        yield noise, 10 * np.log10(blocks[near, 0].max() / noise[0])


def colouring_matrix(noise_covariance):
    """The square root of the noise covariance that keeps even and odd vectors apart."""
    eye = np.eye(HOP)
    fold = np.block([[eye, eye[::-1]], [eye, -eye[::-1]]]) / np.sqrt(2)
    folded = fold @ noise_covariance @ fold.T
    return fold.T @ block_diag(np.linalg.cholesky(folded[:HOP, :HOP]), np.linalg.cholesky(folded[HOP:, HOP:])) @ fold


def select_dimension(settings, values, vectors, thresholds):
    if isinstance(settings, SsSettings):
        return np.sum(values > settings.threshold)
    if isinstance(settings, Fa1Settings):  # (13)
        statistics = [(K - m) * np.log(values[m:].mean()) - np.log(values[m:]).sum() for m in range(K)]
        return np.flatnonzero(statistics < thresholds)[0]
    for m in reversed(range(K)):  # (16)
        residual = np.eye(K) + vectors[:, m:] @ np.diag(np.maximum(values[m:] - 1, 0)) @ vectors[:, m:].T
        if np.log(np.diag(residual)).sum() - np.linalg.slogdet(residual)[1] >= thresholds[m]:
            return m + 1
    return 0


def subspace_filter(values, vectors, mu, floor):
    """(8) or (9), H = R_y (R_y + μ R_n)⁻¹ within a subspace, with the signal's part raised to meet the gain floor."""
    noise = vectors @ vectors.T
    if np.isinf(mu) or floor >= 1:
        return floor * noise
    signal = vectors @ np.diag(np.maximum(values - 1, mu * floor / (1 - floor))) @ vectors.T
    return signal @ np.linalg.inv(signal + mu * noise + (np.eye(K) - noise))


def enhance_slowly(samples, settings, given_noise=None):
    frames, margin = -(-len(samples) // HOP) + 1, (SPAN - K) // 2
    padded, taper = np.pad(samples, (margin + HOP, SPAN)), np.hamming(SPAN)

    def lags_of(signal):
        starts = [t * HOP if given_noise is None else t // 4 * 4 * HOP + 3 * HOP // 2 for t in range(frames)]
        spans = [taper * np.pad(signal, (margin + HOP, 2 * SPAN))[start : start + SPAN] for start in starts]
        return np.array([np.correlate(x, x, "full")[SPAN - 1 : SPAN - 1 + K] for x in spans]) / (taper @ taper)

    autocorrelations, noises = lags_of(samples), None if given_noise is None else lags_of(given_noise)
    thresholds, output = dimension_test(settings, RATE).thresholds, np.zeros(len(padded))
    for t, (noise, snr) in enumerate(noise_and_peak_snr(autocorrelations, settings.noise)):
        noise = noise if noises is None else noises[t]
        loading = (1e-3 * noise[0] + 1e-5 * (noise[0] + autocorrelations[t, 0])) * np.eye(K)
        colour = colouring_matrix(toeplitz(noise) + loading)
        whiten = np.linalg.inv(colour)
        values, vectors = np.linalg.eigh(whiten @ (toeplitz(autocorrelations[t]) + loading) @ whiten.T)
        values, vectors = values[::-1], vectors[:, ::-1]
        m = select_dimension(settings, values, vectors, thresholds)
        floor = max(settings.gain_floor, 10 ** ((snr - settings.target_snr) / 20))
        scale = 10 ** (settings.mu_slope * (15 - snr) / 10)
        principal = subspace_filter(values[:m], vectors[:, :m], scale * settings.mu_principal, floor)
        minor = subspace_filter(values[m:], vectors[:, m:], scale * getattr(settings, "mu_minor", np.inf), floor)
        frame = slice(margin + t * HOP, margin + t * HOP + K)
        output[frame] += np.sin(np.pi * np.arange(K) / K) ** 2 * (colour @ (principal + minor) @ whiten @ padded[frame])
    return output[margin + HOP :][: len(samples)]


@pytest.mark.parametrize("kind", [SsSettings, Fa1Settings, Fa2Settings])
@pytest.mark.parametrize(("snr", "target_snr"), [(0, 60), (10, 25)])
def test_the_enhancer_equals_the_matrix_form(kind, snr, target_snr):
    noisy = lfilter([1], [1, -0.7], with_noise(speech()[1000:11003], snr))
    settings = kind(target_snr=target_snr, mu_slope=0.3, noise=NoiseSettings(learned=False))
    expected = enhance_slowly(noisy, settings)
    assert snr_of(noisy, expected) < 30
    assert snr_of(enhance(noisy, RATE, settings), expected) > 70


@pytest.mark.parametrize("settings", [Fa2Settings(), Fa2Settings(mu_principal=3, mu_minor=6)])
def test_the_learned_noise_goes_into_the_same_equations(settings):
    noisy = with_noise(speech()[1000:11003], 5).astype(np.float32)
    noise = LearnedNoise(RATE, NoiseSettings()).advance(noisy, True)
    reference_settings = replace(settings, noise=NoiseSettings(look_ahead=0.08))
    expected = enhance_slowly(noisy.astype(float), reference_settings, noise.astype(float))
    assert snr_of(enhance(noisy, RATE, settings), expected) > 50
