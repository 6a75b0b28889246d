"""The multipliers in the settings are those that the enhancer uses, with either noise estimate."""

import json

import numpy as np
import pytest
from support import RATE, ROOT, speech, with_noise

from subspace_asr import Enhancer, enhance
from subspace_asr.enhancement.settings import Fa2Settings, NoiseSettings
from subspace_asr.recognition.model_file import Model


@pytest.fixture(scope="module")
def noisy_speech():
    return with_noise(speech()[:RATE], 5)


@pytest.mark.parametrize(
    ("noise", "expected"),
    [(NoiseSettings(), (1.5, 2)), (NoiseSettings(learned=False), (3, 4)), (NoiseSettings(look_ahead=0), (3, 4))],
)
def test_default_multipliers_follow_noise_estimate(noise, expected):
    settings = Fa2Settings(noise=noise)

    assert (settings.mu_principal, settings.mu_minor) == expected


def test_named_method_without_look_ahead_has_steady_defaults(noisy_speech):
    expected = enhance(noisy_speech, RATE, Fa2Settings(noise=NoiseSettings(look_ahead=0)))

    np.testing.assert_array_equal(Enhancer(RATE, look_ahead=0).enhance(noisy_speech), expected)


@pytest.mark.parametrize(("is_learned", "expected"), [(True, (1.5, 3.5)), (False, (3, 7))])
def test_version_4_model_keeps_its_effective_multipliers(tmp_path, is_learned, expected):
    front_end = {"method": "fa2", "mu_principal": 3, "mu_minor": 7, "noise": {"learned": is_learned}}
    with np.load(ROOT / "tests" / "stored" / "model-4-mva.npz") as arrays:
        header = json.loads(str(arrays["header"]))
        header["system"]["front_end"] = front_end
        np.savez(tmp_path / "old.npz", **{**arrays, "header": json.dumps(header)})

    loaded = Model.load(tmp_path / "old.npz").system.front_end

    assert (loaded.mu_principal, loaded.mu_minor) == expected
