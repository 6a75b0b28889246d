import subprocess
import sys

import numpy as np
import pytest
from corpora import hiss, spoken, write_clip, write_words
from support import RATE, demo_strings, speech, with_noise, word_accuracy

from subspace_asr import Recognizer
from subspace_asr.enhancement.settings import CommandSettings
from subspace_asr.neural import scoring, training
from subspace_asr.neural.material import Material, Source, Surroundings, Word
from subspace_asr.neural.settings import NetworkSettings
from subspace_asr.recognition.acoustics import feature_extractor
from subspace_asr.recognition.hybrid import _rows_through, train_hybrid
from subspace_asr.recognition.resolver import resolve_system

SYSTEM = resolve_system("neural", {"network": {"steps": 70, "width": 48, "blocks": 3, "learning_rate": 0.02}})


@pytest.fixture(scope="module")
def neural(robust):
    return Recognizer(
        RATE, SYSTEM, train_hybrid(demo_strings("train"), robust.model, SYSTEM, Surroundings([hiss(0, 9)]), 0)[0]
    )


def test_a_network_reads_new_voices_in_noise_at_any_gain(neural):
    assert word_accuracy(neural, [(label, 1e-2 * with_noise(x, 15)) for label, x in demo_strings("dev")]) > 75
    assert neural.transcribe(np.zeros(RATE), RATE) == neural.transcribe(np.zeros(10), RATE, reject=False) == ""


def material_of(words):
    return Material([Source(words)], Surroundings([]), RATE, feature_extractor(SYSTEM, RATE), SYSTEM.features, 0)


def test_a_front_end_of_folders_makes_all_rows_in_one_start(tmp_path):
    words = [Word(speech()[:4000], np.array([500, 3500]), [1], "ann", True)]
    material = material_of(words)
    copying = CommandSettings(
        command=f"sh -c 'echo >> {tmp_path}/starts; cp $0/* $1' {{input_folder}} {{output_folder}}"
    )
    row_of = _rows_through(copying, material, 1, RATE)
    assert (tmp_path / "starts").read_text() == "\n" and row_of(37) is row_of(5)
    np.testing.assert_array_equal(row_of(5).outputs, material.row(5).outputs)
    assert np.median(np.abs(row_of(5).log_mel - material.row(5).log_mel)) < 0.1


def test_a_long_recording_is_scored_in_chunks_that_change_nothing(neural, monkeypatch):
    features = feature_extractor(SYSTEM, RATE)(speech())
    [whole] = neural.pipeline.acoustic_model.scores(features)
    monkeypatch.setattr(scoring, "_CHUNK_FRAMES", 37)
    np.testing.assert_allclose(np.concatenate(list(neural.pipeline.acoustic_model.scores(features))), whole, atol=1e-4)
    settled = (200 - neural.pipeline.acoustic_model.look_ahead) // 3
    np.testing.assert_allclose(
        np.concatenate(list(neural.pipeline.acoustic_model.scores(features[:200])))[:settled],
        whole[:settled],
        atol=1e-4,
    )


def test_the_stored_network_gives_the_same_words_without_any_training_library(neural, tmp_path):
    neural.save(path := tmp_path / "model.npz")
    assert Recognizer.load(path).words(speech(), RATE) == neural.words(speech(), RATE)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "subspace_asr",
        "transcribe",
        path,
        write_clip(tmp_path / "a.wav", speech()),
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ("numpy" in done.stderr, "jax" in done.stderr, "optax" in done.stderr) == (True, False, False)


def tones():
    """Two words, each a tone that starts and ends with its one state."""
    time = np.arange(2400) / RATE
    return [
        Word(np.pad(np.sin(2 * np.pi * hz * time), 800).astype("f4"), np.array([800, 3200]), [n], "s", False)
        for n, hz in ((1, 500), (2, 2000))
    ]


def test_the_targets_follow_their_sound_through_every_change():
    material = material_of(tones())
    log_mel, outputs = (np.concatenate(parts) for parts in zip(*map(material.row, range(40)), strict=True))
    heard = np.where(log_mel.max(axis=1) < -7, 0, 1 + (log_mel.argmax(axis=1) > 15))
    assert np.mean(heard == outputs) > 0.94
    np.testing.assert_array_equal(material.row(3).log_mel, log_mel[900:1200])


def test_a_killed_run_goes_on_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(training, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "_COUNTED_ROWS", 8)
    material, asked = material_of(tones()), []
    arguments = 3, NetworkSettings(steps=4, width=8, blocks=1), 0, ""

    def row_of(number):
        asked.append(number)
        if len(asked) == 8 + 70:
            raise KeyboardInterrupt
        return material.row(number)

    with pytest.raises(KeyboardInterrupt):
        training.train_network(row_of, *arguments)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    np.testing.assert_equal(
        training.train_network(row_of, *arguments), training.train_network(material.row, *arguments)
    )
    assert (min(asked[8 + 70 + 8 :]), list(tmp_path.rglob("*.npz"))) == (64, [])


def test_train_builds_network_of_phones_that_recognises_unseen_words(tmp_path, command):
    settings = ("network.steps=40", "network.width=32", "network.blocks=2", "network.learning_rate=0.02")
    options = [f"--set={setting}" for setting in (*settings, "front_end.method=ss")]
    options += ["--system", "neural", "--lexicon", "cmudict", "--training", "clean"]
    exit_code, _, messages = command("train", write_words(tmp_path / "words"), tmp_path / "model.npz", *options)
    assert exit_code == 0, messages
    recognizer = Recognizer.load(tmp_path / "model.npz", grammar="public <word> = won | too | noon;")
    clips = [(word, samples) for _, word, _, samples in spoken(["one", "two"], 1)]

    hypotheses = [recognizer.transcribe(samples, RATE, reject=False) for _, samples in clips]

    assert hypotheses == [{"one": "won", "two": "too"}[word] for word, _ in clips]
