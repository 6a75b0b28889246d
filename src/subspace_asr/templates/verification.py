"""Measures of whether a clip is the word of its nearest template at all, or something else.

The model of everything else is the network of english. A frame of another word lies nearer to some state of that
network than to the state which the template has there, whatever the language is.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from subspace_asr.audio.activity import PHRASE_PAUSE_SECONDS, word_bounds
from subspace_asr.features.mfcc import Mfcc
from subspace_asr.neural.embedding import PROTOTYPE_BLOCKS, at_unit_length, whitening_of
from subspace_asr.neural.model import NeuralHmm
from subspace_asr.neural.network import first_blocks, forward
from subspace_asr.neural.normalisation import LEAD_IN, LEAD_OUT, network_inputs, with_quiet_ends
from subspace_asr.recognition.model_file import ENGLISH_FILE, Model
from subspace_asr.templates.cepstral import MelBands
from subspace_asr.templates.compensation import CompensatedMatcher
from subspace_asr.templates.frames import RATE
from subspace_asr.templates.warping import warp

# Each with the sign that its weight must have, or 0 for either.
MEASURES = {
    "log_distance": -1,  # of the mel cepstra along the path, where the clip is no pause
    "log_pause_distance": 0,  # of the clip's quietest frame from a pause, which the scatter of noise raises
    "similarity": 1,  # the cosine of the embeddings, as the mean over the template's frames
    "worst_similarity": 1,
    "agreement": 1,  # the cosine with the states that are nearest to the template's frames
    "shortfall": 1,  # that, less the cosine with the states that are nearest to the clip's
    "unheard": -1,  # the share of the word that the network takes for no speech, beyond that of the template
    "unmatched": 0,  # frames of speech before and after the word, for each of the template's
}
_LEAST_DISTANCE = 45.0  # two takes are seldom nearer, but a steady sound is, since it is added to the template as noise
_RIDGE, _PAUSE_COST, _WORST_FRAMES = 0.3, 0.45, 3


class Verifier:
    """For the templates of one word: as `recordings`, and `cut` to their speech."""

    def __init__(self, recordings: Sequence[np.ndarray], cut: Iterable[np.ndarray]) -> None:
        self._matcher, self._english = CompensatedMatcher(cut, MelBands()), _english()
        self._templates = [self._english(x[word_bounds(x, RATE, PHRASE_PAUSE_SECONDS)]) for x in recordings]

    def __call__(self, samples: np.ndarray) -> dict[str, float]:
        """The MEASURES of a clip, against the nearest template."""
        clip = self._english(samples)
        by_embedding = max((_compared(*clip, *template) for template in self._templates), key=lambda row: row[0])
        return dict(zip(MEASURES, (*self._distances(samples), *by_embedding), strict=True))

    def _distances(self, samples: np.ndarray) -> tuple[float, float]:
        groups = self._matcher.costs(samples)
        by_template = (costs[:, a:b] for costs, bounds in groups for a, b in pairwise(bounds))
        _, rows, columns, costs = min(((*_path(each), each) for each in by_template), key=lambda found: found[0])
        as_pause = costs[:, 0]
        distance = np.average(_means(rows, costs[rows, columns]), weights=as_pause - costs.min(axis=1) + 1e-3)
        return np.log(max(distance, _LEAST_DISTANCE)), np.log1p(as_pause.min())


def _compared(
    clip: np.ndarray, nearness: np.ndarray, template: np.ndarray, own_nearness: np.ndarray
) -> tuple[float, ...]:
    """The last six MEASURES, from the two results of `_English` for the clip and for a template."""
    is_pause, cosines = nearness.argmax(axis=1) == 0, clip @ template.T
    pause = np.where(is_pause, _PAUSE_COST, 1)[:, None]
    _, rows, columns = _path(np.hstack([pause, 1 - cosines, pause]))
    inside = (columns > 0) & (columns <= len(template))
    unmatched, rows, columns = np.sum(~is_pause[rows[~inside]]) / len(template), rows[inside], columns[inside] - 1
    similarity, best = _means(columns, cosines[rows, columns]), _means(columns, nearness.max(axis=1)[rows]).mean()
    agreement = _means(columns, nearness[rows, own_nearness.argmax(axis=1)[columns]]).mean()
    unheard = max(0, _means(columns, is_pause[rows]).mean() - np.mean(own_nearness.argmax(axis=1) == 0))
    worst = np.convolve(similarity, np.ones(span := min(_WORST_FRAMES, len(similarity))) / span, "valid").min()
    return similarity.mean(), worst, agreement, agreement - best, unheard, unmatched


def _path(costs: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """Its distance, its rows and its columns. The first and the last column are pauses."""
    distances, (_, rows, columns) = warp(costs, np.array([0, costs.shape[1]]), MelBands.steps)
    return distances[0], rows, columns


def _means(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(groups, values) / np.bincount(groups)


class _English:
    def __init__(self) -> None:
        model = Model.load(ENGLISH_FILE)
        assert isinstance(model.models, NeuralHmm) and model.models.prototypes is not None and model.system.network
        self._body, prototypes = first_blocks(model.models.weights, PROTOTYPE_BLOCKS), model.models.prototypes
        self._features, self._stride = Mfcc(RATE, model.system.features), model.system.network.stride
        self._centre, self._whitening = prototypes[1:].mean(axis=0), whitening_of(np.cov(prototypes[1:].T), _RIDGE)
        self._states = self._directions(prototypes)

    def __call__(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each frame's direction, (frames, width), and its cosine with each state, (frames, states)."""
        log_mel = self._features(np.pad(samples, (0, max(0, RATE // 20 - len(samples)))))
        inputs = network_inputs(with_quiet_ends(log_mel, self._stride), self._stride)
        directions = self._directions(forward(np, self._body, inputs[None])[0, LEAD_IN:-LEAD_OUT])
        return directions, directions @ self._states.T

    def _directions(self, embeddings: np.ndarray) -> np.ndarray:
        return at_unit_length((embeddings - self._centre) @ self._whitening)


_english = cache(_English)
