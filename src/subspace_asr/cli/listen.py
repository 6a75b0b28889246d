"""Print the words of live audio as they are spoken.

It listens to the microphone, to standard input or to a file, and prints a line as soon as an utterance ends. Other
speech and sounds print nothing. With --json, partial results and rejected utterances are printed too. Ctrl-C stops it.

examples:
  subspace-asr listen english --words yes,no
  subspace-asr listen english - --raw-coding mulaw --length 4 --numerals
  arecord -q -r 16000 -f S16_LE | subspace-asr listen english - --grammar orders.jsgf --json
"""

import argparse
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from types import FrameType

from subspace_asr.base.errors import InputError
from subspace_asr.cli.common import (
    add_endpointing_options,
    add_grammar_options,
    add_model_options,
    add_reading_options,
    add_rejection_options,
    get_decode_arguments,
    reading_of,
    recognizer_of,
)

TYPE_CHECKING = False  # importing `typing` would slow every command's start
if TYPE_CHECKING:
    import numpy as np

    from subspace_asr.audio.live import Live
    from subspace_asr.recognition.results import Result

_STEPS_A_SECOND = 4  # in which audio that has piled up is taken, so that its partial results show


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.npz, or english")
    parser.add_argument("audio", metavar="AUDIO", nargs="?", help="a file, a pipe, or - (default: the microphone)")
    parser.add_argument("--device", metavar="NAME", help="the microphone's number, or a part of its name")
    parser.add_argument("--length", metavar="N", type=int, help="the number of words in each utterance, as for a PIN")
    parser.add_argument("--numerals", action="store_true", help='print "four seven two" as 472')
    parser.add_argument("--json", action="store_true", help="a JSON object a line, with times and confidences")
    add_endpointing_options(parser)
    add_grammar_options(parser)
    add_rejection_options(parser)
    add_model_options(parser)
    add_reading_options(parser)
    parser.set_defaults(byte_order=None)


def run(options: argparse.Namespace) -> int:
    import json

    from subspace_asr.recognition.results import convert_to_json

    def show(results: Iterable[Result]) -> None:
        for result in results:
            if options.json:
                print(json.dumps(convert_to_json(result, with_tags=bool(options.grammar))), flush=True)
            elif result.final and result.text:
                print(result.text, flush=True)

    recognizer = recognizer_of(options)
    choices = get_decode_arguments(options)
    recognizer.stream(recognizer.rate, **choices)  # refuses bad choices before any audio is awaited
    with _opened(options) as (rate, blocks), _interrupts_that_wait() as uninterrupted:
        stream, step = recognizer.stream(rate, **choices), rate // _STEPS_A_SECOND
        try:
            for block in _while_anyone_reads(blocks):
                for start in range(0, len(block), step):
                    with uninterrupted():
                        show(stream.process(block[start : start + step]))
        except KeyboardInterrupt, SystemExit, InputError:  # what was said until then still counts
            show(stream.flush())
            raise
        show(stream.flush())
    return 0


@contextmanager
def _opened(options: argparse.Namespace) -> Iterator[Live]:
    """Bare samples in a pipe are little-endian by default, as recorders write them."""
    import math

    from subspace_asr.audio.channels import only_talker
    from subspace_asr.audio.live import open_microphone, open_pipe
    from subspace_asr.audio.reading import naming, open_talkers

    source, is_live = options.audio, options.audio in (None, "-") or Path(options.audio).is_fifo()
    options.byte_order = options.byte_order or ("little" if is_live else "big")
    reading = reading_of(options)
    if source is not None and options.device:
        raise InputError("--device chooses a microphone, so it does not go with AUDIO. Leave out one of the two.")
    if source == "-" and (not sys.stdin or sys.stdin.isatty()):
        raise InputError("'-' stands for audio on standard input, and there is none. Pipe some in, or leave it out.")
    with ExitStack() as stack:
        if source is None:
            live = stack.enter_context(open_microphone(options.device, reading.channel))
            print("Listening. Press Ctrl-C to stop.", file=sys.stderr)
        elif is_live:
            name = Path("standard input" if source == "-" else source)
            stack.enter_context(naming(name, InputError))
            file = sys.stdin.buffer if source == "-" else stack.enter_context(name.open("rb"))
            live = stack.enter_context(open_pipe(file, name, reading))  # type: ignore[arg-type]
        elif Path(source).is_dir():
            raise InputError(f"{source} is a folder, and listen takes one stream. For many files, use transcribe.")
        else:
            channels, (header, blocks) = stack.enter_context(open_talkers(Path(source), reading, math.inf))
            only_talker(dict.fromkeys(channels), "Choose one with --channel N.", source)
            live = header.rate, (block[:, 0] for block in blocks)
        yield live


def _while_anyone_reads(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """A write would show that the reader has gone, but the next one may be hours away."""
    import select

    output = select.poll()
    with suppress(OSError):  # the output may be no file
        output.register(sys.stdout.fileno(), select.POLLERR)
    for block in blocks:
        if any(event & (select.POLLERR | select.POLLHUP) for _, event in output.poll(0)):
            raise BrokenPipeError
        yield block


@contextmanager
def _interrupts_that_wait() -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """Gives a context within which Ctrl-C and SIGTERM wait, so that they leave the stream fit to be flushed."""
    import signal

    is_busy, waiting = False, list[int]()

    def handle(number: int, frame: FrameType | None) -> None:
        waiting.append(number) if is_busy else usual[number](number, frame)

    @contextmanager
    def uninterrupted() -> Iterator[None]:
        nonlocal is_busy
        is_busy = True
        try:
            yield
        finally:
            is_busy = False
        if waiting:
            handle(waiting.pop(), None)

    usual = {int(each): own for each in (signal.SIGINT, signal.SIGTERM) if callable(own := signal.getsignal(each))}
    for number in usual:
        signal.signal(number, handle)
    try:
        yield uninterrupted
    finally:
        for number, own in usual.items():
            signal.signal(number, own)
