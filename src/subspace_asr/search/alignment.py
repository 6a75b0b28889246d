"""Forced alignment: where each word of a transcript lies, and each of its phones."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from subspace_asr.search.decoder import Decodable, Decoder
from subspace_asr.search.dictionary import Phones
from subspace_asr.search.grammar import transcript
from subspace_asr.search.inventory import Inventory


class AlignedWord(NamedTuple):
    """A word, and the frame at which each of its states starts. A model of whole words gives no phones."""

    word: str
    phones: Phones
    bounds: np.ndarray  # (states + 1,); a state that was skipped lasts no frame

    @property
    def phone_bounds(self) -> np.ndarray:
        """(phones + 1,)."""
        return self.bounds[:: (len(self.bounds) - 1) // (len(self.phones) or 1)]

    def in_states(self, states: int) -> AlignedWord:
        """With so many states for each phone, or for the whole word, in place of the model's own."""
        places = np.linspace(0, len(self.bounds) - 1, states * (len(self.phones) or 1) + 1)
        return self._replace(bounds=np.interp(places, np.arange(len(self.bounds)), self.bounds).round().astype(int))


class Aligner:
    """Aligns any transcript of the given words. Threads may share one."""

    def __init__(self, models: Inventory, words: Sequence[str]) -> None:
        self._topology, spelling = models.topology, models.spelling
        self._lexicon = spelling.lexicon(words) if spelling else models.lexicon_for(words)
        self._phones = spelling.pronunciations(words) if spelling else {word: [()] for word in words}

    def __call__(self, words: Sequence[str], utterance: Decodable) -> list[AlignedWord]:
        """Nothing, if the utterance is too short for its words."""
        topology, lexicon = self._topology, {word: self._lexicon[word] for word in words}
        decoding = Decoder(topology, lexicon, transcript(words, long_pauses=True)).decode(utterance)
        aligned = []
        for word, start, stop in decoding.words:
            nodes, spellings = decoding.path.nodes[start:stop], lexicon[word]
            states = [[state for unit in units for state in topology.states[unit]] for units in spellings]
            places, visited = nodes - nodes[0], decoding.states[start:stop]
            fitting = (len(own) == places[-1] + 1 and np.array_equal(np.take(own, places), visited) for own in states)
            chosen = next((number for number, fits in enumerate(fitting) if fits), 0)
            bounds = start + np.searchsorted(places, np.arange(len(states[chosen]) + 1))
            aligned.append(AlignedWord(word, self._phones[word][chosen], bounds))
        return aligned


def phone_spans(word: AlignedWord) -> list[tuple[str, int, int]]:
    """Each phone, from its first frame up to its stop."""
    return [(phone, *span) for phone, span in zip(word.phones, pairwise(word.phone_bounds.tolist()), strict=False)]
