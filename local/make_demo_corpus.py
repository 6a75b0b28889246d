"""Make the demo corpus: the eleven digit words in synthetic voices. It needs Debian's espeak-ng and flite.

python local/make_demo_corpus.py recipes/demo/corpus
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from subspace_asr.audio.activity import word_bounds
from subspace_asr.audio.reading import read_mono
from subspace_asr.audio.writing import write_audio
from subspace_asr.base.seeding import random_for
from subspace_asr.data.corpus import DIGITS
from subspace_asr.data.data_dir import write_data_dir
from subspace_asr.data.tables import read_table, write_table
from subspace_asr.data.utterances import Label, Utterance

RATE, TAKES, WORDS = 8000, 3, (*DIGITS, "oh")
PADDING = 400  # samples of background on each side of a word
ACCENTS = "en-us", "en-gb", "en-gb-x-rp", "en-us-nyc", "en-029", "en-gb-x-gbclan"
FLITE_VOICES = "awb", "kal16", "rms", "slt"
VOICES = {
    "train": "awb kal16 slt m1 m2 m3 m5 m6 m8 f1 f3 f5 klatt klatt3 klatt4 Alex Andy Annie aunty belinda boris david "
    "ed edward grandpa john linda max klatt2 paul steph",
    "dev": "m7 f4 michel",
    "test": "rms m4 f2",
}


def speak(word: str, voice: str, accent: str, random: np.random.Generator, scratch: Path) -> np.ndarray:
    """One take, with a tempo, pitch and level of its own, on a quiet background."""
    tempo, pitch = random.uniform(0.85, 1.15), random.integers(35, 65)
    if voice in FLITE_VOICES:
        command = ["flite", "-voice", voice, "--setf", f"duration_stretch={1 / tempo}", "-t", word, "-o", str(scratch)]
    else:
        speed = str(round(165 * tempo))
        command = ["espeak-ng", "-v", f"{accent}+{voice}", "-s", speed, "-p", str(pitch), "-w", str(scratch), word]
    subprocess.run(command, check=True)
    samples = read_mono(scratch, RATE)
    take = np.pad(samples[word_bounds(samples, RATE)], PADDING) / np.abs(samples).max()
    return random.uniform(0.25, 0.5) * (take + random.normal(0, 1e-3, len(take)))


def make_split(folder: Path, voices: list[str], scratch: Path) -> None:
    """A data directory with one Ogg file a voice."""
    utterances = []
    for number, voice in enumerate(voices):
        speaker, takes, position = f"{voice.lower()}_voice", [], 0
        path = folder / f"{speaker}.ogg"
        for word in WORDS:
            for take in range(TAKES):
                label = Label(f"{speaker}-{word}-{take}", speaker, (word,))
                takes.append(speak(word, voice, ACCENTS[number % len(ACCENTS)], random_for(0, label.id), scratch))
                utterances.append(Utterance(label, path, (position / RATE, (position + len(takes[-1])) / RATE)))
                position += len(takes[-1])
        write_audio(path, np.concatenate(takes), RATE)
    write_data_dir(folder, utterances)
    write_table(folder / "wav.scp", {key: Path(path).name for key, path in read_table(folder / "wav.scp").items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    with tempfile.TemporaryDirectory() as scratch:
        for split, voices in VOICES.items():
            make_split(out / split, voices.split(), Path(scratch, "take.wav"))


if __name__ == "__main__":
    main()
