"""The confidence features against their definitions, computed frame by frame."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from subspace_asr.search.confidence import (
    compute_frame_ratios,
    compute_phrase_features,
    compute_rival_gain,
    find_max_subarray,
    find_weak_speech,
)
from subspace_asr.search.decoder import Decodable, Decoder, WordSpan
from subspace_asr.search.grammar import OTHER, UniformPrior, word_loop
from subspace_asr.search.jsgf import Jsgf
from subspace_asr.search.topology import Topology

LEXICON = {"a": [[2, 3, 4]], "b": [[5, 6]]}  # the states 3 to 5, and 6 and 7; 8 belongs to no word
STATE_COUNT = 9
TOPOLOGY = Topology.left_to_right(6, 1, self_loop=0.5).with_tees(0.2)
SCALE = 0.5
FRAME_SECONDS = 0.03


class IdentityModel:
    """An acoustic model whose features are its scores. It returns them in chunks of three frames."""

    frame_shift = 1
    scale = SCALE
    look_ahead = 0

    def scores(self, features):
        return np.split(features, range(3, len(features), 3))


def build_scores(best_states, margin=20):
    return margin * np.eye(STATE_COUNT, dtype=np.float32)[best_states]


@pytest.mark.parametrize("seed", range(8))
def test_compute_phrase_features_matches_definitions(seed):
    scores = build_scores([1, 3, 3, 5, 5, 5, 8, 8, 1, 3, 4, 4, 5, 6, 7, 1])
    scores += np.random.default_rng(seed).normal(0, 6, scores.shape).astype(np.float32)
    decoder = Decoder(TOPOLOGY, LEXICON, word_loop(LEXICON).among_others(1, repeated=True), other_cost=2)
    decoding = decoder.decode(Decodable(IdentityModel(), scores))
    words = [span for span in decoding.words if span.word != OTHER]

    features = compute_phrase_features(compute_frame_ratios(decoding), words, slice(1, 15), -2.5)

    silence = [SCALE * (max(row[:3]) - max(row)) for row in scores]
    path = [
        SCALE * (row[state] - max(row)) if state < STATE_COUNT else silence[frame]
        for frame, (row, state) in enumerate(zip(scores, decoding.states, strict=True))
    ]
    log_ranks = {
        frame: math.log(sum(score > row[state] for score in row) / STATE_COUNT + 0.005)
        for frame, (row, state) in enumerate(zip(scores, decoding.states, strict=True))
        if state < STATE_COUNT
    }
    word_frames = [range(word.start, word.stop) for word in words]
    visits = [
        list(visit) for frames in word_frames for _, visit in itertools.groupby(frames, decoding.states.__getitem__)
    ]
    state_count = sum(len(LEXICON[word.word][0]) for word in words)
    expected = {
        "likelihood_ratio": (-2.5 + sum(path[1:15]) - 6 * (state_count - len(visits))) / math.sqrt(state_count),
        "length": math.sqrt(state_count),
        "state_ratio": np.mean([np.mean([max(path[frame], -4) for frame in visit]) for visit in visits[:-1]]),
        "state_rank": np.mean([np.mean([log_ranks[frame] for frame in visit]) for visit in visits[:-1]]),
        "silence_ratio": np.mean([max(silence[frame], -4) for frame in itertools.chain(*word_frames)]),
        "is_single_phone": 0.0,
    }
    assert features == pytest.approx(expected, abs=1e-4)


@given(st.lists(st.integers(-9, 9), max_size=12))
def test_find_max_subarray_matches_enumeration(values):
    total, start, stop = find_max_subarray(np.array(values, float))

    bounds = itertools.combinations_with_replacement(range(len(values) + 1), 2)
    assert total == max(sum(values[first:last]) for first, last in bounds)
    assert total == sum(values[start:stop])


def test_compute_rival_gain_sums_over_phrase_of_rival_words():
    frame_gains = np.array([100.0, 5, -2, 1, 100])

    gain = compute_rival_gain(frame_gains, [WordSpan("one", 1, 4)], slice(1, 4), {"one"}, FRAME_SECONDS)

    assert gain == pytest.approx(math.log1p(4))


@pytest.mark.parametrize(("frame", "expected_gain"), [(5, 0), (35, 9.52), (55, 9.52), (85, 9.52)])
def test_compute_rival_gain_counts_only_near_rival_words_or_outside_sentence(frame, expected_gain):
    words = [WordSpan("call", 0, 40), WordSpan("one", 40, 50), WordSpan("one", 50, 60), WordSpan("now", 60, 80)]
    frame_gains = np.zeros(90)
    frame_gains[frame] = 10  # the drift takes 0.48 of that

    gain = compute_rival_gain(frame_gains, words, slice(0, 90), {"one"}, FRAME_SECONDS)

    assert gain == pytest.approx(math.log1p(expected_gain))


@pytest.mark.parametrize(("margin", "expected"), [(3, (2, 6)), (1.5, None)])
def test_find_weak_speech_needs_enough_evidence(margin, expected):
    scores = build_scores([1, 1, 8, 8, 4, 8, 1, 1], margin)

    assert find_weak_speech(Decodable(IdentityModel(), scores)) == expected


@pytest.mark.parametrize(
    ("words", "alternative_counts"),
    [("call mum", [2, 3]), ("stop", [2]), ("call one one", [2, 3, 1]), ("stop call mum", [2, 1, 3])],
)
def test_uniform_prior_counts_alternatives_of_each_word(words, alternative_counts):
    grammar = Jsgf("public <command> = call (mum | dad | one+) | stop;", "test").grammar

    log_probability = UniformPrior(grammar).compute_log_probability(words.split())

    assert log_probability == pytest.approx(-math.log(math.prod(alternative_counts)))
