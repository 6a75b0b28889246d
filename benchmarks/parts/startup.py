"""How long the command takes to start, against Python's own start and NumPy's import."""

import sys
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.measuring import Side, ours
from benchmarks.tables import figure, section
from subspace_asr.audio.samples import to_mono
from subspace_asr.data.loading import load_audio
from subspace_asr.report.document import Table


def tables(bench: Bench) -> Iterator[str]:
    label, samples = next(load_audio(bench.sample(bench.data / "test_mixed", 0), bench.rate))
    groups = [
        [Side("python -c pass", [sys.executable, "-c", "pass"]), Side("subspace-asr --help", ours("--help"))],
        [Side('python -c "import numpy"', [sys.executable, "-c", "import numpy"])],
    ]
    for rate in bench.rate, 48000:
        audio = bench.written(f"short{rate}", [(label, to_mono(samples, bench.rate, rate))], rate)
        command = ours("transcribe", bench.model("robust"), *(audio.folder / "wav").iterdir())
        groups[1].append(Side(f"subspace-asr transcribe, {rate / 1000:g} kHz", command))
    rows = [
        [row.side.name, figure(row.seconds), figure(row.seconds / group[0].seconds), f"{row.megabytes:.0f}"]
        for group in (bench.timer(sides, 3 if bench.timer.rounds > 1 else 1) for sides in groups)
        for row in group
    ]
    counted = f"""Whole commands with warm caches, each against the Python command above it, in three times the usual
        turns. `transcribe` reads one file of {len(samples) / bench.rate:.1f} s with the `robust` model."""
    yield section("Start-up", counted, Table(["Command", "Seconds", "Times as long", "Peak MB"], rows))
