"""Equations (5), (8) and (9): the estimate ŷ = L V G Vᵀ L⁻¹ z of each frame z.

L Lᵀ is the noise covariance, V holds the eigenvectors of the whitened covariance, and G the gains.
"""

import threading
from typing import NamedTuple

import numpy as np

from subspace_asr.enhancement.covariance import (
    cholesky,
    colour_vector,
    fold_covariance,
    regularise,
    whiten_covariance,
    whiten_vectors,
)
from subspace_asr.enhancement.dimension import above_noise, diagonal_residual, equal_eigenvalues
from subspace_asr.kernels.compilation import kernel, kernel_part
from subspace_asr.kernels.eigen import Workspace, decompose, eigenvectors, from_eigenbasis, to_eigenbasis, workspace
from subspace_asr.kernels.lanes import LANES, aligned_empty, filled, in_lanes, where

ABOVE_NOISE, EQUAL_EIGENVALUES, DIAGONAL_RESIDUAL, FIXED = range(4)
_per_thread = threading.local()


class DimensionTest(NamedTuple):
    """How each frame's M is chosen."""

    kind: int  # one of the four above
    thresholds: np.ndarray  # (K,); for FIXED, the dimension itself


class Frames(NamedTuple):
    """What the filter needs, in float32. A row is a frame, or a few neighbours that share their covariances."""

    samples: np.ndarray  # (count, K · frames a row)
    noisy: np.ndarray  # (count, K): the autocorrelation around the frame
    noise: np.ndarray  # (count, K): that of its noise
    controls: np.ndarray  # (count, 3): μ of the principal subspace, μ of the minor one, and the least gain


class Filtered(NamedTuple):
    """The same rows."""

    frames: np.ndarray  # (count, K · frames a row)
    dimensions: np.ndarray  # (count,): the selected M
    statistics: np.ndarray  # (count,): the test's statistic at that M


class _Half(NamedTuple):
    """The even or the odd half of a batch of frames."""

    parity: int
    eigen: Workspace
    factor: np.ndarray  # (K/2, K/2, LANES): L
    coordinates: np.ndarray  # (frames a row, K/2, LANES): z, then Vᵀ L⁻¹ z, then ŷ


class _Spectrum(NamedTuple):
    """The eigenpairs of both halves, the even one's first. Only FA II needs the vectors."""

    values: np.ndarray  # (K, 1, LANES)
    ranks: np.ndarray  # (K, LANES): the place of each value among the falling ones
    falling: np.ndarray  # (1, K, LANES)
    basis: np.ndarray  # (K/2, K/2, LANES): V of one half
    vectors: np.ndarray  # (K/2, K, LANES): those of both halves, in the order of `falling`
    choice: np.ndarray  # (2, LANES): M and its statistic


