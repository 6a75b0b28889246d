"""A finished run, and the sets that the benchmarks cut from it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.measuring import Timer
from subspace_asr.audio.activity import CLOSURE_SECONDS
from subspace_asr.base.errors import InputError
from subspace_asr.data.data_dir import read_data_dir, write_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.data.utterances import Label, Utterance
from subspace_asr.recognition.model_file import Model
from subspace_asr.scoring.alignment import count_errors, summed
from subspace_asr.scoring.tallies import Layout, at_snr, in_headline
from subspace_asr.simulation.conditions import Copy, read_copies
from subspace_asr.workflow.stages.data import mix, splice

Transcripts = Mapping[str, Sequence[str]]
HOUR = 3600
ACCURACY = "Accuracy, clean / 0-20 dB"


@dataclass(frozen=True)
class AudioSet:
    """A data directory with one 16-bit WAV file an utterance, which every side can read."""

    folder: Path
    labels: list[Label]
    seconds: float
    copies: Mapping[str, Copy]  # the condition of each utterance, in a mixed set

    @classmethod
    def written(cls, folder: Path, audio: Iterable[tuple[Label, np.ndarray]], rate: int) -> AudioSet:
        """A new set, with its files in `wav`."""
        utterances, seconds = [], 0.0
        (folder / "wav").mkdir(parents=True, exist_ok=True)
        for number, (label, samples) in enumerate(audio):
            utterances.append(Utterance(label, folder / "wav" / f"{number:06d}.wav"))
            pcm = np.clip(np.rint(samples * 32768), -32768, 32767).astype(np.int16)
            soundfile.write(utterances[-1].path, pcm, rate)
            seconds += len(samples) / rate
        write_data_dir(folder, utterances)
        return cls(folder, [utterance.label for utterance in utterances], seconds, {})

    def accuracy(self, hypotheses: Transcripts) -> float:
        """Word accuracy in percent."""
        return summed(count_errors(label.words, hypotheses.get(label.id, ())) for label in self.labels).accuracy

    def headline(self, hypotheses: Transcripts) -> tuple[float, float]:
        """The mean accuracy of the clean cells, and of those from 0 to 20 dB."""
        layout = Layout.of([self.copies[label.id] for label in self.labels], [label.speaker for label in self.labels])
        tally = layout.tally([label.words for label in self.labels], [hypotheses.get(u.id, ()) for u in self.labels])
        clean, noisy = (tally.accuracy(s) if layout.mask(s).any() else np.nan for s in (at_snr("clean"), in_headline))
        return clean, noisy

    def verdict(self, hypotheses: Transcripts) -> str:
        """`headline`, for the column ACCURACY."""
        return "{:.1f} / {:.1f}".format(*self.headline(hypotheses))


@dataclass(frozen=True, eq=False)
class Bench:
    """What the parts share. Each set is written to `scratch` when it is first asked for."""

    run: Path
    scratch: Path
    scale: float  # of the amounts of audio
    timer: Timer
    config: Sequence[str] = ()  # NAME=VALUE, for whole runs

    def __post_init__(self) -> None:
        needed = [self.data / name for name in ("corpus", "noise", "train_clean", "test_mixed")]
        if missing := [path for path in (*needed, self.model("baseline"), self.model("robust")) if not path.exists()]:
            raise InputError(f"{missing[0]} is missing. Give the folder of a finished run, such as work/fsdd.")

    @property
    def data(self) -> Path:
        """The run's data directories."""
        return self.run / "data"

    def model(self, system: str) -> Path:
        """The run's clean-trained model."""
        return self.run / "exp" / "clean" / system / "model.npz"

    @cached_property
    def rate(self) -> int:
        """In Hz."""
        return Model.load(self.model("baseline")).rate

    @cached_property
    def train(self) -> AudioSet:
        """The clean training strings."""
        utterances = read_data_dir(self.data / "train_clean")
        return self.written("train", load_audio(utterances[:: max(1, round(1 / self.scale))], self.rate))

    @cached_property
    def test(self) -> AudioSet:
        """An hour of the test strings, from all conditions."""
        return self.mixed("test", self.data / "test_mixed", HOUR)

    @cached_property
    def whole_test(self) -> AudioSet:
        """All test strings. A sample has too few clean words to tell two systems apart."""
        return self.mixed("whole_test", self.data / "test_mixed", math.inf)

    @cached_property
    def dev(self) -> AudioSet:
        """An hour of dev strings in set A's noises. A run mixes these only if it tunes."""

        if not (mixed := self.data / "dev_mixed").exists():
            strings, mixed = self.scratch / "dev_strings", self.scratch / "dev_mixed"
            splice(self.data / "corpus" / "dev", "dev", "strings", CLOSURE_SECONDS, self.rate, 0, strings)
            mix(strings, [self.data / "noise"], "dev_mixed", self.rate, 0, mixed)
        return self.mixed("dev", mixed, HOUR)

    def mixed(self, name: str, source: Path, seconds: float) -> AudioSet:
        """A random sample of about `seconds` from a mixed set."""
        audio = self.written(name, load_audio(self.sample(source, seconds), self.rate))
        return replace(audio, copies=read_copies(source))

    def sample(self, source: Path, seconds: float) -> list[Utterance]:
        """Utterances of a mixed set, for `seconds` times the scale at most, in random noises.

        A string comes again at an SNR only after all others have, or a few hard ones would sway the accuracy.
        """
        utterances = read_data_dir(source)
        shuffled = [utterances[n] for n in np.random.default_rng(0).permutation(len(utterances))]
        copies, turns = read_copies(source), defaultdict[tuple, count](count)
        shuffled.sort(key=lambda each: next(turns[(copy := copies[each.label.id]).source, copy.condition.snr]))
        lengths = [np.ptp(each.segment) if each.segment else soundfile.info(each.path).duration for each in shuffled]
        return shuffled[: 1 + np.searchsorted(np.cumsum(lengths), seconds * self.scale)]

    def written(self, name: str, audio: Iterable[tuple[Label, np.ndarray]], rate: int | None = None) -> AudioSet:
        """A new set in the scratch folder."""
        return AudioSet.written(self.scratch / name, audio, rate or self.rate)


def parsed(output: str) -> dict[str, list[str]]:
    """The words of each id, from lines of Kaldi text or of `transcribe`."""
    return {key: words for key, *words in map(str.split, filter(None, output.splitlines()))}
