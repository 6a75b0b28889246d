"""The samples of utterances: mono, float32, at `rate` Hz. They come recording by recording, so each is read once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from subspace_asr.audio.reading import read_mono
from subspace_asr.base.parallel import in_processes
from subspace_asr.data.utterances import Label, Utterance

Shard = tuple[int, int]  # its number, from 1, and how many there are


def audio_readers(utterances: Iterable[Utterance], rate: int) -> Iterator[tuple[Utterance, Callable[[], np.ndarray]]]:
    """Each utterance, and a function that gives its samples. A whole file is read by that, and so by any worker."""
    by_recording = defaultdict(list)
    for utterance in utterances:
        by_recording[utterance.path].append(utterance)
    for path, members in by_recording.items():
        read, samples = partial(read_mono, path, rate), None
        for member in members:
            if member.segment:
                samples = read() if samples is None else samples
                start, end = (round(min(time * rate, len(samples))) for time in member.segment)
                yield member, samples[start:end].copy().view  # a slice would keep the whole recording in memory
            else:
                yield member, read


def load_audio(utterances: Iterable[Utterance], rate: int) -> Iterator[tuple[Label, np.ndarray]]:
    """Each utterance's label and samples."""
    return ((utterance.label, read()) for utterance, read in audio_readers(utterances, rate))


def map_audio[Result](
    function: Callable[[Label, np.ndarray], Result], utterances: Sequence[Utterance], rate: int
) -> Iterator[Result]:
    """`function` of each utterance's label and samples, on all cores."""

    def apply(entry: tuple[Utterance, Callable[[], np.ndarray]]) -> Result:
        utterance, read = entry
        return function(utterance.label, read())

    return in_processes(apply, audio_readers(utterances, rate), len(utterances))


def load_by_speaker(utterances: Sequence[Utterance], rate: int) -> Iterator[list[tuple[Label, np.ndarray]]]:
    """The labels and samples of one speaker at a time. A recording of many speakers is still read only once."""
    totals, waiting = Counter(utterance.label.speaker for utterance in utterances), defaultdict(list)
    for label, samples in load_audio(utterances, rate):
        waiting[label.speaker].append((label, samples))
        if len(waiting[label.speaker]) == totals[label.speaker]:
            yield waiting.pop(label.speaker)


def shard_of(utterances: Sequence[Utterance], shard: Shard) -> list[Utterance]:
    """An even share of neighbours in the audio files, so that a shard reads few of those."""
    number, count = shard
    ordered = sorted(utterances, key=lambda utterance: (str(utterance.path), utterance.segment))
    return ordered[(number - 1) * len(ordered) // count : number * len(ordered) // count]
