from functools import cache

import numpy as np
import pytest
from corpora import spoken
from support import RATE, demo_strings, log_likelihoods, words_in

from subspace_asr import InputError
from subspace_asr.features.mfcc import Mfcc
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.hmm.examples import Example
from subspace_asr.hmm.hmmlearn_models import from_hmmlearn, to_hmmlearn
from subspace_asr.hmm.hmmlearn_trainer import train_with_hmmlearn
from subspace_asr.hmm.settings import HmmSettings
from subspace_asr.hmm.training import train_models
from subspace_asr.simulation.splicing import splice

WORDS = "one", "six", "zero"
SETTINGS = HmmSettings(states=8, gaussians=2, silence_gaussians=2, passes=6)
MFCC = Mfcc(RATE, FeatureSettings())


@cache
def examples():
    random = np.random.default_rng(0)
    return [
        Example(f"{speaker}{word}", (word,), MFCC(splice([samples], RATE, random)))
        for speaker, word, _, samples in spoken(WORDS, 12, takes=1)
    ]


def test_both_trainers_read_strings_of_new_voices():
    (theirs, curve), (ours, _) = train_with_hmmlearn(examples(), SETTINGS), train_models(examples(), SETTINGS)
    assert len(curve) == SETTINGS.passes
    assert np.all(np.diff([point.log_likelihood for point in curve if point.gaussians == 2]) > 0)
    _, words, _, clips = zip(*spoken(WORDS, 3, takes=1, split="dev"), strict=True)
    string = MFCC(splice(clips, RATE, np.random.default_rng(0)))
    assert words_in(string, theirs) == words_in(string, ours) == words


@pytest.mark.parametrize("frames", [16, 20])
def test_two_short_examples_with_a_constant_feature_give_a_well_formed_model(frames):
    features = np.random.default_rng(0).normal(size=(2, frames, 39)).astype(np.float32)
    features[..., 0] = 1
    models, _ = train_with_hmmlearn(
        [Example(str(n), ("go",), x) for n, x in enumerate(features)], HmmSettings(passes=4)
    )
    assert all(np.isfinite(array).all() for name, array in models.to_arrays().items() if name != "words")
    assert models.mixtures.variances.min() >= 1e-4
    word = models.topology.transitions[-1]
    np.testing.assert_allclose(word[:-1].sum(axis=1), 1)
    assert np.array_equal(word, np.triu(np.tril(word, 1)))


def test_strings_are_refused():
    with pytest.raises(InputError, match=r"one word an utterance.*'embedded'"):
        train_with_hmmlearn([Example("a", ("go", "go"), np.zeros((99, 39)))], SETTINGS)


def test_models_survive_the_trip_through_gmmhmm(recognizer):
    back = from_hmmlearn(*to_hmmlearn(recognizer.models))
    assert back.words == recognizer.models.words
    for unit in 0, *range(2, len(back.topology.sizes)):
        np.testing.assert_allclose(back.topology.transitions[unit], recognizer.models.topology.transitions[unit])
    features = MFCC(demo_strings("dev")[0][1])
    np.testing.assert_allclose(*(log_likelihoods(m.mixtures, features) for m in (back, recognizer.models)))


def test_hmmlearn_itself_classifies_with_exported_models():
    words, silence = to_hmmlearn(train_models(examples(), SETTINGS)[0])
    for _, word, _, samples in spoken(WORDS, 1, takes=1):
        assert max(words, key=lambda name: words[name].score(MFCC(samples))) == word
    del words["one"].exit_prob_
    assert from_hmmlearn(words, silence).topology.transitions[2][-2, -1] == 0.4
    words["one"].covars_[0, 0, 0] = 0
    with pytest.raises(InputError, match="'one' has NaN or a variance of 0"):
        from_hmmlearn(words, silence)
