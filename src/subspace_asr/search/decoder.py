"""From features to words, through any acoustic model."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from math import isqrt
from typing import NamedTuple, Protocol, Self

import numpy as np

from subspace_asr.features.mfcc import stretched
from subspace_asr.kernels.compilation import kernel
from subspace_asr.search.beam import BeamSearch, Successors
from subspace_asr.search.grammar import OTHER, Grammar
from subspace_asr.search.graph import NO_LABEL, PAUSE_LABEL, compile_graph
from subspace_asr.search.pruning import DEFAULT_BEAM, DEFAULT_MAX_ACTIVE
from subspace_asr.search.topology import Lexicon, Topology
from subspace_asr.search.viterbi import BestPath, Search

_FAST = 1.5  # words that are so much shorter than usual are slowed down by as much
# Nodes up to which following all at once is cheaper than choosing. Nearly all arcs of a plain loop lie in the bands.
_LARGEST_EXACT, _LARGEST_EXACT_LOOP = 8000, 25_000
_WIDENINGS = (1, 4, 32)
_OTHER_SHARE = 0.3  # of the way from the best state to the mean one


class AcousticModel(Protocol):
    """All that the search knows of a model."""

    frame_shift: int  # frames of features for each frame of scores
    scale: float  # what makes its scores fit for posteriors, since frames are not independent
    look_ahead: float  # later frames of features that a score depends on; infinite if it needs the whole utterance

    def scores(self, features: np.ndarray) -> Iterable[np.ndarray]:
        """Log-likelihoods for features of (frames, dimensions), in float32 chunks of (some frames, states)."""


@dataclass
class Decodable:
    """An utterance under an acoustic model. With `reuse`, its scores are computed once for all searches."""

    model: AcousticModel
    features: np.ndarray
    reuse: bool = True
    stretch: float = 1.0  # by which the features were slowed down
    paths: dict[Decoder, BestPath] = field(default_factory=dict)  # of searches that have already been through it
    known_scores: list[np.ndarray] | None = None

    @classmethod
    def of_scores(cls, model: AcousticModel, scores: np.ndarray, paths: dict[Decoder, BestPath]) -> Self:
        """A part of a stream, whose features are gone."""
        return cls(model, np.empty((0, 0), np.float32), paths=paths, known_scores=[scores] if len(scores) else [])

    def chunks(self) -> Iterable[np.ndarray]:
        if self.known_scores is None and self.reuse:
            self.known_scores = list(self.model.scores(self.features))
        return self.model.scores(self.features) if self.known_scores is None else self.known_scores

    @cached_property
    def slowed(self) -> Decodable:
        return Decodable(self.model, stretched(self.features, _FAST), self.reuse, _FAST)


class WordSpan(NamedTuple):
    """A word or OTHER, from its start frame of scores up to its stop frame."""

    word: str
    start: int
    stop: int


class Decoding(NamedTuple):
    """The best words, and the search that found them."""

    words: list[WordSpan]
    states: np.ndarray  # (frames,): of the best path
    utterance: Decodable
    path: BestPath
    decoder: Decoder


class Decoder:
    """Finds the most likely words that a grammar allows. Threads may share one.

    With `other_cost`, the grammar may have the word OTHER. It scores each frame as the best of all the model's states
    does, less at least that cost: an online garbage model.
    """

    def __init__(
        self,
        topology: Topology,
        lexicon: Lexicon,
        grammar: Grammar,
        other_cost: float | None = None,
        beam: float = DEFAULT_BEAM,
        max_active: int = DEFAULT_MAX_ACTIVE,
    ) -> None:
        self._beam = beam
        self._max_active = max_active
        if other_cost is not None:
            lexicon = {**lexicon, OTHER: [[len(topology.sizes)]]}
            topology = Topology((*topology.transitions, Topology.left_to_right(1, 1, self_loop=0.5).transitions[-1]))
        self._other_cost = other_cost
        self._topology, self._lexicon, self._words = topology, lexicon, list(lexicon)
        self.graph = compile_graph(topology, lexicon, grammar)
        self._arc_scores = self.graph.arc_scores(topology)
        self._is_small = len(self.graph.states) <= (_LARGEST_EXACT if grammar.arcs[1:] else _LARGEST_EXACT_LOOP)

    def decode(self, utterance: Decodable, *, slow_fast_speech: bool = False) -> Decoding:
        """There are no words if the utterance is too short for the grammar.

        Connected speech can be twice as fast as the single words of training, so it may get a second, slower pass.
        """
        if self in utterance.paths:
            return self.decoding(utterance.paths[self], utterance)
        if self._is_small:
            path = self._fed(Search(self.graph, self._arc_scores), utterance).finish()
        else:
            path = self._within_a_beam(utterance, 1).finish()
        decoding = self.decoding(path, utterance)
        said = [each for each in decoding.words if each[0] != OTHER]
        if slow_fast_speech and len(utterance.features) and len(said) > 1:
            usual = sum(self._usual_frames[word] for word, _, _ in said)
            if usual > _FAST * sum(stop - start for _, start, stop in said):
                return self.decode(utterance.slowed)
        return decoding

    def decoding(self, path: BestPath, utterance: Decodable) -> Decoding:
        return Decoding(self.words_on(path), self.graph.states[path.nodes].astype(np.intp), utterance, path, self)

    def new_search(self, scale: float) -> Search | BeamSearch:
        """For a stream of scores of that scale, which `advance` feeds to it."""
        if self._is_small:
            return Search(self.graph, self._arc_scores)
        return BeamSearch(self._successors, self._beam / scale, self._max_active)

    def advance(self, search: Search | BeamSearch, scores: np.ndarray) -> None:
        search.advance(scores if self._other_cost is None else _with_other(scores, self._other_cost))

    def best_sentences(self, utterance: Decodable, count: int) -> list[tuple[list[WordSpan], float]]:
        """Up to `count` different word sequences with their scores, from the best on."""
        paths = self._within_a_beam(utterance, count).finish_all()
        return [(self.words_on(path), path.score) for path in paths]

    def words_on(self, path: BestPath) -> list[WordSpan]:
        """Each word lasts until the next word or pause begins."""
        starts = np.flatnonzero(path.labels != NO_LABEL)
        spans = zip(path.labels[starts].tolist(), pairwise([*starts.tolist(), len(path.labels)]), strict=True)
        return [WordSpan(self._words[label], *span) for label, span in spans if label != PAUSE_LABEL]

    @cached_property
    def _usual_frames(self) -> dict[str, float]:
        """The expected length of each word."""
        expected = cache(self._topology.expected_frames)
        return {word: sum(map(expected, units[0])) for word, units in self._lexicon.items()}

    @cached_property
    def _successors(self) -> Successors:
        return Successors.of(self.graph, self._arc_scores)

    def _within_a_beam(self, utterance: Decodable, sentences: int) -> BeamSearch:
        """If the beam leaves too few paths to the end of the grammar, a wider one is tried."""
        for widening in _WIDENINGS:
            beam = widening * self._beam / utterance.model.scale
            max_active = widening * self._max_active * isqrt(sentences)
            search = self._fed(BeamSearch(self._successors, beam, max_active, sentences), utterance)
            if len(search.finish_all()) == sentences:
                break
        return search

    def _fed[AnySearch: (Search, BeamSearch)](self, search: AnySearch, utterance: Decodable) -> AnySearch:
        for chunk in utterance.chunks():
            self.advance(search, chunk)
        return search


def _with_other(scores: np.ndarray, cost: float) -> np.ndarray:
    """With a last column for OTHER. The sharper a model's scores are, the more it costs."""
    result = np.empty((len(scores), scores.shape[1] + 1), np.float32)
    _fill_with_other(scores, np.float32(cost), result)
    return result


@kernel
def _fill_with_other(scores: np.ndarray, cost: np.float32, result: np.ndarray) -> None:
    for t in range(len(scores)):
        best, total = scores[t, 0], np.float32(0)
        for state in range(scores.shape[1]):
            result[t, state] = score = scores[t, state]
            best, total = score if score > best else best, total + score
        result[t, -1] = best - max(cost, _OTHER_SHARE * (best - total / scores.shape[1]))
