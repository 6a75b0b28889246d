import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, demo_strings, words_in

from subspace_asr import InputError
from subspace_asr.features.mfcc import Mfcc
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.hmm.examples import Example
from subspace_asr.hmm.settings import HmmSettings
from subspace_asr.hmm.training import cut_at_words, train_models
from subspace_asr.search.topology import FIRST_UNIT, SILENCE_STATES


def random_examples(*lengths, word="word", scale=1.0):
    random = np.random.default_rng(0)
    return [
        Example(f"{word}{n}", (word,), scale * random.normal(size=(length, 6)).astype(np.float32))
        for n, length in enumerate(lengths)
    ]


def assert_sound(models):
    assert np.isfinite(models.mixtures.coefficients).all()
    np.testing.assert_allclose(np.bincount(models.mixtures.owners, models.mixtures.weights), 1)
    for matrix in models.topology.transitions:
        np.testing.assert_allclose(matrix[:-1].sum(axis=1), 1)
    for matrix in models.topology.transitions[FIRST_UNIT:]:
        assert not np.triu(matrix, 2).any()
        assert not np.tril(matrix, -1).any()


def test_the_likelihood_never_falls_within_a_mixture_stage():
    mfcc = Mfcc(RATE, FeatureSettings())
    models, curve = train_models(
        [Example(label.id, label.words, mfcc(x)) for label, x in demo_strings("test")], HmmSettings()
    )
    stages = {
        size: [p.log_likelihood for p in points] for size, points in itertools.groupby(curve, lambda p: p.gaussians)
    }
    assert {size: len(points) for size, points in stages.items()} == {1: 5, 2: 4, 3: 7}
    assert all(np.diff(points).min() > 0 for points in stages.values())
    assert np.diff(models.mixtures.starts).tolist() == [6] * SILENCE_STATES + [3] * 16 * 11
    assert_sound(models)


CENTRES = {"up": [2.0, 5, 8], "down": [-2.0, -5, -8]}


def planted(random, count):
    """An utterance of `count` words, whose states have the means in CENTRES."""
    words = random.choice(list(CENTRES), count)
    track = np.concatenate([np.repeat(CENTRES[word], random.geometric(0.25, 3)) for word in words])
    clean = np.pad(np.column_stack([np.full(len(track), 4), track, track]), ((6, 6), (0, 0)))
    return Example("", tuple(words), (clean + random.normal(0, 0.6, clean.shape)).astype(np.float32))


def test_the_number_of_threads_changes_no_bit(monkeypatch):
    examples, results = random_examples(*range(40, 200)) + random_examples(*range(40, 99), word="other"), []
    for threads in "1", "3":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        models, curve = train_models(examples, HmmSettings(passes=4))
        results.append((curve, models.to_arrays()))
    np.testing.assert_equal(*results)


def test_a_long_utterance_is_cut_without_changing_the_models(monkeypatch):
    random, settings = np.random.default_rng(0), HmmSettings(states=3, gaussians=1, silence_gaussians=1)
    examples = [planted(random, count) for count in [1, 2] * 10 + [170]]
    whole, _ = train_models(examples, settings)
    monkeypatch.setattr("subspace_asr.hmm.training._LARGEST_TRELLIS", 20_000)
    pieces = list(cut_at_words(whole, *examples[-1][1:3]))
    assert len(pieces) > 5
    np.testing.assert_array_equal(np.concatenate([piece.features for piece in pieces]), examples[-1].features)
    cut, _ = train_models(examples, settings)
    np.testing.assert_allclose(cut.mixtures.means[SILENCE_STATES:], whole.mixtures.means[SILENCE_STATES:], atol=0.05)


def test_planted_states_are_recovered_from_transcripts_alone():
    random = np.random.default_rng(0)
    examples = [planted(random, random.integers(1, 4)) for _ in range(200)]
    models, _ = train_models(examples, HmmSettings(states=3, gaussians=1, silence_gaussians=1))
    for word, [[unit]] in models.lexicon.items():
        np.testing.assert_allclose(models.mixtures.means[models.topology.states[unit], 1], CENTRES[word], atol=0.1)
        np.testing.assert_allclose(models.mixtures.variances[models.topology.states[unit]], 0.36, atol=0.06)
        np.testing.assert_allclose(np.diag(models.topology.transitions[unit])[1:-1], 0.75, atol=0.05)
    assert all(words_in(features, models, 5) == words for _, words, features, _ in examples[:30])


def test_a_starved_word_gives_a_finite_model_and_a_warning(caplog):
    models, _ = train_models(random_examples(20, 20, word="rare") + random_examples(*[60] * 30), HmmSettings())
    assert_sound(models)
    assert "too little data for their models: 'rare'" in caplog.text
    assert "'word'" not in caplog.text


def test_exactly_enough_frames_train_and_fewer_are_listed(caplog):
    models, _ = train_models(random_examples(16, 12, 16), HmmSettings())
    assert_sound(models)
    assert "fewer than 16 frames a word: word1" in caplog.text
    assert [words_in(example.features, models) for example in random_examples(12, 1, 0)] == [(), (), ()]


def test_a_word_without_a_usable_example_is_refused():
    with pytest.raises(InputError, match=r"brief.*hmm\.states"):
        train_models(random_examples(12, word="brief") + random_examples(30), HmmSettings())


@given(
    lengths=st.lists(st.integers(8, 40), min_size=1, max_size=4),
    scale=st.sampled_from([0, 1e-12, 1, 1e4]),
    settings=st.builds(
        HmmSettings,
        states=st.integers(1, 8),
        gaussians=st.integers(1, 9),
        silence_gaussians=st.integers(1, 9),
        passes=st.integers(1, 9),
    ),
)
def test_training_never_yields_a_nan(lengths, scale, settings):
    models, curve = train_models(random_examples(*lengths, scale=scale), settings)
    assert_sound(models)
    assert np.isfinite(curve).all()
    assert len(curve) == settings.passes
    assert np.diff(models.mixtures.starts)[[0, -1]].tolist() == [settings.silence_gaussians, settings.gaussians]
