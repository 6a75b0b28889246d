"""Each graph is flattened into an ordinary HMM, which hmmlearn can score.

hmmlearn lets a path end anywhere. So its HMM gets a last state that only an extra, far-off frame can occupy.
"""

import numpy as np
import pytest
from hmmlearn.hmm import GMMHMM
from support import log_likelihoods

from subspace_asr.hmm.baum_welch import Transcript, collect
from subspace_asr.hmm.model import GmmHmm, Mixtures
from subspace_asr.search.forward_backward import add_posteriors, forward
from subspace_asr.search.grammar import transcript, word_loop
from subspace_asr.search.graph import compile_graph
from subspace_asr.search.topology import Topology
from subspace_asr.search.viterbi import Search

DIMENSIONS, GAUSSIANS, FAR = 3, 2, 1000.0


def random_models(random):
    flat = GmmHmm.flat(["a", "b", "c"], 4, *[(np.zeros(DIMENSIONS), np.ones(DIMENSIONS))] * 2)
    states = len(flat.mixtures.weights)
    shape = (states * GAUSSIANS, DIMENSIONS)
    weights = random.dirichlet(np.ones(GAUSSIANS), states).ravel()
    mixtures = Mixtures(
        weights, random.normal(size=shape), random.uniform(0.3, 2, shape), GAUSSIANS * np.arange(states + 1)
    )
    uneven = [matrix * random.uniform(0.5, 2, matrix.shape) for matrix in flat.topology.transitions]
    topology = Topology(tuple(m / np.maximum(m.sum(axis=1, keepdims=True), 1e-9) for m in uneven))
    return GmmHmm(flat.lexicon, topology, mixtures)


def graph_of(models, grammar):
    return compile_graph(models.topology, models.lexicon, grammar)


def best_path(graph, models, chunks):
    search = Search(graph, graph.arc_scores(models.topology))
    for chunk in chunks:
        search.advance(chunk)
    return search.finish()


class UncheckedHmm(GMMHMM):
    def _check(self):
        """The rows of a word loop do not sum to 1."""


def as_hmmlearn(models, graph, best_route_only=False):
    emitting, nodes = len(graph.states), len(graph.first_arcs) - 1
    arcs = np.zeros((nodes, nodes))
    arcs[graph.sources, np.repeat(np.arange(nodes), np.diff(graph.first_arcs))] = np.exp(
        graph.arc_scores(models.topology)
    )
    combine = np.maximum if best_route_only else np.add
    for node in range(emitting + 1, nodes):
        arcs = combine(arcs, np.outer(arcs[:, node], arcs[node]))
    targets = [*range(emitting), nodes - 1]
    hmm = UncheckedHmm(emitting + 1, GAUSSIANS, covariance_type="diag")
    hmm.n_features, hmm.startprob_ = DIMENSIONS, arcs[emitting, targets]
    hmm.transmat_ = np.vstack([arcs[:emitting, targets], np.eye(emitting + 1)[-1]])
    mixtures, states = models.mixtures, [*graph.states, 0]
    hmm.weights_ = mixtures.weights.reshape(-1, GAUSSIANS)[states]
    hmm.means_, hmm.covars_ = (
        x.reshape(-1, GAUSSIANS, DIMENSIONS)[states] for x in (mixtures.means, mixtures.variances)
    )
    hmm.means_[-1], hmm.covars_[-1] = FAR, 1 / (2 * np.pi)  # a density of 1
    return hmm


@pytest.fixture(params=[(kind, seed) for kind in ("transcript", "loop") for seed in range(4)], ids=str)
def case(request):
    kind, seed = request.param
    random = np.random.default_rng(seed)
    models = random_models(random)
    graph = graph_of(models, transcript("bab") if kind == "transcript" else word_loop(models.lexicon, 1.5))
    features = random.normal(size=(40, DIMENSIONS))
    return models, graph, features, np.vstack([features, np.full(DIMENSIONS, FAR)])


def test_likelihood_and_posteriors(case):
    models, graph, features, extended = case
    scores, arc_scores = log_likelihoods(models.mixtures, features), graph.arc_scores(models.topology)
    alpha = forward(graph, arc_scores, scores)
    occupancy, spans = np.zeros(scores.shape[::-1], np.float32), np.tile([len(scores), 0], (scores.shape[1], 1))
    add_posteriors(graph, arc_scores, scores, alpha, occupancy, spans, np.zeros(len(arc_scores)))
    for row, span in zip(occupancy, spans, strict=True):
        assert not row.any() or list(np.flatnonzero(row)[[0, -1]] + [0, 1]) == list(span)
    expected_score, by_node = as_hmmlearn(models, graph).score_samples(extended)
    assert alpha[-1, -1] == pytest.approx(expected_score, abs=1e-3)
    np.testing.assert_allclose(occupancy.T, by_node[:-1, :-1] @ np.eye(len(occupancy))[graph.states], atol=1e-4)


def test_viterbi_path(case):
    models, graph, features, extended = case
    chunks = np.split(log_likelihoods(models.mixtures, features), [7, 20])
    path = best_path(graph, models, chunks)
    expected_score, expected_nodes = as_hmmlearn(models, graph, best_route_only=True).decode(extended)
    assert path.score == pytest.approx(expected_score, abs=1e-3)
    np.testing.assert_array_equal(path.nodes, expected_nodes[:-1])


def test_viterbi_finds_the_best_of_more_arcs_than_a_byte_counts():
    words = [f"w{n}" for n in range(300)]
    models = GmmHmm.flat(words, 1, *[(np.zeros(1), np.ones(1))] * 2)
    graph, scores = graph_of(models, word_loop(words, 1.0)), np.full((2, len(models.mixtures.weights)), -50, np.float32)
    scores[[0, 1], [-1, -20]] = 0
    path = best_path(graph, models, [scores])
    np.testing.assert_array_equal(graph.states[path.nodes], scores.argmax(axis=1))


def test_statistics_are_the_gradient_of_hmmlearns_likelihood():
    """∂ log p / ∂ log a is the count of a transition, and ∂ log p / ∂μ = Σγ (x - μ) / σ²."""
    random, words, step = np.random.default_rng(0), ["c", "c"], 1e-5
    models, features = random_models(random), random.normal(size=(30, DIMENSIONS))
    statistics = collect(models, [Transcript(models, words, [features])])

    def score(transitions, means):
        old = models.mixtures
        changed = GmmHmm(
            models.lexicon, Topology(tuple(transitions)), Mixtures(old.weights, means, old.variances, old.starts)
        )
        return as_hmmlearn(changed, graph_of(changed, transcript(words))).score(
            np.vstack([features, [FAR] * DIMENSIONS])
        )

    means, base = models.mixtures.means, score(models.topology.transitions, models.mixtures.means)
    tilts, push = (
        [random.normal(size=matrix.shape) for matrix in models.topology.transitions],
        random.normal(size=means.shape),
    )
    tilted = [matrix * np.exp(step * tilt) for matrix, tilt in zip(models.topology.transitions, tilts, strict=True)]
    expected = statistics.transitions[:-1] @ np.concatenate([tilt.ravel() for tilt in tilts])
    assert (score(tilted, means) - base) / step == pytest.approx(expected, rel=1e-3)
    gradient = (statistics.moments[:, :DIMENSIONS] - statistics.moments[:, -1:] * means) / models.mixtures.variances
    assert (score(models.topology.transitions, means + step * push) - base) / step == pytest.approx(
        np.sum(gradient * push), rel=1e-3
    )
