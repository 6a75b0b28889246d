"""Check recordings and their transcripts, and list every fault.

Each fault has its file, line, cause and remedy. Every recipe and `train` make the same checks first.

examples:
  subspace-asr validate data/train
  subspace-asr validate recordings.csv
"""

import argparse

from subspace_asr.base.errors import InputError
from subspace_asr.cli.common import add_data_argument, reading_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_data_argument(parser)
    parser.add_argument("--json", action="store_true", help="one JSON object, with the splits and the faults")


def run(options: argparse.Namespace) -> int:
    import json

    from subspace_asr.data.sources import read_splits
    from subspace_asr.data.utterances import NO_SPEAKER, word_counts
    from subspace_asr.data.validation import AudioCheck

    try:
        splits = read_splits(options.data, check := AudioCheck(reading_of(options)))
    except InputError as error:
        if options.json:
            print(json.dumps({"splits": {}, "faults": error.faults or [str(error)]}))
        raise
    facts = {}
    for name, utterances in sorted(splits.items()):
        speakers = len({utterance.label.speaker for utterance in utterances} - {NO_SPEAKER})
        seconds = round(sum(utterance.seconds for utterance in utterances), 1)
        counts = dict(sorted(word_counts(utterances).items()))
        facts[name] = {"utterances": len(utterances), "seconds": seconds, "speakers": speakers, "words": counts}
        if not options.json:
            print(f"{name}: {len(utterances)} utterances, {seconds} s, {speakers or 'no named'} speakers")
            print("  words:", ", ".join(f"{word} ({count})" for word, count in counts.items()))
    if options.json:
        print(json.dumps({"splits": facts, "faults": [], **({"skipped": check.skipped} if check.skipped else {})}))
    else:
        print(f"No faults, apart from {len(check.skipped)} skipped recordings." if check.skipped else "No faults.")
    return 0
