"""The paper's five classifiers: its measures (3), (5) and (6), with our level matching and time alignment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from subspace_asr.audio.samples import frames_of
from subspace_asr.kernels.compilation import kernel
from subspace_asr.kernels.lanes import LANES, filled, in_lanes, sqrt, where
from subspace_asr.templates.frames import HOP, noise_covariance, noise_spectrum, power_spectra
from subspace_asr.templates.settings import Method, SubspaceSettings
from subspace_asr.templates.subspaces import (
    Subspaces,
    gram_matrices,
    in_batches,
    measurement_matrices,
    prewhitened,
    prototype_of,
    subspaces_of,
)
from subspace_asr.templates.warping import Steps, bounds_of, warp

_STEPS = Steps(penalty=1.0)  # the mean energy of a frame
_COMPRESSION = 0.7  # the exponent of a frame's energy
_STRETCH_COST = 0.8  # added to the weighted means for a path without a diagonal step
_NOISE_QUANTILE = 0.3
_LEAST_SHARE = 1e-3  # of a mean energy: keeps what is left of a frame, or of a noise's band, above 0
_TINY = 1e-30


def analyse(samples: np.ndarray, settings: SubspaceSettings, hop: int, *, prewhiten: bool = False) -> Subspaces:
    """The SVD of the measurement matrix of each frame."""
    matrices = measurement_matrices(frames_of(samples, settings.frame, hop), settings.columns)
    grams = gram_matrices(matrices)
    if prewhiten:
        noise = noise_spectrum(power_spectra(samples))
        noise += _LEAST_SHARE * noise.mean() + _TINY
        grams = prewhitened(grams, matrices.shape[1] * noise_covariance(noise, settings.columns))
    return subspaces_of(grams)


class SubspaceMatcher:
    """Holds the prototypes of clean templates, and measures a clip's distortion against each."""

    def __init__(self, templates: Sequence[np.ndarray], settings: SubspaceSettings) -> None:
        self._settings, self._stride = settings, round(HOP / settings.hop)
        prototypes = [self._prototype(template) for template in templates]
        joined = Subspaces(*map(np.concatenate, zip(*prototypes, strict=True)))
        self._active, self._bounds = active_vectors(joined), bounds_of([energies for energies, _ in prototypes])
        self._energies = joined.energies.sum(axis=1, dtype=np.float32)
        self._norms = np.sqrt(joined.energies).sum(axis=1)

    def __call__(self, samples: np.ndarray, *, white: bool = False) -> dict[Method, np.ndarray]:
        """(templates,) for each of the five measures. The smallest value wins. `white` noise needs no prewhitening."""
        settings = self._settings
        clip = analyse(samples, settings, self._stride * settings.hop, prewhiten=settings.prewhiten and not white)
        clip = _levelled(clip, _speech_energies(clip.energies))
        sums = frame_sums(clip, self._active)
        # A sum of (6) alone would reward the longest path, so the energies of both frames are added.
        energies = clip.energies.sum(axis=1, dtype=np.float32)[:, None] + self._energies
        first, second = (warp(energies - 2 * p, self._bounds, _STEPS) for p in (sums.projection1, sums.projection2))
        template, row, column = second.path
        lengths = len(energies) + np.diff(self._bounds)
        stretch = _STRETCH_COST * (2 * np.bincount(template) / lengths - 1)

        def weighted_mean(weighted: np.ndarray, weights: np.ndarray) -> np.ndarray:
            """Equation (4) along the path of `projection2`."""
            return np.bincount(template, weighted) / (np.bincount(template, weights) + _TINY) + stretch

        weights = sums.weight[row, column]
        return {
            "original": weighted_mean(sums.deviation[row, column], self._norms[column]),
            "difference1": weighted_mean(weights - sums.projection1[row, column], weights),
            "difference2": weighted_mean(weights - sums.projection2[row, column], weights),
            "projection1": first.distances,
            "projection2": second.distances,
        }

    def _prototype(self, samples: np.ndarray) -> Subspaces:
        """Trajectories are linked at the paper's hop, and then thinned out for the alignment."""
        whole = analyse(samples, self._settings, self._settings.hop)
        selected = prototype_of(whole, self._settings.transition_bound, self._settings.energy_share)
        kept = Subspaces(selected.energies[:: self._stride], selected.vectors[:: self._stride])
        return _levelled(kept, whole.energies[:: self._stride].sum(axis=1) * kept.energies.any(axis=1))


