"""Small corpora in the forms that users bring."""

from collections import Counter

import av
import numpy as np
import soundfile
from support import RATE, demo_clips


def hiss(name, seconds=1.0, rate=RATE):
    """Low-pass noise on 16-bit steps, different for each name."""
    white = np.random.default_rng(list(str(name).encode())).normal(0, 300, round(seconds * rate))
    return np.round(np.convolve(white, np.ones(8), "same")) / 32768


def write_clip(path, samples=None, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, hiss(path) if samples is None else samples, rate, **options)
    return path


def write_headerless(path, samples, order=">"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(np.round(32768 * samples).astype(f"{order}i2").tobytes())
    return path


def write_tables(folder, **tables):
    """A Kaldi data directory; `wav` is wav.scp."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in tables.items():
        (folder / {"wav": "wav.scp"}.get(name, name)).write_bytes(text.encode())
    return folder


def spoken(words, speakers, takes=3, split="train"):
    """(speaker, word, take, samples) from the demo's voices."""
    names, seen = sorted({label.speaker for label, _ in demo_clips(split)})[:speakers], Counter()
    for label, samples in demo_clips(split):
        key = label.speaker, label.words[0]
        if label.speaker in names and key[1] in words and seen[key] < takes:
            seen[key] += 1
            yield *key, seen[key], samples


def write_aurora2(top, speech=hiss, order=">", rename=str):
    """A tree in Aurora2's layout, with all its folders. `speech` gives the samples for a file's relative path."""
    multi = [f"train/multi/{name}" for name in _aurora2_folders(4, (20, 15, 10, 5))]
    tests = [
        f"test{letter}/{name}"
        for letter, noises in {"a": 4, "b": 4, "c": 2}.items()
        for name in _aurora2_folders(noises, (20, 15, 10, 5, 0, -5))
    ]
    names = [f"train/clean/{speaker}_{digits}A.08" for speaker in ("FAC", "MAE") for digits in ("3Z", "Z3O", "O")]
    names += [f"{folder}/{speaker}_3ZOB.08" for folder in multi for speaker in ("FAC", "MAE")]
    for name in *names, *(f"{folder}/FAK_3ZOA.08" for folder in tests):
        path, samples = top / rename(f"speechdata/{name}"), speech(name)
        write_clip(path, samples) if path.suffix == ".wav" else write_headerless(path, samples, order)
    return top


def _aurora2_folders(noises, snrs):
    return [name for k in range(1, noises + 1) for name in (f"clean{k}", *(f"N{k}_SNR{snr}" for snr in snrs))]


def encoded(path, samples, codec, container=None, rate=16000, options=None):
    """`samples` at `RATE`, written by FFmpeg. `path` may be a stream."""
    with av.open(path, "w", container, options=options) as file:
        stream = file.add_stream(codec, rate=rate, layout="mono", bit_rate=64000)
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], format="flt", layout="mono")
        frame.rate, frame.pts = RATE, 0
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def write_words(folder, words=("one", "two"), speakers=1, change=lambda samples: samples):
    """Word folders, with a subfolder a speaker."""
    for speaker, word, take, samples in spoken(words, speakers):
        write_clip(folder / word / speaker / f"{take}.wav", change(samples))
    return folder
