"""One pass of Baum-Welch: what the data says about each Gaussian and each transition, and their new values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from subspace_asr.base.parallel import batched, in_parallel
from subspace_asr.hmm.likelihoods import Likelihoods, log_sum_exp, moments
from subspace_asr.hmm.model import GmmHmm, Mixtures
from subspace_asr.kernels.compilation import kernel, kernel_part
from subspace_asr.search.forward_backward import NEGLIGIBLE_POSTERIOR, add_posteriors, forward
from subspace_asr.search.grammar import transcript
from subspace_asr.search.graph import Graph, compile_graph
from subspace_asr.search.topology import Topology

_BATCH_FRAMES = 4096  # a thread's unit of work. It is fixed, so that sums have one order with any number of threads.
_AT_ONCE = 4  # frames added to a Gaussian's sums, which saves loading and storing those for each
LEAST_OCCUPANCY = 3.0  # frames; a Gaussian with fewer keeps its mean and variance
LEAST_PROBABILITY = 1e-4  # of a mixture weight or an allowed transition
LEAST_VARIANCE = 1e-4  # for a feature that is constant over all the data


class Transcript:
    """The graph of some words, cut down to the states that it uses, and some utterances of just those words."""

    def __init__(self, models: GmmHmm, words: Sequence[str], utterances: list[np.ndarray]) -> None:
        graph = compile_graph(models.topology, {word: models.lexicon[word] for word in words}, transcript(words))
        self.states, columns = np.unique(graph.states, return_inverse=True)
        self.graph = graph._replace(states=columns.astype(graph.states.dtype))
        self.features = np.require(
            utterances[0] if len(utterances) == 1 else np.concatenate(utterances), np.float32, "C"
        )
        self.bounds = np.cumsum([0, *map(len, utterances)])
        self._model_starts: np.ndarray | None = None

    def gaussians(self, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The Gaussians of its states, and where each state's begin among them. `starts` are the whole model's."""
        if starts is not self._model_starts:  # they change only when Gaussians are split
            sizes = starts[self.states + 1] - starts[self.states]
            own_starts = np.concatenate([[0], np.cumsum(sizes)])
            gaussians = np.arange(own_starts[-1]) + np.repeat(starts[self.states] - own_starts[:-1], sizes)
            self._model_starts, self._gaussians = starts, (gaussians, own_starts)
        return self._gaussians


@dataclass
class Statistics:
    """Sums over the frames, each weighted by its posterior."""

    moments: np.ndarray  # (gaussians, 2 · dimensions + 1): Σγx, Σγx² and Σγ
    transitions: np.ndarray  # like `Topology.probabilities`
    log_likelihood: float = 0.0
    frames: int = 0


class Expectation(NamedTuple):
    """The statistics of one utterance on one graph."""

    moments: np.ndarray  # (gaussians, 2 · dimensions + 1)
    arc_counts: np.ndarray  # (arcs,)
    log_likelihood: float


def expect(
    graph: Graph, arc_scores: np.ndarray, scores: Likelihoods, starts: np.ndarray, frame_moments: np.ndarray
) -> Expectation:
    """Forward-backward, and the sums that follow from its posteriors."""
    sums, arc_counts = np.zeros((starts[-1], frame_moments.shape[1]), np.float32), np.zeros(len(arc_scores))
    bounds, gaussians = np.array([0, len(frame_moments)]), np.arange(len(sums))
    log_likelihood = _expect(graph, arc_scores, *scores, starts, frame_moments, bounds, gaussians, sums, arc_counts)
    return Expectation(sums, arc_counts, log_likelihood)


