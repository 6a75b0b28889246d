"""What the classifier experiment counted."""

from collections.abc import Sequence

import msgspec
import numpy as np

WHITE_SNRS = "clean", "24", "20", "16", "12", "8", "4", "0"
HISTOGRAM_BINS = 20

Counts = dict[str, dict[str, list[int]]]  # condition, then method, to the correct trials of each group


class Histogram(msgspec.Struct):
    """The values of f(ψ, X) over all takes of a word, in equal bins from 0 to 1."""

    word: str
    snr: int
    counts: list[int]


class Outcomes(msgspec.Struct):
    """A group is one word of one speaker. Its trials share takes and templates, so the bootstrap draws it whole.

    Without any speaker, the track was left out.
    """

    scored: str
    eligible: int
    noise_snr: int
    speakers: list[str] = []
    draws: int = 0
    trials: list[int] = []  # of each group, in every condition
    white: Counts = {}  # by SNR
    noises: Counts = {}  # by the noise's name
    histograms: list[Histogram] = []


def mean_correct(counts: Counts, methods: Sequence[str], conditions: Sequence[str]) -> np.ndarray:
    """(groups,): the correct trials, averaged over some methods and conditions."""
    return np.mean([counts[condition][method] for condition in conditions for method in methods], axis=0)
