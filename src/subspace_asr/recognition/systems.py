"""A system is data: a front end, features, a model size and decoder settings."""

from typing import Annotated, Literal

from msgspec import Meta, field

from subspace_asr.base.own_code import check_name
from subspace_asr.base.settings import Settings
from subspace_asr.enhancement.settings import (
    Batch,
    CommandSettings,
    DependsOn,
    FrontEndSettings,
    FunctionSettings,
    Gpus,
    Options,
)
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.hmm.settings import DecoderSettings, HmmSettings
from subspace_asr.neural.settings import NetworkSettings

Training = Literal["clean", "multi"]
WEIGHTS = "insertion_penalty", "lm_weight", "lm_penalty"  # of the decoder, which tuning chooses


class OutsideRecognizer(Settings, frozen=True):
    """Another's recogniser: a function (samples, rate, **options) -> text, or what it made of an exported set."""

    function: Annotated[str | None, Meta(description="file.py:name or module:name.")] = None
    options: Options = field(default_factory=dict)
    batch: Batch = 0
    depends_on: DependsOn = ()
    gpus: Gpus = 0
    hypotheses: Annotated[str | None, Meta(description="In place of a function: a file with the text of each id.")] = (
        None
    )

    def __post_init__(self) -> None:
        if bool(self.function) == bool(self.hypotheses):
            raise ValueError("give either a 'function' or a file of 'hypotheses'")
        if self.function:
            check_name(self.function)


class System(Settings, frozen=True):
    """All that decides how a recogniser is trained and run."""

    front_end: Annotated[FrontEndSettings | None, Meta(description="The enhancer, function or command, if any.")] = None
    features: FeatureSettings = FeatureSettings()
    hmm: HmmSettings = HmmSettings()
    network: Annotated[NetworkSettings | None, Meta(description="A network, in place of the Gaussians.")] = None
    decoder: DecoderSettings = DecoderSettings()
    recognizer: Annotated[
        OutsideRecognizer | None, Meta(description="In an experiment, this replaces all but the front end.")
    ] = None

    @property
    def own_code(self) -> list[FunctionSettings | CommandSettings]:
        """All of a user's code that it runs."""
        return [code for part in ("front_end", "features", "recognizer") if (code := self.own_code_in(part))]

    def own_code_in(self, part: str) -> FunctionSettings | CommandSettings | None:
        if isinstance(settings := getattr(self, part), FunctionSettings | CommandSettings):
            return settings
        if not getattr(settings, "function", None):
            return None
        return FunctionSettings(function=settings.function, options=settings.options, depends_on=settings.depends_on)

    @property
    def aligner(self) -> str:
        """The built-in system whose alignments a network learns from."""
        return "phones" if self.hmm.units == "phones" else "robust"

    @property
    def kind(self) -> str:
        """Systems of one kind have scores that behave alike, and share a calibration of their confidences."""
        if self.network:
            return "adapted" if self.network.adapted else f"network of {self.hmm.units}"
        return "phones" if self.hmm.units == "phones" else "robust" if self.decoder.compensation else "baseline"

    def __post_init__(self) -> None:
        if self.network and self.network.adapted and self.hmm.units == "phones":
            raise ValueError("an adapted network has whole words. For phones, use the model english with a lexicon")
        if (self.features.kind == "log_mel") != bool(self.network):
            raise ValueError("a 'network' and the features 'kind: log_mel' go together")
        if self.network and (self.decoder.compensation or self.decoder.slow_fast_speech or self.features.filters < 12):
            raise ValueError("a 'network' needs at least 12 filters, and has no 'compensation' or 'slow_fast_speech'")
        if not self.features.has_levels and (self.decoder.compensation or self.decoder.slow_fast_speech):
            raise ValueError(
                "'robust' and 'phones' need plain cepstra. For a normalisation or your own features, start from "
                "another system, or set 'decoder: {compensation: null, slow_fast_speech: false}'"
            )
        if self.network and self.features.normalisation != "none":
            raise ValueError(
                "a 'network' has a normalisation of its own, so set 'features.normalisation' for other systems only"
            )
        if self.features.function and self.hmm.trainer == "hmmlearn":
            raise ValueError("the trainer hmmlearn needs the energy, which your own features may lack. Leave it out")
        if self.decoder.compensation and self.features.energy:
            raise ValueError("'decoder.compensation' needs the features 'c0: true' and 'energy: false'")
