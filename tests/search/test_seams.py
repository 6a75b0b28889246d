"""The search knows only the interfaces: any acoustic model, any lexicon, and scores in chunks of any size."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, speech

from subspace_asr.recognition.acoustics import feature_extractor
from subspace_asr.search.decoder import Decodable, Decoder
from subspace_asr.search.grammar import Grammar, transcript, word_loop
from subspace_asr.search.graph import compile_graph
from subspace_asr.search.topology import Topology
from subspace_asr.search.viterbi import Search

TOPOLOGY = Topology.left_to_right(3, 1)  # states 0 to 2 are silence, and 3 to 5 the units 2 to 4
LEXICON = {"ab": [[2, 3]], "c": [[4], [3, 2]]}


class Oracle:
    """Its features name the state of each frame."""

    frame_shift, look_ahead = 1, 0

    def scores(self, features):
        yield np.where(np.eye(6)[features], 0, -50).astype(np.float32)


def test_words_of_several_units_and_pronunciations_get_their_frames():
    decoder = Decoder(TOPOLOGY, LEXICON, word_loop(LEXICON, 1))
    found = decoder.decode(Decodable(Oracle(), np.array([0, 1, 2, 3, 3, 4, 1, 4, 3, 5, 0, 1, 2])))
    assert found.words == [("ab", 3, 6), ("c", 7, 9), ("c", 9, 10)]


def test_a_grammar_may_end_in_several_states():
    grammar = Grammar([[("ab", 1, 0.0)], [("c", 2, 0.0)], []], finals=[1, 2])
    decoder = Decoder(TOPOLOGY, LEXICON, grammar)
    for frames, words in ([3, 4], ["ab"]), ([3, 4, 5], ["ab", "c"]), ([5, 5], ["ab"]), ([5], []):
        assert [word for word, _, _ in decoder.decode(Decodable(Oracle(), np.array(frames))).words] == words


def test_a_partial_result_may_stop_inside_a_word():
    graph = compile_graph(TOPOLOGY, LEXICON, transcript(["c", "ab"]))
    search = Search(graph, graph.arc_scores(TOPOLOGY))
    assert search.partial().nodes.size == 0
    search.advance(*Oracle().scores([5, 3]))
    assert (search.partial().labels.tolist(), search.finish().score) == ([1, 0], -np.inf)


@given(st.integers(0, 99), st.lists(st.integers(0, 30), max_size=5))
def test_chunks_and_partial_results_change_nothing(seed, cuts):
    graph = compile_graph(TOPOLOGY, LEXICON, word_loop(LEXICON, 1))
    scores = np.random.default_rng(seed).normal(0, 3, (30, 6)).astype(np.float32)
    whole, chunked = (Search(graph, graph.arc_scores(TOPOLOGY)) for _ in range(2))
    whole.advance(scores)
    for chunk in np.split(scores, sorted(cuts)):
        chunked.advance(chunk)
        chunked.partial()
    np.testing.assert_equal(tuple(chunked.finish()), tuple(whole.finish()))


def test_scores_depend_on_no_frame_beyond_the_look_ahead(recognizer):
    model = recognizer.pipeline.acoustic_model
    features = feature_extractor(recognizer.system, RATE)(np.pad(speech()[:8000], (0, 4000)))
    whole = np.concatenate(list(model.scores(features)))
    for stop in range(90, 120):
        settled = stop - model.look_ahead
        np.testing.assert_allclose(next(model.scores(features[:stop]))[:settled], whole[:settled], atol=1e-3)
