"""Training material from a user's recordings, which may be few, trimmed and all from one room.

Models trained on such clips alone have heard no silence, no neighbouring word and no noise. So the clips are spliced
into strings, several times over if they are few, each time at another pace and level, and in another noise.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from subspace_asr.audio.activity import PHRASE_PAUSE_SECONDS
from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import in_processes
from subspace_asr.base.seeding import random_for
from subspace_asr.data.loading import load_by_speaker
from subspace_asr.data.utterances import Label, Utterance, word_counts
from subspace_asr.simulation.noises import stretch_of
from subspace_asr.simulation.splicing import PlannedString, Splicing, plan_strings
from subspace_asr.simulation.transforms import (
    Signal,
    add_noise,
    clipping,
    compose,
    gain,
    one_of,
    room,
    sometimes,
    speed,
)

_WANTED_EXAMPLES = 60  # of a word
_MOST_SECONDS = 300  # that the repeats of one utterance add up to
_SPEED = speed(0.9, 1.1)
_RECORDER = compose(sometimes(0.15, clipping(0.1, 0.5)), gain(-12, 6))
_REVERBERANT = 0.3  # of the strings, if there are rooms
_SNRS = None, None, 30, 20, 15, 10, 5


def training_material(
    utterances: Sequence[Utterance],
    splicing: Splicing,
    noises: Mapping[str, np.ndarray],
    rate: int,
    seed: int,
    most_rounds: float = math.inf,
    rooms: Sequence[np.ndarray] = (),
) -> Iterator[tuple[Label, np.ndarray]]:
    """Labelled samples at `rate` Hz. Without `noises`, which are at that rate too, none is added."""
    stretches = [stretch_of(name, samples, rate, "whole") for name, samples in noises.items()]
    noisy = [compose() if snr is None else one_of([add_noise(each, snr) for each in stretches]) for snr in _SNRS]
    disturb = compose(one_of(noisy), _RECORDER) if noises else _RECORDER
    disturb = compose(sometimes(_REVERBERANT if rooms else 0, room(rooms)), disturb)

    def finished(plan: PlannedString) -> tuple[Label, np.ndarray]:
        label, spliced = plan
        disturbed = disturb(Signal(spliced(), rate), random_for(seed, "disturbance", label.id))
        return label, disturbed.samples.astype(np.float32)

    return in_processes(finished, _plans(utterances, splicing, rate, seed, most_rounds), len(utterances))


def plain_strings(utterances: Sequence[Utterance], rate: int, seed: int) -> Iterator[tuple[Label, np.ndarray]]:
    """Each clip once, in strings, with nothing added."""
    return ((label, spliced().astype(np.float32)) for label, spliced in _plans(utterances, "strings", rate, seed, 1))


def _plans(
    utterances: Sequence[Utterance], splicing: Splicing, rate: int, seed: int, most_rounds: float
) -> Iterator[PlannedString]:
    counts = word_counts(utterances)
    rounds = {utterance.label.id: math.ceil(min(_rounds(utterance, counts), most_rounds)) for utterance in utterances}
    unheard = set(counts)
    for recorded in load_by_speaker(utterances, rate):
        clips = [(label, Signal(samples, rate)) for label, samples in recorded if samples.any()]
        unheard -= {word for label, _ in clips for word in label.words}
        for number in range(max((rounds[label.id] for label, _ in clips), default=0)):
            paced = [_paced(label, clip, number, seed) for label, clip in clips if number < rounds[label.id]]
            yield from plan_strings(paced, f"round{number}-", rate, seed, splicing, PHRASE_PAUSE_SECONDS)
    if unheard:
        raise InputError(f"Every recording of {', '.join(sorted(unheard))} holds only zeros. Record them again.")


def _rounds(utterance: Utterance, counts: Mapping[str, int]) -> int:
    wanted = _WANTED_EXAMPLES / min(counts[word] for word in utterance.label.words)
    return math.ceil(min(wanted, _MOST_SECONDS / max(utterance.seconds, 1)))


def _paced(label: Label, clip: Signal, number: int, seed: int) -> tuple[Label, np.ndarray]:
    """The clip itself in the first round, and later at other speeds."""
    if not number:
        return label, clip.samples
    return replace(label, id=f"{label.id}-round{number}"), _SPEED(
        clip, random_for(seed, "pace", label.id, number)
    ).samples
