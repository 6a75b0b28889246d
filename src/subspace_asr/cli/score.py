"""Print the word accuracy of hypotheses, or the quality of processed audio.

Each file is Kaldi text, trn, CTM, STM, or any output of `transcribe`. REF may also be DATA. Case and punctuation are
ignored, and a missing hypothesis counts as deletions.

If HYP is a folder or an audio file, it is measured against the clean audio of the same names in REF: by segmental SNR,
SI-SDR, STOI and, if the extra pesq is installed, PESQ.

examples:
  subspace-asr score data/test/text hyp.txt
  subspace-asr transcribe model.npz words/ > hyp.txt && subspace-asr score words/ hyp.txt
  subspace-asr score --json data/test/text hyp.txt
  subspace-asr score clean/ enhanced/
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", metavar="REF", type=Path, help="what was said, or the clean audio")
    parser.add_argument("hypothesis", metavar="HYP", type=Path, help="what was recognised, or the processed audio")
    parser.add_argument("--json", action="store_true", help="print one JSON object, for a program")


def run(options: argparse.Namespace) -> int:
    from subspace_asr.audio.folders import is_audio

    (_score_signals if options.hypothesis.is_dir() or is_audio(options.hypothesis) else _score_words)(options)
    return 0


def _score_signals(options: argparse.Namespace) -> None:
    import json
    import math

    from subspace_asr.scoring.signal_files import measure_files
    from subspace_asr.scoring.signal_measures import SIGNAL_MEASURES, has_pesq
    from subspace_asr.scoring.significance import mean_estimate

    rows = measure_files(options.reference, options.hypothesis)
    files = {
        name: {key: None if math.isnan(x) else x for key, x in zip(SIGNAL_MEASURES, row, strict=True)}
        for name, row in rows.items()
    }
    values = {key: [x for row in files.values() if (x := row[key]) is not None] for key in SIGNAL_MEASURES}
    means = {key: mean_estimate(own, [1] * len(own)) for key, own in values.items() if own}
    if options.json:
        intervals = {key: [low, high] for key, (_, low, high) in means.items()}
        print(
            json.dumps(
                {
                    **{key: means[key].value if key in means else None for key in values},
                    "intervals": intervals,
                    "files": files,
                }
            )
        )
        return
    for key, (title, decimals) in SIGNAL_MEASURES.items():
        if key in means:
            mean, low, high = (f"{x:.{max(2, decimals)}f}" for x in means[key])
            print(f"{title}: {mean}" + f" (95% interval {low} to {high}, {len(values[key])} files)" * (len(files) > 1))
        else:
            lacks_extra = key == "pesq" and not has_pesq()
            print(f"{title}: {'install the extra pesq for this' if lacks_extra else 'too little speech'}")


def _score_words(options: argparse.Namespace) -> None:
    import json
    import logging

    from subspace_asr.scoring.alignment import Alignment
    from subspace_asr.scoring.transcripts import read_pair

    references, hypotheses = read_pair(options.reference, options.hypothesis)
    if missing := sorted(references.keys() - hypotheses.keys()):
        message = "%d of %d utterances, such as '%s', have no hypothesis. Their words count as deletions."
        logging.getLogger(__name__).warning(message, len(missing), len(references), missing[0])
    errors = Alignment(list(references.values()), [hypotheses.get(key, ()) for key in references]).errors()
    if options.json:
        rates = {"accuracy": errors.accuracy, "wer": 100 * errors.total / errors.words}
        print(json.dumps({**rates, **errors._asdict(), "utterances": len(references), "missing": missing}))
        return
    counts = ", ".join(f"{name} {count}" for name, count in errors._asdict().items())
    print(f"accuracy {errors.accuracy:.2f}%, WER {100 - errors.accuracy:.2f}%, {counts}")
