"""The tables of `english` under grammars that its calibration was not fitted on, and on numbers that it must refuse."""

from collections.abc import Sequence
from typing import Any

from phrase_trials import DIGIT_WORDS, select_digit_strings
from subspace_asr.base.parallel import in_parallel
from subspace_asr.recognition.numerals import COMPOUND_NUMBER_WORDS
from subspace_asr.recognition.recognizer import Recognizer
from subspace_asr.report.document import Table
from trials import GRAMMAR_DIRECTORY, Trial, Trials

PIN_LENGTH = 4
PIN_GRAMMAR = f"public <pin> = {' '.join(['<digit>'] * PIN_LENGTH)}; <digit> = {' | '.join(DIGIT_WORDS)};"


def transcribe_trials(recognizer: Recognizer, trials: Sequence[Trial], **options: Any) -> list[tuple[str, ...]]:
    """Return the words of each trial. `options` are those of `Recognizer.transcribe`."""
    texts = in_parallel(lambda trial: recognizer.transcribe(trial.samples, recognizer.rate, **options), trials)
    return [tuple(text.split()) for text in texts]


def format_correct_rate(recognizer: Recognizer, trials: Sequence[Trial], **options: Any) -> str:
    hypotheses = transcribe_trials(recognizer, trials, **options)
    correct_count = sum(words == trial.words for words, trial in zip(hypotheses, trials, strict=True))
    return f"{100 * correct_count / len(trials):.1f}"


def format_accept_rate(recognizer: Recognizer, trials: Sequence[Trial], **options: Any) -> str:
    return f"{100 * sum(map(bool, transcribe_trials(recognizer, trials, **options))) / len(trials):.1f}"


def build_sentence_table(english: Recognizer, trials: Trials) -> Table:
    calls = trials.of("harper_valley")
    rows = []
    for name, grammar, speech in (
        ("AN4's commands, dates and numbers", GRAMMAR_DIRECTORY / "an4.jsgf", trials.sentences),
        ("HarperValleyBank's requests", GRAMMAR_DIRECTORY / "bank_requests.jsgf", calls),
        ("Four digits, from both corpora", PIN_GRAMMAR, [*trials.sentences, *calls]),
    ):
        recognizer = english.listening_for(grammar=grammar)
        sentences = [trial for trial in speech if recognizer.decoder.task.grammar.accepts(trial.words)]
        correct_rates = [format_correct_rate(recognizer, sentences, reject=reject) for reject in (True, False)]
        rows.append([name, str(len(sentences)), *correct_rates, format_accept_rate(recognizer, trials.read_speech)])
    return Table(["Grammar", "Sentences", "Rejection on", "Rejection off", "Read sentences accepted"], rows)


def build_number_table(english: Recognizer, trials: Trials) -> Table:
    pin_recognizer = english.listening_for(grammar=PIN_GRAMMAR)
    number_words = {*DIGIT_WORDS, *COMPOUND_NUMBER_WORDS}
    rows = []
    for corpus, speech in ("AN4", trials.sentences), ("HarperValleyBank", trials.of("harper_valley")):
        long_numbers = [trial for trial in select_digit_strings(speech) if len(trial.words) > PIN_LENGTH]
        compound_numbers = [
            trial for trial in speech if set(trial.words) <= number_words and not select_digit_strings([trial])
        ]
        for name, recognizer, numbers, length in (
            ("Five digits or more, with a grammar of four", pin_recognizer, long_numbers, None),
            (f"The same with --length {PIN_LENGTH}", english, long_numbers, PIN_LENGTH),
            ("Numbers with words such as 'sixty', as digits", english, compound_numbers, None),
        ):
            rows.append([name, corpus, str(len(numbers)), format_accept_rate(recognizer, numbers, length=length)])
    return Table(["Speech", "Corpus", "Recordings", "Accepted"], rows)
