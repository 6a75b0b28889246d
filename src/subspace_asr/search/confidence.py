"""Utterance verification: log-likelihood ratios of a recognised phrase against free phones and against rival words.

The free-phone model takes the best HMM state of each frame. With scaled scores sₜ,
the ratio of state j at frame t is rₜ(j) = sₜ(j) - maxᵢ sₜ(i), which is at most 0.
"""

from collections.abc import Container, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from subspace_asr.search.decoder import Decodable, Decoding, WordSpan
from subspace_asr.search.topology import SILENCE_STATES

_MIN_STATE_RATIO = -4.0  # of a frame, so that one outlier does not decide the mean of a state
_SKIPPED_STATE_RATIO = -6.0  # of a state that the path skips, and that therefore has no frame
_MIN_RANK = 0.005
_MAX_SINGLE_PHONE_STATES = 2
_RIVAL_DRIFT_PER_SECOND = 16.0  # a rival must gain more than this, so that small gains do not add up
_RIVAL_CONTEXT_SECONDS = 0.3  # around a run of words, in which the search may have hidden one more
_SPEECH_DRIFT_PER_FRAME = 0.5
_MIN_SPEECH_EVIDENCE = 3.0  # everyday sounds and noises stay below this on dev


class FrameRatios(NamedTuple):
    """The ratios along a best path. Each array has the shape (frames,)."""

    path: np.ndarray  # of the path's state; in a garbage frame that of silence, since no word explains the frame
    silence: np.ndarray  # of the best silence state
    ranks: np.ndarray  # the share of all states that score higher than the path's
    nodes: np.ndarray  # the path's graph nodes, which are consecutive within a word


def compute_frame_ratios(decoding: Decoding) -> FrameRatios:
    """Return the ratios along the best path of `decoding`, which must have at least one frame."""
    path_chunks = []
    silence_chunks = []
    rank_chunks = []
    start = 0
    for scores in decoding.utterance.chunks():
        states = decoding.states[start : start + len(scores)]
        start += len(scores)
        best_scores = scores.max(axis=1)
        silence_scores = scores[:, :SILENCE_STATES].max(axis=1)
        is_garbage = states >= scores.shape[1]
        state_scores = scores[np.arange(len(scores)), np.where(is_garbage, 0, states)]
        path_chunks.append(np.where(is_garbage, silence_scores, state_scores) - best_scores)
        rank_chunks.append(np.count_nonzero(scores > state_scores[:, None], axis=1) / scores.shape[1])
        silence_chunks.append(silence_scores - best_scores)
    scale = decoding.utterance.model.scale
    path = scale * np.concatenate(path_chunks)
    silence = scale * np.concatenate(silence_chunks)
    return FrameRatios(path, silence, np.concatenate(rank_chunks), decoding.path.nodes)


def compute_phrase_features(
    ratios: FrameRatios, words: Sequence[WordSpan], window: slice, log_prior: float
) -> dict[str, float]:
    """Return the confidence features of a phrase, apart from `rival_gain`.

    `window` is the frames that the phrase must explain: those of `words` and of the speech that touches them.
    `log_prior` is the log-probability of `words` under the grammar. For n states in all, of which the path skips k:

        likelihood_ratio = (log_prior + Σₜ rₜ - 6 k) / √n, over the window
        length           = √n, with which the calibration subtracts the ratio that correct words have on average
        state_ratio      = the mean over the visited states of their mean rₜ,
                           without the last state, which also absorbs the decay of the speech
        state_rank       = the same mean of the state's log rank, which does not depend on how sharp the model is
        silence_ratio    = the mean rₜ of silence over the words, which is near 0 where there is no speech
    """
    frames = np.concatenate([np.arange(word.start, word.stop) for word in words])
    state_count = sum(int(ratios.nodes[word.stop - 1] - ratios.nodes[word.start]) + 1 for word in words)
    visit_starts = np.flatnonzero(np.diff(ratios.nodes[frames], prepend=-1))
    visit_lengths = np.diff(visit_starts, append=len(frames))
    skipped_count = max(0, state_count - len(visit_starts))

    def average_over_states(frame_values: np.ndarray) -> float:
        visit_means = np.add.reduceat(frame_values, visit_starts) / visit_lengths
        return float(visit_means[: max(1, len(visit_means) - 1)].mean())

    total_ratio = log_prior + float(ratios.path[window].sum()) + _SKIPPED_STATE_RATIO * skipped_count
    return {
        "likelihood_ratio": total_ratio / state_count**0.5,
        "length": state_count**0.5,
        "state_ratio": average_over_states(np.maximum(ratios.path[frames], _MIN_STATE_RATIO)),
        "state_rank": average_over_states(np.log(ratios.ranks[frames] + _MIN_RANK)),
        "silence_ratio": float(np.maximum(ratios.silence[frames], _MIN_STATE_RATIO).mean()),
        "is_single_phone": float(state_count <= _MAX_SINGLE_PHONE_STATES),
    }


def compute_rival_gain(
    frame_gains: np.ndarray, words: Sequence[WordSpan], window: slice, rivals: Container[str], frame_seconds: float
) -> float:
    """Return log(1 + g), for the log-likelihood g that a free sequence of `rivals` gains on a phrase.

    `frame_gains`, (frames,), is the rival path's score less that of the phrase's path. If the phrase has other words
    too, the rivals lose on those, and g is the most that they gain on any stretch around a run of rival words or
    outside the phrase's words. Elsewhere, and without such a run, a rival may beat a carelessly spoken word by chance.
    """
    if all(word.word in rivals for word in words):
        return float(np.log1p(max(0.0, frame_gains[window].sum())))
    pairs = [pair for pair in pairwise(words) if all(word.word in rivals for word in pair)]
    if not pairs:
        return 0.0
    context = round(_RIVAL_CONTEXT_SECONDS / frame_seconds)
    is_counted = np.ones(len(frame_gains), bool)
    is_counted[words[0].start : words[-1].stop] = False
    for first, second in pairs:
        is_counted[max(0, first.start - context) : second.stop + context] = True
    gains = frame_gains[window] - _RIVAL_DRIFT_PER_SECOND * frame_seconds
    barrier = -np.abs(gains).sum()  # no best stretch crosses a frame with this value
    return float(np.log1p(find_max_subarray(np.where(is_counted[window], gains, barrier))[0]))


def find_weak_speech(decodable: Decodable) -> tuple[int, int] | None:
    """Return the start and stop frames of speech that is too weak to beat silence in the search, if there is any.

    This is Page's CUSUM test on the ratio of the best state to silence.
    """
    chunks = [scores.max(axis=1) - scores[:, :SILENCE_STATES].max(axis=1) for scores in decodable.chunks()]
    if not chunks:
        return None
    frame_evidence = decodable.model.scale * np.concatenate(chunks) - _SPEECH_DRIFT_PER_FRAME
    evidence, start, stop = find_max_subarray(frame_evidence)
    return (start, stop) if evidence >= _MIN_SPEECH_EVIDENCE else None


def find_max_subarray(values: np.ndarray) -> tuple[float, int, int]:
    """Return the sum, the start and the stop of the slice of `values`, (n,), with the largest sum. It may be empty."""
    prefix_sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=prefix_sums[1:])
    best_sums = prefix_sums - np.minimum.accumulate(prefix_sums)
    stop = int(best_sums.argmax())
    return float(best_sums[stop]), int(prefix_sums[: stop + 1].argmin()), stop
