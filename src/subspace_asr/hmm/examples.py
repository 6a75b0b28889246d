"""Training utterances, and what both trainers take from them before any alignment."""

import logging
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec import structs

from subspace_asr.audio.activity import quietest
from subspace_asr.base.errors import InputError, some_of
from subspace_asr.base.parallel import batched, in_parallel
from subspace_asr.features.mfcc import log_energy
from subspace_asr.hmm.settings import HmmSettings
from subspace_asr.search.topology import SILENCE_STATES

_SILENT_SHARE = 0.2  # of each utterance
_SUMMED_FRAMES = 4096

log = logging.getLogger(__name__)


class Example(NamedTuple):
    """A training utterance."""

    id: str
    words: tuple[str, ...]
    features: np.ndarray  # (frames, dimensions)
    has_energy: bool = True  # a user's own features may not tell how loud a frame is


def long_enough(examples: Sequence[Example], least_frames: int | Mapping[str, int]) -> list[Example]:
    """Those with `least_frames` for each word. The others are skipped, unless a whole word would be lost."""
    wanted = {word for example in examples for word in example.words}
    least = dict.fromkeys(wanted, least_frames) if isinstance(least_frames, int) else least_frames
    fits = [
        len(example.features) >= (sum(least[word] for word in example.words) or SILENCE_STATES) for example in examples
    ]
    usable, size = (
        list(compress(examples, fits)),
        f"{least_frames} frames a word" if least is not least_frames else "the frames that their phones need",
    )
    if skipped := [example.id for example, fit in zip(examples, fits, strict=True) if not fit]:
        log.warning("Skipped %d utterances with fewer than %s: %s", len(skipped), size, some_of(skipped))
    if not wanted:
        raise InputError("The training transcripts hold no words. Check the 'text' file.")
    lost = sorted(wanted - {word for example in usable for word in example.words})
    if lost and (isinstance(least_frames, int) or not usable):
        raise InputError(
            f"Every utterance of {some_of(lost)} has fewer than {size}. "
            "Add longer recordings, or lower the setting 'hmm.states'."
        )
    return usable


def silent_frames(example: Example) -> np.ndarray:
    """`quietest_frames`, or as many from the two ends if the features do not tell."""
    if example.has_energy:
        return quietest_frames(example.features)
    count = 1 + int(_SILENT_SHARE * len(example.features) / 2)
    return np.concatenate([example.features[:count], example.features[-count:]])


def quietest_frames(features: np.ndarray) -> np.ndarray:
    """Silence starts from these. From the global mean, the words' outer states would learn it first."""
    return features[quietest(log_energy(features), _SILENT_SHARE)]


def mean_and_variance(matrices: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of all rows."""
    frames = sum(map(len, matrices))
    origin = matrices[0][0].astype(np.float64)  # sums around a row do not cancel

    def sums(some: list[np.ndarray]) -> np.ndarray:
        rows = np.concatenate(some, dtype=np.float64)
        rows -= origin
        return np.array([rows.sum(axis=0), np.einsum("td,td->d", rows, rows)])

    first, second = np.sum(list(in_parallel(sums, batched(matrices, len, _SUMMED_FRAMES))), axis=0) / frames
    return origin + first, second - first**2


def sized_to_data(settings: HmmSettings, examples: Sequence[Example]) -> HmmSettings:
    """`settings` with no more Gaussians than get `frames_a_gaussian` frames each. Silence shrinks in proportion."""
    if not settings.frames_a_gaussian:
        return settings
    states = settings.states * len({word for example in examples for word in example.words})
    affordable = sum(len(example.features) for example in examples) // (states * settings.frames_a_gaussian)
    gaussians = max(1, min(settings.gaussians, affordable))
    silence = -(-settings.silence_gaussians * gaussians // settings.gaussians)
    return structs.replace(settings, gaussians=gaussians, silence_gaussians=silence)


class Pass(NamedTuple):
    """A point of the training curve."""

    gaussians: int  # in a word state
    log_likelihood: float  # a frame, before this pass's update
