"""The calibration of every other kind of model, and of templates. The result ships as calibrations.json."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import structs

from calibrate_templates import calibrate_templates
from enrolment_trials import TAKE_COUNT, build_hard_trials, build_negative_trials, build_touching_trials
from fitting import set_false_accept_rate
from phrase_trials import (
    Outcome,
    TrialDecoder,
    TrialSet,
    build_digit_count_sets,
    fit_phrase_calibration,
    get_peak_confidences,
)
from subspace_asr.base.calibration import Calibration
from subspace_asr.base.files import write_text
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.recognition.model_file import Model
from subspace_asr.scoring.alignment import Alignment
from trials import COPIES, DEMO_DIRECTORY, Trials, load_demo_trials, trained_on

ADAPTED_FALSE_ACCEPT_RATE = 0.05  # of the enrolling speaker's other words
MAX_ACCURACY_LOSS = 0.5  # points of word accuracy that rejection may cost any model in any condition
THRESHOLDS = (0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0)
COUNT_ERRORS = (-1, 0, 1)

log = logging.getLogger(__name__)


class ModelTrials(NamedTuple):
    """The dev trials of one model that was trained from scratch."""

    decoder: TrialDecoder
    conditions: list[TrialSet]  # of its own words, on which the threshold must cost no accuracy
    other_sets: list[TrialSet]


def run(data: Path, models: list[Path], out: Path) -> None:
    """`data` is that of the recipe english. `models` know the digits, and include one of each kind."""
    logging.getLogger("subspace_asr").setLevel(logging.ERROR)  # it would ask for more recordings
    dev = Trials(data, "dev")
    trials_by_kind: dict[str, list[ModelTrials]] = {}
    for trials in chain(build_recipe_trials(data, models), build_fsdd_trials(dev), build_synthetic_trials(dev)):
        trials_by_kind.setdefault(trials.decoder.model.system.kind, []).append(trials)
    calibrations = {kind: calibrate_kind(trials_by_kind.pop(kind)) for kind in list(trials_by_kind)}
    calibrations["adapted"] = calibrate_adapted(dev)
    calibrations["templates"] = calibrate_templates(dev)
    write_text(out, msgspec.json.format(msgspec.json.encode(calibrations, order="sorted")).decode() + "\n")


def calibrate_kind(model_trials: Sequence[ModelTrials]) -> Calibration:
    """Return the calibration of a kind that knows only its own words, with the highest threshold that costs nothing."""
    sources = [(trials.decoder, [*trials.conditions, *trials.other_sets]) for trials in model_trials]
    calibration = fit_phrase_calibration(sources, "state_rank")
    conditions = [
        (
            compute_accuracy(trials.decoder.decode(condition, calibration, reject=False), None),
            trials.decoder.decode(condition, calibration),
        )
        for trials in model_trials
        for condition in trials.conditions
    ]
    for threshold in THRESHOLDS:
        losses = [accuracy - compute_accuracy(outcomes, threshold) for accuracy, outcomes in conditions]
        if max(losses) <= MAX_ACCURACY_LOSS:
            break
    log.info(
        "%s: threshold %g loses up to %.1f points", model_trials[0].decoder.model.system.kind, threshold, max(losses)
    )
    return structs.replace(calibration, threshold=threshold)


def compute_accuracy(outcomes: Sequence[Outcome], threshold: float | None) -> float:
    """Return the word accuracy in percent of the phrases that reach `threshold`, or of all."""
    hypotheses = [
        [
            span.word
            for phrase in outcome.phrases
            if threshold is None or phrase.is_accepted(threshold)
            for span in phrase.words
        ]
        for outcome in outcomes
    ]
    return Alignment([outcome.reference for outcome in outcomes], hypotheses).errors().accuracy


def build_recipe_trials(data: Path, model_paths: Sequence[Path]) -> Iterator[ModelTrials]:
    """Yield the trials of models that recipes trained on Speech Commands or on AN4."""
    for model in map(Model.load, model_paths):
        dev = Trials(data, "dev", model.rate)
        if model.models.spelling:
            speech = dev.sentences
            strings = dev.strings
        else:
            speech = dev.of("speech_commands")[::3]
            strings = dev.joined(speech)
        noisy_speech = dev.in_noise([*speech, *strings], 5, 10, 20, pause=0.1)
        conditions = [TrialSet([*speech, *strings]), TrialSet(noisy_speech), TrialSet(dev.accents(8))]
        hard_trials = [*dev.in_noise(speech[::2], 0, pause=0.1), *dev.in_rooms(speech[::3])]
        other_sets = [TrialSet([*hard_trials, *build_negative_trials(dev)])]
        other_sets += build_digit_count_sets(model, [*strings, *dev.in_noise(strings, 10, 20)], COUNT_ERRORS)
        if model.models.spelling:
            other_sets.append(TrialSet([*dev.commands[::2], *speech[::4]], {"words": "up,down,left,right,on,off"}))
        yield ModelTrials(TrialDecoder(model), conditions, other_sets)


def build_fsdd_trials(dev: Trials) -> Iterator[ModelTrials]:
    """Yield the trials of models that `train` makes from trimmed clips of their own speakers."""
    clips = [clip for takes in dev.fsdd.values() for word_takes in takes.values() for clip in word_takes[-TAKE_COUNT:]]
    speech = dev.accents(TAKE_COUNT)
    strings = dev.joined(speech)
    conditions = [TrialSet(speech), TrialSet(strings), TrialSet(dev.in_noise(strings, 5, 10, 20))]
    conditions.append(TrialSet(dev.of("speech_commands")[1::6]))  # other speakers and microphones
    negatives = build_negative_trials(dev)
    for system in "baseline", "robust":
        model = trained_on(clips, system).model
        other_sets = [TrialSet(negatives), *build_digit_count_sets(model, strings, COUNT_ERRORS)]
        yield ModelTrials(TrialDecoder(model), conditions, other_sets)
    for index, enrolment in enumerate(dev.enrolments(TAKE_COUNT // 2)):
        trials = [*enrolment.trials, *build_hard_trials(dev, enrolment), *negatives[index::COPIES]]
        model = trained_on(enrolment.clips, "robust").model
        yield ModelTrials(TrialDecoder(model), [], [TrialSet(trials)])  # too few trials to measure a loss


def build_synthetic_trials(dev: Trials) -> Iterator[ModelTrials]:
    """The demo's voices give the sharpest Gaussians, and a few steps the flattest networks. None trains on "nine"."""
    clips = [clip for clip in read_data_dir(DEMO_DIRECTORY / "train")[::4] if clip.label.words != ("nine",)]
    digits = load_demo_trials(["dev"])
    speech = [trial for trial in digits if trial.words != ("nine",)]
    nines = [trial for trial in load_demo_trials() if trial.words == ("nine",)]
    strings = dev.joined(speech)
    conditions = [TrialSet([*speech, *strings])]
    other_trials = TrialSet([*build_negative_trials(dev)[::3], *dev.in_noise(strings * 3, 10, 20)])
    network = {"steps": 120, "width": 48, "blocks": 3, "learning_rate": 0.02}
    for recognizer in (
        *(trained_on(clips, system, noisy=False) for system in ("baseline", "robust", "phones")),
        *(trained_on(clips, "neural", network=network, hmm={"units": units}) for units in ("words", "phones")),
    ):
        other_sets = [other_trials, *build_digit_count_sets(recognizer.model, strings, COUNT_ERRORS)]
        unseen_conditions = [TrialSet(nines, {"words": "nine"})] if recognizer.models.spelling else []
        if unseen_conditions:
            other_sets.append(TrialSet(speech, {"words": "nine"}))
        yield ModelTrials(TrialDecoder(recognizer.model), [*conditions, *unseen_conditions], other_sets)


