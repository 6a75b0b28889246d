"""Dynamic time warping of one clip against many templates, shared by all methods."""

from collections.abc import Callable, Sequence, Sized
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from subspace_asr.base.parallel import batched
from subspace_asr.kernels.compilation import kernel, kernel_part

_FRAMES_AT_ONCE = 4096
_DOWN, _ACROSS = 1, 2  # moves; 0 is the diagonal


class Steps(NamedTuple):
    """A diagonal step costs twice the local distance d. A step in one sequence alone costs weight · d + penalty."""

    weight: float = 1.0
    penalty: float = 0.0
    silent_ends: bool = False  # the templates start and end with a frame of silence, where waiting costs only d


class Alignment(NamedTuple):
    """The best path through each template."""

    distances: np.ndarray  # (templates,): the path's cost over the sum of both lengths
    path: np.ndarray  # (3, points): the template, the clip's frame and the column of the costs


def bounds_of(templates: Sequence[Sized]) -> np.ndarray:
    """(templates + 1,): where each template starts when their frames are laid end to end."""
    return np.cumsum([0, *map(len, templates)])


def euclidean_distances(frames: np.ndarray, others: np.ndarray) -> np.ndarray:
    """(len(frames), len(others)): the distance between each pair of rows."""
    products = frames @ others.T
    _to_distances(products, np.vecdot(frames, frames), np.vecdot(others, others))
    return products


def warp(costs: np.ndarray, bounds: np.ndarray, steps: Steps) -> Alignment:
    """Align each template from end to end. `costs` is (clip's frames, all templates' frames).

    No slope is forbidden, so any two lengths have a finite distance.
    """
    costs = np.ascontiguousarray(costs, np.float32)
    rows, count = len(costs), len(bounds) - 1
    distances, path = np.empty(count), np.empty((3, count * rows + bounds[-1]), np.int64)
    totals, moves = np.empty(bounds[-1]), np.empty((rows, np.diff(bounds).max()), np.uint8)
    weight, penalty = float(steps.weight), float(steps.penalty)
    points = _warp(costs, bounds, weight, penalty, steps.silent_ends, totals, moves, distances, path)
    return Alignment(distances, path[:, :points])


def warp_in_groups(costs_of: Callable[[slice], np.ndarray], bounds: np.ndarray, steps: Steps) -> np.ndarray:
    """The distances of `warp`, from the costs of some templates' frames at a time, which bounds the memory."""
    groups = batched(pairwise(bounds.tolist()), lambda span: span[1] - span[0], _FRAMES_AT_ONCE)
    edges = (np.array([group[0][0], *(stop for _, stop in group)]) for group in groups)
    return np.concatenate([warp(costs_of(slice(own[0], own[-1])), own - own[0], steps).distances for own in edges])


@kernel
def _to_distances(products: np.ndarray, squares: np.ndarray, other_squares: np.ndarray) -> None:
    """‖x - y‖ = √(x·x + y·y - 2 x·y), in place of x·y."""
    for i in range(len(squares)):
        for j in range(len(other_squares)):
            product = products[i, j]
            square = squares[i] + other_squares[j] - product - product
            products[i, j] = np.sqrt(square) if square > 0 else np.float32(0)


@kernel
def _warp(
    costs: np.ndarray,
    bounds: np.ndarray,
    weight: float,
    penalty: float,
    silent_ends: bool,
    totals: np.ndarray,
    moves: np.ndarray,
    distances: np.ndarray,
    path: np.ndarray,
) -> int:
    """Fill `distances` and `path`, and return the number of points."""
    points = 0
    for k in range(len(distances)):
        own = totals[bounds[k] : bounds[k + 1]]
        for j in range(len(own)):
            own[j] = np.inf
        for i in range(len(costs)):
            _next_row(costs[i, bounds[k] :], np.inf if i else 0.0, weight, penalty, silent_ends, own, moves[i])
        distances[k] = own[-1] / (len(costs) + len(own))
        i, j = len(costs) - 1, len(own) - 1
        while i >= 0 and j >= 0:
            path[0, points], path[1, points], path[2, points] = k, i, bounds[k] + j
            i, j, points = i - (moves[i, j] != _ACROSS), j - (moves[i, j] != _DOWN), points + 1
    return points


@kernel_part
def _next_row(
    d: np.ndarray,
    corner: float,
    weight: float,
    penalty: float,
    silent_ends: bool,
    totals: np.ndarray,
    moves: np.ndarray,
) -> None:
    """D(i, j) = min(D(i-1, j-1) + 2 d, D(i-1, j) + w d + p, D(i, j-1) + w d + p). `totals` goes from row i-1 to i."""
    left, last = np.inf, len(totals) - 1
    for j in range(len(totals)):
        alone = weight * d[j] + penalty
        diagonal = corner + 2 * np.float64(d[j])
        down = totals[j] + (d[j] if silent_ends and (j == 0 or j == last) else alone)
        above, across = down if down < diagonal else diagonal, left + alone
        corner, left = totals[j], across if across < above else above
        totals[j], moves[j] = left, (left < diagonal) * (1 + (left < down))
