"""Whatever a file holds, its reader gives a result or an InputError. FUZZ=100000 tries so many inputs for each."""

import io
import os
import zipfile
from contextlib import suppress
from datetime import timedelta

import numpy as np
import pytest
from corpora import encoded, hiss, write_clip
from hypothesis import given, settings
from hypothesis import strategies as st
from support import RATE, ROOT, speech

from subspace_asr import Classifier, InputError, Recognizer
from subspace_asr.audio.reading import read_mono
from subspace_asr.data.sources import read_data
from subspace_asr.scoring.transcripts import read_pair

FUZZ = int(os.environ.get("FUZZ", 0))
many = settings(max_examples=FUZZ or 80, derandomize=not FUZZ, deadline=timedelta(seconds=20))
PIECES = st.sampled_from(
    [
        *'\n\t ,;"{}[]():|/.-\\',
        "nan",
        "1e999",
        "-1",
        "0",
        "9" * 30,
        "null",
        "\\ud800",
        "\\u0000",
        "²",
        "a.wav",
        "x" * 300,
    ]
)
TEXTS = {
    "a.csv": "path,text,speaker,split,start,end,channel\na.wav,one,jo,train,0,0.5,1\na.wav,two,jo,train,0.5,1,1\n",
    "a.jsonl": '{"audio_filepath": "a.wav", "text": "one", "offset": 0, "duration": 0.5}\n{"id": "c", "start": 0, '
    '"supervisions": [{"id": "s", "start": 0.5, "duration": 0.5, "channel": [0], "text": "two"}], '
    '"recording": {"sources": [{"type": "file", "channels": [0], "source": "a.wav"}]}}',
    "wav.scp": "r a.wav\nq a.wav:0\n",
    "segments": "u r 0 0.5 0\nv q 0.5 -1\n",
    "text": "u one\nv two\n",
    "utt2spk": "u jo\nv jo\n",
    "a.trn": "one (u)\ntwo (v)\n",
    "a.ctm": "u 1 0.1 0.2 one 0.9\nv A 0.1 0.2 two\n",
    "hyp.json": '{"name": "u", "text": "one"}\n',
}
STORED = {
    "model-1.npz": lambda path: Recognizer.load(path).words(speech()[:RATE], RATE),
    "model-2-neural.npz": lambda path: Recognizer.load(path).words(speech()[:RATE], RATE),
    "model-2-phones.npz": lambda path: Recognizer.load(path).listening_for(["ton"]).words(speech()[:RATE], RATE),
    "model-3-adapted.npz": lambda path: Recognizer.load(path).words(speech()[:RATE], RATE),
    "templates-1.npz": lambda path: Classifier.load(path).rated(speech()[:RATE], RATE),
}


def changed(content, edits):
    for place, length, piece in edits:
        at = int(place * len(content))
        content = content[:at] + piece + content[at + length :]
    return content


def edits_with(pieces):
    return st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), pieces), max_size=4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("readers") / "a.wav").parent


@pytest.mark.parametrize("name", TEXTS)
@many
@given(edits=edits_with(PIECES | st.text(st.characters(codec="utf-8"), max_size=3)))
def test_tables(folder, name, edits):
    for each, text in TEXTS.items():
        (folder / each).write_text(changed(text, edits) if each == name else text, encoding="utf-8")
    data = folder / name if name in ("a.csv", "a.jsonl") else folder
    for read in (
        lambda: read_data(data),
        lambda: read_pair(data, folder / name)[0],
        lambda: read_pair(folder / name, folder / "text")[0],
    ):
        with suppress(InputError):
            assert read()


