"""What a model makes of samples: the features of its system, and the scores of its acoustic model."""

from collections.abc import Callable

import numpy as np

from subspace_asr.features.extraction import load_features
from subspace_asr.features.mfcc import Mfcc, cepstral_transform, log_energy
from subspace_asr.hmm.likelihoods import GmmScorer
from subspace_asr.neural.model import NeuralHmm
from subspace_asr.neural.scoring import NetworkScorer
from subspace_asr.recognition.model_file import Model
from subspace_asr.recognition.systems import System


def feature_extractor(system: System, rate: int) -> Callable[[np.ndarray], np.ndarray]:
    """A function from mono samples at `rate` Hz to the features of `system`, through its front end."""
    features = load_features(system.features, rate)
    if not system.front_end:
        return features
    from subspace_asr.enhancement.front_ends import load_front_end

    front_end = load_front_end(system.front_end, rate)
    return lambda samples: features(front_end(samples))


def scorer_for(model: Model, mfcc: Mfcc) -> GmmScorer | NetworkScorer:
    """`mfcc` has the model's settings."""
    models, system = model.models, model.system
    if isinstance(models, NeuralHmm):
        assert system.network
        return NetworkScorer(models, system.network)
    if not system.features.has_levels:
        return GmmScorer(models.mixtures, None)
    zero_energy = log_energy(mfcc(np.zeros(model.rate // 10)))[0]
    if not (compensation := system.decoder.compensation):
        return GmmScorer(models.mixtures, zero_energy)
    from subspace_asr.hmm.vts import VtsScorer

    to_cepstra = cepstral_transform(system.features)[:-1].T
    return VtsScorer(models, zero_energy, compensation, to_cepstra, mfcc.steady_variances())
