"""The N best transcripts of a recording, from those of its segments."""

import heapq
from collections.abc import Iterable
from typing import NamedTuple

from subspace_asr.recognition.decode_options import DecodeOptions
from subspace_asr.recognition.feature_pipeline import FeaturePipeline
from subspace_asr.recognition.results import Segment, TimedSpeech

MAX_ALTERNATIVE_COUNT = 100


class ScoredSpeech(NamedTuple):
    """One reading of some segments, and its log-probability relative to the best reading."""

    parts: tuple[TimedSpeech, ...]  # one for each segment that has words
    score: float


def find_segment_alternatives(
    segment: Segment, count: int, options: DecodeOptions, pipeline: FeaturePipeline
) -> list[ScoredSpeech]:
    """Return the readings of `segment`, from the best on."""
    alternatives = []
    for word_hypotheses, score in segment.decoder.find_alternatives(segment.hypothesis, count, options):
        words = segment.add_timestamps(word_hypotheses, pipeline)
        parts = (TimedSpeech(words, words[0].start, words[-1].end),) if words else ()
        alternatives.append(ScoredSpeech(parts, score))
    return alternatives


def combine_alternatives(segment_alternatives: Iterable[list[ScoredSpeech]], count: int) -> list[ScoredSpeech]:
    """Return the `count` best readings with different words, each of which takes one alternative of every segment."""
    best: dict[tuple[str, ...], ScoredSpeech] = {(): ScoredSpeech((), 0.0)}
    for alternatives in segment_alternatives:
        prefixes = list(best.items())
        queue = [
            (-prefix.score - alternative.score, prefix_index, index)
            for prefix_index, (_, prefix) in enumerate(prefixes)
            for index, alternative in enumerate(alternatives)
        ]
        heapq.heapify(queue)
        best = {}
        while queue and len(best) < count:
            _, prefix_index, index = heapq.heappop(queue)
            prefix_words, prefix = prefixes[prefix_index]
            parts, score = alternatives[index]
            words = prefix_words + tuple(word.word for part in parts for word in part.words)
            best.setdefault(words, ScoredSpeech(prefix.parts + parts, prefix.score + score))
    return list(best.values())
