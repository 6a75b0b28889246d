"""Misses against false alarms, as the threshold of rejection moves."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from subspace_asr.base.files import write_text
from subspace_asr.scoring.alignment import Alignment, Errors, Words

Candidates = Sequence[tuple[str, float]]  # each word that the search found in an utterance, and its confidence
THRESHOLDS = 0.0, 0.01, 0.02, *(np.arange(1, 20) / 20).tolist(), 0.98, 0.99


class Point(NamedTuple):
    """A miss is a spoken word that is not accepted as itself. A false alarm is any other accepted word."""

    threshold: float
    misses: int
    false_alarms: int
    fired: int  # utterances with no words that give some


class Detection(msgspec.Struct):
    """That of one system on one set of utterances."""

    errors: Errors  # at the system's own threshold
    wordless: int  # utterances
    seconds: float
    own: Point
    curve: list[Point]

    @classmethod
    def of(
        cls, references: Sequence[Words], found: Sequence[Candidates], seconds: float, threshold: float
    ) -> Detection:
        """Whether a word is right is decided once, with all candidates aligned."""

        def aligned(least: float) -> Alignment:
            return Alignment(references, [[word for word, confidence in own if confidence >= least] for own in found])

        right, confidences = aligned(0).hits(), np.array([confidence for own in found for _, confidence in own])
        peaks = [
            max((x for _, x in own), default=-1) for words, own in zip(references, found, strict=True) if not words
        ]
        errors = aligned(threshold).errors()

        def point(least: float) -> Point:
            accepted = confidences >= least
            hits, alarms = (int(np.sum(accepted & kind)) for kind in (right, ~right))
            return Point(least, errors.words - hits, alarms, sum(peak >= least for peak in peaks))

        return cls(errors, len(peaks), seconds, point(threshold), list(map(point, THRESHOLDS)))

    def rates(self, point: Point) -> tuple[float, float]:
        """Misses in percent of the spoken words, and false alarms an hour."""
        return 100 * point.misses / max(1, self.errors.words), 3600 * point.false_alarms / self.seconds


Detections = dict[str, dict[str, dict[str, Detection]]]  # by training mode, system and kind of speech


def write_detections(path: Path, detections: Detections) -> None:
    write_text(path, msgspec.json.encode(detections).decode())


def read_detections(path: Path) -> Detections:
    return msgspec.json.decode(path.read_bytes(), type=Detections)
