import numpy as np
import pytest
from python_speech_features import mfcc
from scipy.linalg import logm, toeplitz
from scipy.signal import freqz, lfilter
from scipy.spatial.distance import cdist
from support import RATE, demo_clips, with_noise

from subspace_asr.features.lpcc import lpcc
from subspace_asr.templates.cepstral import LpccMatcher, MelBands, MfccMatcher
from subspace_asr.templates.compensation import LogCovariance
from subspace_asr.templates.frames import noise_spectrum, normalised, power_spectra, speech_level
from subspace_asr.templates.matching import LOOSE, TIGHT, Matcher, without_pauses
from subspace_asr.templates.settings import METHODS, SubspaceSettings
from subspace_asr.templates.warping import warp

LIFTER = 1 + 6 * np.sin(np.pi * np.arange(1, 13) / 12)


def take(number):
    """That take of each word by one voice."""
    return [samples for _, samples in demo_clips("dev")[number:33:3]]


@pytest.fixture(scope="module")
def matcher():
    return Matcher(take(0), METHODS, SubspaceSettings())


def correct(matcher, change):
    results = [matcher(change(samples)) for samples in take(1)]
    return {method: sum(each[method].argmin() == n for n, each in enumerate(results)) for method in METHODS}


def test_every_method_knows_its_own_templates_and_most_other_takes(matcher):
    for number, samples in enumerate(take(0)):
        assert {distances.argmin() for distances in matcher(samples).values()} == {number}
    assert min(correct(matcher, lambda samples: samples).values()) >= 8


def test_the_robust_methods_hold_up_where_plain_mfcc_fails(matcher):
    counts = correct(matcher, lambda samples: with_noise(samples, 0))
    assert min(counts[method] for method in ("matched", "mfcc_dtw_matched", "projection2")) >= 9
    assert counts["mfcc_dtw"] <= 7


@pytest.mark.parametrize(("gain", "offset"), [(0.001, 0), (32768, 0), (1, 0.3)])
def test_gain_and_offset_change_no_distance(matcher, gain, offset):
    samples = with_noise(take(1)[0], 15)
    for usual, changed in zip(matcher(samples).values(), matcher(gain * samples + offset).values(), strict=True):
        np.testing.assert_allclose(changed, usual, rtol=1e-3)


@pytest.mark.parametrize(("pause", "gain", "kept"), [(0.3, 0.5, True), (0.8, 0.5, False), (0.3, 0.1, False)])
def test_a_phrase_keeps_its_weaker_word_but_not_a_faint_or_distant_sound(pause, gain, kept):
    word = np.sin(np.arange(0.4 * RATE))
    phrase = with_noise(np.pad(np.concatenate([word, np.zeros(round(pause * RATE)), gain * word]), RATE), 40)
    for cut in LOOSE, TIGHT:
        assert len(without_pauses(phrase, cut, phrase=True)) / RATE == pytest.approx(
            0.6 + kept * (pause + 0.4), abs=0.06
        )


ODD_CLIPS = {
    "zeros": np.zeros(4000),
    "constant": np.ones(4000),
    "sine": np.sin(np.arange(4000)),
    "click": np.eye(4000)[2000],
    "gap": np.r_[np.sin(np.arange(900)), np.zeros(800), np.sin(np.arange(900))],
    "five samples": np.arange(5.0),
    "none": np.zeros(0),
}


@pytest.mark.parametrize("name", ODD_CLIPS)
def test_odd_clips_and_templates_give_finite_distances(name):
    matcher = Matcher([ODD_CLIPS[name], take(0)[0]], METHODS, SubspaceSettings())
    for samples in ODD_CLIPS[name], take(1)[0]:
        assert np.isfinite(list(matcher(samples).values())).all()


def test_the_baselines_use_the_paper_s_frames_lifter_and_distances():
    clip, template = (normalised(with_noise(take(n)[0], 30)[:3200]) for n in (1, 0))

    def mel(x):
        return LIFTER * mfcc(x, RATE, 0.03, 0.01, 13, 23, 256, 64, ceplifter=0, winfunc=np.hamming)[:, 1:]

    def predicted(x):
        return LIFTER * lpcc(np.array([x[n : n + 240] * np.hamming(240) for n in range(0, 2961, 80)]), 12, 12)

    norms = np.linalg.norm(predicted(clip), axis=1, keepdims=True)
    for kind, costs in {
        MfccMatcher: cdist(mel(clip), mel(template)),
        LpccMatcher: norms * cdist(predicted(clip), predicted(template), "cosine"),
    }.items():
        assert kind([template])(clip) == pytest.approx(warp(costs, np.array([0, 38]), kind.steps).distances, rel=1e-4)


def test_matched_measures_the_weighted_distance_between_matrix_logarithms():
    samples, domain, taper = normalised(with_noise(take(0)[0], 20)), LogCovariance(), np.hamming(225)
    features = domain.logarithm(domain.of_clip(samples, None))

    def logarithm(frame):
        x = samples[80 * frame :][:240]
        matrix = toeplitz(x[15:], x[15::-1])
        gram = matrix.T * taper @ matrix / taper.sum()
        return logm((gram + gram[::-1, ::-1]) / 2)

    expected = np.sum(toeplitz(np.r_[1, 1:16]) * (logarithm(5) - logarithm(20)) ** 2)
    assert np.sum((features[5] - features[20]) ** 2) == pytest.approx(expected, rel=1e-3)


def coloured(length, seed=0):
    return lfilter([1], [1, -0.8], np.random.default_rng(seed).normal(size=length))


@pytest.mark.parametrize("domain", [LogCovariance(), MelBands()])
def test_each_domain_predicts_the_mean_frame_of_a_noise(domain):
    noise, spectrum = coloured(160_000), np.abs(freqz([1], [1, -0.8], 129, include_nyquist=True)[1]) ** 2
    measured = domain.of_clip(noise, power_spectra(noise)).mean(axis=0)
    np.testing.assert_allclose(domain.of_noise(spectrum), measured, rtol=0.06, atol=0.01 * measured.max())


def test_noise_and_level_are_found_under_speech_without_a_pause():
    word = normalised(without_pauses(take(0)[0], TIGHT))
    noise = 0.2 * coloured(len(word))
    spectra, clean = power_spectra(word + noise), power_spectra(word)
    errors = 10 * np.log10(noise_spectrum(spectra) / power_spectra(noise).mean(axis=0))
    assert np.abs(errors.reshape(3, -1).mean(axis=1)).max() < 5
    assert speech_level(spectra, noise_spectrum(spectra)) == pytest.approx(speech_level(clean, np.zeros(1)), rel=0.2)


@pytest.mark.parametrize("snr", [60, 10])
def test_long_pauses_and_a_click_are_cut_and_short_pauses_kept(snr):
    word = np.sin(np.arange(3200.0))
    padded = with_noise(np.pad(word, (8000, 12000)), snr)
    padded[1000:1010] = 2
    assert len(word) <= len(without_pauses(padded, LOOSE)) <= len(word) + 0.22 * RATE
    assert len(without_pauses(padded[6800:12400], TIGHT)) < len(without_pauses(padded[6800:12400], LOOSE)) == 5600
