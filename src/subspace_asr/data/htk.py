"""HTK parameter files: a 12-byte header, then big-endian float32 frames."""

import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from subspace_asr.base.errors import InputError
from subspace_asr.base.files import replacing

MFCC, FBANK, USER = 6, 7, 9
ENERGY, DELTAS, ACCELERATIONS, C0 = 0o100, 0o400, 0o1000, 0o20000
_COMPRESSED, _CHECKSUM = 0o2000, 0o10000
_HEADER = struct.Struct(">iiHH")  # frames, their period, bytes a frame, kind
_TICKS_A_SECOND = 10_000_000


class HtkFile(NamedTuple):
    """The content of a parameter file."""

    features: np.ndarray  # (frames, dimensions)
    hop: float  # seconds
    kind: int  # such as MFCC | ENERGY | DELTAS


def write_htk(path: Path, content: HtkFile) -> None:
    """Write it uncompressed and without a checksum."""
    frames, dimensions = content.features.shape
    header = _HEADER.pack(frames, round(content.hop * _TICKS_A_SECOND), 4 * dimensions, content.kind)
    with replacing(path) as partial:
        partial.write_bytes(header + content.features.astype(">f4").tobytes())


def read_htk(path: Path) -> HtkFile:
    """Read an uncompressed file. A checksum is passed over."""
    content = path.read_bytes()
    frames, ticks, size, kind = _HEADER.unpack_from(content.ljust(_HEADER.size))
    if kind & _COMPRESSED or size % 4 or len(content) != _HEADER.size + frames * size + 2 * bool(kind & _CHECKSUM):
        raise InputError(f"{path}: not a whole, uncompressed HTK feature file. Write it with SAVECOMPRESSED = F.")
    features = np.frombuffer(content, ">f4", frames * size // 4, _HEADER.size).astype(np.float32)
    return HtkFile(features.reshape(frames, size // 4), ticks / _TICKS_A_SECOND, kind & ~_CHECKSUM)
