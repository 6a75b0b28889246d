"""The examples of the README and the manual run, and their links lead somewhere."""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from operator import attrgetter
from pathlib import Path

import pytest
import soxr
import yaml
from corpora import spoken, write_clip
from snakemake.cli import parse_args
from support import RATE, ROOT, demo_strings, speech, with_noise, with_pauses, with_stand_in_microphone

import subspace_asr
from subspace_asr.data.archives import write_audio_dir
from subspace_asr.enhancement.front_ends import load_front_end
from subspace_asr.simulation.conditions import Condition, Copy, write_copies
from subspace_asr.workflow.overrides import load_overrides, split_config_arguments
from subspace_asr.workflow.recipe_loading import load_recipe

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("recipes/**/README.md"))]
OUTCOMES = {
    "phone_line.md": ['"text": "4729", "final": true.*"tags": ."pin"', "'4729', '1'"],
    "wake_phrase.md": [r"\Aswitching for lumos_maxima\s*\Z"],
}
SIGNATURE = re.compile(r"^\| `([\w.]+)\(([^`]*)\)` \|", re.MULTILINE)
BLOCK = re.compile(r"(?:as `(\S+)`:\n\n)?^```(sh|python|yaml|jsgf)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def files(tmp_path_factory, model_file):
    """All that the examples take for granted."""
    folder, lines = tmp_path_factory.mktemp("manual"), ["path,text"]
    for _, word, take, samples in spoken(["one", "two"], 1):
        lines.append(f"{write_clip(folder / 'words' / word / f'{take}.wav', samples)},{word}")
        write_clip(folder / "take.wav", samples)
    (folder / "recordings.csv").write_text("\n".join(lines))
    for name in "my_words", "recordings", "DATA", "DIR", "CORPUS_DIR", "NOISE_DIR":
        shutil.copytree(folder / "words", folder / name)
    for name in "noisy.wav", "call.wav", "pin.wav":
        write_clip(folder / name, 0.5 * with_noise(speech(), 15))
    label, samples = demo_strings("dev")[0]
    for name in "data/train_multi", "data/test_mixed", "enhanced/fa2/test_mixed":
        write_audio_dir(folder / "work" / "demo" / name, [(label, samples)], RATE)
    write_copies(folder / "work/demo/data/test_mixed", {label.id: Copy(label.id, Condition("A", "white", 5))})
    shutil.copy(model_file, folder / "model.npz")
    call = with_pauses(0.3, "four", 0.1, "seven", 0.8, "two", 0.1, "nine", 1.2, "one", 3)
    write_clip(folder / "call.ul", call, format="RAW", subtype="ULAW")
    for take, speed in enumerate([0.94, 1, 1.06]):
        phrase = soxr.resample(with_pauses(0.3, "seven", "zero", 0.3), RATE * speed, RATE)
        write_clip(folder / "wake" / "lumos_maxima" / f"{take}.wav", phrase)
    write_clip(folder / "room" / "talk.wav", call)
    write_clip(folder / "microphone.wav", with_pauses(0.5, "five", "three", 1, "seven", "zero", 1, "six", 1))
    (folder / "conf").symlink_to(ROOT / "conf")
    return folder


def check_settings(overrides):
    """A whole run is for tests/workflow. Here its settings must be valid, and its functions must work."""
    recipe = load_recipe(ROOT / "recipes", overrides)
    for front_end in (recipe.system(name).front_end for name in recipe.systems):
        if "noisereduce" not in (function := getattr(front_end, "function", "")) and function:
            assert load_front_end(front_end, RATE)(speech()).shape == speech().shape


def run_line(line, command):
    words = shlex.split(line, comments=True) or [""]
    if "listen" in words:
        environment = with_stand_in_microphone("microphone.wav")
        done = subprocess.run(["bash", "-o", "pipefail", "-c", line], env=environment, capture_output=True, text=True)
        assert done.returncode in (0, 130), f"{line}: {done.stderr}"
        print(done.stdout)
    elif words[0] == "./run.sh" or words[:2] == ["subspace-asr", "run"]:
        arguments = words[1 if words[0] == "./run.sh" else 2 :]
        if "--profile" in arguments:
            assert (ROOT / "conf" / arguments.pop(arguments.index("--profile") + 1)).is_dir()
            arguments.remove("--profile")
        parse_args(arguments)
        config_files, assignments, _ = split_config_arguments(arguments)
        check_settings(load_overrides(map(Path, config_files), assignments))
    elif words[0] == "subspace-asr":
        code, output, messages = command(*words[1 : words.index(">") if ">" in words else None])
        assert code == 0, f"{shlex.join(words)}: {messages}"
        if ">" in words:
            Path(words[-1]).write_text(output)
    else:
        return 0
    return 1


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: str(p.relative_to(ROOT))
)
def test_the_examples_run(page, files, tmp_path, monkeypatch, command, capsys):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "here", symlinks=True))
    monkeypatch.setattr("sys.path", [*sys.path])
    checked = 0
    for name, language, text in BLOCK.findall(page.read_text(encoding="utf-8").partition("## The built-in")[0]):
        if name:
            Path(name).write_text(text)
        checked += language != "sh"
        if language == "python":
            exec(text, {})
        elif language == "yaml":
            check_settings(yaml.safe_load(text))
        elif language == "sh":
            for line in text.splitlines():
                checked += run_line(line, command)
    assert checked, "This page has code, but none of it was run."
    printed = capsys.readouterr().out
    assert all(re.search(pattern, printed) for pattern in OUTCOMES.get(page.name, ())), printed