def calibrate_adapted(dev: Trials) -> Calibration:
    """Return the calibration of `adapted`, which knows other speech, with a threshold for a rate of false accepts."""
    negatives = build_negative_trials(dev)
    sources = []
    other_word_sets = []
    for index, enrolment in enumerate(chain(dev.enrolments(TAKE_COUNT), dev.enrolments(TAKE_COUNT // 4, enrolled=1))):
        decoder = TrialDecoder(trained_on(enrolment.clips, "adapted").model)
        words = {clip.label.words for clip in enrolment.clips}
        strings = dev.joined([trial for trial in enrolment.trials if trial.words in words])
        trials = [*enrolment.trials, *build_hard_trials(dev, enrolment), *strings, *negatives[index::8]]
        trial_sets = [TrialSet(trials), TrialSet(build_touching_trials(enrolment), is_negative=True)]
        sources.append((decoder, [*trial_sets, *build_digit_count_sets(decoder.model, strings, COUNT_ERRORS)]))
        other_word_sets.append((decoder, TrialSet([trial for trial in enrolment.trials if trial.words not in words])))
    for enrolment in dev.crowd_enrolments():
        sources.append((TrialDecoder(trained_on(enrolment.clips, "adapted").model), [TrialSet(enrolment.trials)]))
    digits = dev.of("speech_commands")
    trials = [*digits[::3], *dev.in_noise(digits[1::3], 0, 10), *dev.strings, *negatives[::2]]
    sources.append((TrialDecoder(trained_on(dev.many_speakers(), "adapted").model), [TrialSet(trials)]))
    calibration = fit_phrase_calibration(sources, "state_ratio")
    outcomes = [outcome for decoder, trial_set in other_word_sets for outcome in decoder.decode(trial_set, calibration)]
    return set_false_accept_rate(calibration, get_peak_confidences(outcomes), ADAPTED_FALSE_ACCEPT_RATE)
