"""Decoding trials under a grammar, and labelling the phrases that are found, to fit a recogniser's calibration."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import structs

from fitting import Candidate, fit_calibration
from subspace_asr.base.calibration import Calibration
from subspace_asr.base.parallel import in_parallel
from subspace_asr.data.corpus import DIGITS
from subspace_asr.recognition.decode_options import DecodeOptions
from subspace_asr.recognition.model_file import Model
from subspace_asr.recognition.recognizer import Recognizer
from subspace_asr.recognition.task import known_words
from subspace_asr.recognition.verification import ScoredPhrase
from subspace_asr.search.confidence_features import CONFIDENCE_FEATURES
from subspace_asr.search.decoder import Decodable
from trials import Trial

DIGIT_WORDS = (*DIGITS, "oh")
# Correct phrases of several words are fewer in the trials than single words, and matter as much.
MULTIWORD_WEIGHT = 4.0
MIN_DIGIT_RUN = 3
# Which phrases belong together depends on the calibration, so the fit starts from one that joins none.
INITIAL_CALIBRATION = Calibration({"length": 0.0}, bias=-10.0, threshold=0.5)
FIT_ITERATIONS = 2
STATE_FEATURES = ("state_ratio", "state_rank")  # the first suits one model, the second models of any sharpness


class TrialSet(NamedTuple):
    """Trials under one grammar."""

    trials: Sequence[Trial]
    choices: dict[str, Any] = {}  # noqa: RUF012 (those of `listening_for`, and never changed)
    is_negative: bool = False  # whether all must be rejected, even though they hold a sentence of the grammar
    weight: float = 1.0


class Outcome(NamedTuple):
    """The phrases in one trial. A label is None where it is unclear whether the phrase should be accepted."""

    reference: tuple[str, ...]
    phrases: list[ScoredPhrase]
    labels: list[bool | None]
    weight: float


class TrialDecoder:
    """Decodes trials with one model under any calibration. Each trial is scored once, and taken as one utterance."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._pipeline = Recognizer.from_model(model).pipeline
        self._decodables: dict[int, tuple[Trial, Decodable]] = {}  # by the id of the trial, which is kept alive

    def decode(self, trial_set: TrialSet, calibration: Calibration, *, reject: bool = True) -> list[Outcome]:
        recognizer = Recognizer.from_model(replace(self.model, calibration=calibration))
        decoder = recognizer.listening_for(**trial_set.choices).decoder
        options = DecodeOptions(reject=reject)

        def decode_trial(trial: Trial) -> Outcome:
            if id(trial) not in self._decodables:
                decodable, _ = self._pipeline.prepare_utterance(trial.samples, normalise_gain=True, pad=True)
                self._decodables[id(trial)] = (trial, decodable)
            phrases = decoder.decode(self._decodables[id(trial)][1], options).phrases
            is_in_grammar = decoder.task.grammar.accepts(trial.words)
            labels = [
                False if trial_set.is_negative else label_phrase(phrase, len(phrases), trial.words, is_in_grammar)
                for phrase in phrases
            ]
            return Outcome(trial.words, phrases, labels, trial_set.weight)

        return list(in_parallel(decode_trial, trial_set.trials))


def label_phrase(
    phrase: ScoredPhrase, phrase_count: int, reference: tuple[str, ...], is_in_grammar: bool
) -> bool | None:
    """Return whether `phrase` should be accepted, or None if it is nearly right.

    One wrong word in a long sentence hardly changes its features, so such a sentence would only add noise to the fit.
    """
    words = tuple(span.word for span in phrase.words)
    is_part = any(reference[start : start + len(words)] == words for start in range(len(reference)))
    if is_in_grammar and (words == reference or (is_part and phrase_count > 1)):
        return True
    shared_count = sum(word in reference for word in words)
    if len(reference) > 1 and (is_part or is_in_grammar or 2 * shared_count > len(words)):
        return None
    return False


def fit_phrase_calibration(
    sources: Sequence[tuple[TrialDecoder, Sequence[TrialSet]]], state_feature: str, *, fit_unseen_words: bool = False
) -> Calibration:
    """Fit one calibration to the trial sets of some models. `state_feature` is one of STATE_FEATURES.

    With `fit_unseen_words`, phrases with words outside the training vocabulary get a regression of their own.
    """
    excluded_features = set(STATE_FEATURES) - {state_feature}
    signs = {name: sign for name, sign in CONFIDENCE_FEATURES.items() if name not in excluded_features}
    calibration = INITIAL_CALIBRATION
    for _ in range(FIT_ITERATIONS):
        candidates: dict[bool, list[Candidate]] = {False: [], True: []}  # by whether they have unseen words
        for decoder, trial_sets in sources:
            for outcome in (outcome for trial_set in trial_sets for outcome in decoder.decode(trial_set, calibration)):
                for phrase, label in zip(outcome.phrases, outcome.labels, strict=True):
                    if label is not None:
                        weight = outcome.weight * (MULTIWORD_WEIGHT if label and len(phrase.words) > 1 else 1.0)
                        candidate = Candidate(phrase.features, label, weight)
                        candidates[fit_unseen_words and phrase.has_unseen_words].append(candidate)
        calibration = fit_calibration(candidates[False], signs)
        if fit_unseen_words:
            calibration = structs.replace(calibration, unseen_words=fit_calibration(candidates[True], signs))
    return calibration


def get_peak_confidences(outcomes: Iterable[Outcome]) -> list[float]:
    return [max((phrase.confidence for phrase in outcome.phrases), default=0.0) for outcome in outcomes]


def select_digit_strings(trials: Iterable[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.words and set(trial.words) <= set(DIGIT_WORDS)]


def build_digit_phrase_sets(strings: Iterable[Trial]) -> Iterator[TrialSet]:
    """Yield each digit string under a phrase of its own words, one with a word less, and one with a word more."""
    for trial in strings:
        if len(trial.words) >= MIN_DIGIT_RUN:
            yield TrialSet([trial], {"words": [" ".join(trial.words)]})
            for words in trial.words[:-1], (*trial.words, trial.words[0]):
                yield TrialSet([trial], {"words": [" ".join(words)]}, is_negative=True)


def build_digit_count_sets(
    model: Model, trials: Iterable[Trial], count_errors: Sequence[int], weight: float = 1.0
) -> Iterator[TrialSet]:
    """Yield the trials that have one run of digits, under grammars whose number of digits is off by `count_errors`.

    The other words of a trial, such as "main street" after a house number, stand in its grammar as they are.
    """
    digit_rule = f"<digit> = {' | '.join(known_words(model.models, DIGIT_WORDS))};"
    trials_by_grammar: dict[tuple[str, int], list[Trial]] = {}
    for trial in trials:
        runs = [(is_digit, list(words)) for is_digit, words in groupby(trial.words, DIGIT_WORDS.__contains__)]
        digit_counts = [len(words) for is_digit, words in runs if is_digit]
        if len(digit_counts) != 1 or digit_counts[0] < MIN_DIGIT_RUN:
            continue
        if len(known_words(model.models, trial.words)) < len(trial.words):
            continue
        for count_error in count_errors:
            digits = ["<digit>"] * (digit_counts[0] + count_error)
            sentence = " ".join(" ".join(digits if is_digit else words) for is_digit, words in runs)
            trials_by_grammar.setdefault((sentence, count_error), []).append(trial)
    for (sentence, count_error), grammar_trials in trials_by_grammar.items():
        grammar = f"public <sentence> = {sentence}; {digit_rule}"
        yield TrialSet(grammar_trials, {"grammar": grammar}, is_negative=count_error != 0, weight=weight)
