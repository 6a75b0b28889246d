"""A matrix product whose right side is fixed, as a layer of a network has.

BLAS rearranges that side at every call, which takes most of the time when a stream has only a few rows for it.
"""

import numpy as np

from subspace_asr.kernels.compilation import kernel
from subspace_asr.kernels.lanes import LANES, aligned_empty, in_lanes, unsigned
from subspace_asr.kernels.machine_code import FEATURES

_ROWS_AT_ONCE = 4 if "+avx512f" in FEATURES else 1  # as many sums as the registers hold
_INPUTS_AT_ONCE = 64  # their weights stay in the first-level cache


class Dense:
    """x W + b, in float32. Each row's result is the same whatever other rows come with it."""

    def __init__(self, matrix: np.ndarray, bias: np.ndarray | None = None) -> None:
        self._columns, panels = matrix.shape[1], -(-matrix.shape[1] // LANES)
        self._panels = aligned_empty((panels, len(matrix) + 1), np.float32)
        self._panels[-1] = 0
        for panel, start in zip(self._panels, range(0, self._columns, LANES), strict=True):
            panel[:-1, : self._columns - start] = matrix[:, start : start + LANES]
            panel[-1, : self._columns - start] = 0 if bias is None else bias[start : start + LANES]

    def __call__(self, x: np.ndarray, floor: float = -np.inf) -> np.ndarray:
        """(rows, columns) from (rows, inputs). No result is below `floor`."""
        assert x.shape[1:] == (self._panels.shape[1] - 1,)  # the kernel does not check bounds
        y = np.empty((len(x), len(self._panels), LANES), np.float32)
        _multiply(np.ascontiguousarray(x, np.float32), self._panels, float(floor), y)
        return y.reshape(len(x), len(self._panels) * LANES)[:, : self._columns]


@kernel
def _multiply(x: np.ndarray, panels: np.ndarray, floor: float, result: np.ndarray) -> None:
    """A panel is LANES columns of W, above those of b."""
    y, last, inputs = in_lanes(result), len(x) - 1, x.shape[1]
    for panel in range(len(panels)):
        w = in_lanes(panels[panel])
        for start in range(0, inputs, _INPUTS_AT_ONCE):
            stop = min(start + _INPUTS_AT_ONCE, inputs)
            least = floor if stop == inputs else -np.inf
            for r0 in range(0, len(x), _ROWS_AT_ONCE):
                r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
                x0, x1, x2, x3 = x[r0], x[r1], x[r2], x[r3]
                y0 = y1 = y2 = y3 = w[inputs]
                if start:
                    y0, y1, y2, y3 = y[r0, panel], y[r1, panel], y[r2, panel], y[r3, panel]
                for k in range(unsigned(start), unsigned(stop)):
                    y0, y1, y2, y3 = y0 + x0[k] * w[k], y1 + x1[k] * w[k], y2 + x2[k] * w[k], y3 + x3[k] * w[k]
                y[r0, panel] = max(least, y0)
                if _ROWS_AT_ONCE > 1:  # otherwise the compiler drops the other three sums
                    y[r1, panel], y[r2, panel], y[r3, panel] = max(least, y1), max(least, y2), max(least, y3)
