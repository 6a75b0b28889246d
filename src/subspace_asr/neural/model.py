"""A hybrid of a network and HMMs: the network gives the score of each state."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from subspace_asr.base.storage import require
from subspace_asr.neural.network import shapes
from subspace_asr.neural.settings import NetworkSettings
from subspace_asr.search.inventory import Inventory, inventory_fields
from subspace_asr.search.topology import SILENCE_STATES

_PREFIX = "network/"


@dataclass(frozen=True)
class NeuralHmm(Inventory):
    """Output 0 serves all states of silence, and the others the states of speech in turn."""

    weights: Mapping[str, np.ndarray] = field(repr=False)  # float32, but rounded to 16 bits, as they are stored
    prototypes: np.ndarray | None = field(default=None, repr=False)  # (outputs, width): their mean embeddings

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Plain arrays, for storage."""
        own = {**self.weights, **({} if self.prototypes is None else {"prototypes": self.prototypes})}
        return {**super().to_arrays(), **{_PREFIX + name: x.astype(np.float16) for name, x in own.items()}}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], settings: NetworkSettings, bands: int) -> Self:
        """The inverse of `to_arrays`. Raises ValueError if the arrays do not fit together."""
        fields = inventory_fields(arrays)
        expected = shapes(settings, bands, outputs_of(Inventory(**fields)))
        weights = {name: arrays[_PREFIX + name].astype(np.float16, copy=False).astype(np.float32) for name in expected}
        require(
            all(weights[name].shape == shape for name, shape in expected.items()), "its weights do not fit together"
        )
        require(all(np.isfinite(each).all() for each in weights.values()), "its weights are not all numbers")
        prototypes = arrays[name].astype(np.float32) if (name := f"{_PREFIX}prototypes") in arrays else None
        return cls(**fields, weights=weights, prototypes=prototypes)


def outputs_of(inventory: Inventory) -> int:
    return inventory.topology.states[-1].stop - SILENCE_STATES + 1
