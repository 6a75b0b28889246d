"""Find when each word of a known transcript is said.

It prints CTM: a line for each word, with the utterance, the channel, the start and the duration in seconds.
Times count from the start of the utterance.

examples:
  subspace-asr align model.npz recordings.csv > words.ctm
  subspace-asr align model.npz data/train --phones > phones.ctm
  subspace-asr align model.npz recordings.csv --textgrid grids/
"""

import argparse
from pathlib import Path

from subspace_asr.base.errors import InputError, report_each
from subspace_asr.cli.common import (
    add_data_argument,
    add_model_options,
    add_overwrite_option,
    reading_of,
    recognizer_of,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.npz, or english")
    add_data_argument(parser)
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--phones", action="store_true", help="a line for each phone, with a model of phones")
    output.add_argument("--textgrid", metavar="DIR", type=Path, help="write a TextGrid for each utterance instead")
    parser.add_argument("--lexicon", metavar="FILE", dest="more", type=Path, help="more pronunciations")
    add_overwrite_option(parser)
    add_model_options(parser)


def run(options: argparse.Namespace) -> int:
    from collections.abc import Iterator

    from subspace_asr.base.files import write_text
    from subspace_asr.base.outputs import FileNames, OwnOutputs
    from subspace_asr.base.progress import print_above_bars, progress
    from subspace_asr.data.corpus import with_distinct_ids
    from subspace_asr.data.sources import read_splits
    from subspace_asr.data.textgrid import textgrid
    from subspace_asr.data.validation import AudioCheck
    from subspace_asr.recognition.alignment import aligned_tiers
    from subspace_asr.recognition.task import with_pronunciations

    recognizer, own = recognizer_of(options), OwnOutputs("align")
    models = with_pronunciations(recognizer.models, options.more) if options.more else recognizer.models
    if options.phones and not models.spelling:
        raise InputError(f"{options.model} has whole words, and no phones. Train a model with --system phones.")
    utterances = with_distinct_ids(read_splits(options.data, AudioCheck(reading_of(options)), models.lexicon_for))
    name_file = FileNames(options.textgrid or Path(), ".TextGrid")
    files = {each.label.id: name_file(each.label.id) for each in utterances if options.textgrid}
    own.check(() if options.overwrite else files.values(), "Name another folder")

    def faults() -> Iterator[InputError]:
        found = progress(aligned_tiers(recognizer, models, utterances), "Aligning", "utterance", len(utterances))
        for key, seconds, tiers in found:
            if not tiers["words"]:
                yield InputError(f"{options.data}: '{key}' is too short for its words. Check its transcript.")
            elif options.textgrid:
                write_text(files[key], textgrid(tiers, seconds))
            else:
                tier = tiers["phones" if options.phones else "words"]
                print_above_bars(
                    "\n".join(f"{key} 1 {start:.3f} {end - start:.3f} {text}" for text, start, end in tier)
                )

    with own.recording():
        return report_each(faults(), verbose=options.verbose)