def filter_frames(frames: Frames, test: DimensionTest) -> Filtered:
    """Filter any number of frames, from any thread."""
    (count, size), shape = frames.noisy.shape, (frames.noisy.shape[1], frames.samples.shape[1])
    result = Filtered(np.empty_like(frames.samples), np.empty(count, np.int64), np.empty(count))
    if shape not in (memory := vars(_per_thread).setdefault("memory", {})):  # fresh pages cost as much as a short clip
        memory[shape] = _working_memory(size, shape[1] // size)
    batch, even, odd, spectrum = memory[shape]
    _filter_frames(frames, test, batch, even, odd, spectrum, result)
    return result


def _working_memory(size: int, sharing: int) -> tuple[np.ndarray, _Half, _Half, _Spectrum]:
    def room(*shape: int) -> np.ndarray:
        return aligned_empty(shape, np.float32)

    half = size // 2
    even, odd = (
        _Half(parity, workspace(half, np.float32), room(half, half), room(sharing, half)) for parity in (1, -1)
    )
    spectrum = _Spectrum(room(size, 1), room(size), room(1, size), room(half, half), room(half, size), room(2))
    return room(4, sharing * size), even, odd, spectrum


@kernel
def _filter_frames(
    frames: Frames,
    test: DimensionTest,
    batch: np.ndarray,
    even: _Half,
    odd: _Half,
    spectrum: _Spectrum,
    result: Filtered,
) -> None:
    """`batch`, (4, K · frames a row, LANES), holds the four parts of `frames` with one row a lane."""
    count, size = frames.noisy.shape
    half, halves, sweeps = size // 2, (even, odd), np.empty(2, np.int64)
    lanes, values = in_lanes(batch), in_lanes(spectrum.values)[:, 0]
    for start in range(0, count, LANES):
        for part in range(len(frames)):
            _to_lanes(frames[part][start : start + LANES], batch[part])
        regularise(lanes[1, :size], lanes[2, :size])
        for h in range(2):
            sweeps[h] = _analyse(lanes, halves[h])
            for k in range(half):
                values[h * half + k] = in_lanes(halves[h].eigen.values)[k]
        _rank(values, in_lanes(spectrum.ranks))
        if test.kind == DIAGONAL_RESIDUAL:
            for h in range(2):
                eigenvectors(halves[h].eigen, sweeps[h], spectrum.basis)
                _place(spectrum.basis, spectrum.ranks[h * half :], spectrum.vectors)
        _select(spectrum, test)
        for h in range(2):
            _apply_gains(halves[h], spectrum.ranks[h * half :], spectrum.choice, lanes[3])
            from_eigenbasis(halves[h].eigen, sweeps[h], halves[h].coordinates)
            for n in range(len(even.coordinates)):
                colour_vector(in_lanes(halves[h].factor), in_lanes(halves[h].coordinates)[n])
        for lane in range(min(LANES, count - start)):
            t = start + lane
            result.dimensions[t], result.statistics[t] = spectrum.choice[0, lane], spectrum.choice[1, lane]
            for n in range(len(even.coordinates)):
                frame = result.frames[t, n * size :]
                for i in range(half):
                    symmetric, antisymmetric = even.coordinates[n, i, lane], odd.coordinates[n, i, lane]
                    frame[i], frame[size - 1 - i] = symmetric + antisymmetric, symmetric - antisymmetric


@kernel_part
def _to_lanes(rows: np.ndarray, columns: np.ndarray) -> None:
    """columns[k, lane] = rows[lane, k]. Spare lanes repeat the last row, and so add no QL sweeps."""
    for lane in range(LANES):
        row = min(lane, len(rows) - 1)
        for k in range(rows.shape[1]):
            columns[k, lane] = rows[row, k]


@kernel
def _analyse(batch: np.ndarray, half: _Half) -> int:
    """Decompose L⁻¹ R L⁻ᵀ and move the frames into its eigenbasis. Returns the QL sweeps."""
    size = 2 * len(half.factor)
    frames, noisy, noise = batch[0], batch[1, :size], batch[2, :size]
    factor, covariance, x = in_lanes(half.factor), in_lanes(half.eigen.matrices), in_lanes(half.coordinates)
    fold_covariance(noise, half.parity, factor)
    cholesky(factor)
    for n in range(len(x)):
        for i in range(len(factor)):
            x[n, i] = 0.5 * (frames[n * size + i] + half.parity * frames[(n + 1) * size - 1 - i])
    whiten_vectors(factor, x, len(factor))
    fold_covariance(noisy, half.parity, covariance)
    whiten_covariance(factor, covariance)
    sweeps = decompose(half.eigen)
    for n in range(len(x)):
        to_eigenbasis(half.eigen, sweeps, half.coordinates[n])
    return sweeps


@kernel_part
def _rank(values: np.ndarray, ranks: np.ndarray) -> None:
    """ranks[k] = how many values are larger than values[k], or equal and earlier."""
    for k in range(len(values)):
        value, rank = values[k], filled(values, k)
        for earlier in range(k):
            rank = where(values[earlier] < value, rank - 1, rank)
        for later in range(k + 1, len(values)):
            rank = where(values[later] > value, rank + 1, rank)
        ranks[k] = rank


@kernel
def _place(source: np.ndarray, ranks: np.ndarray, target: np.ndarray) -> None:
    """target[i, ranks[k]] = source[k, i], in each lane."""
    places = np.empty((len(source), LANES), np.uint32)
    for k in range(len(source)):
        for lane in range(LANES):
            places[k, lane] = np.int32(ranks[k, lane]) * LANES + lane
    for i in range(len(target)):
        flat = target[i].reshape(-1)
        for k in range(len(source)):
            for lane in range(LANES):
                flat[places[k, lane]] = source[k, i, lane]


@kernel
def _select(spectrum: _Spectrum, test: DimensionTest) -> None:
    """Fill `spectrum.choice`."""
    falling, choice = spectrum.falling[0], spectrum.choice
    _place(spectrum.values, spectrum.ranks, spectrum.falling)
    if test.kind == ABOVE_NOISE:
        above_noise(falling, test.thresholds[0], choice)
    elif test.kind == EQUAL_EIGENVALUES:
        equal_eigenvalues(falling, test.thresholds, choice)
    elif test.kind == DIAGONAL_RESIDUAL:
        diagonal_residual(falling, spectrum.vectors, test.thresholds, spectrum.basis[0], choice)
    else:
        fixed = in_lanes(choice)
        fixed[0], fixed[1] = filled(fixed, min(test.thresholds[0], len(falling))), filled(fixed, 0)


@kernel_part
def _apply_gains(half: _Half, ranks: np.ndarray, choice: np.ndarray, controls: np.ndarray) -> None:
    """x ← max(s / (s + μ), floor) x, where s = max(λ - 1, 0) is the speech power over the noise's."""
    x, values, dimension = in_lanes(half.coordinates), in_lanes(half.eigen.values), in_lanes(choice)[0]
    mu_principal, mu_minor, floor = controls[0], controls[1], controls[2]
    for k in range(len(values)):
        speech, mu = max(values[k] - 1, 0), where(in_lanes(ranks)[k] < dimension, mu_principal, mu_minor)
        gain = max(speech / max(speech + mu, 1e-30), floor)
        for n in range(len(x)):
            x[n, k] *= gain
