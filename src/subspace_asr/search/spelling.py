"""From words to units, for models of phones: a dictionary, and the decision trees that tie states."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from subspace_asr.base.errors import InputError
from subspace_asr.search.dictionary import Dictionary, Phones
from subspace_asr.search.topology import FIRST_UNIT, Lexicon

Context = tuple[int, int, int]  # the phone before, the phone itself and the one after; len(phones) is the word's edge
# A small English corpus may never hold these phones. The nearest that it does hold stand in.
_STAND_INS = {"ZH": "SH", "SH": "CH", "NG": "N", "OY": "AO IY", "UH": "UW", "DH": "D", "AW": "AA UW", "JH": "CH"}


@dataclass(frozen=True)
class Tying:
    """A tree for each state of each phone. Its leaves are the tied states, each a unit of its own.

    In `roots` and `branches`, a number n ≥ 0 is a branch, and n < 0 the leaf -1 - n.
    """

    phones: Sequence[str]
    roots: np.ndarray  # (phones, states of a phone)
    branches: np.ndarray  # (branches, 3): the neighbour that it asks about, 0 or 2, and where yes and no lead
    questions: np.ndarray  # (branches, phones + 1): for which neighbours the answer is yes

    @classmethod
    def without_context(cls, phones: Sequence[str], states: int) -> Tying:
        roots = -1 - np.arange(len(phones) * states).reshape(-1, states)
        return cls(phones, roots, np.empty((0, 3), int), np.empty((0, len(phones) + 1), bool))

    @property
    def leaves(self) -> int:
        return self.roots.size + len(self.branches)

    def contexts(self, phones: Phones) -> Iterator[Context]:
        numbers = [len(self.phones), *map(self._numbers.__getitem__, phones), len(self.phones)]
        return zip(numbers, numbers[1:], numbers[2:], strict=False)

    def units(self, context: Context) -> list[int]:
        """Those of a phone's states."""
        if context not in self._units:
            self._units[context] = [FIRST_UNIT + self._leaf(root, context) for root in self.roots[context[1]].tolist()]
        return self._units[context]

    def spell(self, phones: Phones) -> list[int]:
        """The units of a word."""
        return [unit for context in self.contexts(phones) for unit in self.units(context)]

    def sayable(self, phones: Phones) -> Phones:
        """With stand-ins for the phones that training never heard, where there are some."""
        parts = (
            (phone,)
            if phone in self._numbers or phone not in _STAND_INS
            else self.sayable(tuple(_STAND_INS[phone].split()))
            for phone in phones
        )
        return sum(parts, ())

    def _leaf(self, node: int, context: Context) -> int:
        while node >= 0:
            side, yes, no = self.branches[node].tolist()
            node = yes if self.questions[node, context[side]] else no
        return -1 - node

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {phone: number for number, phone in enumerate(self.phones)}

    @cached_property
    def _units(self) -> dict[Context, list[int]]:
        return {}


@dataclass(frozen=True)
class Spelling:
    """All that it takes to model a word that was never recorded."""

    dictionary: Dictionary
    tying: Tying

    def pronunciations(self, words: Iterable[str]) -> dict[str, list[Phones]]:
        """Each word's, in the model's phones."""
        result, known = {}, set(self.tying.phones)
        for word, own in self.dictionary.pronunciations(words).items():
            result[word] = [
                phones for phones in dict.fromkeys(map(self.tying.sayable, own)) if known.issuperset(phones)
            ]
            if not result[word]:
                raise InputError(
                    f"'{word}' has the phone {min(set(self.tying.sayable(own[0])) - known)}, which training "
                    f"never heard. Use --lexicon to spell it with these: {' '.join(self.tying.phones)}"
                )
        return result

    def sayable_words(self, words: Iterable[str]) -> list[str]:
        """Those for which `lexicon` would raise no fault."""
        found, known = self.dictionary.found(words), set(self.tying.phones)
        return [word for word, own in found.items() if any(known.issuperset(self.tying.sayable(each)) for each in own)]

    def lexicon(self, words: Iterable[str]) -> Lexicon:
        """The units of each word, for each of its `pronunciations` in turn."""
        return {word: list(map(self.tying.spell, own)) for word, own in self.pronunciations(words).items()}
