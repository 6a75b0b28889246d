"""The finished model `english`: its network, with a calibration and a threshold that are fitted on dev."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fitting import set_false_accept_rate
from phrase_trials import (
    TrialDecoder,
    TrialSet,
    build_digit_count_sets,
    build_digit_phrase_sets,
    fit_phrase_calibration,
    get_peak_confidences,
    select_digit_strings,
)
from subspace_asr.audio.samples import TELEPHONE_RATE
from subspace_asr.recognition.model_file import Model, read_hmms
from subspace_asr.recognition.numerals import COMPOUND_NUMBER_WORDS
from subspace_asr.recognition.recognizer import Recognizer
from subspace_asr.recognition.systems import System
from subspace_asr.recognition.task import known_words
from subspace_asr.search.dictionary import Dictionary
from trials import GRAMMAR_DIRECTORY, Trial, Trials, load_demo_trials

FALSE_ACCEPT_RATE = 0.04  # of the command words, which give a digit
# Frequent answers of HarperValleyBank's callers.
PHRASES = (
    "harper valley, forest ranch, main street, first street, thank you, california, oregon, my savings account, "
    "my checking account, my credit card, my debit card, smart electric, fossil gas, you too, sunday, monday, tuesday, "
    "thursday, friday"
)
OTHER_WORD_WEIGHT = 2.0  # makes other single words about as frequent as digits, so that the threshold is near 0.5
CARRIER_WEIGHT = 4.0  # of sentences with digits amid other words, which are few


def run(data: Path, hmms: Path, system: System, out: Path) -> None:
    """Write the model to `out`. The fit never sees the grammars an4.jsgf and bank_requests.jsgf, which test it."""
    dev = Trials(data, "dev")
    model = add_number_words(Model(TELEPHONE_RATE, system, read_hmms(hmms, system)))
    decoder = TrialDecoder(model)
    calibration = fit_phrase_calibration(
        [(decoder, list(build_trial_sets(model, dev)))], "state_ratio", fit_unseen_words=True
    )
    peak_confidences = get_peak_confidences(decoder.decode(TrialSet(dev.commands), calibration))
    replace(model, calibration=set_false_accept_rate(calibration, peak_confidences, FALSE_ACCEPT_RATE)).save(out)


def add_number_words(model: Model) -> Model:
    """Store the pronunciations of the digits' rival words, so that recognising digits need not read CMUdict."""
    spelling = model.models.spelling
    assert spelling
    entries = {**spelling.dictionary.entries, **spelling.dictionary.pronunciations(COMPOUND_NUMBER_WORDS)}
    return replace(model, models=replace(model.models, spelling=replace(spelling, dictionary=Dictionary(entries))))


def build_trial_sets(model: Model, dev: Trials) -> Iterator[TrialSet]:
    """Yield single words, digit strings, phrases and long sentences, each beside speech and sounds to reject."""
    digits = dev.of("speech_commands")
    calls = dev.of("harper_valley")
    noisy_calls = dev.in_noise(calls[::2], 10, 15, pause=0.3)
    noisy_sentences = dev.in_noise(dev.sentences, 5, 10)
    noisy_commands = dev.in_noise(dev.commands[::3], 0, 5, 10)
    sounds = [*dev.of("extra/sounds"), *dev.generated_sounds(100), *dev.noises()]
    recognizer = Recognizer.from_model(model)

    def sample_calls(choices: dict[str, Any], trials: list[Trial]) -> list[Trial]:
        """Keep all trials of a grammar, and a quarter of the far more numerous others."""
        grammar = recognizer.listening_for(**choices).decoder.task.grammar
        return [trial for index, trial in enumerate(trials) if index % 4 == 0 or grammar.accepts(trial.words)]

    yield TrialSet([*digits, *dev.accents(25), *dev.in_noise(digits[::3], 0, 5, 10)])
    yield TrialSet([*dev.sentences, *noisy_sentences, *dev.in_rooms(dev.sentences), *sample_calls({}, calls)])
    yield TrialSet([*dev.commands, *noisy_commands], weight=OTHER_WORD_WEIGHT)
    yield TrialSet([*dev.read_speech, *sounds])
    yield TrialSet([trial for trial in load_demo_trials() if trial.words == ("oh",)])  # dev has hardly any on its own

    # Some segments of the calls are cut wrongly, and hold another number of digits than their transcript.
    numbers = [
        trial
        for trial in select_digit_strings([*calls, *noisy_calls])
        if len(recognizer.transcribe(trial.samples, model.rate, reject=False).split()) == len(trial.words)
    ]
    numbers += select_digit_strings([*dev.sentences, *noisy_sentences])
    yield from build_digit_count_sets(model, numbers, (-1, 0, 1))
    yield from build_digit_phrase_sets(numbers[::2])
    speech = [*calls, *noisy_calls, *dev.sentences, *noisy_sentences]
    carriers = [trial for trial in speech if not select_digit_strings([trial])]
    yield from build_digit_count_sets(model, carriers, (-1, 0), CARRIER_WEIGHT)

    command_words = sorted({word for trial in dev.commands for word in trial.words})
    yield TrialSet([*dev.commands, *noisy_commands, *digits, *sounds, *dev.read_speech], {"words": command_words})
    for choices in {"words": PHRASES}, {"grammar": str(GRAMMAR_DIRECTORY / "bank_replies.jsgf")}:
        yield TrialSet([*sample_calls(choices, [*calls, *noisy_calls]), *dev.read_speech, *dev.sentences], choices)
    yield TrialSet(dev.commands, {"words": PHRASES})
    sentences = [
        " ".join(trial.words)
        for trial in dev.read_speech[::2]
        if len(known_words(model.models, trial.words)) == len(trial.words)
    ]
    yield TrialSet(dev.read_speech, {"grammar": f"public <sentence> = {' | '.join(sentences)};"})
