"""What phones, browsers, recorders and `cat` make."""

import io
import os
import struct
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from corpora import encoded, hiss, write_clip
from support import RATE, snr_of, speech

from subspace_asr import InputError
from subspace_asr.audio.folders import audio_files
from subspace_asr.audio.reading import read_audio, read_mono
from subspace_asr.audio.samples import Reading

X = 0.5 * speech()
FORMS = {
    "a.m4a": ("aac", None, 16000, {"movflags": "faststart"}),
    "b.m4a": ("aac",),
    "a.mp4": ("aac", None, 44100, {"movflags": "frag_keyframe+empty_moov"}),
    "a.mov": ("pcm_s16le",),
    "a.webm": ("libopus", None, 48000),
    "webm.wav": ("libopus", "webm", 48000),
    "a.mkv": ("flac",),
    "a.wma": ("wmav2", None, 22050),
    "mp3.wav": ("mp3",),
    "g722.wav": ("g722",),
    "alac.caf": ("alac",),
    "flac.ogg": ("flac",),
    "a.opus": ("libopus", None, 48000),
    "a.mp3": ("mp3",),
    "a.aac": ("aac",),
}


def assert_holds(samples, times=1):
    """Codecs add a delay, and some padding."""
    assert abs(len(samples) / times - len(X)) < 0.2 * RATE
    last = samples[-len(X) - RATE // 4 :]
    assert np.correlate(np.pad(last, RATE // 4), X).max() > 0.8 * np.sum(X**2)


@pytest.mark.parametrize("name", FORMS)
def test_compressed_audio_is_read_whole_also_when_joined_and_refused_when_cut(tmp_path, name):
    content = (path := encoded(tmp_path / name, X, *FORMS[name])).read_bytes()
    assert_holds(read_mono(path, RATE))
    path.write_bytes(2 * content)
    assert_holds(read_mono(path, RATE), 2)
    if name != "a.aac":  # which states no length
        path.write_bytes(content[: len(content) * 3 // 4])
        with pytest.raises(InputError, match="truncated"):
            read_mono(path, RATE)


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3", "aiff"])
def test_joined_files_may_differ_in_rate_and_channels(tmp_path, suffix):
    first = write_clip(tmp_path / f"a.{suffix}", np.repeat(X, 2), 2 * RATE).read_bytes()
    (path := tmp_path / f"a.{suffix}").write_bytes(first + write_clip(path, np.column_stack([X, X])).read_bytes())
    assert_holds(read_mono(path, RATE), 2)


def ogg_checksum(page):
    total = 0
    for byte in page:
        total ^= byte << 24
        for _ in range(8):
            total = (total << 1) ^ 0x104C11DB7 * (total >> 31)
    return total


def test_a_complete_ogg_needs_no_mark_of_its_end_and_may_have_a_tag(tmp_path):
    content = (path := write_clip(tmp_path / "a.ogg", X)).read_bytes()
    last = bytearray(content[(start := content.rindex(b"OggS")) :])
    last[5], last[22:26] = last[5] & ~4, bytes(4)
    last[22:26] = struct.pack("<I", ogg_checksum(last))
    for changed in content[:start] + last, content + b"TAG" + bytes(125):
        path.write_bytes(changed)
        assert_holds(read_mono(path, RATE))


def test_opus_keeps_the_rate_at_which_it_was_recorded(tmp_path):
    samples, rate = read_audio(write_clip(tmp_path / "a.ogg", X, subtype="OPUS"))
    assert (rate, len(samples)) == (RATE, len(X))


def test_shorten_sphere_is_read(tmp_path):
    def rice(value, bits):
        return "0" * (value >> bits) + "1" + (format(value % 2**bits, f"0{bits}b") if bits else "")

    def number(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    samples = np.round(32768 * X[: 256 * 40]).astype(int).tolist()
    bits = "".join(map(number, [5, 1, 256, 0, 0, 0]))  # 16-bit little-endian, one channel, blocks of 256
    for start in range(0, len(samples), 256):
        bits += (
            rice(0, 2) + rice(10, 3) + "".join(rice(2 * x if x >= 0 else ~(2 * x), 11) for x in samples[start:][:256])
        )
    bits += rice(4, 2)
    bits += "0" * (-len(bits) % 32)
    fields = f"sample_count -i {len(samples)}\nsample_rate -i 8000\nchannel_count -i 1\nsample_n_bytes -i 2\n"
    header = f"NIST_1A\n   1024\n{fields}sample_byte_format -s2 01\nsample_coding -s26 pcm,embedded-shorten-v2.00\n"
    content = f"{header}end_head\n".encode().ljust(1024) + b"ajkg\2" + int(bits, 2).to_bytes(len(bits) // 8)
    (tmp_path / "a.sph").write_bytes(content)
    np.testing.assert_array_equal(32768 * read_mono(tmp_path / "a.sph", RATE), samples)


def test_a_playlist_opens_no_other_file(tmp_path):
    write_clip(tmp_path / "other.wav")
    (tmp_path / "list.wav").write_text(f"ffconcat version 1.0\nfile other.wav\nfile {tmp_path}/other.wav\n")
    with pytest.raises(InputError, match="Not readable"):
        read_mono(tmp_path / "list.wav", RATE)


@pytest.mark.parametrize(
    ("suffix", "coding", "subtype"), [("ul", "mulaw", "ULAW"), ("al", "alaw", "ALAW"), ("gsm", "gsm", "GSM610")]
)
def test_telephone_codings_are_known_by_their_suffix_or_a_setting(tmp_path, suffix, coding, subtype):
    path = write_clip(tmp_path / f"a.{suffix}", X, format="RAW", subtype=subtype)
    assert snr_of(read_mono(path, RATE)[: len(X)], X) > 5
    raw = path.rename(tmp_path / "a.raw")
    assert snr_of(read_mono(raw, RATE, Reading(raw_coding=coding))[: len(X)], X) > 5
    with pytest.raises(InputError, match="--raw-coding"):
        read_mono(raw, RATE, Reading(raw_rate=RATE))


def test_the_files_of_a_folder_are_known_by_their_content(tmp_path):
    for name in "a.weba", "b.unusual", "blob":
        encoded(tmp_path / name, X, "libopus", "webm", 48000)
    for name, content in {
        "a.txt": "notes".encode("utf-16"),
        "a.jpg": b"\xff\xd8\xff\xe0",
        "a.heic": b"\0\0\0\x18ftypheic",
    }.items():
        (tmp_path / name).write_bytes(content)
    os.mkfifo(tmp_path / "pipe")
    assert [path.name for path in audio_files(tmp_path)] == ["a.weba", "b.unusual", "blob"]


def test_a_named_pipe_in_a_folder_is_refused(tmp_path, command, model_file):
    os.mkfifo(tmp_path / "x.wav")
    code, _, messages = command("transcribe", model_file, tmp_path)
    assert (code, "x.wav: It is a pipe" in messages) == (2, True)


class Unseekable(io.BytesIO):
    def seekable(self):
        return False

    def seek(self, *_):
        raise io.UnsupportedOperation


@pytest.mark.parametrize(
    ("container", "codec"),
    [("wav", "pcm_s16le"), ("aiff", "pcm_s16be"), ("au", "pcm_s16be"), ("w64", "pcm_s16le"), ("caf", "pcm_s16le"),
     ("flac", "flac"), ("ogg", "flac"), ("mp3", "mp3"), ("matroska", "flac"), ("adts", "aac"), ("asf", "wmav2")],
)  # fmt: skip
def test_standard_input_takes_what_ffmpeg_streams(container, codec, command, model_file, recognizer, monkeypatch):
    content = encoded(Unseekable(), X, codec, container, 22050).getvalue()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert command("transcribe", model_file, "-")[:2] == (0, f"-\t{recognizer.transcribe(X, RATE)}\n")


def test_enhance_reads_standard_input(tmp_path):
    content = write_clip(tmp_path / "a.flac", hiss(1)).read_bytes()
    subprocess.run(
        [sys.executable, "-m", "subspace_asr", "enhance", "-", tmp_path / "b.wav"], input=content, check=True
    )
    assert soundfile.info(tmp_path / "b.wav").frames == RATE


@pytest.mark.parametrize(
    "arguments", [("classify", "templates-1.npz"), ("transcribe", "model-1.npz", "--length", 4), ("enroll",)]
)
def test_hours_of_audio_are_refused_from_the_header(tmp_path, command, request, arguments):
    content = (path := write_clip(tmp_path / "go" / "a.flac", X)).read_bytes()
    path.write_bytes(content[:22] + struct.pack(">I", 5 * 3600 * RATE) + content[26:])  # to decode it would fail
    stored = request.config.rootpath / "tests" / "stored"
    rest = (stored / arguments[1], path, *arguments[2:]) if arguments[1:] else (tmp_path, tmp_path / "t.npz")
    code, _, messages = command(arguments[0], *rest)
    assert (code, "It lasts 18000.0 s, and the limit is" in messages) == (2, True)
