"""The embedding of english, which other words are measured in: what its first blocks make of each frame."""

import numpy as np

PROTOTYPE_BLOCKS = 5  # fewer do worse on dev


def whitening_of(covariance: np.ndarray, ridge: float) -> np.ndarray:
    """W = V (Λ + ridge · mean λ)^-½, (width, width), for the covariance V Λ Vᵀ."""
    values, vectors = np.linalg.eigh(covariance)
    return (vectors / np.sqrt(values + ridge * values.mean())).astype(np.float32)


def at_unit_length(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
