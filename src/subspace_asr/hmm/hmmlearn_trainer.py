"""Isolated-word training with hmmlearn's GMMHMM: a cross-check that shares no recursion or update with our trainer.

hmmlearn cannot tie states across models. So each word first gets a model of single Gaussians with a state of its own
for silence on either side, whose Viterbi path cuts the word out. The words and `sil` are then fitted on those cuts.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from hmmlearn.hmm import GMMHMM

from subspace_asr.audio.activity import loud_stretch
from subspace_asr.base.errors import InputError
from subspace_asr.features.mfcc import log_energy
from subspace_asr.hmm.baum_welch import LEAST_OCCUPANCY, LEAST_PROBABILITY, LEAST_VARIANCE
from subspace_asr.hmm.examples import Example, Pass, long_enough, mean_and_variance, quietest_frames, sized_to_data
from subspace_asr.hmm.hmmlearn_models import from_hmmlearn, unit_to_hmmlearn
from subspace_asr.hmm.model import GmmHmm
from subspace_asr.hmm.settings import HmmSettings
from subspace_asr.search.topology import FIRST_UNIT, SILENCE, SILENCE_STATES

_CUTTING_SHARE = 0.3  # of the passes

log = logging.getLogger(__name__)


class _FlooredHmm(GMMHMM):  # type: ignore[misc]
    """A GMMHMM that starts from the parameters it is given, ends in its last states, and stays well-formed."""

    variance_floor: np.ndarray
    final_states = 1

    def update(self, sequences: Sequence[np.ndarray]) -> float:
        """One Baum-Welch pass. Returns the log-likelihood before it."""
        self.n_iter = 1
        self.fit(np.concatenate(sequences, dtype=np.float64), list(map(len, sequences)))
        return self.monitor_.history[-1]

    def _init(self, X: np.ndarray, lengths: object = None) -> None:
        """hmmlearn would run k-means, which ignores the order of the frames, even with nothing to initialise."""

    def _compute_log_likelihood(self, X: np.ndarray) -> np.ndarray:
        densities = [self._compute_log_weighted_gaussian_densities(X, state) for state in range(self.n_components)]
        scores = np.logaddexp.reduce(densities, axis=2).T.copy()  # several times faster than hmmlearn's logsumexp
        scores[-1, : -self.final_states] = -np.inf
        return scores

    def _do_mstep(self, stats: dict[str, Any]) -> None:
        """`min_covar` acts only at initialisation, and a Gaussian or a state without frames would become NaN."""
        means, covars, transitions, starts = self.means_, self.covars_, self.transmat_, self.startprob_
        with np.errstate(divide="ignore", invalid="ignore"):
            super()._do_mstep(stats)
        fed = stats["post_mix_sum"][..., None] >= LEAST_OCCUPANCY
        spread = self.covars_ - (self.means_ - means) ** 2  # hmmlearn measures it around the old means
        self.covars_: np.ndarray = np.where(fed, np.maximum(spread, self.variance_floor), covars)
        self.means_: np.ndarray = np.where(fed, self.means_, means)
        self.weights_: np.ndarray = _floored(np.nan_to_num(self.weights_), True)
        self.transmat_: np.ndarray = _floored(self.transmat_, transitions > 0)
        self.startprob_: np.ndarray = _floored(self.startprob_, starts > 0)
        self.exit_prob_[-1] = stats["nobs"] / max(stats["post_sum"][-1], stats["nobs"] + 1)


def train_with_hmmlearn(examples: Sequence[Example], settings: HmmSettings) -> tuple[GmmHmm, list[Pass]]:
    """Models of all words, and the training curve. Each example is one word, with or without silence around it."""
    if string := next((example for example in examples if len(example.words) != 1), None):
        raise InputError(
            f"The trainer 'hmmlearn' needs one word an utterance, and '{string.id}' has {len(string.words)}. "
            "Use the trainer 'embedded'."
        )
    if settings.skips or settings.variance_prior:
        log.warning("The trainer 'hmmlearn' ignores the settings 'hmm.skips' and 'hmm.variance_prior'.")
    usable, by_word = long_enough(examples, settings.states), defaultdict(list)
    settings = sized_to_data(settings, usable)
    for example in usable:
        by_word[example.words[0]].append(example.features)
    utterances = [features for group in by_word.values() for features in group]
    floor = np.maximum(settings.variance_floor * mean_and_variance(utterances)[1], LEAST_VARIANCE)
    quiet = [quietest_frames(features) for features in utterances]

    cutters = {word: _cutter(by_word[word], quiet, settings.states, floor) for word in sorted(by_word)}
    cutting_passes = round(_CUTTING_SHARE * settings.passes)
    curve = _fit([(cutters[word], by_word[word]) for word in cutters], cutting_passes)
    cuts = {word: [_cut(cutter, features) for features in by_word[word]] for word, cutter in cutters.items()}
    pauses = [part for group in cuts.values() for cut in group for part in cut[::2] if len(part) >= SILENCE_STATES]
    pauses = pauses or [np.concatenate(quiet * SILENCE_STATES)]

    models = _grown(cutters, pauses, settings, floor)
    silence = _trainable(models, SILENCE, floor)
    words = {word: _trainable(models, unit, floor) for word, [[unit]] in models.lexicon.items()}
    jobs = [(words[word], [spoken for _, spoken, _ in cuts[word]]) for word in words]
    curve += _fit([*jobs, (silence, pauses)], settings.passes - cutting_passes)
    return from_hmmlearn(words, silence), curve


def _fit(jobs: Sequence[tuple[_FlooredHmm, Sequence[np.ndarray]]], passes: int) -> list[Pass]:
    frames, curve = sum(len(sequence) for _, sequences in jobs for sequence in sequences), []
    for _ in range(passes):
        curve.append(Pass(jobs[0][0].n_mix, sum(hmm.update(sequences) for hmm, sequences in jobs) / frames))
        log.info("hmmlearn, %d Gaussians a state: log-likelihood %.4f a frame", *curve[-1])
    return curve


def _cutter(
    utterances: Sequence[np.ndarray], quiet: Sequence[np.ndarray], states: int, floor: np.ndarray
) -> _FlooredHmm:
    """Optional silence, the word, optional silence. The word starts from equal parts of each loud stretch."""
    parts = zip(*(np.array_split(x[loud_stretch(log_energy(x), states)], states) for x in utterances), strict=True)
    silence = mean_and_variance(quiet)
    means, variances = map(np.array, zip(silence, *map(mean_and_variance, parts), silence, strict=True))
    hmm = _trainable(GmmHmm.flat(["word"], states + 2, silence, silence), FIRST_UNIT, floor)
    hmm.means_, hmm.covars_ = means[:, None], np.maximum(variances, floor)[:, None]
    hmm.startprob_[:2], hmm.final_states = 0.5, 2
    return hmm


def _cut(cutter: _FlooredHmm, features: np.ndarray) -> list[np.ndarray]:
    """The frames before the word, in it, and after it."""
    path = cutter.predict(features.astype(np.float64))
    return np.split(features, np.searchsorted(path, [1, cutter.n_components - 1]))


def _grown(
    cutters: dict[str, _FlooredHmm], pauses: Sequence[np.ndarray], settings: HmmSettings, floor: np.ndarray
) -> GmmHmm:
    """The cutters' word states and the pauses' Gaussian, split to the full size."""
    mean, variance = mean_and_variance(pauses)
    models = GmmHmm.flat(list(cutters), settings.states, *[(mean, np.maximum(variance, floor))] * 2)
    models.mixtures.means[SILENCE_STATES:] = np.concatenate([hmm.means_[1:-1, 0] for hmm in cutters.values()])
    models.mixtures.variances[SILENCE_STATES:] = np.concatenate([hmm.covars_[1:-1, 0] for hmm in cutters.values()])
    sizes = np.repeat(
        [settings.silence_gaussians, settings.gaussians], [SILENCE_STATES, settings.states * len(cutters)]
    )
    return replace(models, mixtures=models.mixtures.split(sizes))


def _trainable(models: GmmHmm, unit: int, floor: np.ndarray) -> _FlooredHmm:
    hmm = unit_to_hmmlearn(models, unit, _FlooredHmm)
    hmm.variance_floor = floor
    return hmm


def _floored(probabilities: np.ndarray, allowed: np.ndarray | bool) -> np.ndarray:
    floored = np.maximum(probabilities, LEAST_PROBABILITY * allowed)
    return floored / floored.sum(axis=-1, keepdims=True)
