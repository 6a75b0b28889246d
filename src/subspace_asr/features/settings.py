"""The settings of the features."""

from typing import Annotated, Any, Literal

from msgspec import Meta, field

from subspace_asr.base.own_code import check_name
from subspace_asr.base.settings import Settings


class FeatureSettings(Settings, frozen=True):
    """MFCC, with deltas and accelerations. The FFT size and the mel range follow the rate."""

    kind: Annotated[
        Literal["mfcc", "log_mel"], Meta(description="log_mel is the filters' log energies alone, for a network.")
    ] = "mfcc"
    window: Annotated[float, Meta(ge=0.01, le=0.1, description="Seconds in a Hamming frame.")] = 0.025
    hop: Annotated[float, Meta(ge=0.002, le=0.05, description="Seconds from frame to frame.")] = 0.01
    preemphasis: Annotated[float, Meta(ge=0, le=1, description="Coefficient of the first difference.")] = 0.97
    filters: Annotated[int, Meta(ge=8, le=80, description="Mel filters, up to half the rate.")] = 23
    low_frequency: Annotated[float, Meta(ge=0, le=1000, description="Lower edge of the filters, in Hz.")] = 64.0
    cepstra: Annotated[int, Meta(ge=1, le=40, description="Cepstra after c0.")] = 12
    c0: Annotated[bool, Meta(description="Add c0, which gives the paper's 42 features in place of 39.")] = False
    energy: Annotated[bool, Meta(description="Add the log energy.")] = True
    normalise_level: Annotated[bool, Meta(description="Scale each utterance to one level first.")] = False

    normalisation: Annotated[
        Literal["none", "cmn", "cmvn", "mva"], Meta(description="Of each feature over the utterance.")
    ] = "none"
    function: Annotated[
        str | None, Meta(description="file.py:name or module:name of your own features, which have a frame each hop.")
    ] = None
    options: Annotated[dict[str, Any], Meta(description="That function's keyword arguments.")] = field(
        default_factory=dict
    )
    depends_on: Annotated[tuple[str, ...], Meta(description="The files or folders that it reads.")] = ()

    @property
    def has_levels(self) -> bool:
        """Whether they are cepstra that tell how loud a frame is, on a fixed scale."""
        return self.normalisation == "none" and not self.function

    def __hash__(self) -> int:
        return hash((self.kind, self.filters, self.function))

    @property
    def dimensions(self) -> int:
        """Those of a user's own features for Gaussians may differ."""
        return self.filters if self.kind == "log_mel" else 3 * (self.cepstra + self.c0 + self.energy)

    def seconds_at(self, frame: int, rate: int) -> float:
        """The time at which `frame` takes over from the one before it: half a hop before its centre."""
        return frame * round(self.hop * rate) / rate + (self.window - self.hop) / 2

    def __post_init__(self) -> None:
        if self.function:
            check_name(self.function)
        if not self.c0 and not self.energy:
            raise ValueError("one of 'c0' and 'energy' must be true")
        if self.cepstra >= self.filters:
            raise ValueError("'cepstra' must be less than 'filters'")
