"""The phrases of a best path, and their calibrated confidences."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from subspace_asr.recognition.decode_options import DecodeOptions
from subspace_asr.recognition.levels import compute_level_range
from subspace_asr.recognition.model_file import Model
from subspace_asr.recognition.phrases import (
    Interval,
    Phrase,
    find_sentences,
    group_phrases,
    merge_intervals,
    remove_garbage,
    select_neighbours,
)
from subspace_asr.recognition.task import Task
from subspace_asr.search.confidence import (
    FrameRatios,
    compute_frame_ratios,
    compute_phrase_features,
    compute_rival_gain,
)
from subspace_asr.search.decoder import Decoding, WordSpan
from subspace_asr.search.grammar import UniformPrior

MIN_PAUSE_SECONDS = 0.21  # speech that is nearer than this touches a phrase; the closure of a stop is shorter
# Rival words beyond a pause count as part of the same number from these confidences on.
_MIN_NEAR_LINK_CONFIDENCE = 0.2  # within the complete timeout
_MIN_FAR_LINK_CONFIDENCE = 0.5  # within the incomplete timeout, for the words of a grammar of sentences
# A model that cannot tell other words from its own has a threshold near 0. It must still ignore steady noise, and count
# words. So beyond these limits a phrase has the confidence 0, whatever the calibration says.
_MIN_LEVEL_RANGE_DB = 4.0  # for Gaussian mixtures, which may fit a noise better as a word than as silence
_MAX_RIVAL_GAIN = 1.6
_MAX_SHORTER_RIVAL_GAIN = 0.5  # if the rivals are fewer words: a grammar can force in a short "oh" at little cost


class ScoredPhrase(NamedTuple):
    """A phrase that the search found, and the probability that it is what was said."""

    words: list[WordSpan]
    features: dict[str, float]  # those of CONFIDENCE_FEATURES
    has_unseen_words: bool  # whether any word is outside the model's training vocabulary
    confidence: float

    def is_accepted(self, threshold: float) -> bool:
        return self.confidence >= threshold and self.confidence > 0


class RivalPath(NamedTuple):
    """The best free sequence of rival words."""

    decoding: Decoding
    penalties: Mapping[str, float]  # of each rival word, in scaled log-likelihood


class Verification(NamedTuple):
    phrases: list[ScoredPhrase]
    has_rival_speech: bool  # under a grammar of sentences: whether some speech is likely to consist of rival words


class PhraseVerifier:
    """Scores the phrases of best paths under `task`. A frame lasts `frame_seconds`. Threads may share one."""

    def __init__(self, model: Model, task: Task, frame_seconds: float) -> None:
        self._task = task
        # The more a grammar allows, the better it fits any speech by chance. A language model allows everything.
        self._prior = None if task.has_language_model else UniformPrior(task.grammar)
        self._calibration = model.rejection
        self._training_lexicon = model.models.lexicon
        self._feature_settings = model.system.features
        self._checks_level = not model.system.network and model.system.features.has_levels
        self._frame_seconds = frame_seconds
        self._min_pause = self._count_frames(MIN_PAUSE_SECONDS)

    def verify(self, decoding: Decoding, options: DecodeOptions, rival: RivalPath | None) -> Verification:
        """Group the words of `decoding`, of which there must be some, into phrases, and score each."""
        words = remove_garbage(decoding.words)
        ratios = compute_frame_ratios(decoding)
        if options.length or self._task.is_one_sentence:
            units = [(words[0].start, words[-1].stop)]
        else:
            units = list(find_sentences(decoding.words, self._task))
        has_rival_speech = False
        frame_gains = None
        if rival:
            rival_ratios = ratios if rival.decoding is decoding else compute_frame_ratios(rival.decoding)
            units, has_rival_speech = self._link_rival_speech(units, rival, rival_ratios, options)
            if [span.word for span in remove_garbage(rival.decoding.words)] != [span.word for span in words]:
                frame_gains = rival_ratios.path - ratios.path + _compute_penalty_differences(rival, words)
        phrases = []
        for phrase in group_phrases(decoding.words, units, self._min_pause):
            rival_gain = 0.0
            is_beaten = False
            if rival and frame_gains is not None:
                window = self._get_window(phrase)
                rival_gain = compute_rival_gain(frame_gains, phrase.words, window, rival.penalties, self._frame_seconds)
                is_beaten = rival_gain > self._get_max_rival_gain(phrase, rival)
            spoken_words = [span.word for span in phrase.words]
            log_prior = self._prior.compute_log_probability(spoken_words) if self._prior else 0.0
            scored_phrase = self._score_phrase(phrase, ratios, log_prior, rival_gain)
            if is_beaten or self._is_steady(phrase, decoding):
                scored_phrase = scored_phrase._replace(confidence=0.0)
            phrases.append(scored_phrase)
        return Verification(phrases, has_rival_speech)

    def _link_rival_speech(
        self, units: list[Interval], rival: RivalPath, ratios: FrameRatios, options: DecodeOptions
    ) -> tuple[list[Interval], bool]:
        """Join rival words across pauses, so that a number is never accepted without one of its groups.

        Return the intervals that must not be divided, and `Verification.has_rival_speech`.
        """
        has_sentences = bool(options.length or self._task.jsgf)
        if not has_sentences and not self._task.reads_digit_strings:
            return units, False
        near_gap = self._count_frames(options.complete_timeout)
        phrases = group_phrases(rival.decoding.words, [], self._min_pause)
        near_intervals = []
        far_intervals = []
        for phrase in phrases if has_sentences else select_neighbours(phrases, near_gap):
            log_prior = -len(phrase.words) * math.log(len(rival.penalties))
            confidence = self._score_phrase(phrase, ratios, log_prior, 0.0).confidence
            if confidence >= _MIN_NEAR_LINK_CONFIDENCE:
                near_intervals.append((phrase.start, phrase.stop))
            if confidence >= _MIN_FAR_LINK_CONFIDENCE and all(span.word in self._task.lexicon for span in phrase.words):
                far_intervals.append((phrase.start, phrase.stop))
        if not has_sentences:
            return units + merge_intervals(near_intervals, near_gap), False
        far_units = merge_intervals([*units, *far_intervals], self._count_frames(options.incomplete_timeout))
        return merge_intervals([*far_units, *near_intervals], near_gap), bool(far_intervals)

    def _score_phrase(self, phrase: Phrase, ratios: FrameRatios, log_prior: float, rival_gain: float) -> ScoredPhrase:
        features = compute_phrase_features(ratios, phrase.words, self._get_window(phrase), log_prior)
        features["rival_gain"] = rival_gain
        has_unseen_words = any(span.word not in self._training_lexicon for span in phrase.words)
        calibration = self._calibration
        if has_unseen_words and calibration.unseen_words:
            calibration = calibration.unseen_words
        return ScoredPhrase(phrase.words, features, has_unseen_words, float(calibration(features)))

    def _get_max_rival_gain(self, phrase: Phrase, rival: RivalPath) -> float:
        """Return the stricter limit if the rivals suggest that the grammar forced a word into `phrase`."""
        words = [span.word for span in phrase.words]
        rival_words = [
            word for word, start, stop in rival.decoding.words if start < phrase.stop and phrase.start < stop
        ]
        if len(rival_words) >= len(words) or not all(word in rival.penalties for word in words):
            return _MAX_RIVAL_GAIN
        has_substitution = any(word in self._task.lexicon and word not in words for word in rival_words)
        return _MAX_RIVAL_GAIN if has_substitution else _MAX_SHORTER_RIVAL_GAIN

    def _is_steady(self, phrase: Phrase, decoding: Decoding) -> bool:
        features = decoding.utterance.features[self._get_window(phrase)]
        if not self._checks_level or not len(features):  # the partial result of a stream has only scores
            return False
        return compute_level_range(features, self._feature_settings) < _MIN_LEVEL_RANGE_DB

    def _get_window(self, phrase: Phrase) -> slice:
        """Return the frames of `phrase` with a margin, in which the search may have taken speech for silence."""
        return slice(max(0, phrase.start - self._min_pause), phrase.stop + self._min_pause)

    def _count_frames(self, seconds: float) -> int:
        return round(seconds / self._frame_seconds)


def _compute_penalty_differences(rival: RivalPath, words: Sequence[WordSpan]) -> np.ndarray:
    """Return the penalties that `words` would pay as rivals less those of the rival path, spread over their frames."""
    differences = np.zeros(len(rival.decoding.states))
    default_penalty = min(rival.penalties.values())
    for word, start, stop in words:
        differences[start:stop] += rival.penalties.get(word, default_penalty) / (stop - start)
    for word, start, stop in remove_garbage(rival.decoding.words):
        differences[start:stop] -= rival.penalties[word] / (stop - start)
    return differences
