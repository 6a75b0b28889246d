"""The `subspace-asr` command."""

import argparse
import io
import sys
from collections.abc import Sequence

from subspace_asr import __version__
from subspace_asr.base.errors import BAD_INPUT, CRASH, INTERRUPTED, TERMINATED, InputError, report
from subspace_asr.base.progress import show_progress, showing_warnings
from subspace_asr.cli import (
    align,
    classify,
    compare,
    enhance,
    enroll,
    export,
    listen,
    run,
    score,
    stage,
    train,
    transcribe,
    validate,
)

COMMANDS = run, enhance, validate, train, transcribe, listen, align, enroll, classify, score, compare, export, stage


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    parser = argparse.ArgumentParser(
        prog="subspace-asr",
        description="Small-vocabulary speech recognition in noise.",
        epilog=f"Exit codes: 0 done, {BAD_INPUT} bad input, {CRASH} a fault in the program.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in COMMANDS:
        description = module.__doc__ or ""
        command = commands.add_parser(
            module.__name__.rpartition(".")[2],
            help=description.partition("\n")[0],
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(command)
        if module not in (run, stage):
            command.add_argument("--verbose", action="store_true", help="print every fault and warning, however many")
        command.set_defaults(run=module.run)
    words = list(sys.argv[1:] if arguments is None else arguments)
    for_snakemake = words[:1] == ["run"] and not {"-h", "--help"} & set(words)
    options = argparse.Namespace(run=run.run, arguments=words[1:]) if for_snakemake else parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # words are UTF-8 in any locale, as in our files
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    if arguments is None:  # the process is ours
        import signal

        from subspace_asr.base.process import set_up_for_speed

        set_up_for_speed()
        if options.run not in (run.run, stage.run):  # an exit clears away partial files
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    verbose = getattr(options, "verbose", False)
    show_progress()
    try:
        with showing_warnings(verbose=verbose):
            return options.run(options)
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        sys.stdout = None
        return 0
    except (InputError, OSError) as error:
        return report(error, verbose=verbose)
    except KeyboardInterrupt:
        return INTERRUPTED
