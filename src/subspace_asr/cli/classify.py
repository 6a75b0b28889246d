"""Print the enrolled word in each recording.

Each line is "<path or id><tab><word>". A recording holds one word. Other words and sounds give none.

examples:
  subspace-asr classify templates.npz take.wav
  subspace-asr classify templates.npz recordings/ > words.tsv
"""

import argparse
from pathlib import Path

from subspace_asr.cli.common import add_audio_argument, add_reading_options, add_rejection_options, print_for_each


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("templates", metavar="TEMPLATES", type=Path, help="a file that `enroll` wrote")
    add_audio_argument(parser)
    parser.add_argument("--json", action="store_true", help="a JSON object a line, with the word and its confidence")
    add_rejection_options(parser)
    add_reading_options(parser)


def run(options: argparse.Namespace) -> int:
    import json

    import numpy as np

    from subspace_asr.base.calibration import checked_threshold
    from subspace_asr.data.utterances import one_line
    from subspace_asr.templates.classifier import LONGEST_SECONDS, Classifier
    from subspace_asr.templates.frames import RATE

    checked_threshold(options.threshold or 0)
    classifier = Classifier.load(options.templates)

    def lines(name: str, samples: np.ndarray) -> list[str]:
        if not options.json:
            word = classifier.classify(samples, RATE, reject=not options.no_reject, threshold=options.threshold)
            return [f"{one_line(name)}\t{word or ''}"]
        word, confidence = classifier.rated(samples, RATE, threshold=0 if options.no_reject else options.threshold)
        return [json.dumps({"name": name, "word": word, "confidence": round(confidence, 3)})]

    return print_for_each(options, RATE, lines, LONGEST_SECONDS)
