"""The settings of the enhancers, and of a user's own front end.

The enhancers' defaults suit listening. conf/systems/ has the settings for recognition.
"""

from typing import Annotated, Any

from msgspec import Meta, field, structs

from subspace_asr.base.errors import InputError
from subspace_asr.base.own_code import check_name
from subspace_asr.base.settings import Settings, suggestion

MIN_LEARNED_LOOK_AHEAD_SECONDS = 0.5
Multiplier = Annotated[float, Meta(ge=0, le=1000)]
# The steady noise estimate needs larger multipliers, which make up for the fluctuations that it cannot follow.
_STEADY_MULTIPLIERS = {"mu_principal": 3.0, "mu_minor": 4.0}
_LEARNED_MULTIPLIERS = {"mu_principal": 1.5, "mu_minor": 2.0}
_VERSION_4_LEARNED_MULTIPLIER_SCALE = 0.5


class NoiseSettings(Settings, frozen=True):
    """How the noise is estimated from the signal."""

    learned: Annotated[
        bool, Meta(description="A small network follows the noise through the speech. It needs 0.5 s of look-ahead.")
    ] = True
    history: Annotated[float, Meta(ge=0, le=60, description="Seconds of the past that are searched.")] = 2.0
    look_ahead: Annotated[float, Meta(ge=0, le=60, description="Seconds of the future that are searched.")] = 1.0
    quantile: Annotated[float, Meta(ge=0, le=1, description="Quantile of the levels that marks the floor.")] = 0.1
    margin: Annotated[float, Meta(ge=0, le=60, description="dB above the floor that still count as noise.")] = 1.5

    @property
    def is_learned(self) -> bool:
        """Whether the network runs: `learned` is set, and `look_ahead` is long enough for it."""
        return self.learned and self.look_ahead >= MIN_LEARNED_LOOK_AHEAD_SECONDS


class _SubspaceSettings(Settings, frozen=True, tag_field="method"):
    frame: Annotated[int, Meta(ge=8, le=128, multiple_of=2, description="K, in samples. The hop is K / 2.")] = 40
    span: Annotated[float, Meta(gt=0, le=0.2, description="Seconds behind each covariance estimate.")] = 0.025
    noise: NoiseSettings = NoiseSettings()
    gain_floor: Annotated[float, Meta(ge=0, le=1, description="The least gain of any component.")] = 0.05
    target_snr: Annotated[float, Meta(ge=0, le=200, description="dB below the peaks at which noise is left.")] = 45.0
    mu_slope: Annotated[float, Meta(ge=-1, le=1, description="dB that the multipliers fall for each dB of SNR.")] = 0.0
    mu_principal: Annotated[
        Multiplier | None,
        Meta(description="Lagrange multiplier of the principal subspace. Unset, it is 3, or 1.5 with learned noise."),
    ] = None
    split_bands: Annotated[bool, Meta(description="From 12 kHz on: frames cover only the band below 4 kHz.")] = True

    def __post_init__(self) -> None:
        """Fill in the unset multipliers, so that the object always has the values that the enhancer uses."""
        defaults = _LEARNED_MULTIPLIERS if self.noise.is_learned else _STEADY_MULTIPLIERS
        for name in defaults.keys() & set(self.__struct_fields__):
            if getattr(self, name) is None:
                structs.force_setattr(self, name, defaults[name])


class SsSettings(_SubspaceSettings, frozen=True, tag="ss"):
    """Signal subspace: the minor subspace is dropped."""

    threshold: Annotated[
        float, Meta(ge=1, le=1000, description="ss: a principal eigenvalue exceeds the noise by this factor.")
    ] = 2.0


class _FactorSettings(_SubspaceSettings, frozen=True):
    mu_minor: Annotated[
        Multiplier | None,
        Meta(description="fa1, fa2: multiplier of the minor subspace. Unset, it is 4, or 2 with learned noise."),
    ] = None
    false_alarm: Annotated[
        float, Meta(gt=0, lt=1, description="fa1, fa2: share of noise frames in which a factor is found.")
    ] = 0.05
    dimension: Annotated[
        Annotated[int, Meta(ge=0)] | None, Meta(description="fa1, fa2: a fixed M, in place of the test.")
    ] = None


class Fa1Settings(_FactorSettings, frozen=True, tag="fa1"):
    """Factor analysis; the dimension comes from a test for equal minor eigenvalues."""


