"""English number words as digits: "four seven two" is 472, and "nineteen sixty five" is 1965."""

from collections.abc import Container, Iterator, Sequence
from itertools import groupby

_SMALL = "zero one two three four five six seven eight nine ten "
_SMALL += "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: n for n, word in enumerate(_SMALL.split())} | {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_VALUES |= {f"{tens}-{unit}": _VALUES[tens] + _VALUES[unit] for tens in _TENS.split() for unit in _SMALL.split()[1:10]}
_VALUES["oh"] = 0
_SCALES = {"hundred": 100, "thousand": 1000, "million": 1_000_000}
_REPEATS = {"double": 2, "triple": 3}
ZERO_WORDS = ("zero", "oh")
NONZERO_DIGITS = tuple(_SMALL.split()[1:10])
COMPOUND_NUMBER_WORDS = (*_SMALL.split()[10:], *_TENS.split(), "hundred", "thousand", *_REPEATS)


def as_text(words: Sequence[str], numerals: bool) -> str:
    return with_numerals(words) if numerals else " ".join(words)


def with_numerals(words: Sequence[str]) -> str:
    """The text, with each run of number words as one numeral."""
    return " ".join(text for text, _, _ in numeral_spans(words))


def expand_numerals(tokens: Sequence[str], vocabulary: Container[str]) -> list[tuple[str, ...]]:
    """Return the possible words of each position. A numeral outside `vocabulary` has a position for each digit."""
    digit_words = [ZERO_WORDS, *((digit,) for digit in NONZERO_DIGITS)]
    choices: list[tuple[str, ...]] = []
    for token in tokens:
        if token.isdecimal() and token not in vocabulary:
            choices += [digit_words[int(digit)] for digit in token]
        else:
            choices.append((token,))
    return choices


def numeral_spans(words: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Each numeral or other word, and the places of its first word and of the one after its last."""
    for is_number, run in groupby(range(len(words)), lambda place: _is_in_a_number(words, place)):
        places = list(run)
        if is_number:
            yield _digits([words[place] for place in places]), places[0], places[-1] + 1
        else:
            yield from ((words[place], place, place + 1) for place in places)


def _is_in_a_number(words: Sequence[str], place: int) -> bool:
    before, word, after = words[place - 1] if place else "", words[place], "".join(words[place + 1 : place + 2])
    if word == "oh":  # else it is an exclamation
        return len(words) == 1 or before in _VALUES or before in _REPEATS or after in _VALUES or after in _REPEATS
    if word == "and":
        return before in _SCALES and _VALUES.get(after, 0) > 0
    return word in _VALUES or word in _SCALES or (word in _REPEATS and _VALUES.get(after, 10) < 10)


def _digits(words: Sequence[str]) -> str:
    """A word joins the number before it if that has room for it, as "twenty" has for "one", and else starts another."""
    numbers: list[int] = []
    room, repeats = 0, 1
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word in _SCALES:
            scale = _SCALES[word]
            if not numbers or not (low := numbers[-1] % scale):
                numbers.append(1)
            elif numbers[-1] % (1000 if scale == 100 else 1000 * scale) >= scale:  # "two hundred, three hundred"
                numbers[-1:] = numbers[-1] - low, low
            numbers[-1] += numbers[-1] % scale * (scale - 1)
            room = scale
        elif word in _REPEATS:
            room, repeats = 0, _REPEATS[word]
        elif word in _VALUES:
            value = _VALUES[word]
            is_dialled = before == "hundred" and max(value, _VALUES.get(after, 10)) < 10  # "eight hundred five five"
            if 0 < value < room and not is_dialled:
                numbers[-1] += value
            else:
                numbers += [value] * repeats
            room, repeats = 10 * (word in _TENS.split()), 1
    return "".join(map(str, numbers))
