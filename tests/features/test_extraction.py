import numpy as np
import pytest
from scipy.signal import lfilter, lfiltic
from scipy.stats import zscore
from support import RATE, demo_strings, speech, word_accuracy

from subspace_asr import InputError, Recognizer
from subspace_asr.features.extraction import load_features
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.recognition.gmm_training import train_gmm
from subspace_asr.recognition.resolver import resolve_system

pytestmark = pytest.mark.usefixtures("own_code_folder")


def test_the_normalisations_equal_their_definitions():
    plain, cmn, cmvn, mva = (
        load_features(FeatureSettings(normalisation=each), RATE)(speech()) for each in ("none", "cmn", "cmvn", "mva")
    )
    np.testing.assert_allclose(cmn, plain - plain.mean(axis=0), atol=1e-4)
    np.testing.assert_allclose(cmvn, zscore(plain), atol=1e-4)
    for x, y in zip(cmvn.T, mva.T, strict=True):
        a = [5, -1, -1]
        expected = lfilter([1], a, x[2:-2] + x[3:-1] + x[4:], zi=lfiltic([0.2], np.divide(a, 5), x[1::-1]))[0]
        np.testing.assert_allclose(y, np.r_[x[:2], expected, x[-2:]], atol=1e-4)


@pytest.mark.parametrize("length", [0, 250, 8000])
def test_silence_is_normalised_to_zeros(length):
    assert np.abs(load_features(FeatureSettings(normalisation="mva"), RATE)(np.zeros(length))).max(initial=0) < 0.1


def test_a_model_with_cmvn_reads_any_gain():
    model = train_gmm(demo_strings("train"), RATE, resolve_system("baseline", {"features": {"normalisation": "cmvn"}}))
    assert word_accuracy(Recognizer.from_model(model), [(label, x / 30) for label, x in demo_strings("dev")]) > 80


def test_own_features_need_no_energy_and_run_only_by_consent(tmp_path):
    (tmp_path / "f.py").write_text(
        "import numpy as np, python_speech_features as p\n"
        "def f(x, rate, n):\n    c = p.mfcc(x, rate, winfunc=np.hamming)[:, n:0:-1]\n    return np.c_[p.delta(c, 2), c]"
    )
    system = resolve_system("baseline", {"features": {"function": "f.py:f", "options": {"n": 11}}})
    train_gmm(demo_strings("train")[::2], RATE, system).save("own.npz")
    with pytest.raises(InputError, match="--allow-front-end"):
        Recognizer.load("own.npz")
    model = Recognizer.load("own.npz", allow_front_end=True)
    assert model.models.mixtures.means.shape[1] == 22 and word_accuracy(model, demo_strings("dev")) > 60


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x", "shape"),
        ("x.reshape(-1, 80).T", "frames first"),
        ("x.reshape(-1, 80) * float('nan')", "NaN"),
        ("1 / 0", r"f\.py:2"),
    ],
)
def test_faulty_features_are_explained(tmp_path, body, message):
    (tmp_path / "f.py").write_text(f"def f(x, rate):\n    return {body}")
    with pytest.raises(InputError, match=message):
        load_features(FeatureSettings(function="f.py:f"), RATE)(np.ones(2 * RATE))


@pytest.mark.parametrize("name", ["robust", "phones", "neural"])
def test_systems_that_need_levels_refuse_a_normalisation(name):
    with pytest.raises(InputError, match="normalisation"):
        resolve_system(name, {"features": {"normalisation": "cmvn"}})
