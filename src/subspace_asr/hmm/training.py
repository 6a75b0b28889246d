"""Flat-start embedded Baum-Welch training, from transcripts alone."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from math import isqrt

import numpy as np

from subspace_asr.base.errors import some_of
from subspace_asr.base.parallel import batched, in_parallel, one_blas_thread
from subspace_asr.base.progress import progress
from subspace_asr.data.utterances import check_vocabulary
from subspace_asr.hmm.baum_welch import (
    LEAST_OCCUPANCY,
    LEAST_VARIANCE,
    Statistics,
    Transcript,
    VariancePrior,
    collect,
    expect,
    reestimate,
)
from subspace_asr.hmm.clustering import aligned_moments, gaussians_of, tie_states
from subspace_asr.hmm.examples import (
    Example,
    Pass,
    long_enough,
    mean_and_variance,
    silent_frames,
    sized_to_data,
)
from subspace_asr.hmm.likelihoods import likelihoods, moments
from subspace_asr.hmm.model import GmmHmm
from subspace_asr.hmm.settings import HmmSettings
from subspace_asr.search.dictionary import Dictionary
from subspace_asr.search.graph import PAUSE_LABEL
from subspace_asr.search.spelling import Spelling, Tying
from subspace_asr.search.topology import SILENCE_STATES

_PRIOR_SHARE = 0.6  # of the global variance
JOINED_FRAMES = 512  # of utterances of the same words, which are scored at once

log = logging.getLogger(__name__)
_LAST_STAGE_SHARE = 0.44  # of the passes: 7 of 16
_MONOPHONE_SIZES = [*[(1, 1)] * 6, *[(2, 4)] * 3]
_LEAST_GAUSSIANS_A_LEAF, _PRIOR_FRAMES = 1.5, 1.0
_MOST_WORDS_TO_ADD = 1000  # all words of a lexicon of this size join the vocabulary, recorded or not
_LARGEST_TRELLIS = 400_000  # frames times words: about 100 words in 40 s, which take 60 MB


def train_models(
    examples: Sequence[Example], settings: HmmSettings, dictionary: Dictionary | None = None
) -> tuple[GmmHmm, list[Pass]]:
    """Models of all words in the transcripts, and the training curve. Utterances that are too short are skipped.

    Models of phones take their pronunciations from `dictionary`, or else from CMUdict.
    """
    examples = sorted(examples, key=lambda example: example.id)  # so that their order changes nothing
    if settings.trainer == "hmmlearn":
        from subspace_asr.hmm.hmmlearn_trainer import train_with_hmmlearn

        return train_with_hmmlearn(examples, settings)
    with one_blas_thread():
        if settings.units == "phones":
            return _train_phones(examples, settings, dictionary or Dictionary())
        return _train_words(examples, settings)


class _Trainer:
    """The passes of Baum-Welch over some examples, and what the flat start takes from those."""

    def __init__(self, examples: Sequence[Example], settings: HmmSettings) -> None:
        self._examples, self.curve = examples, list[Pass]()
        everything = mean_and_variance([example.features for example in examples])
        silence = mean_and_variance([silent_frames(example) for example in examples])
        self.floor = np.maximum(settings.variance_floor * everything[1], LEAST_VARIANCE)
        self.speech, self.silence = (
            (mean, np.maximum(variance, self.floor)) for mean, variance in (everything, silence)
        )
        self._prior = VariancePrior(settings.variance_prior, _PRIOR_SHARE * everything[1], self.floor)

    def run(
        self, models: GmmHmm, schedule: Sequence[tuple[int, int]], most: np.ndarray | None = None
    ) -> tuple[GmmHmm, Statistics]:
        """A pass for each pair of sizes, of speech and of silence. `most` limits the Gaussians of each speech state."""
        transcripts_for = _transcripts(models, self._examples)
        for gaussians, silence_gaussians in progress(schedule, "Training", "pass"):
            sizes = np.full(len(models.mixtures.starts) - 1, gaussians)
            sizes[:SILENCE_STATES] = silence_gaussians
            if most is not None:
                sizes[SILENCE_STATES:] = np.clip(most, 1, gaussians)
            if sizes.sum() > len(models.mixtures.weights):
                models = replace(models, mixtures=models.mixtures.split(sizes))
            statistics = collect(models, transcripts_for(models))
            models = reestimate(models, statistics, self._prior)
            self.curve.append(Pass(gaussians, statistics.log_likelihood / statistics.frames))
            log.info("Pass %d, %d Gaussians a state: log-likelihood %.4f a frame", len(self.curve), *self.curve[-1])
        return models, statistics


def _train_words(examples: Sequence[Example], settings: HmmSettings) -> tuple[GmmHmm, list[Pass]]:
    usable = long_enough(examples, settings.states // 2 + 1 if settings.skips else settings.states)
    trainer, vocabulary = _Trainer(usable, settings), sorted({word for example in usable for word in example.words})
    check_vocabulary(vocabulary)
    flat = GmmHmm.flat(vocabulary, settings.states, trainer.speech, trainer.silence, skips=settings.skips)
    models, statistics = trainer.run(flat, sizes_by_pass(sized_to_data(settings, usable)))
    _warn_of_starved_words(models, statistics, usable)
    return models, trainer.curve


def _train_phones(
    examples: Sequence[Example], settings: HmmSettings, dictionary: Dictionary
) -> tuple[GmmHmm, list[Pass]]:
    """Phones without context from a flat start; then trees from their alignment, and mixtures for the tied states."""
    words = sorted({word for example in examples for word in example.words})
    pronunciations = dictionary.pronunciations(words)
    usable = long_enough(examples, {word: settings.states * min(map(len, own)) for word, own in pronunciations.items()})
    phones, trainer = sorted({*chain.from_iterable(chain(*pronunciations.values()))}), _Trainer(usable, settings)
    if 0 < len(dictionary.entries) <= _MOST_WORDS_TO_ADD:
        words = sorted(
            {*words, *Spelling(dictionary, Tying.without_context(phones, 1)).sayable_words(dictionary.entries)}
        )
    # The model keeps these, so that they do not change with CMUdict.
    spelling = Spelling(
        replace(dictionary, entries={**dictionary.entries, **pronunciations}),
        Tying.without_context(phones, settings.states),
    )
    gaussians = [*[trainer.silence] * SILENCE_STATES, *[trainer.speech] * spelling.tying.leaves]
    models, _ = trainer.run(GmmHmm.of_phones(words, spelling, gaussians), _MONOPHONE_SIZES)
    least_frames = _LEAST_GAUSSIANS_A_LEAF * settings.frames_a_gaussian
    tying, leaves = tie_states(
        phones, aligned_moments(models, spelling.tying, usable), trainer.floor, settings.tied_states, least_frames
    )
    leaves += _PRIOR_FRAMES * np.r_[trainer.speech[0], trainer.speech[0] ** 2 + trainer.speech[1], 1]
    gaussians[SILENCE_STATES:] = zip(*gaussians_of(leaves, trainer.floor), strict=True)
    tied = GmmHmm.of_phones(words, replace(spelling, tying=tying), gaussians)
    models, _ = trainer.run(tied, sizes_by_pass(settings), leaves[:, -1] // max(1, settings.frames_a_gaussian))
    return models, trainer.curve


def _transcripts(flat: GmmHmm, examples: Sequence[Example]) -> Callable[[GmmHmm], list[Transcript]]:
    """A function from a pass's models to its transcripts. Only long utterances change, as they are cut anew."""
    by_words, long = defaultdict(list), []
    for _, words, features, _ in examples:
        if is_long(words, features):
            long.append((words, features))
        else:
            by_words[words].append(features)
    fixed = [
        Transcript(flat, words, some)
        for words, utterances in by_words.items()
        for some in batched(utterances, len, JOINED_FRAMES)
    ]
    return lambda models: sum(in_parallel(lambda each: list(cut_at_words(models, *each)), long), fixed)


