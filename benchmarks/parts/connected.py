"""The run's robust model on fast connected digits, which flite synthesises."""

import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from msgspec import structs

from benchmarks.bench import Bench
from benchmarks.tables import section
from subspace_asr import Recognizer
from subspace_asr.audio.reading import read_mono
from subspace_asr.data.corpus import DIGITS
from subspace_asr.report.document import Table
from subspace_asr.scoring.alignment import count_errors, summed
from subspace_asr.simulation.noises import noises_of_sets
from subspace_asr.simulation.transforms import Signal, add_noise, standard_channel

_VOICES = "rms", "slt", "awb", "kal16"
_STRINGS, _SNR, _STRETCHES = 200, 10, (0.65, 1.0)
# The name of each, whether it rejects, and whether it slows fast speech.
_ROWS = ("robust", True, True), ("Without rejection", False, True), ("Nor slowing fast speech", False, False)


def tables(bench: Bench) -> Iterator[str]:
    if not shutil.which("flite"):
        yield "Connected speech is skipped. It needs flite, which Debian has."
        return
    strings = list(_strings(bench))
    robust, rows = Recognizer.load(bench.model("robust")), []
    for name, reject, slows in _ROWS:
        decoder = structs.replace(robust.system.decoder, slow_fast_speech=slows)
        recognizer = Recognizer.from_model(
            replace(robust.model, system=structs.replace(robust.system, decoder=decoder))
        )
        errors = [
            [count_errors(words, recognizer.transcribe(x, bench.rate, reject=reject).split()) for x in forms]
            for words, *forms in strings
        ]
        rows.append([name, *(f"{summed(column).accuracy:.1f}" for column in zip(*errors, strict=True))])
    counted = f"""Word accuracy in percent on synthetic speech: {len(strings)} strings of 2 to 7 digits in four voices
        of flite, at {_STRETCHES[0]} to {_STRETCHES[1]:g} times their usual length. The noise is set B's."""
    yield section("Connected speech", counted, Table(["System", "Clean", "Cut tight", f"{_SNR} dB"], rows))


def _strings(bench: Bench) -> Iterator[tuple]:
    """The words of each, and its samples: clean, without any pause around them, and in noise."""
    random, path = np.random.default_rng(0), bench.scratch / "flite.wav"
    noises = list(noises_of_sets(bench.data / "noise", "B", bench.rate, "test").values())
    for number in range(max(4, round(_STRINGS * bench.scale))):
        words = random.choice(DIGITS, random.integers(2, 8)).tolist()
        voice = ["-voice", _VOICES[number % len(_VOICES)], "--setf", f"duration_stretch={random.uniform(*_STRETCHES)}"]
        subprocess.run(["flite", *voice, "-t", " ".join(words), "-o", path], check=True)
        padded = np.pad(read_mono(path, bench.rate), bench.rate // 4)
        speech, channel = Signal(padded + random.normal(0, 3e-4, len(padded)), bench.rate), standard_channel(bench.rate)
        clean = speech.through(channel)
        loud = np.flatnonzero(np.abs(clean) > 0.04 * np.abs(clean).max())
        noisy = add_noise(noises[random.integers(len(noises))], _SNR, channel)(speech, random).samples
        yield words, clean, clean[loud[0] : loud[-1]], noisy
