"""Our side of the comparisons with Kaldi: the workflow's own stages, with the settings of a stored model."""

from pathlib import Path

from benchmarks.bench import Bench
from subspace_asr.data.data_dir import read_transcripts
from subspace_asr.recognition.model_file import Model


def extract(like: Path, data: Path, out: Path) -> Path:
    """Write the features of the model `like` for a data directory, in the folder `out`."""
    from subspace_asr.workflow.stages.features import features

    model = Model.load(like)
    features(data, model.system.features, model.rate, out)
    return out


def train(like: Path, data: Path, features: Path, out: Path) -> None:
    """Write a model with the settings of the model `like`."""
    from subspace_asr.workflow.stages import train as stage

    model, hmms = Model.load(like), out.with_suffix(".hmms")
    stage.train(data, [features], model.system.hmm, hmms, out.with_suffix(".tsv"))
    stage.bundle(hmms, model.system, model.rate, data, out)


def verdict(bench: Bench, model: Path) -> str:
    """The accuracy of a model on the whole test set."""
    from subspace_asr.workflow.stages.decode import decode

    hypotheses = bench.scratch / "whole_test.hyp"
    decode(model, extract(model, bench.whole_test.folder, bench.scratch / "whole_test_features"), hypotheses)
    return bench.whole_test.verdict(read_transcripts(hypotheses))
