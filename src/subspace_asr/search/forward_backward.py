"""State and arc posteriors on a graph. Row t of a trellis holds the nodes after t frames."""

import numpy as np

from subspace_asr.kernels.compilation import kernel, kernel_part
from subspace_asr.kernels.elementary import exp32, log32
from subspace_asr.kernels.lanes import unsigned
from subspace_asr.search.graph import BANDS, MARGIN, Graph, fill_bands, row_length

_NEGLIGIBLE_LOG = -18.0  # of a term beside the largest
NEGLIGIBLE_POSTERIOR = 1e-7
_STEPS = 256  # in each unit of the table below: interpolation is then right to 5e-7
_LOG_ONE_PLUS = np.log1p(np.exp(-np.arange(2 - _NEGLIGIBLE_LOG * _STEPS) / _STEPS)).astype(np.float32)


@kernel
def forward(graph: Graph, arc_scores: np.ndarray, log_likelihoods: np.ndarray) -> np.ndarray:
    """log α, (frames + 1, nodes): αₜ(j) = bⱼ(xₜ) Σᵢ αₜ₋₁(i) aᵢⱼ, or Σᵢ αₜ(i) aᵢⱼ if j does not emit.

    The last entry is the log-likelihood of the utterance: minus infinity if it is too short for the graph.
    """
    bands, others = np.empty((BANDS, row_length(graph))), np.empty((len(arc_scores), 3), np.uint32)
    others, states, emitting = others[: fill_bands(graph, arc_scores, bands, others)], graph.states, len(graph.states)
    alpha = np.empty((len(log_likelihoods) + 1, MARGIN + bands.shape[1]), np.float64)
    scratch = np.empty(2 * bands.shape[1], np.float32)
    for t in range(len(alpha)):
        for j in range(MARGIN if t else alpha.shape[1]):
            alpha[t, j] = -np.inf
        before, now = alpha[t - 1, MARGIN:], alpha[t, MARGIN:]
        scores = log_likelihoods[t - 1]
        if t:
            _follow_bands(bands, alpha[t - 1], now, scratch)
            for j in range(emitting):
                now[j] += scores[states[j]]
        else:
            now[emitting] = 0.0
        for k in range(len(others)):
            source, target, score = others[k, 0], others[k, 1], arc_scores[others[k, 2]]
            if target >= emitting:
                now[target] = _log_add(now[target], now[source] + score)
            elif t:
                now[target] = _log_add(now[target], before[source] + score + scores[states[target]])
    return alpha[:, MARGIN : MARGIN + len(graph.first_arcs) - 1]


@kernel
def add_posteriors(
    graph: Graph,
    arc_scores: np.ndarray,
    log_likelihoods: np.ndarray,
    alpha: np.ndarray,
    occupancy: np.ndarray,
    spans: np.ndarray,
    arc_counts: np.ndarray,
) -> None:
    """Add γ to `occupancy`, (states, frames), and the expected count of each arc to `arc_counts`.

    `spans`, (states, 2), is widened to hold the first frame and the stop of what each state gets.
    Each node hands its posterior back along its arcs, ξₜ(i, j) = γₜ(j) αₜ₋₁(i) aᵢⱼ bⱼ(xₜ) / αₜ(j). That equals the
    usual α β product, and visits only the few nodes that have any posterior.
    """
    states, first_arcs, sources = graph.states, graph.first_arcs, graph.sources
    emitting, nodes = len(states), len(first_arcs) - 1
    gamma = np.zeros((2, nodes), np.float64)  # after an even and after an odd number of frames
    gamma[len(log_likelihoods) & 1, nodes - 1] = 1.0
    reached = np.empty((2, 2), np.int64)  # the lowest and the highest emitting node that each row of it holds
    reached[:, 0], reached[:, 1] = emitting, -1
    for t in range(len(alpha) - 1, -1, -1):
        now, node = t & 1, nodes
        while True:  # the non-emitting nodes, and then the emitting ones that were reached
            node = reached[now, 1] if node == emitting else node - 1
            if node < reached[now, 0]:
                break
            posterior, gamma[now, unsigned(node)] = gamma[now, unsigned(node)], 0.0
            if posterior < NEGLIGIBLE_POSTERIOR:
                continue
            row, incoming = unsigned(t - (node < emitting)), alpha[t, node]
            if node < emitting:
                state = states[node]
                occupancy[state, row] += posterior
                spans[state, 0], spans[state, 1] = min(spans[state, 0], t - 1), max(spans[state, 1], t)
                incoming -= log_likelihoods[row, state]
            for arc in range(first_arcs[node], first_arcs[node + 1]):
                source, which = sources[arc], row & unsigned(1)
                log_share = alpha[row, source] + arc_scores[arc] - incoming
                if log_share > _NEGLIGIBLE_LOG:
                    count = posterior * exp32(np.float32(log_share))
                    gamma[which, source] += count
                    arc_counts[arc] += count
                    if source < emitting:
                        reached[which, 0] = min(reached[which, 0], source)
                        reached[which, 1] = max(reached[which, 1], source)
        reached[now, 0], reached[now, 1] = emitting, -1


@kernel_part
def _follow_bands(bands: np.ndarray, before: np.ndarray, now: np.ndarray, scratch: np.ndarray) -> None:
    """now[j] = log Σₖ exp(before[j - k] + bands[k, j]), where `before` has its margin.

    In one loop, the float32 steps would get only as many lanes as the float64 ones, and would wait for each other.
    """
    second = scratch[len(now) :]
    for j in range(len(now)):
        a, b, c = before[j + 2] + bands[0, j], before[j + 1] + bands[1, j], before[j] + bands[2, j]
        high, low = (a, b) if a > b else (b, a)
        peak, other = (high, c) if high > c else (c, high)
        now[j], scratch[j], second[j] = peak, low - peak, other - peak
    for j in range(len(scratch)):  # a term is negligible also for the NaN of two infinities
        scratch[j] = exp32(scratch[j] if scratch[j] > np.float32(_NEGLIGIBLE_LOG) else np.float32(_NEGLIGIBLE_LOG))
    for j in range(len(now)):
        scratch[j] = log32(np.float32(1) + scratch[j] + second[j])
    for j in range(len(now)):
        now[j] += scratch[j]


@kernel_part
def _log_add(a: float, b: float) -> float:
    """log(eᵃ + eᵇ) = max(a, b) + log(1 + exp(-|a - b|)). For one number, a table is faster than a polynomial."""
    larger, distance = a if a > b else b, abs(a - b)
    if not distance < -_NEGLIGIBLE_LOG:
        return larger
    index = np.uint32(distance * _STEPS)
    low, high = _LOG_ONE_PLUS[index], _LOG_ONE_PLUS[index + np.uint32(1)]
    return larger + low + (distance * _STEPS - index) * (high - low)
