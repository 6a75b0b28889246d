"""The model english on live streams, which are made from the trials of a run of its recipe.

example, in the checkout:
  python -m benchmarks.streams work/english
"""

import argparse
import resource
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.english import NUMBERS, PIN, RATE, Trial, Trials, sphinx_decoder
from benchmarks.machine import description
from subspace_asr import Recognizer, Result
from subspace_asr.audio.activity import word_bounds
from subspace_asr.data.corpus import DIGITS
from subspace_asr.report.document import Table
from subspace_asr.report.markdown import markdown_table
from subspace_asr.scoring.alignment import count_errors, summed

BLOCK = RATE // 50
LEVEL, FLOOR = 0.05, 0.01  # of speech; of the hiss against that
IN_TIME = 0.6  # seconds
WAKE_PHRASE = "hey computer"
Row = tuple[str, str]


class Final(NamedTuple):
    """A result with words, and the seconds of audio that had been given when it came."""

    result: Result
    at: float


def finals(recognizer: Recognizer, samples: np.ndarray, **choices: Any) -> list[Final]:
    stream = recognizer.stream(RATE, **choices)
    found = [
        Final(result, (at + BLOCK) / RATE)
        for at in range(0, len(samples), BLOCK)
        for result in stream.process(samples[at : at + BLOCK])
    ]
    found += [Final(result, np.inf) for result in stream.flush()]
    return [each for each in found if each.result.final and each.result.text]


def said(found: Sequence[Final]) -> list[str]:
    return [word.word for each in found for word in each.result.words]


def trimmed(trial: Trial) -> Trial:
    """From its first sound to its last, at one level."""
    speech = trial.samples[word_bounds(trial.samples, RATE, 2.0)]
    return Trial(trial.words, LEVEL * speech / speech.std())


def joined(trials: Sequence[Trial], gap: float, decibels: float = 0.0) -> Trial:
    """Each trial amid a `gap` of seconds. Every second one is so much quieter, and so is the hiss around it."""
    random, parts = np.random.default_rng(len(trials[0].samples)), []
    for number, trial in enumerate(trials):
        padded = np.pad(trial.samples, round(gap * RATE / 2))
        parts.append((padded + random.normal(0, LEVEL * FLOOR, len(padded))) * 10 ** (-decibels / 20 * (number % 2)))
    return Trial(tuple(word for each in trials for word in each.words), np.concatenate(parts).astype(np.float32))


def accuracy(english: Recognizer, trials: Sequence[Trial]) -> str:
    return f"{summed(count_errors(words, said(finals(english, samples))) for words, samples in trials).accuracy:.1f}"


def delays(english: Recognizer, trials: Trials, strings: list[Trial], words: Sequence[Trial]) -> Iterator[Row]:
    """From the end of the speech in the clean recording, by its level, to the last final result."""
    for name, own in {
        "digit strings": [joined([each], 5) for each in strings],
        "single digits": [joined([each], 5) for each in words[::4]],
        "strings in rooms": trials.in_rooms([joined([each], 5) for each in strings * 4]),
        "strings at 10 dB": trials.in_noise([joined([each], 5) for each in strings * 4], 10),
    }.items():
        late = np.array([found[-1].at - len(x) / RATE + 2.5 for _, x in own if (found := finals(english, x))])
        yield (
            f"Delay of {name}: median; share within {IN_TIME} s",
            f"{np.median(late):.2f} s; {np.mean(late <= IN_TIME):.0%} of {len(late)}",
        )


def pins(english: Recognizer, words: Sequence[Trial]) -> Iterator[Row]:
    grammar = english.listening_for(grammar=f"public <pin> = {'<digit> ' * PIN}; <digit> = {' | '.join(DIGITS)};")
    fours = [words[at : at + PIN] for at in range(0, len(words) - PIN, 2 * PIN)]
    for pause in 0.2, 0.8:
        spoken = [joined([joined(own[:2], 0.1), joined(own[2:], 0.1)], pause - 0.1) for own in fours]
        right = sum([each.result.text for each in finals(grammar, x)] == [" ".join(own)] for own, x in spoken)
        yield f"PINs that are right, in one result, with a pause of {pause} s inside", f"{right} of {len(spoken)}"


def places(english: Recognizer, words: Sequence[Trial]) -> Iterator[Row]:
    twenties = [words[at : at + 20] for at in range(0, len(words), 20)]
    yield "Digits at the very start of a stream, %", accuracy(english, [joined([each], 0) for each in words])
    yield "The same after a lead of 0.5 s", accuracy(english, [joined([each], 1) for each in words])
    yield "The same, twenty to a stream, 1 s apart", accuracy(english, [joined(own, 1) for own in twenties])
    yield "The same with every second one 30 dB quieter", accuracy(english, [joined(own, 1, 30) for own in twenties])


def speeds(english: Recognizer, strings: Sequence[Trial]) -> Iterator[Row]:
    """pocketsphinx has the same digit loop. It is told where utterances end, and asked for no partial result."""
    utterances = [(32767 * joined([each], 1).samples).astype("<i2") for each in strings]
    signal, peer = np.concatenate(utterances), sphinx_decoder(NUMBERS, None)

    def theirs() -> None:
        for samples in utterances:
            peer.start_utt()
            for at in range(0, len(samples), BLOCK):
                peer.process_raw(samples[at : at + BLOCK].tobytes())
            peer.end_utt()

    def speed(work: Any) -> float:
        start = time.process_time()
        work()
        return len(signal) / RATE / (time.process_time() - start)

    ours, sphinx = np.median([(speed(lambda: finals(english, signal)), speed(theirs)) for _ in range(3)], axis=0)
    yield (
        "Times real time in blocks of 20 ms; pocketsphinx; the ratio",
        f"{ours:.0f}; {sphinx:.0f}; {ours / sphinx:.1f}",
    )


def memory(english: Recognizer, signal: np.ndarray, hours: float) -> Iterator[Row]:
    """What the process holds beyond that before the stream began."""

    def megabytes() -> float:
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6

    blocks = cycle(np.array_split(signal, 5 * len(signal) // RATE))
    stream, before, sizes = english.stream(RATE), megabytes(), []
    for seconds in 600, max(0, round(3600 * hours) - 600):
        for block in islice(blocks, 5 * seconds):
            stream.process(block)
        sizes.append(f"{megabytes() - before:.1f} MB")
    yield f"Growth of the memory after ten minutes; after {hours:g} hours", "; ".join(sizes)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", metavar="RUN", type=Path, help="the folder of a run whose stage `data` is done")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--hours", type=float, default=10, help="of the long stream")
    options = parser.parse_args(arguments)
    english, trials = Recognizer.load("english"), Trials(options.run / "data", options.split, RATE)
    strings, words = (list(map(trimmed, own)) for own in (trials.strings, trials.of("speech_commands")))
    talk = np.concatenate([each.samples for each in trials.read_speech])
    false = [finals(english, talk, length=PIN), finals(english.listening_for([WAKE_PHRASE]), talk)]
    rows = [
        *delays(english, trials, strings, words),
        *pins(english, words),
        *places(english, words),
        (
            f"False PINs; false '{WAKE_PHRASE}', in {len(talk) // RATE // 60} minutes of read speech",
            "; ".join(str(len(each)) for each in false),
        ),
        *speeds(english, strings),
        *memory(english, np.concatenate([joined(strings, 2).samples, talk[: 120 * RATE]]), options.hours),
    ]
    print(f"{description()}\n\n{markdown_table(Table(['Trial', 'english'], list(map(list, rows))))}")


if __name__ == "__main__":
    main()
