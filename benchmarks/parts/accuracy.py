"""Kaldi's accuracy on the run's whole test set, beside that of the run's clean-trained systems."""

from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.kaldi import WIDE_BEAM, kaldi_system
from benchmarks.machine import NO_KALDI, has_kaldi
from benchmarks.tables import section
from subspace_asr.data.data_dir import read_transcripts
from subspace_asr.report.document import Table


def tables(bench: Bench) -> Iterator[str]:
    if not has_kaldi():
        yield NO_KALDI
        return
    test, results = bench.whole_test, {}
    for kaldi in kaldi_system(bench, True), kaldi_system(bench, False):
        results[f"{kaldi.name} (penalty {kaldi.penalty})"] = test.headline(kaldi.transcribe(test, beam=WIDE_BEAM))
    for hypotheses in sorted(bench.run.glob("exp/clean/*/test_mixed.hyp")):
        results[hypotheses.parent.name] = test.headline(read_transcripts(hypotheses))
    counted = f"""Word accuracy in percent, as the mean of the cells of sets A, B and C. Kaldi's system is a whole-word
        GMM-HMM of 16 states and 3 Gaussians, after 16 passes of Viterbi training on the run's clean training audio.
        Its penalty is chosen on dev from 0 to 20 dB, and its beam is a wide {WIDE_BEAM}."""
    rows = [[name, *(f"{score:.1f}" for score in scores)] for name, scores in results.items()]
    yield section("Accuracy beside Kaldi", counted, Table(["System", "Clean", "0-20 dB"], rows))
