"""Large inputs on one core and on two."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace

from benchmarks import inputs
from benchmarks.bench import Bench
from benchmarks.machine import usable_cores
from benchmarks.measuring import EMPTY_FOLDER, Side, Work, ours, ready
from benchmarks.our_steps import extract, train
from benchmarks.tables import duration, figure, section
from subspace_asr.report.document import Table


def tables(bench: Bench) -> Iterator[str]:
    if usable_cores() < 2:
        yield "One core against two is skipped, since this process has only one."
        return
    model, out = bench.model("robust"), bench.scratch / "from_cores"
    strings, clips, test = inputs.training_strings(bench), inputs.many_clips(bench), bench.test
    low, high = (inputs.long_recording(bench, rate).folder / "wav" for rate in (bench.rate, inputs.HIGH_RATE))
    features = extract(model, strings.folder, bench.scratch / "hour_features")
    test_features = extract(model, test.folder, bench.scratch / "robust_test_features")
    decode = "--model", model, "--features", test_features, "--out", out / "test.hyp"
    jobs: dict[str, Callable[[], Work] | list[object]] = {
        f"enhance, one file at {bench.rate / 1000:g} kHz": ours("enhance", low, EMPTY_FOLDER),
        f"enhance, one file at {inputs.HIGH_RATE / 1000:g} kHz": ours("enhance", high, EMPTY_FOLDER),
        "enhance, clips": ours("enhance", clips.folder / "wav", EMPTY_FOLDER),
        "transcribe, one file": ours("transcribe", model, low),
        "transcribe, strings": ours("transcribe", model, test.folder),
        "transcribe english, one file": ours("transcribe", "english", low),
        "transcribe english, strings": ours("transcribe", "english", test.folder),
        "align english, strings": ours("align", "english", strings.folder),
        "classify, clips": ours("classify", inputs.templates(bench), clips.folder),
        "train, strings": ours("train", strings.folder, out / "own.npz", "--system", "robust", "--rate", bench.rate),
        "Training from features, API": ready(train, model, strings.folder, features, out / "model.npz"),
        "The decode job": ours("stage", "decode", *decode),
    }
    if inputs.enrolled_speakers(bench):
        few = json.dumps({"speakers": 2, "takes": max(2, round(10 * bench.scale))})
        folders = "--corpus", bench.data / "corpus", "--noise", bench.data / "noise", "--out", out / "outcomes.json"
        options = *folders, "--scored=test", "--seed=0", "--settings", few
        jobs["The classify job, two speakers"] = ours("stage", "classify", *options)
    timer, rows = replace(bench.timer, cpu_time=False), []
    for name, job in jobs.items():
        one, two = timer([Side(name, job, cores=cores) for cores in (1, 2)])
        figures = one.seconds, two.seconds, one.seconds / two.seconds, two.busy_cores
        rows.append([name, *map(figure, figures), f"{two.megabytes:.0f}"])
    counted = f"""Wall seconds for {duration(clips.seconds)} of audio, with FA II and `robust`. A command includes
        Python's start, which has one core. The last but one column is processor time over wall time,
        which depends less on what else the host is doing."""
    yield section(
        "Two cores", counted, Table(["Work", "One core", "Two cores", "Times as fast", "Cores busy", "Peak MB"], rows)
    )
