"""The paper's baselines, DTW on 12 liftered cepstra, and the mel domain of `mfcc_dtw_matched`."""

from collections.abc import Iterable

import numpy as np

from subspace_asr.features.lpcc import lpcc
from subspace_asr.features.mfcc import Mfcc, cosine_basis, lifter_weights, mel_filters
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.templates.frames import CEPSTRAL_FRAME, FFT_SIZE, HOP, RATE, hamming_frames
from subspace_asr.templates.warping import Steps, bounds_of, euclidean_distances, warp_in_groups

_CEPSTRA = 12
_NUMBERS = np.arange(1, _CEPSTRA + 1)
LIFTER = 1 + 6 * np.sin(np.pi * _NUMBERS / 12)
_MEL = FeatureSettings(window=CEPSTRAL_FRAME / RATE, hop=HOP / RATE, cepstra=_CEPSTRA)
_PREDICTION_ORDER = 12
_C0_WEIGHT = 2.0


class LpccMatcher:
    """Mansour and Juang's projection measure, |c| (1 - cos θ): white noise shrinks a cepstrum more than it turns it."""

    steps = Steps(penalty=1.0)

    def __init__(self, templates: Iterable[np.ndarray]) -> None:
        cepstra = [self._cepstra(template) for template in templates]
        frames, self._bounds = np.concatenate(cepstra), bounds_of(cepstra)
        self._directions = frames / np.maximum(np.linalg.norm(frames, axis=1, keepdims=True), 1e-12)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """(templates,): the distance to each."""
        cepstra = self._cepstra(samples)
        norms = np.linalg.norm(cepstra, axis=1, keepdims=True)
        return warp_in_groups(lambda own: norms - cepstra @ self._directions[own].T, self._bounds, self.steps)

    def _cepstra(self, samples: np.ndarray) -> np.ndarray:
        return LIFTER * lpcc(hamming_frames(samples), _PREDICTION_ORDER, _CEPSTRA)


class MfccMatcher:
    """The Euclidean distance between the recogniser's MFCC, with the paper's frames and lifter."""

    steps = Steps(penalty=30.0)

    def __init__(self, templates: Iterable[np.ndarray]) -> None:
        self._mfcc = Mfcc(RATE, _MEL)
        self._lifter = LIFTER / lifter_weights(_CEPSTRA + 1)[1:]  # in place of the recogniser's own
        cepstra = [self._cepstra(template) for template in templates]
        self._frames, self._bounds = np.concatenate(cepstra), bounds_of(cepstra)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """(templates,): the distance to each."""
        cepstra = self._cepstra(samples)
        return warp_in_groups(lambda own: euclidean_distances(cepstra, self._frames[own]), self._bounds, self.steps)

    def _cepstra(self, samples: np.ndarray) -> np.ndarray:
        return self._lifter * self._mfcc.statics(samples)[:, :_CEPSTRA]


class MelBands:
    """The energies of the mel filters. Their logarithm is taken to the same liftered cepstra, and c0."""

    floor = 1e-4
    delta_weight = 0.6
    steps = Steps(weight=1.5, silent_ends=True)

    def __init__(self) -> None:
        self._filters = mel_filters(_MEL.filters, FFT_SIZE, RATE, _MEL.low_frequency).T
        self._to_cepstra = (cosine_basis(_MEL.filters, _CEPSTRA + 1) * [_C0_WEIGHT, *LIFTER]).astype(np.float32)

    def of_clip(self, samples: np.ndarray, spectra: np.ndarray) -> np.ndarray:
        return self.of_noise(spectra)

    def of_noise(self, spectrum: np.ndarray) -> np.ndarray:
        return (spectrum @ self._filters).astype(np.float32)

    def logarithm(self, powers: np.ndarray) -> np.ndarray:
        return np.log(powers) @ self._to_cepstra
