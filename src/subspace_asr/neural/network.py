"""The network: two convolutions over time and frequency, then residual blocks of dilated convolutions over time.

It is only slices and matrix products, so the same function runs under `jax.numpy` to train and NumPy to decode.
"""

from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import Any

import numpy as np

from subspace_asr.kernels.dense import Dense
from subspace_asr.neural.settings import NetworkSettings

Weights = Mapping[str, Any]
VIEWS = 2  # of each log mel energy, which `normalisation` makes
_CHANNELS = 32  # of the convolutions over frequency
_PIECE_FRAMES = 256
_FRONT_TAPS = -1, 0, 1
_BLOCK_TAPS = (-1, 0, 1), (-2, 0, 2), (-3, 0, 1), (-4, 0, 2), (-6, -3, 0), (-4, 0, 2), (-8, -4, 0), (-2, -1, 0)


def taps_of(block: int) -> Sequence[int]:
    """The frames that a block combines, from the present one."""
    return _BLOCK_TAPS[block] if block < len(_BLOCK_TAPS) else _BLOCK_TAPS[4 + block % 2 * 2]


def reach(settings: NetworkSettings) -> tuple[int, int]:
    """How many earlier and later frames of scores the inputs of one score span."""
    layers = [_FRONT_TAPS, *map(taps_of, range(settings.blocks))]
    return -sum(taps[0] for taps in layers), sum(taps[-1] for taps in layers)


def shapes(settings: NetworkSettings, bands: int, outputs: int) -> dict[str, tuple[int, ...]]:
    """Of all weights. Each matrix has a bias, under its name and "_bias"."""
    width = settings.width
    layers = {  # inputs, outputs, and taps in time
        "first": (4 * settings.stride * VIEWS, _CHANNELS, 1),
        "second": (4 * _CHANNELS, _CHANNELS, len(_FRONT_TAPS)),
        "inlet": (((bands // 2 - 1) // 2 - 1) * _CHANNELS, width, 1),
        **{f"mix{block}": (width, width, len(taps_of(block))) for block in range(settings.blocks)},
        **{f"back{block}": (width, width, 1) for block in range(settings.blocks)},
        **({"metric": (width, width, 1)} if settings.adapted else {}),
        "outlet": (width, outputs, 1),
    }
    matrices = {name: (rows * taps, columns) for name, (rows, columns, taps) in layers.items()}
    return {**matrices, **{f"{name}_bias": (columns,) for name, (_, columns, _) in layers.items()}}


def initial_weights(
    settings: NetworkSettings, bands: int, outputs: int, random: np.random.Generator
) -> dict[str, np.ndarray]:
    """Each block starts near the identity."""
    weights = {}
    for name, shape in shapes(settings, bands, outputs).items():
        gain = 0 if name.endswith("_bias") else 0.3 if name.startswith(("back", "outlet")) else 1
        weights[name] = (gain / np.sqrt(shape[0]) * random.standard_normal(shape)).astype(np.float32)
    return weights


def forward(xp: Any, weights: Weights, inputs: Any, past: dict[str, Any] | None = None, final: bool = True) -> Any:
    """Scores (rows, frames, outputs) from inputs (rows, frames, bands, stride · VIEWS), with the array library `xp`.

    Without the weights of an outlet, it gives what that would take: the embedding, (rows, frames, width).
    For a stream, `past` carries each layer's last frames from call to call, and the scores lag until the `final` one.
    """
    held = {} if past is None else past

    def layer(name: str, x: Any, *, rectified: bool = False) -> Any:
        rows, matrix = x.reshape(-1, x.shape[-1]), weights[name]
        if callable(matrix):  # from `for_decoding`
            y = matrix(rows, 0 if rectified else -np.inf)
        else:
            y = rows @ matrix + weights[f"{name}_bias"]
            y = xp.maximum(y, 0) if rectified else y
        return y.reshape(*x.shape[:-1], y.shape[-1])

    def extended(name: str, x: Any, taps: Sequence[int]) -> Any:
        """With the frames that came before. Beyond both ends of the signal are zeros."""

        def zeros(frames: int) -> Any:
            return xp.zeros((len(x), frames, *x.shape[2:]), x.dtype)

        parts = [held[name] if name in held else zeros(-taps[0]), x, *([zeros(taps[-1])] if final else [])]
        joined = xp.concatenate(parts, axis=1)
        held[name] = joined[:, taps[0] - taps[-1] :]
        return joined

    def convolved(name: str, x: Any, taps: Sequence[int]) -> Any:
        """y[t] = max(0, b + Σₖ x[t + tapₖ] Wₖ), for each t whose taps all lie within x."""
        frames = max(0, x.shape[1] - taps[-1] + taps[0])
        stacked = xp.concatenate([x[:, tap - taps[0] : tap - taps[0] + frames] for tap in taps], axis=-1)
        return layer(name, stacked, rectified=True)

    def in_fours(x: Any) -> Any:
        """The channels of four neighbouring bands side by side, for every second band."""
        pairs = x[:, :, : x.shape[2] // 2 * 2].reshape(*x.shape[:2], x.shape[2] // 2, 2 * x.shape[3])
        return xp.concatenate([pairs[:, :, :-1], pairs[:, :, 1:]], axis=-1)

    def at_unit_power(x: Any) -> Any:
        return x * ((xp.vecdot(x, x) / x.shape[-1] + 1e-5) ** -0.5)[..., None]

    x = layer("first", in_fours(inputs), rectified=True)
    x = convolved("second", extended("second", in_fours(x), _FRONT_TAPS), _FRONT_TAPS)
    x = layer("inlet", x.reshape(*x.shape[:2], x.shape[2] * x.shape[3]))
    for block in takewhile(lambda block: f"mix{block}" in weights, count()):
        x = extended(name := f"mix{block}", x, taps := taps_of(block))
        change = layer(f"back{block}", convolved(name, at_unit_power(x), taps))
        x = x[:, -taps[0] : change.shape[1] - taps[0]] + change
    x = at_unit_power(layer("metric", at_unit_power(x)) if "metric" in weights else x)
    return layer("outlet", x) if "outlet" in weights else x


def first_blocks(weights: Weights, blocks: int) -> dict[str, np.ndarray]:
    """The weights up to the end of so many blocks."""
    layers = {"first", "second", "inlet", *(f"{kind}{block}" for kind in ("mix", "back") for block in range(blocks))}
    return {name: each for name, each in weights.items() if name.removesuffix("_bias") in layers}


def for_decoding(weights: Weights) -> Weights:
    """The same weights in the form that `forward` is fastest with under NumPy."""
    return {name: Dense(each, weights[f"{name}_bias"]) for name, each in weights.items() if each.ndim == 2}


def forward_in_pieces(weights: Weights, inputs: np.ndarray, past: dict[str, np.ndarray], final: bool) -> np.ndarray:
    """`forward` for one row under NumPy, (frames, outputs). Small pieces keep its arrays in the processor's cache."""
    starts = range(0, max(1, len(inputs)), _PIECE_FRAMES)
    pieces = [
        forward(np, weights, inputs[None, at : at + _PIECE_FRAMES], past, final and at == starts[-1])[0]
        for at in starts
    ]
    return np.concatenate(pieces) if pieces[1:] else pieces[0]
