"""The small and the large inputs of the commands. Each is written when it is first asked for."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from pocketsphinx import Config

from benchmarks.bench import HOUR, AudioSet, Bench
from subspace_asr import Classifier
from subspace_asr.audio.samples import to_mono
from subspace_asr.data.corpus import read_corpus
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.data.utterances import Label, by_speaker
from subspace_asr.simulation.conditions import read_copies
from subspace_asr.templates.experiment import Takes, eligible_speakers

HIGH_RATE = 48000
_CLIPS, _TAKES = 200, 10
Audio = list[tuple[Label, np.ndarray]]


@cache
def few_clips(bench: Bench, rate: int) -> AudioSet:
    """Some hundred clips of one word and one second."""
    return bench.written(f"clips{rate}", [(label, to_mono(x, bench.rate, rate)) for label, x in _clips(bench)], rate)


@cache
def many_clips(bench: Bench) -> AudioSet:
    """Those clips again and again, for an hour."""
    return bench.written("many", _repeated(_clips(bench), round(HOUR * bench.scale)))


@cache
def templates(bench: Bench) -> Path:
    """One of those clips for each word, enrolled."""
    takes, path = {label.words[0]: x for label, x in _clips(bench)}, bench.scratch / "templates.npz"
    Classifier.enroll((word, x, bench.rate) for word, x in takes.items()).save(path)
    return path


@cache
def long_recording(bench: Bench, rate: int) -> AudioSet:
    """An hour of test strings in one file."""
    source = bench.data / "test_mixed"
    strings, copies = list(load_audio(bench.sample(source, HOUR), bench.rate)), read_copies(source)
    strings.sort(key=lambda string: str(copies[string[0].id].condition))  # so that a noise lasts for a while
    label = Label("hour", "hour", tuple(word for label, _ in strings for word in label.words))
    samples = np.concatenate([x for _, x in strings])
    return bench.written(f"hour{rate}", [(label, to_mono(samples, bench.rate, rate))], rate)


@cache
def training_strings(bench: Bench) -> AudioSet:
    """An hour of clean training strings, some of them twice if the run has less."""
    strings = list(load_audio(bench.sample(bench.data / "train_clean", HOUR), bench.rate))
    seconds = sum(len(x) for _, x in strings) / bench.rate
    return bench.written("strings", _repeated(strings, round(len(strings) * HOUR * bench.scale / seconds)))


def sphinx_dictionary(words: Collection[str], path: Path) -> Path:
    """pocketsphinx's own, cut down to `words`, which shortens its start."""
    lines = Path(Config()["dict"]).read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if line.split()[0].partition("(")[0] in words))
    return path


def enrolled_speakers(bench: Bench, scored: str = "test") -> list[Takes]:
    """The takes of each speaker who says every word at least twice."""
    return list(eligible_speakers(read_corpus(bench.data / "corpus"), scored, _TAKES).values())


@cache
def _clips(bench: Bench) -> Audio:
    """Training clips, of one speaker if one has enough, cut or filled with quiet noise to one second."""
    utterances, random = read_data_dir(bench.data / "corpus" / "train"), np.random.default_rng(0)
    count = max(30, round(_CLIPS * bench.scale))
    most = max(by_speaker(utterances), key=len)  # templates are for their own speaker
    utterances, clips = most if len(most) >= count else utterances, []
    for label, samples in load_audio([utterances[n] for n in random.permutation(len(utterances))[:count]], bench.rate):
        missing = max(0, bench.rate - len(samples))
        before, after = np.split(random.normal(0, 1e-4, missing).astype(np.float32), [missing // 2])
        clips.append((label, np.concatenate([before, samples[: bench.rate], after])))
    return clips


def _repeated(audio: Audio, count: int) -> Audio:
    return [(replace(label, id=f"{label.id}-{n}"), x) for n, (label, x) in enumerate(islice(cycle(audio), count))]
