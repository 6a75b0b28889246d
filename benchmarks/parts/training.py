"""Training on strings, from features, against Kaldi."""

from collections.abc import Iterator

from benchmarks.bench import ACCURACY, Bench
from benchmarks.kaldi import kaldi_system
from benchmarks.machine import NO_KALDI, has_kaldi
from benchmarks.measuring import Side, ours, ready
from benchmarks.our_steps import extract, train, verdict
from benchmarks.tables import duration, section, speed_table
from subspace_asr.recognition.model_file import Model
from subspace_asr.workflow.rules import as_json


def tables(bench: Bench) -> Iterator[str]:
    audio, like, model = bench.train, bench.model("baseline"), bench.scratch / "trained.npz"
    paths = like, audio.folder, extract(like, audio.folder, bench.scratch / "train_features"), model
    robust = bench.model("robust"), audio.folder
    robust_paths = *robust, extract(*robust, bench.scratch / "robust_features"), bench.scratch / "trained_robust.npz"
    options = "--data", audio.folder, "--features", paths[2], "--settings", as_json(Model.load(like).system.hmm)
    outputs = "--out", bench.scratch / "hmms.npz", "--curve", bench.scratch / "curve.tsv"
    sides = [
        Side("Ours", ready(train, *paths), lambda _: verdict(bench, model)),
        Side("Our job, with Python's start", ours("stage", "train", *options, *outputs)),
    ]
    if has_kaldi():
        kaldi = kaldi_system(bench, False)
        sides.append(Side("Kaldi", kaldi.training_job(), lambda _: kaldi.verdict))
    else:
        yield NO_KALDI
    sides.append(Side("robust, a larger model", ready(train, *robust_paths)))
    counted = f"""From an archive of features ({duration(audio.seconds)} of clean strings) to a model file: 16 passes
        from a flat start, for words of 16 states and 3 Gaussians. Ours are Baum-Welch passes without a beam, and
        Kaldi's are Viterbi passes with one. Neither side normalises its features, and both penalties come from dev.
        Accuracy is that on the whole test set."""
    yield section("Training", counted, speed_table(bench.timer(sides), audio.seconds, ["Kaldi"], ACCURACY))
