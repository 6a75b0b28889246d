"""Write a set as WAV files, HTK features or a Kaldi feature archive.

  wav   one 16-bit file an utterance, with wav.scp, text, utt2spk and spk2utt
  htk   one feature file an utterance, with files.scp and words.mlf
  ark   feats.ark and feats.scp, with text, utt2spk and spk2utt

Features are those of --model, through its front end, or else the baseline's.

examples:
  subspace-asr export wav work/demo/enhanced/fa2/test_mixed listening/ --only A white 5
  subspace-asr export htk work/demo/data/train_multi htk/ --model work/demo/exp/multi/fa2/model.npz
"""

import argparse
from pathlib import Path

from subspace_asr.base.errors import InputError
from subspace_asr.cli.common import add_data_argument, add_model_options, add_overwrite_option, reading_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("format", choices=["wav", "htk", "ark"])
    add_data_argument(parser)
    parser.add_argument("output", metavar="OUT", type=Path, help="a new folder, or that of an earlier export")
    parser.add_argument("--model", help="for htk and ark: a model.npz, whose features to compute")
    parser.add_argument("--only", metavar="NAME", nargs="+", help="of a mixed set: a set, a noise, an SNR, or several")
    add_overwrite_option(parser)
    add_model_options(parser)


def run(options: argparse.Namespace) -> int:
    from subspace_asr.recognition.recognizer import Recognizer
    from subspace_asr.workflow.export import export

    if options.model and options.format == "wav":
        raise InputError("--model is for features. For enhanced audio, export a set of work/<recipe>/enhanced/.")
    model = Recognizer.load(options.model, allow_front_end=options.allow_front_end).model if options.model else None
    count = export(
        options.format, options.data, options.output, model, options.only, reading_of(options), options.overwrite
    )
    print(f"Wrote {count} utterances to {options.output}")
    return 0
