"""Decoding from features, against Kaldi."""

from collections.abc import Iterator

from benchmarks.bench import ACCURACY, AudioSet, Bench
from benchmarks.kaldi import BEAM, Kaldi, kaldi_system
from benchmarks.machine import NO_KALDI, has_kaldi
from benchmarks.measuring import Side, ours, ready
from benchmarks.our_steps import extract, verdict
from benchmarks.tables import duration, section, speed_table
from subspace_asr.workflow.stages.decode import decode


def tables(bench: Bench) -> Iterator[str]:
    audio, model = bench.test, bench.model("baseline")
    paths = model, extract(model, audio.folder, bench.scratch / "test_features"), bench.scratch / "hypotheses"
    options = "--model", model, "--features", paths[1], "--out", bench.scratch / "job.hyp"
    sides = [
        Side("Ours", ready(decode, *paths), lambda _: verdict(bench, model)),
        Side("Our job, with Python's start", ours("stage", "decode", *options)),
    ]
    if has_kaldi():
        sides += [_side_of(kaldi_system(bench, cmvn), audio) for cmvn in (False, True)]
    else:
        yield NO_KALDI
    counted = f"""From an archive of features ({duration(audio.seconds)} of test strings in all conditions) to words,
        with models of 16 states and 3 Gaussians. Our search is exact. Kaldi's is `gmm-decode-faster` with a beam of
        {BEAM}, on a ready graph. Accuracy is that on the whole test set."""
    yield section("Decoding", counted, speed_table(bench.timer(sides), audio.seconds, ["Kaldi"], ACCURACY))


def _side_of(kaldi: Kaldi, audio: AudioSet) -> Side:
    return Side(kaldi.name, kaldi.decoding_job(audio), lambda _: kaldi.verdict)
