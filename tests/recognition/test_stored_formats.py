"""Files of every released format version must open and work. Never regenerate those in stored/: add new ones."""

import json

import numpy as np
import pytest
from support import RATE, ROOT, demo_clips

from subspace_asr import Classifier, Recognizer
from subspace_asr.base.calibration import shipped_calibration
from subspace_asr.enhancement.settings import Fa2Settings, NoiseSettings
from subspace_asr.recognition.model_file import ENGLISH_FILE, Model

STORED = ROOT / "tests" / "stored"


@pytest.mark.parametrize("word", ["one", "two"])
def test_version_1(word):
    samples = next(samples for label, samples in demo_clips("dev") if label.id == f"f4_voice-{word}-2")
    assert Recognizer.load(STORED / "model-1.npz").transcribe(samples, RATE) == word
    assert Classifier.load(STORED / "templates-1.npz").classify(samples, RATE) == word


def test_an_enhancer_that_was_stored_before_bands_were_split_keeps_one_band(tmp_path):
    with np.load(STORED / "model-1.npz") as arrays:
        header = json.loads(str(arrays["header"]))
        header["system"]["front_end"] = {"method": "fa2", "frame": 40, "gain_floor": 0.15}
        np.savez(tmp_path / "old.npz", **{**arrays, "header": json.dumps(header)})
    assert Recognizer.load(tmp_path / "old.npz").system.front_end == Fa2Settings(
        gain_floor=0.15, split_bands=False, noise=NoiseSettings(learned=False)
    )


def test_version_1_is_saved_again_in_the_newest_version_with_all_its_numbers(tmp_path):
    Recognizer.load(STORED / "model-1.npz").save(tmp_path / "new.npz")
    with np.load(STORED / "model-1.npz") as old, np.load(tmp_path / "new.npz") as new:
        assert json.loads(str(new["header"]))["format_version"] == 5
        np.testing.assert_equal(
            {name: new[name] for name in old if name != "header"}, {name: old[name] for name in old if name != "header"}
        )
    assert Recognizer.load(tmp_path / "new.npz").models.lexicon == {"one": [[2]], "two": [[3]]}


@pytest.mark.parametrize(
    "name",
    ["model-2-phones.npz", "model-2-neural.npz", "model-3-adapted.npz", "model-4-mva.npz", "model-5-calibrated.npz"],
)
@pytest.mark.parametrize("word", ["one", "two"])
def test_later_versions(name, word):
    samples = next(samples for label, samples in demo_clips("dev") if label.id == f"f4_voice-{word}-2")
    assert Recognizer.load(STORED / name).transcribe(samples, RATE) == word


def write_version_4_copy(source, target, calibration):
    with np.load(source) as arrays:
        header = json.loads(str(arrays["header"])) | {"format_version": 4, "calibration": calibration}
        np.savez(target, **{**arrays, "header": json.dumps(header)})
    return target


@pytest.mark.parametrize(("stored_threshold", "expected_ratio"), [(0.82, 1.0), (0.41, 0.5)])
def test_load_keeps_lowered_threshold_of_earlier_adapted_model(tmp_path, stored_threshold, expected_ratio):
    stored_calibration = {"weights": {"doubt": 0.2}, "bias": -0.3, "threshold": stored_threshold}
    path = write_version_4_copy(STORED / "model-3-adapted.npz", tmp_path / "old.npz", stored_calibration)

    calibration = Model.load(path).rejection

    assert calibration.weights == shipped_calibration("adapted").weights
    assert calibration.threshold == pytest.approx(expected_ratio * shipped_calibration("adapted").threshold, abs=1e-3)


def test_load_gives_earlier_copy_of_english_its_current_calibration(english, tmp_path):
    stored_calibration = {"weights": {"doubt": -1.2}, "bias": 6.7, "threshold": 0.7}

    model = Model.load(write_version_4_copy(ENGLISH_FILE, tmp_path / "old.npz", stored_calibration))

    assert model.rejection == english.model.rejection
