"""The arguments that several commands share, and what they do with them."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

from subspace_asr.base.errors import InputError, report_each
from subspace_asr.base.progress import print_above_bars, progress

TYPE_CHECKING = False  # importing `typing` would slow every command's start
if TYPE_CHECKING:
    from typing import Any

    import numpy as np

    from subspace_asr.audio.samples import Reading
    from subspace_asr.recognition.recognizer import Recognizer

DATA_HELP = "a Kaldi data directory, a manifest, or a folder with one subfolder a word"
_OPTIONS = "allow_pipes", "byte_order", "raw_rate", "raw_coding", "channel", "skip_bad"


def add_data_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", type=Path, help=DATA_HELP)
    parser.add_argument(
        "--skip-bad", action="store_true", help="leave out recordings that cannot be read, and list them"
    )
    add_reading_options(parser)


def add_overwrite_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="also replace what this command did not write")


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("unusual audio")
    group.add_argument("--allow-pipes", action="store_true", help="run the commands in wav.scp; only if you trust it")
    group.add_argument("--byte-order", choices=["big", "little"], default="big", help="of .08, .raw and .pcm files")
    group.add_argument("--raw-rate", metavar="HZ", type=int, help="the sample rate of .raw and .pcm files")
    group.add_argument("--raw-coding", metavar="NAME", help="of those: pcm16, mulaw, alaw, gsm, pcm8 or float32")
    group.add_argument("--channel", metavar="N", type=int, help="use only this channel, counted from 1")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-front-end",
        action="store_true",
        help="run the front end or the features of your own that the model names",
    )


def add_rejection_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "rejection (default: other speech and sounds give no words)"
    ).add_mutually_exclusive_group()
    group.add_argument("--no-reject", action="store_true", help="take all speech for words of the vocabulary")
    group.add_argument("--threshold", metavar="P", type=float, help="the least confidence, from 0 to 1")


def add_endpointing_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("when an utterance ends")
    group.add_argument("--pause", metavar="SECONDS", type=float, help="the silence that ends an utterance (0.5)")
    group.add_argument("--patience", metavar="SECONDS", type=float, help="that if the grammar expects more (2)")


def get_decode_arguments(options: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments of `Recognizer.stream` and `Recognizer.transcribe_utterances`."""
    arguments = {name: value for name in ("length", "pause", "patience") if (value := vars(options)[name]) is not None}
    return arguments | {"reject": not options.no_reject, "numerals": options.numerals}


def add_grammar_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what may be said (default: any of the model's words)")
    group.add_argument(
        "--words",
        metavar="LIST",
        action="extend",
        type=lambda text: text.split(","),
        help='any sequence of these, such as yes,no,"turn left"',
    )
    group.add_argument("--grammar", metavar="FILE", type=Path, help="a JSGF grammar")
    group.add_argument("--lm", metavar="FILE", type=Path, help="an ARPA language model")
    group.add_argument("--lexicon", metavar="FILE", type=Path, help="more pronunciations, for a model of phones")


def recognizer_of(options: argparse.Namespace) -> Recognizer:
    from subspace_asr.recognition.recognizer import Recognizer

    choices = {
        name: value
        for name in ("words", "grammar", "lm", "lexicon", "threshold")
        if (value := vars(options).get(name)) is not None
    }
    return Recognizer.load(options.model, allow_front_end=options.allow_front_end, **choices)


def reading_of(options: argparse.Namespace) -> Reading:
    from subspace_asr.audio.samples import Reading
    from subspace_asr.base.settings import parse

    return parse({name: getattr(options, name) for name in _OPTIONS if name in options}, Reading)


def add_audio_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "audio",
        metavar="AUDIO",
        nargs="+",
        help="audio files, folders, manifests, Kaldi directories, or - for standard input",
    )


def print_for_each(
    options: argparse.Namespace, rate: int, lines_for: Callable[[str, np.ndarray], list[str]], longest: float
) -> int:
    """Print the lines for the name and the samples of each recording, in order, and return the exit code."""
    from subspace_asr.base.parallel import attempt, in_processes
    from subspace_asr.data.sources import recordings

    count, found = recordings(options.audio, rate, reading_of(options), longest)
    results = in_processes(lambda recording: attempt(recording.apply, lines_for), found, count)

    def faults() -> Iterator[InputError]:
        for result in progress(results, "Recordings", "recording", count):
            if isinstance(result, InputError):
                yield result
            elif lines := [line for talker in result for line in talker]:
                print_above_bars("\n".join(lines))

    return report_each(faults(), verbose=options.verbose)


def check_output(path: Path, load: Callable[[Path], object], kind: str, options: argparse.Namespace) -> None:
    """Only an earlier file of the same kind may be replaced, so swapped arguments destroy nothing."""
    from subspace_asr.audio.folders import is_audio
    from subspace_asr.base.files import check_writable

    if path.exists() and not path.is_file():
        raise InputError(f"{path} exists and is not a plain file, so it is not overwritten. Name a new file.")
    if path.exists() and path.stat().st_size:
        try:
            load(path)
        except InputError:
            inputs = [
                Path(given)
                for name in ("data", "lexicon", "lm", "noise", "background", "rooms")
                if (given := vars(options).get(name))
            ]
            if is_audio(path) or any(path.resolve().is_relative_to(each.resolve()) for each in inputs):
                raise InputError(
                    f"{path} is a recording or an input, so it is not overwritten. Name a new file."
                ) from None
            if options.overwrite:
                return check_writable(path)
            remedy = "Name a new file, or pass --overwrite."
            raise InputError(f"{path} exists and holds no {kind}, so it is not overwritten. {remedy}") from None
    check_writable(path)
