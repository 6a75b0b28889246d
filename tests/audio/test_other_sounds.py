"""Clips in which a recorder's beep, a click or a knock stands beside the word."""

import numpy as np
import pytest
from corpora import spoken, write_words
from scipy.signal import butter, sosfilt
from support import RATE, demo_clips, word_accuracy

from subspace_asr import Classifier, Recognizer
from subspace_asr.audio.activity import without_other_sounds, word_bounds

TIME, WHITE = np.arange(RATE // 5) / RATE, np.random.default_rng(0).normal(size=RATE // 5)
SOUNDS = {
    "beep": np.sin(2000 * np.pi * TIME),
    "buzzer": np.sign(np.sin(500 * np.pi * TIME + 0.1)),
    "key": np.sin(2 * np.pi * 770 * TIME) + np.sin(2 * np.pi * 1336 * TIME),
    "chime": np.sin(2 * np.pi * 880 * TIME) * np.exp(-15 * TIME),
    "thump": np.sin(2 * np.pi * 70 * TIME) * np.exp(-15 * TIME),
    "bump": sosfilt(butter(2, 200, fs=RATE, output="sos"), WHITE) * np.hanning(len(TIME)),
    "knock": sosfilt(butter(1, (300, 700), "bandpass", fs=RATE, output="sos"), WHITE) * np.exp(-40 * TIME),
    "click": WHITE[:40],
    "burst": WHITE,
}


def after(sound, samples, gap=0.6):
    clip = np.concatenate([np.zeros(800), 0.9 * sound / np.abs(sound).max(), np.zeros(round(gap * RATE)), samples])
    return clip + np.random.default_rng(len(clip)).normal(0, 3e-4, len(clip))


@pytest.mark.parametrize("name", SOUNDS)
def test_the_word_is_found_after_a_louder_sound_and_before_it(name):
    found = []
    for _, samples in demo_clips("dev"):
        clip = after(SOUNDS[name], 0.2 * samples)
        start, end = word_bounds(clip, RATE, 0.4).start, word_bounds(clip[::-1], RATE, 0.4).stop
        found.append(min(start, len(clip) - end) > len(clip) - len(samples) - 0.1 * RATE)
    assert np.mean(found) > (0.9 if name in ("bump", "burst") else 0.99)  # a noise can seem to have a pitch by chance


def test_a_word_alone_loses_nothing():
    assert all(without_other_sounds(x, RATE) == slice(0, len(x)) for _, x in demo_clips("train"))


def test_the_quieter_half_of_a_phrase_stays():
    (_, first), (_, second) = demo_clips("dev")[3], demo_clips("dev")[12]
    phrase = after(first, 0.4 * second / np.abs(second).max(), 0.7)
    bounds = word_bounds(phrase, RATE, 0.4)
    assert bounds.stop - bounds.start > 0.7 * RATE + len(first)


def test_training_and_enrolment_learn_the_word_and_not_the_beep(tmp_path, command):
    words = "one", "two", "six", "nine"
    write_words(tmp_path / "w", words, change=lambda samples: after(SOUNDS["beep"], 0.2 * samples))
    assert command("train", tmp_path / "w", tmp_path / "model.npz", "--system", "robust")[0] == 0
    speaker = next(spoken(words, 1))[0]
    clean = [(label, x) for label, x in demo_clips("train") if label.speaker == speaker and label.words[0] in words]
    assert word_accuracy(Recognizer.load(tmp_path / "model.npz"), clean) == 100
    classifier = Classifier.enroll(tmp_path / "w")
    assert all(classifier.classify(after(SOUNDS["knock"], x), RATE) == label.words[0] for label, x in clean)
