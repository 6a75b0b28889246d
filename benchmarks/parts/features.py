"""MFCC and deltas from files, against Kaldi and python_speech_features."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.bench import Bench
from benchmarks.kaldi import kaldi_system
from benchmarks.machine import NO_KALDI, has_kaldi
from benchmarks.measuring import Side, ours, ready
from benchmarks.our_steps import extract
from benchmarks.tables import duration, section, speed_table
from subspace_asr.data.archives import write_features
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.recognition.model_file import Model
from subspace_asr.workflow.rules import as_json

_KALDI_DITHERS = {"Kaldi": 1, "Kaldi without dither": 0}  # the last one's archive stays, for later parts


def tables(bench: Bench) -> Iterator[str]:
    audio = bench.test
    paths = bench.model("baseline"), audio.folder, bench.scratch / "timed_features"
    settings = as_json(Model.load(paths[0]).system.features)
    options = "--data", audio.folder, "--settings", settings, "--rate", bench.rate, "--out", paths[2]
    sides = [
        Side("Ours", ready(extract, *paths)),
        Side("Our job, with Python's start", ours("stage", "features", *options)),
        Side("python_speech_features", ready(_library_features, *paths[1:])),
    ]
    if has_kaldi():
        kaldi = kaldi_system(bench, False)
        sides += [Side(name, kaldi.features_job(audio, dither)) for name, dither in _KALDI_DITHERS.items()]
    else:
        yield NO_KALDI
    counted = f"""From {len(audio.labels):,} WAV files ({duration(audio.seconds)}) to an archive of 39 features a frame.
        Kaldi adds dither by default, and the others have none."""
    yield section("Features", counted, speed_table(bench.timer(sides), audio.seconds, list(_KALDI_DITHERS)))


def _library_features(data: Path, out: Path) -> None:
    from python_speech_features import delta, mfcc

    def features(path: Path) -> np.ndarray:
        samples, rate = soundfile.read(path)
        statics = mfcc(samples, rate, nfilt=23, nfft=1 << (rate // 40).bit_length(), lowfreq=64, winfunc=np.hamming)
        deltas = delta(statics, 2)
        return np.hstack([statics, deltas, delta(deltas, 2)], dtype=np.float32)

    write_features(out, ((each.label.id, features(each.path)) for each in read_data_dir(data)))
