"""Small finished experiments with made-up hypotheses, and the stages that turn one into results."""

import itertools

import msgspec
import numpy as np
from support import RATE, demo_strings, with_noise

from subspace_asr.data.archives import write_audio_dir
from subspace_asr.data.corpus import SPLITS, write_provenance
from subspace_asr.data.data_dir import write_labels, write_transcripts
from subspace_asr.data.tables import write_tsv
from subspace_asr.data.utterances import Label
from subspace_asr.report.provenance import Run
from subspace_asr.scoring.classifier_outcomes import Outcomes
from subspace_asr.scoring.detection import Detection, write_detections
from subspace_asr.simulation.conditions import Condition, Copy, write_copies
from subspace_asr.workflow.stages.plot import (
    classify_report,
    plot_accuracy,
    plot_detection,
    plot_examples,
    plot_heat_maps,
    plot_training,
)
from subspace_asr.workflow.stages.quality import quality
from subspace_asr.workflow.stages.report import report
from subspace_asr.workflow.stages.score import score

NO_CLASSIFIER = Outcomes("test", 0, 5)


def write_set(folder, words="abc", speakers=("ann",), noises=("fan",), snrs=("clean", 10), paired=True):
    """Four utterances that share out `words`, in each condition. Unpaired, no two conditions share a source."""
    sounds = [samples[:10_000] for _, samples in demo_strings("dev") if len(samples) > 12_000][:4]
    audio, copies = [], {}
    for (n, sound), noise, snr in itertools.product(enumerate(sounds), noises, snrs):
        speaker, source = speakers[n % len(speakers)], f"u{n}" if paired else f"u{len(audio)}"
        label = Label(f"{speaker}-{source}-{noise}-{snr}", speaker, tuple(words[n::4] or words))
        audio.append((label, 0.5 * (sound if snr == "clean" else with_noise(sound, snr))))
        copies[label.id] = Copy(source, Condition("A", noise, snr))
    write_audio_dir(folder, audio, RATE)
    write_copies(folder, copies)
    return [label for label, _ in audio]


def write_results(folder, labels, systems, trainings=("clean",), outcomes=NO_CLASSIFIER, synthetic=False, **about):
    """All results of the set in `folder`/data. `systems` maps names to front ends; later ones make fewer errors."""
    run = Run(**{"recipe": "custom", "scored": "test", "tune": "no", "seed": 0, "command": "./run.sh", **about})
    data, corpus, out, tallies = (folder / name for name in ("data", "corpus", "results", "tallies.npz"))
    for split in SPLITS:
        write_labels(corpus / split, labels)
    write_provenance(corpus, "Made <up> for $1.", [], synthetic=synthetic)
    random, hypotheses, curves = np.random.default_rng(0), [], []
    words = sorted({word for label in labels for word in label.words})
    for training, (n, system) in itertools.product(trainings, enumerate(systems)):
        hypotheses.append(folder / training / system / "set.hyp")
        heard = {u.id: [random.choice(words) if random.random() < 1 / (n + 2) else w for w in u.words] for u in labels}
        write_transcripts(hypotheses[-1], heard)
        curves.append(hypotheses[-1].with_name("training.tsv"))
        write_tsv(curves[-1], ["pass", "gaussians", "log_likelihood"], [(k, 1, -(9 + n) / k) for k in (1, 2, 3)])
    (classifier := folder / "outcomes.json").write_bytes(msgspec.json.encode(outcomes))

    score(data, hypotheses, out / "scores.tsv", out / "speakers.tsv", out / "confusions.tsv", tallies)
    said = [u.words for u in labels]
    detection = Detection.of(said, [[(w, random.random()) for w in heard[u.id]] for u in labels], 60, 0.5)
    write_detections(detections := folder / "detection.json", {training: {system: {"0-20 dB": detection}}})
    plain, front_ends = folder / "plain.npz", [folder / f"{name}.npz" for name in systems if systems[name]]
    for path in plain, *front_ends:
        quality(data, systems.get(path.stem), RATE, path)
    figures = out / "figures"
    plot_accuracy(tallies, corpus, run.scored, run.tune, figures / "accuracy")
    plot_heat_maps(tallies, corpus, run.scored, run.tune, figures / "heat_maps")
    plot_training(curves, corpus, figures / "training")
    plot_examples(plain, front_ends, corpus, figures / "examples")
    files = (out / name for name in ("classifier.tsv", "classifier_noises.tsv", "classifier.md"))
    classify_report(classifier, corpus, *files, figures / "classifier")
    plot_detection(detections, corpus, run.scored, run.tune, figures / "detection")
    report(tallies, corpus, corpus, hypotheses, plain, front_ends, classifier, detections, run, [], out)
    return out
