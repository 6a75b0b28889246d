"""OTHER in grammars and in the search, and tees, against plain enumeration."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from subspace_asr.search.decoder import Decodable, Decoder
from subspace_asr.search.grammar import NO_WORD, OTHER, phrase_loop, transcript, word_loop
from subspace_asr.search.jsgf import Jsgf
from subspace_asr.search.topology import Topology

LEXICON = {"a": [[2, 3, 4]], "b": [[5, 6]]}  # the states 3 to 5, and 6 and 7; 8 belongs to no word
TOPOLOGY = Topology.left_to_right(6, 1, self_loop=0.5)


class Given:
    """Its features are its scores."""

    frame_shift, scale, look_ahead = 1, 0.5, 0
    chunk = 3

    def scores(self, features):
        return np.split(features, range(self.chunk, len(features), self.chunk))


def clearly(states):
    return Decodable(Given(), 20 * np.eye(9, dtype=np.float32)[states])


def allows(grammar, words):
    def closure(states):
        more = states | {to for state in states for word, to, _ in grammar.arcs[state] if word == NO_WORD}
        return states if more == states else closure(more)

    states = closure({0})
    for said in words:
        states = closure({to for state in states for word, to, _ in grammar.arcs[state] if word == said})
    return bool(states & set(grammar.finals))


@pytest.mark.parametrize(
    ("grammar", "repeated", "pattern"),
    [
        (Jsgf("public <s> = a* b;", "").grammar, False, "-*(a*b)?-*"),
        (Jsgf("public <s> = a b;", "").grammar.repeated(), True, "(-|ab)*"),
        (transcript("ab"), True, "-*(ab-+)*(ab)?"),
        (word_loop("ab").with_length(2), False, "-*([ab][ab])?-*"),
        (phrase_loop(["ab", "b"]), True, "(-|ab|b)*"),
    ],
)
def test_other_speech_stands_around_sentences_and_never_inside_one(grammar, repeated, pattern):
    around = grammar.among_others(1, repeated=repeated)
    for text in ("".join(each) for count in range(6) for each in itertools.product("ab-", repeat=count)):
        assert allows(around, [OTHER if x == "-" else x for x in text]) == bool(re.fullmatch(pattern, text)), text


@given(st.lists(st.sampled_from(["a", "ab", "bba"]), min_size=1, max_size=6))
def test_words_are_cut_into_the_most_sentences(phrases):
    grammar, text = phrase_loop(["a", "ab", "bba"]), "".join(phrases)
    lengths = grammar.sentence_lengths(text)
    assert {text[a:b] for a, b in itertools.pairwise(np.cumsum([0, *lengths]))} <= {"a", "ab", "bba"}
    assert (sum(lengths), len(lengths) >= len(phrases)) == (len(text), True)


def test_what_fits_no_word_is_other():
    decoder = Decoder(TOPOLOGY, LEXICON, word_loop(LEXICON).among_others(1, repeated=True), other_cost=2)
    assert decoder.decode(clearly([8, 8, 3, 4, 5, 1, 5, 3, 8, 6, 7])).words == [
        (OTHER, 0, 2), ("a", 2, 5), (OTHER, 6, 9), ("b", 9, 11)
    ]  # fmt: skip


def test_a_tee_skips_only_a_unit_inside_a_word_and_at_its_price():
    plain, fast = (Decoder(each, LEXICON, transcript("a")) for each in (TOPOLOGY, TOPOLOGY.with_tees(0.2)))
    assert (plain.decode(clearly([3, 5])).words, fast.decode(clearly([3, 5])).states.tolist()) == ([], [3, 5])
    assert fast.decode(clearly([3])).words == []
    whole, skipping = (fast.decode(clearly(states)).path.score for states in ([3, 4, 5], [3, 5, 5]))
    assert skipping - whole == pytest.approx(np.log(0.2))
