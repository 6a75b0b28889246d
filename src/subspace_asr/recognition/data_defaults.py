"""Defaults of `train` that depend on the amount and the kind of training speech."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from subspace_asr.audio.samples import TELEPHONE_RATE
from subspace_asr.base.settings import flatten_settings
from subspace_asr.data.utterances import Utterance, word_counts
from subspace_asr.neural.settings import NetworkSettings
from subspace_asr.recognition.systems import System

_GAUSSIAN_PREFIXES = "hmm.", "features.", "decoder.compensation", "decoder.slow_fast_speech"
_MAX_VARIANCE_FLOOR = 0.5
_WORDS_PER_PHONE_EXAMPLE = 10
_MIN_DISTINCT_SENTENCES = 20
_SENTENCE_LM_ORDER = 3
_MIN_TRAINING_STEPS = 500
_TRAINING_STEPS_PER_SECOND = 2
_MIN_ADAPTATION_STEPS = 6
_SECONDS_PER_ADAPTATION_STEP = 10


def choose_default_system(
    rate: int, overrides: Mapping[str, Any], utterances: Sequence[Utterance] = (), *, has_lexicon: bool
) -> str:
    """Return the preset that `train` uses without `--system`.

    On dev, `adapted` is best for words and `robust` for sentences. `adapted` has a fixed rate, fixed features and no
    Gaussians, so `overrides` of those select `robust`. No other override changes the choice.
    """
    if has_lexicon:
        return "phones"
    needs_gaussians = bool(find_gaussian_overrides(overrides))
    return "robust" if needs_gaussians or rate != TELEPHONE_RATE or contains_sentences(utterances) else "adapted"


def find_gaussian_overrides(overrides: Mapping[str, Any]) -> list[str]:
    """Return the dotted names of the `overrides` that apply to `robust` and not to `adapted`."""
    return [name for name in flatten_settings(overrides) if name.startswith(_GAUSSIAN_PREFIXES)]


def compute_data_defaults(preset: System, utterances: Sequence[Utterance]) -> dict[str, Any]:
    """Return the settings that replace those of `preset` when it is trained on `utterances`."""
    defaults: dict[str, Any] = {"hmm": {"variance_floor": _compute_variance_floor(preset, utterances)}}
    if preset.network:
        defaults["network"] = {"steps": _compute_step_count(preset.network, utterances)}
    if contains_sentences(utterances):
        defaults["decoder"] = {"lm_order": _SENTENCE_LM_ORDER}
    return defaults


def contains_sentences(utterances: Sequence[Utterance]) -> bool:
    """Return whether the transcripts vary enough to estimate an n-gram, which a few fixed phrases do not."""
    sentences = {utterance.label.words for utterance in utterances if len(utterance.label.words) > 1}
    return len(sentences) >= _MIN_DISTINCT_SENTENCES


def _compute_variance_floor(preset: System, utterances: Sequence[Utterance]) -> float:
    """Raise the floor for small training sets, whose few examples underestimate the variance of a unit."""
    counts = word_counts(utterances)
    floor = 1 / median(counts.values()) if preset.hmm.units == "words" else _WORDS_PER_PHONE_EXAMPLE / counts.total()
    return max(min(_MAX_VARIANCE_FLOOR, floor), preset.hmm.variance_floor)


def _compute_step_count(network: NetworkSettings, utterances: Sequence[Utterance]) -> int:
    """Reduce the steps for small training sets, on which a network converges sooner."""
    seconds = sum(utterance.seconds for utterance in utterances)
    if network.adapted:
        step_count = _MIN_ADAPTATION_STEPS + seconds / _SECONDS_PER_ADAPTATION_STEP
    else:
        step_count = _MIN_TRAINING_STEPS + _TRAINING_STEPS_PER_SECOND * seconds
    return min(network.steps, round(step_count))
