"""What only a command may do to its process. A library must not fork its caller's, or change its settings."""

import atexit
import gc
import os
import sys
from contextlib import suppress

BLAS_VARIABLES = "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_LARGEST_REUSED_BYTES = 30 << 20
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # of mallopt
_forks_allowed = _is_a_command = False


def forks_allowed() -> bool:
    return _forks_allowed


def set_up_for_speed() -> None:
    """For a command, before it imports NumPy."""
    global _forks_allowed, _is_a_command
    _is_a_command, _forks_allowed = True, sys.platform == "linux"  # only Linux forks safely
    if "numpy" not in sys.modules:  # saves starting BLAS's threads, and finding them again
        os.environ.update(dict.fromkeys(BLAS_VARIABLES, "1"))
    # Imports make many objects and no garbage. Searching those, then and at the exit, is a fifth of a short command.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    exit_without_collecting()
    # Once glibc has freed a block so large, it keeps smaller ones for reuse, which spares each array its page faults.
    bytes(_LARGEST_REUSED_BYTES)
    _tune_allocator({_M_ARENA_MAX: 1})  # only its main arena does, so all threads use that one


def exit_without_collecting() -> None:
    """Spare the process its last search for garbage. A file that was left open in a cycle is then not flushed."""
    atexit.register(gc.freeze)


def keep_all_freed_memory() -> None:
    """For work that takes and frees a larger block many times a second. It acts only in a command."""
    _tune_allocator({_M_MMAP_MAX: 0, _M_TRIM_THRESHOLD: 1 << 29})


def _tune_allocator(settings: dict[int, int]) -> None:
    if _is_a_command and sys.platform == "linux":
        import ctypes

        with suppress(AttributeError):  # musl has no such call
            for setting in settings.items():
                ctypes.CDLL(None).mallopt(*setting)


def make_safe_for_other_code() -> None:
    """A user's code may keep state, hold a GPU, or leave a file for the exit to close."""
    global _forks_allowed
    _forks_allowed = False
    atexit.unregister(gc.freeze)
