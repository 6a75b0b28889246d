"""First-order vector Taylor series (VTS): what clean Gaussians become in noise and through a channel.

With cepstra x of speech, h of the channel and n of the noise, and C from log mel energies to cepstra,

    y = x + h + C log(1 + exp(p C⁺ (n - x - h))) / p.

p = 1 adds powers, and p = ½ magnitudes. Around the means, J = ∂y/∂x = ∂y/∂h, and ∂y/∂n = I - J. Deltas and
accelerations go through the same J. Gaussians lie along the last axis here, so that all loops vectorise.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from subspace_asr.audio.activity import background_frames
from subspace_asr.base.process import keep_all_freed_memory
from subspace_asr.hmm.baum_welch import expect
from subspace_asr.hmm.likelihoods import GmmScorer, Likelihoods, likelihoods, moments
from subspace_asr.hmm.model import GmmHmm, Mixtures
from subspace_asr.hmm.settings import CompensationSettings
from subspace_asr.kernels.compilation import kernel
from subspace_asr.search.grammar import word_loop
from subspace_asr.search.graph import compile_graph
from subspace_asr.search.topology import FIRST_UNIT

_LONGEST_STRETCH = 800  # frames that share one estimate, so that it follows the noise of a long recording
_ACOUSTIC_SCALE = np.float32(0.15)  # softens the posteriors, so that a wrong first guess is not set in stone
_WORD_PENALTY = 8.0  # beside the scaled likelihoods
_MOST_WORDS, _STATE_PENALTY = 150, 2.0
_MANY_GAUSSIANS = 5000  # fresh pages for their scores would take a third of the time
_WIDENING = 1.5  # quiet frames vary less than the whole noise does
_PRIOR_FRAMES = 10.0  # that the variances of a steady noise are worth
STREAMS = 3  # statics, deltas and accelerations
# Priors, each worth so many frames. They keep short and silent utterances well posed.
_NOISE_PRIOR, _VARIANCE_PRIOR, _CHANNEL_PRIOR = 1.0, 10.0, 3.0
_LEAST_OCCUPANCY = 0.05
_STEPS = 2
_LARGEST_VARIANCE_STEP = 3.0


class Environment(NamedTuple):
    """The noise and the channel of an utterance. The noise's deltas have a mean of 0."""

    noise: np.ndarray  # (cepstra,)
    noise_variances: np.ndarray  # (STREAMS, cepstra)
    channel: np.ndarray  # (cepstra,)


class Gaussians(NamedTuple):
    """Some Gaussians of a model, in float32."""

    log_weights: np.ndarray  # (gaussians,)
    means: np.ndarray  # (STREAMS, cepstra, gaussians)
    variances: np.ndarray  # (STREAMS, cepstra, gaussians)

    @classmethod
    def of(cls, mixtures: Mixtures) -> Gaussians:
        """All those of `mixtures`."""
        shape = STREAMS, -1, len(mixtures.weights)
        arrays = np.log(mixtures.weights), mixtures.means.T.reshape(shape), mixtures.variances.T.reshape(shape)
        return cls(*(np.ascontiguousarray(array, np.float32) for array in arrays))

    def take(self, indices: np.ndarray) -> Gaussians:
        """Those at `indices`."""
        return Gaussians(*(array.take(indices, axis=-1) for array in self))

    def coefficients(self) -> np.ndarray:
        """As `Mixtures.coefficients`."""
        count = len(self.log_weights)
        means, variances = self.means.reshape(-1, count), self.variances.reshape(-1, count)
        result = np.empty((2 * len(means) + 1, count), np.float32)
        linear = np.divide(means, variances, out=result[: len(means)])
        np.divide(-0.5, variances, out=result[len(means) : -1])
        result[-1] = self.log_weights - 0.5 * np.sum(np.log(np.float32(2 * np.pi) * variances) + linear * means, axis=0)
        return result.T


class Compensated(NamedTuple):
    """Gaussians of y, and the Jacobians that made them."""

    gaussians: Gaussians
    jacobians: np.ndarray  # (cepstra, cepstra, gaussians)


