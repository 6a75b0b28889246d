import json

import numpy as np
import pytest
import soundfile
import soxr
from scipy.signal import lfilter
from support import RATE, demo_clips, with_noise

from subspace_asr import Classifier
from subspace_asr.base.errors import InputError
from subspace_asr.data.archives import write_audio_dir
from subspace_asr.templates.settings import METHODS

WORDS = "acht", "fünf", "四", "=1+1", "$$", "licht an"
FIRST, SECOND = (demo_clips("dev")[number : 3 * len(WORDS) : 3] for number in (0, 1))
EXAMPLES = [(word, samples, RATE) for word, (_, samples) in zip(WORDS, FIRST, strict=True)]


def record(path, samples, rate, gain, snr):
    """As a user would: in stereo, with long pauses and a rumble."""
    padded = np.pad(samples, (6000, 9000))
    rumble = lfilter([1], [1, -0.9], np.random.default_rng(snr).normal(size=len(padded)))
    mono = gain * soxr.resample(padded + rumble * samples.std() / rumble.std() * 10 ** (-snr / 20), RATE, rate)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.column_stack([mono, mono / 2]), rate, "PCM_24")
    return path


@pytest.fixture
def folder(tmp_path):
    for word, samples, _ in EXAMPLES:
        record(tmp_path / "my words" / word / "take.wav", samples, 44100, 0.5, 30)
    return tmp_path / "my words"


@pytest.mark.parametrize("options", [[], ["--method", "matched"]])
def test_untrimmed_takes_at_another_rate_and_gain_are_known_in_noise(command, folder, tmp_path, options):
    assert command("enroll", folder, tmp_path / "t.npz", *options)[0] == 0
    takes = [record(tmp_path / f"{n}.flac", samples, 16000, 0.01, 5) for n, (_, samples) in enumerate(SECOND)]
    lines = "".join(f"{take}\t{word}\n" for take, word in zip(takes, WORDS, strict=True))
    assert command("classify", tmp_path / "t.npz", *takes) == (0, lines, "")


def test_data_directories_serve_both_commands(command, tmp_path):
    write_audio_dir(tmp_path / "first", FIRST, RATE)
    write_audio_dir(tmp_path / "second", SECOND, RATE)
    for _ in range(2):  # templates may replace templates
        assert command("enroll", tmp_path / "first", tmp_path / "t.npz", "--method", "projection2")[0] == 0
    lines = "".join(f"{label.id}\t{label.words[0]}\n" for label, _ in SECOND)
    assert command("classify", tmp_path / "t.npz", tmp_path / "second") == (0, lines, "")


def test_enroll_never_overwrites_its_input(command, folder):
    before = (take := folder / "acht" / "take.wav").read_bytes()
    for target in take, folder:
        code, _, messages = command("enroll", folder, target)
        assert (code, "is not overwritten" in messages) == (2, True)
    assert take.read_bytes() == before


def test_enroll_names_a_long_recording_and_a_misspelt_method(command, folder, tmp_path):
    assert "Did you mean 'matched'?" in command("enroll", folder, tmp_path / "t.npz", "--method", "mached")[2]
    soundfile.write(folder / "acht" / "long.wav", np.sin(np.arange(11 * RATE)) / 2, RATE)
    code, _, messages = command("enroll", folder, tmp_path / "t.npz")
    assert (code, "long.wav: It lasts 11.0 s" in messages, (tmp_path / "t.npz").exists()) == (2, True, False)


def test_classify_names_a_long_recording_and_goes_on(command, folder, tmp_path):
    Classifier.enroll(EXAMPLES).save(tmp_path / "t.npz")
    soundfile.write(tmp_path / "long.wav", np.sin(np.arange(11 * RATE)) / 2, RATE)
    code, output, messages = command("classify", tmp_path / "t.npz", tmp_path / "long.wav", folder / "acht")
    assert (code, "long.wav: It lasts 11.0 s" in messages, output.endswith("\tacht\n")) == (2, True, True)


def test_the_help_lists_every_method(command, capsys):
    with pytest.raises(SystemExit):
        command("enroll", "--help")
    assert set(METHODS) <= set(capsys.readouterr().out.replace(",", " ").split())


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "no recordings"),
        (EXAMPLES * 100, "more than 500 recordings"),
        ([("a", np.zeros(4000), RATE)], "'a': The recording is silent"),
        ([("a", np.arange(9.0), RATE)], "shorter than 0.03 s"),
        ([("a", np.full(4000, np.nan), RATE)], "NaN"),
        ([(" ", *EXAMPLES[0][1:])], "has no word"),
    ],
)
def test_bad_examples_are_refused(examples, message):
    with pytest.raises(InputError, match=message):
        Classifier.enroll(examples)


def test_a_word_has_the_distance_of_its_nearest_template_and_silence_has_no_word():
    classifier, samples = Classifier.enroll([*EXAMPLES, ("四", SECOND[0][1], RATE)], "mfcc_dtw"), SECOND[0][1]
    distances = classifier.distances(samples, RATE)
    assert (list(distances)[:2], len(distances)) == (["四", "acht"], len(WORDS))
    assert distances["四"] == pytest.approx(0, abs=1e-3)
    assert classifier.classify(np.zeros(4000), 16000) is classifier.classify(np.zeros(0), RATE, reject=False) is None


def test_saved_templates_give_the_same_distances_without_pickle(tmp_path):
    (classifier := Classifier.enroll(EXAMPLES, "difference1")).save(path := tmp_path / "t.npz")
    assert Classifier.load(path).distances(SECOND[0][1], RATE) == classifier.distances(SECOND[0][1], RATE)
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    header = json.loads(str(arrays["header"]))
    for change, message in ({"format_version": 2}, "too new"), ({"words": ["a"]}, "damaged"):
        np.savez(path, **{**arrays, "header": json.dumps(header | change)})
        with pytest.raises(InputError, match=message):
            Classifier.load(path)


def test_phrases_that_differ_only_in_their_weaker_word_are_told_apart():
    def phrase(word, take):
        first, second = (demo_clips("dev")[3 * number + take][1] for number in (0, word))
        return with_noise(np.pad(np.concatenate([first, np.zeros(RATE // 5), second / 2]), RATE), 40, take)

    classifier = Classifier.enroll([(str(word), phrase(word, 0), RATE) for word in (1, 2, 3)])
    assert [classifier.classify(phrase(word, 1), RATE) for word in (1, 2, 3)] == ["1", "2", "3"]
