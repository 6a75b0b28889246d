import struct

import numpy as np
import pytest
import soundfile
from corpora import hiss, write_clip, write_headerless
from support import RATE, full_disk, snr_of

from subspace_asr import InputError
from subspace_asr.audio import reading, writing
from subspace_asr.audio.folders import audio_files
from subspace_asr.audio.reading import open_audio, read_audio, read_mono
from subspace_asr.audio.samples import Reading, to_mono
from subspace_asr.audio.writing import Header, write_audio, write_blocks

SAMPLES = hiss("any", 4)


def tone(rate):
    time = np.arange(2 * rate) / rate
    return 0.5 * np.sin(2 * np.pi * 440 * time) * np.sin(np.pi * time / 2) ** 2


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.wav", {"subtype": "PCM_24"}),
        ("a.wav", {"subtype": "PCM_32"}),
        ("a.wav", {"subtype": "FLOAT"}),
        ("a.wav", {"format": "NIST"}),
        ("a.08", {"format": "WAV"}),
        ("a.flac", {}),
        ("a.aiff", {}),
    ],
)
@pytest.mark.parametrize("channels", [1, 2])
def test_equal_samples_are_read_alike_from_any_container(tmp_path, name, options, channels):
    stored = SAMPLES if channels == 1 else np.column_stack([SAMPLES, SAMPLES])
    np.testing.assert_array_equal(read_mono(write_clip(tmp_path / name, stored, **options), RATE), SAMPLES)


@pytest.mark.parametrize(
    ("name", "subtype", "rate"),
    [
        ("a.wav", "PCM_U8", RATE),
        ("a.wav", "ULAW", RATE),
        ("a.wav", "PCM_16", 48000),
        ("a.ogg", "VORBIS", 48000),
        ("a.mp3", "MPEG_LAYER_III", 44100),
    ],
)
def test_lossy_codings_and_other_rates_give_the_same_sound(tmp_path, name, subtype, rate):
    assert snr_of(read_mono(write_clip(tmp_path / name, tone(rate), rate, subtype=subtype), RATE), tone(RATE)) > 25


@pytest.mark.parametrize("name", ["a.flac", "a.mp3", "a.ogg"])
def test_reading_in_blocks_changes_no_sample(tmp_path, monkeypatch, name):
    monkeypatch.setattr(reading, "_BLOCK_SAMPLES", 999)
    path = write_clip(tmp_path / name, SAMPLES, 44100)
    np.testing.assert_array_equal(read_mono(path, RATE), to_mono(*read_audio(path), RATE))


@pytest.mark.parametrize("suffix", ["wav", "aiff", "au", "w64", "caf", "sph", "flac", "ogg", "mp3"])
@pytest.mark.parametrize("read", [read_audio, lambda path: read_mono(path, RATE)])
def test_a_truncated_file_is_refused(tmp_path, suffix, read):
    write_audio(path := tmp_path / f"cut.{suffix}", SAMPLES, RATE)
    read(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=rf"cut\.{suffix}: It is truncated"):
        read(path)


@pytest.mark.parametrize("size", [0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_from_a_pipe_has_no_true_size_and_is_read(tmp_path, size):
    content = (path := write_clip(tmp_path / "a.wav", SAMPLES)).read_bytes()
    path.write_bytes(content[:40] + struct.pack("<I", size) + content[44:])
    np.testing.assert_array_equal(read_mono(path, RATE), SAMPLES)


ID3_TAG = b"ID3\x03\x00\x00\x00\x08\x00\x00" + bytes(1 << 17)


@pytest.mark.parametrize("tag", [b"", ID3_TAG], ids=["plain", "tagged"])
@pytest.mark.parametrize("cut", [0, 50])
def test_an_mp3_that_states_no_length_is_read_to_its_end(tmp_path, tag, cut):
    samples = np.concatenate([np.tile(SAMPLES, 8), np.zeros(88200), tone(44100)])  # its first frames are its largest
    soundfile.write(path := tmp_path / "a.mp3", samples, 44100, bitrate_mode="VARIABLE", compression_level=0)
    path.write_bytes(tag + (content := path.read_bytes()))
    whole = read_audio(path)[0]
    assert len(whole) == len(samples)
    path.write_bytes(tag + content[content.index(b"\xff\xfb", 4) : len(content) - cut])
    delay = 1105  # of the encoder and the decoder, which the lost first frame gave
    np.testing.assert_allclose(read_audio(path)[0][delay:][: len(whole) - 2000], whole[:-2000], atol=1e-6)
    with open_audio(path) as (header, _):  # and left unread
        assert header.rate == 44100


def test_a_flac_from_a_pipe_states_no_length_and_is_read(tmp_path):
    content = (path := write_clip(tmp_path / "a.flac", SAMPLES)).read_bytes()
    path.write_bytes(content[:22] + bytes(4) + content[26:])
    np.testing.assert_array_equal(read_audio(path)[0], SAMPLES)


@pytest.mark.parametrize("stated", [0, 8000])
def test_a_wav_whose_header_was_never_finished_is_read(tmp_path, stated):
    content = (path := write_clip(tmp_path / "a.wav", SAMPLES)).read_bytes()
    sizes = struct.pack("<I", 36 + stated), struct.pack("<I", stated)
    path.write_bytes(content[:4] + sizes[0] + content[8:40] + sizes[1] + content[44:])
    np.testing.assert_array_equal(read_audio(path)[0], SAMPLES)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "ULAW", "ALAW"])
