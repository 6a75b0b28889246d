"""Times, confidences, known lengths, long recordings, fast speech and noise."""

import json

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from support import RATE, demo_clips, demo_strings, with_noise, word_accuracy

from subspace_asr import InputError
from subspace_asr.audio.activity import LONGEST_SEGMENT, cut_in_pauses
from subspace_asr.features.mfcc import stretched, with_deltas
from subspace_asr.recognition.recognizer import Recognizer
from subspace_asr.scoring.alignment import count_errors, summed
from subspace_asr.search.topology import FIRST_UNIT, Topology
from subspace_asr.simulation.noises import generate_noise


def loud_part(samples):
    loud = np.flatnonzero(np.abs(samples) > 0.04 * np.abs(samples).max())
    return samples[loud[0] : loud[-1]]


@pytest.mark.parametrize("threads", ["1", "2"])
def test_each_word_of_a_long_recording_is_where_it_was_put(robust, monkeypatch, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    clips, recording = demo_clips("train")[:: len(demo_clips("train")) // 20][:20], np.zeros(80 * RATE)
    for number, (_, samples) in enumerate(clips):
        word = loud_part(samples)
        recording[(4 * number + 1) * RATE - len(word) // 2 :][: len(word)] = word
    words = robust.words(with_noise(recording, 20), RATE)
    assert [each.word for each in words] == [label.words[0] for label, _ in clips]
    assert all(each.end - 1.2 < each.start < 4 * number + 1 < each.end for number, each in enumerate(words))


def test_wrong_words_get_lower_confidences(robust):
    found = [(label.words, robust.words(with_noise(x, -3), RATE, length=1)) for label, x in demo_clips("test")]
    right, wrong = ([w[0].confidence for said, w in found if w and (w[0].word == said[0]) == k] for k in (True, False))
    assert 0 <= min(wrong) <= np.mean(wrong) < np.mean(right) - 0.1
    assert max(right) <= 1


def test_a_known_length_is_kept_and_mends_errors(recognizer):
    noisy = [(label.words, with_noise(samples, 15)) for label, samples in demo_strings("test")]
    counted = [recognizer.transcribe(x, RATE, length=len(words), reject=False).split() for words, x in noisy]
    assert all(len(heard) in (0, len(words)) for heard, (words, _) in zip(counted, noisy, strict=True))
    free = summed(count_errors(words, recognizer.transcribe(x, RATE, reject=False).split()) for words, x in noisy)
    assert summed(map(count_errors, (words for words, _ in noisy), counted, strict=True)).accuracy > free.accuracy


def test_an_impossible_length_is_refused_or_gives_nothing(robust):
    samples = demo_clips("test")[0][1]
    assert robust.transcribe(samples, RATE, length=30) == ""
    for signal, length, message in (samples, 0, "from 1 to 50"), (np.zeros(61 * RATE), 4, "the limit is 60 s"):
        with pytest.raises(InputError, match=message):
            robust.transcribe(signal, RATE, length=length)


@pytest.mark.parametrize("name", ["white", "pink", "rumble", "hum", "traffic"])
def test_plain_noise_gives_no_words(robust, name):
    noise = generate_noise(name, RATE, 1)
    parts = [noise[n * RATE :][: int(seconds * RATE)] for n, seconds in enumerate([1, 2, 3, 5, 15])]
    assert {robust.transcribe(part, RATE, length=length) for part in parts for length in (None, 4)} == {""}


def test_steady_noise_gives_no_words_without_compensation_too(recognizer):
    assert {recognizer.transcribe(gain * generate_noise("white", RATE, 1)[:RATE], RATE) for gain in (0.01, 1)} == {""}


@pytest.mark.parametrize("zeros", [0, 600])
def test_bare_words_are_read_with_no_pause_or_only_zeros_between(robust, zeros):
    clips, random = demo_clips("test"), np.random.default_rng(0)
    strings = [[clips[n] for n in 33 * (n % 3) + random.permutation(33)[:5]] for n in range(12)]
    heard = (
        robust.transcribe(np.concatenate([np.pad(loud_part(x), zeros) for _, x in string]), RATE).split()
        for string in strings
    )
    said = ([label.words[0] for label, _ in each] for each in strings)
    assert summed(map(count_errors, said, heard, strict=True)).accuracy > 85


def hurried(samples, factor):
    """The same pitch at another tempo, by overlap-add of the stretches that best continue each other (WSOLA)."""
    size, reach, padded = 240, 60, np.pad(samples, (60, 600))
    output, previous = np.zeros(int(len(samples) / factor) + size), 0
    for at in range(0, len(output) - size, size // 2):
        near, natural = int(at * factor), padded[previous + size // 2 :][:size]
        previous = near + np.correlate(padded[near : near + 2 * reach + size], natural).argmax()
        output[at : at + size] += np.hanning(size) * padded[previous : previous + size]
    return output


def test_fast_speech_is_slowed_down_and_keeps_its_own_times(robust):
    plain = replace(robust.system, decoder=replace(robust.system.decoder, slow_fast_speech=False))
    fast = [(label, hurried(x, 2.6)) for label, x in demo_strings("train")[::8] if len(label.words) > 2]
    assert word_accuracy(robust, fast) > word_accuracy(Recognizer(RATE, plain, robust.models), fast) + 2
    label, samples = max(demo_strings("train"), key=lambda string: len(string[0].words))
    usual, quick = robust.words(samples, RATE), robust.words(hurried(samples, 2), RATE)
    assert tuple(each.word for each in quick) == label.words
    np.testing.assert_allclose([each.start for each in quick], [each.start / 2 for each in usual], atol=0.08)


def test_a_stretched_ramp_has_a_smaller_slope():
    slow = stretched(with_deltas(np.arange(40, dtype=np.float32)[:, None]), 2)
    np.testing.assert_allclose(slow[4:-4], np.column_stack([np.arange(4, 74) / 2, [0.5] * 70, [0] * 70]), atol=1e-5)


def test_the_usual_length_is_that_of_geometric_stays():
    assert Topology.left_to_right(1, 8).expected_frames(FIRST_UNIT) == pytest.approx(8 / 0.4)


@given(st.integers(0, 50 * 4000), st.sampled_from([4000, 11025]))
def test_segments_cover_a_recording(length, rate):
    parts = cut_in_pauses(np.random.default_rng(length).normal(size=length), rate)
    assert [0, *(part.stop for part in parts)] == [*(part.start for part in parts), length]
    assert max(part.stop - part.start for part in parts) <= LONGEST_SEGMENT * rate


def test_the_command_prints_times_and_json(command, recognizer, model_file, tmp_path):
    label, samples = max(demo_strings("train"), key=lambda string: len(string[0].words))
    soundfile.write(path := tmp_path / "pin.wav", samples, RATE, "FLOAT")
    words = recognizer.words(samples, RATE)
    code, output, _ = command("transcribe", model_file, path, "--json", "--length", len(label.words))
    fields = {"text": " ".join(label.words), "words": [word._asdict() for word in words]}
    utterance = {**fields, "final": True, "start": words[0].start, "end": words[-1].end}
    expected = {"name": str(path), **fields, "utterances": [utterance]}
    assert (code, json.loads(output)) == (0, expected)
    rows = [line.split("\t") for line in command("transcribe", model_file, path, "--times")[1].splitlines()]
    assert [(float(start), float(end), word) for _, start, end, word, _ in rows] == [(w[1], w[2], w[0]) for w in words]


def test_a_bare_word_keeps_its_times_within_the_clip(robust):
    clips = [(label, loud_part(x)) for label, x in demo_clips("dev")]
    assert word_accuracy(robust, clips) > 85
    assert all(0 <= w.start < w.end <= len(x) / RATE + 0.005 for _, x in clips for w in robust.words(x, RATE))
    assert robust.transcribe(generate_noise("white", RATE, 1)[: RATE // 2], RATE) == ""
