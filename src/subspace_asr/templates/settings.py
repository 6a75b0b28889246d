"""The settings of the classifiers, and of the experiment that compares them."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from subspace_asr.base.settings import Settings

Method = Literal[
    "original",
    "difference1",
    "difference2",
    "projection1",
    "projection2",
    "matched",
    "lpcc_dtw",
    "mfcc_dtw",
    "mfcc_dtw_matched",
]
METHODS: tuple[Method, ...] = get_args(Method)
PAPER_MEASURES = METHODS[:5]
BEST_METHOD: Method = "mfcc_dtw_matched"


class SubspaceSettings(Settings, frozen=True):
    """The parameters of the paper's five measures. Lengths are in samples at 8 kHz, whatever the audio's rate."""

    frame: Annotated[int, Meta(ge=40, le=240, description="K: samples in a frame.")] = 160
    hop: Annotated[int, Meta(ge=10, le=80, description="K1: samples from frame to frame.")] = 40
    columns: Annotated[int, Meta(ge=2, le=40, description="m: columns of a measurement matrix.")] = 20
    transition_bound: Annotated[
        float, Meta(gt=0, lt=45, description="Degrees that a trajectory may turn from frame to frame.")
    ] = 25.0
    energy_share: Annotated[float, Meta(gt=0, le=1, description="E: what the selected trajectories hold.")] = 0.9
    prewhiten: Annotated[bool, Meta(description="Allow for coloured noise. Never done in the white-noise table.")] = (
        True
    )

    def __post_init__(self) -> None:
        if self.frame < 2 * self.columns:
            raise ValueError("'frame' must be at least twice 'columns'")


class ClassifierSettings(Settings, frozen=True):
    """Isolated words, with one template of each word from the same speaker."""

    speakers: Annotated[int, Meta(ge=1, description="The most speakers to score.")] = 10
    takes: Annotated[int, Meta(ge=2, le=50, description="The most takes of each word by each speaker.")] = 10
    draws: Annotated[int, Meta(ge=1, le=50, description="How many takes serve as the template in turn.")] = 3
    noise_snr: Annotated[int, Meta(ge=-20, le=60, description="The SNR in the recipe's noises, in dB.")] = 5
    subspace: Annotated[SubspaceSettings, Meta(description="The paper's measures.")] = SubspaceSettings()
