"""Word models to and from hmmlearn's GMMHMM.

A GMMHMM has no exit, so each state's probability of leaving travels in an attribute of ours, `exit_prob_`.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from hmmlearn.hmm import GMMHMM

from subspace_asr.base.errors import InputError
from subspace_asr.hmm.model import GmmHmm, Mixtures
from subspace_asr.search.topology import PAUSE_TRANSITIONS, SILENCE, SILENCE_STATES, Topology, whole_words

_USUAL_EXIT = 0.4


class GmmHmms(NamedTuple):
    """One GMMHMM a word, and one of three states for silence."""

    words: Mapping[str, GMMHMM]
    silence: GMMHMM


def to_hmmlearn(models: GmmHmm) -> GmmHmms:
    """The models as GMMHMMs that can score and decode at once."""
    if models.spelling or not isinstance(models, GmmHmm):
        raise InputError("Only Gaussian models of whole words become GMMHMMs. Train with --system robust or baseline.")
    words = {word: unit_to_hmmlearn(models, unit) for word, [[unit]] in models.lexicon.items()}
    return GmmHmms(words, unit_to_hmmlearn(models, SILENCE))


def unit_to_hmmlearn(models: GmmHmm, unit: int, kind: type[GMMHMM] = GMMHMM) -> GMMHMM:
    """One unit, as an instance of `kind`."""
    states, matrix, mixtures = models.topology.states[unit], models.topology.transitions[unit], models.mixtures
    starts = mixtures.starts[states.start : states.stop + 1]
    if len(sizes := np.unique(np.diff(starts))) > 1:
        raise InputError("A GMMHMM has the same number of Gaussians in every state, and these models do not.")
    shape, owned = (len(states), int(sizes[0])), slice(starts[0], starts[-1])
    hmm = kind(*shape, covariance_type="diag", init_params="")
    hmm.n_features = mixtures.means.shape[1]
    hmm.startprob_, hmm.exit_prob_ = matrix[0, 1:-1].copy(), matrix[1:-1, -1].copy()
    hmm.transmat_ = matrix[1:-1, 1:-1] / matrix[1:-1, 1:-1].sum(axis=1, keepdims=True)
    hmm.weights_ = mixtures.weights[owned].reshape(shape).copy()
    hmm.means_, hmm.covars_ = (x[owned].reshape(*shape, -1).copy() for x in (mixtures.means, mixtures.variances))
    return hmm


def from_hmmlearn(words: Mapping[str, GMMHMM], silence: GMMHMM) -> GmmHmm:
    """Models for our decoder. Without `exit_prob_`, a word ends in its last state. `sp` shares the middle of `sil`."""
    hmms = [silence, *words.values()]
    if silence.n_components != SILENCE_STATES:
        raise InputError(f"The silence model must have {SILENCE_STATES} states, not {silence.n_components}.")
    for name, hmm in zip(["silence", *words], hmms, strict=True):
        _check(name, hmm, silence)
    mixtures = Mixtures(
        np.concatenate([np.maximum(hmm.weights_, np.finfo(np.float32).tiny).ravel() for hmm in hmms]),
        np.concatenate([np.vstack(hmm.means_) for hmm in hmms]),
        np.concatenate([np.vstack(hmm.covars_) for hmm in hmms]),
        np.cumsum([0, *(hmm.n_mix for hmm in hmms for _ in range(hmm.n_components))]),
    )
    topology = Topology((_with_exit(silence), PAUSE_TRANSITIONS, *map(_with_exit, words.values())))
    return GmmHmm(whole_words(list(words)), topology, mixtures)


def _check(name: str, hmm: GMMHMM, silence: GMMHMM) -> None:
    if hmm.covariance_type != "diag" or not hasattr(hmm, "covars_") or hmm.means_.shape[2] != silence.means_.shape[2]:
        raise InputError(f"The model of '{name}' must be fitted with covariance_type='diag', on the others' features.")
    arrays = hmm.startprob_, hmm.transmat_, hmm.weights_, hmm.means_, hmm.covars_
    if not all(np.isfinite(array).all() for array in arrays) or np.min(hmm.covars_) <= 0:
        raise InputError(f"The model of '{name}' has NaN or a variance of 0. Floor its variances after each pass.")


def _with_exit(hmm: GMMHMM) -> np.ndarray:
    exits = getattr(hmm, "exit_prob_", _USUAL_EXIT * np.eye(hmm.n_components)[-1])
    matrix = np.zeros((hmm.n_components + 2,) * 2)
    matrix[0, 1:-1], matrix[1:-1, 1:-1], matrix[1:-1, -1] = hmm.startprob_, hmm.transmat_ * (1 - exits[:, None]), exits
    return matrix
