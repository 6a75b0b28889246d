"""Other speech and sounds give no words, and the model english hears words that nobody recorded for it."""

import json

import numpy as np
import pytest
from corpora import hiss, spoken, write_clip, write_words
from support import RATE, demo_clips, demo_strings, with_noise, word_accuracy

from subspace_asr import Classifier, InputError, Recognizer
from subspace_asr.base.calibration import SHIPPED
from subspace_asr.simulation.noises import generate_noise
from subspace_asr.simulation.surroundings import generated_room

VOICE = {
    (word, take): samples for _, word, take, samples in spoken(["one", "two", "six", "seven", "zero"], 1, split="test")
}
PIN = max(demo_strings("test"), key=lambda string: len(string[0].words))


def tones(seconds, *hertz):
    return np.pad(0.2 * np.sin(2 * np.pi * np.outer(hertz, np.arange(seconds * RATE) / RATE)).sum(axis=0), RATE // 2)


SIGNALS = [
    *(tones(0.3, hertz) for hertz in (300, 1000, 2500)),
    np.concatenate([tones(0.12, 697, 1209), tones(0.12, 852, 1477)]),
    np.tile(tones(2, 440, 480), 2),
    np.pad([0.9], RATE),
    *(generate_noise(name, RATE, 5)[: 3 * RATE] for name in ("white", "murmur")),
]
HUM = generate_noise("hum", RATE, 5)[: 3 * RATE]


def joined(*words, pause=0.1):
    return with_noise(np.concatenate([np.pad(VOICE[word, 3], round(pause * RATE)) for word in words]), 35)


def test_english_is_small_and_reads_digit_strings(english):
    assert (SHIPPED / "english.npz").stat().st_size < 4_000_000
    assert word_accuracy(english, [(label, with_noise(x, 20)) for label, x in demo_strings("test")]) > 85


def test_signals_give_no_words(english):
    heard = {
        english.transcribe(x, RATE, length=n)
        for each in (*SIGNALS, HUM)
        for x in (each, with_noise(each, 25))
        for n in (None, 4)
    }
    assert heard == {""}


def test_only_the_chosen_words_are_heard_among_others(english):
    choosing, samples = english.listening_for("seven,two,yes"), joined("six", "seven", "zero", "two", pause=0.2)
    assert choosing.transcribe(samples, RATE) == "seven two"
    assert len(choosing.transcribe(samples, RATE, reject=False).split()) > 2


def test_a_word_that_it_spells_is_heard(english):
    assert english.listening_for(["won", "too", "sticks", "lemon"]).transcribe(joined("two", "one"), RATE) == "too won"


def test_a_pin_needs_exactly_its_digits(english):
    words = "six", "seven", "two", "zero", "one"
    heard = [english.transcribe(joined(*words[:count]), RATE, length=4) for count in (2, 3, 4, 5)]
    assert heard == ["", "", "six seven two zero", ""]
    assert len(english.transcribe(joined(*words[:3]), RATE, length=4, reject=False).split()) == 4


@pytest.mark.parametrize("choice", [{"words": ["seven two", "zero"]}, {"grammar": "public <s> = seven two | zero;"}])
def test_a_phrase_is_heard_whole_or_not_at_all(english, choice):
    recognizer = english.listening_for(**choice)
    said = ("seven", "two"), ("seven",), ("seven", "six"), ("six", "seven", "two")
    assert [recognizer.transcribe(joined(*words), RATE) for words in said] == ["seven two", "", "", "seven two"]


def test_the_threshold_is_on_the_confidence(english, command, tmp_path, monkeypatch):
    samples = with_noise(PIN[1], 3)
    everything = Recognizer.load("english", threshold=0).words(samples, RATE)
    middle = float(np.median([word.confidence for word in everything])) + 1e-3
    assert (
        Recognizer.load("english", threshold=middle).words(samples, RATE)
        == [x for x in everything if x.confidence > middle]
        != everything
    )
    monkeypatch.chdir(tmp_path)
    write_words(tmp_path / "english")  # a folder of that name hides nothing
    assert command("transcribe", "english", write_clip(tmp_path / "a.wav", PIN[1]), "--threshold", 1)[:2] == (
        0,
        f"{tmp_path}/a.wav\t\n",
    )
    assert "from 0 to 1" in command("transcribe", "english", "a.wav", "--threshold", 80)[2]


def test_a_file_named_english_is_neither_hidden_nor_replaced(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "english").write_text("my notes")
    assert "./english" in command("transcribe", "english", write_clip(tmp_path / "a.wav"))[2]
    assert command("train", write_words(tmp_path / "words"), "english")[0] == 2
    assert (tmp_path / "english").read_text() == "my notes"


def test_a_calibration_that_names_no_measure_is_damage(tmp_path):
    with np.load(SHIPPED / "english.npz") as arrays:
        np.savez(
            tmp_path / "bad.npz", **{**arrays, "header": str(arrays["header"]).replace("state_ratio", "unknown_ratio")}
        )
    with pytest.raises(InputError, match="damaged"):
        Recognizer.load(tmp_path / "bad.npz")


def test_english_aligns_words_with_their_phones(command, tmp_path):
    write_clip(tmp_path / "words" / "seven" / "1.wav", joined("seven"))
    lines = command("align", "english", tmp_path / "words", "--phones")[1].splitlines()
    assert [line.split()[4] for line in lines] == ["S", "EH", "V", "AH", "N"]


def test_stored_models_ignore_many_of_the_words_that_are_left_out(robust):
    choosing, clips = robust.listening_for("one,two,six"), demo_clips("test")
    own, others = (
        [clip for clip in clips if (clip[0].words[0] in choosing.decoder.task.lexicon) == x] for x in (True, False)
    )
    assert word_accuracy(choosing, own) > 85
    fired = [
        np.mean([bool(choosing.transcribe(x, RATE, reject=reject)) for _, x in others]) for reject in (True, False)
    ]
    assert fired[0] < 0.6 * fired[1]


@pytest.fixture(scope="module", params=[["seven"], ["seven", "two", "one"]], ids=["one_word", "three_words"])
def reversed_words(request, tmp_path_factory):
    """Return a directory with two clips of each word, which is reversed so that it is no English, and test trials."""
    directory = tmp_path_factory.mktemp("words")
    for word in request.param:
        for take in 1, 2:
            write_clip(directory / word[::-1] / f"{take}.wav", VOICE[word, take][::-1])
    trials = [(word[::-1], VOICE[word, 3][::-1]) for word in request.param]
    return directory, [*trials, ("", VOICE["six", 3][::-1])]


@pytest.fixture
def reversed_classifier(reversed_words, command, tmp_path):
    assert command("enroll", reversed_words[0], tmp_path / "templates.npz")[0] == 0
    return Classifier.load(tmp_path / "templates.npz")


def test_train_learns_words_of_any_language_from_two_clips(reversed_words, command, tmp_path):
    directory, word_trials = reversed_words
    trials = [*word_trials, *(("", signal) for signal in (*SIGNALS, HUM))]

    assert command("train", directory, tmp_path / "model.npz")[0] == 0

    recognizer = Recognizer.load(tmp_path / "model.npz")
    assert recognizer.system.kind == "adapted"
    assert [recognizer.transcribe(samples, RATE) for _, samples in trials] == [word for word, _ in trials]


def test_enroll_learns_words_of_any_language_from_two_clips(reversed_words, reversed_classifier):
    trials = [*reversed_words[1], *(("", signal) for signal in SIGNALS)]

    words = [reversed_classifier.classify(samples, RATE) for _, samples in trials]

    assert words == [word or None for word, _ in trials]


def test_classify_rejects_hum(reversed_classifier, request):
    if "owt" in reversed_classifier.words:
        request.applymarker(pytest.mark.xfail(strict=True, reason="a hum passes for the long vowel of one template"))

    assert reversed_classifier.classify(HUM, RATE) is None


def test_classify_prints_nothing_for_another_word(command, tmp_path):
    Classifier.enroll([("seven", VOICE["seven", 1], RATE)]).save(templates := tmp_path / "t.npz")
    other = write_clip(tmp_path / "a.wav", VOICE["two", 1])
    assert [command("classify", templates, other, *more)[1] for more in ([], ["--no-reject"])] == [
        f"{other}\t\n",
        f"{other}\tseven\n",
    ]
    result = json.loads(command("classify", templates, other, "--json")[1])
    assert (result["word"], result["confidence"] < 0.5) == (None, True)


def test_background_and_wordless_recordings_lower_the_confidence_of_their_like(command, tmp_path):
    for take in 1, 2:
        write_clip(tmp_path / "words" / "seven" / f"{take}.wav", VOICE["seven", take])
    near = np.r_[VOICE["seven", 3][: len(VOICE["seven", 3]) * 2 // 3], VOICE["zero", 3][len(VOICE["zero", 3]) // 2 :]]
    write_clip(tmp_path / "others" / "a.wav", with_noise(np.tile(near, 12), 30))
    write_clip(tmp_path / "rooms" / "a.wav", np.pad(0.5 * generated_room(RATE, np.random.default_rng(0)), 900))

    def confidence(*options):
        assert command("train", tmp_path / "words", tmp_path / "m.npz", *options)[0] == 0
        model = Recognizer.load(tmp_path / "m.npz", threshold=0)
        assert model.transcribe(VOICE["seven", 3], RATE) == "seven"
        return max((word.confidence for word in model.words(near, RATE)), default=0)

    plain, told = confidence(), confidence("--background", tmp_path / "others", "--rooms", tmp_path / "rooms")
    (tmp_path / "others").rename(tmp_path / "words" / "_unknown_")
    assert max(told, confidence()) < plain - 0.15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--background", "missing"], "For --background, name a folder"),
        (["--rooms", "noise"], "no impulse response"),
        (["--background", "noise", "--training", "clean"], "Leave out either that or --background"),
        (["--system", "adapted", "--rate", 16000], "keeps the rate of english"),
    ],
)
def test_unusable_extras_are_named(options, message, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "noise" / "a.wav", hiss(0, 5))
    code, _, messages = command("train", write_words(tmp_path / "words"), "m.npz", *options)
    assert (code, message in messages) == (2, True)


def test_words_that_are_no_speech_get_gaussian_models(command, tmp_path):
    def whistle(hertz, take):
        times = np.arange(2800 + 400 * take) / RATE
        return with_noise(np.pad(0.3 * np.sin(2 * np.pi * hertz * times * (1 + 0.3 * times)), 2000), 40, take)

    for hertz in 900, 2000:
        for take in 0, 1, 3:
            write_clip(tmp_path / "words" / f"at{hertz}" / f"{take}.wav", whistle(hertz, take))
    assert command("train", tmp_path / "words", tmp_path / "m.npz")[0] == 0
    model = Recognizer.load(tmp_path / "m.npz")
    assert (model.system.kind, model.transcribe(whistle(2000, 2), RATE)) == ("robust", "at2000")
