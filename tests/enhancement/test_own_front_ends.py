import re
import sys

import numpy as np
import pytest
from support import RATE, snr_of, speech, with_noise

from subspace_asr import InputError
from subspace_asr.enhancement.front_ends import load_for_many, load_front_end
from subspace_asr.workflow.digests import own_digest
from subspace_asr.workflow.recipe import Recipe

pytestmark = pytest.mark.usefixtures("own_code_folder")

NEGATE = (
    "import sys, soundfile\nx, rate = soundfile.read(sys.argv[1])\nsoundfile.write(sys.argv[2], -x, int(sys.argv[3]))"
)


def settings(**front_end):
    return Recipe(define={"mine": {"like": "fa2", "front_end": front_end}}).system("mine").front_end


def test_spectral_subtraction_raises_the_snr_and_is_the_identity_without_subtraction():
    noisy, name = with_noise(speech(), 0), "subspace_asr.examples.spectral_subtraction:denoise"
    assert snr_of(load_front_end(settings(function=name), RATE)(noisy), speech()) > 5
    untouched = load_front_end(settings(function=name, options={"over": 0}), RATE)
    np.testing.assert_allclose(untouched(noisy), noisy, atol=1e-5)
    assert untouched(np.zeros(10)).tolist() == [0] * 10


def test_a_function_cannot_change_the_callers_samples(tmp_path):
    (tmp_path / "f.py").write_text("def f(x, rate):\n    x *= 2\n    return x[:, None]")
    samples = np.ones(5, np.float32)
    assert (load_front_end(settings(function="f.py:f"), RATE)(samples).tolist(), samples.sum()) == ([2] * 5, 5)


@pytest.mark.parametrize("gain", [0.001, 40])
def test_a_command_gets_files_and_no_shell(tmp_path, gain):
    (tmp_path / "my $x; script.py").write_text(NEGATE)
    front_end = load_front_end(
        settings(command=f"{sys.executable} 'my $x; script.py' {{input}} {{output}} {{rate}}"), RATE
    )
    assert snr_of(front_end(gain * speech()), -gain * speech()) > 20


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return x, rate", "returned tuple"),
        ("pass", "returned NoneType"),
        ("return x * float('nan')", "NaN"),
        ("return x + 1j", "complex"),
        ("import absent", r"ModuleNotFoundError.*f\.py:2"),
    ],
)
def test_a_faulty_function_is_explained(tmp_path, body, message):
    (tmp_path / "f.py").write_text(f"def f(x, rate):\n    {body}")
    with pytest.raises(InputError, match=message):
        load_front_end(settings(function="f.py:f"), RATE)(speech())


@pytest.mark.parametrize(
    ("command", "message"),
    [("sh -c 'echo no model; exit 3'", "(?s)code 3.*no model"), ("true", "wrote no"), ("absent", "cannot start")],
)
def test_a_faulty_command_is_explained(command, message):
    with pytest.raises(InputError, match=message):
        load_front_end(settings(command=f"{command} {{input}} {{output}}"), RATE)(speech())


@pytest.mark.parametrize(
    "front_end",
    [
        {"function": "f:f", "options": {"weights": "net.bin"}, "depends_on": ["tables"]},
        {"function": "f.py:f", "options": {"model": {"parts": ["net.bin", "tables", "."]}}},
        {"command": "sh f.py --weights=net.bin {input} {output}", "depends_on": ["tables"]},
        {"command": "sh -c './outer.sh {input} {output}'", "depends_on": ["tables"]},
    ],
)
def test_the_digest_follows_every_file_that_a_front_end_names(tmp_path, front_end):
    (tmp_path / "tables").mkdir()
    (tmp_path / "outer.sh").write_text('python "$(dirname "$0")/f.py" net.bin "$@"')
    files = {"f.py": "import part", "part.py": "", "net.bin": "", "tables/a": "", "other.py": ""}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    digests = [own_digest.__wrapped__(settings(**front_end))]
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\nedited = 1")
        digests.append(own_digest.__wrapped__(settings(**front_end)))
    assert (len(set(digests)), digests[-2]) == (5, digests[-1])


def test_a_function_of_lists_gets_shuffled_batches_and_the_results_keep_their_order(tmp_path):
    (tmp_path / "f.py").write_text(
        "def f(xs, rate):\n    print(*map(len, xs), file=open('log', 'a'))\n    return [-x for x in xs]"
    )
    signals, own = [np.full(n, 0.1) for n in range(2, 13)], settings(function="f.py:f", batch=4)
    found = list(load_for_many(own, RATE)(iter(signals)))
    batches = [list(map(int, line.split())) for line in (tmp_path / "log").read_text().splitlines()]
    assert [(len(x), round(float(x[0]), 3)) for x in found] == [(n, -0.1) for n in range(2, 13)]
    assert list(map(len, batches)) == [4, 4, 3] and sorted(batches[0]) != [2, 3, 4, 5]
    assert load_front_end(own, RATE)(signals[3]).shape == (5,)


def test_a_command_of_folders_starts_once_and_learns_nothing_from_names(tmp_path):
    (tmp_path / "f.sh").write_text('ls "$1" >> log; echo end >> log; cp "$1"/* "$2"')
    signals = [np.full(n, 0.25) for n in range(100, 120)]
    found = list(load_for_many(settings(command="sh f.sh {input_folder} {output_folder}"), RATE)(signals))
    *names, end = (tmp_path / "log").read_text().split()
    assert [x.tolist() for x in found] == [x.tolist() for x in signals]
    assert (len(names), end) == (20, "end") and all(re.fullmatch(r"[0-9a-f]{20}\.wav", name) for name in names)


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"function": "f.py:f", "batch": 2}, "a result for each"),
        ({"command": "true {input_folder} {output_folder}"}, "same name"),
    ],
)
def test_a_batch_that_loses_a_signal_is_explained(tmp_path, own, message):
    (tmp_path / "f.py").write_text("def f(xs, rate):\n    return xs[1:]")
    with pytest.raises(InputError, match=message):
        list(load_for_many(settings(**own), RATE)([speech()] * 2))
