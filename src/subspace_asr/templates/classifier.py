"""An enrolled vocabulary: audio in, one word or none out, by any of the nine methods."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from subspace_asr.audio.activity import without_other_sounds
from subspace_asr.audio.samples import USUAL_READING, Reading, as_signal, checked_rate, to_mono
from subspace_asr.base.calibration import checked_threshold, shipped_calibration
from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import built_once
from subspace_asr.base.settings import parse
from subspace_asr.base.storage import require, store, stored
from subspace_asr.templates.frames import CEPSTRAL_FRAME, RATE
from subspace_asr.templates.matching import LOOSE, TIGHT, Matcher, has_inner_pause, without_pauses
from subspace_asr.templates.settings import BEST_METHOD, Method, SubspaceSettings
from subspace_asr.templates.verification import Verifier

FORMAT_VERSION = 1
KIND = "templates"
LONGEST_SECONDS, MOST_TEMPLATES = 10, 500  # time and memory grow with the clip's length times all templates'


@dataclass(frozen=True, eq=False)
class Classifier:
    """Recordings of known words, and the method that compares a clip with them."""

    words: tuple[str, ...]  # one for each recording
    recordings: tuple[np.ndarray, ...] = field(repr=False)  # mono, float32, at 8 kHz
    method: Method = BEST_METHOD
    settings: SubspaceSettings = field(default_factory=SubspaceSettings)

    @classmethod
    def enroll(
        cls,
        data: str | Path | Iterable[tuple[str, np.ndarray, int]],
        method: str = BEST_METHOD,
        settings: SubspaceSettings | None = None,
        *,
        reading: Reading = USUAL_READING,
    ) -> Classifier:
        """Take templates from (word, samples, rate) triples, or from a data directory, manifest or word folders."""
        known_method = parse(method, Method, "method")  # type: ignore[arg-type, var-annotated]
        examples = _read(Path(data), reading) if isinstance(data, str | Path) else ((f"'{e[0]}'", *e) for e in data)
        words: list[str] = []
        recordings = []
        for name, word, samples, rate in examples:
            _check_count(len(words) + 1, "The data")
            try:
                recordings.append(_template(word, samples, rate))
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            words.append(" ".join(word.split()))
        if not words:
            raise InputError("The data has no recordings. Give one or more of each word.")
        return cls(tuple(words), tuple(recordings), known_method, settings or SubspaceSettings())

    @classmethod
    def load(cls, path: str | Path) -> Classifier:
        """Read a file of templates."""
        with stored(Path(path), KIND, FORMAT_VERSION) as (header, arrays):
            samples, lengths = arrays["samples"], arrays["lengths"]
            require(
                samples.ndim == 1 and lengths.sum() == len(samples) and header["rate"] == RATE, "its parts do not fit"
            )
            samples.flags.writeable = False
            recordings = np.split(samples, np.cumsum(lengths)[:-1])
            examples = zip(parse(header["words"], list[str]), recordings, strict=True)
            settings = parse(header["settings"], SubspaceSettings)
            return cls.enroll(((*example, header["rate"]) for example in examples), header["method"], settings)

    def save(self, path: str | Path) -> None:
        """Write a file of templates. It holds the recordings themselves."""
        header = {"rate": RATE, "words": self.words, "method": self.method, "settings": self.settings}
        arrays = {"samples": np.concatenate(self.recordings), "lengths": [len(each) for each in self.recordings]}
        store(Path(path), KIND, FORMAT_VERSION, header, arrays)

    def classify(
        self, samples: np.ndarray, rate: int, *, reject: bool = True, threshold: float | None = None
    ) -> str | None:
        """The word in `samples` of (n,) or (n, channels), or None if its confidence is below `threshold`.

        Without `reject`, it is the nearest word, and only digital silence gives None.
        """
        if not reject:
            return next(iter(self.distances(samples, rate)), None)
        return self.rated(samples, rate, threshold=threshold)[0]

    def rated(self, samples: np.ndarray, rate: int, *, threshold: float | None = None) -> tuple[str | None, float]:
        """What `classify` gives, and the probability that the nearest word is right."""
        calibration, (word, fit) = shipped_calibration(KIND), self.measured(samples, rate)
        least = calibration.threshold if threshold is None else checked_threshold(threshold)
        confidence = float(calibration(fit)) if word else 0.0
        return word if confidence >= least else None, confidence

    def measured(self, samples: np.ndarray, rate: int) -> tuple[str | None, dict[str, float]]:
        """The nearest word, and the measures that its confidence rests on. They are the same for every method."""
        if (signal := _spoken(samples, rate)) is None:
            return None, {}
        word = next(iter(self._distances(signal)))
        return word, self._verifiers(word)(without_pauses(signal, LOOSE, phrase=self._has_phrases))

    def distances(self, samples: np.ndarray, rate: int) -> dict[str, float]:
        """Each word's distance, that of its nearest template, from the nearest word on. Empty for digital silence."""
        return {} if (signal := _spoken(samples, rate)) is None else self._distances(signal)

    def _distances(self, signal: np.ndarray) -> dict[str, float]:
        nearest: dict[str, float] = {}
        for distance, word in sorted(zip(self._matcher(signal)[self.method].tolist(), self.words, strict=True)):
            nearest.setdefault(word, distance)
        return nearest

    @built_once
    def _templates(self) -> list[np.ndarray]:
        return [recording[without_other_sounds(recording, RATE)] for recording in self.recordings]

    @built_once
    def _has_phrases(self) -> bool:
        """Beside a single word, a second sound is only noise."""
        return any(" " in word or "_" in word for word in self.words) or any(map(has_inner_pause, self._templates))

    @built_once
    def _matcher(self) -> Matcher:
        return Matcher(self._templates, [self.method], self.settings, phrases=self._has_phrases)

    @built_once
    def _verifiers(self) -> Callable[[str], Verifier]:
        """Each word's is made when it is first the nearest."""

        def verifier(word: str) -> Verifier:
            own = [template for said, template in zip(self.words, self._templates, strict=True) if said == word]
            return Verifier(own, (without_pauses(each, TIGHT, phrase=self._has_phrases) for each in own))

        return cache(verifier)


