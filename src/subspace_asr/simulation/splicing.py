"""Strings of words with Aurora2's lengths, spliced from one speaker's single words. They have no coarticulation."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Literal

import numpy as np

from subspace_asr.audio.activity import CLOSURE_SECONDS, background_spectrum, without_other_sounds, word_bounds
from subspace_asr.audio.samples import pcm_gain
from subspace_asr.base.seeding import random_for
from subspace_asr.data.utterances import Label

Splicing = Literal["strings", "words", "none"]  # "words" makes strings of one word
PlannedString = tuple[Label, Callable[[], np.ndarray]]  # the function gives the samples, in any worker

STRING_LENGTHS = (1, 1, 2, 3, 4, 5, 7)
_GAP_SECONDS = -0.1, 0.15  # uniform, and 0 where negative: two gaps in five
_LEAD_SECONDS = 0.2, 0.4
_FADE_SECONDS = 0.005
_QUIETEST_FILL = 2.0**-30  # one step of 16 bits, squared, so that no gap rounds to digital silence


def plan_strings(
    clips: Sequence[tuple[Label, np.ndarray]],
    name: str,
    rate: int,
    seed: int,
    splicing: Splicing = "strings",
    longest_pause: float = CLOSURE_SECONDS,
) -> Iterator[PlannedString]:
    """Use each of one speaker's clips once, in strings with the ids <speaker>-<name><number>.

    A clip of several words is a string already. It keeps its id and its pauses, and gets a lead-in and a lead-out.
    A clip with no words stays as it is.
    """
    if splicing == "none":
        yield from ((label, samples.view) for label, samples in clips)
        return
    yield from ((label, samples.view) for label, samples in clips if not label.words)
    for label, samples in (clip for clip in clips if len(clip[0].words) > 1):
        yield label, partial(splice, [samples], rate, random_for(seed, "gaps", label.id), None)
    speaker = clips[0][0].speaker
    random = random_for(seed, "strings", name, speaker)
    by_id = sorted((clip for clip in clips if len(clip[0].words) == 1), key=lambda clip: clip[0].id)
    shuffled = [by_id[index] for index in random.permutation(len(by_id))]
    start = number = 0
    while start < len(shuffled):
        members = shuffled[start : start + (random.choice(STRING_LENGTHS) if splicing == "strings" else 1)]
        label = Label(f"{speaker}-{name}{number:05d}", speaker, sum((clip.words for clip, _ in members), ()))
        words = [samples for _, samples in members]
        yield label, partial(splice, words, rate, random_for(seed, "gaps", label.id), longest_pause)
        start, number = start + len(members), number + 1


def splice(
    clips: Sequence[np.ndarray], rate: int, random: np.random.Generator, longest_pause: float | None = CLOSURE_SECONDS
) -> np.ndarray:
    """Trim each clip to its word and join them, cross-fading into noise like their own background.

    A word may hold a silence of `longest_pause` seconds. With None, only other sounds are trimmed.
    """
    bounded = [
        (clip, word_bounds(clip, rate, longest_pause) if longest_pause else without_other_sounds(clip, rate))
        for clip in clips
    ]
    words = [clip[bounds] - clip.mean() for clip, bounds in bounded]
    gain = pcm_gain(max(float(np.abs(word).max()) for word in words))
    lead_in, lead_out = random.uniform(*_LEAD_SECONDS, 2)
    pauses = [lead_in, *random.uniform(*_GAP_SECONDS, len(words) - 1).clip(0)]
    speech_parts, presence_parts = [], []
    for pause, word in zip(pauses, words, strict=True):
        silence = np.zeros(round(pause * rate))
        speech_parts += [silence, gain * word]
        presence_parts += [silence, _fade_in_and_out(len(word), rate)]
    tail = np.zeros(round(lead_out * rate))
    speech, presence = np.concatenate([*speech_parts, tail]), np.concatenate([*presence_parts, tail])
    background = np.median([background_spectrum(gain * clip, bounds, rate) for clip, bounds in bounded], axis=0)
    fill = _shaped_noise(background, len(speech), random)
    return fill + presence * (speech - fill)


def _fade_in_and_out(length: int, rate: int) -> np.ndarray:
    gains, ramp = np.ones(length), _ramp(rate)[: (length + 1) // 2]
    gains[: len(ramp)], gains[length - len(ramp) :] = ramp, ramp[::-1]
    return gains


@cache
def _ramp(rate: int) -> np.ndarray:
    return np.sin(np.pi / 2 * np.arange(1, _FADE_SECONDS * rate) / (_FADE_SECONDS * rate)) ** 2


def _shaped_noise(spectrum: np.ndarray, length: int, random: np.random.Generator) -> np.ndarray:
    size = 1 << (length - 1).bit_length()
    shape = np.interp(np.linspace(0, 1, size // 2 + 1), np.linspace(0, 1, len(spectrum)), spectrum + _QUIETEST_FILL)
    white = np.fft.rfft(random.standard_normal(size).astype(np.float32), norm="ortho")
    return np.fft.irfft(white * np.sqrt(shape, dtype=np.float32), norm="ortho")[:length]
