"""The public interface of a trained system: samples -> FeaturePipeline -> Segmenter -> UtteranceDecoder -> results."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from msgspec import structs

from subspace_asr.audio.reading import LongRecording
from subspace_asr.audio.samples import to_mono
from subspace_asr.base.calibration import checked_threshold
from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import built_once
from subspace_asr.base.process import make_safe_for_other_code
from subspace_asr.hmm.model import GmmHmm
from subspace_asr.neural.model import NeuralHmm
from subspace_asr.recognition.decode_options import DEFAULT_COMPLETE_TIMEOUT, DEFAULT_INCOMPLETE_TIMEOUT, DecodeOptions
from subspace_asr.recognition.feature_pipeline import FeaturePipeline
from subspace_asr.recognition.model_file import Model
from subspace_asr.recognition.nbest import MAX_ALTERNATIVE_COUNT, combine_alternatives, find_segment_alternatives
from subspace_asr.recognition.results import (
    Alternative,
    Result,
    Segment,
    TaggedText,
    TimedSpeech,
    Word,
    build_result,
    find_text_tags,
    join_results,
)
from subspace_asr.recognition.segmenter import Audio, Segmenter, create_segmenter
from subspace_asr.recognition.stream import Stream
from subspace_asr.recognition.systems import System
from subspace_asr.recognition.task import Task, build_task, select_task
from subspace_asr.recognition.utterance_decoder import UtteranceDecoder


class Recognizer:
    """A model with a grammar to decode under. Threads may share one, and it can be pickled for other processes."""

    def __init__(self, rate: int, system: System, models: GmmHmm | NeuralHmm) -> None:
        self.model = Model(rate, system, models)
        self._selected_task: Task | None = None

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Return a recogniser for the words or the language model of `model`."""
        recognizer = cls(model.rate, model.system, model.models)
        recognizer.model = model
        return recognizer

    @classmethod
    def load(
        cls, path: str | Path, *, allow_front_end: bool = False, threshold: float | None = None, **choices: Any
    ) -> Self:
        """Read a `model.npz`, or "english". `choices` are those of `listening_for`.

        A model that names a function or a command as its front end needs `allow_front_end`. Phrases whose confidence
        is below `threshold` are rejected; each kind of model has its own default.
        """
        model = Model.load(path)
        if custom_code := " and ".join(map(str, model.system.own_code)):
            if not allow_front_end:
                raise InputError(
                    f"{path}: its front end or its features run code: {custom_code}. If you trust it, pass "
                    "--allow-front-end (in Python, allow_front_end=True)."
                )
            make_safe_for_other_code()  # now, since it is loaded on first use, which might be in a fork
        if threshold is not None:
            settings = structs.replace(model.system.decoder, threshold=checked_threshold(threshold))
            model = replace(model, system=structs.replace(model.system, decoder=settings))
        recognizer = cls.from_model(model)
        return recognizer.listening_for(**choices) if choices else recognizer

    def save(self, path: str | Path) -> None:
        """Write the model to a `model.npz`. The choices of `listening_for` are not stored."""
        self.model.save(path)

    @property
    def rate(self) -> int:
        return self.model.rate

    @property
    def system(self) -> System:
        return self.model.system

    @property
    def models(self) -> GmmHmm | NeuralHmm:
        return self.model.models

    @built_once
    def pipeline(self) -> FeaturePipeline:
        return FeaturePipeline(self.model)

    @built_once
    def segmenter(self) -> Segmenter:
        return create_segmenter(self.pipeline)

    @built_once
    def decoder(self) -> UtteranceDecoder:
        task = self._selected_task or build_task(self.model, self.models, None)
        return UtteranceDecoder(self.model, task, self.pipeline.acoustic_model)

    def listening_for(
        self,
        words: Sequence[str] | str | None = None,
        *,
        grammar: str | Path | None = None,
        lm: str | Path | None = None,
        lexicon: str | Path | None = None,
    ) -> Self:
        """Return a recogniser for any sequence of `words` or phrases, for a JSGF `grammar`, or with an ARPA `lm`.

        `grammar` is a file or the text itself. `lexicon` is a file with more pronunciations. It adds to the earlier
        ones, and on its own it leaves the words, the grammar or the language model as they are.
        """
        recognizer = copy(self)
        recognizer.pipeline = self.pipeline
        recognizer._selected_task = select_task(self.model, self._selected_task, words, grammar, lm, lexicon)
        recognizer.decoder.get_search(None, True)  # a graph that is too large is refused now
        return recognizer

    def transcribe_utterances(
        self,
        samples: Audio,
        rate: int,
        *,
        length: int | None = None,
        reject: bool = True,
        numerals: bool = False,
        pause: float = DEFAULT_COMPLETE_TIMEOUT,
        patience: float = DEFAULT_INCOMPLETE_TIMEOUT,
    ) -> list[Result]:
        """Return a final result for each utterance in `samples` at `rate` Hz. The options are those of `stream`.

        `samples` has the shape (n,) or (n, channels), and holds floats within ±1 or integer PCM.
        """
        options = DecodeOptions(length, reject, pause, patience)
        return self._decode_utterances(samples, rate, options, numerals)

    def transcribe(
        self,
        samples: Audio,
        rate: int,
        *,
        length: int | None = None,
        reject: bool = True,
        numerals: bool = False,
        pause: float = DEFAULT_COMPLETE_TIMEOUT,
        patience: float = DEFAULT_INCOMPLETE_TIMEOUT,
    ) -> str:
        """Return the texts of `transcribe_utterances`, joined by spaces."""
        options = DecodeOptions(length, reject, pause, patience, with_confidences=False)
        return join_results(self._decode_utterances(samples, rate, options, numerals), self.decoder.task)

    def words(self, samples: Audio, rate: int, *, length: int | None = None, reject: bool = True) -> list[Word]:
        """Return the words of `transcribe_utterances`, each with its times and confidence."""
        results = self.transcribe_utterances(samples, rate, length=length, reject=reject)
        return [word for result in results for word in result.words]

    def nbest(
        self,
        samples: Audio,
        rate: int,
        count: int,
        *,
        length: int | None = None,
        reject: bool = True,
        numerals: bool = False,
        pause: float = DEFAULT_COMPLETE_TIMEOUT,
        patience: float = DEFAULT_INCOMPLETE_TIMEOUT,
    ) -> list[Alternative]:
        """Return up to `count` transcripts, from the likeliest on. The first is that of `transcribe`."""
        if not isinstance(count, Integral) or not 1 <= count <= MAX_ALTERNATIVE_COUNT:
            raise InputError(f"The number of alternatives must be from 1 to {MAX_ALTERNATIVE_COUNT}, not {count!r}.")
        options = DecodeOptions(length, reject, pause, patience, with_confidences=False)
        segment_alternatives, duration = self._map_segments(
            lambda segment: find_segment_alternatives(segment, count, options, self.pipeline), samples, rate, options
        )
        alternatives = []
        for speech, score in combine_alternatives(segment_alternatives, count):
            text = join_results(self._build_results(speech, duration, options, numerals), self.decoder.task)
            alternatives.append(Alternative(text, round(score, 3)))
        return alternatives

    def stream(
        self,
        rate: int,
        *,
        length: int | None = None,
        reject: bool = True,
        numerals: bool = False,
        pause: float = DEFAULT_COMPLETE_TIMEOUT,
        patience: float = DEFAULT_INCOMPLETE_TIMEOUT,
    ) -> Stream:
        """Start a stream of live audio at `rate` Hz. Any number of streams may share this recogniser.

        An utterance ends after `pause` seconds of silence, or after `patience` seconds if the grammar expects more.
        `length` is the number of words in each. With `reject`, other speech and sounds give no words.
        """
        options = DecodeOptions(length, reject, pause, patience)
        return Stream(self, rate, options, numerals=numerals)

    def tags(self, text: str) -> list[str]:
        """Return the JSGF tags of a transcript, in order. In any other text, a numeral is read digit by digit."""
        return list(text.tags) if isinstance(text, TaggedText) else find_text_tags(text, self.decoder.task)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the caches and the compiled graphs, which a copy builds again on first use."""
        return {"model": self.model, "_selected_task": self._selected_task}

    def _decode_utterances(self, samples: Audio, rate: int, options: DecodeOptions, numerals: bool) -> list[Result]:
        speech, duration = self._map_segments(lambda segment: segment.get_speech(self.pipeline), samples, rate, options)
        return self._build_results(filter(None, speech), duration, options, numerals)

    def _map_segments[Output](
        self, convert: Callable[[Segment], Output], samples: Audio, rate: int, options: DecodeOptions
    ) -> tuple[list[Output], float]:
        """Return `convert` of each decoded segment, and the duration of `samples` in seconds."""
        signal = samples if isinstance(samples, LongRecording) else to_mono(samples, rate, self.rate)
        outputs = self.segmenter.map_segments(convert, signal, self.decoder, options)
        return outputs, len(samples) / rate

    def _build_results(
        self, speech: Iterable[TimedSpeech], duration: float, options: DecodeOptions, numerals: bool
    ) -> list[Result]:
        task = self.decoder.task
        utterances = self.segmenter.group_utterances(speech, task, options)
        return [build_result(utterance, task, duration, numerals=numerals) for utterance in utterances]
