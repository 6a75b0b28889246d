"""Grammars in the JSpeech Grammar Format (JSGF): alternatives, options, repeats, rules, weights and tags."""

import heapq
import math
import re
from collections.abc import Container, Sequence
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from subspace_asr.base.errors import InputError
from subspace_asr.base.settings import suggestion
from subspace_asr.data.utterances import as_words
from subspace_asr.search.grammar import MOST_ARCS, NO_WORD, Arc, Grammar

_SYNTAX = r"""
    start: (_HEADER | _NAMING | IMPORT | rule)*
    rule: [PUBLIC] RULE "=" choice ";"
    choice: sequence ("|" sequence)*
    sequence: [WEIGHT] item+
    ?item: WORDS | RULE | "(" choice ")" | "[" choice "]" -> option | item REPEAT -> repeat | item TAG -> tagged
    _HEADER: /#JSGF[^;\n]*;?/i
    _NAMING: /grammar\s+[^;<>=]+;/
    IMPORT: /import\s*<[^>]*>\s*;/
    PUBLIC: "public"
    RULE: /<[^<>\s]+>/
    WEIGHT: /\/ *(\d+\.?\d*|\.\d+)(e[+-]?\d+)?f? *\//i
    REPEAT: /[*+]/
    TAG: /\{(\\.|[^\\}])*\}/
    WORDS: /"(\\.|[^\\"\n])*"|[^\s;=|*+<>()\[\]{}\/"]+/
    %ignore /\s+|\/\/[^\n]*|\/\*(.|\n)*?\*\//
"""
_ANOTHER_SENTENCE = 1000.0  # a cost, so that words are one sentence if they can be
_TAG = "{"  # starts the label of an arc that is a tag; no word does
Rules = frozenset[str]


class Jsgf:
    """A parsed grammar. It allows the sentences of all its public rules."""

    def __init__(self, text: str, source: object) -> None:
        self.source, self._rules, self._public = source, dict[str, Tree](), list[Token]()
        try:
            statements: list[Any] = _parser().parse(text).children
        except UnexpectedInput as error:
            found = str(error.token) if isinstance(error, UnexpectedToken) else text[error.pos_in_stream or 0]
            what = f"'{found}' cannot stand here" if found else "it ends too soon"
            hint = "A rule looks like: public <name> = yes | no [thanks]; Check the brackets, and the ';' before it."
            raise InputError(f"{source}:{max(error.line, 1)}: {what}. {hint}") from None
        for statement in statements:
            if isinstance(statement, Token):
                raise self._fault(statement, "imports are not supported. Copy those rules into this file.")
            public, name, choice = statement.children
            if self._rules.setdefault(name, choice) is not choice:
                raise self._fault(name, f"the rule {name} is there twice. Rename or remove one.")
            self._public += [name] * bool(public)
        if not self._public:
            raise InputError(f"{source}:1: no rule is public. Write 'public' before the one that is a whole sentence.")
        automaton = self._automaton(with_tags=False)
        self.lines = automaton.lines  # where each word first stands
        self.grammar = _without_wordless_cycles(automaton.arcs)

    def tags(self, words: Sequence[str]) -> list[str]:
        """Those along the likeliest way to say `words` as one sentence or several, in order."""
        return self.find_tags([(word,) for word in words])

    def find_tags(self, choices: Sequence[Container[str]]) -> list[str]:
        """Return the tags of the likeliest word sequence that takes one word from each of `choices`."""
        queue: list[tuple[float, int, int, tuple[str, ...]]] = [(0.0, 0, 0, ())]
        seen = set()
        while queue:
            cost, state, count, tags = heapq.heappop(queue)
            if (state, count) == (1, len(choices)):
                return list(tags)
            if (state, count) not in seen:
                seen.add((state, count))
                again = [(NO_WORD, 0, -_ANOTHER_SENTENCE)] * (state == 1)
                for label, target, score in [*self._tagged_arcs[state], *again]:
                    if label == NO_WORD or label.startswith(_TAG):
                        heapq.heappush(queue, (cost - score, target, count, (*tags, label[1:]) if label else tags))
                    elif count < len(choices) and label in choices[count]:
                        heapq.heappush(queue, (cost - score, target, count + 1, tags))
        return []

    @cached_property
    def _tagged_arcs(self) -> list[list[Arc]]:
        return self._automaton(with_tags=True).arcs

    def _automaton(self, with_tags: bool) -> _Automaton:
        automaton = _Automaton(self, with_tags)
        try:
            for name in self._public:
                automaton.add(name, 0, 1, 0.0, frozenset(), frozenset())
        except RecursionError:
            raise self._fault(name, "its rules nest too deeply. Write a repeat with * or +.") from None
        return automaton

    def _fault(self, token: Token, message: str) -> InputError:
        return InputError(f"{self.source}:{token.line}: {message}")


