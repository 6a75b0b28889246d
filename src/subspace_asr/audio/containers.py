"""What the bytes of an audio file say of its kind and its size.

Decoders pass over a missing end in silence, and most stop at the end of the first of several joined files.
"""

import re
import struct
from collections.abc import Callable, Iterator
from mmap import mmap
from typing import NamedTuple

from subspace_asr.base.errors import InputError

Content = bytes | mmap
TRUNCATED = "It is truncated: it holds less audio than its header promises. Copy or export it again."
HEAD_BYTES = 4096
_UNKNOWN_SIZE = 0x7F000000  # a program that writes to a pipe cannot know the size, and puts this or more
_ID3 = rb"ID3[\x02-\x04]\0.[\0-\x7f]{4}"
_MPEG_FRAME = rb"\xff[\xe2-\xe5\xf0-\xfd]"  # of MP3 or AAC, and not the start of JPEG or UTF-16
_LENGTH_TAG = re.compile(rb"\xff.{12,37}(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f].{4}(.{4})", re.DOTALL)
_CHUNK_OR_TAG = re.compile(rb"\0?(?:[ -~]{4}|ID3|TAG)")
_OTHER_AUDIO = re.compile(
    rb"#!AMR|FLV\x01|wvpk|MAC |ajkg|RIFF....AVI |Creative Voice|TTA1|\0\0\x01\xba|G@[\0\x11]|d\xa3[\x01-\x04]\0",
    re.DOTALL,
)
_PICTURE = re.compile(rb"....ftyp(?:hei|mif1|avi|crx)", re.DOTALL)


def _chunk_end(content: Content, at: int, layout: str, name: bytes, alignment: int = 2, counted: int = 0) -> int:
    """Where the chunk `name` ends, or 0 if it does not say. Sizes include `counted` bytes of their chunk's header."""
    header = struct.Struct(layout)
    while at + header.size <= len(content):
        found, size = header.unpack_from(content, at)
        end = at + header.size + max(0, size - counted)
        if found.startswith(name):
            return end if size > counted and (size < _UNKNOWN_SIZE or end <= len(content)) else 0
        at = end + -size % alignment
    return 0


def _number(content: Content, start: int, count: int) -> int:
    return int.from_bytes(content[start : start + count])


def _au_end(content: Content, start: int) -> int:
    size = _number(content, start + 8, 4)
    return start + _number(content, start + 4, 4) + size if size < _UNKNOWN_SIZE else 0


def _sphere_end(content: Content, start: int) -> int:
    head = content[start : start + 1024]
    sizes = re.findall(rb"(?:sample_count|channel_count|sample_n_bytes) -i (\d{1,12})", head)
    if len(sizes) != 3 or b"embedded" in head:
        return 0
    return start + 1024 + int(sizes[0]) * int(sizes[1]) * int(sizes[2])


def _ogg_end(content: Content, at: int) -> int:
    """The end of the last page before another stream begins. Android marks no page as the last."""
    begun = False
    while content[at : at + 4] == b"OggS":
        if (first := _number(content, at + 5, 1) & 2) and begun:
            break
        begun, segments = not first, _number(content, at + 26, 1)
        at += 27 + segments + sum(content[at + 27 : at + 27 + segments])
    return at


def _mp4_end(content: Content, start: int) -> int:
    at = start
    while (name := content[at + 4 : at + 8]).isalnum() and (name != b"ftyp" or at == start):
        size = _number(content, at, 4)
        if (size := _number(content, at + 8, 8) if size == 1 else size) < 8:
            return 0
        at += size
    return at


def _matroska_end(content: Content, at: int) -> int:
    """After the header and the segment. A size has as many leading zeros as further bytes, and all ones if unknown."""
    for _ in range(2):
        length = 9 - _number(content, at + 4, 1).bit_length()
        size = _number(content, at + 4, length) & (unknown := (1 << 7 * length) - 1)
        if size == unknown:
            return 0
        at += 4 + length + size
    return at


