"""The impulse responses of rooms: measured ones from a user's folder, or generated ones."""

from pathlib import Path

import numpy as np

from subspace_asr.audio.folders import required_audio_files
from subspace_asr.audio.reading import read_talkers
from subspace_asr.base.errors import Faults, InputError
from subspace_asr.base.seeding import evenly, random_for
from subspace_asr.simulation.surroundings import generated_room

GENERATED = "generated"
_MOST_ROOMS, _GENERATED_ROOMS = 500, 200
_LONGEST_ROOM_FILE, _ROOM_SECONDS, _BEFORE_DIRECT_SOUND = 30, 1.2, 0.002
_LEAST_EARLY_SHARE = 0.6  # of a response's energy, within _ROOM_SECONDS / 2 of its peak


def rooms_for_scoring(rooms: str, split: str, rate: int, seed: int) -> list[np.ndarray]:
    """Those of a folder, or GENERATED ones, which are drawn apart from all that any training draws."""
    if rooms != GENERATED:
        return read_rooms(Path(rooms), rate)
    random = random_for(seed, "rooms for scoring", split)
    return [generated_room(rate, random) for _ in range(_GENERATED_ROOMS)]


def read_rooms(folder: Path, rate: int) -> list[np.ndarray]:
    """Impulse responses of unit energy, from the direct sound on."""
    responses, length = [], round(_ROOM_SECONDS * rate)
    with Faults() as faults:
        for path in evenly(required_audio_files(folder, "the rooms"), _MOST_ROOMS):
            with faults.noting():
                for samples in read_talkers(path, rate, longest=_LONGEST_ROOM_FILE).values():
                    peak = int(np.abs(samples).argmax()) if len(samples) else 0
                    response = samples[max(0, peak - round(_BEFORE_DIRECT_SOUND * rate)) :][:length]
                    if np.sum(response[: length // 2] ** 2) <= _LEAST_EARLY_SHARE * np.sum(samples**2):
                        cause = "it is no impulse response: it does not die away after a peak."
                        raise InputError(f"{path}: {cause} Pass recordings of a room's noise with --noise or noise=.")
                    responses.append(response / np.linalg.norm(response))
    return responses
