"""The figures of a run, and the classifier's page, which has figures of its own."""

import csv
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np

from subspace_asr.audio.samples import to_mono
from subspace_asr.audio.writing import write_audio
from subspace_asr.base.files import write_text
from subspace_asr.data.tables import read_text, write_tsv
from subspace_asr.report.charts import (
    accuracy_figure,
    classifier_figure,
    detection_figure,
    heat_map_figure,
    histogram_figure,
    training_figure,
)
from subspace_asr.report.classifier import classifier_section
from subspace_asr.report.document import INDEX, Example, Version, caveats, paragraph, system_title, training_title
from subspace_asr.report.figure_style import house_style, save_figure
from subspace_asr.report.heat_maps import accuracy_maps, confusion_maps
from subspace_asr.report.markdown import markdown_page
from subspace_asr.report.spectrograms import Scale, dimension_card, example_figure, mel_spectrogram, spectrogram_card
from subspace_asr.scoring.classifier_outcomes import Counts, Outcomes
from subspace_asr.scoring.detection import read_detections
from subspace_asr.scoring.quality import Excerpt, Trial, read_quality
from subspace_asr.scoring.significance import estimate
from subspace_asr.scoring.tallies import read_tallies
from subspace_asr.templates.settings import METHODS

_KINDS = {
    "noises": (accuracy_maps, "Word accuracy (%) by noise and SNR (dB)"),
    "confusions": (confusion_maps, "Spoken (rows) and recognised words (%), 0–20 dB"),
}
_HIGHEST_RATE = 16_000
_PEAK = 0.8  # of the noisy audio. All versions of an utterance get its gain, so that their levels compare.
_MOST_BYTES = 2_500_000  # on the web page; with many front ends there are fewer examples
_BYTES_A_SAMPLE, _BYTES_A_PICTURE = 2, 50_000
_FIGURES = "trials", "correct", "accuracy", "low", "high"


def plot_accuracy(tallies: Path, corpus: Path, scored: str, tune: str, out: Path) -> None:
    """Write to the folder `out` an SVG and a PDF for each training mode, and for "all" side by side."""
    trainings, notes = read_tallies(tallies), caveats(corpus, scored, tune)
    with house_style():
        save_figure(accuracy_figure(trainings), out / "all", notes)
        for training, systems in trainings.items():
            save_figure(accuracy_figure({training: systems}), out / training, notes)


def plot_detection(detections: Path, corpus: Path, scored: str, tune: str, out: Path) -> None:
    """As `plot_accuracy`, for the DET curves from 0 to 20 dB. There are none if no system can reject."""
    out.mkdir(parents=True, exist_ok=True)
    trainings = {
        training: {name: own["0-20 dB"] for name, own in systems.items()}
        for training, systems in read_detections(detections).items()
    }
    figures = (
        {"all": trainings} | {training: {training: own} for training, own in trainings.items()} if trainings else {}
    )
    with house_style():
        for name, shown in figures.items():
            save_figure(detection_figure(shown), out / name, caveats(corpus, scored, tune))


def plot_heat_maps(tallies: Path, corpus: Path, scored: str, tune: str, out: Path) -> None:
    """Write <training>_noises.pdf and <training>_confusions.pdf to the folder `out`."""
    notes = caveats(corpus, scored, tune)
    with house_style():
        for training, systems in read_tallies(tallies).items():
            for kind, (maps_of, heading) in _KINDS.items():
                figure = heat_map_figure(maps_of(systems), f"{heading}, {training_title(training)}")
                save_figure(figure, out / f"{training}_{kind}", notes, ("pdf",))


def plot_training(curves: list[Path], corpus: Path, out: Path) -> None:
    """Write to the folder `out` an SVG and a PDF for each training mode, from .../<training>/<system>/<file>."""
    out.mkdir(parents=True, exist_ok=True)
    trainings: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for path in curves:
        training, system = path.absolute().parts[-3:-1]
        rows = csv.DictReader(read_text(path).splitlines(), delimiter="\t")
        trainings[training][system] = [float(row["log_likelihood"]) for row in rows]
    with house_style():
        for training, systems in trainings.items():
            save_figure(training_figure(training, systems), out / training, caveats(corpus))


