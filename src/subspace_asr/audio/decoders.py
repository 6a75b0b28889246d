"""The two libraries that decode audio: libsndfile for PCM and FLAC, and FFmpeg, through PyAV, for the rest."""

import io
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, groupby
from typing import IO, Any, NamedTuple

import numpy as np
import soundfile

from subspace_asr.audio.containers import TRUNCATED, Part
from subspace_asr.audio.samples import as_signal, within_one
from subspace_asr.audio.writing import ForwardFile, Header
from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import batched

_STEP = np.float32(2**-15)  # of 16 bits
_UNKNOWN_FRAMES = 1 << 62  # libsndfile gives more than this for a stream that does not state its length
# No playlists: those would make FFmpeg open other files and addresses.
_CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,ogg,shn,tta,w64,wav,wv"
)
_BARE_FRAMES = "mp3", "aac"  # tags may stand between their frames, and FFmpeg only guesses their length
_LONGEST_PACKET = 4096  # samples
_OPUS_RATES = 8000, 12000, 16000, 24000
_SUBTYPES = {"opus": "OPUS", "pcm_mulaw": "ULAW", "pcm_alaw": "ALAW"}


class Block(NamedTuple):
    """Decoded and checked samples. A joined file may change its rate and its channels on the way."""

    samples: np.ndarray  # (n, channels), float32
    rate: int


def decode(
    file: IO[bytes], part: Part, headerless: dict[str, Any], block_samples: int, stack: ExitStack
) -> tuple[Header, Iterator[Block]]:
    """Choose the library for a file, which is all of `part`. `stack` closes it."""
    if not part.compressed and not part.unfinished:
        try:
            # libsndfile closes a descriptor that it cannot read, whatever it is told, so it gets one of its own.
            sound = ForwardFile(file if isinstance(file, io.BytesIO) else os.dup(file.fileno()), **headerless)
            stack.push(sound)
            frames, subtype = sound.frames, sound.subtype
            if frames and not subtype.startswith("MPEG"):
                header = Header(sound.samplerate, sound.channels, frames if frames < _UNKNOWN_FRAMES else None, subtype)
                return header, _sndfile_blocks(sound, header, block_samples // header.channels)
        except soundfile.LibsndfileError:
            pass  # FFmpeg knows more codings
    file.seek(0)
    return with_ffmpeg(file, part, stack)


def _sndfile_blocks(sound: soundfile.SoundFile, header: Header, size: int) -> Iterator[Block]:
    left, as_integers = header.frames or _UNKNOWN_FRAMES, header.subtype == "PCM_16"
    while left:
        block = np.empty((min(size, left), header.channels), np.int16 if as_integers else np.float32)
        try:
            count = sound.buffer_read_into(block, "int16" if as_integers else "float32")
        except soundfile.LibsndfileError as error:
            raise InputError(_damaged(error.error_string)) from None
        if not count and header.frames:
            raise InputError(TRUNCATED)
        left = left - count if count else 0
        # NumPy converts integers four times as fast as libsndfile, and they need no check.
        yield Block(block[:count] * _STEP if as_integers else as_signal(block[:count]), header.rate)


def with_ffmpeg(file: Any, part: Part, stack: ExitStack, *, live: bool = False) -> tuple[Header, Iterator[Block]]:
    """If `live`, it reads little before the first block, and passes each packet on at once."""
    import av

    options = {"format_whitelist": _CONTAINERS, **({"ignore_length": "1"} if part.unfinished else {})}
    options |= {"probesize": "32"} if live else {}
    try:
        container = stack.enter_context(av.open(file, "r", container_options=options))
    except av.FFmpegError:
        raise InputError("Not readable as audio: it is truncated, damaged or of another kind. Copy it again.") from None
    if not (streams := [stream for stream in container.streams.audio if stream.codec_context]):
        raise InputError("It has no sound track that can be decoded. Export it again with one.")
    if streams[1:]:
        name = getattr(file, "name", "A recording")
        logging.getLogger(__name__).warning("%s has %d sound tracks, and only the first is read.", name, len(streams))
    stream, bare = streams[0], container.format.name in _BARE_FRAMES
    codec, blocks = stream.codec_context, _ffmpeg_blocks(container, stream, bare, 0 if live else 1)
    if not (first := next(blocks, None)):
        return Header(8000, 1, 0, None), blocks
    rate = first.rate
    if codec.name == "opus" and (recorded := int.from_bytes((codec.extradata or b"")[12:16], "little")) in _OPUS_RATES:
        rate = recorded  # Opus is always decoded at 48 kHz
    stated = stream.duration and stream.time_base and not bare and not part.unfinished
    frames = round(stream.duration * stream.time_base * rate) if stated else None
    subtype = _SUBTYPES.get(codec.name, "PCM_24" if codec.format and "s32" in codec.format.name else None)
    blocks = chain([first], blocks)
    if codec.name == "vorbis" and frames:
        blocks = _with_length(blocks, frames)
    return Header(rate, first.samples.shape[1], frames, subtype), blocks


def _with_length(blocks: Iterator[Block], frames: int) -> Iterator[Block]:
    """FFmpeg may leave the padding of Vorbis's last packet, or cut off a little too much of it."""
    last = next(blocks)
    for block in blocks:
        if frames - len(last.samples) < _LONGEST_PACKET:
            last = last._replace(samples=np.concatenate([last.samples, block.samples]))
            continue
        frames -= len(last.samples)
        yield last
        last = block
    if abs(frames - len(last.samples)) < _LONGEST_PACKET:
        last = last._replace(samples=np.pad(last.samples, ((0, _LONGEST_PACKET), (0, 0)))[:frames])
    yield last


def _ffmpeg_blocks(container: Any, stream: Any, bare: bool, seconds_a_block: int) -> Iterator[Block]:
    import av

    def frames() -> Iterator[Any]:
        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except av.InvalidDataError:
                if not bare:
                    raise

    try:
        for (rate, *_), alike in groupby(frames(), lambda frame: (frame.rate, frame.layout.name, frame.format.name)):
            for some in batched(alike, lambda frame: frame.samples, seconds_a_block * rate):
                yield Block(as_floats(some), rate)
    except av.FFmpegError as error:
        raise InputError(_damaged(str(error.strerror))) from None


def as_floats(frames: list[Any]) -> np.ndarray:
    samples, kind = np.concatenate([frame.to_ndarray() for frame in frames], axis=1), frames[0]
    return within_one(samples.T if kind.format.is_planar else samples.reshape(-1, kind.layout.nb_channels))


def _damaged(cause: str) -> str:
    return f"It is truncated or damaged ({cause.strip(' .')}). Copy or export it again."
