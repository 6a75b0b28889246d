"""From a kernel to machine code, through numba. Only a process that finds no code in the cache imports this."""

import pickle
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from subspace_asr.kernels import lane_instructions  # noqa: F401

# Enough freedom to vectorise sums. Infinities keep their meaning, since log-probabilities use them.
_FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True}


def compiled(function: Callable, arguments: tuple, new_parts: list[Callable]) -> bytes:
    """What `as_function` takes, for arguments of these types. It registers the `new_parts` and empties their list."""
    with global_compiler_lock:
        while new_parts:
            register_jitable(_nrt=False, forceinline=True, **_OPTIONS)(new_parts.pop())
        dispatcher, signature = _dispatcher(function), tuple(map(numba.typeof, arguments))
        dispatcher.compile(signature)
        result = dispatcher.overloads[signature]
        assert not result.library.has_dynamic_globals, "the code holds addresses in this process"
        names = result.fndesc.llvm_cpython_wrapper_name, result.fndesc.env_name
        return pickle.dumps((result.library._get_compiled_object(), *names, result.environment.consts))


def numba_type(function: Callable) -> Any:
    return numba.typeof(_dispatcher(function))


@cache
def _dispatcher(function: Callable) -> Any:
    return numba.njit(nogil=True, **_OPTIONS)(function)
