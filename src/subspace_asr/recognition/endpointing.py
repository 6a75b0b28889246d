"""Where the utterances of a stream end. The search decides that, by rules like those of Kaldi's online decoders."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from subspace_asr.recognition.decode_options import DEFAULT_COMPLETE_TIMEOUT, MAX_SENTENCE_SECONDS, DecodeOptions
from subspace_asr.recognition.phrases import remove_garbage
from subspace_asr.recognition.results import Segment
from subspace_asr.recognition.score_sources import ScoreSource
from subspace_asr.recognition.utterance_decoder import UtteranceDecoder
from subspace_asr.search.confidence import find_weak_speech
from subspace_asr.search.decoder import Decodable, WordSpan
from subspace_asr.search.grammar import NO_WORD, OTHER

_MAX_UTTERANCE_SECONDS = 20  # without a grammar or a length
_CONTEXT_SECONDS = 1.5  # of garbage after a sentence, or before one, that is decoded with it
_IDLE_SECONDS = 5.0  # without words, after which the search discards all but that context
_DICTATION_PAUSE_FACTOR = 2.0  # times the median pause between the words of a sentence
_MIN_DICTATION_PAUSE_COUNT = 2
_TAIL_SECONDS = 0.15  # after the last word, which the next utterance leaves out


class Endpointer:
    """Runs the search on a stream, checks its best path at intervals, and decodes each utterance that ends.

    The frames of the checks depend only on the signal, so blocks of any size give the same utterances.
    """

    def __init__(self, source: ScoreSource, decoder: UtteranceDecoder, options: DecodeOptions) -> None:
        self._source = source
        self._frame_seconds = decoder.frame_seconds
        self._complete_timeout = self._count_timeout_frames(options.complete_timeout)
        self._incomplete_timeout = self._count_timeout_frames(options.incomplete_timeout)
        self._context = self._count_frames(_CONTEXT_SECONDS)
        self._tail = self._count_frames(_TAIL_SECONDS)
        self._check_interval = min(self._complete_timeout, self._count_timeout_frames(DEFAULT_COMPLETE_TIMEOUT))
        self._start = 0  # the frames from which and up to which the search has run
        self._stop = 0
        self._last_checked_word: WordSpan | None = None  # these two spare a second decode of the same words
        self._mismatch_end: WordSpan | None = None
        self.next_check_frame = self._check_interval
        self.set_decoder(decoder, options)

    def set_decoder(self, decoder: UtteranceDecoder, options: DecodeOptions) -> None:
        """Use `decoder` and `options`, apart from their timeouts, from the start of the current utterance."""
        self._base_decoder = decoder
        self._options = options
        self._has_sentences = bool(options.length or decoder.task.jsgf)
        self._max_frames = self._count_frames(MAX_SENTENCE_SECONDS if self._has_sentences else _MAX_UTTERANCE_SECONDS)
        self._restart(self._start, frozenset())

    def advance(self, rows: np.ndarray, final: bool) -> Iterator[Segment]:
        """Pass more of the signal to the source, and yield the utterances that end."""
        for ready_count in self._source.advance(rows, final):
            while self.next_check_frame <= ready_count:
                self._advance_search(self.next_check_frame)
                self.next_check_frame += self._check_interval
                if segment := self._check_endpoint():
                    yield segment
        if final:
            self._advance_search(None)
            # The grammar must not force a sentence on the silence after the last one.
            if self._spans or not self._start:
                yield self._decode_segment(self._stop)

    def get_partial(self, previous_words: Sequence[str]) -> Segment | None:
        """Return the words of the current utterance so far, unless they are `previous_words`."""
        if _get_words(self._spans) == previous_words:
            return None
        decoding = self._search_graph.decoding(self._path, self._get_current_scores())
        hypothesis = self._decoder.build_hypothesis(decoding, self._options, is_partial=True)
        if [word.word for word in hypothesis.words] == previous_words:
            return None
        return Segment(hypothesis, self._source.get_duration(self._start), self._decoder)

    def _check_endpoint(self) -> Segment | None:
        words = remove_garbage(self._spans)
        frame_count = self._stop - self._start
        trailing_silence = frame_count - self._spans[-1].stop if self._spans else frame_count
        trailing_garbage = frame_count - words[-1].stop if words else frame_count
        if frame_count >= self._max_frames:
            cut_frame = self._start + _find_widest_gap(words, frame_count)
            return self._end_utterance(self._decode_segment(cut_frame), cut_frame)
        if self._spans and trailing_silence >= self._complete_timeout:
            return self._check_pause(trailing_silence)
        is_amid_garbage = trailing_garbage >= max(self._context, self._complete_timeout)
        if words and is_amid_garbage and (segment := self._decode_if_accepted(words[-1])):
            return self._end_utterance(segment, self._stop - trailing_garbage + self._tail)
        if not words and frame_count >= self._count_frames(_IDLE_SECONDS):
            self._restart(self._stop - self._context, frozenset())
        elif self._spans:
            self._schedule_check(self._complete_timeout - trailing_silence)
        return None

    def _check_pause(self, trailing_silence: int) -> Segment | None:
        """End the utterance after `trailing_silence` frames, unless the grammar expects more or speech resumes."""
        can_wait = trailing_silence < self._incomplete_timeout
        if can_wait and trailing_silence < (timeout := self._get_dictation_timeout()):
            self._schedule_check(min(timeout, self._incomplete_timeout) - trailing_silence)
            return None
        if can_wait and (self._spans[-1] == self._mismatch_end or not self._is_complete()):
            self._schedule_check(self._incomplete_timeout - trailing_silence)
            return None
        if self._is_speech_starting():
            self._schedule_check(self._check_interval // 2)
            return None
        segment = self._decode_segment(self._stop)
        if can_wait and self._has_sentences and segment.hypothesis.has_rival_speech and not segment.hypothesis.words:
            # The grammar's words in a sequence that it does not allow may be the first groups of a longer number.
            # In an utterance of its own, the last group could pass for a sentence.
            self._mismatch_end = self._spans[-1]
            self._schedule_check(self._incomplete_timeout - trailing_silence)
            return None
        return self._end_utterance(segment, self._stop - min(trailing_silence - self._tail, self._context))

    def _get_dictation_timeout(self) -> int:
        """Return the frames of silence after which a speaker who pauses between all words has probably finished."""
        pauses = sorted(right.start - left.stop for left, right in pairwise(remove_garbage(self._spans)))
        if not (self._has_sentences and self._options.reject) or len(pauses) < _MIN_DICTATION_PAUSE_COUNT:
            return 0
        return round(_DICTATION_PAUSE_FACTOR * pauses[(len(pauses) - 1) // 2]) - self._source.right_context

    def _schedule_check(self, frame_count: int) -> None:
        self.next_check_frame = min(self.next_check_frame, self._stop + max(1, frame_count))

    def _is_complete(self) -> bool:
        """Return whether the grammar lets the best words so far end here."""
        return _get_words(self._search_graph.words_on(self._search.finish())) == _get_words(self._spans)

    def _is_speech_starting(self) -> bool:
        """Check the newest frames by provisional scores. The true ones would delay each result by the right context."""
        scores = self._source.get_provisional_scores(self._stop)
        search = self._search.branch()
        self._search_graph.advance(search, scores)
        spans = self._search_graph.words_on(search.partial())
        if spans and spans[-1].stop > self._stop - self._start:
            return True
        # After a whole sentence only garbage can follow, which the first frames of a word are too few for.
        decodable = Decodable.of_scores(self._decoder.acoustic_model, scores, {})
        return self._has_sentences and self._options.reject and bool(find_weak_speech(decodable))

    def _decode_if_accepted(self, last_word: WordSpan) -> Segment | None:
        """Rejected words stay in the utterance, or the end of a long number could pass for a PIN."""
        if last_word == self._last_checked_word or not self._is_complete():
            return None
        self._last_checked_word = last_word
        segment = self._decode_segment(self._stop)
        return segment if segment.hypothesis.words else None

    def _decode_segment(self, stop: int) -> Segment:
        path = self._search.finish()
        known_paths = {self._search_graph: path} if stop == self._stop and len(path.nodes) else {}
        decodable, offset = self._source.get_utterance(self._start, stop, known_paths)
        return Segment(self._decoder.decode(decodable, self._options), offset, self._decoder)

    def _end_utterance(self, segment: Segment, next_start: int) -> Segment:
        """After a sentence that could go on, such as "call" and any digits, the next utterance may be its rest."""
        task = self._base_decoder.task
        open_states: frozenset[int] = frozenset()
        if task.jsgf and not self._options.length and segment.hypothesis.words:
            states = task.grammar.after([word.word for word in segment.hypothesis.words], {0, *self._open_states})
            open_states = frozenset(
                state for state in states if any(word != NO_WORD for word, _, _ in task.grammar.arcs[state])
            )
        self._restart(min(self._stop, next_start), open_states)
        return segment

    def _restart(self, start: int, open_states: frozenset[int]) -> None:
        """Begin an utterance at the frame `start`, and search up to the frame that the last one had reached."""
        self._decoder = self._base_decoder.get_continuation(open_states) if open_states else self._base_decoder
        self._open_states = open_states
        self._search_graph = self._decoder.get_search(self._options.length, self._options.reject)
        self._search = self._search_graph.new_search(self._decoder.acoustic_model.scale)
        self._path = self._search.partial()
        self._spans: list[WordSpan] = []  # the words and the garbage on `_path`
        self._last_checked_word = None
        self._mismatch_end = None
        self._source.discard_before(start)
        stop = self._stop
        self._start = start
        self._stop = start
        if stop > start:
            self._advance_search(stop)

    def _advance_search(self, stop: int | None) -> None:
        scores = self._source.get_scores(self._stop, stop)
        if not len(scores):
            return
        self._search_graph.advance(self._search, scores)
        self._stop += len(scores)
        self._path = self._search.partial()
        self._spans = self._search_graph.words_on(self._path)
        if self._options.reject and not self._spans:
            speech = find_weak_speech(self._get_current_scores())
            self._spans = [WordSpan(OTHER, *speech)] if speech else []

    def _get_current_scores(self) -> Decodable:
        return Decodable.of_scores(self._decoder.acoustic_model, self._source.get_scores(self._start, self._stop), {})

    def _count_timeout_frames(self, seconds: float) -> int:
        """The right context passes before a frame has scores, so it counts towards a timeout."""
        return max(1, self._count_frames(seconds) - self._source.right_context)

    def _count_frames(self, seconds: float) -> int:
        return round(seconds / self._frame_seconds)


def _get_words(spans: Sequence[WordSpan]) -> list[str]:
    return [span.word for span in remove_garbage(spans)]


def _find_widest_gap(words: Sequence[WordSpan], frame_count: int) -> int:
    """Return the middle of the longest stretch between `words` in the later half of `frame_count` frames."""
    spans = [WordSpan("", 0, 0), *words]
    if spans[-1].stop < frame_count:
        spans.append(WordSpan("", frame_count, frame_count))
    middle = frame_count // 2
    gaps = [(max(left.stop, middle), right.start) for left, right in pairwise(spans) if right.start >= middle]
    start, stop = max(gaps, key=lambda gap: gap[1] - gap[0], default=(frame_count, frame_count))
    return (start + stop) // 2
