"""The DTW baselines against plain librosa loops, and the speed of the other classifiers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.bench import Bench
from benchmarks.inputs import enrolled_speakers
from benchmarks.measuring import Side, Work
from benchmarks.tables import section, speed_table
from subspace_asr.data.loading import load_audio
from subspace_asr.data.utterances import Utterance
from subspace_asr.templates.cepstral import LIFTER
from subspace_asr.templates.classifier import Classifier
from subspace_asr.templates.frames import CEPSTRAL_FRAME, FFT_SIZE, HOP, RATE
from subspace_asr.templates.settings import BEST_METHOD

_SPEAKERS, _CEPSTRA = 3, 12
Clips = list[tuple[str, np.ndarray]]


class Speaker(NamedTuple):
    """Words and their samples."""

    templates: Clips  # one a word
    tests: Clips


def tables(bench: Bench) -> Iterator[str]:
    eligible = enrolled_speakers(bench)[: max(1, round(_SPEAKERS * bench.scale))]
    speakers = [
        Speaker(_clips([own[0] for own in takes.values()]), _clips([x for own in takes.values() for x in own[1:]]))
        for takes in eligible
    ]
    if not (tests := [clip for speaker in speakers for clip in speaker.tests]):
        yield "DTW is skipped, since no speaker of this run says each word twice."
        return

    def judge(found: list[str]) -> str:
        return f"{100 * np.mean([word == said for word, (said, _) in zip(found, tests, strict=True)]):.1f}"

    def ours(method: str, reject: bool = False) -> Side:
        return Side(method + ", with rejection" * reject, partial(_ours, speakers, method, reject), judge)

    counted = f"""From samples to the nearest of {len(speakers[0].templates)} ready templates, for {len(tests)} clean
        clips. Ours also find each word's ends."""
    looped = " The loop takes cepstra from librosa once a clip, and calls its `dtw` once a template, without a path."
    comparisons = {
        "DTW on MFCC": [ours("mfcc_dtw"), Side("librosa", partial(_librosa, speakers, _mfcc, _euclidean), judge)],
        "DTW on LPCC": [ours("lpcc_dtw"), Side("librosa", partial(_librosa, speakers, _lpcc, _projection), judge)],
        "The other classifiers": [*map(ours, ("projection2", "matched", BEST_METHOD)), ours(BEST_METHOD, True)],
    }
    for title, sides in comparisons.items():
        table = speed_table(bench.timer(sides), sum(len(x) for _, x in tests) / RATE, ["librosa"], "Accuracy")
        yield section(title, counted + looped * title.startswith("DTW"), table)


def _clips(takes: list[Utterance]) -> Clips:
    return [(label.words[0], samples) for label, samples in load_audio(takes, RATE)]


def _ours(speakers: list[Speaker], method: str, reject: bool) -> Work:
    enrolled = [Classifier.enroll([(*clip, RATE) for clip in speaker.templates], method) for speaker in speakers]
    return lambda: [
        c.classify(x, RATE, reject=reject) for c, own in zip(enrolled, speakers, strict=True) for _, x in own.tests
    ]


def _librosa(speakers: list[Speaker], cepstra: Callable, costs: Callable) -> Work:
    from librosa.sequence import dtw

    def nearest(clip: np.ndarray, templates: Clips) -> str:
        totals = [(dtw(C=costs(clip, template), backtrack=False), word) for word, template in templates]
        return min((total[-1, -1] / sum(total.shape), word) for total, word in totals)[1]

    enrolled = [[(word, cepstra(x)) for word, x in speaker.templates] for speaker in speakers]
    nearest(enrolled[0][0][1], enrolled[0])  # compiles librosa's kernel
    return lambda: [
        nearest(cepstra(x), t) for t, speaker in zip(enrolled, speakers, strict=True) for _, x in speaker.tests
    ]


def _mfcc(samples: np.ndarray) -> np.ndarray:
    from librosa.feature import mfcc

    frames: dict = {"n_fft": FFT_SIZE, "win_length": CEPSTRAL_FRAME, "hop_length": HOP, "window": "hamming"}
    return mfcc(y=samples, sr=RATE, n_mfcc=_CEPSTRA + 1, n_mels=23, fmin=64, **frames)[1:].T * LIFTER


def _lpcc(samples: np.ndarray) -> np.ndarray:
    import librosa

    frames = librosa.util.frame(samples, frame_length=CEPSTRAL_FRAME, hop_length=HOP, axis=0)
    polynomials = librosa.lpc(frames * np.hamming(CEPSTRAL_FRAME), order=_CEPSTRA)
    return -2 * np.fft.irfft(np.log(np.abs(np.fft.rfft(polynomials, 128))))[:, 1 : _CEPSTRA + 1] * LIFTER


def _euclidean(clip: np.ndarray, template: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    return cdist(clip, template)


def _projection(clip: np.ndarray, template: np.ndarray) -> np.ndarray:
    return np.linalg.norm(clip, axis=1)[:, None] - clip @ template.T / (np.linalg.norm(template, axis=1) + 1e-12)