def collect(models: GmmHmm, transcripts: Iterable[Transcript]) -> Statistics:
    """Run forward-backward on every utterance, on all cores. Each must be long enough for its words."""
    totals = Statistics(np.zeros(models.mixtures.coefficients.shape), np.zeros(len(models.topology.probabilities)))
    size = max(_BATCH_FRAMES, len(totals.moments))  # or adding up a large model's sums would outweigh the work
    batches = batched(transcripts, lambda each: len(each.features), size)
    for part in in_parallel(partial(_collect_batch, models), batches):
        totals.moments += part.moments
        totals.transitions += part.transitions
        totals.log_likelihood += part.log_likelihood
        totals.frames += part.frames
    return totals


def _collect_batch(models: GmmHmm, transcripts: list[Transcript]) -> Statistics:
    """A transcript takes few calls, since threads queue for the GIL after each."""
    coefficients, log_transitions = models.mixtures.coefficients, models.topology.log_probabilities
    sums, transitions, log_likelihood = np.zeros_like(coefficients), np.zeros_like(log_transitions), 0.0
    for each in transcripts:
        gaussians, starts = each.gaussians(models.mixtures.starts)
        x, own = moments(each.features), coefficients.take(gaussians, axis=0)
        log_likelihood += _add_transcript(
            each.graph, log_transitions, own @ x.T, starts, x, each.bounds, gaussians, sums, transitions
        )
    return Statistics(sums, transitions, log_likelihood, sum(len(each.features) for each in transcripts))


@kernel
def _add_transcript(
    graph: Graph,
    log_transitions: np.ndarray,
    scores: np.ndarray,
    starts: np.ndarray,
    frame_moments: np.ndarray,
    bounds: np.ndarray,
    gaussians: np.ndarray,
    sums: np.ndarray,
    transitions: np.ndarray,
) -> float:
    """`_expect`, from each Gaussian's `scores`, and with the arcs' counts added to their `transitions`."""
    arcs = len(graph.transitions)
    arc_scores, counts = np.empty(arcs, np.float64), np.empty(arcs, np.float64)
    for arc in range(arcs):
        arc_scores[arc], counts[arc] = log_transitions[graph.transitions[arc]] + graph.grammar_scores[arc], 0.0
    log = np.empty((len(frame_moments), len(starts) - 1), np.float32)
    log_sum_exp(scores, starts, log)
    total = _expect(graph, arc_scores, log, scores, starts, frame_moments, bounds, gaussians, sums, counts)
    for arc in range(arcs):
        transitions[graph.transitions[arc]] += counts[arc]
    return total


@kernel
def _expect(
    graph: Graph,
    arc_scores: np.ndarray,
    log_likelihoods: np.ndarray,
    shares: np.ndarray,
    starts: np.ndarray,
    frame_moments: np.ndarray,
    bounds: np.ndarray,
    gaussians: np.ndarray,
    sums: np.ndarray,
    arc_counts: np.ndarray,
) -> float:
    """Add the utterances between `bounds` to sums[gaussians] and `arc_counts`, and return their log-likelihood."""
    (frames, states), total = log_likelihoods.shape, 0.0
    times, weights = np.empty((2, frames + _AT_ONCE), np.uint32), np.empty((2, frames + _AT_ONCE), np.float32)
    for n in range(len(bounds) - 1):
        first, own = bounds[n], log_likelihoods[bounds[n] : bounds[n + 1]]
        alpha = forward(graph, arc_scores, own)
        total += alpha[-1, -1]
        if alpha[-1, -1] > -np.inf:
            occupancy, spans = np.zeros((states, len(own)), np.float32), np.zeros((states, 2), np.int64)
            spans[:, 0] = len(own)
            add_posteriors(graph, arc_scores, own, alpha, occupancy, spans, arc_counts)
            _accumulate(occupancy, spans, first, shares, starts, frame_moments, times, weights, gaussians, sums)
    return total


