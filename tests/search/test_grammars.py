"""Grammars and both searches, against brute force; n-grams, against their definition and another reader."""

import itertools
import math
import re

import arpa
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subspace_asr import InputError
from subspace_asr.search.beam import BeamSearch, Successors
from subspace_asr.search.decoder import Decoder
from subspace_asr.search.grammar import NO_WORD, Grammar, phrase_loop, transcript
from subspace_asr.search.graph import compile_graph
from subspace_asr.search.jsgf import Jsgf
from subspace_asr.search.ngram import END, START, NGram
from subspace_asr.search.topology import Topology
from subspace_asr.search.viterbi import Search

TOPOLOGY = Topology.left_to_right(3, 1)
LEXICON = {"a": [[2]], "b": [[3, 4], [4]], "c": [[4, 2]]}
SENTENCES = [words for length in range(5) for words in itertools.product(LEXICON, repeat=length)]


def score_of(grammar, words, state=0):
    """That of the best way to say the words, by plain recursion."""
    ways = [0.0] if not words and state in grammar.finals else []
    for word, target, score in grammar.arcs[state]:
        if word == NO_WORD or words[:1] == (word,):
            ways.append(score + score_of(grammar, words[bool(word) :], target))
    return max(ways, default=-math.inf)


def accepted(grammar):
    return {words for words in SENTENCES if score_of(grammar, words) > -math.inf}


def random_grammar(random):
    states, arcs = int(random.integers(1, 5)), []
    for state in range(states):
        choices = [(word, to) for word in LEXICON for to in range(states)] + 2 * [
            (NO_WORD, to) for to in range(state + 1, states)
        ]
        arcs.append([(*choices[n], -random.exponential()) for n in random.integers(len(choices), size=3)])
    return Grammar(arcs, random.integers(states, size=2).tolist())


def score_by_frames(words, scores):
    """The best of all ways to give each frame a state: with no frame in a pause, each pause is passed by."""
    best, stay, leave, pass_by = -math.inf, math.log(0.6), math.log(0.4), math.log(0.7 * 0.5)
    for spelling in itertools.product(*(LEXICON[word] for word in words)):
        states = [unit + 1 for units in spelling for unit in units]
        for cuts in itertools.combinations(range(1, len(scores)), len(states) - 1) if states else ():
            path = np.repeat(states, np.diff([0, *cuts, len(scores)]))
            moves = len(states) * leave + (len(scores) - len(states)) * stay + len(words) * pass_by + math.log(0.5)
            best = max(best, moves + scores[np.arange(len(scores)), path].sum(dtype=float))
    return best


@settings(max_examples=60)
@given(st.integers(0, 9999))
def test_both_searches_and_the_n_best_agree_with_brute_force(seed):
    grammar, scores = random_grammar(random := np.random.default_rng(seed)), random.normal(0, 2, (4, 6)).astype("f4")
    scores[:, :3] = -np.inf
    totals = {words: score_of(grammar, words) + score_by_frames(words, scores) for words in SENTENCES}
    expected = sorted((total for total in totals.values() if total > -math.inf), reverse=True)[:5]
    graph, decoder = compile_graph(TOPOLOGY, LEXICON, grammar), Decoder(TOPOLOGY, LEXICON, grammar)
    exact, beam = (
        Search(graph, graph.arc_scores(TOPOLOGY)),
        BeamSearch(Successors.of(graph, graph.arc_scores(TOPOLOGY)), np.inf, 1, 5),
    )
    for search in exact, beam:
        search.advance(scores[:1]), search.partial(), search.finish(), search.advance(scores[1:])
    assert exact.finish().score == pytest.approx(max(expected, default=-math.inf))
    found = {tuple(word for word, _, _ in decoder.words_on(path)): path.score for path in beam.finish_all()}
    assert list(found.values()) == pytest.approx(expected) == [totals[words] for words in found]


@given(st.integers(0, 9999))
def test_a_beam_keeps_a_clear_path_through_pauses_and_words(seed):
    graph = compile_graph(TOPOLOGY, LEXICON, phrase_loop([["a", "c"], ["a", "b"], ["c"]]).weighted(1, 2))
    random = np.random.default_rng(seed)
    states = np.repeat([0, 1, 2, 3, 1, 5, 3, 5, 3, 0, 2], random.integers(2, 40, 11))
    scores = (9 * np.eye(6)[states] + random.normal(size=(len(states), 6))).astype("f4")
    exact, beam = (
        Search(graph, graph.arc_scores(TOPOLOGY)),
        BeamSearch(Successors.of(graph, graph.arc_scores(TOPOLOGY)), 15, 6),
    )
    exact.advance(scores), beam.advance(scores)
    np.testing.assert_array_equal(beam.finish().nodes, exact.finish().nodes)


@given(st.integers(0, 9999), st.integers(1, 3))
def test_a_length_keeps_just_the_sentences_of_that_length(seed, length):
    grammar = random_grammar(np.random.default_rng(seed))
    assert accepted(grammar.with_length(length)) == {words for words in accepted(grammar) if len(words) == length}


def pair(form, pattern, *parts):
    return form.format(*(part[0] for part in parts)), pattern.format(*(part[1] for part in parts))


EXPANSIONS = st.recursive(
    st.sampled_from([("a", "a"), ("B", "b"), ('"c a"', "ca"), ("<NULL>", ""), ("<VOID>", "x"), ("<bs>", "b+")]),
    lambda inner: st.one_of(
        st.builds(pair, st.just("({} {})"), st.just("{}{}"), inner, inner),
        st.builds(pair, st.just("({} | {})"), st.just("(?:{}|{})"), inner, inner),
        *(
            st.builds(pair, st.just(form), st.just(f"(?:{{}}){sign}"), inner)
            for form, sign in [("[{}]", "?"), ("{}*", "*"), ("{}+", "+"), ("{} {{t}}", "")]
        ),
    ),
    max_leaves=5,
)


