"""Models of phones, lexicons, and what a user can ask a recogniser to listen for."""

import json
import re

import numpy as np
import pytest
from corpora import write_clip, write_words
from support import RATE, demo_clips, demo_strings, word_accuracy

from subspace_asr import InputError, Recognizer
from subspace_asr.data.archives import write_audio_dir
from subspace_asr.hmm.clustering import tie_states
from subspace_asr.recognition.gmm_training import train_gmm
from subspace_asr.recognition.numerals import with_numerals
from subspace_asr.recognition.resolver import resolve_system
from subspace_asr.search import decoder
from subspace_asr.search.dictionary import Dictionary
from subspace_asr.search.ngram import NGram

LABEL, SAMPLES = next(
    string for string in demo_strings("dev") if len(string[0].words) == 4 and "nine" not in string[0].words
)
SAID = " ".join(LABEL.words)


@pytest.fixture(scope="module")
def phones_file(tmp_path_factory):
    """It has never heard "nine"."""
    strings = [string for string in demo_strings("train") if "nine" not in string[0].words]
    system = resolve_system("phones", {"hmm": {"speeds": []}})
    train_gmm(strings, RATE, system).save(path := tmp_path_factory.mktemp("phones") / "model.npz")
    return path


@pytest.fixture
def call(tmp_path):
    return write_clip(tmp_path / "call.wav", SAMPLES)


@pytest.mark.parametrize(
    "text",
    [
        ";;; CMUdict\nZERO  Z IH1 R OW0\nZERO(1)  Z IY1 R OW0 # a comment\n",
        "\ufeff<UNK> SPN\r\n!SIL SIL\r\nzero\tz ih r ow\r\n\r\nzero z iy r ow\r\n",
        "zero 1.0 Z IH R OW\nzero 0.4 Z IY R OW",
    ],
)
def test_the_formats_of_lexicons_give_the_same(tmp_path, text):
    (tmp_path / "lexicon").write_bytes(text.encode())
    assert Dictionary.read(tmp_path / "lexicon") == Dictionary(Dictionary().pronunciations(["zero"]))


def test_another_language_has_its_own_phones_and_no_english_words():
    dictionary = Dictionary.parse("zwei ts v aI\nlicht l I C t\nan ? a n", "x")
    assert dictionary.pronunciations(["licht_an"]) == {"licht_an": [("l", "I", "C", "t", "?", "a", "n")]}
    with pytest.raises(InputError, match=r"'two'.*--lexicon"):
        dictionary.pronunciations(["zwei", "two"])
    with pytest.raises(InputError, match="x:2: 'drei' has no phones"):
        Dictionary.parse("zwei ts v aI\ndrei", "x")


def test_trees_part_the_contexts_that_differ_and_tie_the_rest():
    def moments(mean):
        return np.array([[100 * mean, 100 * (mean**2 + 1), 100.0]])

    contexts = {(left, 0, 3): moments(5.0 * (left == 2)) for left in range(4)} | {
        (3, 1, 3): moments(9),
        (3, 2, 3): moments(-9),
    }
    tying, leaves = tie_states("abc", contexts, np.array([1e-3]), 4, 50)
    units = [tying.units((left, 0, 3))[0] for left in range(4)]
    assert units[0] == units[1] == units[3] != units[2]
    assert sorted(leaves[:, 0] / leaves[:, 2]) == [-9, 0, 5, 9]


def test_phones_read_strings_and_a_word_that_was_never_recorded(phones_file):
    recognizer = Recognizer.load(phones_file)
    assert word_accuracy(recognizer, [each for each in demo_strings("dev") if "nine" not in each[0].words]) > 90
    nines = [clip for clip in demo_clips("dev") if clip[0].words == ("nine",)]
    choosing = recognizer.listening_for(grammar="public <s> = nine | six | two | eight;")
    assert word_accuracy(choosing, nines) > 70


def test_words_grammars_and_lengths_work_with_every_model(phones_file, model_file, call, tmp_path, command):
    first, *rest = LABEL.words
    (grammar := tmp_path / "g.jsgf").write_text(
        f"public <s> = ({first} {{yes}} | eight eight {{no}}) <d>+;\n<d> = {' | '.join(rest)};"
    )
    for model in phones_file, model_file:
        assert set(command("transcribe", model, call, "--words", "One, two")[1].split()[1:]) <= {"one", "two"}
        assert command("transcribe", model, call, "--words", f"{SAID},six")[1] == f"{call}\t{SAID}\n"
        assert command("transcribe", model, call, "--numerals")[1] == f"{call}\t{with_numerals(LABEL.words)}\n"
        assert (
            len(command("transcribe", model, call, "--grammar", grammar, "--length", 3, "--no-reject")[1].split()) == 4
        )
        result = json.loads(command("transcribe", model, call, "--grammar", grammar, "--json", "--nbest", 3)[1])
        assert (result["text"], result["tags"], result["alternatives"][0]) == (
            SAID,
            ["yes"],
            {"text": SAID, "score": 0},
        )
        scores = [each["score"] for each in result["alternatives"]]
        assert (len({each["text"] for each in result["alternatives"]}), scores) == (3, sorted(scores, reverse=True))


