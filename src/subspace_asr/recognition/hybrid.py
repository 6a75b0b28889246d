"""From a GMM and clean speech to a network, as Kaldi's nnet stages follow its GMM stages."""

from collections.abc import Callable, Sequence

import numpy as np

from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import map_in_bulk
from subspace_asr.data.utterances import Label
from subspace_asr.enhancement.settings import FrontEndSettings, OwnFrontEnd
from subspace_asr.features.extraction import load_features
from subspace_asr.hmm.model import GmmHmm
from subspace_asr.neural.adaptation import adapted
from subspace_asr.neural.embedding import PROTOTYPE_BLOCKS
from subspace_asr.neural.material import Material, Mixture, Row, Source, Surroundings
from subspace_asr.neural.model import NeuralHmm, outputs_of
from subspace_asr.neural.targets import aligned_words
from subspace_asr.recognition.acoustics import feature_extractor
from subspace_asr.recognition.model_file import ENGLISH_FILE, Model
from subspace_asr.recognition.systems import System
from subspace_asr.simulation.transforms import Channel, through

_ROWS_OF_AN_OWN_FRONT_END = 10_000  # eight hours
_INTERRUPTIONS = 0.1


def train_hybrid(
    utterances: Sequence[tuple[Label, np.ndarray]],
    aligner: Model,
    system: System,
    surroundings: Surroundings,
    seed: int,
    channel: Channel = "flat",
    background: Sequence[np.ndarray] = (),
) -> tuple[NeuralHmm, list[float]]:
    """The network of `system`, and its losses. `aligner` was trained on `utterances`, through `channel`.

    `background` are recordings that hold none of the words.
    """
    assert system.network and isinstance(aligner.models, GmmHmm)
    rate, gmm_features = aligner.rate, feature_extractor(aligner.system, aligner.rate)
    utterances = sorted(utterances, key=lambda utterance: utterance[0].id)
    features = (lambda samples: gmm_features(through(channel, samples))), aligner.system.features
    inventory, words = aligned_words(utterances, rate, aligner.models, features, system.network)
    features_of = feature_extractor(system, rate)
    if system.network.adapted:
        mild = surroundings._replace(speeds=(0.93, 1.07), snrs=(5, 35), variants=30, noisy=0.4, gated=0.15, trimmed=0.4)
        material = Material(
            [Source(words, tempos=(0.85, 1.3), pauses=0.3)], mild, rate, features_of, system.features, seed
        )
        others = [each for each in map(features_of, background) if len(each)]
        return adapted(english_for(system, rate), inventory, material.row, others, system.network, seed), [0.0]
    from subspace_asr.neural.training import train_network  # JAX takes seconds to load

    source = Source(words, interruptions=_INTERRUPTIONS if surroundings.sounds else 0.0)
    own = system.front_end if isinstance(system.front_end, OwnFrontEnd) else None
    plain = load_features(system.features, rate) if own else features_of
    material = Material([source], surroundings, rate, plain, system.features, seed)
    row_of = _rows_through(own, material, system.network.steps, rate) if own else material.row
    weights, curve = train_network(row_of, outputs_of(inventory), system.network, seed, material.identity)
    return NeuralHmm(inventory.lexicon, inventory.topology, weights, spelling=inventory.spelling), curve


def english_for(system: System, rate: int) -> NeuralHmm:
    """The shipped network, or an InputError if `system` cannot start from it."""
    english, own = Model.load(ENGLISH_FILE), system.network
    assert isinstance(english.models, NeuralHmm) and english.system.network and own
    fixed = english.rate, english.system.features, english.system.network.width, english.system.network.stride
    if (rate, system.features, own.width, own.stride) != fixed or own.blocks != PROTOTYPE_BLOCKS:
        raise InputError(
            f"The system 'adapted' keeps the rate of english, {english.rate} Hz, its features and its layers. "
            "Leave those as they are, or use the system 'neural' or 'robust'."
        )
    return english.models


def _rows_through(front_end: FrontEndSettings, material: Material, steps: int, rate: int) -> Callable[[int], Row]:
    """A user's front end may be slow, or take batches. So it first makes a limited number of rows, which repeat."""
    from subspace_asr.enhancement.front_ends import load_for_many
    from subspace_asr.neural.training import ROWS_A_STEP

    mixtures = map(material.mixture, range(min(_ROWS_OF_AN_OWN_FRONT_END, steps * ROWS_A_STEP)))
    processed = map_in_bulk(load_for_many(front_end, rate), ((each[1:], each.samples) for each in mixtures))
    rows = [material.row_from(Mixture(samples, *rest)) for rest, samples in processed]
    return lambda number: rows[number % len(rows)]
