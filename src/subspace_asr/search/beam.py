"""Token passing within a beam, for graphs that are too large to search in full, and for the N best sentences."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from subspace_asr.kernels.compilation import kernel, kernel_part
from subspace_asr.search.graph import NO_LABEL, Graph
from subspace_asr.search.viterbi import BestPath

_HISTOGRAM_BINS = 64
_HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)


class Successors(NamedTuple):
    """A graph by the arcs that leave each node: node n's are those from first_arcs[n] up to first_arcs[n + 1]."""

    states: np.ndarray
    first_arcs: np.ndarray
    targets: np.ndarray
    labels: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, graph: Graph, arc_scores: np.ndarray) -> Successors:
        nodes, order = np.arange(len(graph.first_arcs), dtype=np.uint32), np.argsort(graph.sources, kind="stable")
        targets = np.repeat(nodes[:-1], np.diff(graph.first_arcs))[order]
        return cls(
            graph.states, graph.sources[order].searchsorted(nodes), targets, graph.labels[order], arc_scores[order]
        )


class _Tokens(NamedTuple):
    """Room for the best few paths with different words into each node: (nodes, sentences)."""

    scores: np.ndarray
    histories: np.ndarray  # a hash of the words so far
    records: np.ndarray  # the last frame's
    labels: np.ndarray
    touched: np.ndarray  # (nodes + 1,): how many emitting nodes have a token, and then those


class _Records(NamedTuple):
    """The tokens that survived each frame, end to end."""

    nodes: np.ndarray
    previous: np.ndarray
    labels: np.ndarray


class BeamSearch:
    """Like `Search`. Paths more than `beam` below the best are dropped, and so are all but about `most` of the rest.

    Each node keeps its best paths with up to `sentences` different word sequences. Without a beam, that is exact.
    """

    def __init__(self, graph: Successors, beam: float, most: int, sentences: int = 1) -> None:
        self._graph, self._beam, self._most, shape = graph, float(beam), most, (len(graph.first_arcs) - 1, sentences)
        self._room = len(graph.states) * sentences  # that one frame may need
        self._tokens = _Tokens(
            np.full(shape, -np.inf),
            np.zeros(shape, np.uint64),
            np.zeros(shape, np.int32),
            np.zeros(shape, np.int32),
            np.zeros(shape[0] + 1, np.int32),
        )
        self._records = _Records(*np.empty((3, 4 * self._room + 1), np.int32))
        self._records.nodes[0] = len(graph.states)  # the start
        self._live = np.array([0, 1])  # the records of the last frame
        self._scores, self._histories = np.zeros(self._room + 1), np.zeros(self._room + 1, np.uint64)  # of those
        self._frames = 0

    def advance(self, scores: np.ndarray) -> None:
        """Take the acoustic scores of the next frames, (frames, states) in float32."""
        self._frames += len(scores)
        while len(scores):
            if self._live[1] + self._room > len(self._records.nodes):
                self._records = _Records(*(np.concatenate([old, np.empty_like(old)]) for old in self._records))
            live = self._records, self._live, self._scores, self._histories
            scores = scores[_advance(self._graph, self._tokens, *live, scores, self._beam, self._most) :]

    def branch(self) -> Self:
        """A copy to try some frames on. It is spoilt when this search goes on."""
        other = copy(self)
        other._live, other._scores, other._histories = self._live.copy(), self._scores.copy(), self._histories.copy()
        return other

    def partial(self) -> BestPath:
        """The best path so far, wherever it ends."""
        scores = self._scores[: self._live[1] - self._live[0]]
        return self._path(self._live[0] + scores.argmax(), scores.max()) if len(scores) else self._path(0, -np.inf)

    def finish(self) -> BestPath:
        """The best path that has reached the end of the graph."""
        return next(iter(self.finish_all()), None) or self._path(0, -np.inf)

    def finish_all(self) -> list[BestPath]:
        """The best of those for each sentence, from the best on."""
        tokens = self._tokens
        _expand(
            self._graph,
            tokens,
            self._records.nodes[slice(*self._live)],
            self._live[0],
            self._scores,
            self._histories,
            -np.inf,
        )
        found = sorted(zip(tokens.scores[-1].tolist(), tokens.records[-1].tolist(), strict=True), reverse=True)
        tokens.scores[:], tokens.touched[0] = -np.inf, 0
        return [self._path(record, score) for score, record in found if score > -np.inf]

    def _path(self, record: int, score: float) -> BestPath:
        path = BestPath(float(score), *np.empty((2, self._frames if score > -np.inf else 0), np.int64))
        _trace_back(self._records, int(record), path.nodes, path.labels)
        return path


