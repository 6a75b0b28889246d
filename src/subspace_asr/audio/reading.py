"""Reading any audio file: as it is, or as one signal for each talker."""

import io
import math
import mmap
import os
import stat
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from subspace_asr.audio.channels import mixing_weights, only_talker
from subspace_asr.audio.containers import Content, Part, has_header, parts_of
from subspace_asr.audio.decoders import Block, decode
from subspace_asr.audio.folders import HEADERLESS_SUFFIXES, TELEPHONE_CODINGS
from subspace_asr.audio.samples import LARGEST_BLOCK, RAW_SUBTYPES, TELEPHONE_RATE, USUAL_READING, Reading, checked_rate
from subspace_asr.audio.writing import Header
from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import batched
from subspace_asr.base.progress import progress

LONGEST_SECONDS = 6 * 3600
CHOOSE_A_CHANNEL = "Choose one with --channel N, the setting 'channel', or a column 'channel' in a manifest."
_PROBED_BYTES = 1 << 19
_BLOCK_SAMPLES, _STREAMED_SAMPLES = 1 << 22, 1 << 17  # over all channels; the second for files of any length
_HELD_SAMPLES = 1 << 25  # a longer recording of several channels is decoded twice
Sound = tuple[Header, Iterator[np.ndarray]]  # the blocks are float32 of (n, channels)


@contextmanager
def open_audio(path: Path, reading: Reading = USUAL_READING, longest: float = LONGEST_SECONDS) -> Iterator[Sound]:
    """The header and the blocks of a file of at most `longest` seconds. Faults of reading get its name."""
    with closing(_header_then_blocks(path, reading, longest)) as items:
        yield next(items), items


def read_audio(path: Path, reading: Reading = USUAL_READING) -> tuple[np.ndarray, int]:
    """The samples as they are, float32 of (n,) or (n, channels), and their rate."""
    with open_audio(path, reading) as (header, blocks):
        samples = _joined(blocks)
    return samples[:, 0] if header.channels == 1 else samples, header.rate


@contextmanager
def open_talkers(
    path: Path, reading: Reading = USUAL_READING, longest: float = LONGEST_SECONDS
) -> Iterator[tuple[list[int], Sound]]:
    """Like `open_audio`, with a column for each talker, whose first channels come first. See `channels`."""
    with open_audio(path, reading, longest) as (header, blocks):
        if header.channels == 1:
            yield [1], (header, blocks)
            return
        held: list[np.ndarray] = []
        seen = 0

        def hold(block: np.ndarray) -> np.ndarray:
            nonlocal seen
            seen += block.size
            held.append(block) if seen <= _HELD_SAMPLES else held.clear()
            return block

        talkers = mixing_weights(map(hold, blocks), header.rate)
    weights = np.column_stack(list(talkers.values()))
    with ExitStack() as stack:
        again = held or stack.enter_context(open_audio(path, reading, longest))[1]
        yield list(talkers), (header._replace(channels=len(talkers)), (block @ weights for block in again))


def read_talkers(
    path: Path, rate: int, reading: Reading = USUAL_READING, longest: float = LONGEST_SECONDS
) -> dict[int, np.ndarray]:
    """Each talker's samples at `rate` Hz, float32 (n,), by their channel."""
    blocks = _header_then_blocks(path, reading, longest)
    if (header := next(blocks)).channels == 1:  # the usual case, without the cost of the general one
        return {1: _joined(_at_rate(blocks, header.rate, rate)).ravel()}
    blocks.close()
    with open_talkers(path, reading, longest) as (channels, (header, mixed)):
        return dict(zip(channels, np.ascontiguousarray(_joined(_at_rate(mixed, header.rate, rate)).T), strict=True))


