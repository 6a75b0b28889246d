"""The compiler that turns a grammar into a graph of HMM states, for training and decoding alike."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from subspace_asr.base.errors import InputError
from subspace_asr.kernels.compilation import kernel, kernel_part
from subspace_asr.search.grammar import NO_WORD, Grammar
from subspace_asr.search.topology import PAUSE, SILENCE, Lexicon, Topology

NO_LABEL, PAUSE_LABEL = -1, -2
# Most arcs lead to an emitting node from itself or from one of the two before it. Those lie in three bands, which a
# recursion follows for all nodes at once, with vector instructions. It follows the few others one by one.
BANDS = 3
MARGIN = BANDS - 1  # a row of scores has node j at j + MARGIN, so that the first nodes need no special case
_VECTOR = 16  # rows are whole vectors long, since a remainder would be worked off one number at a time
_BETWEEN_UNITS = -1  # the last of `Topology.probabilities`
MOST_NODES = 1_000_000
_HALF = np.log(0.5)


class Graph(NamedTuple):
    """Emitting nodes, then non-emitting ones, which are ordered so that the arcs among them go forward.

    Paths run from the first non-emitting node to the last. Node n's incoming arcs are those from first_arcs[n] up to
    first_arcs[n + 1].
    """

    states: np.ndarray  # (emitting nodes,): the column of the acoustic scores that each uses
    first_arcs: np.ndarray  # (nodes + 1,)
    sources: np.ndarray  # (arcs,)
    labels: np.ndarray  # (arcs,): the number in the lexicon of the word that each begins, PAUSE_LABEL or NO_LABEL
    transitions: np.ndarray  # (arcs,): each arc's place in `Topology.probabilities`
    grammar_scores: np.ndarray  # (arcs,): the log-probability that the grammar adds

    def arc_scores(self, topology: Topology) -> np.ndarray:
        """(arcs,): the log-probability of each."""
        return topology.log_probabilities[self.transitions] + self.grammar_scores


def compile_graph(topology: Topology, lexicon: Lexicon, grammar: Grammar) -> Graph:
    """A copy of a word's units for each state that it leads to, and the pauses at each state."""
    builder, numbers = _Builder(topology), {word: number for number, word in enumerate(lexicon)}
    copies = {(word, target) for arcs in grammar.arcs for word, target, _ in arcs if word}
    _check_size(topology, lexicon, copies, len(grammar.arcs))
    start, reached, finals = builder.node(), {target for _, target in copies}, set(grammar.finals)
    # Word arcs may lead back, so they meet a state at a node that is numbered before all pauses.
    word_ends = {state: builder.node() for state in sorted(reached)}
    wordless: dict[int, list[tuple[int, float]]] = defaultdict(list)  # the arcs into each state
    for state, arcs in enumerate(grammar.arcs):
        for _, target, score in (arc for arc in arcs if arc[0] == NO_WORD):
            wordless[target].append((state, score))
    before = {state: [source for source, _ in wordless.get(state, ())] for state in range(len(grammar.arcs))}
    ready: dict[int, int] = {}  # the node of each state, after its pauses
    entries: dict[tuple[str, int], list[tuple[int, int]]] = {}
    for state in TopologicalSorter(before).static_order() if wordless else before:
        here, arcs = word_ends.get(state, start), grammar.arcs[state]
        if state in reached and (arcs or grammar.long_pauses):
            here = builder.pause(PAUSE, here)
            if not state:
                builder.link(start, here)
        if not state or (state in reached and (grammar.long_pauses or not arcs)):
            builder.link(here, here := builder.pause(SILENCE, here, _HALF), _HALF)
        if state and (state in wordless or state not in reached):
            after_pauses, here = here, builder.node()
            for source, score in [(after_pauses, 0.0)] * (state in reached) + [
                (ready[s], x) for s, x in wordless[state]
            ]:
                builder.link(source, here, score)
        ready[state] = here
        for word, target, score in (arc for arc in arcs if arc[0] != NO_WORD):
            if (word, target) not in entries:
                entries[word, target] = [
                    way for units in lexicon[word] for way in builder.chain(units, word_ends[target])
                ]
            builder.enter(here, entries[word, target], numbers[word], score)
    return builder.graph([node for state, node in ready.items() if state in finals])