@pytest.mark.parametrize("name", ["b.wav", "b.flac", "b.ogg", "b.mp3", "b.m4a", "b.mkv"])
@many
@given(edits=edits_with(st.binary(max_size=8)), head=st.booleans())
def test_audio(folder, name, edits, head):
    if not (whole := folder / f"whole_{name}").exists():
        encoded(whole, hiss(1, 0.3), "aac") if name[2:] in ("m4a", "mkv") else write_clip(whole, hiss(1, 0.3))
    content = whole.read_bytes()
    (folder / name).write_bytes(changed(content[:64], edits) + content[64:] if head else changed(content, edits))
    with suppress(InputError):
        assert np.isfinite(read_mono(folder / name, RATE)).all()


def rewritten(source, target, entry, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == f"{entry}.npy" else old.read(name))
    return target


def on_the_array(change):
    def changed_bytes(content):
        np.save(file := io.BytesIO(), change(np.load(io.BytesIO(content))))
        return file.getvalue()

    return changed_bytes


@pytest.mark.parametrize("name", STORED)
@many
@given(data=st.data())
def test_models_and_templates(folder, name, data):
    source = ROOT / "tests" / "stored" / name
    with np.load(source) as arrays:
        entry = data.draw(st.sampled_from(sorted(arrays)))
    if entry == "header":
        edits = data.draw(edits_with(PIECES))
        change = on_the_array(lambda text: changed(str(text), edits))
    elif data.draw(st.booleans()):
        edits = data.draw(edits_with(st.binary(max_size=8)))
        change = lambda content: changed(content[:200], edits) + content[200:]  # noqa: E731
    else:
        shapes = [
            np.zeros_like,
            np.transpose,
            np.flip,
            np.ravel,
            np.atleast_3d,
            lambda x: x[1:],
            lambda x: x.astype(str),
        ]
        change = on_the_array(data.draw(st.sampled_from(shapes)))
    with suppress(InputError):
        assert STORED[name](rewritten(source, folder / name, entry, change)) is not None


@pytest.mark.parametrize(
    ("name", "entry", "change"),
    [
        (
            "model-1.npz",
            "means",
            lambda content: content.replace(b"'shape': (", b"'shape':(99999999,").replace(b" " * 8, b"", 1),
        ),
        ("model-1.npz", "means", on_the_array(lambda means: means * np.nan)),
        ("model-1.npz", "transitions", on_the_array(np.zeros_like)),
        (
            "model-1.npz",
            "header",
            on_the_array(
                lambda text: str(text).replace('"cepstra":', '"cepstra":3,"x":').replace('"x":', '"filters":')
            ),
        ),
        *(
            (name, "header", on_the_array(lambda text, rate=rate: str(text).replace("8000", rate)))
            for name in STORED
            for rate in ("0", "2e9")
        ),
        ("templates-1.npz", "samples", on_the_array(lambda samples: samples * np.nan)),
    ],
)
def test_damage_is_called_damage(tmp_path, name, entry, change):
    with pytest.raises(InputError, match="damaged"):
        STORED[name](rewritten(ROOT / "tests" / "stored" / name, tmp_path / name, entry, change))


@pytest.mark.parametrize(
    ("choice", "text"),
    [
        ("grammar", '#JSGF V1.0;\npublic <s> = /2/ one {a} [<t>]* | /1/ (two | one)+ <s>;\n<t> = "two one";'),
        ("lexicon", "one W AH1 N\nton(2) T AH N # more\n"),
        ("lm", "\\data\\\n\\1-grams:\n-9 <s> -1\n-1 one -1\n-1 </s>\n\\2-grams:\n-1 <s> one\n-1 one </s>\n\\end\\"),
    ],
)
@many
@given(edits=edits_with(PIECES | st.sampled_from(["<s>", "</s>", "*", "one", "<NULL>"])))
def test_grammars_lexicons_and_language_models(folder, choice, text, edits):
    (folder / choice).write_text(changed(text, edits), encoding="utf-8")
    with suppress(InputError):
        recognizer = Recognizer.load(ROOT / "tests" / "stored" / "model-2-phones.npz", **{choice: folder / choice})
        assert recognizer.nbest(speech()[:RATE], RATE, 2)
