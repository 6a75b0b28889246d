"""The model english beside pocketsphinx and Whisper, on a sample of the test trials of a run of its recipe.

example, in the checkout:
  python -m benchmarks.english work/english
"""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.machine import description
from subspace_asr import Recognizer
from subspace_asr.base.parallel import one_blas_thread
from subspace_asr.data.corpus import DIGITS
from subspace_asr.data.utterances import as_words
from subspace_asr.examples import with_whisper
from subspace_asr.report.document import Table
from subspace_asr.report.markdown import markdown_table
from subspace_asr.scoring.alignment import count_errors, summed

sys.path.append(str(Path(__file__).parent.parent / "local" / "english"))
from trials import Trial, Trials

__all__ = ["NUMBERS", "PIN", "RATE", "Trial", "Trials", "sphinx_decoder"]
RATE, PIN = 16_000, 4  # the peers' own rate; english hears the telephone band of the same audio
NUMBERS = (*DIGITS, "oh")
SOUNDING_ALIKE = {
    "o": "oh",
    "won": "one",
    "to": "two",
    "too": "two",
    "for": "four",
    "ate": "eight",
    "know": "no",
    "write": "right",
}
Side = Callable[[np.ndarray, tuple[str, ...], int | None], Sequence[str]]  # from samples, a vocabulary and a length


def ours(*, reject: bool) -> Side:
    model = cache(lambda words: Recognizer.load("english", words=words))
    return lambda samples, words, length: model(words).transcribe(samples, RATE, length=length, reject=reject).split()


@cache
def sphinx_decoder(words: tuple[str, ...], length: int | None) -> Any:
    """Without `words`, it has its general language model. `wip` is from dev."""
    from pocketsphinx import Decoder

    if not words:
        return Decoder(loglevel="FATAL")
    made, choice = Decoder(lm=None, wip=0.01, loglevel="FATAL"), f"({' | '.join(words)})"
    made.add_jsgf_string(
        "task", f"#JSGF V1.0; grammar task; public <s> = {choice * length if length else choice + '*'};"
    )
    made.activate_search("task")
    return made


def sphinx(*, with_grammar: bool) -> Side:
    """A grammar is its best for accuracy, and its general language model its best for rejection."""

    def heard(samples: np.ndarray, words: tuple[str, ...], length: int | None) -> Sequence[str]:
        own = sphinx_decoder(words, length) if with_grammar else sphinx_decoder((), None)
        own.start_utt()
        own.process_raw((32767 * samples / max(1, np.abs(samples).max())).astype("<i2").tobytes(), full_utt=True)
        own.end_utt()
        return within(own.hyp().hypstr if own.hyp() else "", words, length)

    return heard


def whisper(name: str) -> Side:
    """It is told the language. On dev it does better with its numerals spelt out than with them forbidden."""
    import torch

    torch.set_num_threads(1)
    return lambda samples, words, length: within(with_whisper.transcribe([samples], RATE, name)[0], words, length)


def within(text: str, words: Sequence[str], length: int | None) -> list[str]:
    """The words of the vocabulary in a free transcript. If most of it is in the vocabulary, homophones count too."""
    said = as_words(re.sub(r"\d", lambda digit: f" {DIGITS[int(digit[0])]} ", text).replace("-", " "))
    alike = [word for word in (SOUNDING_ALIKE.get(word, word) for word in said) if word in words]
    found = alike if 2 * len(alike) > len(said) else [word for word in said if word in words]
    return found if not length or len(found) == len(said) == length else []


def with_zeros(words: Sequence[str]) -> list[str]:
    """A numeral does not tell "oh" from "zero", so no side has to."""
    return ["zero" if word == "oh" else word for word in words]


def figures(side: Side, trials: Trials, scale: float) -> Iterator[tuple[str, str]]:
    """The name and the value of each."""

    def some(own: Sequence[Trial], count: int) -> list[Trial]:
        return [
            own[number] for number in np.random.default_rng(0).permutation(len(own))[: max(1, round(scale * count))]
        ]

    def accuracy(own: Sequence[Trial], words: tuple[str, ...] = NUMBERS) -> str:
        pairs = ((said, side(samples, words, None)) for said, samples in own)
        return f"{summed(count_errors(*map(with_zeros, pair)) for pair in pairs).accuracy:.1f}"

    def fired(own: Sequence[Trial], length: int | None = None) -> str:
        return f"{sum(bool(side(each.samples, NUMBERS, length)) for each in own)} of {len(own)}"

    strings, commands = some(trials.strings, 100), some(trials.commands, 100)
    side(strings[0].samples, NUMBERS, None)
    start = time.process_time()
    yield "AN4's digit strings, %", accuracy(strings)
    speed = sum(len(each.samples) for each in strings) / RATE / (time.process_time() - start)
    yield "The same in rooms", accuracy(trials.in_rooms(strings * 2) or strings)
    yield "The same at 5 dB", accuracy(trials.in_noise(strings * 2, 5))
    yield "The ten commands, %", accuracy(commands, tuple(sorted({each.words[0] for each in trials.commands})))
    yield "Commands that give a digit", fired(commands[::2])
    yield "Sounds that give a digit", fired(some(trials.of("extra/sounds"), 30))
    yield "Read sentences that give a PIN", fired(some(trials.read_speech, 10), PIN)
    yield "Times real time, on the strings", f"{speed:.0f}"


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", metavar="RUN", type=Path, help="the folder of a run whose stage `data` is done")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the size of the samples")
    options = parser.parse_args(arguments)
    sides = {
        "english": ours(reject=True),
        "english, no rejection": ours(reject=False),
        "pocketsphinx, grammar": sphinx(with_grammar=True),
        "pocketsphinx, dictation": sphinx(with_grammar=False),
        **({"Whisper base": whisper("openai/whisper-base")} if find_spec("transformers") else {}),
    }
    trials = Trials(options.run / "data", "test", RATE)
    with one_blas_thread():
        columns = [dict(figures(side, trials, options.scale)) for side in sides.values()]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    print(f"{description()}\n\n{markdown_table(Table(['Trial', *sides], rows))}")


if __name__ == "__main__":
    main()
