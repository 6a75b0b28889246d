"""Every command and its Python API, on clips and on an hour."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import inputs
from benchmarks.bench import AudioSet, Bench, parsed
from benchmarks.measuring import EMPTY_FOLDER, Side, Work, ours
from benchmarks.tables import duration, section, speed_table
from subspace_asr import Classifier, Enhancer, Recognizer, enhance
from subspace_asr.audio.reading import read_audio
from subspace_asr.data.data_dir import read_data_dir, read_transcripts, write_transcripts
from subspace_asr.data.loading import load_audio
from subspace_asr.data.utterances import Label
from subspace_asr.recognition.gmm_training import train_gmm
from subspace_asr.recognition.resolver import resolve_system
from subspace_asr.scoring.alignment import count_errors

_BLOCK_SECONDS = 0.02  # of a stream


def tables(bench: Bench) -> Iterator[str]:
    rates, few = (bench.rate, inputs.HIGH_RATE), inputs.few_clips(bench, bench.rate)
    counted = """The API starts from samples in memory, with the model loaded; the command also starts Python, and reads
        and writes files. `enhance` uses FA II, and the recogniser is `robust`. The command `train` does more than the
        API: it splices and varies its clips, and adds noise."""
    sides = _sides(bench, {rate: inputs.few_clips(bench, rate) for rate in rates}, few, few)
    enroll = ours("enroll", few.folder, bench.scratch / "enrolled.npz")
    sides += [
        Side("enroll, API", partial(_enroll, few.folder), audio=few.seconds),
        Side("enroll, command", enroll, audio=few.seconds),
    ]
    table = speed_table(bench.timer(sides), accuracy="Accuracy")
    yield section(f"{len(few.labels)} clips of one second", counted, table)

    whole, many = {rate: inputs.long_recording(bench, rate) for rate in rates}, inputs.many_clips(bench)
    sides = _sides(bench, whole, inputs.training_strings(bench), many)
    counted = """The same, in one turn. `enhance` and `transcribe` get one recording of test strings in changing noise,
        and `score` its transcript. `train` gets clean strings, and the others the clips above, again and again."""
    table = speed_table(bench.timer(sides, 0), accuracy="Accuracy")
    yield section(f"{duration(many.seconds)} of audio", counted, table)


def _sides(bench: Bench, by_rate: dict[int, AudioSet], training: AudioSet, clips: AudioSet) -> list[Side]:
    speech, model, out = by_rate[bench.rate], bench.model("robust"), bench.scratch / f"from_{training.folder.name}"
    templates = inputs.templates(bench)
    reference, hypothesis = speech.folder / "text", speech.folder / "hypothesis"
    write_transcripts(hypothesis, {label.id: (*label.words[1:], *label.words[:1]) for label in speech.labels})

    def both(name: str, audio: AudioSet, api: Callable[[], Work], *command: object, judged: bool = False) -> list[Side]:
        def judge(output: str) -> str:
            return f"{audio.accuracy(parsed(output)):.1f}" if judged else ""

        jobs: dict[str, Callable[[], Work] | list[object]] = {"API": api, "command": ours(*command)}
        return [Side(f"{name}, {way}", job, judge, audio=audio.seconds) for way, job in jobs.items()]

    sides = []
    for rate, audio in by_rate.items():
        files = audio.folder / "wav", out / str(rate)
        sides += both(f"enhance at {rate / 1000:g} kHz", audio, partial(_enhance, audio.folder), "enhance", *files)
    sides.append(Side("Enhancer, in blocks of 20 ms", partial(_stream, speech.folder), audio=speech.seconds))
    api = partial(_transcribe, model, speech.folder)
    sides += both("transcribe", speech, api, "transcribe", model, speech.folder, judged=True)
    api = partial(_train, training.folder, bench.rate)
    sides += both(
        "train", training, api, "train", training.folder, out / "model.npz", "--system", "robust", "--rate", bench.rate
    )
    api = partial(_classify, templates, clips.folder)
    sides += both("classify", clips, api, "classify", templates, clips.folder, judged=True)
    sides += both("score", speech, partial(_score, reference, hypothesis), "score", reference, hypothesis)
    export = ours("export", "ark", clips.folder, EMPTY_FOLDER)
    commands = {"validate, command": ours("validate", clips.folder), "export ark, command": export}
    return sides + [Side(name, job, audio=clips.seconds) for name, job in commands.items()]


def _loaded(data: Path) -> list[tuple[Label, np.ndarray, int]]:
    return [(each.label, *read_audio(each.path)) for each in read_data_dir(data)]


def _enhance(data: Path) -> Work:
    audio = _loaded(data)
    return lambda: [len(enhance(samples, rate)) for _, samples, rate in audio]


def _stream(data: Path) -> Work:
    audio = _loaded(data)
    enhancer, size = Enhancer(audio[0][2]), round(_BLOCK_SECONDS * audio[0][2])

    def work() -> None:
        for _, samples, _ in audio:
            for start in range(0, len(samples), size):
                enhancer.process(samples[start : start + size])
            enhancer.flush()

    return work


def _enroll(data: Path) -> Work:
    audio = [(label.words[0], samples, rate) for label, samples, rate in _loaded(data)]
    return lambda: Classifier.enroll(audio).classify(*audio[0][1:])  # which prepares the templates


def _transcribe(model: Path, data: Path) -> Work:
    recognizer, audio = Recognizer.load(model), _loaded(data)
    return lambda: "\n".join(f"{label.id} {recognizer.transcribe(samples, rate)}" for label, samples, rate in audio)


def _train(data: Path, rate: int) -> Work:
    audio = list(load_audio(read_data_dir(data), rate))
    return lambda: train_gmm(audio, rate, resolve_system("robust")).rate


def _classify(templates: Path, data: Path) -> Work:
    classifier, audio = Classifier.load(templates), _loaded(data)
    return lambda: "\n".join(f"{label.id} {classifier.classify(samples, rate)}" for label, samples, rate in audio)


def _score(reference: Path, hypothesis: Path) -> Work:
    said, heard = read_transcripts(reference), read_transcripts(hypothesis)
    return lambda: [count_errors(words, heard[key]) for key, words in said.items()]