def test_overshoot_is_clipped_and_does_not_wrap_around(tmp_path, subtype):
    write_audio(tmp_path / "a.wav", np.array([1, 1.5, -1, -1.5], np.float32), RATE, subtype)
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav")[0], [1, 1, -1, -1], atol=0.03)


def test_output_too_large_for_32_bit_sizes_becomes_rf64_or_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_MOST_BYTES", len(SAMPLES))
    write_audio(tmp_path / "a.wav", SAMPLES, RATE)
    assert soundfile.info(tmp_path / "a.wav").format == "RF64"
    np.testing.assert_array_equal(read_mono(tmp_path / "a.wav", RATE), SAMPLES)
    for name, frames in ("b.aiff", len(SAMPLES)), ("b.wav", None):
        with pytest.raises(InputError, match="more than 4 GB"):
            write_blocks(tmp_path / name, [SAMPLES], Header(RATE, 1, frames, None))
    assert [path.name for path in tmp_path.iterdir()] == ["a.wav"]


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "mp3"])
def test_a_disk_that_fills_at_the_very_end_leaves_no_file(tmp_path, suffix):
    write_audio(path := tmp_path / f"a.{suffix}", SAMPLES, RATE)
    size = path.stat().st_size
    path.unlink()
    with full_disk(size - 30), pytest.raises(InputError, match="cannot be written"):
        write_audio(path, SAMPLES, RATE)
    assert not list(tmp_path.iterdir())


SHORTEN = b"NIST_1A\n   1024\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n".ljust(2000)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", b"", "is empty"),
        ("a.08", b"", "is empty"),
        ("a.wav", b"hello, world\n" * 9, "Not readable as audio"),
        ("a.wav", SHORTEN, "truncated or damaged"),
        ("a.08", bytes(801), "truncated.*odd number"),
        ("a.raw", bytes(800), "--raw-rate"),
    ],
    ids=range(6),
)
def test_what_is_not_audio_is_refused_with_its_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read_mono(tmp_path / name, RATE)


def test_nan_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.wav: .*NaN"):
        read_mono(write_clip(tmp_path / "a.wav", np.array([0, np.nan]), subtype="FLOAT"), RATE)


def test_headerless_audio_is_big_endian_unless_the_user_says_otherwise(tmp_path):
    big, little = write_headerless(tmp_path / "b.08", SAMPLES), write_headerless(tmp_path / "l.08", SAMPLES, "<")
    np.testing.assert_array_equal(read_mono(big, RATE), SAMPLES)
    np.testing.assert_array_equal(read_mono(little, RATE, Reading(byte_order="little")), SAMPLES)
    with pytest.raises(InputError, match=r"byte order.*byte_order=little"):
        read_mono(little, RATE)
    write_audio(tmp_path / "a.raw", SAMPLES, 16000)
    assert (tmp_path / "a.raw").read_bytes() == big.read_bytes()
    assert read_audio(tmp_path / "a.raw", Reading(raw_rate=16000))[1] == 16000


def test_widened_8_bit_audio_is_not_taken_for_byte_swapped(tmp_path):
    coarse = np.round(128 * SAMPLES) / 128
    np.testing.assert_array_equal(read_mono(write_headerless(tmp_path / "a.08", coarse), RATE), coarse)


def test_a_recording_past_the_limit_is_refused_from_its_header(tmp_path):
    with (path := tmp_path / "long.08").open("wb") as file:
        file.truncate(7 * 3600 * RATE * 2)  # sparse
    with pytest.raises(InputError, match=r"7\.0 hours, and the limit is 6"):
        read_mono(path, RATE)


def test_linked_folders_are_searched_but_loops_and_hidden_files_are_not(tmp_path):
    for name in "elsewhere/a.wav", "top/.b.wav", "top/.cache/c.wav":
        write_clip(tmp_path / name)
    (tmp_path / "top" / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "top" / "loop").symlink_to(tmp_path / "top")
    assert audio_files(tmp_path / "top") == [tmp_path / "top" / "link" / "a.wav"]
