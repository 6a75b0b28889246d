"""The results of `english`, and of `train` and `enroll` on a few clips, all at the default thresholds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Literal

import numpy as np

from grammar_results import PIN_LENGTH, build_number_table, build_sentence_table, transcribe_trials
from phrase_trials import select_digit_strings
from subspace_asr.audio.samples import TELEPHONE_RATE as RATE
from subspace_asr.base.files import write_text
from subspace_asr.base.parallel import in_parallel
from subspace_asr.recognition.decode_options import DecodeOptions
from subspace_asr.recognition.recognizer import Recognizer
from subspace_asr.report.charts import detection_figure
from subspace_asr.report.detection import DEFINITIONS
from subspace_asr.report.document import Block, Captioned, Command, Picture, Pictures, Section, Table, paragraph
from subspace_asr.report.figure_style import house_style, save_figure
from subspace_asr.report.markdown import markdown_blocks, markdown_page
from subspace_asr.report.web_page import html_page
from subspace_asr.scoring.alignment import Alignment, Errors
from subspace_asr.scoring.detection import Candidates, Detection
from trials import COPIES, ENROLLED_TAKES, Trial, Trials, enrolled, trained_on

BINS = 0, 0.2, 0.4, 0.6, 0.8, 0.95, 1.0


def run(data: Path, model: Path, scored: Literal["dev", "test"], command: str, out: Path) -> None:
    """Write RESULTS.md, summary.txt, report.html and a figure to the folder `out`."""
    trials, english = Trials(data, scored), Recognizer.load(model)
    commands = english.listening_for(sorted({word for each in trials.commands for word in each.words}))
    single, strings = trials.of("speech_commands"), trials.strings * COPIES
    spoken = {
        "AN4's digit strings": (english, trials.strings),
        "The same in measured rooms": (english, trials.in_rooms(strings)),
        "The same in noise at 5 dB": (english, trials.in_noise(strings, 5)),
        "The same between two words, 0.3 to 0.6 s away": (english, trials.amid_commands(strings, 0.3)),
        "The same with those up to 0.3 s away": (english, trials.amid_commands(strings)),
        "HarperValleyBank's digit strings": (english, select_digit_strings(trials.of("harper_valley"))),
        "Speech Commands' digits": (english, single),
        "FSDD's digits": (english, trials.accents(25)),
        "The ten commands, with --words": (commands, trials.commands),
    }
    sounds, noises = trials.of("extra/sounds"), trials.noises()
    silent = {
        "Command words": trials.commands,
        "Everyday sounds": sounds,
        "Beeps, keys, ringing and clicks": trials.signals(),
        "Noise alone": noises,
    }
    threshold = f"{english.model.rejection.threshold:.2f}"
    first: list[Block] = [
        Captioned(
            "accuracy",
            f"Word accuracy in percent on the {scored} split. The threshold is {threshold}.",
            accuracy_table(spoken),
        ),
        Captioned(
            "rejection",
            "What should give no digit. Read speech does hold some, such as 'one'.",
            rejection_table(english, silent, trials.read_speech),
        ),
        Captioned(
            "sentences",
            "Sentences with every word right, in percent. The calibration was not fitted on the first two grammars. "
            f"The last column is for {len(trials.read_speech)} sentences of LibriSpeech, with rejection on.",
            build_sentence_table(english, trials),
        ),
        Captioned(
            "numbers",
            "Numbers that the grammar does not allow, and the percentage that gives any digits. Some segments of "
            "HarperValleyBank are cut wrongly, and hold fewer digits than their transcript.",
            build_number_table(english, trials),
        ),
    ]
    mixes = {
        "Digits": (english, [*trials.strings, *single, *trials.commands, *sounds]),
        "Commands": (commands, [*trials.commands, *single, *sounds]),
    }
    found = {name: (said_in(model, own), find_candidates(model, own)) for name, (model, own) in mixes.items()}
    detections = {
        name: Detection.of(*found[name], seconds_of(own), model.model.rejection.threshold)
        for name, (model, own) in mixes.items()
    }
    with house_style():
        save_figure(detection_figure({"english": detections}, str), out / "figures" / "detection")
    said, heard = (list(chain(*parts)) for parts in zip(*found.values(), strict=True))
    picture = [Picture("figures/detection", "DET curves: misses against false alarms, for digits and for commands")]
    mix = "Each vocabulary hears its own words, about as many other words, and the everyday sounds."
    caption = (
        f"Five words of {ENROLLED_TAKES} clips by one speaker of FSDD, the even and the odd digits in turn, in percent."
        " The other words are that speaker's other five digits. The command train starts from the shipped model."
    )
    sections = [
        Section("summary", "Summary", "Results of the english recipe", first),
        Section(
            "detection",
            "Rejection",
            "Misses, false alarms and confidences",
            [
                paragraph(f"{mix} {DEFINITIONS}"),
                Pictures("Misses against false alarms. A marker shows the default threshold.", picture, picture),
                Captioned(
                    "confidences",
                    "The words of those mixes by their confidence, and how many are right.",
                    confidence_table(said, heard),
                ),
            ],
        ),
        Section("few", "A few clips", "Your own words", [Captioned("few", caption, few_clips_table(trials))]),
        Section("making", "Provenance", "How this was made", [Command(command)]),
    ]
    write_text(out / "report.html", html_page(sections, out))
    write_text(out / "RESULTS.md", markdown_page(sections))
    write_text(out / "summary.txt", markdown_blocks(first))


def said_in(recognizer: Recognizer, trials: Sequence[Trial]) -> list[list[str]]:
    """The words of the vocabulary in each."""
    return [[word for word in each.words if word in recognizer.decoder.task.lexicon] for each in trials]


def find_candidates(recognizer: Recognizer, trials: Sequence[Trial]) -> list[Candidates]:
    """Return the words of each trial before rejection, with their confidences."""

    def find_words(trial: Trial) -> Candidates:
        phrases = recognizer.segmenter.map_segments(
            lambda segment: segment.hypothesis.phrases, trial.samples, recognizer.decoder, DecodeOptions()
        )
        return [(span.word, phrase.confidence) for phrase in chain(*phrases) for span in phrase.words]

    return list(in_parallel(find_words, trials))


def errors_of(recognizer: Recognizer, trials: Sequence[Trial], *, reject: bool = True) -> Errors:
    return Alignment(said_in(recognizer, trials), transcribe_trials(recognizer, trials, reject=reject)).errors()


def seconds_of(trials: Sequence[Trial]) -> float:
    return sum(len(each.samples) for each in trials) / RATE


def accuracy_table(sets: dict[str, tuple[Recognizer, list[Trial]]]) -> Table:
    counts = {
        name: [errors_of(model, own, reject=x) for x in (True, False)] for name, (model, own) in sets.items() if own
    }
    rows = [[name, str(both[0].words), *(f"{each.accuracy:.1f}" for each in both)] for name, both in counts.items()]
    return Table(["Speech", "Words", "Rejection on", "Rejection off"], rows)


def rejection_table(english: Recognizer, sets: dict[str, list[Trial]], read: Sequence[Trial]) -> Table:
    both, hours = (True, False), seconds_of(read) / 3600
    rows = [
        [
            f"{name} that give a digit, %",
            str(len(own)),
            *(f"{100 * np.mean(list(map(bool, transcribe_trials(english, own, reject=x)))):.1f}" for x in both),
        ]
        for name, own in sets.items()
    ]
    wrong = (errors_of(english, read, reject=x) for x in both)
    pins = (sum(map(bool, transcribe_trials(english, read, length=PIN_LENGTH, reject=x))) for x in both)
    amount = f"{len(read)}, {60 * hours:.0f} minutes"
    rows.append(
        [
            "False digits an hour of read speech",
            amount,
            *(f"{(x.insertions + x.substitutions) / hours:.0f}" for x in wrong),
        ]
    )
    rows.append(
        [f"False PINs an hour of it, with --length {PIN_LENGTH}", amount, *(f"{count / hours:.0f}" for count in pins)]
    )
    return Table(["Audio", "Recordings", "Rejection on", "Rejection off"], rows)


def confidence_table(said: Sequence[Sequence[str]], found: Sequence[Candidates]) -> Table:
    right = Alignment(said, [[word for word, _ in own] for own in found]).hits()
    confidences, rows = np.array([confidence for own in found for _, confidence in own]), []
    for low, high in pairwise(BINS):
        if (own := (low < confidences) & (confidences <= high)).any():
            rows.append(
                [
                    f"{low:.2f} to {high:.2f}",
                    str(own.sum()),
                    f"{confidences[own].mean():.2f}",
                    f"{right[own].mean():.2f}",
                ]
            )
    return Table(["Confidence", "Words", "Mean confidence", "Share that is right"], rows)


def few_clips_table(trials: Trials) -> Table:
    outcomes: dict[tuple[str, str], list[float]] = defaultdict(list)
    for number, (clips, spoken) in enumerate(enrolments := list(trials.enrolments(takes=50))):
        words, classifier = {clip.label.words for clip in clips}, enrolled(clips)
        sets = {
            "Right": [x for x in spoken if x.words in words],
            "Other words that fire": [x for x in spoken if x.words not in words],
        }
        sets["Right at 10 dB"] = trials.in_noise(sets["Right"][::2], 10, pause=0.3)
        for name, own in sets.items():
            outcomes["enroll", name] += _outcomes(
                name, own, [(classifier.classify(x.samples, RATE) or "").split() for x in own]
            )
        for system, title in ("adapted", "train"), ("robust", "train --system robust"):
            model = trained_on(clips, system)
            for name, own in sets.items():
                outcomes[title, name] += _outcomes(name, own, transcribe_trials(model, own))
            read = trials.read_speech if system == "adapted" else trials.read_speech[number :: len(enrolments)]
            errors = errors_of(model, read)
            outcomes[title, "False alarms an hour of read speech"].append(
                (errors.insertions + errors.substitutions) * 3600 / seconds_of(read)
            )
    columns = list(dict.fromkeys(name for _, name in outcomes))
    rows = [
        [title, *(f"{np.mean(outcomes[title, name]):.1f}" if outcomes[title, name] else "" for name in columns)]
        for title in ("train", "train --system robust", "enroll")
    ]
    return Table(["Command", *columns], rows)


def _outcomes(name: str, trials: Sequence[Trial], heard: Sequence[Sequence[str]]) -> Iterator[float]:
    """100 or 0 for each: whether it is right or, for other words, whether it gives any."""
    return (
        100.0 * (tuple(own) == each.words if name.startswith("Right") else bool(own))
        for each, own in zip(trials, heard, strict=True)
    )
