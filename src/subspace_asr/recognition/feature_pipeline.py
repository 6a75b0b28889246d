"""From samples to a decodable utterance: gain, padding, the front end and the features."""

from collections.abc import Callable

import numpy as np

from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import built_once
from subspace_asr.features.mfcc import Mfcc
from subspace_asr.hmm.model import GmmHmm
from subspace_asr.neural.scoring import NetworkScorer
from subspace_asr.recognition.acoustics import feature_extractor, scorer_for
from subspace_asr.recognition.levels import UsualLevel, margin_for, with_gaps_filled
from subspace_asr.recognition.model_file import Model
from subspace_asr.search.decoder import Decodable


class FeaturePipeline:
    """The signal processing and the acoustic model of `model`. Threads may share one."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.mfcc = Mfcc(model.rate, model.system.features)
        self.acoustic_model = scorer_for(model, self.mfcc)

    @property
    def streaming_network(self) -> NetworkScorer | None:
        """The acoustic model, if it can score audio incrementally. Other systems need a whole utterance."""
        system = self.model.system
        if system.front_end or system.features.normalise_level or system.features.function:
            return None
        return self.acoustic_model if isinstance(self.acoustic_model, NetworkScorer) else None

    def prepare_utterance(
        self, samples: np.ndarray, *, normalise_gain: bool = False, pad: bool = False
    ) -> tuple[Decodable, float]:
        """Return the decodable of mono `samples`, (n,) at the model's rate, and its start time in seconds.

        `normalise_gain` brings speech to the training level, for models that depend on it. `pad` adds the silence that
        VTS needs around a tightly trimmed word, and the start time is then negative.
        """
        rate = self.model.rate
        if pad and self.model.system.decoder.compensation and (padding := margin_for(samples, rate)):
            return self._build_decodable(np.pad(samples, padding)), -padding / rate
        decodable = self._build_decodable(samples)
        if normalise_gain and self._gain_normaliser:
            gain = self._gain_normaliser.gain_for(decodable.features)
            if gain != 1:
                decodable = self._build_decodable(gain * samples)
        return decodable, 0.0

    def get_duration(self, frame_count: int) -> float:
        """Return the seconds that `frame_count` frames of scores last."""
        return frame_count * self.acoustic_model.frame_shift * self.mfcc.hop / self.model.rate

    def get_frame_time(self, frame: int, decodable: Decodable) -> float:
        """Return the time in seconds at which a frame of scores starts within `decodable`."""
        feature_frame = int(frame * self.acoustic_model.frame_shift / decodable.stretch)
        return self.model.system.features.seconds_at(feature_frame, self.model.rate)

    def has_same_acoustic_model(self, other: FeaturePipeline) -> bool:
        if other.model.rate != self.model.rate:
            return False
        if other.model.models is self.model.models:
            return True
        arrays = self.model.models.to_arrays()
        other_arrays = other.model.models.to_arrays()
        if arrays.keys() != other_arrays.keys():
            return False
        return all(np.array_equal(array, other_arrays[name]) for name, array in arrays.items())

    def _build_decodable(self, samples: np.ndarray) -> Decodable:
        if self.model.system.decoder.compensation:
            samples = with_gaps_filled(samples, self.model.rate)
        features = self._extract_features(samples)
        models = self.model.models
        if isinstance(models, GmmHmm) and features.shape[1] != (dimension := models.mixtures.means.shape[1]):
            raise InputError(
                f"The model's features had {dimension} dimensions, and now have {features.shape[1]}. Train it again."
            )
        return Decodable(self.acoustic_model, features)

    @built_once
    def _extract_features(self) -> Callable[[np.ndarray], np.ndarray]:
        """Built on first use, since the decode stage has stored features and must not load a user's front end."""
        return feature_extractor(self.model.system, self.model.rate)

    @built_once
    def _gain_normaliser(self) -> UsualLevel | None:
        settings = self.model.system.features
        if isinstance(self.model.models, GmmHmm) and settings.has_levels and not settings.normalise_level:
            return UsualLevel(self.model.models, settings)
        return None