@settings(max_examples=150)
@given(EXPANSIONS, st.sampled_from(["b [<bs>]", "<bs> b | b", "b | b <more>", "<bs> <bs> | b"]))
def test_jsgf_allows_what_the_same_regular_expression_allows(expansion, recursion):
    text = f"#JSGF V1.0 UTF-8 en;\ngrammar t; /* a\ncomment */ public <s> = {expansion[0]}; // more\n"
    text += f"<bs> = {recursion}; <more> = <t.bs>;"
    grammar = Jsgf(text, "g").grammar
    assert accepted(grammar) == {words for words in SENTENCES if re.fullmatch(expansion[1], "".join(words))}
    compile_graph(TOPOLOGY, LEXICON, grammar)


def test_weights_and_tags():
    jsgf = Jsgf(r"public <s> = /4/ a {first} (b {x\}} | c {y})* | /1.0/ a b b {second} | /0/ c;", "g")
    assert [score_of(jsgf.grammar, words) for words in [("a",), ("c",)]] == [0, -math.inf]
    assert score_of(Jsgf("public <s> = /4/ a | /1/ b;", "g").grammar, ("b",)) == pytest.approx(math.log(0.25))
    assert jsgf.tags(["a", "b", "c"]) == ["first", "x}", "y"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("public <s> = a\n<t> = b;", "g:2: '=' cannot stand here"),
        ("public <s> =\n(a | b;", "g:2: ';' cannot"),
        ("\npublic <s> = a", "g:2: it ends too soon"),
        ("public <s> = a\n<digt>;\n<digit> = b;", "g:2: there is no rule <digt>. Did you mean '<digit>'"),
        ("<s> = a;", "no rule is public"),
        ("public <s> = a;\n<s> = b;", "g:2: the rule <s> is there twice"),
        ("public <s> = c |\na <s> b;", "g:2: <s> refers to itself in its middle"),
        ("public <s> = <t> b | c;\n<t> = a <s>;", "g:2: <s> refers to itself"),
        ("public <s> = /2/ a | b;", "every alternative"),
        ("public <s> = a b?;", "write [b]"),
        ("import <x.*>;", "imports are not supported"),
        (
            "public <0> = <1>;" + "".join(f"<{n}> = <{n + 1}> <{n + 1}>;" for n in range(1, 40)) + "<40> = a;",
            "more than 300,000",
        ),
        ("public <s> = " + "[" * 3000 + "a" + "]" * 3000 + ";", "too deeply"),
    ],
    ids=range(13),
)
def test_a_fault_in_a_grammar_names_its_line(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        Jsgf(text, "g")


def test_a_graph_past_the_limit_is_refused():
    with pytest.raises(InputError, match="the limit is 1,000,000"):
        compile_graph(TOPOLOGY, {"a": [[2] * 2000]}, transcript(["a"] * 600))


TEXTS = st.lists(st.lists(st.sampled_from("abc"), max_size=6), min_size=1, max_size=12)


@given(TEXTS, st.integers(1, 4))
def test_an_n_gram_sums_to_one_and_another_reader_gives_its_perplexity(sentences, order):
    ngram = NGram.estimate(sentences, order, "abcd")
    for history in [(START, *words)[-order + 1 :] if order > 1 else () for words in SENTENCES[:40]]:
        assert sum(math.exp(ngram.log_probability(history, word)) for word in (*"abcd", END)) == pytest.approx(1)
    [theirs], again = arpa.loads(ngram.to_arpa()), NGram.from_arpa(ngram.to_arpa(), "x")
    for words in ((START, *words, END) for words in SENTENCES[1::9]):
        ours = sum(again.log_probability(words[max(0, n - order + 1) : n], words[n]) for n in range(1, len(words)))
        theirs_alone = sum(theirs.log_p(words[max(0, n - order + 1) : n + 1]) for n in range(1, len(words)))
        assert ours == pytest.approx(math.log(10) * theirs_alone, abs=1e-5)
        # An arc that backs off may also be taken where an n-gram exists, so the graph can only be kinder.
        assert score_of(again.grammar("abcd"), words[1:-1]) >= ours - 1e-9
        assert order > 2 or score_of(again.grammar("abcd"), words[1:-1]) == pytest.approx(ours)


def test_an_arpa_file_may_have_a_preamble_and_several_spellings_of_a_word():
    text = "Like this:\n\\1-grams:\np_1 wd_1 bo_1\n\\end\\\n\\data\\\n\\1-grams:\n-1 a\n-9 A.\n\\end\\"
    assert NGram.from_arpa(text, "x").log_probabilities == {("a",): -math.log(10)}


def test_kneser_ney_counts_the_contexts_of_a_word():
    ngram = NGram.estimate([["san", "francisco"]] * 9 + [["my", "glasses"], ["new", "glasses"]], 2)
    assert ngram.log_probability((), "glasses") > ngram.log_probability((), "francisco")


@pytest.mark.parametrize(
    ("text", "cause"), [("\\data\\\n\\1-grams:\n-1 a\n", "not a whole"), ("\\1-grams:\nx a\n\\end\\", "x:2: not a")]
)
def test_a_bad_arpa_file_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        NGram.from_arpa(text, "x")
