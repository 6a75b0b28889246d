"""What the decode path returns: one result for each utterance, with its own numerals and tags."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from subspace_asr.recognition.feature_pipeline import FeaturePipeline
from subspace_asr.recognition.numerals import as_text, expand_numerals, numeral_spans
from subspace_asr.recognition.task import Task
from subspace_asr.recognition.utterance_decoder import Hypothesis, UtteranceDecoder, WordHypothesis


class Word(NamedTuple):
    """A recognised word. Times are in seconds from the start of the recording."""

    word: str
    start: float
    end: float
    confidence: float  # the probability that its phrase is right


class Alternative(NamedTuple):
    """One of the best transcripts."""

    text: str
    score: float  # its log-probability relative to the best one, so at most 0


class Result(NamedTuple):
    """The words of an utterance, or its words so far. Times are in seconds from the start of the recording."""

    text: str  # empty if the speech was rejected, or if a partial result is withdrawn
    final: bool
    start: float
    end: float
    words: list[Word]
    tags: list[str]  # of a JSGF grammar, in a final result


class TaggedText(str):
    """A transcript that keeps the tags of its utterances, which numerals and joined sentences no longer determine."""

    tags: list[str]

    def __new__(cls, text: str, tags: Iterable[str] = ()) -> Self:
        instance = super().__new__(cls, text)
        instance.tags = list(tags)
        return instance


class TimedSpeech(NamedTuple):
    """The accepted words of some speech, which may be none. Times are in seconds, and not rounded."""

    words: list[Word]
    start: float
    end: float


class Segment(NamedTuple):
    """A decoded part of a recording, which starts `offset` seconds into it."""

    hypothesis: Hypothesis
    offset: float
    decoder: UtteranceDecoder

    def add_timestamps(self, words: Iterable[WordHypothesis], pipeline: FeaturePipeline) -> list[Word]:
        """Return `words` of this segment with times in place of frames."""
        return [
            Word(word.word, self._get_time(word.start, pipeline), self._get_time(word.stop, pipeline), word.confidence)
            for word in words
        ]

    def get_speech(self, pipeline: FeaturePipeline) -> TimedSpeech | None:
        """Return the accepted words and the extent of the speech, or None for silence."""
        if not self.hypothesis.speech:
            return None
        start, stop = self.hypothesis.speech
        words = self.add_timestamps(self.hypothesis.words, pipeline)
        return TimedSpeech(words, self._get_time(start, pipeline), self._get_time(stop, pipeline))

    def _get_time(self, frame: int, pipeline: FeaturePipeline) -> float:
        return self.offset + pipeline.get_frame_time(frame, self.hypothesis.decoding.utterance)


def build_result(speech: TimedSpeech, task: Task, duration: float, *, numerals: bool, final: bool = True) -> Result:
    """Return the result of one utterance, with its times rounded and clipped to the `duration` of the recording."""

    def clip_time(seconds: float) -> float:
        return round(min(max(0.0, seconds), duration), 2)

    words = [
        Word(word.word, clip_time(word.start), clip_time(word.end), round(word.confidence, 3)) for word in speech.words
    ]
    spoken_words = [word.word for word in words]
    tags = task.jsgf.tags(spoken_words) if task.jsgf and final and words else []
    return Result(as_text(spoken_words, numerals), final, clip_time(speech.start), clip_time(speech.end), words, tags)


def find_text_tags(text: str, task: Task) -> list[str]:
    """Return the JSGF tags along the words of `text`. A numeral is read digit by digit."""
    return task.jsgf.find_tags(expand_numerals(text.split(), task.lexicon)) if task.jsgf else []


def join_results(results: Sequence[Result], task: Task) -> str:
    """Return the transcript of a whole recording.

    It is a `TaggedText` only if its words alone would give other tags, since some serialisers refuse a subclass of str.
    """
    text = " ".join(result.text for result in results if result.text)
    tags = [tag for result in results for tag in result.tags]
    return text if find_text_tags(text, task) == tags else TaggedText(text, tags)


def merge_numerals(words: Sequence[Word]) -> list[Word]:
    """Return the words of one utterance, with each run of number words as one numeral."""
    merged = []
    for text, start, stop in numeral_spans([word.word for word in words]):
        run = words[start:stop]
        merged.append(Word(text, run[0].start, run[-1].end, min(word.confidence for word in run)))
    return merged


def convert_to_json(result: Result, *, with_tags: bool) -> dict[str, object]:
    """Return the object that `--json` prints for `result`."""
    fields = result._asdict() | {"words": [word._asdict() for word in result.words]}
    if not with_tags:
        del fields["tags"]
    return fields
