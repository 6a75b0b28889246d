"""From the acoustic scores of one utterance to its words: the search, the confidences and rejection."""

import math
from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from subspace_asr.recognition.decode_options import DecodeOptions
from subspace_asr.recognition.model_file import Model
from subspace_asr.recognition.numerals import COMPOUND_NUMBER_WORDS, NONZERO_DIGITS, ZERO_WORDS
from subspace_asr.recognition.phrases import Interval, remove_garbage
from subspace_asr.recognition.task import Task, known_words
from subspace_asr.recognition.verification import PhraseVerifier, RivalPath, ScoredPhrase
from subspace_asr.search.confidence import find_weak_speech
from subspace_asr.search.decoder import AcousticModel, Decodable, Decoder, Decoding
from subspace_asr.search.grammar import Grammar
from subspace_asr.search.topology import Lexicon

# These four are in scaled log-likelihood.
_GARBAGE_COST_PER_SECOND = 80.0
_GARBAGE_PENALTY = 2.0  # for each stretch of garbage
_RIVAL_PENALTY = 0.5  # for each rival word, beside the model's insertion penalty
_OUT_OF_GRAMMAR_PENALTY = 2.0  # added for a rival word that the grammar lacks
_MIN_SPEECH_SECONDS = 0.1  # of rejected speech, below which an utterance counts as silence
_SEARCH_CACHE_SIZE = 6
_CONTINUATION_CACHE_SIZE = 16


class WordHypothesis(NamedTuple):
    """A word from its start frame up to its stop frame, with the confidence of its phrase."""

    word: str
    start: int
    stop: int
    confidence: float


class Hypothesis(NamedTuple):
    """The outcome of decoding one utterance."""

    words: list[WordHypothesis]  # after rejection, if that is on
    phrases: list[ScoredPhrase]  # before rejection; empty if no confidences were computed
    speech: Interval | None  # the frames of `words` or, if there are none, of the rejected speech
    has_rival_speech: bool  # as in `Verification`
    decoding: Decoding


