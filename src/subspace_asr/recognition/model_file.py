"""What `model.npz` holds. It imports no algorithm, so that a change in one reruns only the stages that use it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import structs

from subspace_asr.audio.samples import checked_rate
from subspace_asr.base.calibration import SHIPPED, Calibration, shipped_calibration
from subspace_asr.base.errors import InputError
from subspace_asr.base.settings import merged, parse
from subspace_asr.base.storage import as_array, as_text, require, store, stored
from subspace_asr.enhancement.settings import migrate_multipliers
from subspace_asr.hmm.model import GmmHmm
from subspace_asr.neural.model import NeuralHmm
from subspace_asr.recognition.systems import System
from subspace_asr.search.confidence_features import CONFIDENCE_FEATURES
from subspace_asr.search.ngram import NGram
from subspace_asr.search.topology import FIRST_UNIT

FORMAT_VERSION = 5
ENGLISH, ENGLISH_FILE = "english", SHIPPED / "english.npz"  # the name stands in place of a path
_BARE = "set of HMMs"
_VERSION_4_ADAPTED_THRESHOLD = 0.82  # the default, which `train` lowered for some models


@dataclass(frozen=True)
class Model:
    """Acoustic models with the settings that they were trained with, so that features always match them."""

    rate: int
    system: System
    models: GmmHmm | NeuralHmm
    language_model: NGram | None = None
    calibration: Calibration | None = None  # of its confidences, if it is not that of all models of its kind

    @property
    def rejection(self) -> Calibration:
        """The calibration and the threshold that apply."""
        calibration = self.calibration or shipped_calibration(self.system.kind)
        threshold = self.system.decoder.threshold
        return calibration if threshold is None else structs.replace(calibration, threshold=threshold)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a `model.npz` of any release. The name "english" is the model that comes with the package."""
        if path == ENGLISH and Path(path).is_file():
            raise InputError(
                f"A file here has the name of the model {ENGLISH}. Write ./{ENGLISH} for it, or rename it."
            )
        file = ENGLISH_FILE if path == ENGLISH else Path(path)
        with stored(file, "model", FORMAT_VERSION) as (header, arrays):
            if header["format_version"] == 1:
                header, arrays = _from_version_1(header, arrays)
            if header["format_version"] < 4 and "gain_floor" in (header["system"]["front_end"] or ()):
                header = merged({"system": {"front_end": {"noise": {"learned": False}}}}, header)
            system = parse(header["system"], System)
            if header["format_version"] < 5:
                system = structs.replace(system, front_end=migrate_multipliers(system.front_end))
            models = _models_from(arrays, system)
            ngram = NGram.from_arpa(as_text(arrays["arpa"]), "its language model") if "arpa" in arrays else None
            calibration = _read_calibration(header, system.kind)
            return cls(checked_rate(header["rate"]), system, models, ngram, calibration)

    def save(self, path: str | Path) -> None:
        """Write a `model.npz`."""
        ngram = {"arpa": as_array(self.language_model.to_arpa())} if self.language_model else {}
        header = {"rate": self.rate, "system": self.system, "calibration": self.calibration}
        store(Path(path), "model", FORMAT_VERSION, header, self.models.to_arrays() | ngram)


def write_hmms(path: Path, models: GmmHmm | NeuralHmm) -> None:
    """The bare acoustic models, as they pass from one stage to the next."""
    store(path, _BARE, FORMAT_VERSION, {}, models.to_arrays())


def read_hmms(path: Path, system: System) -> GmmHmm | NeuralHmm:
    with stored(path, _BARE, FORMAT_VERSION) as (_, arrays):
        return _models_from(arrays, system)


def _models_from(arrays: Mapping[str, np.ndarray], system: System) -> GmmHmm | NeuralHmm:
    """The acoustic models of `system`, from what their `to_arrays` gave."""
    if system.network:
        return NeuralHmm.from_arrays(arrays, system.network, system.features.dimensions)
    models = GmmHmm.from_arrays(arrays)
    fits = system.features.function or models.mixtures.means.shape[1] == system.features.dimensions
    require(fits, "its models do not fit its features")
    return models


def _read_calibration(header: dict[str, Any], kind: str) -> Calibration | None:
    if not header.get("calibration"):
        return None
    if header["format_version"] < 5:
        return _migrate_calibration(header["calibration"], kind)
    calibration = parse(header["calibration"], Calibration)
    require(calibration.is_valid(CONFIDENCE_FEATURES), "its calibration has unknown features or invalid numbers")
    return calibration


def _migrate_calibration(stored_calibration: dict[str, Any], kind: str) -> Calibration | None:
    """Return today's calibration for a model before version 5, whose own is for features that no longer exist.

    Only `adapted` models and copies of english had one. A lowered threshold keeps its ratio to the default.
    """
    if kind != "adapted":
        return Model.load(ENGLISH_FILE).calibration
    threshold = stored_calibration["threshold"]
    require(0 <= threshold <= 1, f"its threshold is {threshold}")
    calibration = shipped_calibration(kind)
    ratio = min(1.0, threshold / _VERSION_4_ADAPTED_THRESHOLD)
    return structs.replace(calibration, threshold=round(ratio * calibration.threshold, 3))


def _from_version_1(
    header: dict[str, Any], arrays: Mapping[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Each word was one unit, in the order of the words. An enhancer that names no band split had none."""
    numbers, is_enhancer = np.arange(len(arrays["words"])), "gain_floor" in (header["system"]["front_end"] or ())
    lexicon = {"pronunciations": np.column_stack([numbers, np.ones_like(numbers)]), "units": FIRST_UNIT + numbers}
    defaults = {"system": {"front_end": {"split_bands": False}}} if is_enhancer else {}
    return merged(defaults, header), {**arrays, **lexicon}