class Vts:
    """The mismatch function for one kind of cepstra. `to_cepstra` is C, (cepstra, filters)."""

    def __init__(self, to_cepstra: np.ndarray, exponent: float) -> None:
        self.to_cepstra = np.ascontiguousarray(to_cepstra, np.float32)
        self._to_mel = np.linalg.pinv(to_cepstra).astype(np.float32)
        self.unit_variances = np.sum(self.to_cepstra**2, axis=1)  # if each log mel energy had a variance of 1
        self._exponent = np.float32(exponent)
        self._outer = np.einsum("if,fj->ijf", self.to_cepstra, self._to_mel).reshape(-1, to_cepstra.shape[1])

    def __call__(self, clean: Gaussians, environment: Environment) -> Compensated:
        """μ = f(μₓ, n, h), μ' = J μₓ' for the deltas, and Σ = diag(J Σₓ Jᵀ + (I - J) Σₙ (I - J)ᵀ)."""
        cepstra = len(self.to_cepstra)
        noise, noise_variances, channel = (part.astype(np.float32) for part in environment)
        speech = clean.means[0] + channel[:, None]
        ratio = 1 + np.exp(np.clip(self._exponent * self._to_mel @ (noise[:, None] - speech), -30, 60))
        jacobians = (self._outer @ (1 / ratio)).reshape(cepstra, cepstra, -1)
        means, variances = np.zeros((2, *clean.means.shape), np.float32)
        _propagate(jacobians, clean.means, clean.variances, noise_variances, means, variances)
        means[0] = speech + self.to_cepstra / self._exponent @ np.log(ratio)
        return Compensated(Gaussians(clean.log_weights, means, variances), jacobians)


@kernel
def _propagate(
    jacobians: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
    noise_variances: np.ndarray,
    new_means: np.ndarray,
    new_variances: np.ndarray,
) -> None:
    """Add J μ and the diagonal of J Σₓ Jᵀ + (I - J) Σₙ (I - J)ᵀ, for each stream."""
    streams, cepstra, count = means.shape
    for i in range(cepstra):
        for j in range(cepstra):
            identity = np.float32(i == j)
            for s in range(streams):
                noise = noise_variances[s, j]
                for g in range(count):
                    slope = jacobians[i, j, g]
                    new_means[s, i, g] += slope * means[s, j, g]
                    new_variances[s, i, g] += slope * slope * variances[s, j, g] + (identity - slope) ** 2 * noise


def estimate_environment(
    vts: Vts, clean: Gaussians, moments: np.ndarray, start: Environment, prior: Environment
) -> Environment:
    """The environment that best explains `moments`, the Σγy, Σγy² and Σγ of each Gaussian."""
    active = np.flatnonzero(moments[:, -1] > _LEAST_OCCUPANCY)
    clean, occupancy, environment = clean.take(active), moments[active, -1], start
    sums, squares = moments[active, :-1].T.reshape(2, STREAMS, len(start.noise), -1)
    for _ in range(_STEPS if len(active) else 0):
        environment = _step(vts, clean, occupancy, sums, squares, environment, prior)
    return environment


def _step(
    vts: Vts,
    clean: Gaussians,
    occupancy: np.ndarray,
    sums: np.ndarray,
    squares: np.ndarray,
    old: Environment,
    prior: Environment,
) -> Environment:
    """Gauss-Newton for θ = [n, h]: δθ = (Σγ DᵀΣ⁻¹D)⁻¹ Σγ DᵀΣ⁻¹(y - μ), with D = [I - J, J].

    Each noise variance is scaled by the ratio of the scatter seen to that expected, in the dimensions that it feeds.
    """
    (_, means, variances), jacobians = vts(clean, old)
    cepstra, precisions = len(old.noise), 1 / variances
    residuals = sums - occupancy * means
    scatter = squares - means * (sums + residuals)
    by_noise = np.negative(jacobians, out=jacobians)  # K = I - J, as (feature, noise's cepstrum, Gaussian)
    by_noise[np.diag_indices(cepstra)] += 1

    stiffness = np.concatenate([_NOISE_PRIOR / prior.noise_variances[0], _CHANNEL_PRIOR / vts.unit_variances])
    drift = np.concatenate([old.noise - prior.noise, old.channel - prior.channel])
    curvature, gradient = _normal_equations(by_noise, occupancy * precisions[0], residuals[0] * precisions[0])
    step = np.linalg.solve(curvature + np.diag(stiffness), gradient - stiffness * drift)

    feeds, spread = np.square(by_noise, out=by_noise), old.noise_variances
    evidence = np.concatenate([scatter * precisions**2, occupancy * precisions])
    seen, expected = (evidence.swapaxes(0, 1) @ feeds.mT).sum(axis=0).reshape(2, STREAMS, cepstra)
    seen = seen + _VARIANCE_PRIOR * prior.noise_variances / spread**2
    expected = expected + _VARIANCE_PRIOR / spread
    scale = np.clip(seen / expected, 1 / _LARGEST_VARIANCE_STEP, _LARGEST_VARIANCE_STEP)
    return Environment(old.noise + step[:cepstra], spread * scale, old.channel + step[cepstra:])


