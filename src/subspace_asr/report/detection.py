"""The section on rejection: misses against false alarms."""

from subspace_asr.report.document import (
    Captioned,
    Picture,
    Pictures,
    Section,
    Table,
    paragraph,
    system_title,
    training_title,
)
from subspace_asr.scoring.detection import Detection, Detections

DEFINITIONS = (
    "A miss is a spoken word that is not accepted as itself. A false alarm is any other accepted word, so a"
    " substitution is one of each."
)


def detection_section(detections: Detections, figures: str) -> Section:
    """The table, and the DET curves in the folder `figures`."""
    rows = [
        [f"{system_title(name)}, {training_title(training)}", speech.replace("clean", "No noise"), *_cells(each)]
        for training, systems in detections.items()
        for name, own in systems.items()
        for speech, each in own.items()
    ]
    header = ["System", "Speech", "Threshold", "Accuracy", "Misses", "False alarms an hour", "Wordless that fire"]
    shown = len(header) - (not any(row[-1] for row in rows))
    caption = "With rejection on, at each system's own threshold. Accuracy and misses are in percent of the words."
    alt = "DET curves: the misses of each system against its false alarms"
    pictures = Pictures(
        "Misses against false alarms from 0 to 20 dB, as the threshold moves. A marker shows each system's own.",
        [Picture(f"{figures}/{training}", alt) for training in detections],
        [Picture(f"{figures}/all", alt)],
    )
    table = Captioned("detection", caption, Table(header[:shown], [row[:shown] for row in rows]))
    return Section("detection", "Rejection", "Misses and false alarms", [paragraph(DEFINITIONS), table, pictures])


def _cells(detection: Detection) -> list[str]:
    (misses, alarms), point = detection.rates(detection.own), detection.own
    fired = f"{point.fired} of {detection.wordless}" if detection.wordless else ""
    return [f"{point.threshold:.2f}", f"{detection.errors.accuracy:.1f}", f"{misses:.1f}", f"{alarms:.0f}", fired]
