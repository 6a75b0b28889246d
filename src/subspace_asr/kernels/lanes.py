"""A number type for kernels that holds `LANES` floats and computes on all of them at once.

`in_lanes(array)` views the last axis of an array as one such number. A kernel can then be written like the
textbook algorithm for one matrix and still work on `LANES` matrices with the processor's vector instructions.
Arithmetic and `<`, `>` work as usual, also with plain numbers; `where` takes the place of `if`.
The functions here say what each operation means, and `lane_instructions` has what kernels run in their place.
"""

import math
from typing import Any

import numpy as np

from subspace_asr.kernels.compilation import kernel_part
from subspace_asr.kernels.elementary import log_from_parts

LANES = 64
unsigned = np.uint64  # an index of this type spares the test for a negative one, which counts from the end
_ALIGNMENT = 64  # bytes: a load that straddles two cache lines takes twice as long


def aligned_empty(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An uninitialised array of `shape` + (LANES,) that starts on a cache line."""
    size = math.prod(shape) * LANES * np.dtype(dtype).itemsize
    raw = np.empty(size + _ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % _ALIGNMENT
    return raw[start : start + size].view(dtype).reshape(*shape, LANES)


def in_lanes(array: np.ndarray) -> Any:
    """View a C-contiguous array of (..., LANES) as an array of (...) whose elements are vectors."""
    return array


def exponent(x: Any) -> Any:
    """The n of x = 2ⁿ m, with √½ ≤ m < √2."""
    return np.frexp(x * np.sqrt(0.5))[1]


def mantissa(x: Any) -> Any:
    """That m."""
    return np.ldexp(x, -exponent(x))


@kernel_part
def log(x: Any) -> Any:
    """log x in each lane, for a positive float32 x; infinity gives 88.7. LLVM's own takes the lanes one by one."""
    return log_from_parts(exponent(x), mantissa(x))


def sqrt(x: Any) -> Any:
    """√x in each lane."""
    return np.sqrt(x)


def copysign(size: Any, sign: Any) -> Any:
    """|size| with the sign of `sign`, in each lane."""
    return np.copysign(size, sign)


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where `condition` holds, else `otherwise`. At least one of the two is a vector."""
    return np.where(condition, chosen, otherwise)


def any_lane(condition: Any) -> bool:
    """Whether a comparison holds in at least one lane."""
    return condition.any()


def filled(array: np.ndarray, number: Any) -> Any:
    """`number` in every lane, in the precision of `array`, which comes from `in_lanes`."""
    return np.full(LANES, number, array.dtype)
