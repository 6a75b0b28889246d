"""Grammars: which sequences of words may be said, and how likely each is."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from subspace_asr.base.errors import InputError

Arc = tuple[str, int, float]  # the word, the next state and the log-probability
NO_WORD = ""  # such arcs must form no cycle, and none may lead to state 0
OTHER = "<other>"  # anything that is not in the grammar; no transcript has such a word
MOST_ARCS = 300_000
_PRIOR_CACHE_SIZE = 4096


class Grammar(NamedTuple):
    """A weighted automaton over words. It starts in state 0, and may end in the states `finals`."""

    arcs: Sequence[Sequence[Arc]]  # from each state
    finals: Collection[int]
    long_pauses: bool = True  # whether `sil` may come between words, and not only at the ends

    @property
    def words(self) -> list[str]:
        return sorted({word for arcs in self.arcs for word, _, _ in arcs} - {NO_WORD})

    def weighted(self, weight: float, penalty: float) -> Grammar:
        """With `weight` times its log-probabilities, less a `penalty` for each word."""
        arcs = [[(word, to, weight * score - penalty * bool(word)) for word, to, score in own] for own in self.arcs]
        return self._replace(arcs=arcs)

    def repeated(self) -> Grammar:
        """Any number of its sentences. The first words' arcs are copied, so that no wordless cycle arises."""
        reached, best = [(0, 0.0)], dict[int, float]()
        for state, score in reached:  # the list grows as it is read
            if score > best.get(state, -math.inf):
                best[state] = score
                reached += [(to, score + more) for word, to, more in self.arcs[state] if word == NO_WORD]
        firsts = [(word, to, best[state] + x) for state in best for word, to, x in self.arcs[state] if word]
        arcs = [[*own, *(firsts if state in self.finals else ())] for state, own in enumerate(self.arcs)]
        return Grammar(arcs, {0, *self.finals})

    def among_others(self, penalty: float, *, repeated: bool) -> Grammar:
        """With OTHER before and after a sentence, or in its place. It never stands inside one.

        If `repeated`, another sentence may follow that.
        """
        if repeated and set(self.finals) == {0}:
            return self._replace(arcs=[[*self.arcs[0], (OTHER, 0, -penalty)], *self.arcs[1:]])
        end = len(self.arcs) + 1  # of a new start, the old states and a new end
        ways_out = [(NO_WORD, end, 0.0), (OTHER, 0 if repeated else end, -penalty)]
        arcs = [own + ways_out * (state in self.finals) for state, own in enumerate(self._arcs_after_a_new_start())]
        start = [(OTHER, 0, -penalty), (NO_WORD, 1, 0.0), (NO_WORD, end, 0.0)]
        return Grammar([start, *arcs, [] if repeated else [(OTHER, end, -penalty)]], [end])

    def sentence_lengths(self, words: Sequence[str]) -> list[int]:
        """The most sentences that `words` can be cut into, such as [1, 2] for "stop turn left". One, if none."""
        cuts: dict[int, list[int]] = {0: []}  # for the first so many words
        for start in (start for start in range(len(words)) if start in cuts):
            states = {0}
            for stop in range(start + 1, len(words) + 1):
                if not (states := self.after(words[stop - 1 : stop], states)):
                    break
                if not states.isdisjoint(self.finals) and len(cuts[start]) >= len(cuts.get(stop, ())):
                    cuts[stop] = [*cuts[start], stop - start]
        return cuts.get(len(words), [len(words)])

    def accepts(self, words: Sequence[str]) -> bool:
        """Return whether `words` are a whole sentence."""
        return not self.after(words, {0}).isdisjoint(self.finals)

    def after(self, words: Sequence[str], states: Iterable[int]) -> set[int]:
        """Where `words` lead from some `states`."""
        reached = self._closure(states)
        for word in words:
            reached = self._closure(to for state in reached for own, to, _ in self.arcs[state] if own == word)
        return reached

    def starting_also_at(self, states: Iterable[int]) -> Grammar:
        """Its sentences, and the rest of one that has come as far as some `states`."""
        start = [(NO_WORD, state + 1, 0.0) for state in sorted({0, *states})]
        return Grammar([start, *self._arcs_after_a_new_start()], {state + 1 for state in self.finals})

    def _arcs_after_a_new_start(self) -> list[list[Arc]]:
        return [[(word, to + 1, score) for word, to, score in own] for own in self.arcs]

    def _closure(self, states: Iterable[int], *, over_words: bool = False) -> set[int]:
        """With those that wordless arcs lead to, or any arcs."""
        reached = list(seen := set(states))
        for state in reached:  # the list grows as it is read
            reached += (new := {to for word, to, _ in self.arcs[state] if over_words or word == NO_WORD} - seen)
            seen |= new
        return seen

    @property
    def allows_a_sentence(self) -> bool:
        return not self._closure({0}, over_words=True).isdisjoint(self.finals)

    def with_length(self, length: int) -> Grammar:
        """Only its sentences of exactly `length` words, as for a PIN. A state is one of its own, and a count."""
        pairs, numbers, arcs, size = [(0, 0)], {(0, 0): 0}, [], 0
        for state, count in pairs:  # the list grows as it is read
            own: list[Arc] = []
            for word, target, score in self.arcs[state]:
                if (pair := (target, count + bool(word)))[1] <= length:
                    if pair not in numbers:
                        numbers[pair] = len(pairs)
                        pairs.append(pair)
                    own.append((word, numbers[pair], score))
            arcs.append(own)
            if (size := size + len(own)) > MOST_ARCS:
                raise InputError(f"With this length, the grammar has over {MOST_ARCS:,} arcs. Use fewer words.")
        return Grammar(arcs, {numbers[state, length] for state in self.finals if (state, length) in numbers})


