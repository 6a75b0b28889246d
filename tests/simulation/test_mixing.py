from collections import Counter

import numpy as np
import pytest
from corpora import write_clip
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, speech

from subspace_asr import InputError
from subspace_asr.audio.levels import active_level
from subspace_asr.data.utterances import Label
from subspace_asr.simulation.conditions import multi_training_plan, scoring_plan
from subspace_asr.simulation.noises import GENERATED_NOISES, generate_noise, noise_files, read_noises, stretch_of
from subspace_asr.simulation.transforms import Signal, add_noise, compose, gain, speed, through, within_pcm

NOISE_SETS = {"A": list("abcd"), "B": list("efgh"), "C": list("ae")}


def mix(samples, recording, snr=5, channel="g712", split="test", seed=0):
    transform = add_noise(stretch_of("n", recording, RATE, split), snr, channel)
    return transform(Signal(samples, RATE), np.random.default_rng(seed))


def test_transforms_compose_in_order_and_keep_what_they_drew():
    noisy = add_noise(stretch_of("n", generate_noise("white", RATE, 0), RATE, "test"), 0)
    result = compose(gain(20, 20), noisy, speed(2, 2), within_pcm)(Signal(speech(), RATE), np.random.default_rng(0))
    assert len(result.samples) == pytest.approx(len(speech()) / 2, abs=1)
    assert np.abs(result.samples).max() == pytest.approx(1, abs=1e-4)
    assert result.draws.keys() == {"noise_offset", "noise_gain", "gain"}


@given(
    name=st.sampled_from(list(GENERATED_NOISES)),
    snr=st.integers(-5, 20),
    seconds=st.sampled_from([1, 30]),
    scale=st.sampled_from([0.001, 1, 32768]),
    seed=st.integers(0, 99),
)
def test_the_mixed_snr_is_the_one_asked_for(name, snr, seconds, scale, seed):
    clean = through("g712", scale * speech())
    added = mix(scale * speech(), generate_noise(name, RATE, 0)[: seconds * RATE], snr, seed=seed).samples - clean
    assert active_level(clean, RATE) - 10 * np.log10(np.mean(added**2)) == pytest.approx(snr, abs=0.1)


def test_set_c_takes_its_levels_from_the_standard_channel():
    recording = generate_noise("rumble", RATE, 0)
    standard, mirs = mix(speech(), recording), mix(speech(), recording, channel="mirs")
    assert mirs.draws == standard.draws
    expected = through(
        "mirs", speech() + mirs.draws["noise_gain"] * recording[mirs.draws["noise_offset"] :][: len(speech())]
    )
    np.testing.assert_allclose(mirs.samples[600:-600], expected[600:-600], atol=1e-9)


def test_the_splits_hear_disjoint_stretches():
    recording, length = generate_noise("white", RATE, 0), 4000
    offsets = [
        [mix(speech()[:length], recording, split=split, seed=seed).draws["noise_offset"] for seed in range(40)]
        for split in ("train", "dev", "test")
    ]
    assert max(offsets[0]) + length <= min(offsets[1])
    assert max(offsets[1]) + length <= min(offsets[2])


def test_a_silent_stretch_is_refused():
    with pytest.raises(InputError, match="test stretch of the noise 'n' is silent"):
        mix(speech(), np.concatenate([np.ones(100), np.zeros(RATE)]))


def labels(count):
    return [Label(f"s-{n}", "s", ("one",) * (1 + n % 5)) for n in range(count)]


@pytest.mark.parametrize(("utterances", "words_a_cell"), [(10, 30), (100, 300), (250, 375), (1000, 750)])
def test_a_large_test_set_is_divided_and_every_cell_keeps_300_words(utterances, words_a_cell):
    lengths, words = {label.id: len(label.words) for label in labels(utterances)}, Counter()
    for source, condition in scoring_plan(labels(utterances), NOISE_SETS, 0):
        words[condition] += lengths[source]
    assert len(words) == 70
    assert all(abs(count - words_a_cell) <= 5 for count in words.values())


def test_multi_condition_training_is_even_and_free_of_order():
    plan = multi_training_plan(labels(200), NOISE_SETS, 0)
    assert Counter(copy.condition[1:] for copy in plan) == {
        (n, s): 10 for n in "abcd" for s in ("clean", 20, 15, 10, 5)
    }
    assert (
        plan == multi_training_plan(labels(200)[::-1], NOISE_SETS, 0) != multi_training_plan(labels(200), NOISE_SETS, 1)
    )


def test_a_sample_is_a_seeded_part_of_the_whole_set():
    whole, plans = (
        scoring_plan(labels(500), NOISE_SETS, 0),
        [scoring_plan(labels(500), NOISE_SETS, 0, ["clean", 5], n) for n in (3, 3, 4)],
    )
    assert plans[0] == plans[1] and set(plans[0]) < set(plans[2]) < set(whole)
    assert set(Counter(condition for _, condition in plans[0]).values()) == {3}


@pytest.mark.parametrize(
    ("folders", "names"), [(3, ["kind0", "kind1", "kind2"]), (1, [f"pool{n}" for n in range(1, 9)])]
)
def test_every_file_of_a_large_noise_folder_is_heard(tmp_path, folders, names):
    for n in range(48):
        write_clip(
            tmp_path / f"kind{n % folders}" / f"{n}.wav",
            (n + 9) / 60 * np.cos(np.pi * (n + 1) / 50 * np.arange(2000) + 0.03),
        )
    noises = read_noises(noise_files(tmp_path), RATE)
    tones = np.abs(np.fft.rfft(np.concatenate(list(noises.values())).reshape(48, -1)))
    assert list(noises) == names and sorted(tones.argmax(axis=1)) == list(range(20, 980, 20))
    np.testing.assert_allclose(tones.max(axis=1), tones.max(), rtol=0.01)
