"""The best path through a graph. The search is exact, which is also the fastest way for a small graph."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from subspace_asr.kernels.compilation import kernel, kernel_part
from subspace_asr.search.graph import BANDS, MARGIN, NO_LABEL, Graph, fill_bands, row_length


class BestPath(NamedTuple):
    """The best way through a graph. It is empty, with a score of minus infinity, if there is none."""

    score: float
    nodes: np.ndarray  # (frames,)
    labels: np.ndarray  # (frames,): that of the arc into each of those


class Search:
    """One utterance on its way through a graph. The acoustic scores may come in chunks of any size."""

    def __init__(self, graph: Graph, arc_scores: np.ndarray) -> None:
        self._graph, self._arc_scores = graph, arc_scores
        self._bands, others = np.empty((BANDS, row_length(graph))), np.empty((len(arc_scores), 3), np.uint32)
        self._others = others[: fill_bands(graph, arc_scores, self._bands, others)]
        self._scores = np.full((2, MARGIN + self._bands.shape[1]), -np.inf)  # after an even and an odd number of frames
        self._scores[0, MARGIN + len(graph.states)] = 0.0
        # The band that each node came by, or BANDS + the arc's place among its incoming ones: 80 MB an hour of digits.
        self._choices = np.empty((1, self._bands.shape[1]), np.min_scalar_type(BANDS + np.diff(graph.first_arcs).max()))
        self._frames = -1
        self.advance(np.empty((1, 0), np.float32))  # reaches the non-emitting nodes before the first frame

    def advance(self, scores: np.ndarray) -> None:
        """Take the acoustic scores of the next frames, (frames, states) in float32."""
        used = self._frames + 1
        if used + len(scores) > len(self._choices):
            earlier, rows = self._choices[:used], 2 * used + len(scores)
            self._choices = np.empty((rows, earlier.shape[1]), earlier.dtype)
            self._choices[:used] = earlier
        choices = self._choices[used:]
        _advance(self._graph, self._bands, self._others, self._arc_scores, scores, self._scores, choices, self._frames)
        self._frames += len(scores)

    def branch(self) -> Self:
        """A copy to try some frames on. It is spoilt when this search goes on."""
        other = copy(self)
        other._scores = self._scores.copy()
        return other

    def partial(self) -> BestPath:
        """The best path so far, wherever it ends."""
        return self._path_to(int(self._scores[self._frames % 2, MARGIN:][: len(self._graph.states)].argmax()))

    def finish(self) -> BestPath:
        """The best path that has reached the end of the graph."""
        return self._path_to(len(self._graph.first_arcs) - 2)

    def _path_to(self, node: int) -> BestPath:
        score = float(self._scores[self._frames % 2, MARGIN + node])
        stop = self._frames if score > -np.inf else 0
        path = BestPath(score, *np.empty((2, stop), np.int64))
        _trace_back(self._graph, self._choices[1 : 1 + stop], node, path.nodes, path.labels)
        return path


@kernel
def _advance(
    graph: Graph,
    bands: np.ndarray,
    others: np.ndarray,
    arc_scores: np.ndarray,
    log_likelihoods: np.ndarray,
    scores: np.ndarray,
    choices: np.ndarray,
    done: int,
) -> None:
    """δₜ(j) = log bⱼ(xₜ) + maxᵢ (δₜ₋₁(i) + log aᵢⱼ), or maxᵢ (δₜ(i) + log aᵢⱼ) if j does not emit, for t > `done`."""
    states, first_arcs, emitting = graph.states, graph.first_arcs, len(graph.states)
    for frame in range(len(log_likelihoods)):
        t = done + 1 + frame
        before, now, chosen = scores[1 - (t & 1)], scores[t & 1, MARGIN:], choices[frame]
        k = 0
        if t:
            _follow_bands(bands, before, now, chosen)
        while k < len(others) and others[k, 1] < emitting:
            _follow_arc(others[k], first_arcs, arc_scores, before[MARGIN:], now, chosen)
            k += 1
        for j in range(emitting if t else 0):
            now[j] += log_likelihoods[frame, states[j]]
        while k < len(others):
            _follow_arc(others[k], first_arcs, arc_scores, now, now, chosen)
            k += 1


@kernel_part
def _follow_bands(bands: np.ndarray, before: np.ndarray, now: np.ndarray, chosen: np.ndarray) -> None:
    """now[j] = maxₖ (before[j - k] + bands[k, j]), where `before` has its margin."""
    for j in range(len(now)):
        stay, step, skip = before[j + 2] + bands[0, j], before[j + 1] + bands[1, j], before[j] + bands[2, j]
        moved = step if step > skip else skip
        now[j] = stay if stay > moved else moved
        chosen[j] = (stay <= moved) * (1 + (step <= skip))


@kernel_part
def _follow_arc(
    other: np.ndarray,
    first_arcs: np.ndarray,
    arc_scores: np.ndarray,
    origins: np.ndarray,
    now: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Keep an arc from outside the bands if it is the best way to its target so far."""
    source, target, arc = other[0], other[1], other[2]
    score = origins[source] + arc_scores[arc]
    if score > now[target]:
        now[target], chosen[target] = score, BANDS + arc - first_arcs[target]


@kernel
def _trace_back(graph: Graph, choices: np.ndarray, node: int, nodes: np.ndarray, labels: np.ndarray) -> None:
    """Fill a `BestPath` backwards from `node` at its last frame."""
    t = len(choices) - 1
    while t >= 0:
        choice = np.int64(choices[t, node]).item()
        arc = graph.first_arcs[node] + choice - BANDS
        source = node - choice if choice < BANDS else np.int64(graph.sources[arc]).item()
        if node < len(graph.states):
            nodes[t], labels[t] = node, NO_LABEL if choice < BANDS else graph.labels[arc]
            t -= 1
        node = source