def _speech_energies(energies: np.ndarray) -> np.ndarray:
    """Each frame's energy less that of white noise, which by (2) adds ν² to each σ²."""
    totals, columns = energies.sum(axis=1), energies.shape[1]
    medians = np.sort(energies[:, (columns - 1) // 2] + energies[:, columns // 2]) / 2  # the energies are in order
    noise = np.interp(_NOISE_QUANTILE * (len(medians) - 1), np.arange(len(medians)), medians)
    return np.maximum(totals - columns * noise, _LEAST_SHARE * totals.mean())


def _levelled(subspaces: Subspaces, speech_energies: np.ndarray) -> Subspaces:
    """Scale each frame to its compressed speech energy, at a mean of 1, so that the vowel alone does not decide."""
    targets = speech_energies**_COMPRESSION
    shares = subspaces.energies / (subspaces.energies.sum(axis=1, keepdims=True) + _TINY)
    return Subspaces(shares * (targets / (targets.mean() + _TINY))[:, None], subspaces.vectors)


class ActiveVectors(NamedTuple):
    """The points ψ = σ v of the selected trajectories of all prototypes."""

    directions: np.ndarray  # (batches, m, LANES)
    norms: np.ndarray  # (batches, LANES)
    frames: np.ndarray  # (points,)
    frame_count: int


class FrameSums(NamedTuple):
    """Sums over a prototype frame's points, (clip's frames, prototypes' frames). l is the best matched vector."""

    deviation: np.ndarray  # Σ σc |σc - ‖X vc‖|: (3) with its weight
    weight: np.ndarray  # Σ σl σc
    projection1: np.ndarray  # Σ σl σc |vl · vc|: minus (6) with Q = 1
    projection2: np.ndarray  # Σ σl σc |vl · vc|²


def active_vectors(prototypes: Subspaces) -> ActiveVectors:
    """The singular vectors that have energy."""
    frames, ranks = np.nonzero(prototypes.energies)
    directions = in_batches(prototypes.vectors[frames, :, ranks])
    norms = in_batches(np.sqrt(prototypes.energies[frames, ranks]))
    return ActiveVectors(directions, norms, frames.astype(np.uint32), len(prototypes.energies))


def frame_sums(clip: Subspaces, active: ActiveVectors) -> FrameSums:
    """All that the five measures need. With its weights, (5) sums to weight - projection."""
    vectors, values = np.ascontiguousarray(clip.vectors.mT, np.float32), np.sqrt(clip.energies, dtype=np.float32)
    sums = np.zeros((len(values), active.frame_count, 4), np.float32)
    _add_points(vectors, values, active.directions, active.norms, active.frames, np.empty((4, LANES), np.float32), sums)
    return FrameSums(*sums.transpose(2, 0, 1))


@kernel
def _add_points(
    vectors: np.ndarray,
    values: np.ndarray,
    directions: np.ndarray,
    norms: np.ndarray,
    frames: np.ndarray,
    terms: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each point's four terms to sums[t, its frame], from its cosines with frame t. ‖X v‖² = Σ σᵢ² (vᵢ · v)²."""
    points, lengths, term = in_lanes(directions), in_lanes(norms), in_lanes(terms)
    for t in range(len(values)):
        for batch in range(len(points)):
            best = matched = content = filled(points, 0)
            for i in range(values.shape[1]):
                cosine = filled(points, 0)
                for k in range(vectors.shape[2]):
                    cosine += vectors[t, i, k] * points[batch, k]
                cosine, part = abs(cosine), values[t, i] * cosine
                content += part * part
                matched, best = where(cosine > best, values[t, i], matched), max(cosine, best)
            norm = lengths[batch]
            weight = matched * norm
            term[0], term[1] = norm * abs(norm - sqrt(content)), weight
            term[2], term[3] = weight * best, weight * best * best
            owners = frames[batch * LANES : (batch + 1) * LANES]
            for lane in range(len(owners)):
                for n in range(4):
                    sums[t, owners[lane], n] += terms[n, lane]
