"""What training minimises: lattice-free MMI (Povey and others, 2016), with cross-entropy beside it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from subspace_asr.neural.network import Weights, forward

_CROSS_ENTROPY, _SMOOTHING = 0.1, 0.05
_TOLERANCE = 2  # frames by which the reference may differ from the alignment
_LEAK = 1e-6  # every path stays possible, so that float32 suffices and no loss is infinite
_MOST_OUTPUTS = 800  # for MMI, whose cost grows with their square


class Competitors(NamedTuple):
    """What the outputs do without any sound to go by."""

    log_priors: np.ndarray  # (outputs,)
    transitions: np.ndarray | None  # (outputs, outputs): a bigram of the outputs

    @classmethod
    def of(cls, targets: Sequence[np.ndarray], outputs: int, self_loop: float) -> Competitors:
        """From some rows of targets."""
        counts = np.bincount(np.concatenate(targets), minlength=outputs) + 1.0
        log_priors = np.log(counts / counts.sum()).astype(np.float32)
        if outputs > _MOST_OUTPUTS:
            return cls(log_priors, None)
        pairs = np.full((outputs, outputs), 0.1 / outputs)
        for row in targets:
            np.add.at(pairs, (row[:-1], row[1:]), row[:-1] != row[1:])
        transitions = self_loop * np.eye(outputs) + (1 - self_loop) * pairs / pairs.sum(axis=1, keepdims=True)
        return cls(log_priors, (transitions + _LEAK).astype(np.float32))


def loss(weights: Weights, competitors: Competitors, inputs: Any, targets: Any) -> Any:
    """For each frame: -log (Σ paths near the alignment / Σ all paths), plus some cross-entropy against the alignment.

    A path scores Σₜ (sₜ + log a), with the network's scores s and the bigram's transitions a.
    """
    scores = forward(jnp, weights, inputs)
    aligned = jax.nn.one_hot(targets, scores.shape[-1], dtype=scores.dtype)
    wanted = (1 - _SMOOTHING) * aligned + _SMOOTHING * jnp.exp(competitors.log_priors)
    cross_entropy = -jnp.sum(wanted * jax.nn.log_softmax(scores + competitors.log_priors)) / targets.size
    if competitors.transitions is None:
        return cross_entropy
    padded = jnp.pad(aligned, ((0, 0), (_TOLERANCE, _TOLERANCE), (0, 0)))
    near = jnp.stack([padded[:, shift : shift + targets.shape[1]] for shift in range(2 * _TOLERANCE + 1)]).max(axis=0)
    likelihoods = jax.nn.softmax(scores) + _LEAK**2
    totals = log_totals(jnp.concatenate([likelihoods * (near + _LEAK), likelihoods]), competitors.transitions)
    return (totals[len(targets) :].sum() - totals[: len(targets)].sum()) / targets.size + _CROSS_ENTROPY * cross_entropy


def log_totals(likelihoods: Any, transitions: Any) -> Any:
    """(rows,): the forward algorithm on (rows, frames, states), scaled at each frame, from a uniform start."""

    def step(alpha: Any, frame: Any) -> tuple[Any, Any]:
        total = (alpha := alpha @ transitions * frame).sum(axis=1, keepdims=True)
        return alpha / total, total

    start = jnp.full_like(likelihoods[:, 0], 1 / len(transitions))
    return jnp.log(jax.lax.scan(step, start, likelihoods.swapaxes(0, 1))[1]).sum(axis=(0, 2))
