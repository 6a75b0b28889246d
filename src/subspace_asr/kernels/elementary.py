"""exp and log in float32 for kernels. Unlike calls to the C library, these polynomials let a loop vectorise."""

from typing import Any

import numpy as np

from subspace_asr.kernels.compilation import kernel_part

_F = np.float32
MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
_LN2, _LOG2_E = _F(np.log(2)), _F(np.log2(np.e))
ROOT_HALF_BITS = 0x3F3504F3


@kernel_part
def exp32(x: np.float32) -> np.float32:
    """eˣ = 2ⁿ eʳ, with n the integer nearest to x / ln 2, and Taylor's series for eʳ. For x from -87 to 87."""
    n = np.rint(x * _LOG2_E)
    r = x - n * _LN2
    tail = _F(1 / 24) + r * (_F(1 / 120) + r * (_F(1 / 720) + r * _F(1 / 5040)))
    series = _F(1) + r * (_F(1) + r * (_F(1 / 2) + r * (_F(1 / 6) + r * tail)))
    return series * np.int32((np.int32(n) + _EXPONENT_BIAS) << MANTISSA_BITS).view(np.float32)


@kernel_part
def log32(x: np.float32) -> np.float32:
    """ln x, for a normal, positive x."""
    bits = _F(x).view(np.int32)
    n = np.int32(bits - ROOT_HALF_BITS) >> MANTISSA_BITS
    return log_from_parts(_F(np.int32(n)), np.int32(bits - (n << MANTISSA_BITS)).view(np.float32))


@kernel_part
def log_from_parts(n: Any, m: Any) -> Any:
    """ln(2ⁿ m) = n ln 2 + 2 artanh s, with √½ ≤ m < √2 and s = (m - 1) / (m + 1). For numbers, or for lanes of them."""
    s = (m - _F(1)) / (m + _F(1))
    square = s * s
    series = _F(2) + square * (_F(2 / 3) + square * (_F(2 / 5) + square * _F(2 / 7)))
    return n * _LN2 + s * series