def _normal_equations(by_noise: np.ndarray, weights: np.ndarray, pulls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Σ DᵀWD and Σ Dᵀr over the Gaussians, for D = [K, I - K]. The diagonal of W, and r, are (cepstra, gaussians).

    All four blocks follow from Σ KᵀWK, Σ WK and Σ W, which is a quarter of the work.
    """
    quadratic = ((by_noise * weights[:, None]) @ by_noise.mT).sum(axis=0, dtype=np.float64)
    linear, turned = np.moveaxis(by_noise @ np.stack([weights, pulls], axis=2), 2, 0).astype(np.float64)
    mixed, noise_pull = linear - quadratic, turned.sum(axis=0)
    channel = np.diag(weights.sum(axis=1, dtype=np.float64)) - linear.T - mixed
    curvature = np.vstack([np.hstack([quadratic, mixed.T]), np.hstack([mixed, channel])])
    return curvature, np.concatenate([noise_pull, pulls.sum(axis=1) - noise_pull])


class VtsScorer(GmmScorer):
    """`to_cepstra` is the features' (cepstra, filters) transform, `steady_variances` theirs in a steady noise."""

    look_ahead = np.inf

    def __init__(
        self,
        models: GmmHmm,
        zero_energy: float,
        settings: CompensationSettings,
        to_cepstra: np.ndarray,
        steady_variances: np.ndarray,
    ) -> None:
        super().__init__(models.mixtures, zero_energy)
        self._vts, self._rounds = Vts(to_cepstra, settings.exponent), settings.rounds
        self._clean, self._starts = Gaussians.of(models.mixtures), models.mixtures.starts
        if len(models.mixtures.weights) > _MANY_GAUSSIANS:
            keep_all_freed_memory()
        self._steady_variances = steady_variances.reshape(STREAMS, -1)
        self._decibel = float(np.log(10) / 10 * to_cepstra[-1].sum())  # what 1 dB adds to c0
        lexicon, penalty = models.lexicon, _WORD_PENALTY
        if models.spelling and len(lexicon) > _MOST_WORDS:  # any tied state may then follow any other
            lexicon, penalty = (
                {str(unit): [[unit]] for unit in range(FIRST_UNIT, len(models.topology.sizes))},
                _STATE_PENALTY,
            )
        self._graph = compile_graph(models.topology, lexicon, word_loop(lexicon, penalty))
        self._arc_scores = self._graph.arc_scores(models.topology)

    def _log_likelihoods(self, features: np.ndarray, usable: np.ndarray) -> Iterator[np.ndarray]:
        """Only the `usable` frames inform the estimates."""
        heard = np.flatnonzero(usable) if usable.any() else np.arange(len(features))
        if not len(heard):
            return
        groups = np.array_split(heard, -(-len(heard) // _LONGEST_STRETCH))
        bounds = [0, *(group[0] for group in groups[1:]), len(features)]
        for group, (start, stop) in zip(groups, pairwise(bounds), strict=True):
            environment = self._environment(features[group], (start == 0, stop == len(features)))
            for first in range(start, stop, _LONGEST_STRETCH):  # a run of zeros can make a stretch very long
                yield self._likelihoods(environment, moments(features[first : min(first + _LONGEST_STRETCH, stop)])).log

    def _environment(self, features: np.ndarray, ends: tuple[bool, bool]) -> Environment:
        """A first guess, improved by rounds of expectation-maximisation over the word loop."""
        environment = prior = self._first_guess(features, ends)
        frame_moments = moments(features)
        for _ in range(self._rounds):
            log, shares = self._likelihoods(environment, frame_moments)
            softened = Likelihoods(_ACOUSTIC_SCALE * log, shares)
            found = expect(self._graph, self._arc_scores, softened, self._starts, frame_moments)
            environment = estimate_environment(self._vts, self._clean, found.moments, environment, prior)
        return environment

    def _first_guess(self, features: np.ndarray, ends: tuple[bool, bool]) -> Environment:
        """No channel, and noise like the `background_frames`. c0 is the last of each stream of the features."""
        frames = features.reshape(len(features), STREAMS, -1)
        chosen, drop = background_frames(frames[:, 0, -1] / self._decibel, ends)
        quiet = frames[chosen].astype(np.float64)
        noise = quiet[:, 0].mean(axis=0)
        quiet[:, 0] -= noise
        variances = (np.sum(quiet**2, axis=0) + _PRIOR_FRAMES * self._steady_variances) / (len(quiet) + _PRIOR_FRAMES)
        noise[-1] -= drop * self._decibel
        return Environment(noise, _WIDENING * variances, np.zeros_like(noise))

    def _likelihoods(self, environment: Environment, frame_moments: np.ndarray) -> Likelihoods:
        return likelihoods(self._vts(self._clean, environment).gaussians.coefficients(), self._starts, frame_moments)
