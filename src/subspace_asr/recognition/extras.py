"""What a user's training hears beside the words: noises, rooms, and speech and sounds to ignore."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from subspace_asr.audio.folders import required_audio_files
from subspace_asr.audio.reading import read_talkers
from subspace_asr.base.errors import Faults
from subspace_asr.base.seeding import evenly
from subspace_asr.data.loading import audio_readers
from subspace_asr.data.utterances import Utterance

MOST_BACKGROUND_SECONDS, MOST_RECORDINGS = 1800, 500  # beyond these, an even share is used


class Extras(NamedTuple):
    """All are at the model's rate. Without `noises`, it is clean training."""

    noises: Mapping[str, np.ndarray]
    rooms: Sequence[np.ndarray] = ()  # impulse responses
    background: Sequence[np.ndarray] = ()  # speech and sounds that hold none of the words


def read_background(folder: Path | None, wordless: Sequence[Utterance], rate: int) -> list[np.ndarray]:
    """The recordings in `folder`, and the checked utterances that have no words."""
    files = evenly(required_audio_files(folder, "--background"), MOST_RECORDINGS) if folder else []
    wordless = evenly(wordless, MOST_RECORDINGS)
    longest = round(MOST_BACKGROUND_SECONDS * rate / max(1, len(files) + len(wordless)))
    recordings = [read()[:longest].copy() for _, read in audio_readers(wordless, rate)]
    with Faults() as faults:
        for path in files:
            with faults.noting():
                recordings += [samples[:longest].copy() for samples in read_talkers(path, rate).values()]
    return [samples for samples in recordings if samples.any()]
