"""The misses and false alarms of the systems that can reject."""

from collections import defaultdict
from pathlib import Path

from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.tables import read_table, write_tsv
from subspace_asr.recognition.model_file import Model
from subspace_asr.scoring.detection import Detection, Detections, Point, write_detections
from subspace_asr.scoring.tallies import at_snr, in_headline
from subspace_asr.simulation.conditions import read_copies


def detect(data: Path, candidates: list[Path], models: list[Path], out: Path, table: Path) -> None:
    """Write the misses and false alarms of each model that can reject, for the report to `out` and as a TSV `table`.

    The candidates are at .../<training>/<system>/<file>.
    """
    copies, utterances = read_copies(data), read_data_dir(data)
    kinds = {"clean": at_snr("clean"), "0-20 dB": in_headline}
    sets = {
        name: [each for each in utterances if kind(copies[each.label.id].condition)] for name, kind in kinds.items()
    }
    detections: Detections = defaultdict(dict)
    for path, model in zip(candidates, map(Model.load, models), strict=True):
        lines, (training, system) = read_table(path), path.absolute().parts[-3:-1]
        fields = {key: line.split() for key, line in lines.items()}
        found = {key: list(zip(own[::2], map(float, own[1::2]), strict=True)) for key, own in fields.items()}
        detections[training][system] = {
            name: Detection.of(
                [each.label.words for each in own],
                [found.get(each.label.id, ()) for each in own],
                sum(each.segment[1] - each.segment[0] for each in own if each.segment),
                model.rejection.threshold,
            )
            for name, own in sets.items()
            if own
        }
    write_detections(out, detections)
    rows = (
        (training, system, name, each.errors.words, each.wordless, round(each.seconds, 1), *point)
        for training, systems in detections.items()
        for system, own in systems.items()
        for name, each in own.items()
        for point in sorted({each.own, *each.curve})
    )
    write_tsv(table, ["training", "system", "speech", "words", "wordless", "seconds", *Point._fields], rows)
