"""Decision trees that tie the states of phones in context (Young, Odell and Woodland, 1994).

The questions come from clustering the phones themselves, as in Kaldi, so no language needs a list of them.
"""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, combinations, count
from typing import Any

import numpy as np

from subspace_asr.base.parallel import in_parallel
from subspace_asr.hmm.examples import Example
from subspace_asr.hmm.likelihoods import GmmScorer
from subspace_asr.hmm.model import GmmHmm
from subspace_asr.search.alignment import AlignedWord, Aligner
from subspace_asr.search.decoder import Decodable
from subspace_asr.search.spelling import Context, Tying

Moments = np.ndarray  # (..., 2 · dimensions + 1): Σx, Σx² and the number of frames


def gaussians_of(moments: Moments, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their means and their variances."""
    means, squares = np.split(moments[..., :-1] / np.maximum(moments[..., -1:], 1e-9), 2, axis=-1)
    return means, np.maximum(squares - means**2, floor)


def moments_in_context(
    tying: Tying, words: Sequence[AlignedWord], features: np.ndarray
) -> list[tuple[Context, Moments]]:
    """Those of the states of each phone of an aligned utterance."""
    sums = np.cumsum(np.pad(np.c_[features, features**2, np.ones(len(features))], ((1, 0), (0, 0))), axis=0)
    return [
        pair
        for word in words
        for pair in zip(
            tying.contexts(word.phones), np.split(np.diff(sums[word.bounds], axis=0), len(word.phones)), strict=True
        )
    ]


def summed_by_context(pairs: Iterable[tuple[Context, Moments]]) -> dict[Context, Moments]:
    totals: dict[Context, Moments] = {}
    for context, own in pairs:
        totals[context] = totals.get(context, 0) + own
    return totals


def aligned_moments(models: GmmHmm, tying: Tying, examples: Sequence[Example]) -> dict[Context, Moments]:
    """Those of each context, by forced alignment."""
    align, scorer = Aligner(models, models.words), GmmScorer(models.mixtures)

    def of_example(example: Example) -> list[tuple[Context, Moments]]:
        words = align(example.words, Decodable(scorer, example.features, reuse=False))
        return moments_in_context(tying, words, example.features)

    return summed_by_context(chain.from_iterable(in_parallel(of_example, examples)))


def tie_states(
    phones: Sequence[str], moments: Mapping[Context, Moments], floor: np.ndarray, most_leaves: int, least_frames: float
) -> tuple[Tying, Moments]:
    """Split the leaf that gains the most likelihood, again and again. Also returns the moments of each leaf.

    `moments` are (states of a phone, ...) for each context.
    """
    contexts, sums = np.array(list(moments)), np.array(list(moments.values()))
    questions, order = _phone_classes(contexts, sums, len(phones), floor), count()
    roots = np.zeros((len(phones), sums.shape[1]), int)
    branches, asked = np.zeros((max(0, most_leaves - roots.size), 3), int), list[np.ndarray]()
    leaves: list[Any] = []  # a heap, by the gain of each one's best split

    def add_leaf(members: np.ndarray, state: int, slot: np.ndarray) -> None:
        """`slot` is where its parent will point to it."""
        own, answers = sums[members, state], np.vstack([questions[:, contexts[members, side]] for side in (0, 2)])
        yes = answers @ own
        no = own.sum(axis=0) - yes
        gains = _log_likelihood(yes, floor) + _log_likelihood(no, floor) - _log_likelihood(own.sum(axis=0), floor)
        gains[np.minimum(yes[:, -1], no[:, -1]) < max(least_frames, 1)] = 0
        best = int(gains.argmax())
        heapq.heappush(leaves, (-gains[best], next(order), best, answers[best], members, state, slot))

    for phone, state in np.ndindex(roots.shape):
        add_leaf(np.flatnonzero(contexts[:, 1] == phone), state, roots[phone, state : state + 1])
    while len(asked) < len(branches) and leaves[0][0] < 0:
        _, _, best, answers, members, state, slot = heapq.heappop(leaves)
        slot[0], branch = len(asked), branches[len(asked)]
        branch[0] = 2 * (best // len(questions))
        asked.append(questions[best % len(questions)])
        add_leaf(members[answers], state, branch[1:2])
        add_leaf(members[~answers], state, branch[2:])
    for number, leaf in enumerate(leaves):
        leaf[-1][0] = -1 - number
    tying = Tying(phones, roots, branches[: len(asked)], np.array(asked, bool).reshape(-1, len(phones) + 1))
    return tying, np.array([sums[members, state].sum(axis=0) for *_, members, state, _ in leaves])


def _log_likelihood(moments: Moments, floor: np.ndarray) -> np.ndarray:
    """Of the frames under their own Gaussian, apart from a constant for each frame: -n/2 Σ log σ²."""
    return -0.5 * moments[..., -1] * np.log(gaussians_of(moments, floor)[1]).sum(axis=-1)


def _phone_classes(contexts: np.ndarray, sums: Moments, phones: int, floor: np.ndarray) -> np.ndarray:
    """(classes, phones + 1): each phone, the word's edge, and each cluster on the way as the most alike are merged."""
    middles = np.array([sums[contexts[:, 1] == phone, sums.shape[1] // 2].sum(axis=0) for phone in range(phones)])
    classes = list(np.eye(phones + 1, dtype=bool))
    clusters = classes[:-1]
    while len(clusters) > 2:
        own, pairs = np.array(clusters)[:, :-1] @ middles, np.array(list(combinations(range(len(clusters)), 2)))
        losses = _log_likelihood(own, floor)[pairs].sum(axis=1) - _log_likelihood(own[pairs].sum(axis=1), floor)
        first, second = pairs[losses.argmin()]
        clusters[first] = clusters[first] | clusters.pop(second)
        classes += [clusters[first], clusters[first] | classes[phones]]
    return np.array(classes)
