"""From labelled samples to a model of Gaussian mixtures, in memory."""

from collections.abc import Iterable
from itertools import chain

import numpy as np

from subspace_asr.base.parallel import in_parallel
from subspace_asr.data.utterances import Label
from subspace_asr.hmm.examples import Example
from subspace_asr.hmm.training import train_models
from subspace_asr.recognition.acoustics import feature_extractor
from subspace_asr.recognition.model_file import Model
from subspace_asr.recognition.systems import System
from subspace_asr.search.dictionary import Dictionary
from subspace_asr.simulation.transforms import with_speed_copies


def train_gmm(
    utterances: Iterable[tuple[Label, np.ndarray]], rate: int, system: System, dictionary: Dictionary | None = None
) -> Model:
    """Train the Gaussian mixtures of `system` on labelled mono samples, each (n,) at `rate` Hz."""
    extract_features = feature_extractor(system, rate)
    has_energy = not system.features.function

    def build_examples(utterance: tuple[Label, np.ndarray]) -> list[Example]:
        label, samples = utterance
        copies = with_speed_copies(label.id, samples, system.hmm.speeds)
        return [Example(key, label.words, extract_features(copy), has_energy) for key, copy in copies]

    examples = list(chain.from_iterable(in_parallel(build_examples, utterances)))
    models, _ = train_models(examples, system.hmm, dictionary)
    return Model(rate, system, models)
