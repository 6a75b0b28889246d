"""N-gram language models: estimated from text, or read from an ARPA file."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from subspace_asr.base.errors import InputError
from subspace_asr.data.tables import read_text
from subspace_asr.data.utterances import as_words
from subspace_asr.search.grammar import MOST_ARCS, NO_WORD, Arc, Grammar

Words = tuple[str, ...]
START, END = "<s>", "</s>"
_LOG_TEN, _NEVER = math.log(10), -99 * math.log(10)
_LEAST_DISCOUNT, _MOST_DISCOUNT = 0.1, 0.9  # a tiny text gives estimates of 0 or 1


@dataclass(frozen=True)
class NGram:
    """P(w | h) is that of the n-gram hw if there is one, and else backoff(h) P(w | h without its first word)."""

    log_probabilities: Mapping[Words, float]  # natural logarithms
    log_backoffs: Mapping[Words, float]

    @classmethod
    def estimate(cls, sentences: Iterable[Sequence[str]], order: int, vocabulary: Iterable[str] = ()) -> NGram:
        """Interpolated Kneser-Ney: P(w | h) = (c(hw) - D)⁺ / c(h) + D N(h·) / c(h) P(w | h').

        D = n₁ / (n₁ + 2 n₂), from the n-grams seen once and twice.
        Below the highest order, c counts the different words before an n-gram. `vocabulary` adds unseen words.
        """
        counts: list[Counter[Words]] = [Counter() for _ in range(order + 1)]  # by length
        for words in ((START, *sentence, END) for sentence in sentences):
            for stop in range(2, len(words) + 1):
                counts[min(stop, order)][words[max(0, stop - order) : stop]] += 1
        for length in range(order, 1, -1):
            counts[length - 1].update(gram[1:] for gram in counts[length])
        counts[1].update(dict.fromkeys(((word,) for word in vocabulary), 0))
        probabilities, backoffs = dict[Words, float]({(): 1 / len(counts[1])}), dict[Words, float]()
        for own in counts[1:]:
            totals, kinds, often = Counter[Words](), Counter[Words](), Counter(own.values())
            for gram, count in own.items():
                totals[gram[:-1]] += count
                kinds[gram[:-1]] += count > 0
            discount = min(max(often[1] / (often[1] + 2 * often[2] or 1), _LEAST_DISCOUNT), _MOST_DISCOUNT)
            backoffs |= {history: discount * kinds[history] / total for history, total in totals.items()}
            for gram, count in own.items():
                seen = max(count - discount, 0) / totals[gram[:-1]]
                probabilities[gram] = seen + backoffs[gram[:-1]] * probabilities[gram[1:]]
        logs = ({gram: math.log(value) for gram, value in each.items() if gram} for each in (probabilities, backoffs))
        return cls({(START,): _NEVER, **next(logs)}, next(logs))

    @classmethod
    def read(cls, path: Path) -> NGram:
        """An ARPA file."""
        if path.suffix.lower() in (".bin", ".dmp", ".binary", ".klm"):
            raise InputError(f"{path}: a binary language model cannot be read. Convert it to ARPA with its own tools.")
        return cls.from_arpa(read_text(path), path)

    @classmethod
    def from_arpa(cls, text: str, source: object) -> NGram:
        """Words get the usual spelling, and of n-grams that then agree, the likeliest stays. <unk> is left out."""
        probabilities, backoffs, order, lines = dict[Words, float](), dict[Words, float](), 0, text.split("\n")
        if len(lines) > 2 * MOST_ARCS:
            raise InputError(f"{source}: it has more than {MOST_ARCS:,} n-grams. Prune it, or use a lower order.")
        spelt: dict[str, Words] = {START: (START,), END: (END,), START.upper(): (START,), END.upper(): (END,)}
        first = max((n for n, line in enumerate(lines) if line.strip() == "\\data\\"), default=0)  # after any preamble
        for number, line in enumerate(map(str.strip, lines[first:]), first + 1):
            if line == "\\end\\" and any(len(gram) == 1 for gram in probabilities):
                return cls(probabilities, backoffs)
            if heading := re.fullmatch(r"\\(\d)-grams:", line):
                order = int(heading[1])
            elif order and (fields := line.split()):
                try:
                    probability, backoff = (_LOG_TEN * float(x) for x in (fields[0], *(fields[order + 1 :] or ["0"])))
                except ValueError:
                    probability = backoff = math.nan
                if len(fields) <= order or not (probability < 0.01 and backoff < math.inf):
                    raise InputError(
                        f"{source}:{number}: not a log-probability, {order} word(s) and a backoff. Correct it."
                    )
                words = [spelt.get(word) or spelt.setdefault(word, as_words(word)) for word in fields[1 : order + 1]]
                gram, probability = sum(words, ()), max(probability, _NEVER)
                if all(len(each) == 1 for each in words) and probability > probabilities.get(gram, -math.inf):
                    probabilities[gram] = probability
                    backoffs |= {gram: max(backoff, _NEVER)} if backoff else {}
        raise InputError(f"{source}: not a whole ARPA file, from \\data\\ to \\end\\. Copy it again.")

    def to_arpa(self) -> str:
        sections = defaultdict(list)
        for gram, log in sorted(self.log_probabilities.items()):
            backoff = f"\t{self.log_backoffs[gram] / _LOG_TEN:.7f}" if gram in self.log_backoffs else ""
            sections[len(gram)].append(f"{log / _LOG_TEN:.7f}\t{' '.join(gram)}{backoff}\n")
        counts = "".join(f"ngram {order}={len(sections[order])}\n" for order in sorted(sections))
        grams = "".join(f"\n\\{order}-grams:\n{''.join(sections[order])}" for order in sorted(sections))
        return f"\\data\\\n{counts}{grams}\n\\end\\\n"

    @property
    def words(self) -> list[str]:
        return sorted({gram[0] for gram in self.log_probabilities if len(gram) == 1} - {START, END})

    def log_probability(self, history: Words, word: str) -> float:
        """log P(word | history)."""
        if (known := self.log_probabilities.get((*history, word))) is not None or not history:
            return _NEVER if known is None else known
        return self.log_backoffs.get(history, 0.0) + self.log_probability(history[1:], word)

    def grammar(self, known: Container[str]) -> Grammar:
        """A state for each history, over the `known` words. Backing off is an arc without a word, as in Kaldi."""
        grams = {
            gram: log
            for gram, log in self.log_probabilities.items()
            if gram[-1] != START and all(word in known or word in (START, END) for word in gram)
        }
        histories = dict.fromkeys([(START,), (), *(gram[:-1] for gram in grams)])
        states = {history: number for number, history in enumerate(histories)}

        def state_after(words: Words) -> tuple[int, float]:
            """The longest history that has a state, and what backing off to it costs."""
            if words in states:
                return states[words], 0.0
            state, cost = state_after(words[1:])
            return state, cost + self.log_backoffs.get(words, 0.0)

        arcs: list[list[Arc]] = [[] for _ in range(len(states) + 1)]  # the last state is the final one
        for gram, log in {(END,): 0.0, **grams}.items():
            target, cost = (len(states), 0.0) if gram[-1] == END else state_after(gram)
            arcs[states[gram[:-1]]].append((NO_WORD if gram[-1] == END else gram[-1], target, log + cost))
        for history in filter(None, states):
            target, cost = state_after(history[1:]) if START not in history[1:] else (states[()], 0.0)
            arcs[states[history]].append((NO_WORD, target, cost + self.log_backoffs.get(history, 0.0)))
        return Grammar(arcs, [len(states)])
