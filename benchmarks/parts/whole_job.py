"""`train` and then `transcribe` on a corpus's own files, against Kaldi's whole job."""

from collections.abc import Iterator

from benchmarks.bench import Bench, parsed
from benchmarks.kaldi import Kaldi
from benchmarks.machine import NO_KALDI, has_kaldi
from benchmarks.measuring import Side, ours
from benchmarks.tables import section, speed_table
from subspace_asr.data.corpus import read_corpus
from subspace_asr.data.loading import load_audio

_KALDI_DITHERS = {"Kaldi": 1, "Kaldi without dither": 0}


def tables(bench: Bench) -> Iterator[str]:
    corpus, model = read_corpus(bench.data / "corpus"), bench.scratch / "whole_job.npz"
    step = min(max(1, round(1 / bench.scale)), len(corpus["test"]) // 10)
    train = bench.written("train_files", load_audio([*corpus["train"], *corpus["dev"]][::step], bench.rate))
    test = bench.written("test_files", load_audio(corpus["test"][::step], bench.rate))

    def accuracy(output: str) -> str:
        return f"{test.accuracy(parsed(output)):.1f}"

    sides = [
        Side("train", ours("train", train.folder, model, "--system", "baseline", "--rate", bench.rate)),
        Side("Ours, with --no-reject", ours("transcribe", model, test.folder, "--no-reject"), accuracy),
        Side("Ours, with rejection", ours("transcribe", model, test.folder), accuracy),
    ]
    if has_kaldi():
        kaldi = Kaldi(bench, False, train)
        sides += [
            Side(name, kaldi.whole_job(test, dither), lambda output: f"{test.accuracy(kaldi.words_in(output)):.1f}")
            for name, dither in _KALDI_DITHERS.items()
        ]
    else:
        yield NO_KALDI
    training, *rows = bench.timer(sides)
    rows[:2] = [
        row._replace(seconds=row.seconds + training.seconds, megabytes=max(row.megabytes, training.megabytes))
        for row in rows[:2]
    ]
    counted = f"""Training on {len(train.labels):,} files and then decoding {len(test.labels):,}, with models of the
        baseline's size. Our training also splices the clips into strings and adds noise."""
    yield section("From files to words", counted, speed_table(rows, 0, list(_KALDI_DITHERS), "Accuracy"))
