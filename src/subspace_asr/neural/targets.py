"""The network's outputs, and which of them each moment of the training speech should give, from a GMM's alignment."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise

import numpy as np

from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import in_parallel
from subspace_asr.base.progress import progress
from subspace_asr.data.utterances import Label
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.hmm.baum_welch import LEAST_VARIANCE
from subspace_asr.hmm.clustering import moments_in_context, summed_by_context, tie_states
from subspace_asr.hmm.likelihoods import GmmScorer
from subspace_asr.hmm.model import GmmHmm
from subspace_asr.neural.material import Word, with_margins
from subspace_asr.neural.settings import NetworkSettings
from subspace_asr.search.alignment import AlignedWord, Aligner
from subspace_asr.search.decoder import Decodable
from subspace_asr.search.inventory import Inventory
from subspace_asr.search.topology import FIRST_UNIT, Topology

_LEAST_FRAMES = 100  # of a tied state
_LEAST_STATES, _STATES_A_FRAME = 3, 0.75  # of a word whose length decides
SELF_LOOP = 0.5  # then all paths of one length cost the same, and the network alone decides

log = logging.getLogger(__name__)


def aligned_words(
    utterances: Sequence[tuple[Label, np.ndarray]],
    rate: int,
    gmm: GmmHmm,
    gmm_features: tuple[Callable[[np.ndarray], np.ndarray], FeatureSettings],
    settings: NetworkSettings,
) -> tuple[Inventory, list[Word]]:
    """The network's units, each of one state, and every word that could be aligned."""
    align, scorer, (features_of, framing) = Aligner(gmm, gmm.words), GmmScorer(gmm.mixtures), gmm_features
    spelling = gmm.spelling

    def of_utterance(utterance: tuple[Label, np.ndarray]) -> tuple[list[AlignedWord], list]:
        features = features_of(utterance[1])
        words = align(utterance[0].words, Decodable(scorer, features, reuse=False))
        if not spelling:
            return words, []
        words = [word.in_states(settings.phone_states) for word in words]
        return words, moments_in_context(spelling.tying, words, features)

    found, moments = zip(
        *progress(in_parallel(of_utterance, utterances), "Aligning", "utterance", len(utterances)), strict=True
    )
    if not any(found):
        raise InputError("Every training utterance is too short for its words. Add longer recordings.")
    if spelling:
        by_context, floor = summed_by_context(chain(*moments)), np.array(LEAST_VARIANCE)
        tying, _ = tie_states(spelling.tying.phones, by_context, floor, settings.tied_states, _LEAST_FRAMES)
        spelling, units = replace(spelling, tying=tying), tying.leaves
        lexicon = spelling.lexicon(gmm.words)
    else:
        sizes = _word_states(gmm.words, chain(*found), settings)
        found = tuple([word.in_states(sizes[word.word]) for word in words] for words in found)
        bounds, units = pairwise(accumulate(sizes.values(), initial=FIRST_UNIT)), sum(sizes.values())
        lexicon = {word: [list(range(*span))] for word, span in zip(sizes, bounds, strict=True)}
    inventory = Inventory(lexicon, Topology.left_to_right(units, 1, self_loop=SELF_LOOP), spelling=spelling)
    cut = (
        _cut(*each, aligned, inventory, framing, rate)
        for each, aligned in zip(utterances, found, strict=True)
        if aligned
    )
    words = list(chain.from_iterable(cut))
    log.info("Aligned %d words, for %d outputs.", len(words), units + 1)
    return inventory, words


def _word_states(
    vocabulary: Sequence[str], aligned: Iterable[AlignedWord], settings: NetworkSettings
) -> dict[str, int]:
    """How many each word gets."""
    lengths = defaultdict(list)
    for word in aligned:
        lengths[word.word].append(np.ptp(word.bounds) / settings.stride)
    return {
        word: settings.word_states or max(_LEAST_STATES, round(_STATES_A_FRAME * np.median(lengths[word] or [0])))
        for word in vocabulary
    }


def outputs_for(units: Sequence[int]) -> list[int]:
    return [unit - FIRST_UNIT + 1 for unit in units]


def _cut(
    label: Label,
    samples: np.ndarray,
    aligned: Sequence[AlignedWord],
    inventory: Inventory,
    framing: FeatureSettings,
    rate: int,
) -> Iterator[Word]:
    """The words of an utterance, with their bounds in samples."""
    first, hop = framing.seconds_at(0, rate) * rate, round(framing.hop * rate)
    bounds = [np.round(first + hop * word.bounds).astype(int) for word in aligned]
    margins = with_margins(samples, [(each[0], each[-1]) for each in bounds], rate)
    for number, (word, own, margin) in enumerate(zip(aligned, bounds, margins, strict=True)):
        units = inventory.spelling.tying.spell(word.phones) if inventory.spelling else inventory.lexicon[word.word][0]
        follows = number > 0 and margins[number - 1].stop == margin.start
        yield Word(samples[margin], own - margin.start, outputs_for(units), label.speaker, follows, word.phones)