@kernel_part
def _accumulate(
    occupancy: np.ndarray,
    spans: np.ndarray,
    first: int,
    shares: np.ndarray,
    starts: np.ndarray,
    frame_moments: np.ndarray,
    times: np.ndarray,
    weights: np.ndarray,
    gaussians: np.ndarray,
    sums: np.ndarray,
) -> None:
    """sums[gaussians[g]] += Σₜ γₜ(state) P(g | state, xₜ) [xₜ, xₜ², 1], for an utterance from the frame `first` on.

    Few frames count. They are listed in `times` and `weights`: in row 0 for the state, and in row 1 for the Gaussian.
    """
    for state in range(len(occupancy)):
        own, visits = shares[starts[state] : starts[state + 1]], 0
        for t in range(spans[state, 0], spans[state, 1]):
            if occupancy[state, t] >= NEGLIGIBLE_POSTERIOR:
                all_shares = np.float32(0)
                for m in range(len(own)):
                    all_shares += own[m, first + t]
                times[0, visits], weights[0, visits] = first + t, occupancy[state, t] / all_shares
                visits += 1
        for m in range(len(own)):
            count = 0
            for visit in range(visits):
                times[1, count], weights[1, count] = times[0, visit], weights[0, visit] * own[m, times[0, visit]]
                count += weights[1, count] >= NEGLIGIBLE_POSTERIOR
            _add_rows(frame_moments, times[1], weights[1], count, sums[gaussians[starts[state] + m]])


@kernel_part
def _add_rows(x: np.ndarray, rows: np.ndarray, weights: np.ndarray, count: int, total: np.ndarray) -> None:
    """total += Σₙ weights[n] x[rows[n]] for n < count. Both lists are padded here to a multiple of `_AT_ONCE`."""
    for n in range(count, count + _AT_ONCE - 1):
        rows[n], weights[n] = 0, 0
    for n in range(0, count, _AT_ONCE):
        a, b, c, d = x[rows[n]], x[rows[n + 1]], x[rows[n + 2]], x[rows[n + 3]]
        wa, wb, wc, wd = weights[n], weights[n + 1], weights[n + 2], weights[n + 3]
        for k in range(len(total)):
            total[k] += wa * a[k] + wb * b[k] + wc * c[k] + wd * d[k]


class VariancePrior(NamedTuple):
    """What keeps variances from shrinking to fit a few frames."""

    frames: float  # the weight of `variances`
    variances: np.ndarray  # (dimensions,)
    floor: np.ndarray  # (dimensions,)


def reestimate(models: GmmHmm, statistics: Statistics, prior: VariancePrior) -> GmmHmm:
    """μ = Σγx / Σγ, σ² = Σγx² / Σγ - μ², and probabilities in proportion to their counts."""
    old = models.mixtures
    occupancy = statistics.moments[:, -1]
    fed = (occupancy >= max(LEAST_OCCUPANCY - prior.frames, 0.1))[:, None]
    frames = np.where(fed, occupancy[:, None], 1)
    first, second = np.split(statistics.moments[:, :-1] / frames, 2, axis=1)
    smoothed = (frames * (second - first**2) + prior.frames * prior.variances) / (frames + prior.frames)
    variances = np.where(fed, np.maximum(smoothed, prior.floor), old.variances)
    weights = _probabilities(occupancy, old.weights, old.owners)
    mixtures = Mixtures(weights, np.where(fed, first, old.means), variances, old.starts)
    sizes = models.topology.sizes
    rows = np.repeat(np.arange(sum(sizes)), np.repeat(sizes, sizes))
    transitions = _probabilities(statistics.transitions[:-1], models.topology.probabilities[:-1], rows)
    return replace(models, topology=Topology.from_probabilities(transitions, sizes), mixtures=mixtures)


def _probabilities(counts: np.ndarray, old: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Counts normalised within each group. What was possible stays so, and a group without counts stays as it was."""

    def normalised(values: np.ndarray) -> np.ndarray:
        totals = np.bincount(groups, values)[groups]
        return np.divide(values, totals, out=old.copy(), where=totals > 0)

    return normalised(np.maximum(normalised(counts), LEAST_PROBABILITY * (old > 0)))
