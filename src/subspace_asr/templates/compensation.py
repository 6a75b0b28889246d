"""Matching in the clip's own noise: its estimate is added to every template before they are compared."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from subspace_asr.audio.samples import frames_of
from subspace_asr.base.parallel import batched
from subspace_asr.kernels.compilation import kernel
from subspace_asr.kernels.eigen import Workspace, decompose, eigenvectors, workspace
from subspace_asr.kernels.lanes import aligned_empty, filled, in_lanes
from subspace_asr.templates.frames import (
    CEPSTRAL_FRAME,
    HOP,
    noise_covariance,
    noise_spectrum,
    power_spectra,
    speech_level,
)
from subspace_asr.templates.subspaces import gram_matrices, in_batches, measurement_matrices
from subspace_asr.templates.warping import Steps, bounds_of, euclidean_distances, warp

_DELTA_REACH = 2  # frames on each side
_COLUMNS = 16
_FRAMES_AT_ONCE = 8192  # of templates, which bounds the memory


class Domain(Protocol):
    """A description of frames in which the powers of speech and noise add, and its logarithm."""

    floor: float  # white noise, relative to the speech level, below which differences do not count
    delta_weight: float
    steps: Steps

    def of_clip(self, samples: np.ndarray, spectra: np.ndarray) -> np.ndarray:
        """(frames, ...) float32, from the samples or from their `power_spectra`."""

    def of_noise(self, spectrum: np.ndarray) -> np.ndarray:
        """What `of_clip` gives on average for a frame of noise, for each spectrum of (..., bins)."""

    def logarithm(self, powers: np.ndarray) -> np.ndarray:
        """(frames, features), to be compared by Euclidean distance."""


class CompensatedMatcher:
    """DTW on ‖log(clip) - log(template + the clip's noise)‖ and its change in time, at equal speech levels.

    Each template gains a frame of noise alone at both ends, which takes up what is left of the clip's pauses.
    """

    def __init__(self, templates: Iterable[np.ndarray], domain: Domain) -> None:
        self._domain = domain
        powers, noises = zip(*map(self._analyse, templates), strict=True)
        self._powers, self._bounds, self._noises = np.concatenate(powers), bounds_of(powers), np.array(noises)
        self._usual_noise, self._lengths = np.median(self._noises, axis=0), np.diff(self._bounds)
        self._groups = [self._group(some) for some in batched(range(len(powers)), self._lengths.item, _FRAMES_AT_ONCE)]

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """(templates,): the distance to each."""
        return np.concatenate([warp(*each, self._domain.steps).distances for each in self.costs(samples)])

    def costs(self, samples: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For some templates at a time: the distance of each frame of the clip to each of theirs, and their bounds."""
        domain = self._domain
        powers, noise = self._analyse(samples)
        common = np.maximum(noise, self._usual_noise)
        spectra = np.vstack([np.maximum(common - self._noises, 0), common, common - noise]) + domain.floor
        added = domain.of_noise(spectra)
        for templates, frames, neighbours, padded, padded_bounds in self._groups:
            # The templates' frames, the pause and the clip's frames go through the domain at once.
            words = self._powers[frames] + np.repeat(added[templates], self._lengths[templates], axis=0)
            statics, first = domain.logarithm(np.concatenate([words, added[-2:-1], powers + added[-1]])), len(words) + 1
            earlier, later = np.hstack([neighbours, _neighbours(np.array([first - 1, first, len(statics)]))])
            features = np.hstack([statics, domain.delta_weight * (statics[later] - statics[earlier])])
            yield euclidean_distances(features[first:], features[padded]), padded_bounds

    def _group(self, numbers: list[int]) -> tuple[slice, slice, np.ndarray, np.ndarray, np.ndarray]:
        """Templates that are compared at once: their frames, each frame's neighbours, and both with the pauses."""
        first, stop = numbers[0], numbers[-1] + 1
        bounds = self._bounds[first : stop + 1] - self._bounds[first]
        padded = np.insert(np.arange(bounds[-1]), np.repeat(bounds, 2)[1:-1], bounds[-1])
        frames = slice(self._bounds[first], self._bounds[stop])
        return slice(first, stop), frames, _neighbours(bounds), padded, bounds + 2 * np.arange(len(bounds))

    def _analyse(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The frames and the noise's spectrum, at a speech level of 1."""
        spectra = power_spectra(samples)
        noise = noise_spectrum(spectra)
        level = speech_level(spectra, noise)
        return self._domain.of_clip(samples, spectra) / level, noise / level


def _neighbours(bounds: np.ndarray) -> np.ndarray:
    """(2, frames): the earlier and the later frame of each delta, within the stretches between `bounds`."""
    frame, lengths = np.arange(bounds[0], bounds[-1]), np.diff(bounds)
    earlier = np.maximum(frame - _DELTA_REACH, np.repeat(bounds[:-1], lengths))
    return np.array([earlier, np.minimum(frame + _DELTA_REACH, np.repeat(bounds[1:] - 1, lengths))])


class LogCovariance:
    """log XᵀX = V log(Σ²) Vᵀ holds all singular vectors at once, and does not jump when two of them change places.

    XᵀX is averaged with its reversal in time. It then splits exactly into an even and an odd block of half the
    size, so a frame is (2, m/2, m/2).
    """

    floor = 1e-4
    delta_weight = 0.6
    steps = Steps(weight=1.5, silent_ends=True)

    def __init__(self) -> None:
        half = np.eye(_COLUMNS // 2)
        self._bases = np.array([np.vstack([half, sign * half[::-1]]) for sign in (1, -1)]) / np.sqrt(2)
        taper = np.hamming(CEPSTRAL_FRAME - _COLUMNS + 1)
        self._row_weights = np.sqrt(taper / taper.sum())[:, None]
        self._to_features = self._weighted_entries().astype(np.float32)

    def of_clip(self, samples: np.ndarray, spectra: np.ndarray) -> np.ndarray:
        matrices = measurement_matrices(frames_of(samples, CEPSTRAL_FRAME, HOP), _COLUMNS)
        return self._blocks(gram_matrices(matrices * self._row_weights))

    def of_noise(self, spectrum: np.ndarray) -> np.ndarray:
        return self._blocks(noise_covariance(spectrum, _COLUMNS))

    def logarithm(self, powers: np.ndarray) -> np.ndarray:
        blocks = _matrix_logarithms(powers.reshape(-1, *powers.shape[2:]), self.floor)
        return blocks.reshape(len(powers), -1) @ self._to_features

    def _blocks(self, covariances: np.ndarray) -> np.ndarray:
        return (self._bases.mT @ covariances[..., None, :, :] @ self._bases).astype(np.float32)

    def _weighted_entries(self) -> np.ndarray:
        """From the blocks to the distinct entries of the whole matrix, weighted so that the norm is Σ wᵢⱼ Lᵢⱼ².

        w = max(1, |i - j|). Diagonal k of the logarithm is close to cepstrum k, so this acts as a lifter.
        """
        row, column = np.triu_indices(_COLUMNS)
        row, column = row[row + column < _COLUMNS], column[row + column < _COLUMNS]
        copies = np.where(row == column, 1, 2) * np.where(row + column == _COLUMNS - 1, 1, 2)
        entries = np.einsum("bei,bej->bije", self._bases[:, row], self._bases[:, column])
        return entries.reshape(-1, len(row)) * np.sqrt(copies * np.maximum(1, column - row))


def _matrix_logarithms(matrices: np.ndarray, floor: float) -> np.ndarray:
    """log A = V log(max(Λ, floor)) Vᵀ for each symmetric matrix of (count, n, n), in float32."""
    batches, size = in_batches(matrices), matrices.shape[1]
    work, values = workspace(size, np.float32), aligned_empty(batches.shape[:2], np.float32)
    bases = aligned_empty(batches.shape[:3], np.float32)
    _decompose_batches(batches, work, values, bases)
    _recompose(np.log(np.maximum(values, floor, out=values), out=values), bases, batches)
    return np.moveaxis(batches, -1, 1).reshape(-1, size, size)[: len(matrices)]


@kernel
def _decompose_batches(batches: np.ndarray, work: Workspace, values: np.ndarray, bases: np.ndarray) -> None:
    """A = Σₖ λₖ vₖ vₖᵀ in each lane of each batch. A loop in Python would take the GIL too often."""
    for batch in range(len(batches)):
        own = Workspace(batches[batch], values[batch], work.scratch, work.rotations, work.sweep_tops)
        eigenvectors(own, decompose(own), bases[batch])


@kernel
def _recompose(values: np.ndarray, bases: np.ndarray, matrices: np.ndarray) -> None:
    """A ← Σₖ values[k] vₖ vₖᵀ, in each lane of each batch."""
    d, v, a = in_lanes(values), in_lanes(bases), in_lanes(matrices)
    for batch in range(len(a)):
        for i in range(a.shape[1]):
            for j in range(i + 1):
                entry = filled(a, 0)
                for k in range(a.shape[1]):
                    entry += v[batch, k, i] * d[batch, k] * v[batch, k, j]
                a[batch, i, j] = a[batch, j, i] = entry