def _mp3_end(content: Content, at: int) -> int:
    """Only a Xing or Info tag in the first frame states a size."""
    while re.match(_ID3, header := content[at : at + 10], re.DOTALL):
        at += 10 + sum(byte << 7 * place for place, byte in enumerate(header[:5:-1]))
    tag = _LENGTH_TAG.match(content[at : at + 64])
    return at + int.from_bytes(tag[1]) - HEAD_BYTES // 8 if tag else 0  # some encoders count their tags in


class _Kind(NamedTuple):
    signature: re.Pattern[bytes]
    stated_end: Callable[[Content, int], int]
    compressed: bool


def _kind(signature: bytes, stated_end: Callable[[Content, int], int], compressed: bool = False) -> _Kind:
    return _Kind(re.compile(signature, re.DOTALL), stated_end, compressed)


_WAV = _kind(rb"RIFF....WAVE", lambda c, at: _chunk_end(c, at + 12, "<4sI", b"data"))
_FLAC = _kind(rb"fLaC[\0\x80]\0\0\x22", lambda c, at: 0)
_MP3 = _kind(_ID3 + b"|" + _MPEG_FRAME, _mp3_end, True)
_KINDS = (
    _WAV,
    _FLAC,
    _kind(rb"RIFX....WAVE", lambda c, at: _chunk_end(c, at + 12, ">4sI", b"data")),
    _kind(rb"RF64....WAVEds64", lambda c, at: at + int.from_bytes(c[at + 20 : at + 28], "little") % (1 << 62)),
    _kind(rb"riff.\x91\xcf\x11", lambda c, at: _chunk_end(c, at + 40, "<16sQ", b"data", 8, 24)),
    _kind(rb"FORM....AIF[FC]", lambda c, at: _chunk_end(c, at + 12, ">4sI", b"SSND")),
    _kind(rb"caff\0\x01\0\0", lambda c, at: _chunk_end(c, at + 8, ">4sQ", b"data", 1)),
    _kind(rb"\.snd\0\0", _au_end),
    _kind(rb"NIST_1A\n", _sphere_end),
    _kind(rb"OggS\0\x02\0{8}", _ogg_end, True),
    _kind(rb"\0\0\0.ftyp", _mp4_end, True),
    _kind(rb"\x1aE\xdf\xa3.{1,8}B\x86", _matroska_end, True),
    _kind(rb"0&\xb2u\x8ef\xcf\x11", lambda c, at: _chunk_end(c, at, "<16sQ", b"6&\xb2u", 1, 24), True),  # WMA
    _MP3,
)


def _kind_of(head: bytes) -> _Kind | None:
    return next((kind for kind in _KINDS if kind.signature.match(head)), None)


def looks_like_audio(head: bytes) -> bool:
    """Whether a file that starts so is audio, or video that may have some."""
    return bool(_kind_of(head) or _OTHER_AUDIO.match(head)) and not _PICTURE.match(head)


def has_header(head: bytes) -> bool:
    """Like `looks_like_audio`, but sure: bare samples can start as an MP3 frame does."""
    return looks_like_audio(head) and not re.match(_MPEG_FRAME, head)


class Part(NamedTuple):
    """One of the files that were joined into this one. Nearly always there is only one."""

    start: int
    stop: int
    compressed: bool = False  # FLAC does not count, since libsndfile reads it
    unfinished: bool = False  # a WAV whose recorder was stopped before it wrote the true size


def parts_of(content: Content, start: int = 0) -> Iterator[Part]:
    """Each part from `start` on. A truncated one is an InputError."""
    if not (kind := _kind_of(content[start : start + 32])):
        yield Part(start, len(content))
        return
    while start < len(content):
        if (end := kind.stated_end(content, start)) > len(content) + 1:  # a byte of padding may be missing
            raise InputError(TRUNCATED)
        alone = kind is _MP3 or (kind is _FLAC and content.find(b"fLaC", start + 1) < 0)  # faster than the pattern
        following = None if alone else kind.signature.search(content, max(end, start + 1))
        stop = following.start() if following else len(content)
        more = not end or (stop - end > HEAD_BYTES and not _CHUNK_OR_TAG.match(content[end : end + 5]))
        yield Part(start, stop, kind.compressed, kind is _WAV and more)
        start = stop
