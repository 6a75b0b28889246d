import io
import json
import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
from corpora import encoded, write_clip
from support import RATE, with_pauses, with_stand_in_microphone

from subspace_asr.audio import reading

FIRST = with_pauses(0.4, "four", 0.1, "seven", 0.6)
TALK, LINES = np.r_[FIRST, with_pauses(0.4, "nine", 0.1)], "four seven\nnine\n"
LISTEN = [sys.executable, "-m", "subspace_asr", "listen", "english"]


def as_bytes(samples, rate=RATE, **options):
    soundfile.write(file := io.BytesIO(), soxr.resample(samples, RATE, rate), rate, **{"format": "RAW", **options})
    return file.getvalue()


class Trickle(io.RawIOBase):
    """A pipe that gives an odd number of bytes at a time."""

    def __init__(self, content):
        self._content = io.BytesIO(content)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self._content.readinto(memoryview(buffer)[:333])


@pytest.fixture
def piped(command, monkeypatch):
    def run(content, *options):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Trickle(content))))
        return command("listen", "english", "-", *options)

    return run


@pytest.mark.parametrize(
    "content, options",
    [
        (as_bytes(TALK, subtype="ULAW"), "--raw-coding mulaw"),
        (as_bytes(TALK, subtype="ALAW"), "--raw-coding alaw"),
        (as_bytes(TALK, subtype="GSM610"), "--raw-coding gsm"),
        (as_bytes(TALK, 16000, subtype="PCM_16"), "--raw-rate 16000"),
        (as_bytes(TALK, subtype="PCM_16", endian="big"), "--raw-rate 8000 --byte-order big"),
        (as_bytes(TALK, 48000, subtype="FLOAT"), "--raw-rate 48000 --raw-coding float32"),
        (as_bytes(TALK, format="WAV", subtype="ULAW"), ""),
        (as_bytes(TALK, format="WAV", subtype="PCM_24"), ""),
        (as_bytes(np.c_[TALK, -TALK], 44100, format="WAV"), ""),
        (as_bytes(np.c_[0 * TALK, TALK], format="WAV"), ""),
        (as_bytes(np.c_[TALK[::-1], TALK], format="WAV"), "--channel 2"),
        (as_bytes(TALK, format="FLAC"), ""),
        (encoded(io.BytesIO(), TALK, "libopus", "webm").getvalue(), ""),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_pipe_gives_a_line_for_each_utterance(piped, content, options):
    assert piped(content, *options.split())[:2] == (0, LINES)


@pytest.mark.parametrize(
    "content, options, cause",
    [
        (b"", "", "no samples"),
        (as_bytes(TALK, subtype="PCM_16"), "", "--raw-rate"),
        (as_bytes(TALK, subtype="ULAW"), "--raw-rate 8000", "--raw-coding"),
        (as_bytes(TALK, subtype="PCM_16", endian="big"), "--raw-rate 8000", "--byte-order big"),
        (as_bytes(np.c_[TALK, np.roll(TALK, 5000)], format="WAV"), "", "different talkers"),
        (as_bytes(TALK, format="WAV"), "--channel 2", "no channel 2"),
        (as_bytes(TALK, format="WAV"), "--pause 0", "pause must be"),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_a_bad_pipe_is_refused_with_its_cause(piped, content, options, cause):
    code, _, messages = piped(content, *options.split())
    assert code == 2 and cause in messages


def test_json_has_partial_results_and_times(command, tmp_path):
    code, output, _ = command("listen", "english", write_clip(tmp_path / "a.wav", TALK), "--json", "--numerals")
    found = [json.loads(line) for line in output.splitlines()]
    assert code == 0 and [each["text"] for each in found if each["final"]] == ["47", "9"]
    assert list(found[0]) == ["text", "final", "start", "end", "words"] and not found[0]["final"]
    assert found[-1]["words"][0]["start"] == found[-1]["start"] == pytest.approx(len(FIRST) / RATE + 0.4, abs=0.1)


def test_a_result_is_printed_at_once_and_ctrl_c_ends_an_idle_pipe():
    with subprocess.Popen([*LISTEN, "-"], stdin=-1, stdout=-1, stderr=-1, bufsize=0) as process:
        process.stdin.write(as_bytes(TALK, format="WAV")[: 44 + 2 * len(FIRST)])
        assert process.stdout.readline() == b"four seven\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130 and b"Traceback" not in process.stderr.read()


def test_it_ends_when_its_reader_does_though_nothing_more_is_said():
    with subprocess.Popen(
        [*LISTEN, "-", "--raw-coding", "mulaw"], stdin=-1, stdout=-1, stderr=-1, bufsize=0
    ) as process:
        process.stdin.write(as_bytes(FIRST, subtype="ULAW"))
        assert process.stdout.readline() == b"four seven\n"
        process.stdout.close()
        process.stdin.write(b"\xff" * 800)
        assert process.wait(30) == 0 and b"Traceback" not in process.stderr.read()


def test_the_microphone_through_a_stand_in_device(tmp_path):
    both = soxr.resample(np.c_[0 * TALK, TALK], RATE, 44100)
    environment = with_stand_in_microphone(write_clip(tmp_path / "room.wav", both, 44100))

    def listened(*options):
        return subprocess.run([*LISTEN, *options], env=environment, capture_output=True, text=True, timeout=100)

    heard, refused = listened("--device", "3", "--channel", "2"), listened("--device", "none such")
    assert (heard.returncode, heard.stdout) == (130, LINES) and "Traceback" not in heard.stderr
    assert refused.returncode == 2 and "--device" in refused.stderr


def test_the_microphone_names_its_extra(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    code, _, messages = command("listen", "english")
    assert code == 2 and "sounddevice" in messages


def test_a_network_transcribes_a_recording_of_any_length_in_blocks(command, tmp_path, monkeypatch):
    call = write_clip(tmp_path / "call.flac", soxr.resample(np.c_[TALK, np.roll(TALK, 5000)], RATE, 16000), 16000)
    held = command("transcribe", "english", call, "--json", "--nbest", 2)[:2]
    for name in "LONGEST_SECONDS", "_BLOCK_SAMPLES", "_STREAMED_SAMPLES", "LARGEST_BLOCK":
        monkeypatch.setattr(reading, name, 1 if name == "LONGEST_SECONDS" else 5000)
    assert command("transcribe", "english", call, "--json", "--nbest", 2)[:2] == held
    assert json.loads(held[1].splitlines()[0])["text"] == "four seven nine"
