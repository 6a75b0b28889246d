"""Eigendecomposition of many small symmetric matrices in lock-step, one matrix a lane.

Householder reflections and QL rotations give A = V diag(λ) Vᵀ. V stays in that factored form, since applying it
to one vector costs far less than building it. A lane's result depends on its own matrix only. Eigenvalues are
accurate to a few ε‖A‖, in float32 or float64.
"""

from typing import Any, NamedTuple

import numpy as np

from subspace_asr.kernels.compilation import kernel, kernel_part
from subspace_asr.kernels.lanes import LANES, aligned_empty, any_lane, copysign, filled, in_lanes, sqrt, unsigned, where

_MOST_SWEEPS = 30  # for one eigenvalue; two or three are usual
_NEGLIGIBLE = 1e-34  # a squared norm below this counts as 0, in a matrix whose largest entry is 1
CACHED_VECTORS = 4  # so many vectors of lanes fit in the first-level cache beside the operator that acts on them


class Workspace(NamedTuple):
    """The input, the result and the scratch space of `decompose`, reused from batch to batch."""

    matrices: np.ndarray  # (n, n, LANES): A in the lower triangle; reflector k replaces the rest of row k
    values: np.ndarray  # (n, LANES): the eigenvalues, in no particular order
    scratch: np.ndarray  # (2, n, LANES)
    rotations: np.ndarray  # (most rotations, 2, LANES): cosine and sine
    sweep_tops: np.ndarray  # (most sweeps,): a sweep rotates the planes (i, i + 1) for i = n - 2 down to its top