def test_a_missing_word_is_named_with_its_line_and_its_remedy(phones_file, model_file, call, tmp_path, command):
    (grammar := tmp_path / "g.jsgf").write_text("public <s> = one\n| xyzzyq;")
    assert re.search(
        r"g\.jsgf:2: .*'xyzzyq'.*--lexicon", command("transcribe", phones_file, call, "--grammar", grammar)[2]
    )
    assert "Train it with recordings" in command("transcribe", model_file, call, "--grammar", grammar)[2]
    (tmp_path / "more").write_text("xyzzyq " + " ".join(sum((Dictionary().found([w])[w][0] for w in LABEL.words), ())))
    assert command("transcribe", phones_file, call, "--grammar", grammar, "--lexicon", tmp_path / "more")[1].endswith(
        "xyzzyq\n"
    )


def test_a_long_recording_may_hold_many_sentences(model_file):
    recognizer = Recognizer.load(
        model_file, grammar=f"public <s> = <d> <d> <d> <d> {{pin}}; <d> = {' | '.join(LABEL.words)};"
    )
    text = recognizer.transcribe(np.tile(np.r_[SAMPLES, np.resize(SAMPLES[:1000], 2 * RATE)], 16), RATE)
    assert (text, recognizer.tags(text)) == (" ".join([SAID] * 16), ["pin"] * 16)


def test_a_phone_may_be_a_digit_and_a_mistyped_one_is_named(phones_file, tmp_path):
    assert Dictionary.parse("oeuf 9 f #noun\neuro 2 R o", "x").entries == {
        "oeuf": [("9", "f")],
        "euro": [("2", "R", "o")],
    }
    (tmp_path / "more").write_text("two T UW1\nseven S EH V AH NN")
    with pytest.raises(InputError, match="'seven' has the phone NN"):
        Recognizer.load(phones_file, lexicon=tmp_path / "more")


def test_the_beam_finds_what_the_exact_search_finds(phones_file, monkeypatch):
    exact = Recognizer.load(phones_file).words(SAMPLES, RATE)
    monkeypatch.setattr(decoder, "_LARGEST_EXACT_LOOP", 0)
    assert Recognizer.load(phones_file).words(SAMPLES, RATE) == exact


def test_train_stores_a_language_model_for_sentences_only(tmp_path, command, call):
    write_audio_dir(tmp_path / "sentences", demo_strings("train")[:60], RATE)
    quick = "--lexicon", "cmudict", "--set", "hmm.passes=3"
    assert command("train", tmp_path / "sentences", tmp_path / "a.npz", *quick)[0] == 0
    assert command("train", write_words(tmp_path / "words"), tmp_path / "b.npz", *quick)[0] == 0
    assert [bool(Recognizer.load(tmp_path / name).model.language_model) for name in ("a.npz", "b.npz")] == [True, False]
    (tmp_path / "lm").write_text(NGram.estimate([["six", "qqq"]], 2).to_arpa())
    _, output, messages = command("transcribe", tmp_path / "a.npz", call, "--lm", tmp_path / "lm", "--no-reject")
    assert (set(output.split()[1:]), "cannot be heard: qqq" in messages) == ({"six"}, True)


def test_align_finds_the_words_where_they_were_put(phones_file, model_file, tmp_path, command):
    clips = [demo_clips("dev")[number] for number in (0, 9, 21)]
    gap = np.random.default_rng(0).normal(0, 4e-4, 4000)
    write_clip(tmp_path / "a.wav", np.concatenate([part for _, samples in clips for part in (gap, samples)]))
    (data := tmp_path / "a.csv").write_text("path,text\na.wav," + " ".join(label.words[0] for label, _ in clips))
    ends = np.cumsum([len(gap) + len(samples) for _, samples in clips]) / RATE - 0.07
    for model in phones_file, model_file:
        rows = [line.split() for line in command("align", model, data)[1].splitlines()]
        assert [row[4] for row in rows] == [label.words[0] for label, _ in clips]
        np.testing.assert_allclose([float(row[2]) + float(row[3]) for row in rows], ends, atol=0.12)
    assert [line.split()[4] for line in command("align", phones_file, data, "--phones")[1].splitlines()][:2] == [
        "EY",
        "T",
    ]
    assert [command("align", phones_file, data, "--textgrid", tmp_path)[0] for _ in range(2)] == [0, 0]
    grid = (tmp_path / "a_wav.TextGrid").read_text()
    for tier in grid.split("item [")[2:]:
        starts, stops = (re.findall(rf"{name} = (\S+)", tier)[1:] for name in ("xmin", "xmax"))
        assert (starts[1:], float(stops[-1])) == (stops[:-1], pytest.approx(ends[-1] + 0.07))
    (tmp_path / "a_wav.TextGrid").write_text("corrected")
    assert "--overwrite" in command("align", phones_file, data, "--textgrid", tmp_path)[2]


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("four seven two", "472"),
        ("oh oh seven", "007"),
        ("two hundred three hundred", "200300"),
        ("one eight hundred five five five", "1800555"),
        ("one hundred twenty-one", "121"),
        ("oh no", "oh no"),
        ("enter nineteen sixty five and go", "enter 1965 and go"),
        ("two hundred and five thousand twenty one", "205021"),
        ("one thousand two hundred", "1200"),
        ("eight hundred double five twenty", "8005520"),
    ],
)
def test_numerals(words, text):
    assert with_numerals(words.split()) == text
