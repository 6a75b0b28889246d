"""What `subspace-asr run` shows in place of Snakemake's output. Snakemake finds a logger plugin by this name."""

import io
import logging
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from tqdm import tqdm

from subspace_asr.base.progress import QUIET_VARIABLE
from subspace_asr.workflow.rules import RULES_OF_A_STAGE

_STAGE_OF = {rule: stage for stage, rules in RULES_OF_A_STAGE.items() for rule in rules}
_BAR = "{desc:9}{percentage:4.0f}%|{bar:30}| {n} of {total} jobs, {elapsed}"
_MOST_WARNINGS, _LONGEST_WARNING = 8, 300


class LogHandler(LogHandlerBase):
    """The plan, a bar for each stage, and the jobs' warnings. Off a terminal, a bar is shown once it is full."""

    writes_to_file = needs_rulegraph = has_filter = has_formatter = False

    def __post_init__(self) -> None:
        self._jobs: dict[int, Any] = {}
        self._bars: dict[str, Any] = {}
        self._warnings: Counter[str] = Counter()
        if self.writes_to_stream:
            os.environ[QUIET_VARIABLE] = "1"

    @property
    def writes_to_stream(self) -> bool:
        """Whoever asks Snakemake for a kind of output gets its own."""
        asked = self.common_settings
        return not (asked.dryrun or asked.verbose or asked.debug_dag or asked.printshellcmds or asked.quiet)

    def emit(self, record: Any) -> None:
        if not self.writes_to_stream:
            return
        if (event := getattr(record, "event", None)) == "run_info":
            self._plan(record.stats)
        elif event == "job_info":
            self._jobs[record.jobid] = record
        elif event == "job_finished" and record.job_id in self._jobs:
            self._finish(self._jobs[record.job_id])
        elif event == "ending":
            self._end(record.msg, sys.stderr if record.failed else sys.stdout)
        elif event in (None, "error") and (record.levelno > logging.INFO or record.msg.startswith("Nothing to be")):
            tqdm.write(self.format(record), sys.stderr)

    def _plan(self, jobs: dict[str, int]) -> None:
        counts = {stage: sum(jobs.get(rule, 0) for rule in rules) for stage, rules in RULES_OF_A_STAGE.items()}
        counts = {stage: count for stage, count in counts.items() if count}
        print("Jobs to run:", ", ".join(f"{stage} {count}" for stage, count in counts.items()), file=sys.stderr)
        screen = sys.stderr if sys.stderr.isatty() else io.StringIO()
        self._bars = {name: tqdm(desc=name, total=n, bar_format=_BAR, file=screen) for name, n in counts.items()}

    def _finish(self, job: Any) -> None:
        for log in filter(Path.is_file, map(Path, job.log)):
            lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
            self._warnings.update(dict.fromkeys(line for line in lines if line.startswith("warning: ")).keys())
        if (bar := self._bars.get(_STAGE_OF.get(job.rule_name, ""))) is not None:
            bar.update()
            if sys.stderr.isatty():
                bar.refresh()
            elif bar.n == bar.total:
                print(bar, file=sys.stderr, flush=True)

    def _end(self, text: str, stream: Any) -> None:
        for bar in self._bars.values():
            bar.close()
        for warning, jobs in self._warnings.most_common(_MOST_WARNINGS):
            shown = warning if len(warning) <= _LONGEST_WARNING else f"{warning[:_LONGEST_WARNING]} ..."
            print(shown + f" ({jobs} jobs)" * (jobs > 1), file=sys.stderr)
        if (more := len(self._warnings) - _MOST_WARNINGS) > 0:
            print(f"{more} more warnings are in the jobs' logs, under work/<recipe>/log.", file=sys.stderr)
        print(text, file=stream, flush=True)