def _read(data: Path, reading: Reading) -> Iterable[tuple[str, str, np.ndarray, int]]:
    """A name for messages, the word, the samples and their rate. Several words count as one phrase."""
    from subspace_asr.data.loading import load_audio
    from subspace_asr.data.sources import read_data

    utterances = [each for each in read_data(data, reading, LONGEST_SECONDS) if each.label.words]
    _check_count(len(utterances), str(data))
    names = {each.label.id: f"{each.path} ({each.label.id})" if each.segment else str(each.path) for each in utterances}
    return ((names[label.id], " ".join(label.words), samples, RATE) for label, samples in load_audio(utterances, RATE))


def _check_count(count: int, where: str) -> None:
    if count > MOST_TEMPLATES:
        raise InputError(f"{where} has more than {MOST_TEMPLATES} recordings. Keep a few of each word, or use `train`.")


def _template(word: str, samples: np.ndarray, rate: int) -> np.ndarray:
    if not isinstance(word, str) or not word.strip():
        raise InputError("The recording has no word. Give its word as text.")
    signal = _clip(samples, rate)
    if _is_silent(samples) or len(signal) < CEPSTRAL_FRAME:
        raise InputError(f"The recording is silent, or shorter than {CEPSTRAL_FRAME / RATE} s. Record it again.")
    is_loaded = signal.base is not None and not signal.flags.writeable
    return signal if is_loaded else signal.copy()  # the caller may reuse its own


def _clip(samples: np.ndarray, rate: int) -> np.ndarray:
    if (seconds := len(as_signal(samples)) / checked_rate(rate)) > LONGEST_SECONDS:
        raise InputError(f"It lasts {seconds:.1f} s, and the limit is {LONGEST_SECONDS} s. Cut it into single words.")
    return to_mono(samples, rate, RATE)


def _spoken(samples: np.ndarray, rate: int) -> np.ndarray | None:
    """A clip without the beeps and knocks around its word, or None for digital silence."""
    signal = _clip(samples, rate)
    return None if _is_silent(samples) else signal[without_other_sounds(signal, RATE)]


def _is_silent(samples: np.ndarray) -> bool:
    signal = np.asarray(samples)
    return bool(np.all(signal == signal[:1]))
