"""The features that some settings ask for: ours or a user's, with their normalisation over the utterance."""

from collections.abc import Callable

import numpy as np

from subspace_asr.base.errors import InputError
from subspace_asr.base.own_code import load_function
from subspace_asr.features.mfcc import Mfcc
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.kernels.compilation import kernel

Extractor = Callable[[np.ndarray], np.ndarray]
_ARMA_ORDER = 2
_LEAST_DEVIATION = 1e-4  # so that a constant feature stays 0
_SPARE_SECONDS = 0.15  # that a user's framing may add or lose at the ends


def load_features(settings: FeatureSettings, rate: int) -> Extractor:
    """A function from mono samples at `rate` Hz to float32 (frames, dimensions), for any thread."""
    extract = _own_features(settings, rate) if settings.function else Mfcc(rate, settings)
    if settings.normalisation == "none":
        return extract
    return lambda samples: normalised(extract(samples), settings.normalisation)


def normalised(features: np.ndarray, kind: str) -> np.ndarray:
    """Each column less its mean ("cmn"), over its deviation as well ("cmvn"), and then smoothed ("mva")."""
    if not len(features):
        return features
    result = features - features.mean(axis=0, dtype=np.float64)
    if kind != "cmn":
        result /= np.maximum(result.std(axis=0), _LEAST_DEVIATION)
    if kind == "mva":
        _smooth(result)
    return result.astype(np.float32)


@kernel
def _smooth(x: np.ndarray) -> None:
    """The ARMA filter y[t] = (y[t-M] + ... + y[t-1] + x[t] + ... + x[t+M]) / (2M + 1), in place. The ends stay."""
    for t in range(_ARMA_ORDER, len(x) - _ARMA_ORDER):
        for d in range(x.shape[1]):
            total = 0.0
            for near in range(t - _ARMA_ORDER, t + _ARMA_ORDER + 1):
                total += x[near, d]
            x[t, d] = total / (2 * _ARMA_ORDER + 1)


def _own_features(settings: FeatureSettings, rate: int) -> Extractor:
    assert settings.function
    function = load_function(title := f"The features {settings.function}", settings.function, settings.options)
    widths = [settings.filters] if settings.kind == "log_mel" else []

    def extract(samples: np.ndarray) -> np.ndarray:
        found, frames = function(samples.astype(np.float32), rate), len(samples) / rate / settings.hop
        if not isinstance(found, np.ndarray) or found.ndim != 2 or found.dtype.kind not in "fi" or not found.shape[1]:
            shown = f"{found.dtype} of shape {found.shape}" if isinstance(found, np.ndarray) else type(found).__name__
            raise InputError(f"{title} gave {shown}. Return an array of real numbers, of (frames, dimensions).")
        if abs(len(found) - frames) > _SPARE_SECONDS / settings.hop + 0.05 * frames:
            raise InputError(
                f"{title} gave the shape {found.shape} for {frames:.0f} hops. Put the frames first, "
                "and set 'features.hop' to their spacing in seconds."
            )
        widths[:] = widths or found.shape[1:]
        if found.shape[1] != widths[0]:
            raise InputError(f"{title} gave {found.shape[1]} dimensions in place of {widths[0]}. Keep to one number.")
        if not np.abs(found).max(initial=0) < 1e15:
            raise InputError(f"{title} gave NaN, infinity or huge numbers. Look for the logarithm of 0 in silence.")
        return np.ascontiguousarray(found, np.float32)

    return extract
