"""New words on the frozen first blocks of a trained network, in closed form, from as little as one recording each.

Each state is a direction in the network's embedding. The embedding is first whitened against what varies within a
state, as in within-class covariance normalisation.
"""

from collections.abc import Callable, Sequence

import numpy as np

from subspace_asr.base.parallel import in_parallel
from subspace_asr.base.progress import progress
from subspace_asr.base.seeding import random_for
from subspace_asr.neural.embedding import at_unit_length, whitening_of
from subspace_asr.neural.material import Row
from subspace_asr.neural.model import NeuralHmm, outputs_of
from subspace_asr.neural.network import Weights, first_blocks, forward
from subspace_asr.neural.normalisation import network_inputs
from subspace_asr.neural.settings import NetworkSettings
from subspace_asr.neural.targets import SELF_LOOP
from subspace_asr.search.inventory import Inventory
from subspace_asr.search.topology import Topology

_ROWS_A_STEP = 32
_PRIOR_SHARE, _RIDGE = 0.3, 0.02  # of the covariance of all speech, and of the identity, beside that within a state
_SHARPNESS, _FLOOR = 5.0, 0.5  # the score for each unit of similarity; the similarity that any other sound has
_PULL = 0.6  # of each state towards the nearest of the base, as a prior
_TEE = 0.2
_MOST_BACKGROUNDS, _FRAMES_A_BACKGROUND, _CLUSTERING_ROUNDS = 200, 30, 10


def embedded(body: Weights, row_of: Callable[[int], Row], steps: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """The embedding, (frames, width), and the target output, (frames,), of so many steps' material."""

    def of_step(step: int) -> tuple[np.ndarray, np.ndarray]:
        rows = [row_of(step * _ROWS_A_STEP + number) for number in range(_ROWS_A_STEP)]
        inputs = np.stack([network_inputs(row.log_mel, stride) for row in rows])
        return np.concatenate(forward(np, body, inputs)), np.concatenate([row.targets(stride) for row in rows])

    embeddings, targets = zip(*progress(in_parallel(of_step, range(steps)), "Adapting", "step", steps), strict=True)
    return np.concatenate(embeddings), np.concatenate(targets)


def means_of(vectors: np.ndarray, classes: np.ndarray, count: int) -> np.ndarray:
    """(count, width). A class with no members gets zeros."""
    sums = np.column_stack([np.bincount(classes, column, count) for column in vectors.T])
    return (sums / np.maximum(np.bincount(classes, minlength=count), 1)[:, None]).astype(np.float32)


def adapted(
    base: NeuralHmm,
    inventory: Inventory,
    row_of: Callable[[int], Row],
    background: Sequence[np.ndarray],
    settings: NetworkSettings,
    seed: int,
) -> NeuralHmm:
    """A network for `inventory`. State s scores κ (cos(z, uₛ) / rₛ - 1) for the whitened embedding z.

    uₛ is near the mean direction of its frames, and rₛ their mean cosine with it. Further outputs belong to no word.
    They are the model of everything else: the base's own states, clusters of the `background`, which is given as log
    mel energies, and a floor.
    """
    assert base.prototypes is not None
    body, outputs = first_blocks(base.weights, settings.blocks), outputs_of(inventory)
    x, targets = embedded(body, row_of, settings.steps, settings.stride)
    centre, spoken = base.prototypes[1:].mean(axis=0), targets > 0
    within = np.cov((x - means_of(x, targets, outputs)[targets])[spoken].T)
    whitening = whitening_of(within + _PRIOR_SHARE * np.cov(base.prototypes[1:].T), _RIDGE)

    def directions(embeddings: np.ndarray) -> np.ndarray:
        return at_unit_length((embeddings - centre) @ whitening)

    means, states = means_of(directions(x), targets, outputs), directions(base.prototypes)
    own = at_unit_length(at_unit_length(means) + _PULL * states[(means @ states.T).argmax(axis=1)])
    similarities = np.sum(means * own, axis=1, keepdims=True)
    usual = np.median(similarities[1:])
    others = [states, np.zeros((1, settings.width))]
    if background:
        heard = [forward(np, body, network_inputs(each, settings.stride)[None])[0] for each in background]
        others[1:1] = [_clusters(directions(np.concatenate(heard)), random_for(seed, "clusters"))]
    rows = np.vstack([own / np.maximum(similarities, usual / 2), np.vstack(others) / usual])
    bias = np.r_[np.zeros(len(rows) - 1), _FLOOR] - 1
    head = {
        "metric": whitening,
        "metric_bias": -centre @ whitening,
        "outlet": _SHARPNESS * rows.T / np.sqrt(settings.width),  # its input has a power of 1, not a length of 1
        "outlet_bias": _SHARPNESS * bias,
    }
    topology = Topology.left_to_right(len(rows) - 1, 1, self_loop=SELF_LOOP).with_tees(_TEE)
    weights = body | {name: np.ascontiguousarray(each, np.float16).astype(np.float32) for name, each in head.items()}
    return NeuralHmm(inventory.lexicon, topology, weights)


def _clusters(directions: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The centres of spherical k-means."""
    centres = directions[
        random.permutation(len(directions))[: min(_MOST_BACKGROUNDS, 1 + len(directions) // _FRAMES_A_BACKGROUND)]
    ]
    for _ in range(_CLUSTERING_ROUNDS):
        centres = at_unit_length(means_of(directions, (directions @ centres.T).argmax(axis=1), len(centres)))
    return centres
