"""Time subspace-asr and its peers in turn on a finished run's audio, and print Markdown tables.

examples, in the checkout:
  python -m benchmarks work/fsdd --kaldi ~/kaldi/bin
  python -m benchmarks work/speech_commands --kaldi ~/kaldi/bin --parts decoding accuracy
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.machine import description
from benchmarks.measuring import Timer
from benchmarks.parts import (
    accuracy,
    connected,
    cores,
    decoding,
    dtw,
    enhancement,
    features,
    few_clips,
    growth,
    network,
    pauses,
    sentences,
    startup,
    training,
    usage,
    whole_job,
    words,
    workflow,
)
from subspace_asr.base.errors import InputError, report

_USUAL = (
    whole_job,
    enhancement,
    features,
    training,
    words,
    decoding,
    network,
    sentences,
    dtw,
    startup,
    usage,
    cores,
    workflow,
)
PARTS = {
    module.__name__.rpartition(".")[2]: module for module in (*_USUAL, growth, accuracy, connected, few_clips, pauses)
}
_USUAL_PARTS = list(PARTS)[: len(_USUAL)]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the chosen parts, and return the exit code."""
    options = _parser().parse_args(arguments)
    if options.kaldi:
        os.environ["PATH"] = f"{options.kaldi.absolute()}{os.pathsep}{os.environ['PATH']}"
    try:
        if options.rounds < 1 or not options.scale > 0:
            raise InputError("--rounds and --scale must be above 0.")
        with tempfile.TemporaryDirectory(prefix="subspace-asr-benchmark-") as scratch:
            timer = Timer(options.rounds, options.cpu_time)
            bench = Bench(options.run.absolute(), Path(scratch), options.scale, timer, options.config)
            print(f"{description()} The audio is that of `{bench.run.name}`. {timer}\n", flush=True)
            for name in options.parts:
                start = time.perf_counter()
                for text in PARTS[name].tables(bench):
                    print(text, end="\n\n", flush=True)
                print(f"The part '{name}' took {time.perf_counter() - start:.0f} s.", file=sys.stderr)
    except InputError as error:
        return report(error)
    return 0


def _parser() -> argparse.ArgumentParser:
    summaries = (f"  {name:13}{str(module.__doc__).splitlines()[0]}" for name, module in PARTS.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="\n".join(["parts, by default all but the last five:", *summaries]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("run", metavar="RUN", type=Path, help="a finished run's folder, such as work/fsdd")
    parser.add_argument("--parts", metavar="PART", nargs="+", choices=PARTS, default=_USUAL_PARTS, help="see below")
    parser.add_argument("--kaldi", metavar="DIR", type=Path, help="Kaldi's programs, if they are not on the PATH")
    parser.add_argument("--rounds", type=int, default=3, help="turns of each side (default: %(default)s)")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the amounts of audio")
    parser.add_argument("--config", metavar="NAME=VALUE", nargs="+", default=[], help="settings of whole runs")
    parser.add_argument("--cpu-time", action="store_true", help="in place of wall time, for a busy machine")
    return parser


if __name__ == "__main__":
    sys.exit(main())