def find_documented_signatures():
    """Return each call that starts a row of a table in the user docs, such as `Recognizer.load(path, ...)`."""
    texts = (page.read_text(encoding="utf-8") for page in PAGES)
    return [signature for text in texts for signature in SIGNATURE.findall(text)]


def find_public_function(name):
    """Return the function or class `name`. The manual names the methods of `Stream` without their class."""
    owner = subspace_asr if name.partition(".")[0] in subspace_asr.__all__ else subspace_asr.Stream
    return attrgetter(name)(owner)


@pytest.mark.parametrize(("name", "parameter_list"), find_documented_signatures())
def test_documented_signature_matches_code(name, parameter_list):
    documented = inspect.signature(eval(f"lambda {parameter_list}: None")).parameters
    actual = inspect.signature(find_public_function(name)).parameters

    # A short form may omit optional keyword-only parameters.
    expected = [
        parameter.replace(annotation=parameter.empty)
        for parameter in actual.values()
        if parameter.name != "self"
        and (
            parameter.name in documented
            or parameter.kind != parameter.KEYWORD_ONLY
            or parameter.default is parameter.empty
        )
    ]
    assert list(documented.values()) == expected


def test_signatures_are_found_in_manual():
    names = {name for name, _ in find_documented_signatures()}

    assert names >= {"Recognizer.load", "Recognizer.transcribe", "process", "enhance", "Enhancer"}


def test_the_map_of_the_code_has_the_layers_that_ci_checks():
    layers = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]["layers"]
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8").partition("## The package")[2]
    assert re.findall(r"^\| `(\w+)/` \|", page, re.MULTILINE) == layers[::-1]
    named = set(re.findall(r"`(\w+/\w+\.py)`", page))
    assert {name for name in named if not {*ROOT.glob(name), *ROOT.glob(f"src/*/{name}")}} == set()


@pytest.mark.parametrize("page", [*PAGES, *ROOT.glob("recipes/**/RESULTS.md")], ids=lambda page: page.parent.name)
def test_the_links_lead_somewhere(page):
    broken = []
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.M) if anchor and path.exists() else []
        anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
        if not path.exists() or (anchor and anchor not in anchors):
            broken.append(f"{target}#{anchor}")
    assert broken == []
