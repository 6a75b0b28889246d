"""The dev and test trials of rejection: words that must be heard, and all else, which must not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from subspace_asr.audio.activity import word_bounds
from subspace_asr.audio.samples import TELEPHONE_RATE, USUAL_READING
from subspace_asr.base.errors import Faults
from subspace_asr.base.seeding import random_for
from subspace_asr.data.corpus import DIGITS, read_corpus
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.data.utterances import Label, Utterance
from subspace_asr.data.validation import AudioCheck
from subspace_asr.recognition.extras import Extras
from subspace_asr.recognition.recognizer import Recognizer
from subspace_asr.recognition.resolver import resolve_system
from subspace_asr.recognition.training import train_own_model
from subspace_asr.simulation.noises import GENERATED_NOISES, generate_noise, noises_of_sets
from subspace_asr.simulation.sounds import generated_sound
from subspace_asr.simulation.splicing import plan_strings
from subspace_asr.simulation.surroundings import varied_noises
from subspace_asr.simulation.transforms import Signal, Transform, add_noise, one_of, room
from subspace_asr.templates.classifier import Classifier

DEMO_DIRECTORY = Path(__file__).parents[2] / "recipes" / "demo" / "corpus"
GRAMMAR_DIRECTORY = Path(__file__).parents[2] / "recipes" / "english" / "grammars"
DEV_SPEAKERS = "george", "nicolas"  # of FSDD. The other four are in test.
ENROLLED_TAKES, COPIES = 3, 4  # of each word; of each string, in other rooms and noises


class Trial(NamedTuple):
    """All that was said, be it in the vocabulary or not."""

    words: tuple[str, ...]
    samples: np.ndarray


class Enrolment(NamedTuple):
    """A few clips of some words, and the same speaker's other clips, of those words and of others."""

    clips: list[Utterance]
    trials: list[Trial]