class UtteranceDecoder:
    """Decodes utterances under the grammar of `task`. Threads may share one."""

    def __init__(self, model: Model, task: Task, acoustic_model: AcousticModel) -> None:
        self._model = model
        self.task = task
        self.acoustic_model = acoustic_model
        self.frame_seconds = acoustic_model.frame_shift * model.system.features.hop
        self._settings = model.system.decoder
        self._threshold = model.rejection.threshold
        self._verifier = PhraseVerifier(model, task, self.frame_seconds)
        self.get_search = lru_cache(_SEARCH_CACHE_SIZE)(self._build_search)
        self.get_continuation = lru_cache(_CONTINUATION_CACHE_SIZE)(self._build_continuation)
        self._get_rival_search = lru_cache(2)(self._build_rival_search)

    def decode(self, decodable: Decodable, options: DecodeOptions) -> Hypothesis:
        """Search `decodable`, score the phrases of the best path, and reject those below the threshold."""
        slow_fast_speech = self._settings.slow_fast_speech
        if options.length and slow_fast_speech:  # a forced number of words says nothing about the speaking rate
            decodable = self.get_search(None, options.reject).decode(decodable, slow_fast_speech=True).utterance
            slow_fast_speech = False
        search = self.get_search(options.length, options.reject)
        return self.build_hypothesis(search.decode(decodable, slow_fast_speech=slow_fast_speech), options)

    def build_hypothesis(self, decoding: Decoding, options: DecodeOptions, *, is_partial: bool = False) -> Hypothesis:
        """Score and reject the phrases of a best path. A partial path is not compared with rival words."""
        spans = remove_garbage(decoding.words)
        phrases: list[ScoredPhrase] = []
        has_rival_speech = False
        if spans and (options.reject or options.with_confidences):
            rival = None if is_partial else self._decode_rivals(decoding, options)
            phrases, has_rival_speech = self._verifier.verify(decoding, options, rival)
            accepted = [phrase for phrase in phrases if not options.reject or phrase.is_accepted(self._threshold)]
            words = [WordHypothesis(*span, phrase.confidence) for phrase in accepted for span in phrase.words]
        else:
            words = [WordHypothesis(*span, math.nan) for span in spans]
        speech = None
        if words:
            speech = (words[0].start, words[-1].stop)
        elif options.reject:
            speech = self._find_speech(decoding)
        return Hypothesis(words, phrases, speech, has_rival_speech, decoding)

    def _find_speech(self, decoding: Decoding) -> Interval | None:
        """Return the frames of the speech on a best path, or else those of speech that the search took for silence."""
        spans = decoding.words
        if sum(span.stop - span.start for span in spans) * self.frame_seconds >= _MIN_SPEECH_SECONDS:
            return spans[0].start, spans[-1].stop
        return find_weak_speech(decoding.utterance)

    def find_alternatives(
        self, hypothesis: Hypothesis, count: int, options: DecodeOptions
    ) -> list[tuple[list[WordHypothesis], float]]:
        """Return the words of `hypothesis` and the next best sentences, with log-probabilities relative to the first.

        Many paths differ only in where garbage lies, so the search has none unless the best path needs it.
        """
        alternatives = {tuple(word.word for word in hypothesis.words): (hypothesis.words, 0.0)}
        if hypothesis.words or not options.reject:
            with_garbage = len(hypothesis.words) < len(hypothesis.decoding.words)
            search = self.get_search(options.length, with_garbage)
            sentences = search.best_sentences(hypothesis.decoding.utterance, 4 * count if with_garbage else count)
            for spans, score in sentences:
                words = [WordHypothesis(*span, math.nan) for span in remove_garbage(spans)]
                relative_score = self.acoustic_model.scale * (score - sentences[0][1])
                alternatives.setdefault(tuple(word.word for word in words), (words, relative_score))
        return list(alternatives.values())

    def replace_task(self, task: Task) -> UtteranceDecoder:
        """Return a decoder for another grammar over the same words."""
        decoder = copy(self)
        decoder.task = task
        decoder._verifier = PhraseVerifier(self._model, task, self.frame_seconds)
        decoder.get_search = lru_cache(_SEARCH_CACHE_SIZE)(decoder._build_search)
        return decoder

    def _build_continuation(self, states: frozenset[int]) -> UtteranceDecoder:
        """Return a decoder that also accepts the rest of a sentence which has reached the grammar's `states`."""
        return self.replace_task(replace(self.task, grammar=self.task.grammar.starting_also_at(states)))

    def _build_search(self, length: int | None, with_garbage: bool) -> Decoder:
        grammar = self.task.grammar.with_length(length) if length else self.task.grammar
        if with_garbage:
            return self._compile_with_garbage(self.task.lexicon, grammar, not (length or self.task.is_one_sentence))
        return self._compile(self.task.lexicon, grammar, None)

    def _compile_with_garbage(self, lexicon: Lexicon, grammar: Grammar, is_repeated: bool) -> Decoder:
        scale = self.acoustic_model.scale
        grammar = grammar.among_others(_GARBAGE_PENALTY / scale, repeated=is_repeated)
        return self._compile(lexicon, grammar, _GARBAGE_COST_PER_SECOND * self.frame_seconds / scale)

    def _compile(self, lexicon: Lexicon, grammar: Grammar, garbage_cost: float | None) -> Decoder:
        topology = self.task.lang.topology
        return Decoder(topology, lexicon, grammar, garbage_cost, self._settings.beam, self._settings.max_active)

    def _decode_rivals(self, decoding: Decoding, options: DecodeOptions) -> RivalPath | None:
        search, penalties = self._get_rival_search(bool(options.length))
        if not penalties:
            return None
        rival_decoding = search.decode(decoding.utterance) if search else decoding
        return RivalPath(rival_decoding, penalties) if len(rival_decoding.states) else None

    def _build_rival_search(self, has_length: bool) -> tuple[Decoder | None, dict[str, float]]:
        """Return a loop over the words that the grammar may misread as a sentence of its own, and their penalties.

        A grammar that fixes their number or order may misread its own words. One that reads digits may misread
        "sixty" and "double". There is no search if the task's own loop has all the rivals.
        """
        task = self.task
        has_word_order = bool(has_length or task.jsgf or task.sentences)
        rivals = []
        if has_length:
            rivals = list(task.lexicon)
        elif has_word_order:
            rivals = [word for word in task.grammar.words if word in task.lang.lexicon]
        if task.reads_digit_strings:
            rivals += known_words(task.lang, [*ZERO_WORDS, *NONZERO_DIGITS, *COMPOUND_NUMBER_WORDS])
        scale = self.acoustic_model.scale
        penalty = _RIVAL_PENALTY + scale * max(0.0, self._settings.insertion_penalty)
        penalties = {word: penalty if word in task.lexicon else penalty + _OUT_OF_GRAMMAR_PENALTY for word in rivals}
        if not penalties or (not has_word_order and penalties.keys() == task.lexicon.keys()):
            return None, penalties
        loop = Grammar([[(word, 0, -word_penalty / scale) for word, word_penalty in penalties.items()]], [0])
        return self._compile_with_garbage(task.lang.lexicon_for(penalties), loop, True), penalties
