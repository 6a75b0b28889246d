"""Faults of the input, as opposed to faults of the program, and how a command reports them."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

CRASH, BAD_INPUT, INTERRUPTED, TERMINATED = 1, 2, 130, 143
MOST_SHOWN = 20  # of many faults, or of many names in one message


class InputError(Exception):
    """A fault in a file, a setting or an argument. The message names the cause and the remedy."""

    faults: tuple[str, ...] = ()  # all of them, each on its own, if the message lists or sums up several


class Faults:
    """Messages of the form "<file>:<line>: <cause>. <remedy>." Leaving a `with` block raises them as one InputError."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}
        self.advice = ""  # a last line, for all of them

    def __len__(self) -> int:
        return len(self._messages)

    def __enter__(self) -> Faults:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        if kind is None and (messages := list(self._messages)):
            lines = [f"{len(messages)} faults:"] * (len(messages) > 1) + messages[:MOST_SHOWN]
            if (more := len(messages) - MOST_SHOWN) > 0:
                lines.append(f"... and {more} more. To see all, pass --verbose, or read the job's log in a recipe.")
            error = InputError("\n".join([*lines, self.advice]).rstrip())
            error.faults = tuple(messages)
            raise error

    def add(self, where: object, message: str) -> None:
        """Note a fault. `where` is a file or "<file>:<line>", or empty if the message names it."""
        self._messages[f"{where}: {message}" if where else message] = None

    @contextmanager
    def noting(self, where: object = "") -> Iterator[None]:
        """Note an InputError of the block, and go on after it."""
        try:
            yield
        except InputError as error:
            for message in error.faults or [str(error)]:
                self.add(where, message)


def some_of(names: Sequence[str]) -> str:
    """A list for a message, cut short if it is long."""
    more = len(names) - MOST_SHOWN
    return ", ".join(names[:MOST_SHOWN]) + f", and {more} more" * (more > 0)


def message_for(error: Exception) -> str:
    """The line for a fault of the input or of the file system."""
    cause = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
    return f"error: {cause}"


def report(error: Exception, *, verbose: bool = False) -> int:
    """Print such a fault, and return the exit code for it."""
    faults = getattr(error, "faults", ())
    whole = verbose and len(faults) > MOST_SHOWN
    print("\n".join([f"error: {len(faults)} faults:", *faults]) if whole else message_for(error), file=sys.stderr)
    return BAD_INPUT


def report_each(errors: Iterator[InputError], *, verbose: bool) -> int:
    """Print the faults of a batch as they come, and return the exit code."""
    count = 0
    for count, error in enumerate(errors, 1):
        if verbose or count <= MOST_SHOWN:
            report(error, verbose=verbose)
    if count > MOST_SHOWN and not verbose:
        print(f"error: ... and {count - MOST_SHOWN} more. To see all, pass --verbose.", file=sys.stderr)
    return BAD_INPUT if count else 0