def _warn_of_starved_words(models: GmmHmm, statistics: Statistics, examples: Sequence[Example]) -> None:
    starved = statistics.moments[:, -1] < LEAST_OCCUPANCY
    counts = Counter(word for example in examples for word in example.words)
    starts, states = models.mixtures.starts, models.topology.states
    if words := [
        f"'{word}' ({counts[word]} examples)"
        for word, [[unit]] in models.lexicon.items()
        if starved[starts[states[unit].start] : starts[states[unit].stop]].mean() > 0.25
    ]:
        log.warning(
            "These words have too little data for their models: %s. Record more, or lower 'hmm.gaussians'.",
            some_of(words),
        )
        log.info("All such words: %s", ", ".join(words))


def sizes_by_pass(settings: HmmSettings) -> list[tuple[int, int]]:
    """The Gaussians of a word state and those of a silence state. From stage to stage, they grow by half."""
    sizes, most = [1], settings.gaussians
    while sizes[-1] < most:
        sizes.append(min(most, max(sizes[-1] + 1, sizes[-1] * 3 // 2)))
    silence = [-(-settings.silence_gaussians * size // settings.gaussians) for size in sizes]
    stages = list(dict.fromkeys([(1, 1), *zip(sizes[1:], silence[1:], strict=True), (sizes[-1], silence[-1])]))
    last = max(1, round(_LAST_STAGE_SHARE * settings.passes)) if len(stages) > 1 else settings.passes
    earlier = np.array_split(np.arange(settings.passes - last), max(1, len(stages) - 1))[: len(stages) - 1]
    return [stage for stage, passes in zip(stages, [*map(len, earlier), last], strict=True) for _ in range(passes)]


def is_long(words: tuple[str, ...], features: np.ndarray) -> bool:
    """Whether an utterance is better cut than aligned whole, since a trellis grows with its frames times its words."""
    return len(words) > 2 and len(words) * len(features) > _LARGEST_TRELLIS


def cut_at_words(models: GmmHmm, words: tuple[str, ...], features: np.ndarray) -> Iterator[Transcript]:
    """Transcripts that together cover the utterance, each long enough for its words.

    The next words are aligned with the frames that they would fill at the mean pace. That end is a guess, so only
    the first half of them is cut off.
    """
    while is_long(words, features):
        count = max(2, isqrt(_LARGEST_TRELLIS * len(words) // len(features)))
        cut = _end_of_word(models, words[:count], features[: len(features) * count // len(words)], count // 2)
        yield Transcript(models, words[: count // 2], [features[:cut]])
        words, features = words[count // 2 :], features[cut:]
    yield Transcript(models, words, [features])


def _end_of_word(models: GmmHmm, words: tuple[str, ...], features: np.ndarray, count: int) -> int:
    """The expected frame of the middle of the pause after the first `count` words."""
    whole = Transcript(models, words, [features])
    graph, (gaussians, starts), frame_moments = whole.graph, whole.gaussians(models.mixtures.starts), moments(features)
    scores = likelihoods(models.mixtures.coefficients[gaussians], starts, frame_moments)
    arc_counts = expect(graph, graph.arc_scores(models.topology), scores, starts, frame_moments).arc_counts
    # The nodes stand in the order of the words, and each frame takes one arc into one of them.
    pause = graph.first_arcs.searchsorted(np.flatnonzero(graph.labels == PAUSE_LABEL)[count], "right") - 1
    return round((arc_counts[: graph.first_arcs[pause]].sum() + arc_counts[: graph.first_arcs[pause + 1]].sum()) / 2)
