"""Print the words in recordings.

Each line is "<path or id><tab><words>". Other speech and sounds give no words. A call with a talker on each channel
gives a line for each, named "<path>:<channel>". The model english comes with the package, and hears digits unless
you give it other words.

examples:
  subspace-asr transcribe english call.wav
  subspace-asr transcribe english call.wav --words yes,no,"turn left"
  subspace-asr transcribe model.npz recordings/ > words.tsv
  subspace-asr transcribe model.npz pin.wav --length 4 --numerals
  subspace-asr transcribe model.npz order.wav --grammar orders.jsgf --json
"""

import argparse

from subspace_asr.base.errors import InputError
from subspace_asr.cli.common import (
    add_audio_argument,
    add_endpointing_options,
    add_grammar_options,
    add_model_options,
    add_reading_options,
    add_rejection_options,
    get_decode_arguments,
    print_for_each,
    recognizer_of,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.npz, or english")
    add_audio_argument(parser)
    parser.add_argument("--length", metavar="N", type=int, help="the number of words in each utterance, as for a PIN")
    parser.add_argument("--nbest", metavar="N", type=int, help="the N likeliest transcripts, a line each, best first")
    parser.add_argument("--numerals", action="store_true", help='print "four seven two" as 472')
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--times", action="store_true", help="a line a word: name, start, end, word and confidence")
    output.add_argument("--json", action="store_true", help="a JSON object a line, with times and confidences")
    add_endpointing_options(parser)
    add_grammar_options(parser)
    add_rejection_options(parser)
    add_model_options(parser)
    add_reading_options(parser)


def run(options: argparse.Namespace) -> int:
    import json
    import math

    import numpy as np

    from subspace_asr.audio.reading import LONGEST_SECONDS
    from subspace_asr.data.utterances import one_line
    from subspace_asr.recognition.decode_options import MAX_SENTENCE_SECONDS
    from subspace_asr.recognition.nbest import MAX_ALTERNATIVE_COUNT
    from subspace_asr.recognition.results import convert_to_json, join_results, merge_numerals

    if options.nbest is not None and (options.times or not 1 <= options.nbest <= MAX_ALTERNATIVE_COUNT):
        raise InputError(f"--nbest takes a number from 1 to {MAX_ALTERNATIVE_COUNT}, and does not go with --times.")
    recognizer = recognizer_of(options)
    rate = recognizer.rate
    arguments = get_decode_arguments(options)

    def format_text(name: str, samples: np.ndarray) -> list[str]:
        if options.nbest:
            texts = [alternative.text for alternative in recognizer.nbest(samples, rate, options.nbest, **arguments)]
        else:
            texts = [recognizer.transcribe(samples, rate, **arguments)]
        return [f"{one_line(name)}\t{text}" for text in texts]

    def format_times(name: str, samples: np.ndarray) -> list[str]:
        return [
            f"{one_line(name)}\t{word.start:.2f}\t{word.end:.2f}\t{word.word}\t{word.confidence:.2f}"
            for result in recognizer.transcribe_utterances(samples, rate, **arguments)
            for word in (merge_numerals(result.words) if options.numerals else result.words)
        ]

    def format_json(name: str, samples: np.ndarray) -> list[str]:
        results = recognizer.transcribe_utterances(samples, rate, **arguments)
        words = [word._asdict() for result in results for word in result.words]
        text = join_results(results, recognizer.decoder.task)
        fields: dict[str, object] = {"name": name, "text": text, "words": words}
        if options.grammar:
            fields["tags"] = [tag for result in results for tag in result.tags]
        fields["utterances"] = [convert_to_json(result, with_tags=bool(options.grammar)) for result in results]
        if options.nbest:
            alternatives = recognizer.nbest(samples, rate, options.nbest, **arguments)
            fields["alternatives"] = [alternative._asdict() for alternative in alternatives]
        return [json.dumps(fields)]

    max_seconds: float = MAX_SENTENCE_SECONDS if options.length else LONGEST_SECONDS
    if recognizer.pipeline.streaming_network:
        max_seconds = math.inf
    format_lines = format_json if options.json else format_times if options.times else format_text
    return print_for_each(options, rate, format_lines, max_seconds)
