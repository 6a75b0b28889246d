"""The whole fsdd recipe, and the same with ten times its speakers."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import soundfile

from benchmarks.bench import Bench
from benchmarks.machine import usable_cores
from benchmarks.runs import run_workflow, settings_of
from benchmarks.tables import cost_table, section
from subspace_asr.data.corpus import SPLITS
from subspace_asr.data.data_dir import read_data_dir


def tables(bench: Bench) -> Iterator[str]:
    if bench.run.name != "fsdd":
        yield "Growth is skipped: it needs a run of fsdd."
        return
    runs = []
    for copies in 1, max(2, round(10 * bench.scale)):
        corpus, folder = _copies(bench, copies), bench.scratch / "grown"
        runs.append(
            run_workflow(folder, {**settings_of(bench.run), "corpus": str(corpus)}, usable_cores(), bench.config)
        )
        shutil.rmtree(folder)
    counted = f"""Processor seconds, and the largest job. Each speaker is copied {copies} times, at other gains. The
        mixed test set grows less, since a large one is divided among the noises."""
    yield section("Growth", counted, cost_table({"Once": runs[0], f"{copies} times": runs[1]}))


def _copies(bench: Bench, count: int) -> Path:
    (folder := bench.scratch / f"fsdd{count}").mkdir()
    for utterance in (each for split in SPLITS for each in read_data_dir(bench.data / "corpus" / split)):
        (samples, rate), (digit, speaker, take) = soundfile.read(utterance.path), utterance.path.stem.split("_")
        for number in range(count):
            soundfile.write(folder / f"{digit}_{speaker}{number}_{take}.wav", samples * (1 - number / 2 / count), rate)
    return folder
