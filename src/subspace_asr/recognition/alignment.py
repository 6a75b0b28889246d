"""The times of the words and phones of a corpus."""

from collections.abc import Iterator, Sequence

import numpy as np

from subspace_asr.data.loading import map_audio
from subspace_asr.data.textgrid import Interval
from subspace_asr.data.utterances import Label, Utterance, word_counts
from subspace_asr.recognition.recognizer import Recognizer
from subspace_asr.search.alignment import Aligner, phone_spans
from subspace_asr.search.inventory import Inventory

Tiers = tuple[str, float, dict[str, list[Interval]]]  # the id, its seconds, and its "words" and maybe "phones"


def aligned_tiers(recognizer: Recognizer, models: Inventory, utterances: Sequence[Utterance]) -> Iterator[Tiers]:
    """Those of each utterance, on all cores. `models` are the recogniser's, perhaps with more pronunciations."""
    align = Aligner(models, list(word_counts(utterances)))

    def tiers_of(label: Label, samples: np.ndarray) -> Tiers:
        decodable, _ = recognizer.pipeline.prepare_utterance(samples)
        words = align(label.words, decodable)
        seconds = len(samples) / recognizer.rate
        tiers = {"words": [(each.word, *each.bounds[[0, -1]].tolist()) for each in words]}
        if models.spelling:
            tiers["phones"] = [span for each in words for span in phone_spans(each)]

        def time(frame: int) -> float:
            return min(seconds, recognizer.pipeline.get_frame_time(frame, decodable))

        return (
            label.id,
            seconds,
            {name: [(text, time(a), time(b)) for text, a, b in own] for name, own in tiers.items()},
        )

    return map_audio(tiers_of, utterances, recognizer.rate)