@kernel
def _advance(
    graph: Successors,
    tokens: _Tokens,
    records: _Records,
    live: np.ndarray,
    scores: np.ndarray,
    histories: np.ndarray,
    log_likelihoods: np.ndarray,
    beam: float,
    most: int,
) -> int:
    """Go on while there is room for a frame's records, and return the number of frames."""
    histogram = np.empty(_HISTOGRAM_BINS, np.int64)
    for t in range(len(log_likelihoods)):
        if live[1] + len(scores) - 1 > len(records.nodes):
            return t
        best = scores[: live[1] - live[0]].max() if live[1] > live[0] else -np.inf
        _expand(graph, tokens, records.nodes[live[0] : live[1]], live[0], scores, histories, best - 1.5 * beam)
        touched, best = tokens.touched[1 : 1 + tokens.touched[0]], -np.inf
        tokens.scores[-1], tokens.touched[0], histogram[:] = -np.inf, 0, 0
        for node in touched:
            for k in range(tokens.scores.shape[1]):
                tokens.scores[node, k] += log_likelihoods[t, graph.states[node]]
                best = max(best, tokens.scores[node, k])
        width = beam
        if len(touched) * tokens.scores.shape[1] > most and beam < np.inf:
            for node in touched:
                for score in tokens.scores[node]:
                    if best - score < beam:
                        histogram[int((best - score) / beam * (_HISTOGRAM_BINS - 1))] += 1
            width = beam * min(1.0, (1 + np.searchsorted(np.cumsum(histogram), most)) / (_HISTOGRAM_BINS - 1))
        live[0] = record = live[1]
        for node in touched:
            for k in range(tokens.scores.shape[1]):
                if tokens.scores[node, k] > best - width:
                    scores[record - live[0]] = tokens.scores[node, k]
                    histories[record - live[0]] = tokens.histories[node, k]
                    records.nodes[record], records.previous[record] = node, tokens.records[node, k]
                    records.labels[record] = tokens.labels[node, k]
                    record += 1
                tokens.scores[node, k] = -np.inf
        live[1] = record
    return len(log_likelihoods)


@kernel
def _expand(
    graph: Successors,
    tokens: _Tokens,
    nodes: np.ndarray,
    first: int,
    scores: np.ndarray,
    histories: np.ndarray,
    least: float,
) -> None:
    """Pass the live tokens along their arcs, and through the non-emitting nodes. Only the last of those keeps any."""
    for n in range(len(nodes)):
        _pass_on(graph, tokens, np.int64(nodes[n]).item(), scores[n], histories[n], first + n, least)
    for node in range(len(graph.states), len(tokens.scores)):
        for k in range(tokens.scores.shape[1]):
            score = tokens.scores[node, k]
            if score == -np.inf:
                break
            if node < len(tokens.scores) - 1:
                tokens.scores[node, k] = -np.inf
            _pass_on(graph, tokens, node, score, tokens.histories[node, k], tokens.records[node, k], least)


@kernel_part
def _pass_on(
    graph: Successors, tokens: _Tokens, node: int, score: float, history: np.uint64, record: int, least: float
) -> None:
    """A token takes the place of a worse one with the same words, or else of the worst. Free places come last."""
    for arc in range(graph.first_arcs[node], graph.first_arcs[node + 1]):
        target, label, offered = graph.targets[arc], graph.labels[arc], score + graph.scores[arc]
        if offered <= least:
            continue
        words, place = (history + np.uint64(label + 1)) * _HASH_FACTOR if label > NO_LABEL else history, 0
        for k in range(tokens.scores.shape[1]):
            if tokens.scores[target, k] == -np.inf or tokens.histories[target, k] == words:
                place = k
                break
            place = k if tokens.scores[target, k] < tokens.scores[target, place] else place
        if offered > tokens.scores[target, place]:
            if tokens.scores[target, 0] == -np.inf and target < len(graph.states):
                tokens.touched[0] += 1
                tokens.touched[tokens.touched[0]] = target
            tokens.scores[target, place], tokens.histories[target, place] = offered, words
            tokens.records[target, place], tokens.labels[target, place] = record, label


@kernel
def _trace_back(records: _Records, record: int, nodes: np.ndarray, labels: np.ndarray) -> None:
    for t in range(len(nodes) - 1, -1, -1):
        nodes[t], labels[t], record = records.nodes[record], records.labels[record], records.previous[record]
