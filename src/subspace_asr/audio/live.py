"""Audio as it arrives, from a pipe or the microphone: one signal, in blocks of float32 (n,)."""

import io
import logging
import queue
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from subspace_asr.audio.channels import mixed_as_it_comes
from subspace_asr.audio.containers import Part, has_header
from subspace_asr.audio.decoders import as_floats, with_ffmpeg
from subspace_asr.audio.folders import HEADERLESS_SUFFIXES
from subspace_asr.audio.reading import headerless_format, like_the_start, only_channel
from subspace_asr.audio.samples import Reading, checked_rate
from subspace_asr.base.errors import InputError

Live = tuple[int, Iterator[np.ndarray]]  # the rate and the blocks
_HEAD_BYTES, _LONGEST_WAV_HEADER, _MOST_BYTES = 32, 1 << 20, 1 << 16
_CHECKED_BYTES = 4096  # of a headerless stream's first sound, which show a wrong coding or byte order
_CODECS = {  # FFmpeg's name for each of soundfile's codings, and the bytes of a sample or a frame
    "PCM_U8": ("pcm_u8", 1),
    "ULAW": ("pcm_mulaw", 1),
    "ALAW": ("pcm_alaw", 1),
    "PCM_16": ("pcm_s16{}e", 2),
    "FLOAT": ("pcm_f32{}e", 4),
    "GSM610": ("gsm", 33),
}
_DRIVER_SECONDS, _MOST_WAITING_SECONDS, _DEVICE_TIMEOUT = 0.02, 60, 5
log = logging.getLogger(__name__)


class _Pipe:
    """Gives what has arrived, without waiting for more, after any bytes that were put back."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file, self.put_back, self.interrupt = file, b"", list[BaseException]()

    def read(self, most: int) -> bytes:
        """An interrupt ends the stream, since it could not pass through FFmpeg. It is raised again afterwards."""
        if self.put_back:
            some, self.put_back = self.put_back[:most], self.put_back[most:]
            return some
        try:
            return b"" if self.interrupt else self._file.read1(most)
        except (KeyboardInterrupt, SystemExit) as interrupt:
            self.interrupt.append(interrupt)
            return b""


@contextmanager
def open_pipe(file: io.BufferedIOBase, name: Path, reading: Reading) -> Iterator[Live]:
    """It is headerless if `reading` or the suffix of `name` says so."""
    pipe, head = _Pipe(file), file.read(_HEAD_BYTES)
    if not head:
        raise InputError("It holds no samples. Check the program that feeds it.")
    if name.suffix.lower() not in HEADERLESS_SUFFIXES and (reading.raw_rate or reading.raw_coding):
        name = name.with_suffix(".raw")
    is_wav = head.startswith(b"RIFF") and has_header(head)
    while is_wav and b"data" not in head[:-4] and len(head) < _LONGEST_WAV_HEADER and (more := file.read1(_HEAD_BYTES)):
        head += more
    pipe.put_back, start = head, head.find(b"data") + 8
    with ExitStack() as stack:
        if is_wav and (coding := _coding_of_wav(head[:start])):  # FFmpeg would wait for 64 kB before the first block
            pipe.put_back, rate, blocks = head[start:], coding["samplerate"], _decoded(pipe, coding)
        elif has_header(head) or name.suffix.lower() not in HEADERLESS_SUFFIXES:
            try:
                header, decoded = with_ffmpeg(pipe, Part(0, 0, unfinished=is_wav), stack, live=True)
            except InputError:
                raise InputError(
                    "It is no audio that can be read as it comes. For bare samples, pass --raw-rate HZ and "
                    "--raw-coding. For a format such as M4A, name the file."
                ) from None
            rate, blocks = header.rate, like_the_start(decoded, header)
        else:
            coding = headerless_format(name, bytes(2), reading)
            rate, blocks = coding["samplerate"], _decoded(pipe, coding, lambda x: headerless_format(name, x, reading))

        def signal() -> Iterator[np.ndarray]:
            yield from mixed_as_it_comes((only_channel(block, reading.channel) for block in blocks), rate)
            for interrupt in pipe.interrupt:
                raise interrupt

        yield checked_rate(rate), signal()


def _coding_of_wav(header: bytes) -> dict[str, Any] | None:
    try:
        about = soundfile.info(io.BytesIO(header))
    except soundfile.LibsndfileError:
        return None
    coding = {"subtype": about.subtype, "channels": about.channels, "samplerate": about.samplerate, "endian": "little"}
    return coding if about.subtype in _CODECS.keys() - {"GSM610"} else None


def _decoded(pipe: _Pipe, coding: dict[str, Any], check: Callable[[bytes], object] = len) -> Iterator[np.ndarray]:
    """Blocks of (n, channels). `check` sees the first bytes that are not silence."""
    import av

    (codec, size), held, unchecked = _CODECS[coding["subtype"]], b"", b""
    decoder: Any = av.CodecContext.create(codec.format((coding["endian"] or " ")[0]), "r")
    decoder.sample_rate, decoder.layout = coding["samplerate"], f"{coding['channels']}c"
    size *= coding["channels"]
    while arrived := pipe.read(_MOST_BYTES):
        held += arrived
        whole, held = held[: len(held) // size * size], held[len(held) // size * size :]
        if len(unchecked) < _CHECKED_BYTES and len(set(whole)) > 2:
            unchecked += whole
            if len(unchecked) >= _CHECKED_BYTES:
                check(unchecked)
        if whole:
            try:
                yield as_floats(decoder.decode(av.Packet(whole)))
            except av.FFmpegError:
                raise InputError(f"It is not in the coding {codec}. Check --raw-coding.") from None


@contextmanager
def open_microphone(device: str | None, channel: int | None) -> Iterator[Live]:
    """`device` is a number or a part of a name. The driver fills a queue, so that a slow moment loses no audio."""
    try:
        import sounddevice
    except ImportError:
        raise InputError("The microphone needs the extra 'microphone'. Run: pip install sounddevice") from None
    except OSError:
        raise InputError("The microphone needs PortAudio. On Debian or Ubuntu: apt install libportaudio2") from None

    waiting: queue.Queue[np.ndarray] = queue.Queue(round(_MOST_WAITING_SECONDS / _DRIVER_SECONDS))
    losses: list[bool] = []

    def take(block: np.ndarray, _frames: int, _time: object, status: Any) -> None:
        if status or waiting.full():
            losses[:] = [True]
        if not waiting.full():
            waiting.put(block[:, -1].copy())

    def blocks() -> Iterator[np.ndarray]:
        while True:
            try:
                yield waiting.get(timeout=_DEVICE_TIMEOUT)
            except queue.Empty:
                raise InputError("The microphone has stopped giving audio. Check its connection.") from None
            if losses and losses.pop():
                log.warning("Some of the microphone's audio was lost, because it was not taken in time.")

    chosen = int(device) if device and device.isdecimal() else device
    with ExitStack() as stack:
        try:
            rate = checked_rate(sounddevice.query_devices(chosen, "input")["default_samplerate"])
            size = round(_DRIVER_SECONDS * rate)
            stack.enter_context(
                sounddevice.InputStream(
                    samplerate=rate,
                    blocksize=size,
                    device=chosen,
                    channels=channel or 1,
                    dtype="float32",
                    callback=take,
                )
            )
        except (sounddevice.PortAudioError, ValueError) as error:
            remedy = "Choose another with --device; 'python -m sounddevice' lists them."
            raise InputError(f"The microphone cannot be opened ({error}). {remedy}") from None
        yield rate, blocks()