class LongRecording:
    """One talker of a file of any length. Each pass reads it again, in blocks of float32 (n,) at `rate` Hz."""

    def __init__(self, path: Path, rate: int, reading: Reading, weights: np.ndarray) -> None:
        self._path, self._rate, self._reading, self._weights = path, rate, reading, weights
        self._length = 0

    def __len__(self) -> int:
        """The samples that the last pass has given."""
        return self._length

    def __iter__(self) -> Iterator[np.ndarray]:
        self._length = 0
        with open_audio(self._path, self._reading, math.inf) as (header, blocks):
            mixed = blocks if header.channels == 1 else (block @ self._weights[:, None] for block in blocks)
            batches = batched(_at_rate(mixed, header.rate, self._rate), len, LARGEST_BLOCK)
            count = header.frames and -(-header.frames * self._rate // (header.rate * LARGEST_BLOCK))
            for batch in progress(batches, self._path.name, "block", count):
                self._length += len(block := _joined(batch).ravel())
                yield block


def talkers_of_any_length(path: Path, rate: int, reading: Reading) -> Mapping[int, np.ndarray | LongRecording]:
    """Like `read_talkers`, but a recording is held in memory only if its header says that it is short."""
    with closing(_header_then_blocks(path, reading, math.inf)) as blocks:
        header = next(blocks)
        if not header.frames or header.frames * header.channels > _BLOCK_SAMPLES:
            talkers = mixing_weights(blocks, header.rate) if header.channels > 1 else {1: np.ones(1)}
            return {channel: LongRecording(path, rate, reading, weights) for channel, weights in talkers.items()}
        if header.channels == 1:
            return {1: _joined(_at_rate(blocks, header.rate, rate)).ravel()}
    return read_talkers(path, rate, reading)


def read_mono(path: Path, rate: int, reading: Reading = USUAL_READING, longest: float = LONGEST_SECONDS) -> np.ndarray:
    """The samples of the one talker at `rate` Hz, as `to_mono` gives them: float32 (n,)."""
    return only_talker(read_talkers(path, rate, reading, longest), CHOOSE_A_CHANNEL, path)


def archived_file(archive: Path, offset: int) -> bytes:
    """The audio file that starts at a byte of a Kaldi archive."""
    with naming(archive), ExitStack() as stack:
        _, content = _mapped(archive, stack)
        if not has_header(content[offset : offset + 32]):
            raise InputError(f"No audio file starts at its byte {offset}. Write the archive and its index again.")
        stop = next(parts_of(content, offset)).stop
        if content[offset : offset + 4] == b"RIFF":  # the next entry's key follows
            stop = min(stop, offset + 8 + int.from_bytes(content[offset + 4 : offset + 8], "little"))
        return content[offset:stop]


@contextmanager
def naming(path: Path, faults: type[Exception] | tuple[type[Exception], ...] = (OSError, InputError)) -> Iterator[None]:
    """The faults of the block get the name of the file."""
    try:
        yield
    except faults as error:
        raise _named(path, error) from None


def _named(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path}: {error.strerror}. Check the path." if isinstance(error, OSError) else f"{path}: {error}"
    )


def _mapped(path: Path, stack: ExitStack) -> tuple[io.FileIO, Content]:
    stack.push(file := io.FileIO(path, opener=_open_without_waiting))
    if not stat.S_ISREG((state := os.fstat(file.fileno())).st_mode):
        raise InputError("It is a pipe or a device, and not a file. Save its audio first.")
    if not state.st_size:
        raise InputError("The file is empty. Record or copy it again.")
    if state.st_size <= _PROBED_BYTES // 8:  # quicker than mapping
        return file, os.pread(file.fileno(), state.st_size, 0)
    return file, stack.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _open_without_waiting(name: str, flags: int) -> int:
    return os.open(name, flags | os.O_NONBLOCK)


def _header_then_blocks(path: Path, reading: Reading, longest: float) -> Generator[Any]:
    """A generator, so that the faults of whoever uses the blocks do not get this file's name."""
    size = _STREAMED_SAMPLES if longest == math.inf else _BLOCK_SAMPLES
    try:
        with ExitStack() as stack:
            file, content = _mapped(path, stack)
            headerless = headerless_format(path, content, reading)
            first, *later = [Part(0, len(content))] if headerless else parts_of(content)
            if isinstance(content, mmap.mmap):
                content.madvise(mmap.MADV_DONTNEED)  # the search for joined files may have loaded all of it
            header, decoded = decode(
                io.BytesIO(content[: first.stop]) if later else file, first, headerless, size, stack
            )
            _check_duration((header.frames or 0) / checked_rate(header.rate), longest)
            blocks = like_the_start(chain(decoded, _blocks_of(content, later, size)) if later else decoded, header)
            if channel := reading.channel:
                _check_channel(channel, header.channels)
                blocks = (only_channel(block, channel) for block in blocks)
            yield Header(
                header.rate, 1 if channel else header.channels, None if later else header.frames, header.subtype
            )
            frames = 0
            for block in filter(len, blocks):
                frames += len(block)
                _check_duration(frames / header.rate, longest, "over ")  # the header may not have said
                yield block
            if not frames:
                raise InputError("It holds no samples. Record or copy it again.")
    except (OSError, InputError) as error:
        raise _named(path, error) from None


def only_channel(block: np.ndarray, channel: int | None) -> np.ndarray:
    """(n, 1) from (n, channels), or all of them if none is chosen."""
    if not channel:
        return block
    _check_channel(channel, block.shape[1])
    return block[:, channel - 1 : channel]