def workspace(size: int, dtype: type) -> Workspace:
    """Room for `LANES` matrices of `size` × `size`."""
    return Workspace(
        aligned_empty((size, size), dtype),
        aligned_empty((size,), dtype),
        aligned_empty((2, size), dtype),
        aligned_empty((_MOST_SWEEPS * size * (size - 1) // 2, 2), dtype),  # pages never touched cost nothing
        np.empty(_MOST_SWEEPS * size, np.int64),
    )


def eigh(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Like `numpy.linalg.eigh` for (count, n, n): eigenvalues (count, n), rising, and eigenvectors in columns."""
    count, size, _ = matrices.shape
    dtype = matrices.dtype.type
    work, basis = workspace(size, dtype), aligned_empty((size, size), dtype)
    values, vectors = np.empty((count, size), dtype), np.empty(matrices.shape, dtype)
    for start in range(0, count, LANES):
        used = min(LANES, count - start)
        work.matrices[..., :used] = matrices[start : start + used].transpose(1, 2, 0)
        work.matrices[..., used:] = 0
        eigenvectors(work, decompose(work), basis)
        order, lanes = np.argsort(work.values[:, :used].T), np.arange(used)[:, None]
        values[start : start + used] = work.values[order, lanes]
        vectors[start : start + used] = basis.transpose(2, 0, 1)[lanes, order].transpose(0, 2, 1)
    return values, vectors


@kernel
def decompose(work: Workspace) -> int:
    """Factor `work.matrices` in place, fill `work.values`, and return the number of QL sweeps in V."""
    a, diagonal, scratch = in_lanes(work.matrices), in_lanes(work.values), in_lanes(work.scratch)
    size, off_diagonal = len(a), scratch[0]
    scale = filled(a, np.finfo(work.values.dtype).tiny)  # dividing by the largest entry keeps squares in range
    for i in range(size):
        for j in range(i + 1):
            scale = max(scale, abs(a[i, j]))
    inverse = 1 / scale
    for i in range(size):
        for j in range(i + 1):
            a[i, j] *= inverse
    _tridiagonalise(a, diagonal, off_diagonal, scratch[1])
    epsilon = np.finfo(work.values.dtype).eps
    sweeps = _diagonalise(diagonal, off_diagonal, epsilon, in_lanes(work.rotations), work.sweep_tops)
    for i in range(size):
        diagonal[i] *= scale
    return sweeps


@kernel
def to_eigenbasis(work: Workspace, sweeps: int, vector: np.ndarray) -> None:
    """x ← Vᵀ x, for x of (n, LANES)."""
    x, reflectors, rotations = in_lanes(vector), in_lanes(work.matrices), in_lanes(work.rotations)
    last, r = len(x) - 1, 0
    for k in range(last - 1):
        _reflect(reflectors, k, x)
    for top in work.sweep_tops[:sweeps]:
        carried = x[last]
        for i in range(last - 1, top - 1, -1):
            c, s, entry = rotations[r, 0], rotations[r, 1], x[i]
            carried, x[i + 1] = c * entry - s * carried, s * entry + c * carried
            r += 1
        x[top] = carried


@kernel
def from_eigenbasis(work: Workspace, sweeps: int, vectors: np.ndarray) -> None:
    """x ← V x, for each x of (count, n, LANES)."""
    x, reflectors, rotations = in_lanes(vectors), in_lanes(work.matrices), in_lanes(work.rotations)
    last, made = len(reflectors) - 1, 0
    for sweep in range(sweeps):
        made += last - work.sweep_tops[sweep]
    for sweep in range(sweeps - 1, -1, -1):
        top = work.sweep_tops[sweep]
        for row in range(len(x)):
            _undo_sweep(rotations, made, x[row], top)
        made -= last - top
    for k in range(last - 2, -1, -1):
        for row in range(len(x)):
            _reflect(reflectors, k, x[row])


@kernel
def eigenvectors(work: Workspace, sweeps: int, basis: np.ndarray) -> None:
    """basis[k] ← V eₖ, the eigenvector of work.values[k]: (n, n, LANES). Sweeps below row k leave eₖ as it is."""
    rows, needed = in_lanes(basis), 0
    for first in range(0, len(rows), CACHED_VECTORS):
        stop = min(first + CACHED_VECTORS, len(rows))
        for k in range(first, stop):
            for i in range(len(rows)):
                rows[k, i] = filled(rows, i == k)
        while needed < sweeps and work.sweep_tops[needed] < stop:
            needed += 1
        from_eigenbasis(work, needed, basis[first:stop])


@kernel_part
def _undo_sweep(rotations: np.ndarray, stop: int, x: np.ndarray, top: int) -> None:
    """x ← Q x, for the sweep whose rotations end before `stop`."""
    carried = x[unsigned(top)]
    for i in range(top, len(x) - 1):
        r = unsigned(stop - 1 + top - i)
        c, s, entry = rotations[r, 0], rotations[r, 1], x[unsigned(i + 1)]
        x[unsigned(i)], carried = c * carried + s * entry, c * entry - s * carried
    x[len(x) - 1] = carried


@kernel_part
def _tridiagonalise(a: np.ndarray, diagonal: np.ndarray, off_diagonal: np.ndarray, scratch: np.ndarray) -> None:
    """A ← Hₖ A Hₖ for each column k, where Hₖ = I - v vᵀ clears the column below its subdiagonal."""
    size = len(a)
    for k in range(size - 2):
        off_diagonal[k] = _choose_reflector(a, k)
        _reflect_both_sides(a, k, scratch)
    for i in range(size):
        diagonal[i] = a[i, i]
    if size > 1:
        off_diagonal[size - 2] = a[size - 1, size - 2]


@kernel_part
def _choose_reflector(a: np.ndarray, k: int) -> Any:
    """A[k, k+1:] ← v = (x - α e₁) / √(α² - α x₁), with x = A[k+1:, k]. Returns α = ∓‖x‖."""
    squared_norm, first = filled(a, 0), a[k + 1, k]
    for i in range(k + 1, len(a)):
        squared_norm += a[i, k] * a[i, k]
    alpha = -copysign(sqrt(squared_norm), first)
    scale = where(squared_norm > _NEGLIGIBLE, 1 / sqrt(squared_norm - alpha * first), 0)
    a[k, k + 1] = (first - alpha) * scale
    for i in range(k + 2, len(a)):
        a[k, i] = a[i, k] * scale
    return alpha


@kernel_part
def _reflect_both_sides(a: np.ndarray, k: int, q: np.ndarray) -> None:
    """A ← A - v qᵀ - q vᵀ on the block after row k, with q = A v - (vᵀ A v / 2) v."""
    size, v = len(a), a[k]
    for i in range(k + 1, size):
        v_i = v[i]
        q_i = a[i, i] * v_i
        for j in range(k + 1, i):
            entry = a[i, j]
            q_i += entry * v[j]
            q[j] += entry * v_i
        q[i] = q_i
    along = filled(a, 0)
    for i in range(k + 1, size):
        along += v[i] * q[i]
    for i in range(k + 1, size):
        v_i = v[i]
        q[i] = q_i = q[i] - 0.5 * along * v_i
        for j in range(k + 1, i + 1):
            a[i, j] = a[i, j] - v_i * q[j] - q_i * v[j]


@kernel_part
def _reflect(reflectors: np.ndarray, k: int, x: np.ndarray) -> None:
    """x ← x - v (vᵀ x), with reflector k."""
    along, rows = filled(x, 0), range(unsigned(k + 1), unsigned(len(x)))
    for i in rows:
        along += reflectors[k, i] * x[i]
    for i in rows:
        x[i] -= reflectors[k, i] * along


@kernel_part
def _diagonalise(d: np.ndarray, e: np.ndarray, epsilon: float, rotations: np.ndarray, sweep_tops: np.ndarray) -> int:
    """QL sweeps until each off-diagonal entry in turn is negligible in every lane. Returns the sweeps made.

    A lane that is done with one entry goes on to its next, so no lane waits for the slowest.
    """
    sweeps, made, own_tops = 0, 0, filled(d, 0)
    for top in range(len(d) - 1):
        for _ in range(_MOST_SWEEPS):
            own_tops, shift = _next_shift(d, e, top, own_tops, epsilon)
            if not any_lane(own_tops < top + 1):
                break
            _sweep(d, e, top, own_tops, shift, rotations[made:])
            sweep_tops[sweeps] = top
            sweeps, made = sweeps + 1, made + len(d) - 1 - top
    return sweeps


@kernel_part
def _next_shift(d: np.ndarray, e: np.ndarray, top: int, own_tops: Any, epsilon: float) -> tuple[Any, Any]:
    """Each lane's first row i, from its own top on, with |e[i]| > ε (else n), and Wilkinson's σ there.

    σ = d[i] - e[i]² / (δ ± √(δ² + e[i]²)), with δ = (d[i + 1] - d[i]) / 2.
    """
    rows, first, second, coupling = filled(d, len(d)), filled(d, 0), filled(d, 0), filled(d, 1)
    for i in range(len(d) - 2, top - 1, -1):
        coupled = where(own_tops > i, 0, abs(e[i])) > epsilon
        rows, coupling = where(coupled, i, rows), where(coupled, e[i], coupling)
        first, second = where(coupled, d[i], first), where(coupled, d[i + 1], second)
    gap, squared_coupling = 0.5 * (second - first), coupling * coupling
    return rows, first - squared_coupling / (gap + copysign(sqrt(gap * gap + squared_coupling), gap))


@kernel_part
def _sweep(d: np.ndarray, e: np.ndarray, top: int, own_tops: Any, shift: Any, rotations: np.ndarray) -> None:
    """T - σI = QL, T ← LQ + σI on the rows from each lane's own top on. The rows above stay as they are.

    The shift is explicit because an implicit one is lost at a zero off-diagonal entry, and those differ by lane.
    """
    last = len(d) - 1
    pivot, c, s = d[last] - shift, filled(d, 1), filled(d, 0)
    for i in range(last - 1, top - 1, -1):
        last_c, last_s, coupling, shifted = c, s, e[i], d[i] - shift
        squared = pivot * pivot + coupling * coupling
        turns, inverse = where(own_tops > i, 0, squared) > _NEGLIGIBLE, 1 / sqrt(squared)
        c, s = where(turns, pivot * inverse, 1), where(turns, coupling * inverse, 0)
        g, done = last_c * coupling, own_tops > i + 1
        e[i + 1] = where(done, e[i + 1], last_s * (c * pivot + s * coupling))
        d[i + 1] = where(done, d[i + 1], last_c * pivot + s * (c * g + s * shifted) + shift)
        pivot = c * shifted - s * g
        rotations[last - 1 - i, 0], rotations[last - 1 - i, 1] = c, s
    e[top] = where(own_tops > top, e[top], s * pivot)
    d[top] = where(own_tops > top, d[top], c * pivot + shift)
