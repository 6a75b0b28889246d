"""Phones, grammars and the network on connected speech, against pocketsphinx. It needs a run of an4."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench, parsed
from benchmarks.inputs import sphinx_dictionary
from benchmarks.measuring import HERE, Side, Work, ours, run_command
from benchmarks.tables import duration, section, speed_table
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.recognition.model_file import Model

_PHRASES = 1000


def tables(bench: Bench) -> Iterator[str]:
    if not (phones := bench.model("phones")).exists():
        yield "Sentences are skipped. They need a run of the recipe an4."
        return
    model, audio = (
        Model.load(phones),
        bench.written("sentences", load_audio(read_data_dir(bench.data / "test"), bench.rate)),
    )
    assert model.language_model and model.models.spelling
    (arpa := bench.scratch / "lm.arpa").write_text(model.language_model.to_arpa())
    words = sphinx_dictionary(set(model.models.words), bench.scratch / "words.dict")

    def accuracy(output: str) -> str:
        return f"{audio.accuracy(parsed(output)):.1f}"

    models = {"phones": phones, "neural": bench.run / "exp" / "multi" / "neural" / "model.npz"}
    sides = [
        Side(name, ours("transcribe", path, audio.folder), accuracy) for name, path in models.items() if path.exists()
    ]
    sides.append(Side("pocketsphinx", [sys.executable, HERE / "sphinx.py", audio.folder, words, arpa], accuracy))
    counted = f"""Whole commands on the clean test speech, {duration(audio.seconds)}. pocketsphinx has its own English
        model, and our vocabulary and language model."""
    yield section("Sentences", counted, speed_table(bench.timer(sides), audio.seconds, ["pocketsphinx"], "Accuracy"))

    train = bench.data / "corpus" / "train"
    random, vocabulary = np.random.default_rng(0), model.models.words
    phrases = " | ".join(" ".join(random.choice(vocabulary, random.integers(2, 7))) for _ in range(_PHRASES))

    def trained_accuracy(path: Path, _: str) -> str:
        return accuracy(run_command(ours("transcribe", path, audio.folder, "--no-reject")).result)

    trainings = {"train": [], "train --system phones": ["--system", "phones", "--rate", bench.rate]}
    sides = [
        Side(name, ours("train", train, out := bench.scratch / f"{name}.npz", *options), partial(trained_accuracy, out))
        for name, options in trainings.items()
    ]
    sides += [
        Side("align, the training speech", ours("align", phones, train)),
        Side(f"Compiling a grammar of {_PHRASES:,} phrases", partial(_compiling, phones, f"public <s> = {phrases};")),
    ]
    counted = "A model's accuracy is on the clean test speech, without rejection. The phrases have 2 to 6 random words."
    yield section("Training and grammars", counted, speed_table(bench.timer(sides), accuracy="Accuracy"))


def _compiling(model: Path, grammar: str) -> Work:
    from subspace_asr import Recognizer

    recognizer = Recognizer.load(model)
    return lambda: bool(recognizer.listening_for(grammar=grammar))