def _check_channel(channel: int, channels: int) -> None:
    if channel > channels:
        raise InputError(f"It has no channel {channel}, only {channels}. Choose another.")


def _blocks_of(content: Content, parts: Iterable[Part], size: int) -> Iterator[Block]:
    for part in parts:
        with ExitStack() as stack:
            yield from decode(io.BytesIO(content[part.start : part.stop]), part, {}, size, stack)[1]


def like_the_start(blocks: Iterable[Block], header: Header) -> Iterator[np.ndarray]:
    """All blocks with the header's rate and number of channels."""
    for (rate, channels), alike in groupby(blocks, lambda block: (block.rate, block.samples.shape[1])):
        for block in _at_rate((each.samples for each in alike), checked_rate(rate), header.rate):
            yield block if channels == header.channels else block.mean(axis=1, keepdims=True).repeat(header.channels, 1)


def _at_rate(blocks: Iterable[np.ndarray], rate: int, target_rate: int) -> Iterator[np.ndarray]:
    if rate == target_rate:
        yield from blocks
        return
    import soxr

    stream = None
    for block in blocks:
        stream = stream or soxr.ResampleStream(rate, target_rate, block.shape[1], quality="HQ")
        yield stream.resample_chunk(np.ascontiguousarray(block))
    if stream:
        yield stream.resample_chunk(np.empty((0, block.shape[1]), np.float32), last=True)


def _joined(blocks: Iterable[np.ndarray]) -> np.ndarray:
    return some[0] if len(some := list(blocks)) == 1 else np.concatenate(some)


def _check_duration(seconds: float, longest: float, over: str = "") -> None:
    if seconds > longest:
        unit, name = (3600, "hours") if longest >= 3600 else (1, "s")
        length = f"{math.floor(10 * seconds / unit) / 10 if over else seconds / unit:.1f} {name}"
        raise InputError(f"It lasts {over}{length}, and the limit is {longest / unit:g} {name}. Cut it into parts.")


def headerless_format(path: Path, content: Content, reading: Reading) -> dict[str, Any]:
    """What soundfile must be told about `path`: nothing, if it has a header."""
    if (suffix := path.suffix.lower()) not in HEADERLESS_SUFFIXES or has_header(content[:32]):
        return {}
    coding = TELEPHONE_CODINGS.get(suffix) or reading.raw_coding
    rate = reading.raw_rate if suffix in (".raw", ".pcm") else TELEPHONE_RATE
    if not (rate := rate or (TELEPHONE_RATE if coding in TELEPHONE_CODINGS.values() else None)):
        raise InputError("It has no header to give its sample rate. Pass --raw-rate HZ, or set raw_rate in a recipe.")
    if coding in (None, "pcm16"):
        _check_16_bits(content, reading)
    subtype = RAW_SUBTYPES[coding or "pcm16"]
    endian = reading.byte_order if subtype in ("PCM_16", "FLOAT") else None
    return {"format": "RAW", "subtype": subtype, "channels": 1, "samplerate": rate, "endian": endian}


def _check_16_bits(content: Content, reading: Reading) -> None:
    """Sixteen-bit audio is far smoother in one byte order than in the other. Other codings are not."""
    start = content[: min(_PROBED_BYTES, len(content) // 2 * 2)]
    other = "little" if reading.byte_order == "big" else "big"
    given, swapped = _roughness(start, reading.byte_order), _roughness(start, other)
    if given > 2 * swapped:
        raise InputError(
            f"Its byte order seems to be {other}-endian, not {reading.byte_order}-endian. "
            f"Pass --byte-order {other}, or set byte_order={other} in a recipe."
        )
    if not reading.raw_coding and 1.5 * given > swapped:
        raise InputError(
            "It has no header, and does not seem to be 16-bit audio. Give its coding with --raw-coding, "
            f"or raw_coding in a recipe: {', '.join(RAW_SUBTYPES)}."
        )
    if len(content) % 2:
        raise InputError("It is truncated: 16-bit audio cannot have an odd number of bytes. Copy it again.")


def _roughness(content: bytes, byte_order: str) -> float:
    """The mean step between samples. In the wrong order the low byte leads, which makes loud white noise."""
    samples = np.frombuffer(content, ">i2" if byte_order == "big" else "<i2")
    if not (samples & 0xFF).any():  # 8-bit audio widened to 16 bits, which looks smoother still in the wrong order
        return 0.0
    return float(np.abs(np.diff(samples.astype(np.float32), prepend=samples[0])).mean())
