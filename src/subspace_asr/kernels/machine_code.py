"""Running what numba has compiled, without importing numba. The code needs only LLVM and three small C modules."""

import ctypes
import os
import pickle
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding as llvm

_NUMBA = Path(find_spec("numba").origin).parent  # type: ignore[arg-type, union-attr]
_NUMBA_SETTINGS = "CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "BOUNDSCHECK", "OPT"

FEATURES = llvm.get_host_cpu_features().flatten()  # of the processor, as in "+avx2,-avx512f"
MACHINE = (  # all that the code depends on, apart from its source
    *(sys.implementation.cache_tag, np.__version__, llvmlite.__version__, (_NUMBA / "_version.py").read_bytes()),
    *(llvm.get_process_triple(), llvm.get_host_cpu_name(), FEATURES),
    *(os.environ.get(f"NUMBA_{name}") for name in _NUMBA_SETTINGS),
)


def as_function(compiled: bytes) -> Callable:
    """A function of Python's. It trusts its arguments to have the types that it was compiled for."""
    code, entry, environment_name, constants = pickle.loads(compiled)
    if b"__svml" in code:  # Intel's vector functions, which only numba's import finds
        import numba  # noqa: F401
    engine = llvm.create_mcjit_compiler(
        llvm.parse_assembly(""), llvm.Target.from_default_triple().create_target_machine()
    )
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    environment = _dynfunc.Environment({})
    environment.consts.extend(constants)
    ctypes.c_void_p.from_address(engine.get_global_value_address(environment_name)).value = id(environment)
    address = engine.get_function_address(entry)
    return _dynfunc.make_function(sys.modules[__name__], "kernel", "", address, environment, (engine, code))


def _c_module(name: str, prefix: str) -> Any:
    """One of numba's, without the packages above it. LLVM learns its functions as numba would name them."""
    spec = PathFinder.find_spec(name, [str(_NUMBA.parent.joinpath(*name.split(".")[:-1]))])
    assert spec
    is_imported, module = name in sys.modules, sys.modules.get(name) or module_from_spec(spec)
    if not is_imported:
        sys.modules.pop(name, None)  # or a later import of numba would not bind it in its package
    for function, address in module.c_helpers.items():
        llvm.add_symbol(function if function.startswith("_") else prefix + function, address)
    return module


llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
_c_module("numba._helperlib", "numba_")
_c_module("numba.core.runtime._nrt_python", "NRT_").memsys_use_cpython_allocator()
_dynfunc = _c_module("numba._dynfunc", "numba_")
