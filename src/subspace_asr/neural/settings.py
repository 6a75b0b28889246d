"""The settings of the network and of its training."""

from typing import Annotated

from msgspec import Meta

from subspace_asr.base.settings import Settings


class NetworkSettings(Settings, frozen=True):
    """The size of the network, and its budget."""

    adapted: Annotated[bool, Meta(description="Keep the first blocks of english, and fit only an output layer.")] = (
        False
    )
    steps: Annotated[int, Meta(ge=1, le=10_000_000, description="Of training, each on 96 s of fresh material.")] = 6500
    width: Annotated[int, Meta(ge=8, le=1024, description="Channels of the residual blocks.")] = 128
    blocks: Annotated[int, Meta(ge=1, le=24, description="Residual blocks. Only the first eight look ahead.")] = 8
    stride: Annotated[int, Meta(ge=1, le=4, description="Frames of features for each frame of scores.")] = 3
    word_states: Annotated[int, Meta(ge=0, le=20, description="Outputs for a whole word; 0 goes by its length.")] = 6
    phone_states: Annotated[int, Meta(ge=1, le=3, description="Outputs for a phone in one context.")] = 2
    tied_states: Annotated[int, Meta(ge=1, le=5000, description="For phones: the most outputs after tying.")] = 200
    quiet_ends: Annotated[bool, Meta(description="Decode with a little noise around the audio, for trimmed clips.")] = (
        False
    )
    learning_rate: Annotated[float, Meta(gt=0, le=1, description="At its peak.")] = 0.01
