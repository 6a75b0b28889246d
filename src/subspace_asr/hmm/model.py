"""A GMM-HMM: a lexicon, a topology, and a mixture of diagonal Gaussians for each state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from subspace_asr.base.storage import require
from subspace_asr.search.inventory import Inventory, inventory_fields
from subspace_asr.search.spelling import Spelling
from subspace_asr.search.topology import SILENCE_STATES, Topology, whole_words

Gaussian = tuple[np.ndarray, np.ndarray]  # mean and variance
_LARGEST_COEFFICIENT = 1e12
_SPLIT_DEVIATIONS = 0.5  # with HTK's 0.2, the halves need more passes to part


@dataclass(frozen=True)
class Mixtures:
    """State s owns the Gaussians from starts[s] up to starts[s + 1]."""

    weights: np.ndarray  # (gaussians,)
    means: np.ndarray  # (gaussians, dimensions)
    variances: np.ndarray  # (gaussians, dimensions)
    starts: np.ndarray  # (states + 1,)

    @classmethod
    def single(cls, gaussians: Sequence[Gaussian]) -> Mixtures:
        """One Gaussian a state."""
        means, variances = map(np.array, zip(*gaussians, strict=True))
        return cls(np.ones(len(means)), means, variances, np.arange(len(means) + 1))

    @cached_property
    def owners(self) -> np.ndarray:
        """(gaussians,): the state of each."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @cached_property
    def coefficients(self) -> np.ndarray:
        """(gaussians, 2 · dimensions + 1), such that log w N(x; μ, Σ) = coefficients · [x, x², 1]."""
        normaliser = np.sum(np.log(2 * np.pi * self.variances) + self.means**2 / self.variances, axis=1)
        terms = self.means / self.variances, -0.5 / self.variances, np.log(self.weights) - 0.5 * normaliser
        return np.column_stack(terms).astype(np.float32)

    def split(self, sizes: np.ndarray) -> Mixtures:
        """Grow each state to sizes[state] Gaussians, by splitting its heaviest one again and again."""
        weights, means, variances = [], [], []
        for state, size in enumerate(sizes):
            owned = slice(self.starts[state], self.starts[state + 1])
            weight, mean, variance = list(self.weights[owned]), list(self.means[owned]), list(self.variances[owned])
            while len(weight) < size:
                heaviest = int(np.argmax(weight))
                step = _SPLIT_DEVIATIONS * np.sqrt(variance[heaviest])
                weight[heaviest] /= 2
                weight.append(weight[heaviest])
                mean.append(mean[heaviest] - step)
                variance.append(variance[heaviest])
                mean[heaviest] = mean[heaviest] + step
            weights.append(weight)
            means += mean
            variances += variance
        starts = np.cumsum([0, *map(len, weights)])
        return Mixtures(np.concatenate(weights), np.array(means), np.array(variances), starts)


@dataclass(frozen=True)
class GmmHmm(Inventory):
    """What training makes."""

    mixtures: Mixtures

    @classmethod
    def flat(
        cls, words: Sequence[str], states: int, speech: Gaussian, silence: Gaussian, *, skips: bool = False
    ) -> Self:
        """Left-to-right whole words. All their states start as one Gaussian, and those of `sil` as another."""
        mixtures = Mixtures.single([*[silence] * SILENCE_STATES, *[speech] * states * len(words)])
        return cls(whole_words(words), Topology.left_to_right(len(words), states, skips=skips), mixtures)

    @classmethod
    def of_phones(cls, words: Sequence[str], spelling: Spelling, gaussians: Sequence[Gaussian]) -> Self:
        """A Gaussian for each state of `sil`, and then for each tied state."""
        topology = Topology.left_to_right(spelling.tying.leaves, 1)
        return cls(spelling.lexicon(words), topology, Mixtures.single(gaussians), spelling=spelling)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays, for storage."""
        mixtures = self.mixtures
        own = {"weights": mixtures.weights, "means": mixtures.means, "variances": mixtures.variances}
        return {**super().to_arrays(), **own, "state_starts": mixtures.starts}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The inverse of `to_arrays`. Raises ValueError if the arrays do not fit together."""
        weights, means, variances = (arrays[name].astype(np.float64) for name in ("weights", "means", "variances"))
        mixtures = Mixtures(weights, means, variances, arrays["state_starts"].astype(np.int64, casting="safe"))
        models = cls(**inventory_fields(arrays), mixtures=mixtures)
        fits = (  # the kernels do not check bounds
            mixtures.starts.shape == (models.topology.states[-1].stop + 1,)
            and (mixtures.starts[0], mixtures.starts[-1]) == (0, len(means))
            and np.all(np.diff(mixtures.starts) > 0)
            and (means.ndim, means.shape, means.shape[:1]) == (2, variances.shape, weights.shape)
        )
        require(fits, "its arrays do not fit together")
        require(np.abs(mixtures.coefficients).max() < _LARGEST_COEFFICIENT, "its Gaussians are not all proper")
        return models
