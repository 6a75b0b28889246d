"""Measurements as Markdown."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from benchmarks.measuring import Measurement
from benchmarks.runs import Run
from subspace_asr.report.document import Table
from subspace_asr.report.markdown import markdown_table


def section(title: str, counted: str, table: Table) -> str:
    """A heading, a paragraph on what is counted, and the table."""
    paragraph = textwrap.fill(" ".join(counted.split()), 120, break_on_hyphens=False)
    return f"### {title}\n\n{paragraph}\n\n{markdown_table(table)}"


def speed_table(rows: Sequence[Measurement], audio: float = 0, peers: Sequence[str] = (), accuracy: str = "") -> Table:
    """Times, with a column of ratios for each of `peers` that was measured. `audio` is in seconds."""
    columns = {"Work": [row.side.name for row in rows], "Seconds": [figure(row.seconds) for row in rows]}
    if audio or any(row.side.audio for row in rows):
        columns["Times real time"] = [figure((row.side.audio or audio) / row.seconds) for row in rows]
    for peer in (row for row in rows if row.side.name in peers):
        columns[f"Times as fast as {peer.side.name}"] = [figure(peer.seconds / row.seconds) for row in rows]
    columns["Peak MB"] = [f"{row.megabytes:,.0f}" for row in rows]
    if accuracy:
        columns[accuracy] = [row.accuracy for row in rows]
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def cost_table(runs: Mapping[str, Run]) -> Table:
    """For each titled run, the seconds and the memory of each stage, and the totals."""

    def cells(run: Run, stages: Iterable[str]) -> tuple[str, str]:
        jobs = [job for stage in stages for job in run.stages[stage]]
        return figure(sum(job.seconds for job in jobs)), str(max(job.megabytes for job in jobs))

    stages = next(iter(runs.values())).stages
    rows = {stage: [cells(run, [stage]) for run in runs.values()] for stage in stages} | {
        "All jobs": [cells(run, stages) for run in runs.values()],
        "Wall time": [(figure(run.wall_seconds), "") for run in runs.values()],
        "Disk": [("", f"{run.disk_bytes / 1e6:,.0f}") for run in runs.values()],
    }
    header = ["Logs", *chain.from_iterable((f"{title}, s", "MB") for title in runs)]
    return Table(header, [[name, *chain.from_iterable(pairs)] for name, pairs in rows.items()])


def figure(number: float) -> str:
    """Three significant digits, or all those before the point."""
    return f"{number:,.0f}" if number >= 99.95 else f"{number:#.3g}"


def duration(seconds: float) -> str:
    """In the unit that suits it."""
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"
