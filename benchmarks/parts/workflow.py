"""The whole recipe again, on one core and on two, and what each stage costs."""

import shutil
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.runs import run_workflow, settings_of
from benchmarks.tables import cost_table, figure, section
from subspace_asr.report.document import Table


def tables(bench: Bench) -> Iterator[str]:
    runs = {}
    for cores in 1, 2:
        runs[cores] = run_workflow(bench.scratch / "whole", settings_of(bench.run), cores, bench.config)
        shutil.rmtree(bench.scratch / "whole")
    rows = [
        [str(cores), *map(figure, (run.wall_seconds, run.seconds, run.wall_seconds * cores / runs[1].seconds))]
        for cores, run in runs.items()
    ]
    counted = """One run each, with Snakemake's own time. The ideal is the processor time of the jobs on one core,
        divided by the cores."""
    yield section("A whole run", counted, Table(["Cores", "Wall seconds", "Jobs' seconds", "Times the ideal"], rows))
    counted = "Processor seconds with each job's start, and the largest job. The report has the bootstrap intervals."
    yield section("Its stages", counted, cost_table({"One core": runs[1], "Two cores": runs[2]}))