def _check_size(topology: Topology, lexicon: Lexicon, copies: Collection[tuple[str, int]], states: int) -> None:
    words = {word for word, _ in copies}
    sizes = {word: sum(topology.sizes[unit] - 2 for units in lexicon[word] for unit in units) for word in words}
    if (nodes := sum(sizes[word] for word, _ in copies) + 4 * states) > MOST_NODES:
        raise InputError(
            f"The search would have {nodes:,} states, and the limit is {MOST_NODES:,}. Allow fewer sentences."
        )


class _Builder:
    """Collects nodes and arcs. Until `graph` numbers them, non-emitting node j goes by the number -1 - j."""

    def __init__(self, topology: Topology) -> None:
        self._topology, self._non_emitting = topology, 0
        self._states: list[int] = []
        self._arcs: list[tuple[int, int, int, int, float]] = []

    def node(self) -> int:
        self._non_emitting += 1
        return -self._non_emitting

    def link(self, source: int, target: int, score: float = 0.0) -> None:
        self._arcs.append((source, target, NO_LABEL, _BETWEEN_UNITS, score))

    def chain(self, units: Sequence[int], end: int) -> list[tuple[int, int]]:
        """Add a copy of the units that leads to `end`. Return the ways in: a node and its transition's place.

        Each unit leads straight into the first state of the next, so that the arc lies in a band.
        """
        ways_in, ways_out = [], list[tuple[int, int]]()
        for number, unit in enumerate(units):
            first, states, is_last = len(self._states), self._topology.states[unit], number == len(units) - 1
            self._states += states
            nodes = [0, *range(first, first + len(states)), end if is_last else first + len(states)]
            arcs, exit_column = self._topology.arcs[unit], len(nodes) - 1
            for row, column, place in arcs:
                if row:
                    self._arcs.append((nodes[row], nodes[column], NO_LABEL, place, 0.0))
                elif column == exit_column and unit != PAUSE:  # a tee
                    score = self._topology.log_probabilities[place]
                    self._arcs += [(node, nodes[-1], NO_LABEL, out, score) for node, out in ways_out if not is_last]
                elif not number:
                    ways_in.append((nodes[column], place))
            ways_out = [(nodes[row], place) for row, column, place in arcs if row and column == exit_column]
        return ways_in

    def enter(self, source: int, ways_in: Iterable[tuple[int, int]], label: int, score: float) -> None:
        self._arcs += [(source, node, label, place, score) for node, place in ways_in]

    def pause(self, unit: int, source: int, score: float = 0.0) -> int:
        """Add `sil` or `sp` after a non-emitting node, and return the one after it."""
        self.enter(source, self.chain([unit], end := self.node()), PAUSE_LABEL, score)
        return end

    def graph(self, ends: list[int]) -> Graph:
        if ends != [-self._non_emitting]:
            last = self.node()
            for end in ends:
                self.link(end, last)
        sources, targets, labels, transitions, scores = map(np.array, zip(*self._arcs, strict=True))
        emitting, index = len(self._states), np.uint32  # unsigned, so that kernels need not test for negative indices
        sources, targets = (np.where(nodes < 0, emitting - 1 - nodes, nodes) for nodes in (sources, targets))
        order = np.argsort(targets, kind="stable")
        first_arcs = np.searchsorted(targets[order], np.arange(emitting + self._non_emitting + 1)).astype(index)
        by_target = sources[order].astype(index), labels[order], transitions[order], scores[order]
        return Graph(np.array(self._states, index), first_arcs, *by_target)


@kernel
def fill_bands(graph: Graph, arc_scores: np.ndarray, bands: np.ndarray, others: np.ndarray) -> int:
    """Sort the arcs into the bands and the others, and return the number of those.

    bands, (BANDS, `row_length`), gets the score of the arc from node j - band to j, or minus infinity.
    others, (arcs, 3) uint32, gets source, target and arc, in the graph's order.
    """
    first_arcs, sources, count = graph.first_arcs, graph.sources, 0
    bands[:] = -np.inf
    for node in range(len(first_arcs) - 1):
        for arc in range(first_arcs[node], first_arcs[node + 1]):
            band = node - np.int64(sources[arc])
            if node < len(graph.states) and 0 <= band < BANDS and bands[band, node] == -np.inf:
                bands[band, node] = arc_scores[arc]
            else:
                others[count, 0], others[count, 1], others[count, 2] = sources[arc], node, arc
                count += 1
    return count


@kernel_part
def row_length(graph: Graph) -> int:
    """The number of nodes, or a few more."""
    return (len(graph.first_arcs) - 1 + _VECTOR - 1) // _VECTOR * _VECTOR
