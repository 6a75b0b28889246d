"""The settings of the models, their training and the decoder."""

from typing import Annotated, Literal

from msgspec import Meta

from subspace_asr.base.settings import Settings
from subspace_asr.search.pruning import DEFAULT_BEAM, DEFAULT_MAX_ACTIVE


class HmmSettings(Settings, frozen=True):
    """The size of the models, and how long they train."""

    units: Annotated[Literal["words", "phones"], Meta(description="What has a model of its own.")] = "words"
    states: Annotated[int, Meta(ge=1, le=64, description="Emitting states of a word, or of a phone.")] = 16
    tied_states: Annotated[int, Meta(ge=1, le=10_000, description="For phones: the most states after tying.")] = 500
    skips: Annotated[bool, Meta(description="Let a word skip single states, for fast speech.")] = False
    gaussians: Annotated[int, Meta(ge=1, le=64, description="Gaussians in a word state.")] = 3
    silence_gaussians: Annotated[int, Meta(ge=1, le=128, description="Gaussians in a silence state.")] = 6
    frames_a_gaussian: Annotated[
        int, Meta(ge=0, description="Use fewer Gaussians if each would get fewer frames than this.")
    ] = 0
    speeds: Annotated[
        tuple[Annotated[float, Meta(ge=0.5, le=2)], ...], Meta(description="Also train on copies at these speeds.")
    ] = ()
    passes: Annotated[int, Meta(ge=1, le=200, description="Baum-Welch passes, over all mixture sizes.")] = 16
    variance_floor: Annotated[float, Meta(gt=0, le=1, description="As a share of the global variance.")] = 0.01
    variance_prior: Annotated[
        float, Meta(ge=0, le=1000, description="Frames of a broad variance that each Gaussian starts with.")
    ] = 0.0
    trainer: Annotated[
        Literal["embedded", "hmmlearn"], Meta(description="hmmlearn is a cross-check, for single words only.")
    ] = "embedded"

    def __post_init__(self) -> None:
        if self.units == "phones" and (self.trainer == "hmmlearn" or self.skips):
            raise ValueError("phones need the trainer 'embedded', and have no 'skips'")


class CompensationSettings(Settings, frozen=True):
    """VTS compensation of the models, for each utterance."""

    exponent: Annotated[
        float, Meta(ge=0.2, le=1.5, description="1 adds powers of speech and noise, 0.5 magnitudes.")
    ] = 0.6
    rounds: Annotated[int, Meta(ge=0, le=10, description="Re-estimations of the noise and the channel.")] = 1


class DecoderSettings(Settings, frozen=True):
    """The search, and its language model."""

    insertion_penalty: Annotated[
        float, Meta(ge=-1000, le=1000, description="Natural log-likelihood that each word costs.")
    ] = 60.0
    lm_order: Annotated[int, Meta(ge=0, le=5, description="Of an n-gram from the training text; 0 for none.")] = 0
    lm_weight: Annotated[
        float, Meta(ge=0, le=1000, description="Of a language model, and of a grammar's weights, beside the sound.")
    ] = 12.0
    lm_penalty: Annotated[
        float, Meta(ge=-1000, le=1000, description="With a language model, this replaces the insertion penalty.")
    ] = 15.0
    beam: Annotated[
        float, Meta(gt=0, le=1000, description="In a large graph, paths this far below the best are pruned (scaled).")
    ] = DEFAULT_BEAM
    max_active: Annotated[
        int, Meta(ge=1, le=1_000_000, description="In a large graph, about so many states stay active in a frame.")
    ] = DEFAULT_MAX_ACTIVE
    threshold: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        Meta(description="Phrases with a lower confidence are rejected. Without it, each kind of model has its own."),
    ] = None
    slow_fast_speech: Annotated[
        bool, Meta(description="Decode again at a slower pace if the words are much shorter than in training.")
    ] = False
    compensation: Annotated[CompensationSettings | None, Meta(description="Adapts the models to noise.")] = None
