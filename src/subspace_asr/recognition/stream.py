"""Recognition of audio as it is spoken."""

import math
from contextlib import nullcontext
from dataclasses import replace
from typing import Protocol, runtime_checkable

import numpy as np

from subspace_asr.audio.samples import Resampler, checked_rate, in_blocks, within_one
from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import one_blas_thread
from subspace_asr.features.mfcc import StaticsStream
from subspace_asr.recognition.decode_options import DecodeOptions
from subspace_asr.recognition.endpointing import Endpointer
from subspace_asr.recognition.feature_pipeline import FeaturePipeline
from subspace_asr.recognition.results import Result, TimedSpeech, build_result
from subspace_asr.recognition.score_sources import IncrementalScores, ScoreSource, WindowedScores
from subspace_asr.recognition.utterance_decoder import UtteranceDecoder


@runtime_checkable
class DecodePath(Protocol):
    """The parts of a `Recognizer` that a stream uses."""

    @property
    def pipeline(self) -> FeaturePipeline: ...

    @property
    def decoder(self) -> UtteranceDecoder: ...


class Stream:
    """One channel of live audio at `rate` Hz, from `Recognizer.stream`. It is for one thread at a time."""

    def __init__(self, recognizer: DecodePath, rate: int, options: DecodeOptions, *, numerals: bool) -> None:
        self._pipeline = recognizer.pipeline
        self._decoder = recognizer.decoder
        self._rate = checked_rate(rate)
        self._options = options
        self._numerals = numerals
        self._next_check_sample = 0  # until which blocks are only collected
        self._reset()

    def process(self, block: np.ndarray) -> list[Result]:
        """Take the next samples, (n,) for any n: floats within ±1, or integer PCM.

        It returns a final result for each utterance that has ended, and then a partial one if its words have changed.
        """
        if isinstance(block, bytes | bytearray | memoryview):
            raise InputError("Pass samples, not bytes. For 16-bit PCM: numpy.frombuffer(data, '<i2').")
        signal = within_one(block)
        if signal.size > len(signal):
            raise InputError("A stream has one channel. Pass block[:, 0], and give each talker a stream of their own.")
        self._pending_blocks.append(signal.flatten())  # a copy, since audio drivers use their buffers again
        self._sample_count += len(signal)
        if self._sample_count < self._next_check_sample:
            return []
        results = self._decode_pending(final=False)
        if partial_result := self._get_partial_result():
            results.append(partial_result)
        self._next_check_sample = self._compute_next_check_sample()
        return results

    def flush(self) -> list[Result]:
        """End the signal, and return the final results that remain. The stream is then ready for another."""
        results = self._decode_pending(final=True)
        self._reset()
        return results

    def listen_for(self, recognizer: DecodePath, *, length: int | None = None) -> None:
        """Change to the words or the grammar of another recogniser with the same model, as `listening_for` makes.

        The change includes the utterance under way.
        """
        if not isinstance(recognizer, DecodePath) or not self._pipeline.has_same_acoustic_model(recognizer.pipeline):
            raise InputError("A stream keeps its model. Pass what listening_for() gives, or start another stream.")
        options = replace(self._options, length=length)
        self._endpointer.set_decoder(recognizer.decoder, options)
        self._decoder = recognizer.decoder
        self._options = options

    def _reset(self) -> None:
        self._resampler = Resampler(self._rate, self._pipeline.model.rate)
        self._features = StaticsStream(self._pipeline.mfcc) if self._pipeline.streaming_network else None
        self._source: ScoreSource
        if self._features:
            self._source = IncrementalScores(self._pipeline)
        else:
            self._source = WindowedScores(self._pipeline, normalise_gain=self._options.reject)
        self._endpointer = Endpointer(self._source, self._decoder, self._options)
        self._pending_blocks = [np.empty(0, np.float32)]
        self._sample_count = 0
        self._next_check_sample = 0
        self._partial_words: list[str] = []  # of the last partial result

    def _decode_pending(self, final: bool) -> list[Result]:
        blocks = in_blocks(np.concatenate(self._pending_blocks))
        self._pending_blocks = [np.empty(0, np.float32)]
        results = []
        with nullcontext() if self._features else one_blas_thread():
            for block in blocks:
                is_last = final and block is blocks[-1]
                samples = self._resampler.advance(block, is_last)
                rows = self._features.advance(samples) if self._features else samples
                for segment in self._endpointer.advance(rows, is_last):
                    if speech := segment.get_speech(self._pipeline):
                        results.append(self._build_result(speech, final=True))
                        self._partial_words = []
        return results

    def _get_partial_result(self) -> Result | None:
        segment = self._endpointer.get_partial(self._partial_words)
        if not segment:
            return None
        self._partial_words = [word.word for word in segment.hypothesis.words]
        speech = segment.get_speech(self._pipeline) if self._partial_words else None
        duration = self._sample_count / self._rate
        return self._build_result(speech or TimedSpeech([], duration, duration), final=False)

    def _build_result(self, speech: TimedSpeech, *, final: bool) -> Result:
        duration = self._sample_count / self._rate
        return build_result(speech, self._decoder.task, duration, numerals=self._numerals, final=final)

    def _compute_next_check_sample(self) -> int:
        """Return the number of input samples that the endpointer needs for its next check."""
        model = self._pipeline.model
        seconds = self._pipeline.get_duration(self._endpointer.next_check_frame + self._source.right_context)
        seconds += model.system.features.window - model.system.features.hop
        return math.floor((seconds + self._resampler.delay / model.rate) * self._rate)
