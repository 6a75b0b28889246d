"""Training the network with JAX. Nothing that decodes imports this."""

import hashlib
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax

from subspace_asr.base.cache import cache_folder
from subspace_asr.base.errors import InputError
from subspace_asr.base.files import digest_of
from subspace_asr.base.parallel import in_parallel
from subspace_asr.base.process import keep_all_freed_memory, make_safe_for_other_code
from subspace_asr.base.progress import progress
from subspace_asr.base.seeding import random_for
from subspace_asr.base.source_digest import source_digest
from subspace_asr.base.storage import store, stored
from subspace_asr.neural.loss import Competitors, loss
from subspace_asr.neural.material import Row, inputs_and_targets
from subspace_asr.neural.network import Weights, initial_weights
from subspace_asr.neural.settings import NetworkSettings
from subspace_asr.neural.targets import SELF_LOOP

_SHARDS, _ROWS_A_SHARD = 2, 16  # of a batch; a whole one is slower, since it overflows the processor's cache
ROWS_A_STEP = _SHARDS * _ROWS_A_SHARD
_COUNTED_ROWS, _CURVE_POINTS = 600, 20
_WARM_UP, _WEIGHT_DECAY, _LARGEST_GRADIENT = 0.03, 0.03, 2.0
_CHECKPOINT_SECONDS = 20

log = logging.getLogger(__name__)


def train_network(
    row_of: Callable[[int], Row],
    outputs: int,
    settings: NetworkSettings,
    seed: int,
    identity: str,
    start: Weights | None = None,
) -> tuple[dict[str, np.ndarray], list[float]]:
    """The weights, and the loss in each twentieth of the steps. `identity` is a digest of the training data.

    It goes on from the weights `start`, if given, which `identity` must then cover too.
    A run that was killed goes on from its checkpoint in the cache, to the result that it would have had.
    """
    make_safe_for_other_code()  # no forks beside JAX's threads
    keep_all_freed_memory()
    rows = list(in_parallel(row_of, range(min(_COUNTED_ROWS, settings.steps * ROWS_A_STEP))))
    competitors = Competitors.of([row.outputs[:: settings.stride] for row in rows], outputs, SELF_LOOP)
    weights: Any = start or initial_weights(settings, rows[0].log_mel.shape[1], outputs, random_for(seed, "weights"))

    def shard(number: int) -> list[Any]:
        random, first = random_for(seed, "shard", number), number * _ROWS_A_SHARD
        made = (inputs_and_targets(row_of(first + n), settings.stride, random) for n in range(_ROWS_A_SHARD))
        return [competitors, *map(np.stack, zip(*made, strict=True))]

    material = hashlib.sha256(b"".join(row.log_mel.tobytes() for row in rows)).hexdigest()
    return descend(loss, shard, weights, settings, [identity, material, repr(seed)])


def descend(
    loss: Callable[..., Any], shard: Callable[[int], list[Any]], weights: Any, settings: NetworkSettings, key: list[str]
) -> tuple[dict[str, np.ndarray], list[float]]:
    """As `train_network`, for loss(weights, *shard(number)). `key` tells its checkpoint from those of other runs."""
    optimiser, gradient_of = _optimiser(settings), jax.jit(jax.value_and_grad(loss))

    @jax.jit
    def updated(weights: Any, state: Any, gradients: list[Any]) -> tuple[Any, Any]:
        mean = jax.tree.map(lambda *parts: sum(parts) / len(parts), *gradients)
        changes, state = optimiser.update(mean, state, weights)
        return optax.apply_updates(weights, changes), state

    checkpoint = _Checkpoint(digest_of([*key, repr(settings), source_digest(Path(__file__))]))
    (weights, state), losses = checkpoint.resumed((weights, jax.jit(optimiser.init)(weights)))
    shards = in_parallel(shard, range(len(losses) * _SHARDS, settings.steps * _SHARDS))  # made while JAX works
    for _ in progress(range(len(losses), settings.steps), "Training the network", "step"):
        results = [gradient_of(weights, *next(shards)) for _ in range(_SHARDS)]
        values, gradients = zip(*results, strict=True)
        weights, state = updated(weights, state, list(gradients))
        losses.append(sum(map(float, values)) / _SHARDS)
        if not np.isfinite(losses[-1]):
            raise InputError("The network's training diverged. Lower the setting 'network.learning_rate'.")
        checkpoint.keep((weights, state), losses, settings.steps)
    checkpoint.path.unlink(missing_ok=True)
    curve = [float(part.mean()) for part in np.array_split(np.array(losses), min(_CURVE_POINTS, len(losses)))]
    return {name: np.asarray(each).astype(np.float16).astype(np.float32) for name, each in weights.items()}, curve


def _optimiser(settings: NetworkSettings) -> Any:
    """Muon for the matrices and Adam for the biases, under a rate that rises and then falls to 0."""
    warm_up = int(_WARM_UP * settings.steps) + 1
    schedule = optax.join_schedules(
        [
            optax.linear_schedule(0, settings.learning_rate, warm_up),
            optax.linear_schedule(settings.learning_rate, 0, settings.steps),
        ],
        [warm_up],
    )
    muon = optax.contrib.muon(schedule, weight_decay=_WEIGHT_DECAY, consistent_rms=0.2)
    return optax.chain(optax.clip_by_global_norm(_LARGEST_GRADIENT), muon)


class _Checkpoint:
    """The weights, the optimiser's state and the losses so far."""

    def __init__(self, key: str) -> None:
        self.path, self._kept, self._step = cache_folder() / "checkpoints" / f"{key}.npz", time.monotonic(), 0

    def resumed(self, start: Any) -> tuple[Any, list[float]]:
        """What was kept, or else `start` and no losses."""
        leaves, structure = jax.tree.flatten(start)
        with suppress(InputError), stored(self.path, "checkpoint", 1) as (header, arrays):
            self._step = len(header["losses"])
            log.info("Going on from step %d.", self._step)
            kept = [arrays[str(number)] for number in range(len(leaves))]
            return jax.device_put(jax.tree.unflatten(structure, kept)), header["losses"]
        return jax.device_put(start), []

    def keep(self, tree: Any, losses: list[float], steps: int) -> None:
        """Only every so often. A full cache costs only the chance to resume."""
        if (seconds := time.monotonic() - self._kept) >= _CHECKPOINT_SECONDS:
            arrays = {str(number): leaf for number, leaf in enumerate(jax.tree.leaves(tree))}
            with suppress(OSError):
                store(self.path, "checkpoint", 1, {"losses": losses}, arrays)
            left = seconds / (len(losses) - self._step) * (steps - len(losses))
            log.info(
                "Step %d of %d: loss %.4f, about %.0f s left", len(losses), steps, np.mean(losses[self._step :]), left
            )
            self._kept, self._step = time.monotonic(), len(losses)
