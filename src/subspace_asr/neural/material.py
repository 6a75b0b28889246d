"""Training material, made afresh for each batch: aligned words in new orders, at new paces, in new rooms and noises."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from subspace_asr.base.errors import InputError
from subspace_asr.base.files import digest_of
from subspace_asr.base.seeding import random_for
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.neural.normalisation import network_inputs
from subspace_asr.search.dictionary import Phones
from subspace_asr.simulation.surroundings import generated_room, random_curve, varied_noises
from subspace_asr.simulation.transforms import (
    Signal,
    Transform,
    add_noise,
    clipping,
    compose,
    happens,
    level_step,
    over_channel,
    room,
    sometimes,
    speed,
    standard_channel,
    within_pcm,
)

ROW_FRAMES = 300  # of features
_ROOMS = 100  # generated ones
_CLIPPED, _GATED, _TELEPHONE = 0.05, 0.05, 0.7  # shares of the rows
_LEVEL, _LARGEST_STEP_DB = 0.05, 35  # the RMS of a word
_LONGEST_MARGIN, _FADE = 0.4, 0.005  # seconds of the pause on each side of a word; of a joint
_MOST_TRIMMED, _LONGEST_HOLD = 0.04, 0.06  # seconds cut from a first word; by which a gate outlasts a word
_COLOUR_DB, _MASKS, _WIDEST_MASK = 3.5, 2, 0.16


class Word(NamedTuple):
    """A word of a training utterance, with half of the pause on each side."""

    samples: np.ndarray
    bounds: np.ndarray  # (states + 1,): the sample at which each state starts, and the word's end
    outputs: Sequence[int]  # (states,): the network's
    speaker: str
    follows: bool  # whether it was said straight after the word before it in the list
    phones: Phones = ()


class Source(NamedTuple):
    """Words of one kind. Each row draws on one source."""

    words: Sequence[Word]
    share: float = 1.0  # of the rows
    tempos: tuple[float, float] = (0.88, 1.28)  # frames of features for each frame of a row
    fluency: float = 0.5  # the chance to go on with the word that really followed
    pauses: float = 0.1  # otherwise, the chance of a long pause
    interruptions: float = 0.0  # and that of a sound that is no speech
    overlap: float = 0.0  # the most seconds by which words run into each other, in place of their pauses


class Surroundings(NamedTuple):
    """What happens to the speech. Without `noises`, it is clean training: there is no noise and no room."""

    noises: Sequence[np.ndarray]
    rooms: Sequence[np.ndarray] = ()  # measured responses, beside the generated ones
    sounds: Sequence[np.ndarray] = ()  # for the interruptions
    speeds: tuple[float, float] = (0.86, 1.16)  # which shift the formants too
    snrs: tuple[float, float] = (-7.0, 22.0)
    variants: int = 200  # of the noises
    noisy: float = 0.8  # this and the next are shares of the rows
    reverberant: float = 0.2
    stepped: float = 0.0  # in level
    gated: float = 0.0  # in every pause, as when trimmed clips are joined
    trimmed: float = 0.0  # at the start, up to the first word


class Row(NamedTuple):
    """A few seconds of a stream."""

    log_mel: np.ndarray  # (ROW_FRAMES, bands)
    outputs: np.ndarray  # (ROW_FRAMES,)

    def targets(self, stride: int) -> np.ndarray:
        """The output for each frame of scores."""
        return self.outputs[stride // 2 :: stride]


class Mixture(NamedTuple):
    """The audio of a row, the frames of its features that the row takes, and their outputs."""

    samples: np.ndarray
    frames: np.ndarray
    outputs: np.ndarray


class Material:
    """Row n is the same in every run with one seed. `features_of` includes any front end."""

    def __init__(
        self,
        sources: Sequence[Source],
        surroundings: Surroundings,
        rate: int,
        features_of: Callable[[np.ndarray], np.ndarray],
        settings: FeatureSettings,
        seed: int,
    ) -> None:
        self._rate, self._features_of, self._settings, self._seed = rate, features_of, settings, seed
        self._surroundings = surroundings
        self._splicers = [_Splicer(each, surroundings.sounds, rate) for each in sources]
        self._shares = np.array([each.share for each in sources]) / sum(each.share for each in sources)
        words = [word for source in sources for word in source.words]
        self.identity = digest_of([repr([(word.bounds.tolist(), word.outputs) for word in words])])
        self._disturb = _disturbance(
            [word.samples for word in words], surroundings, rate, random_for(seed, "surroundings")
        )

    def row(self, number: int) -> Row:
        return self.row_from(self.mixture(number))

    def row_from(self, mixture: Mixture) -> Row:
        log_mel = self._features_of(mixture.samples)
        if not len(log_mel):
            raise InputError("The front end returned too few samples for one frame. Return as many as it is given.")
        return Row(log_mel.take(mixture.frames, axis=0, mode="clip"), mixture.outputs)  # a user's may shorten it

    def mixture(self, number: int) -> Mixture:
        random, hop = random_for(self._seed, "row", number), round(self._settings.hop * self._rate)
        splicer = self._splicers[random_for(self._seed, "source", number).choice(len(self._shares), p=self._shares)]
        pace, tempo = (
            np.exp(random.uniform(*np.log(limits))) for limits in (self._surroundings.speeds, splicer.source.tempos)
        )
        window = round(self._settings.window * self._rate)
        length, around = int(pace * (tempo * ROW_FRAMES * hop + 2 * window)), self._surroundings
        samples, bounds, outputs = splicer(length, happens(around.trimmed, random), random)
        disturbed = compose(speed(pace, pace, "QQ"), self._disturb)(Signal(samples, self._rate), random).samples
        if happens(around.gated, random):
            disturbed = disturbed * _gate(len(disturbed), bounds / pace, outputs, self._rate, random)
        frames = (tempo * np.arange(ROW_FRAMES)).astype(int)
        outputs = outputs[np.searchsorted(bounds, pace * (frames * hop + window / 2), "right")]
        if random.random() < _GATED:  # as after a noise gate, or in a padded file
            spoken = np.flatnonzero(outputs)
            disturbed[: max(0, frames[spoken[0]] - random.integers(20)) * hop if len(spoken) else None] = 0
        return Mixture(disturbed.astype(np.float32), frames, outputs)


class _Splicer:
    """Streams of the words of one source, with nothing added but faint noise."""

    def __init__(self, source: Source, sounds: Sequence[np.ndarray], rate: int) -> None:
        self.source, self._sounds, self._rate, self._by_speaker = source, sounds, rate, defaultdict(list)
        for number, word in enumerate(source.words):
            self._by_speaker[word.speaker].append(number)
        self._levels = [word.samples[word.bounds[0] : word.bounds[-1] + 1].std() + 1e-6 for word in source.words]

    def __call__(
        self, length: int, trimmed: bool, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """So many samples, the sample at which the output changes, and the outputs before and after each change."""
        samples, bounds, outputs, words = np.zeros(length, np.float32), list[np.ndarray](), [0], self.source.words
        number, fade = int(random.integers(len(words))), round(_FADE * self._rate)
        tightness = 1.0 if self.source.overlap else random.random() ** 2  # the share of edges that lose their pause
        same_speaker, joined, at = random.random() < 0.5, False, self._pause(random, 0.4)
        gain, at = _LEVEL / self._levels[number], 0 if trimmed else at
        while (at := at if joined or (trimmed and not bounds) else self._after_sounds(samples, at, random)) < length:
            word, following = words[number], (number + 1) % len(words)
            goes_on = words[following].follows and random.random() < self.source.fluency
            start = 0 if joined or random.random() > tightness else word.bounds[0]
            if trimmed and not bounds:
                start = min(word.bounds[1], word.bounds[0] + int(random.uniform(0, _MOST_TRIMMED) * self._rate))
            stop = len(word.samples) if goes_on or random.random() > tightness else word.bounds[-1]
            part = gain * word.samples[start:stop][: length - at]
            ramp = np.linspace(0, 1, min(fade, len(part)), dtype=np.float32)
            part[: len(ramp)] *= 1 if joined else ramp
            part[len(part) - len(ramp) :] *= 1 if goes_on else ramp[::-1]
            samples[at : at + len(part)] += part
            bounds.append(at - start + word.bounds)
            outputs += [*word.outputs, 0]
            at, number, joined = at + max(1, stop - start), following, goes_on
            if not goes_on:
                choices = self._by_speaker[word.speaker] if same_speaker else range(len(words))
                number, at = choices[random.integers(len(choices))], at + self._pause(random, self.source.pauses)
                gain = _LEVEL / self._levels[number] * 10 ** random.normal(0, 0.12)
                if self.source.overlap:
                    at -= min(int(random.uniform(0, self.source.overlap) * self._rate), len(part) // 4)
        samples += random.standard_normal(length, np.float32) * np.float32(10 ** random.uniform(-5, -3.3))
        return samples, np.maximum.accumulate(np.concatenate([np.empty(0), *bounds])), np.array(outputs)

    def _after_sounds(self, samples: np.ndarray, at: int, random: np.random.Generator) -> int:
        """Write any interruptions from the sample `at` on, and return where they end."""
        while self._sounds and at < len(samples) and random.random() < self.source.interruptions:
            sound = self._sounds[int(random.integers(len(self._sounds)))]
            part = _LEVEL / (sound.std() + 1e-9) * 10 ** random.normal(0, 0.3) * sound[: len(samples) - at]
            samples[at : at + len(part)] += part
            at += len(part) + self._pause(random, 0.7)
        return at

    def _pause(self, random: np.random.Generator, share: float) -> int:
        """Samples: now and then a long one, so that the network also knows a stream in which nobody speaks."""
        return int(random.exponential(0.6) * self._rate) if random.random() < share else 0


def _gate(length: int, bounds: np.ndarray, outputs: np.ndarray, rate: int, random: np.random.Generator) -> np.ndarray:
    """(length,): a gain of 1 in and near the words, and of 0 or little elsewhere."""
    gains = np.full(length, 10 ** random.uniform(-2.5, -1) * (random.random() < 0.3), np.float32)
    before, after = random.uniform(0, _LONGEST_HOLD, 2) * rate
    for (start, stop), output in zip(pairwise(bounds), outputs[1:], strict=False):
        if output:
            gains[max(0, int(start - before)) : int(stop + after)] = 1
    return gains


def inputs_and_targets(row: Row, stride: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """For the network, through a random equaliser and with a few bands masked, as in SpecAugment."""
    bands = row.log_mel.shape[1]
    inputs = network_inputs(
        row.log_mel + np.float32(np.log(10) / 10) * random_curve(bands, _COLOUR_DB, random).astype(np.float32), stride
    )
    for width in random.integers(int(_WIDEST_MASK * bands) + 1, size=_MASKS):
        inputs[:, (start := random.integers(bands - width + 1)) : start + width] = 0
    return inputs, row.targets(stride)


def with_margins(samples: np.ndarray, spans: Sequence[tuple[int, int]], rate: int) -> list[slice]:
    """The stretch of each word of an utterance, from its first and its last sample: neighbours meet mid-pause."""
    longest, middles = round(_LONGEST_MARGIN * rate), [(a[1] + b[0]) // 2 for a, b in pairwise(spans)]
    limits = zip(spans, [0, *middles], [*middles, len(samples)], strict=True)
    return [slice(max(first, start - longest), min(last, stop + longest)) for (start, stop), first, last in limits]


def _disturbance(
    speech: Sequence[np.ndarray], surroundings: Surroundings, rate: int, random: np.random.Generator
) -> Transform:
    channel = sometimes(_TELEPHONE, over_channel(standard_channel(rate)))
    if not surroundings.noises:
        return compose(channel, within_pcm)
    varied = varied_noises(surroundings.noises, speech, rate, surroundings.variants, random)

    def noisy(signal: Signal, random: np.random.Generator) -> Signal:
        return add_noise(varied[random.integers(len(varied))], random.uniform(*surroundings.snrs))(signal, random)

    rooms = room([*(generated_room(rate, random) for _ in range(_ROOMS)), *surroundings.rooms])
    return compose(
        sometimes(surroundings.reverberant, rooms),
        sometimes(surroundings.noisy, noisy),
        sometimes(surroundings.stepped, level_step(_LARGEST_STEP_DB)),
        channel,
        sometimes(_CLIPPED, clipping(0.1, 0.6)),
        within_pcm,
    )
