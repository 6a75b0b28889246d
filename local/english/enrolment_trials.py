"""Trials for models and templates that are made from a few clips."""

import numpy as np

from subspace_asr.audio.samples import TELEPHONE_RATE
from trials import Enrolment, Trial, Trials

TAKE_COUNT = 24  # of each digit by a speaker of FSDD


def build_sound_trials(dev: Trials) -> list[Trial]:
    return [*dev.of("extra/sounds"), *dev.generated_sounds(200), *dev.noises()]


def build_negative_trials(dev: Trials) -> list[Trial]:
    """Return speech and sounds that are no digits."""
    noisy_commands = dev.in_noise(dev.commands[1::9], 0, 10)
    return [*dev.commands[::3], *noisy_commands, *dev.read_speech[::6], *build_sound_trials(dev)]


def build_hard_trials(dev: Trials, enrolment: Enrolment) -> list[Trial]:
    """Return the trials of `enrolment` in noise and rooms.

    Most are of the enrolled words, so that noise alone does not lower a confidence.
    """
    words = {clip.label.words for clip in enrolment.clips}
    trials = [*(trial for trial in enrolment.trials if trial.words in words), *enrolment.trials[::2]]
    padded = [Trial(trial.words, np.pad(trial.samples, TELEPHONE_RATE // 4)) for trial in trials]
    return [*dev.in_noise(padded, 5, 10, 20), *dev.in_rooms(padded[::2])]


def build_touching_trials(enrolment: Enrolment) -> list[Trial]:
    """Return enrolled words that another word of the same speaker precedes or follows without a pause."""
    words = {clip.label.words for clip in enrolment.clips}
    enrolled_trials = [trial for trial in enrolment.trials if trial.words in words][::4]
    other_trials = [trial for trial in enrolment.trials if trial.words not in words][::-4]
    pairs = list(zip(enrolled_trials, other_trials, strict=True))
    pairs[::2] = [(second, first) for first, second in pairs[::2]]
    return [
        Trial(first.words + second.words, np.concatenate([first.samples, second.samples])) for first, second in pairs
    ]
