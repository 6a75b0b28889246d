"""What Gaussian mixtures need of a recording's levels: one like their training's, and some noise in the pauses."""

import numpy as np

from subspace_asr.audio.activity import FRAME_SECONDS
from subspace_asr.audio.samples import frames_of
from subspace_asr.features.mfcc import log_energy
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.hmm.model import GmmHmm
from subspace_asr.search.topology import FIRST_UNIT

_BARE_SECONDS, _MARGIN_SECONDS, _SWING_OF_A_WORD = 0.6, 0.15, 2.5  # the last is a ratio of levels
_LONGEST_BARE_WORD = 0.95  # seconds
_LEAST_GAP_BLOCKS = 5  # a shorter run of zeros is a lost packet
_SMOOTHING_FRAMES = 5
_DB_PER_NEPER = 20 / np.log(10)
_FILL_GAIN = 0.3  # against the quietest sound
_VOWEL_QUANTILE, _USUAL_DEVIATIONS, _USUAL_NEPERS = 0.98, 2.0, 1.2


def margin_for(samples: np.ndarray, rate: int) -> int:
    """The zeros that a bare word needs at each end, or VTS would take the word itself for the noise."""
    if not _LEAST_GAP_BLOCKS * FRAME_SECONDS < len(samples) / rate < _BARE_SECONDS:
        return 0
    low, high = np.quantile(frames_of(samples, round(2 * FRAME_SECONDS * rate)).std(axis=1), [0.05, 0.95])
    return round(_MARGIN_SECONDS * rate) if high > _SWING_OF_A_WORD * low else 0


def with_gaps_filled(samples: np.ndarray, rate: int) -> np.ndarray:
    """Faint noise in place of the zeros between bare words, as joining clips or a noise gate leaves them.

    Those zeros are the only pauses. Around longer sounds, which bring their own background, they are mere padding.
    """
    block = round(FRAME_SECONDS * rate)
    levels = frames_of(samples, block).std(axis=1)
    if levels.all():
        return samples
    runs = np.flatnonzero(np.diff(levels == 0, prepend=False, append=False)).reshape(-1, 2)
    gaps = runs[runs[:, 1] - runs[:, 0] >= _LEAST_GAP_BLOCKS]
    sounds = np.diff([0, *gaps.flat, len(levels)])[::2]
    if not len(gaps) or not levels.any() or sounds.max() * FRAME_SECONDS > _LONGEST_BARE_WORD:
        return samples
    noise = _FILL_GAIN * np.quantile(levels[levels > 0], 0.05) * np.random.default_rng(0).standard_normal(len(samples))
    return (samples + noise).astype(np.float32)


def get_energy_per_neper(settings: FeatureSettings) -> float:
    """Return by how much a gain of one neper raises the energy feature. c0 sums the filters."""
    return 2 if settings.energy else 2 * settings.filters**0.5


def compute_level_range(features: np.ndarray, settings: FeatureSettings) -> float:
    """Return the range in dB of the smoothed energy in `features`, (frames, dimensions) with at least one frame."""
    window_length = min(_SMOOTHING_FRAMES, len(features))
    energies = np.convolve(log_energy(features), np.ones(window_length) / window_length, "valid")
    return _DB_PER_NEPER * float(np.ptp(energies)) / get_energy_per_neper(settings)


class UsualLevel:
    """The mean and the deviation of the log energy in the loudest state of a typical unit."""

    def __init__(self, models: GmmHmm, settings: FeatureSettings) -> None:
        mixtures = models.mixtures
        means, variances = log_energy(mixtures.means), log_energy(mixtures.variances)
        first, second = (np.bincount(mixtures.owners, mixtures.weights * x) for x in (means, means**2 + variances))
        loudest = [max(states, key=first.item) for states in models.topology.states[FIRST_UNIT:]]
        self._mean, deviation = np.median(first[loudest]), np.median(np.sqrt(second - first**2)[loudest])
        self._a_neper = get_energy_per_neper(settings)
        self._tolerance = max(_USUAL_DEVIATIONS * deviation, _USUAL_NEPERS * self._a_neper)

    def gain_for(self, features: np.ndarray) -> float:
        """What brings speech that is far louder or quieter than all that the models heard to their usual level."""
        excess = np.quantile(log_energy(features), _VOWEL_QUANTILE) - self._mean if len(features) else 0.0
        return float(np.exp(np.clip(-excess / self._a_neper, -20, 20))) if abs(excess) > self._tolerance else 1.0
