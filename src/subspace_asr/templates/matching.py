"""The distances of a clip to some templates, by any of the nine methods, and the cutting of both to their words."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from subspace_asr.audio.activity import endpoints
from subspace_asr.audio.levels import frame_powers
from subspace_asr.templates.cepstral import LpccMatcher, MelBands, MfccMatcher
from subspace_asr.templates.compensation import CompensatedMatcher, LogCovariance
from subspace_asr.templates.frames import CEPSTRAL_FRAME, HOP, normalised
from subspace_asr.templates.measures import SubspaceMatcher
from subspace_asr.templates.settings import PAPER_MEASURES, Method, SubspaceSettings

_MARGIN = 6  # frames
_SHORTEST_PAUSE_AND_WORD = 35  # frames; less is the release of a consonant, or a breath


class Matcher:
    """Templates, prepared for some methods. All audio is mono at 8 kHz, at any gain, with or without pauses.

    Each recording is one word, unless there may be `phrases`.
    """

    def __init__(
        self,
        templates: Sequence[np.ndarray],
        methods: Collection[Method],
        settings: SubspaceSettings,
        *,
        phrases: bool = False,
    ) -> None:
        self._cut = partial(without_pauses, phrase=phrases)

        def cut(how: Cut) -> Iterator[np.ndarray]:
            return (self._cut(template, how) for template in templates)

        makers: dict[Method, Callable[[], Callable[[np.ndarray], np.ndarray]]] = {
            "matched": lambda: CompensatedMatcher(cut(TIGHT), LogCovariance()),
            "lpcc_dtw": lambda: LpccMatcher(cut(LOOSE)),
            "mfcc_dtw": lambda: MfccMatcher(cut(LOOSE)),
            "mfcc_dtw_matched": lambda: CompensatedMatcher(cut(TIGHT), MelBands()),
        }
        self._methods = methods
        self._paper = SubspaceMatcher(list(cut(LOOSE)), settings) if set(methods) & set(PAPER_MEASURES) else None
        self._singles = {method: make() for method, make in makers.items() if method in methods}

    def __call__(self, samples: np.ndarray, *, white: bool = False) -> dict[Method, np.ndarray]:
        """For each method, the distance of the clip to each template: (templates,). `white` tells of its noise."""
        word = self._cut(samples, LOOSE)
        distances = self._paper(word, white=white) if self._paper else {}
        distances.update({method: matcher(word) for method, matcher in self._singles.items()})
        return {method: distances[method] for method in self._methods}


class Cut(NamedTuple):
    """How closely to cut."""

    above_floor: float  # the power, over the floor's, from which a frame is speech
    pause_kept: int  # frames: a pause up to this length stays whole


TIGHT = Cut(5.0, _MARGIN)  # for templates whose pauses are modelled apart
LOOSE = Cut(1.2, 35)  # what looks like a short pause may hide a consonant that the templates expect


def without_pauses(samples: np.ndarray, cut: Cut, *, phrase: bool = False) -> np.ndarray:
    """The `normalised` stretch around the strongest word, or `phrase`, above the recording's floor."""
    signal = normalised(np.trim_zeros(samples))
    powers = frame_powers(signal, CEPSTRAL_FRAME, HOP)
    first, last = endpoints(powers, cut.above_floor, phrase=phrase)
    start = (first - _MARGIN) * HOP if first > cut.pause_kept else 0
    stop = (last + _MARGIN) * HOP + CEPSTRAL_FRAME if len(powers) - 1 - last > cut.pause_kept else len(signal)
    return normalised(signal[start:stop])


def has_inner_pause(samples: np.ndarray) -> bool:
    """Whether the strongest phrase is longer than the strongest word, by a pause and another word."""
    phrase, word = (without_pauses(samples, TIGHT, phrase=phrase) for phrase in (True, False))
    return len(phrase) - len(word) >= _SHORTEST_PAUSE_AND_WORD * HOP
