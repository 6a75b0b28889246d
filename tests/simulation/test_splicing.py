from collections import Counter

import numpy as np
import pytest
from support import RATE, demo_clips, demo_strings, splice_speaker

from subspace_asr.audio.activity import word_bounds
from subspace_asr.data.utterances import Label
from subspace_asr.simulation.splicing import splice


def test_each_clip_is_used_once_by_its_own_speaker():
    def spoken(utterances):
        return Counter((label.speaker, word) for label, _ in utterances for word in label.words)

    assert spoken(demo_strings("train")) == spoken(demo_clips("train"))
    assert {len(label.words) for label, _ in demo_strings("train")} >= {1, 2, 3, 4, 5, 7}


def test_the_order_of_the_clips_changes_nothing():
    clips = demo_clips("dev")[:33]
    for ours, reversed_ in zip(*(splice_speaker(c, "dev", RATE, 0) for c in (clips, clips[::-1])), strict=True):
        assert ours[0] == reversed_[0]
        np.testing.assert_array_equal(ours[1], reversed_[1])


def test_trimming_keeps_a_weak_fricative_and_drops_a_distant_click():
    random, clip = np.random.default_rng(0), 0.003 * np.sin(0.05 * np.arange(2 * RATE))  # a hum, above the fricative
    clip[6000:7200] += random.normal(0, 0.002, 1200)
    clip[7200:9600] += 0.3 * np.sin(0.4 * np.arange(2400))
    clip[14000] = 0.5
    bounds = word_bounds(clip, RATE)
    assert 5600 <= bounds.start <= 6000
    assert 9600 <= bounds.stop <= 10100


def test_gaps_hold_faint_noise_and_joins_do_not_click():
    abrupt = 0.2 + 0.5 * np.cos(2 * np.pi * np.arange(2400) / 80)
    string = splice([abrupt] * 7, RATE, np.random.default_rng(0))
    assert 0 < string[:1600].std() < 0.05 * abrupt.std()
    assert np.abs(np.diff(string)).max() < 2 * np.abs(np.diff(abrupt)).max()
    assert 7 * 0.3 + 0.4 <= len(string) / RATE <= 7 * 0.3 + 0.8 + 6 * 0.15


@pytest.mark.parametrize("clip", [np.zeros(3000), np.pad(np.sin(np.arange(2000)), 3000), np.ones(10)])
def test_digital_silence_never_reaches_a_string(clip):
    string = np.round(32768 * splice([clip, clip], RATE, np.random.default_rng(0)))
    assert np.isfinite(string).all()
    assert string[:1600].reshape(-1, 80).any(axis=1).all()


def test_a_phrase_keeps_both_its_halves():
    burst, random = 0.3 * np.sin(0.4 * np.arange(2400)), np.random.default_rng(0)
    clip = np.concatenate([burst, np.zeros(2400), 0.5 * burst]) + random.normal(0, 1e-4, 7200)

    def energy(words, **options):
        [(_, string)] = splice_speaker([(Label("s-1", "s", words), clip)], "train", RATE, 0, **options)
        return np.sum(string**2) / np.sum(clip**2)

    assert energy(("lights_on",)) == pytest.approx(0.8, abs=0.03)
    assert energy(("lights_on",), longest_pause=0.4) == pytest.approx(1, abs=0.03)
    assert energy(("lights", "on")) == pytest.approx(1, abs=0.03)