@cache
def _parser() -> Lark:
    return Lark(_SYNTAX, parser="lalr")


class _Automaton:
    """Thompson's construction, from state 0 to state 1."""

    def __init__(self, jsgf: Jsgf, with_tags: bool) -> None:
        self._jsgf, self._with_tags, self._steps = jsgf, with_tags, 0
        self.arcs: list[list[Arc]] = [[], []]
        self.lines: dict[str, int | None] = {}
        self._active: dict[str, tuple[int, int]] = {}  # the entry and the exit of each rule that is being expanded
        self._prefixes: dict[tuple[int, str, float], int] = {}  # phrases that start alike share states

    def add(self, item: Any, start: int, end: int, score: float, first_of: Rules, last_of: Rules) -> None:
        """Let `item` lead from `start` to `end`. It is the first thing in some active rules, and the last in some."""
        self._steps += 1
        if self._steps > MOST_ARCS:
            cause = f"it expands to more than {MOST_ARCS:,} words and rules. Write a repeat with * or +, or allow less."
            raise self._jsgf._fault(self._jsgf._public[0], cause)
        kind = item.type if isinstance(item, Token) else item.data
        if kind == "WORDS":
            *leading, last = self._words_of(item) or [NO_WORD]
            for word in leading:
                start, score = self._after(start, word, score), 0.0
            self.arcs[start].append((last, end, score))
        elif kind == "RULE":
            self._add_rule(item, start, end, score, first_of, last_of)
        elif kind == "choice":
            for sequence, log_weight in self._weighted(item.children):
                self._add_sequence(sequence.children[1:], start, end, score + log_weight, first_of, last_of)
        elif kind == "option":
            self.arcs[start].append((NO_WORD, end, score))
            self.add(item.children[0], start, end, score, first_of, last_of)
        elif kind == "repeat":
            loop, (body, sign) = self._state(), item.children
            if sign == "+":
                self.add(body, start, loop, score, frozenset(), frozenset())
            else:
                self.arcs[start].append((NO_WORD, loop, score))
            self.add(body, loop, loop, 0.0, frozenset(), frozenset())
            self.arcs[loop].append((NO_WORD, end, 0.0))
        else:
            body, tag = item.children
            self.add(body, start, middle := self._state() if self._with_tags else end, score, first_of, last_of)
            if self._with_tags:
                self.arcs[middle].append((_TAG + re.sub(r"\\(.)", r"\1", tag[1:-1]).strip(), end, 0.0))

    def _add_sequence(
        self, items: list[Any], start: int, end: int, score: float, first_of: Rules, last_of: Rules
    ) -> None:
        for item in items[:-1]:
            if isinstance(item, Token) and item.type == "WORDS" and len(words := self._words_of(item)) == 1:
                middle, self._steps = self._after(start, words[0], score), self._steps + 1
            else:
                self.add(item, start, middle := self._state(), score, first_of, frozenset())
            start, score, first_of = middle, 0.0, frozenset()
        self.add(items[-1], start, end, score, first_of, last_of)

    def _add_rule(self, token: Token, start: int, end: int, score: float, first_of: Rules, last_of: Rules) -> None:
        """A rule may begin or end with itself, which is a loop. Anywhere else it would need a stack."""
        rules = self._jsgf._rules
        name = token if token in rules else f"<{token[1:].rpartition('.')[2]}"  # it may name its grammar first
        if name in ("<NULL>", "<VOID>"):
            self.arcs[start] += [(NO_WORD, end, score)] * (name == "<NULL>")
        elif name not in rules:
            raise self._jsgf._fault(token, f"there is no rule {token}. {suggestion(token, list(rules)[:20])}")
        elif name in last_of:
            self.arcs[start].append((NO_WORD, self._active[name][0], score))
        elif name in first_of:
            self.arcs[self._active[name][1]].append((NO_WORD, end, score))
        elif name in self._active:
            cause = (
                f"{name} refers to itself in its middle, which no finite graph can hold. Write a repeat with * or +."
            )
            raise self._jsgf._fault(token, cause)
        else:
            entry, exit = self._active[name] = self._state(), self._state()
            self.arcs[start].append((NO_WORD, entry, score))
            self.arcs[exit].append((NO_WORD, end, 0.0))
            if name in self._self_referring:  # its own loop could come between an outer rule's start and this place
                first_of = last_of = frozenset()
            self.add(rules[name], entry, exit, 0.0, first_of | {name}, last_of | {name})
            del self._active[name]

    @cached_property
    def _self_referring(self) -> set[str]:
        return {name for name, rule in self._jsgf._rules.items() if name in rule.scan_values(bool)}

    def _weighted(self, sequences: list[Any]) -> list[tuple[Any, float]]:
        """Each alternative that can be said, and its log-probability beside the likeliest."""
        if not (given := [sequence.children[0] for sequence in sequences if sequence.children[0]]):
            return [(sequence, 0.0) for sequence in sequences]
        weights = [float(token.strip("/fF ")) for token in given]
        if len(given) < len(sequences) or not 0 < max(weights) < math.inf:
            raise self._jsgf._fault(given[0], "give a weight to every alternative or to none, and one above 0.")
        return [(each, math.log(x) - math.log(max(weights))) for each, x in zip(sequences, weights, strict=True) if x]

    def _words_of(self, token: Token) -> tuple[str, ...]:
        if token.endswith("?"):
            raise self._jsgf._fault(
                token, f"'?' has no meaning in JSGF. For an optional word, write [{token.rstrip('?')}]."
            )
        words = as_words(token)
        for word in words:
            self.lines.setdefault(word, token.line)
        return words

    def _after(self, state: int, word: str, score: float) -> int:
        if (state, word, score) not in self._prefixes:
            self._prefixes[state, word, score] = target = self._state()
            self.arcs[state].append((word, target, score))
        return self._prefixes[state, word, score]

    def _state(self) -> int:
        self.arcs.append([])
        return len(self.arcs) - 1


def _without_wordless_cycles(arcs: list[list[Arc]]) -> Grammar:
    """States on such a cycle, as `[word]*` makes one, allow the same sentences. So they become one."""
    wordless = [(state, to) for state, own in enumerate(arcs) for word, to, _ in own if word == NO_WORD]
    sorter, merged = TopologicalSorter[int](), list(range(len(arcs)))
    for pair in wordless:
        sorter.add(*pair)
    try:
        sorter.prepare()
    except CycleError:
        from scipy.sparse import coo_array, csgraph  # slow to import, and seldom needed

        matrix = coo_array(([1] * len(wordless), tuple(zip(*wordless, strict=True))), (len(arcs),) * 2)
        firsts: dict[int, int] = {}
        components = csgraph.connected_components(matrix, connection="strong")[1].tolist()
        merged = [firsts.setdefault(component, state) for state, component in enumerate(components)]
    joined: list[dict[Arc, None]] = [{} for _ in arcs]
    for state, own in zip(merged, arcs, strict=True):
        joined[state] |= {(word, merged[to], score): None for word, to, score in own if word or merged[to] != state}
    return Grammar(list(map(list, joined)), [1])
