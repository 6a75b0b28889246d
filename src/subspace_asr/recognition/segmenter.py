"""Cutting a whole recording into segments, each of which is decoded once. The method follows from the model."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Protocol

import numpy as np

from subspace_asr.audio.activity import cut_in_pauses
from subspace_asr.audio.reading import LongRecording
from subspace_asr.audio.samples import in_blocks
from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import in_processes, one_blas_thread
from subspace_asr.base.progress import progress
from subspace_asr.features.mfcc import StaticsStream
from subspace_asr.recognition.decode_options import MAX_SENTENCE_SECONDS, DecodeOptions
from subspace_asr.recognition.endpointing import Endpointer
from subspace_asr.recognition.feature_pipeline import FeaturePipeline
from subspace_asr.recognition.results import Segment, TimedSpeech, Word
from subspace_asr.recognition.score_sources import IncrementalScores, StoredScores
from subspace_asr.recognition.task import Task
from subspace_asr.recognition.utterance_decoder import UtteranceDecoder
from subspace_asr.search.decoder import Decodable

Audio = np.ndarray | LongRecording  # the second only for a streaming network
DecodePass = tuple[UtteranceDecoder, DecodeOptions]
_MAX_CACHED_FRAMES = 6000  # the scores of a longer utterance are computed again for each search


class Segmenter(Protocol):
    def map_segments[Output](
        self, convert: Callable[[Segment], Output], signal: Audio, decoder: UtteranceDecoder, options: DecodeOptions
    ) -> list[Output]:
        """Decode mono samples at the model's rate, and return `convert` of each segment, which is not kept."""

    def decode_features(self, features: np.ndarray, passes: Sequence[DecodePass]) -> list[list[Segment]]:
        """Return the segments of each pass over stored `features`, (frames, dimensions). They share the scores."""

    def group_utterances(self, speech: Iterable[TimedSpeech], task: Task, options: DecodeOptions) -> list[TimedSpeech]:
        """Return the utterances in the speech of a recording's segments."""


def create_segmenter(pipeline: FeaturePipeline) -> Segmenter:
    return EndpointSegmenter(pipeline) if pipeline.streaming_network else SilenceSegmenter(pipeline)


class EndpointSegmenter:
    """For a streaming network: a recording is a stream that ends, and each segment is an utterance."""

    def __init__(self, pipeline: FeaturePipeline) -> None:
        self._pipeline = pipeline

    def map_segments[Output](
        self, convert: Callable[[Segment], Output], signal: Audio, decoder: UtteranceDecoder, options: DecodeOptions
    ) -> list[Output]:
        endpointer = Endpointer(IncrementalScores(self._pipeline), decoder, options)
        blocks = signal if isinstance(signal, LongRecording) else in_blocks(signal)
        feature_blocks = map(StaticsStream(self._pipeline.mfcc).advance, blocks)
        outputs: list[Output] = []
        with one_blas_thread():
            for features, next_features in pairwise(chain(feature_blocks, [None])):
                assert features is not None
                outputs += map(convert, endpointer.advance(features, final=next_features is None))
        return outputs

    def decode_features(self, features: np.ndarray, passes: Sequence[DecodePass]) -> list[list[Segment]]:
        source = StoredScores(self._pipeline, features)
        return [list(Endpointer(source, decoder, options).advance(features, final=True)) for decoder, options in passes]

    def group_utterances(self, speech: Iterable[TimedSpeech], task: Task, options: DecodeOptions) -> list[TimedSpeech]:
        return list(speech)


class SilenceSegmenter:
    """For systems that need a whole utterance: a long recording is cut in its quietest pauses.

    Stored features are not cut at all. The cuts only bound the work, so the utterances follow from the words' times.
    """

    def __init__(self, pipeline: FeaturePipeline) -> None:
        self._pipeline = pipeline
        self._get_sentence_loop = lru_cache(2)(lambda decoder: decoder.replace_task(decoder.task.repeated()))

    def map_segments[Output](
        self, convert: Callable[[Segment], Output], signal: Audio, decoder: UtteranceDecoder, options: DecodeOptions
    ) -> list[Output]:
        assert isinstance(signal, np.ndarray)
        rate = self._pipeline.model.rate
        duration = len(signal) / rate
        if options.length and duration > MAX_SENTENCE_SECONDS:
            raise InputError(
                f"Audio duration is {duration:.1f} s, but with length={options.length} (--length) the limit is "
                f"{MAX_SENTENCE_SECONDS} s. Split the audio or omit length."
            )
        if (options.length or decoder.task.jsgf) and duration <= MAX_SENTENCE_SECONDS:
            parts = [slice(0, len(signal))]
        else:
            parts = cut_in_pauses(signal, rate)
            decoder = self._get_sentence_loop(decoder) if decoder.task.jsgf else decoder

        def decode_part(part: slice) -> Output:
            decodable, offset = self._pipeline.prepare_utterance(signal[part], normalise_gain=options.reject, pad=True)
            return convert(Segment(decoder.decode(decodable, options), offset + part.start / rate, decoder))

        return list(progress(in_processes(decode_part, parts, len(parts)), "Transcribing", "segment", len(parts)))

    def decode_features(self, features: np.ndarray, passes: Sequence[DecodePass]) -> list[list[Segment]]:
        is_read_again = len(passes) > 1 or any(options.reject or options.with_confidences for _, options in passes)
        reuse = is_read_again and len(features) < _MAX_CACHED_FRAMES
        decodable = Decodable(self._pipeline.acoustic_model, features, reuse=reuse)
        return [[Segment(decoder.decode(decodable, options), 0.0, decoder)] for decoder, options in passes]

    def group_utterances(self, speech: Iterable[TimedSpeech], task: Task, options: DecodeOptions) -> list[TimedSpeech]:
        parts = list(speech)
        if options.length:
            return parts
        groups = _split_at_pauses([word for part in parts for word in part.words], task, options.complete_timeout)
        utterances = [TimedSpeech(words, words[0].start, words[-1].end) for words in groups]
        rejected_parts = [part for part in parts if not part.words]
        return sorted([*utterances, *rejected_parts], key=lambda utterance: utterance.start)


def _split_at_pauses(words: Sequence[Word], task: Task, min_pause: float) -> list[list[Word]]:
    """Split `words` at the pauses of at least `min_pause` seconds that lie between two sentences of `task`."""
    if not words:
        return []
    spoken_words = [word.word for word in words]
    sentence_lengths = task.grammar.sentence_lengths(spoken_words) if task.jsgf else task.sentence_lengths(spoken_words)
    groups: list[list[Word]] = []
    start = 0
    for word_count in sentence_lengths:
        if not groups or words[start].start - words[start - 1].end >= min_pause:
            groups.append([])
        groups[-1] += words[start : start + word_count]
        start += word_count
    return groups