def plot_examples(unprocessed: Path, front_ends: list[Path], corpus: Path, out: Path) -> None:
    """Write to the folder `out` the figures, the audio and their index. `front_ends` are named <system>.npz."""
    quality, inputs = read_quality(unprocessed)
    outputs = {path.stem: read_quality(path)[1] for path in front_ends}
    examples, size = [], 0.0
    with house_style():
        for n, (trial, noisy) in enumerate(zip(quality.examples, inputs, strict=True)):
            samples = len(noisy.samples) * min(1, _HIGHEST_RATE / quality.rate)
            size += (2 + len(outputs)) * (_BYTES_A_SAMPLE * samples + _BYTES_A_PICTURE)
            if n == 0 or size <= _MOST_BYTES:
                processed = {system: excerpts[n] for system, excerpts in outputs.items()}
                stem = out / f"example{n + 1}"
                examples.append(_write_example(trial, noisy, processed, quality.rate, stem, caveats(corpus)))
    write_text(out / INDEX, msgspec.json.encode(examples).decode())


def _write_example(
    trial: Trial, noisy: Excerpt, processed: Mapping[str, Excerpt], rate: int, stem: Path, notes: str
) -> Example:
    versions = [
        *([("No noise", "clean", None, noisy.clean)] if len(noisy.clean) else []),
        ("Noisy", "noisy", None, noisy.samples),
        *((system_title(name), f"after_{name}", name, each.samples) for name, each in processed.items()),
    ]
    shown_rate, gain = min(rate, _HIGHEST_RATE), _PEAK / (np.abs(noisy.samples).max() or 1)

    def playable(samples: np.ndarray) -> np.ndarray:
        scaled = gain * (to_mono(samples, rate, shown_rate) if len(samples) else samples)
        return scaled / max(1, np.abs(scaled).max(initial=0))  # a front end may return any scale

    reference = playable(noisy.samples)
    scale = Scale(shown_rate, len(reference), mel_spectrogram(reference, shown_rate).max())
    signals, titled = [], []
    for title, suffix, system, samples in versions:
        audio, path = playable(samples), stem.with_name(f"{stem.name}_{suffix}")
        signals.append(Version(title, path.name, system, empty=not len(audio)))
        titled.append((title, audio))
        if len(audio):
            write_audio(path.with_name(f"{path.name}.flac"), audio, shown_rate, "PCM_16")
            save_figure(spectrogram_card(audio, scale), path, kinds=("svg",))
    dimensions = {name: each.dimensions for name, each in processed.items() if len(each.dimensions)}
    if dimensions:
        save_figure(dimension_card(dimensions, scale), stem, kinds=("svg",))
    save_figure(example_figure(titled, dimensions, scale), stem, notes, ("pdf",))
    return Example(trial, stem.name, signals, bool(dimensions))


def classify_report(outcomes: Path, corpus: Path, white: Path, noises: Path, page: Path, figures: Path) -> None:
    """Write the last four from the counts in `outcomes`. `figures` is a folder."""
    counted = msgspec.json.decode(outcomes.read_bytes(), type=Outcomes)
    write_tsv(white, ["method", "snr", *_FIGURES], _rows(counted.white, counted.trials))
    write_tsv(noises, ["method", "noise", "snr", *_FIGURES], _rows(counted.noises, counted.trials, counted.noise_snr))
    notes = caveats(corpus, counted.scored)
    figures.mkdir(parents=True, exist_ok=True)
    if counted.speakers:
        with house_style():
            save_figure(classifier_figure(counted), figures / "accuracy", notes)
            save_figure(histogram_figure(counted), figures / "histograms", notes)
    section = classifier_section(counted, os.path.relpath(figures, page.parent))
    blocks = [paragraph(notes), *section.blocks] if notes else section.blocks
    write_text(page, markdown_page([section._replace(blocks=blocks)]))


def _rows(counts: Counts, trials: Sequence[int], *constants: object) -> Iterator[list[object]]:
    for method in METHODS:
        for condition, correct in counts.items():
            percentages = (f"{value:.2f}" for value in estimate(correct[method], trials))
            yield [method, condition, *constants, sum(trials), sum(correct[method]), *percentages]
