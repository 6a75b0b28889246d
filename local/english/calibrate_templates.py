"""The calibration of the template classifier's check of its nearest word."""

from collections.abc import Iterable, Iterator
from itertools import chain

from enrolment_trials import TAKE_COUNT, build_hard_trials, build_sound_trials
from fitting import Candidate, fit_calibration, set_false_accept_rate
from subspace_asr.audio.samples import TELEPHONE_RATE
from subspace_asr.base.calibration import Calibration
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.utterances import by_speaker
from subspace_asr.templates.verification import MEASURES
from trials import DEMO_DIRECTORY, Enrolment, Trial, Trials, enrolled

FALSE_ACCEPT_RATE = 0.09  # of the enrolling speaker's other words


def calibrate_templates(dev: Trials) -> Calibration:
    candidates: list[Candidate | None] = []
    other_word_candidates: list[Candidate | None] = []
    sounds = [*build_sound_trials(dev), *dev.bare_sounds(400)]
    for index, enrolment in enumerate(chain(dev.enrolments(TAKE_COUNT), dev.enrolments(TAKE_COUNT // 4, enrolled=1))):
        enrolled_words = {clip.label.words for clip in enrolment.clips}
        quiet_candidates = list(find_candidates(enrolment, enrolment.trials))
        candidates += quiet_candidates
        other_word_candidates += [
            candidate
            for trial, candidate in zip(enrolment.trials, quiet_candidates, strict=True)
            if trial.words not in enrolled_words
        ]
        trials = [*build_hard_trials(dev, enrolment), *sounds[index::4], *dev.commands[index::30]]
        candidates += find_candidates(enrolment, trials)
    for enrolment in dev.crowd_enrolments():
        candidates += find_candidates(enrolment, enrolment.trials)
    steady_noises = [*dev.noises(), *dev.hums(80)]
    for clips in by_speaker(read_data_dir(DEMO_DIRECTORY / "dev")):  # very clean templates, which a hum resembles most
        enrolment = Enrolment(clips[::6], dev.loaded([*clips[1::3], *clips[2::3]]))
        trials = [*enrolment.trials, *dev.in_noise(enrolment.trials, 5, 10, pause=0.2), *steady_noises]
        candidates += find_candidates(enrolment, trials)
    calibration = fit_calibration([candidate for candidate in candidates if candidate], MEASURES)
    confidences = [float(calibration(candidate.features)) if candidate else 0.0 for candidate in other_word_candidates]
    return set_false_accept_rate(calibration, confidences, FALSE_ACCEPT_RATE)


def find_candidates(enrolment: Enrolment, trials: Iterable[Trial]) -> Iterator[Candidate | None]:
    """Yield the nearest word of each trial, or None if the classifier finds no speech."""
    classifier = enrolled(enrolment.clips)
    for reference, samples in trials:
        word, features = classifier.measured(samples, TELEPHONE_RATE)
        yield Candidate(features, reference == (word,)) if word else None
