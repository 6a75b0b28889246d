"""Random draws that depend on what they are for, never on the order of the work."""

import hashlib
from collections.abc import Sequence

import numpy as np


def random_for(seed: int, *names: object) -> np.random.Generator:
    """A generator that the recipe's seed and `names`, such as an utterance id, decide."""
    key = "\0".join(map(str, (seed, *names)))
    return np.random.default_rng(int.from_bytes(hashlib.sha256(key.encode()).digest()))


def evenly[Item](items: Sequence[Item], most: int) -> list[Item]:
    """All of them, or `most` that are evenly spread."""
    return [items[number * len(items) // most] for number in range(most)] if len(items) > most else list(items)
