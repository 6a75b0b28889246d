"""What every kind of acoustic model has beside its scores, and how that is stored."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from subspace_asr.base.errors import InputError, some_of
from subspace_asr.base.settings import parse
from subspace_asr.base.storage import as_array, as_text, require
from subspace_asr.search.dictionary import Dictionary
from subspace_asr.search.spelling import Spelling, Tying
from subspace_asr.search.topology import FIRST_UNIT, Lexicon, Topology


@dataclass(frozen=True)
class Inventory:
    """The vocabulary, its units and their transitions. A model of phones can spell other words too."""

    lexicon: Lexicon
    topology: Topology
    spelling: Spelling | None = field(default=None, kw_only=True)

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(self.lexicon)

    def lexicon_for(self, words: Iterable[str]) -> Lexicon:
        """The units of just these words, or an InputError that says how to add the missing ones."""
        new = [word for word in words if word not in self.lexicon] if (words := list(words)) else []
        if new and not self.spelling:
            raise InputError(
                f"The model does not know {some_of([repr(word) for word in new])}. Train it with recordings of each, "
                f"or choose from its words: {some_of(self.words)}."
            )
        spelt = self.spelling.lexicon(new) if self.spelling and new else {}
        return {word: self.lexicon.get(word) or spelt[word] for word in words}

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays, for storage."""
        spellings = [(number, units) for number, own in enumerate(self.lexicon.values()) for units in own]
        arrays = {
            "words": np.array(self.words),
            "pronunciations": np.array([(number, len(units)) for number, units in spellings], np.int32),
            "units": np.fromiter(chain.from_iterable(units for _, units in spellings), np.int32),
            "transition_sizes": np.array(self.topology.sizes),
            "transitions": self.topology.probabilities[:-1],
        }
        if self.spelling:
            dictionary, tying = self.spelling.dictionary, self.spelling.tying
            arrays |= {"dictionary": as_array(dictionary.text()), "english": np.array(dictionary.english)}
            arrays |= {name: np.array(getattr(tying, name)) for name in ("phones", "roots", "branches", "questions")}
        return arrays


def inventory_fields(arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """The fields of an `Inventory`, from what `to_arrays` gave. It is checked, since kernels trust their indices."""
    topology = Topology.from_probabilities(arrays["transitions"].astype(float), arrays["transition_sizes"].tolist())
    require(topology.sizes == [len(states) + 2 for states in topology.states], "its transitions do not fit together")
    require(topology.is_proper(), "its transitions are not all proper")
    words, (owners, lengths) = parse(arrays["words"].tolist(), list[str]), _integers(arrays["pronunciations"]).T
    units, lexicon = _integers(arrays["units"]), dict[str, list[list[int]]]()
    require(units.shape == (lengths.sum(),) and lengths.min() > 0, "its pronunciations do not fit together")
    require(FIRST_UNIT <= units.min() <= units.max() < len(topology.sizes), "its words have unknown units")
    for owner, own in zip(owners.tolist(), np.split(units, np.cumsum(lengths)[:-1]), strict=True):
        lexicon.setdefault(words[owner], []).append(own.tolist())
    require(list(lexicon) == words and all(words), "its words do not fit their pronunciations")
    spelling = _spelling(arrays, len(topology.sizes) - FIRST_UNIT) if "phones" in arrays else None
    return {"lexicon": lexicon, "topology": topology, "spelling": spelling}


def _spelling(arrays: Mapping[str, np.ndarray], leaves: int) -> Spelling:
    phones, questions = parse(arrays["phones"].tolist(), list[str]), arrays["questions"].astype(bool)
    tying = Tying(phones, _integers(arrays["roots"]), _integers(arrays["branches"]), questions)
    count, children = len(tying.branches), tying.branches[:, 1:]
    fits = (
        (tying.roots.ndim, len(tying.roots), children.shape, questions.shape)
        == (2, len(phones), (count, 2), (count, len(phones) + 1))
        and np.array_equal(np.sort(np.r_[tying.roots.ravel(), children.ravel()]), np.arange(-leaves, count))
        and np.all((children < 0) | (children > np.arange(count)[:, None]))
        and np.isin(tying.branches[:, 0], (0, 2)).all()
    )
    require(fits, "its trees do not fit together")
    entries: dict[str, list[tuple[str, ...]]] = {}
    for word, first, *rest in map(str.split, as_text(arrays["dictionary"]).splitlines()):
        entries.setdefault(word, []).append((first, *rest))
    return Spelling(Dictionary(entries, bool(arrays["english"])), tying)


def _integers(array: np.ndarray) -> np.ndarray:
    return array.astype(np.int64, casting="safe")
