"""Make a word classifier from a recording or two of each word.

Each recording holds one word or short phrase, in any language, from the person who will speak. Pauses are cut, and
rates and gains may differ.

examples:
  subspace-asr enroll my_words/ templates.npz
  subspace-asr enroll my_words/ templates.npz --method projection2
"""

import argparse
from pathlib import Path

from subspace_asr.cli.common import add_data_argument, add_overwrite_option, check_output, reading_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_argument(parser)
    parser.add_argument("templates", metavar="TEMPLATES", type=Path, help="the file to write")
    parser.add_argument(
        "--method",
        help="mfcc_dtw_matched (the default), matched, original, difference1, difference2, projection1, projection2, "
        "lpcc_dtw or mfcc_dtw",
    )
    add_overwrite_option(parser)


def run(options: argparse.Namespace) -> int:
    from subspace_asr.templates.classifier import Classifier
    from subspace_asr.templates.settings import BEST_METHOD

    check_output(options.templates, Classifier.load, "templates", options)
    classifier = Classifier.enroll(options.data, options.method or BEST_METHOD, reading=reading_of(options))
    classifier.save(options.templates)
    print(f"Enrolled {len(set(classifier.words))} words from {len(classifier.words)} recordings: {options.templates}")
    return 0
