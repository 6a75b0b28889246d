"""Single words and short phrases in synthetic voices, since nearly all the real single words are digits.

It needs the programs espeak-ng and flite, and the extra `english`.
"""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from subspace_asr.audio.reading import read_mono
from subspace_asr.audio.samples import TELEPHONE_RATE, to_mono
from subspace_asr.audio.writing import write_audio
from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import in_parallel
from subspace_asr.base.seeding import random_for
from subspace_asr.data.corpus import DIGITS
from subspace_asr.data.data_dir import read_data_dir, write_data_dir
from subspace_asr.data.utterances import Label, Utterance, word_counts
from subspace_asr.search.dictionary import Dictionary

Voice = Callable[[str, np.random.Generator], np.ndarray]
PIPER = {"en_US/ljspeech/medium": 1200, "en_US/john/medium": 1200, "en_GB/cori/high": 300}  # with their utterances
FLITE = dict.fromkeys(("awb", "kal16", "rms", "slt"), 500)
ESPEAK = dict.fromkeys(
    ("m1", "m2", "m3", "m5", "m6", "m8", "f1", "f3", "f5", "klatt", "klatt3", "Annie", "belinda", "linda", "steph"), 50
)
ACCENTS = "en-us", "en-us", "en-gb", "en-us-nyc", "en-029"
DIGIT_SHARE, PHRASE_SHARE = 0.08, 0.2
PADDING = 1600  # samples


def run(text: Path, unheard: Path, seed: int, out: Path) -> None:
    """Write the data directory `out`, with words of the one in `text` that sound like none of the one in `unheard`."""
    if missing := [name for name in ("espeak-ng", "flite") if not shutil.which(name)]:
        raise InputError(f"The recipe english needs {' and '.join(missing)}. On Debian: apt install espeak-ng flite")
    words, weights = vocabulary(text, unheard)

    def speak(job: tuple[str, Callable[[], Voice], int]) -> list[Utterance]:
        name, load, count = job
        voice, path, takes, utterances, at = load(), out / f"{name}.flac", [], [], 0
        for number in range(count):
            random = random_for(seed, "synthetic", name, number)
            if (draw := random.random()) < DIGIT_SHARE:
                said = random.choice([*DIGITS, "oh", "oh"], random.integers(1, 5)).tolist()
            else:
                said = random.choice(words, 1 + (draw < DIGIT_SHARE + PHRASE_SHARE), p=weights).tolist()
            take = np.pad(voice(" ".join(said) + str(random.choice(list("...!?"))), random), PADDING)
            takes.append(0.4 * (take / np.abs(take).max() + random.normal(0, 5e-4, len(take))))
            segment = at / TELEPHONE_RATE, (at := at + len(take)) / TELEPHONE_RATE
            utterances.append(Utterance(Label(f"{name}-{number:04d}", name, tuple(said)), path, segment))
        write_audio(path, np.concatenate(takes), TELEPHONE_RATE)
        return utterances

    voices = [
        *((f"piper_{path.split('/')[1]}", partial(piper, path), count) for path, count in PIPER.items()),
        *((f"flite_{name}", partial(flite, name), count) for name, count in FLITE.items()),
        *((f"espeak_{name.lower()}", partial(espeak, name), count) for name, count in ESPEAK.items()),
    ]
    out.mkdir(parents=True, exist_ok=True)
    write_data_dir(out, list(chain(*in_parallel(speak, voices))))


def vocabulary(text: Path, unheard: Path) -> tuple[list[str], np.ndarray]:
    """Words with one pronunciation, and their probabilities: short and common ones are likelier, as commands are."""
    counts, dictionary = word_counts(read_data_dir(text)), Dictionary()
    avoided = {each for own in dictionary.found(word_counts(read_data_dir(unheard))).values() for each in own}
    phones = {word: own[0] for word, own in dictionary.found(counts).items() if not own[1:] and own[0] not in avoided}
    words = sorted(word for word in phones if word.isalpha() and counts[word] > 1)
    weights = np.array([min(counts[word], 30) ** 0.5 / len(phones[word]) ** 2 for word in words])
    return words, weights / weights.sum()


def piper(path: str) -> Voice:
    try:
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from piper import PiperConfig, PiperVoice, SynthesisConfig
    except ImportError:
        raise InputError('The recipe english needs its extra. In a checkout: pip install ".[english]"') from None
    name, options = f"en/{path}/{path.replace('/', '-')}.onnx", onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model, config = (hf_hub_download("rhasspy/piper-voices", name + suffix) for suffix in ("", ".json"))
    voice = PiperVoice(
        onnxruntime.InferenceSession(model, options), PiperConfig.from_dict(json.loads(Path(config).read_bytes()))
    )

    def say(text: str, random: np.random.Generator) -> np.ndarray:
        chunks = voice.synthesize(text, SynthesisConfig(length_scale=random.uniform(0.95, 1.35)))
        return to_mono(
            np.concatenate([each.audio_float_array for each in chunks]), voice.config.sample_rate, TELEPHONE_RATE
        )

    return say


def flite(name: str) -> Voice:
    return lambda text, random: _spoken(
        "flite", "-voice", name, "--setf", f"duration_stretch={random.uniform(0.85, 1.3)}", "-t", text, "-o"
    )


def espeak(name: str) -> Voice:
    def say(text: str, random: np.random.Generator) -> np.ndarray:
        speed, pitch = map(str, random.integers((130, 30), (190, 70)))
        return _spoken("espeak-ng", text, "-v", f"{random.choice(ACCENTS)}+{name}", "-s", speed, "-p", pitch, "-w")

    return say


def _spoken(*command: str) -> np.ndarray:
    """The samples of a program whose last argument is the file to write."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([*command, path := Path(scratch, "take.wav")], check=True)
        return read_mono(path, TELEPHONE_RATE)
