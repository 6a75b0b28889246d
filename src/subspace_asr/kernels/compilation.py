"""The decorators of every hot loop. A kernel is compiled once for each machine, and then loaded from the cache.

numba's own cache will not do. It misses a change in a kernel that is called from another file, lets every job compile
for itself, and fails on a damaged file. It also needs numba, whose import would be half of a short command.
"""

from collections.abc import Callable
from functools import update_wrapper
from pathlib import Path
from typing import Any, cast

import numpy as np

from subspace_asr.base.cache import cached_bytes
from subspace_asr.base.source_digest import source_digest

_NOTICE = "Compiling kernels for this processor. That takes some seconds, and later runs use the result."
_parts: list[Callable] = []  # that numba has not yet been told of


def kernel[Function: Callable](function: Function) -> Function:
    """Compile `function` with numba on its first call. It runs without the GIL.

    Called from Python, it returns only numbers, and fills arrays that it is given: returning one would import numba.
    """
    return cast(Function, update_wrapper(_Kernel(function), function))


def kernel_part[Function: Callable](function: Function) -> Function:
    """A function that only kernels call, and that makes no arrays. It compiles faster, and counts no references.

    It must call no `kernel`, which would be compiled without reference counts too.
    """
    _parts.append(function)
    return function


class _Kernel:
    def __init__(self, function: Callable) -> None:
        self._function, self._digest = function, source_digest(Path(function.__code__.co_filename))
        self._by_types: dict[tuple, Callable] = {}

    def __call__(self, *arguments: Any) -> Any:
        types = _types_of(arguments)
        return (self._by_types.get(types) or self._load(types, arguments))(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """What numba sees when another kernel calls this one."""
        from subspace_asr.kernels.compiler import numba_type

        return numba_type(self._function)

    def _load(self, types: tuple, arguments: tuple) -> Callable:
        from subspace_asr.kernels.machine_code import MACHINE, as_function

        def compile_now() -> bytes:
            from subspace_asr.kernels.compiler import compiled

            return compiled(self._function, arguments, _parts)

        name, key = f"kernels/{self._digest}/{self._function.__name__}", (self._function.__module__, types, MACHINE)
        return self._by_types.setdefault(types, as_function(cached_bytes(name, key, compile_now, _NOTICE)))


def _types_of(values: tuple) -> tuple:
    """All that numba tells apart, so that values with equal results can share their machine code."""
    types: list[object] = [type(values)]
    for value in values:
        if isinstance(value, np.ndarray):
            flags = value.flags
            types += value.dtype, value.ndim, flags.c_contiguous, flags.fnc, flags.writeable
        else:
            types.append(_types_of(value) if isinstance(value, tuple) else type(value))
    return tuple(types)
