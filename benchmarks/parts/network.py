"""The run's network, from audio to words, beside robust."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.bench import ACCURACY, Bench, parsed
from benchmarks.measuring import Side, Work, ours
from benchmarks.tables import duration, section, speed_table
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio


def tables(bench: Bench) -> Iterator[str]:
    models = {name: bench.run / "exp" / "multi" / name / "model.npz" for name in ("neural", "robust")}
    if not all(path.exists() for path in models.values()):
        yield "The network is skipped. It needs a run with the systems neural and robust."
        return
    audio, sides = bench.test, []
    for name, path in models.items():
        command = ours("transcribe", path, audio.folder, "--no-reject")
        sides.append(Side(f"{name}, API", partial(_transcribing, path, audio.folder), audio.verdict))
        sides.append(Side(f"{name}, command", command, lambda output: audio.verdict(parsed(output))))
    counted = f"From the audio of {duration(audio.seconds)} of test strings to words: features, scores and search."
    yield section("The network", counted, speed_table(bench.timer(sides), audio.seconds, accuracy=ACCURACY))


def _transcribing(model: Path, data: Path) -> Work:
    from subspace_asr import Recognizer

    recognizer = Recognizer.load(model)
    audio = list(load_audio(read_data_dir(data), recognizer.rate))
    return lambda: {label.id: recognizer.transcribe(x, recognizer.rate, reject=False).split() for label, x in audio}
