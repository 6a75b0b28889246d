"""Measurement matrices, equation (1), their singular vectors, and the trajectories of those: the paper's section II."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from subspace_asr.kernels.eigen import eigh
from subspace_asr.kernels.lanes import LANES, aligned_empty

_TIE_BREAK = 1e-7  # or rounding would choose the vectors of the noise subspace, whose values are all equal


class Subspaces(NamedTuple):
    """The right half of each frame's SVD, X = U Σ Vᵀ."""

    energies: np.ndarray  # (frames, m): σ², rising
    vectors: np.ndarray  # (frames, m, m): the right singular vectors, in columns


def measurement_matrices(frames: np.ndarray, columns: int) -> np.ndarray:
    """(frames, K - m + 1, m): the Toeplitz matrix of each frame of K samples, with first row xₘ ... x₁."""
    return np.ascontiguousarray(sliding_window_view(frames, columns, axis=1)[..., ::-1])


def gram_matrices(matrices: np.ndarray) -> np.ndarray:
    """XᵀX of each matrix: (frames, m, m)."""
    return matrices.mT @ matrices


def subspaces_of(grams: np.ndarray) -> Subspaces:
    """Σ² and V from XᵀX = V Σ² Vᵀ. No measure needs U."""
    energies, vectors = eigh(grams)
    return Subspaces(np.maximum(energies, 0), vectors)


def recomposed(values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """V diag(values) Vᵀ, for one matrix or many."""
    return (vectors * values[..., None, :]) @ vectors.mT


def in_batches(items: np.ndarray) -> np.ndarray:
    """(batches, ..., LANES) float32 from (count, ...): one item a lane, and zeros in the lanes that are left."""
    whole, rest = divmod(len(items), LANES)
    batches = aligned_empty((whole + bool(rest), *items.shape[1:]), np.float32)
    by_item = np.moveaxis(batches, -1, 1)
    by_item[:whole] = items[: whole * LANES].reshape(whole, LANES, *items.shape[1:])
    by_item[whole:, :rest], by_item[whole:, rest:] = items[whole * LANES :], 0
    return batches


def prewhitened(grams: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """XᵀX with its coloured noise exchanged for white noise of equal power (the paper's section II-A).

    `noise` is R = NᵀN, (m, m) and positive definite. X R^(-1/2) has white noise, so by (2) its squared singular
    values above 1 belong to the signal. Undoing the whitening on that part alone gives SᵀS, and so V of the signal.
    """
    powers, directions = np.linalg.eigh(noise)
    whiten, colour = recomposed(powers**-0.5, directions), recomposed(powers**0.5, directions)
    energies, vectors = subspaces_of(whiten @ grams @ whiten)
    signal = recomposed(np.maximum(energies - 1, 0), colour @ vectors)
    return signal + powers.mean() * np.eye(len(noise)) + _TIE_BREAK * grams


def link_trajectories(vectors: np.ndarray, transition_bound: float) -> np.ndarray:
    """(frames, m): the number of the trajectory that each column of `vectors` (frames, m, m) belongs to.

    Vectors of successive frames are linked if |vₜ · vₜ₊₁| ≥ cos(bound), since their signs are arbitrary.
    Below 45 degrees a vector has at most one such neighbour.
    """
    cosines = np.abs(vectors[:-1].mT @ vectors[1:])
    linked, nearest = cosines.max(axis=1) >= np.cos(np.radians(transition_bound)), cosines.argmax(axis=1)
    numbers = np.arange(vectors.shape[0] * vectors.shape[2]).reshape(len(vectors), -1)
    for t in range(len(cosines)):
        numbers[t + 1] = np.where(linked[t], numbers[t, nearest[t]], numbers[t + 1])
    return numbers


def select_trajectories(numbers: np.ndarray, energies: np.ndarray, share: float) -> np.ndarray:
    """(frames, m) of bool: the members of the fewest trajectories that hold `share` of the sum of `energies`."""
    totals = np.bincount(numbers.ravel(), energies.ravel())
    strongest = np.argsort(-totals, kind="stable")
    held = np.cumsum(totals[strongest])
    return np.isin(numbers, strongest[: np.searchsorted(held, share * held[-1]) + 1])


def prototype_of(subspaces: Subspaces, transition_bound: float, share: float) -> Subspaces:
    """A class prototype: `subspaces` with no energy outside the selected trajectories."""
    numbers = link_trajectories(subspaces.vectors, transition_bound)
    selected = select_trajectories(numbers, subspaces.energies, share)
    return Subspaces(subspaces.energies * selected, subspaces.vectors)
