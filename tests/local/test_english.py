"""The parts of the recipe english that need no corpus."""

import hashlib
import io
import tarfile

import numpy as np
import pytest
from scipy.special import expit
from support import ROOT, local_script, planned_rules

from subspace_asr import InputError
from subspace_asr.base.calibration import Calibration
from subspace_asr.neural.material import Word
from subspace_asr.search.spelling import Tying


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "local" / "english")
    return lambda name: local_script(f"english/{name}")


def test_the_recipe_plans_its_own_stages(tmp_path):
    rules = planned_rules(tmp_path, "--config", "recipe=english")
    assert rules == {
        *("prepare_corpus", "prepare_extras", "prepare_noise", "synthesise"),
        *("train_hmms", "train_network", "bundle_model", "write_results", "report"),
    }


@pytest.fixture
def candidates(script):
    """Labels drawn from the logistic model 0.8 a - 2 b - 1."""
    rng = np.random.default_rng(0)
    features = rng.normal([3, 0], [2, 0.5], (40_000, 2))
    labels = rng.random(len(features)) < expit(features @ [0.8, -2] - 1)
    candidate_type = script("fitting")["Candidate"]
    return [candidate_type({"a": a, "b": b}, label) for (a, b), label in zip(features, labels, strict=True)]


def test_fit_calibration_recovers_generating_weights(script, candidates):
    calibration = script("fitting")["fit_calibration"](candidates, {"a": 1, "b": 0})

    assert calibration.weights == pytest.approx({"a": 0.8, "b": -2}, abs=0.08)
    assert calibration.bias == pytest.approx(-1, abs=0.08)


def test_fit_calibration_keeps_signs(script, candidates):
    calibration = script("fitting")["fit_calibration"](candidates, {"a": 1, "b": 1})

    assert calibration.weights["b"] == 0


def test_set_false_accept_rate_accepts_that_share(script):
    confidences = np.random.default_rng(0).beta(1, 4, 10_000)

    calibration = script("fitting")["set_false_accept_rate"](Calibration({"a": 1}, 0, 0.5), confidences, 0.1)

    assert np.mean(confidences >= calibration.threshold) == pytest.approx(0.1, abs=0.005)


def test_a_blend_has_the_samples_and_the_outputs_of_its_phones(script):
    phones = ["S", "IH", "K", "W", "AH", "N"]

    def word(said):
        samples = np.pad(np.repeat([phones.index(each) + 1.0 for each in said], 400), 300)
        return Word(samples, 300 + 400 * np.arange(len(said) + 1), [], "jo", False, said)

    words, tying = [word(("S", "IH", "K")), word(("W", "AH", "N"))], Tying.without_context(phones, 1)
    blends = {
        each.phones: each
        for each, _ in zip(script("train")["blends"](words, tying, np.random.default_rng(0)), range(300), strict=False)
    }
    assert ("S", "AH", "N") in blends
    assert all(each.samples[each.bounds[:-1] + 100].tolist() == each.outputs for each in blends.values())


def test_downloads_are_checked_and_sorted(script, server):
    prepare, (folder, address) = script("prepare"), server
    with tarfile.open(folder / "a.tar.gz", "w:gz") as archive:
        for name in (
            "top/dog/1-1-A.ogg",
            "top/dog/1-40730-A.ogg",
            "top/dog/4-2-A.ogg",
            "top/dog/5-3-A.ogg",
            "top/README.md",
        ):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    sounds = prepare["fetch_sounds"](f"{address}a.tar.gz")
    assert sorted(str(path.relative_to(sounds)) for path in sounds.glob("*/*")) == ["test/4-2-A.ogg", "train/1-1-A.ogg"]
    with pytest.raises(InputError, match="wrong checksum"):
        prepare["fetch_librispeech"](f"{address}a.tar.gz", "0" * 32)
    md5 = hashlib.md5((folder / "a.tar.gz").read_bytes()).hexdigest()
    assert (prepare["fetch_librispeech"](f"{address}a.tar.gz", md5) / "README.md").exists()