class UniformPrior:
    """The probability of a word sequence, if all the words that `grammar` allows next are equally likely."""

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._start_states = frozenset(grammar.after([], {0}))
        self._get_log_word_count = lru_cache(_PRIOR_CACHE_SIZE)(self._compute_log_word_count)
        self._get_next_states = lru_cache(_PRIOR_CACHE_SIZE)(self._compute_next_states)

    def compute_log_probability(self, words: Sequence[str]) -> float:
        log_probability = 0.0
        states = self._start_states
        for word in words:
            log_probability -= self._get_log_word_count(states)
            states = self._get_next_states(states, word)
        return log_probability

    def _compute_log_word_count(self, states: frozenset[int]) -> float:
        words = {word for state in states for word, _, _ in self._grammar.arcs[state]} - {NO_WORD}
        return math.log(max(1, len(words)))

    def _compute_next_states(self, states: frozenset[int], word: str) -> frozenset[int]:
        """Where the grammar has no arc for `word`, a new sentence has begun after garbage."""
        return frozenset(self._grammar.after([word], states) or self._grammar.after([word], self._start_states))


def transcript(words: Sequence[str], *, long_pauses: bool = False) -> Grammar:
    """[sil] w₁ sp w₂ sp ... wₙ [sil]."""
    return Grammar([*([(word, n + 1, 0.0)] for n, word in enumerate(words)), []], [len(words)], long_pauses)


def word_loop(words: Iterable[str], insertion_penalty: float = 0.0) -> Grammar:
    """[sil] (word sp [sil])*: any words, or none."""
    return Grammar([[(word, 0, -insertion_penalty) for word in words]], [0])


def phrase_loop(phrases: Iterable[Sequence[str]]) -> Grammar:
    """Any of the phrases, one after another. Those that start alike share their first states."""
    arcs: list[list[Arc]] = [[]]
    after: dict[tuple[str, ...], int] = {(): 0}
    for phrase in dict.fromkeys(map(tuple, phrases)):
        for count in range(1, len(phrase)):
            if phrase[:count] not in after:
                after[phrase[:count]] = len(arcs)
                arcs[after[phrase[: count - 1]]].append((phrase[count - 1], len(arcs), 0.0))
                arcs.append([])
        arcs[after[phrase[:-1]]].append((phrase[-1], 0, 0.0))
    return Grammar(arcs, [0])
