"""Progress bars and warnings. Only commands show bars, on a terminal, and once the work has taken a second."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

TYPE_CHECKING = False  # importing `typing` would slow every command's start
if TYPE_CHECKING:
    from typing import TextIO

QUIET_VARIABLE = "SUBSPACE_ASR_QUIET"  # set for the jobs of a quiet run, which keep their messages in their logs
_MOST_OF_A_KIND = 10
_shown = False


def show_progress() -> None:
    """Turn the bars on, if standard error is a terminal."""
    global _shown
    _shown = sys.stderr.isatty()


def progress[Item](items: Iterable[Item], title: str, unit: str, total: int | None = None) -> Iterable[Item]:
    """`items`, under a bar that counts them in `unit`."""
    if not _shown or total == 1:
        return items
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # its thread would rule out forks
    return tqdm(items, title, total, leave=False, unit=unit, delay=1)


def print_above_bars(text: str) -> None:
    """Print a line of output without tearing a bar that shares the terminal with it."""
    if _shown and sys.stdout.isatty():
        from tqdm import tqdm

        tqdm.write(text)
    else:
        print(text)


@contextmanager
def showing_warnings(log: TextIO | None = None, *, shown: bool = True, verbose: bool = False) -> Iterator[None]:
    """Print the package's warnings if they are `shown`, a few of each kind, and write all its messages to `log`."""
    import logging

    counts: dict[object, int] = {}

    def is_among_the_first(record: logging.LogRecord) -> bool:
        counts[record.msg] = counts.get(record.msg, 0) + 1
        return verbose or counts[record.msg] <= _MOST_OF_A_KIND

    logger = logging.getLogger("subspace_asr")
    before, logger.handlers = (logger.handlers, logger.level), []
    logger.setLevel(logging.INFO if log else logging.NOTSET)
    for stream, level in [(sys.stderr, logging.WARNING)] * shown + [(log, logging.INFO)] * bool(log):
        handler = logging.StreamHandler(stream)
        handler.setLevel(level)
        handler.format = lambda record: "warning: " * (record.levelno > logging.INFO) + record.getMessage()  # type: ignore[method-assign]
        handler.filters = [] if stream is log else [is_among_the_first]
        logger.addHandler(handler)
    try:
        yield
    finally:
        logger.handlers = before[0]
        logger.setLevel(before[1])
        if not verbose and (more := sum(max(0, count - _MOST_OF_A_KIND) for count in counts.values())):
            print(f"warning: {more} more like those. To see all, pass --verbose.", file=sys.stderr)
