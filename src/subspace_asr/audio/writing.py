"""Writing audio in blocks, in the format that a file's suffix names."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from subspace_asr.audio.folders import PCM_SUFFIXES
from subspace_asr.audio.samples import PCM_PEAK, RAW_SUBTYPES, USUAL_READING, Reading
from subspace_asr.base.errors import InputError
from subspace_asr.base.files import replacing

_LOUDEST_CLIPPED = 2.0  # filtering may overshoot full scale a little
_WRITTEN_AT_ONCE = 1 << 16  # the Vorbis encoder overflows its stack on long writes
_OTHER_NAMES = {
    **{"AIF": "AIFF", "AIFC": "AIFF", "BWF": "WAV", "OGA": "OGG", "OPUS": "OGG", "SND": "AU", "SPH": "NIST"},
    **{"WAVE": "WAV", **{suffix[1:].upper(): "RAW" for suffix in PCM_SUFFIXES}},
}
# The codings that are kept, with their bytes a sample. Others, such as ADPCM and GSM, pad the length or cannot be made.
_SAMPLE_BYTES = {
    **{"PCM_S8": 1, "PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8},
    **{"ALAC_16": 2, "ALAC_20": 3, "ALAC_24": 3, "OPUS": 1},
}
_ANY_SIZE = {"CAF", "FLAC", "MP3", "OGG", "RAW", "RF64", "W64"}
_ANY_RATE = _ANY_SIZE | {"AIFF", "AU", "NIST", "WAV"}  # or they refuse it; older formats store another in silence
_BUFFERED = {"CAF", "FLAC", "MP3", "OGG"}  # their encoders write the last of the audio on closing
_MOST_BYTES = (1 << 32) - (1 << 16)  # where sizes have 32 bits, less the header


class ForwardFile(soundfile.SoundFile):  # type: ignore[misc]
    """A sound file that is taken in one pass."""

    def seekable(self) -> bool:
        """soundfile would otherwise seek after each read, which takes time and garbles MP3."""
        return False

    def flush(self) -> None:
        """Closing would otherwise wait for the disk, which can take as long as enhancing a clip."""


class Header(NamedTuple):
    """What a header says."""

    rate: int
    channels: int
    frames: int | None  # if known
    subtype: str | None  # the coding, such as "PCM_24"


def container_of(path: Path) -> str | None:
    """soundfile's name for the format of this suffix, if it can be written."""
    container = _OTHER_NAMES.get(name := path.suffix[1:].upper(), name)
    return container if container in _writable_containers() else None


def write_blocks(path: Path, blocks: Iterable[np.ndarray], header: Header, reading: Reading = USUAL_READING) -> None:
    """Write all the blocks or no file, in the header's coding if the format has it.

    Integer codings clip at full scale. A WAV past 4 GB becomes RF64. Headerless files are as `reading` says.
    """
    container, subtype = _format(path, header, reading)
    most_frames = _MOST_BYTES // (header.channels * _SAMPLE_BYTES.get(subtype, 2))
    if container == "WAV" and (header.frames or 0) > most_frames:
        container = "RF64"
    too_large = f"{path}: its format cannot hold more than 4 GB. Use .flac, .w64 or .rf64."
    if container not in _ANY_SIZE and (header.frames or 0) > most_frames:
        raise InputError(too_large)
    endian, frames = reading.byte_order if container == "RAW" and subtype in ("PCM_16", "FLOAT") else None, 0
    try:
        with replacing(path) as partial:
            descriptor = os.open(partial, os.O_RDWR | os.O_CREAT | os.O_TRUNC, 0o666)  # libsndfile gives no reasons
            with ForwardFile(descriptor, "w", header.rate, header.channels, subtype, endian, container) as out:
                for block in blocks:
                    if (frames := frames + len(block)) > most_frames and container not in _ANY_SIZE:
                        raise InputError(too_large)
                    for start in range(0, len(block), _WRITTEN_AT_ONCE):
                        out.write(_within_range(path, block[start : start + _WRITTEN_AT_ONCE], subtype))
            if container in _BUFFERED:
                _check_room_is_left(partial)
            if container not in _ANY_RATE and soundfile.info(partial).samplerate != header.rate:
                raise InputError(f"{path}: its format cannot hold a rate of {header.rate} Hz. Use .wav or .flac.")
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{path}: cannot be written with {header.channels} channel(s) at {header.rate} Hz: {error.error_string} "
            "Try .wav, and check the free space."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}. Choose another place.") from None


def _check_room_is_left(path: Path) -> None:
    """libsndfile ignores a write that fails on closing. If the disk was full then, one more byte fails too."""
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        file.write(b"\0")
        file.truncate(size)


@cache
def _writable_containers() -> set[str]:
    return set(soundfile.available_formats()) - {"SD2"}  # which keeps its header in a second file


def _format(path: Path, header: Header, reading: Reading) -> tuple[str, str]:
    """The container and the coding."""
    if not (container := container_of(path)):
        raise InputError(f"{path}: the suffix names no audio format that can be written. Use .wav or .flac.")
    if container == "RAW":
        if header.channels > 1 or (path.suffix == ".08" and header.rate != 8000):
            raise InputError(f"{path}: a headerless file cannot hold these channels or this rate. Use .wav or .flac.")
        return container, RAW_SUBTYPES[reading.raw_coding or "pcm16"]
    if path.suffix.lower() == ".opus":
        return container, "OPUS"
    if header.subtype in _SAMPLE_BYTES:
        for subtype in header.subtype, "PCM_24" if _SAMPLE_BYTES[header.subtype] > 2 else "PCM_16":
            if soundfile.check_format(container, subtype):
                return container, subtype
    return container, soundfile.default_subtype(container)


def _within_range(path: Path, samples: np.ndarray, subtype: str) -> np.ndarray:
    if subtype in ("FLOAT", "DOUBLE"):
        return samples
    if (peak := np.abs(samples).max(initial=0)) > _LOUDEST_CLIPPED:
        raise InputError(f"{path}: its format would clip samples that reach {peak:.3g}. Use a float .wav.")
    return np.clip(samples, -1, PCM_PEAK)


def write_audio(path: Path, samples: np.ndarray, rate: int, subtype: str | None = None) -> None:
    """Write (n,) or (n, channels), as `write_blocks` does."""
    channels = samples.shape[1] if samples.ndim == 2 else 1
    write_blocks(path, [samples], Header(rate, channels, len(samples), subtype))
