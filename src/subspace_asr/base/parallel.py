"""Work on all the cores that the process was given.

Kernels release the GIL, so threads often suffice. Forks are for many small items whose work is mostly in Python.
"""

import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any, NoReturn, cast

from subspace_asr.base.errors import InputError
from subspace_asr.base.process import BLAS_VARIABLES, forks_allowed

_WORKER = "subspace-asr"
_ITEMS_AHEAD = 4  # for each worker; bounds the memory
_LEAST_ITEMS_TO_FORK = 40
_LIMITS_LOCK = threading.Lock()
_limits: list[Any] = []  # one entry for each caller that needs the limit
_BUILDING = threading.RLock()
_BATCH_SECONDS, _LARGEST_BATCH = 0.05, 32  # a message costs a fraction of a millisecond
_function: Callable | None = None  # what this process is a fork for


def thread_count() -> int:
    """`$OMP_NUM_THREADS`, which Snakemake sets to a job's threads, else the cores that the process may use."""
    given = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    if given.isdecimal() and int(given):
        return int(given)
    return os.process_cpu_count() or 1


def in_parallel[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], most_ahead: int | None = None
) -> Iterator[Result]:
    """`map`, in order and lazily, over `thread_count` threads. A call from a worker starts no more.

    `most_ahead` limits how many large items are held at once.
    """
    if _function or threading.current_thread().name.startswith(_WORKER):
        yield from map(function, items)
        return
    workers, rest = thread_count(), iter(items)
    first = list(islice(rest, 2))
    with one_blas_thread():
        if workers == 1 or len(first) < 2:
            yield from map(function, chain(first, rest))
            return
        from concurrent.futures import ThreadPoolExecutor

        pool, ahead = ThreadPoolExecutor(workers, _WORKER), min(_ITEMS_AHEAD * workers, most_ahead or sys.maxsize)
        try:
            yield from _in_order(pool, function, chain(first, rest), ahead)
        finally:
            pool.shutdown(cancel_futures=True)


def in_processes[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], count: int
) -> Iterator[Result]:
    """`in_parallel` for work that often takes the GIL: in forks, if they are allowed and the items are many.

    There are about `count` items. They and their results must pickle.
    """
    workers, rest = thread_count(), iter(items)
    is_alone = not _function and threading.active_count() == 1  # a fork would inherit other threads' locks
    if workers > 1 and count >= _LEAST_ITEMS_TO_FORK and forks_allowed() and is_alone:
        yield from map(function, islice(rest, 1))  # loads the kernels once for all
        with _forked_pool(function, workers) as pool:
            batches = _Batches(rest)
            yield from batches.results(_in_order(pool, _call_in_fork, batches, 2 * workers))
    else:
        yield from in_parallel(function, rest)


def map_in_bulk[Item, Result, Value](
    many: Callable[[Iterable[Item]], Iterator[Result]], pairs: Iterable[tuple[Value, Item]]
) -> Iterator[tuple[Value, Result]]:
    """The pairs, with each item replaced by its result. `many` sees only the items, and may read far ahead."""
    keys: deque[Value] = deque()

    def items() -> Iterator[Item]:
        for key, item in pairs:
            keys.append(key)
            yield item

    return ((keys.popleft(), result) for result in many(items()))


def attempt[Result](function: Callable[..., Result], *arguments: object) -> Result | InputError:
    """The result or the fault of a call, so that one bad item does not stop a batch."""
    try:
        return function(*arguments)
    except InputError as error:
        return error


def _in_order[Item, Result](
    pool: Any, function: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    pending: deque[Any] = deque()
    for item in items:
        pending.append(pool.submit(function, item))
        if len(pending) >= ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS rounds differently on more threads. The limit is the whole process's, so its last user lifts it."""
    if all(os.environ.get(name) == "1" for name in BLAS_VARIABLES):
        yield
        return
    with _LIMITS_LOCK:
        _limits.append(_limits[0] if _limits else _blas_threads().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _LIMITS_LOCK:
            limit = _limits.pop()
            if not _limits:
                limit.restore_original_limits()


@cache
def _blas_threads() -> Any:
    """Finding the libraries takes milliseconds, and NumPy's are loaded by now."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class built_once[Value](cached_property[Value]):
    """A `cached_property` that only one thread builds. That class has no lock of its own."""

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        with _BUILDING:
            return super().__get__(instance, owner)


def batched[Item](items: Iterable[Item], size_of: Callable[[Item], int], size: int) -> Iterator[list[Item]]:
    """The items in order, in lists that end as soon as they reach `size`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        if (total := total + size_of(item)) >= size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


@contextmanager
def _forked_pool(function: Callable, workers: int) -> Iterator[Any]:
    """An executor for `_call_in_fork`. Its processes inherit `function`, which need not pickle."""
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import active_children, get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _start, (function,))
    try:
        with _interrupts_held():
            pool.submit(int)  # the first task forks all
        yield pool
    except BrokenProcessPool:
        sys.exit("error: a worker was killed, perhaps for lack of memory. OMP_NUM_THREADS=1 needs less.")
    finally:
        with _interrupts_held():  # a second Ctrl-C would leave the pool waiting for ever
            for child in active_children():
                with suppress(ProcessLookupError):
                    os.kill(cast(int, child.pid), signal.SIGINT)
            pool.shutdown(cancel_futures=True)


def _call_in_fork(batch: list) -> tuple[list, float]:
    """The result of each item, and the seconds that one took."""
    assert _function
    start = time.perf_counter()
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
        return list(map(_function, batch)), (time.perf_counter() - start) / len(batch)
    finally:
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


class _Batches:
    """Items in lists, each of as many as the last results say will take `_BATCH_SECONDS`."""

    def __init__(self, items: Iterator) -> None:
        self._items, self._size = items, 1

    def __iter__(self) -> Iterator[list]:
        while batch := list(islice(self._items, self._size)):
            yield batch

    def results(self, answers: Iterable[tuple[list, float]]) -> Iterator:
        """Each item's, from what `_call_in_fork` returned for the batches."""
        for results, seconds in answers:
            self._size = 1 + int(_BATCH_SECONDS / max(seconds, _BATCH_SECONDS / _LARGEST_BATCH))
            yield from results


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Threads and forks that start meanwhile go on holding them."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start(function: Callable) -> None:
    """A fork ends with its parent. An interrupt stops the item at work, which can clear up, and all later ones."""
    from multiprocessing import parent_process

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
        os._exit(1)

    def stop(*_: object) -> NoReturn:
        global _function
        _function = stop
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        raise KeyboardInterrupt

    global _function
    _function = function
    signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_with_parent, daemon=True).start()