class Fa2Settings(_FactorSettings, frozen=True, tag="fa2"):
    """Factor analysis; the dimension comes from a test for a diagonal residual covariance."""


class LogMmseSettings(Settings, frozen=True, tag_field="method", tag="logmmse"):
    """The log-spectral amplitude estimator, which is no subspace method but their usual rival."""

    window: Annotated[float, Meta(ge=0.008, le=0.1, description="logmmse: seconds in a frame.")] = 0.032
    smoothing: Annotated[
        float, Meta(ge=0, lt=1, description="logmmse: the last frame's weight in the a priori SNR.")
    ] = 0.95
    least_prior_snr: Annotated[float, Meta(ge=-60, le=20, description="logmmse: in dB.")] = -18.0
    gain_floor: Annotated[float, Meta(ge=0, le=1, description="logmmse: the least gain of any bin.")] = 0.0


SubspaceSettings = SsSettings | Fa1Settings | Fa2Settings
EnhancerSettings = SubspaceSettings | LogMmseSettings
METHODS: dict[str, EnhancerSettings] = {
    "ss": SsSettings(),
    "fa1": Fa1Settings(),
    "fa2": Fa2Settings(),
    "logmmse": LogMmseSettings(),
}


def method_settings(method: str | EnhancerSettings) -> EnhancerSettings:
    """The settings for listening of a named method; settings pass through."""
    if not isinstance(method, str):
        return method
    if method not in METHODS:
        raise InputError(f"Unknown enhancement method '{method}'. {suggestion(method, METHODS)}")
    return METHODS[method]


Options = Annotated[dict[str, Any], Meta(description="The function's keyword arguments.")]
Batch = Annotated[int, Meta(ge=0, le=100_000, description="If above 0, the function takes and gives lists this long.")]
DependsOn = Annotated[tuple[str, ...], Meta(description="For your own code: the files or folders that it reads.")]
Gpus = Annotated[int, Meta(ge=0, le=64, description="For your own code: the GPUs that its jobs ask a cluster for.")]


class OwnFrontEnd(Settings, frozen=True, kw_only=True, tag_field="method"):
    """A front end that is a user's code."""

    depends_on: DependsOn = ()
    gpus: Gpus = 0

    @property
    def takes_batches(self) -> bool:
        raise NotImplementedError


class FunctionSettings(OwnFrontEnd, frozen=True, kw_only=True, tag="function"):
    """A Python function: (samples, rate, **options) -> samples."""

    function: Annotated[str, Meta(description="file.py:name or module:name.")]
    options: Options = field(default_factory=dict)
    batch: Batch = 0

    @property
    def takes_batches(self) -> bool:
        return self.batch > 0

    def __hash__(self) -> int:
        return hash(self.function)

    def __post_init__(self) -> None:
        check_name(self.function)


class CommandSettings(OwnFrontEnd, frozen=True, kw_only=True, tag="command"):
    """A program that reads one WAV file and writes another, or does so for all those of a folder."""

    command: Annotated[
        str, Meta(description="With {input} and {output}, or {input_folder} and {output_folder}, and maybe {rate}.")
    ]

    @property
    def takes_batches(self) -> bool:
        return "{input_folder}" in self.command

    def __post_init__(self) -> None:
        places = {
            name for name in ("input", "output", "input_folder", "output_folder") if f"{{{name}}}" in self.command
        }
        if places not in ({"input", "output"}, {"input_folder", "output_folder"}):
            raise ValueError("'command' must name {input} and {output}, or {input_folder} and {output_folder}")


FrontEndSettings = EnhancerSettings | FunctionSettings | CommandSettings


def has_learned_noise(settings: FrontEndSettings | None) -> bool:
    return isinstance(settings, SubspaceSettings) and settings.noise.is_learned


def migrate_multipliers(settings: FrontEndSettings | None) -> FrontEndSettings | None:
    """Convert the front end of a model of format version 4, which stored twice the multipliers of learned noise."""
    if settings is None or not has_learned_noise(settings):
        return settings
    names = _LEARNED_MULTIPLIERS.keys() & set(settings.__struct_fields__)
    multipliers = {name: _VERSION_4_LEARNED_MULTIPLIER_SCALE * getattr(settings, name) for name in names}
    return structs.replace(settings, **multipliers)