class Trials:
    """Those of one split of the prepared folder `data`. Dev has set A's noises, and test set B's."""

    def __init__(self, data: Path, split: Literal["dev", "test"], rate: int = TELEPHONE_RATE) -> None:
        self._data, self._split, self.rate = data, split, rate

    def loaded(self, utterances: Sequence[Utterance]) -> list[Trial]:
        return [Trial(label.words, samples) for label, samples in load_audio(utterances, self.rate)]

    def of(self, corpus: str) -> list[Trial]:
        folder = self._data / corpus / self._split
        return self.loaded(read_data_dir(folder)) if folder.is_dir() else []

    @cached_property
    def strings(self) -> list[Trial]:
        """AN4's strings of the digits zero to nine and "oh"."""
        return [each for each in self.sentences if set(each.words) <= {*DIGITS, "oh"}]

    @cached_property
    def commands(self) -> list[Trial]:
        return self.of("extra/commands")

    @cached_property
    def read_speech(self) -> list[Trial]:
        return self.of("extra/librispeech")

    @cached_property
    def fsdd(self) -> dict[str, dict[str, list[Utterance]]]:
        """The takes of each digit by each speaker."""
        takes: dict[str, dict[str, list[Utterance]]] = defaultdict(lambda: defaultdict(list))
        for each in sorted(
            (u for own in read_corpus(self._data / "fsdd").values() for u in own), key=lambda u: u.label.id
        ):
            if (each.label.speaker in DEV_SPEAKERS) == (self._split == "dev"):
                takes[each.label.speaker][each.label.words[0]].append(each)
        return takes

    @cached_property
    def sentences(self) -> list[Trial]:
        return self.of("an4")

    def accents(self, takes: int) -> list[Trial]:
        """The first takes of FSDD."""
        return self.loaded([each for words in self.fsdd.values() for own in words.values() for each in own[:takes]])

    def enrolments(self, takes: int, enrolled: int = ENROLLED_TAKES) -> Iterator[Enrolment]:
        """For each speaker of FSDD, the even digits and then the odd ones. So many further `takes` are the trials."""
        for words in self.fsdd.values():
            trials = self.loaded([each for own in words.values() for each in own[ENROLLED_TAKES:][:takes]])
            for chosen in DIGITS[::2], DIGITS[1::2]:
                yield Enrolment([each for word in chosen for each in words[word][:enrolled]], trials)

    def crowd_enrolments(self) -> Iterator[Enrolment]:
        """Two clips each of some words, for those speakers of Speech Commands who said several three times."""
        takes: dict[tuple[str, str], dict[tuple[str, ...], list[Utterance]]] = defaultdict(lambda: defaultdict(list))
        for corpus in "extra/commands", "speech_commands":
            for each in read_data_dir(self._data / corpus / self._split):
                takes[corpus, each.label.speaker][each.label.words].append(each)
        for words in takes.values():
            if len(repeated := [own for own in words.values() if len(own) > 2]) > 3:
                trials = self.loaded([each for own in repeated for each in own[2:]])
                yield Enrolment([each for own in repeated[::2] for each in own[:2]], trials)

    def many_speakers(self) -> list[Utterance]:
        """A tenth of the training clips of Speech Commands."""
        return read_data_dir(self._data / "speech_commands" / "train")[::10]

    def joined(self, trials: Sequence[Trial]) -> list[Trial]:
        """Strings of one speaker's single words."""
        clips = [(Label(str(number), "speaker", words), samples) for number, (words, samples) in enumerate(trials)]
        return [Trial(label.words, spliced()) for label, spliced in plan_strings(clips, self._split, self.rate, 0)]

    def in_rooms(self, trials: Sequence[Trial]) -> list[Trial]:
        responses = [each.samples / np.linalg.norm(each.samples) for each in self.of("extra/rooms")]
        return self._changed(trials, room(responses), "rooms") if responses else []

    def in_noise(self, trials: Sequence[Trial], *snrs: float, pause: float = 0.0) -> list[Trial]:
        """Each in one of the noises at one of the SNRs, after adding a `pause` in seconds at both ends."""
        padded = [Trial(words, np.pad(samples, round(pause * self.rate))) for words, samples in trials]
        return self._changed(padded, one_of([add_noise(each, snr) for each in self._noises for snr in snrs]), snrs)

    def amid_commands(self, trials: Sequence[Trial], min_pause: float = 0.0) -> list[Trial]:
        """Each between two command words, with pauses from `min_pause` seconds to 0.3 s more."""
        random, result = random_for(0, self._split, "amid"), []
        for trial in trials:
            before, after = (self.commands[number] for number in random.integers(len(self.commands), size=2))
            parts = [each.samples[word_bounds(each.samples, self.rate, 1.0)] for each in (before, trial, after)]
            joined = np.concatenate(
                [
                    np.pad(x / (x.std() + 1e-9), int((min_pause / 2 + random.uniform(0, 0.15)) * self.rate))
                    for x in parts
                ]
            )
            samples = 0.05 * (joined + random.normal(0, 0.01, len(joined)))
            result.append(Trial(before.words + trial.words + after.words, samples.astype(np.float32)))
        return result

    def noises(self) -> list[Trial]:
        """Stretches of 3 s, of the recorded noises and of generated ones."""
        generated = (generate_noise(name, self.rate, len(self._split))[: 10 * self.rate] for name in GENERATED_NOISES)
        stretches = (*(each.stretch.samples for each in self._noises), *generated)
        return [
            Trial((), x[start : start + 3 * self.rate])
            for x in stretches
            for start in range(0, len(x) - self.rate, 3 * self.rate)
        ]

    def generated_sounds(self, count: int) -> list[Trial]:
        random = random_for(0, self._split, "sounds")
        return [
            self._in_a_pause(generated_sound(self.rate, random), random, 10 ** random.uniform(-4, -1.5))
            for _ in range(count)
        ]

    def bare_sounds(self, count: int) -> list[Trial]:
        """Generated sounds with no pause around them, so that nothing shows what the background is."""
        random = random_for(0, self._split, "bare sounds")
        return [Trial((), 0.1 * generated_sound(self.rate, random)) for _ in range(count)]

    def hums(self, count: int) -> list[Trial]:
        """Noises of many colours, many of them with the whine of a motor."""
        random, given = random_for(0, self._split, "hums"), [each.samples for each in self.noises()]
        made = varied_noises([generate_noise("hum", self.rate, 1), *given[:1]], given, self.rate, count, random)
        return [
            Trial((), 0.05 * each.stretch.samples[: random.integers(self.rate // 2, 4 * self.rate)]) for each in made
        ]

    def signals(self) -> list[Trial]:
        """What a telephone line holds: beeps, the keys' tones, dial, busy and ringing tones, a bell, and clicks."""

        def tones(seconds: float, *hertz: float) -> np.ndarray:
            return np.sin(2 * np.pi * np.outer(hertz, np.arange(round(seconds * self.rate)) / self.rate)).sum(axis=0)

        def repeated(sound: np.ndarray, gap: float, count: int) -> np.ndarray:
            return np.tile(np.pad(sound, (0, round(gap * self.rate))), count)

        random = random_for(0, self._split, "signals")
        keys = [tones(0.15, row, column) for row in (697, 770, 852, 941) for column in (1209, 1336, 1477)]
        sounds = [
            *(tones(seconds, hertz) for seconds in (0.1, 0.3, 1) for hertz in (250, 440, 700, 1000, 1400, 2000, 3000)),
            *keys,
            np.concatenate([repeated(each, 0.1, 1) for each in keys]),
            tones(3, 350, 440),
            *(
                repeated(tones(on, *hertz), off, 3)
                for on, off, hertz in [
                    (0.5, 0.5, (480, 620)),
                    (2, 1, (440, 480)),
                    (0.4, 0.2, (400, 450)),
                    (1, 1, (425,)),
                ]
            ),
            repeated(tones(1, 1100, 1350) * (1 + np.sign(tones(1, 20))), 0.5, 2),
            *(repeated(np.ones(1), 0.3, count) for count in (1, 4)),
            *(
                repeated(random.standard_normal(n) * np.exp(-5 * np.arange(n) / n), 0.25, k)
                for n in (40, 200)
                for k in (1, 5)
            ),
        ]
        return [self._in_a_pause(each, random, floor) for each in sounds for floor in (0.0, 1e-3, 2e-2)]

    @cached_property
    def _noises(self) -> list:
        return list(
            noises_of_sets(self._data / "noise", "A" if self._split == "dev" else "B", self.rate, self._split).values()
        )

    def _changed(self, trials: Sequence[Trial], transform: Transform, name: object) -> list[Trial]:
        random = random_for(0, self._split, str(name))
        return [Trial(words, transform(Signal(x, self.rate), random).samples.astype(np.float32)) for words, x in trials]

    def _in_a_pause(self, sound: np.ndarray, random: np.random.Generator, floor: float = 1e-3) -> Trial:
        padded = np.pad(sound / np.abs(sound).max(), self.rate // 2)
        return Trial((), 0.3 * (padded + random.normal(0, floor, len(padded))).astype(np.float32))


def load_demo_trials(splits: Sequence[str] = ("train", "dev")) -> list[Trial]:
    """Return the single digits of the demo's synthetic voices."""
    utterances = [utterance for split in splits for utterance in read_data_dir(DEMO_DIRECTORY / split)]
    return [Trial(label.words, samples) for label, samples in load_audio(utterances, TELEPHONE_RATE)]


def trained_on(clips: Sequence[Utterance], system: str, *, noisy: bool = True, **changes: Any) -> Recognizer:
    """As `subspace-asr train` does it."""
    noises = {name: generate_noise(name, TELEPHONE_RATE, 0) for name in GENERATED_NOISES if noisy}
    with Faults() as faults:
        clips = AudioCheck(USUAL_READING)(clips, faults)
    settings = resolve_system(system, changes, training="multi", utterances=clips)
    return train_own_model(clips, settings, Extras(noises), TELEPHONE_RATE, 0)


def enrolled(clips: Sequence[Utterance]) -> Classifier:
    audio = load_audio(clips, TELEPHONE_RATE)
    return Classifier.enroll((" ".join(label.words), samples, TELEPHONE_RATE) for label, samples in audio)
