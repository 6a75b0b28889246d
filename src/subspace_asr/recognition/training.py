"""One model from a user's recordings, without the workflow."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from msgspec import structs

from subspace_asr.base.calibration import Calibration, shipped_calibration
from subspace_asr.base.errors import some_of
from subspace_asr.base.progress import progress
from subspace_asr.base.seeding import random_for
from subspace_asr.data.loading import map_audio
from subspace_asr.data.utterances import Label, Utterance, word_counts
from subspace_asr.neural.material import Surroundings
from subspace_asr.recognition.decode_options import DecodeOptions
from subspace_asr.recognition.extras import Extras
from subspace_asr.recognition.gmm_training import train_gmm
from subspace_asr.recognition.model_file import Model
from subspace_asr.recognition.recognizer import Recognizer
from subspace_asr.recognition.resolver import resolve_system
from subspace_asr.recognition.systems import System
from subspace_asr.recognition.task import language_model_for
from subspace_asr.search.dictionary import Dictionary
from subspace_asr.simulation.augmentation import plain_strings, training_material
from subspace_asr.simulation.sounds import excerpt, generated_sound
from subspace_asr.simulation.splicing import Splicing

_FEW_EXAMPLES = 3
_ENOUGH_SECONDS = 1800
_QUICK_ALIGNER, _QUICK_ROUNDS = {"gaussians": 2, "silence_gaussians": 4, "passes": 8}, 6
_SOUNDS = 500
_MAX_SCORED_UTTERANCES = 500
_MAX_TRAINING_REJECTION_RATE = 0.02
_MIN_THRESHOLD_RATIO = 0.35  # to the default threshold
_MIN_MEDIAN_CONFIDENCE = 0.7

log = logging.getLogger(__name__)


def train_own_model(
    utterances: Sequence[Utterance],
    system: System,
    extras: Extras,
    rate: int,
    seed: int,
    dictionary: Dictionary | None = None,
    arpa: Path | None = None,
) -> Recognizer:
    """Train on strings spliced from `utterances`, some of them in noises and rooms."""
    if extras.noises and extras.background:
        extras = extras._replace(noises={**extras.noises, "(background)": np.concatenate(extras.background)})
    train = _train_network if system.network else _train_mixtures
    model = train(utterances, system, extras, rate, seed, dictionary)
    ngram = language_model_for(system, model.models, (each.label.words for each in utterances), arpa)
    model = replace(model, language_model=ngram)
    if system.kind == "adapted":
        model = replace(model, calibration=_adapt_calibration(model, utterances))
    return Recognizer.from_model(model)


def _adapt_calibration(model: Model, utterances: Sequence[Utterance]) -> Calibration:
    """Return the shipped calibration, with a lower threshold if it would reject many of the training words.

    A few clips fit their own model too well to move it. Many show how much the words really vary.
    """
    calibration = shipped_calibration(model.system.kind)
    confidences = [confidence for confidence in _compute_training_confidences(model, utterances) if confidence]
    quantile = np.quantile(confidences or [1.0], _MAX_TRAINING_REJECTION_RATE, method="higher")
    threshold = float(np.clip(quantile, _MIN_THRESHOLD_RATIO * calibration.threshold, calibration.threshold))
    return structs.replace(calibration, threshold=round(threshold, 2))


def hears_its_words(recognizer: Recognizer, utterances: Sequence[Utterance]) -> bool:
    """Whether it is sure of most of its training words. An adapted model is not if they are no speech, but whistles."""
    return median(_compute_training_confidences(recognizer.model, utterances)) > _MIN_MEDIAN_CONFIDENCE


def _compute_training_confidences(model: Model, utterances: Sequence[Utterance]) -> list[float]:
    """Return the confidence of each word in a sample of `utterances`, or 0 if it is not recognised."""
    recognizer = Recognizer.from_model(model)

    def compute_confidences(label: Label, samples: np.ndarray) -> list[float]:
        decodable, _ = recognizer.pipeline.prepare_utterance(samples)
        phrases = recognizer.decoder.decode(decodable, DecodeOptions()).phrases
        confidences = {span.word: phrase.confidence for phrase in phrases for span in phrase.words}
        return [confidences.get(word, 0.0) for word in label.words]

    sample = utterances[:: 1 + len(utterances) // _MAX_SCORED_UTTERANCES]
    return list(chain.from_iterable(map_audio(compute_confidences, sample, model.rate)))


def _train_network(
    utterances: Sequence[Utterance], system: System, extras: Extras, rate: int, seed: int, dictionary: Dictionary | None
) -> Model:
    """A GMM aligns plain strings, which the network's own material then varies."""
    from subspace_asr.recognition.hybrid import train_hybrid

    assert system.network
    is_adapted, random = system.network.adapted, random_for(seed, "sounds")
    aligner_overrides: dict[str, Any] = {"hmm": _QUICK_ALIGNER if is_adapted else {"speeds": []}}
    usual = resolve_system(system.aligner, aligner_overrides, training="multi", utterances=utterances)
    aligner = _train_mixtures(
        utterances, usual, Extras({}), rate, seed, dictionary, _QUICK_ROUNDS if is_adapted else math.inf
    )
    sounds = [generated_sound(rate, random) for _ in range(0 if is_adapted or not extras.noises else _SOUNDS)]
    if long_enough := [each for each in extras.background if len(each) > rate // 10]:
        sounds += [excerpt(long_enough, rate, random) for _ in range(len(sounds))]
    surroundings = Surroundings(list(extras.noises.values()), extras.rooms, sounds)
    strings = list(plain_strings(utterances, rate, seed))
    models, _ = train_hybrid(strings, aligner, system, surroundings, seed, background=extras.background)
    return Model(rate, system, models)


def _train_mixtures(
    utterances: Sequence[Utterance],
    system: System,
    extras: Extras,
    rate: int,
    seed: int,
    dictionary: Dictionary | None,
    most_rounds: float = math.inf,
) -> Model:
    whole_words = system.hmm.units == "words"
    if (
        whole_words
        and most_rounds == math.inf
        and (rare := sorted(word for word, count in word_counts(utterances).items() if count < _FEW_EXAMPLES))
    ):
        log.warning("These words have fewer than %d recordings, so add more: %s", _FEW_EXAMPLES, some_of(rare))
    splicing: Splicing = "words" if system.hmm.trainer == "hmmlearn" else "strings"
    # Phones share their data, so a rare word needs no repeats.
    most_rounds = most_rounds if whole_words else _ENOUGH_SECONDS / sum(each.seconds for each in utterances)
    strings = training_material(utterances, splicing, extras.noises, rate, seed, most_rounds, extras.rooms)
    return train_gmm(progress(strings, "Splicing", "string"), rate, system, dictionary)
