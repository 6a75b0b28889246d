"""Print one table from several runs, with the mean and the spread over seeds and corpora.

Runs that differ only in their seed are one experiment. Any others get rows of their own.

examples:
  subspace-asr run --config recipe=fsdd name=seed1 seed=1
  subspace-asr compare work/fsdd work/seed1
  subspace-asr compare work/* --latex > table.tex
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUN", nargs="+", type=Path, help="the folder of a finished run, or its name")
    parser.add_argument("--latex", action="store_true", help="print LaTeX in place of Markdown")


def run(options: argparse.Namespace) -> int:
    from subspace_asr.report.comparison import Finished, comparison
    from subspace_asr.report.latex import latex_table
    from subspace_asr.report.markdown import markdown_blocks

    runs = list(map(Finished.read, options.runs))
    table, caveats = comparison(runs), " ".join(dict.fromkeys(run.facts.caveats for run in runs)).strip()
    print(latex_table(table, caveats) if options.latex else markdown_blocks([table]), end="")
    return 0
