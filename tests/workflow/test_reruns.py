"""A change reruns its stage and what follows, and nothing else."""

import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT, planned_jobs, planned_rules, rules_in, snakemake

from subspace_asr.data.tables import read_table
from subspace_asr.enhancement.settings import FunctionSettings
from subspace_asr.workflow.digests import audio_digest, listed_digest, neighbours_digest, receipts_folder

RESULTS = {"describe_run", "count_errors", "plot_errors", "write_results", "report"}
TRAINING = {"train_hmms", "bundle_model", "decode_set", "plot_training"}


def systems_in(jobs):
    return {word for job in jobs for word in job.split()[1:]} & {"baseline", "fa1", "my_own", "ss"}


def test_a_second_run_does_nothing_even_after_a_move_and_a_clean(run):
    assert snakemake(run.folder, "clean", *run.arguments).returncode == 0
    assert not (run.work / "enhanced").exists()
    assert all(path.startswith(str(run.work)) for path in read_table(run.work / "data" / "test" / "wav.scp").values())
    assert planned_jobs(run.folder, "train", "decode", "score", "classify", "report", *run.arguments) == set()


def test_a_mixture_count_reruns_from_training(finished):
    rules = planned_rules(finished.folder, *finished.arguments, "--config", "shared={hmm: {gaussians: 2}}")
    assert rules == TRAINING | RESULTS


def test_a_penalty_reruns_only_the_decoding_of_its_system(finished):
    jobs = planned_jobs(
        finished.folder, *finished.arguments, "--config", "define={fa1: {decoder: {insertion_penalty: 7}}}"
    )
    assert (rules_in(jobs), systems_in(jobs)) == ({"bundle_model", "decode_set"} | RESULTS, {"fa1"})


def test_a_new_system_runs_alone(finished):
    jobs = planned_jobs(finished.folder, *finished.arguments, "--config", "systems=baseline,fa1,my_own,ss")
    assert systems_in(jobs) == {"ss"}
    assert not rules_in(jobs) & {"mix_set", "classify_takes", "measure_input"}


@pytest.mark.parametrize("name", ["strength.py", "lib/hidden.py", "lib/weights"])
def test_an_edit_of_what_an_own_front_end_loads_reruns_only_that_system(run, name):
    with (run.folder / name).open("a") as file:
        file.write("# edited\n")
    jobs = planned_jobs(run.folder, *run.arguments)
    assert systems_in(jobs) == {"my_own"}
    assert {"enhance_set my_own test_mixed", "measure_front_end my_own"} <= jobs


@pytest.mark.parametrize(
    ("module", "first_rule", "untouched", "systems"),
    [
        ("search/viterbi.py", "decode_set", {"train_hmms", "bundle_model"}, {"baseline", "fa1", "my_own"}),
        ("enhancement/dimension.py", "enhance_set", {"mix_set", "measure_input", "classify_takes"}, {"fa1"}),
        ("scoring/alignment.py", "count_errors", {"decode_set", "prepare_corpus"}, set()),
    ],
)
def test_an_edit_of_the_code_reruns_what_imports_it(finished, tmp_path, module, first_rule, untouched, systems):
    for name in "src", "steps", "local", "conf", "profiles":
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "Snakefile", tmp_path)
    (tmp_path / "recipes").symlink_to(ROOT / "recipes")
    with (tmp_path / "src" / "subspace_asr" / module).open("a") as file:
        file.write("EDITED = True\n")
    jobs = planned_jobs(finished.folder, *finished.arguments, PYTHONPATH=str(tmp_path / "src"))
    assert first_rule in rules_in(jobs)
    assert (rules_in(jobs) & untouched, systems_in(jobs)) == (set(), systems)


def test_a_noise_file_reruns_all_but_clean_training_and_a_transcript_reruns_that_too(finished, tmp_path):
    shutil.copytree(finished.data, tmp_path / "first")
    arguments = "--config", "corpus=corpus", "noise=noise", "speakers=1", "systems=baseline"
    assert snakemake(tmp_path / "first", *arguments, "mix").returncode == 0
    data = tmp_path = (tmp_path / "first").rename(tmp_path / "moved")
    (data / "corpus" / "notes.txt").touch()
    (data / "corpus" / "train" / "text").touch()
    replace_a_byte(data / "noise" / "fan.wav")
    assert planned_jobs(tmp_path, "mix", *arguments) == {
        *(f"mix_set {name}" for name in ("train_multi", "dev_mixed", "test_mixed")),
        *("prepare_noise", "mix"),
    }
    text = data / "corpus" / "train" / "text"
    text.write_text(text.read_text().replace(" one", " two", 1))
    assert {"prepare_corpus", "mix_set train_clean"} <= planned_jobs(tmp_path, "mix", *arguments)


def replace_a_byte(path):
    """As `cp -p` of another take would: the size and the date stay."""
    state, content = path.stat(), bytearray(path.read_bytes())
    content[-1] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(state.st_atime_ns, state.st_mtime_ns))


def test_digests_see_speech_outside_the_corpus_and_ignore_the_runs_own_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("subspace_asr.workflow.file_hashes._MIN_CACHED_AGE_NS", -1)
    for name, text in {
        "c/wav.scp": "a ../a.wav\nb cat b.wav |",
        "c/text": "a one\nb two",
        "a.wav": "a",
        "b.wav": "b",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    seen = {listed_digest.__wrapped__(str(tmp_path / "c"))}
    for name in "a.wav", "b.wav":
        replace_a_byte(tmp_path / name)
        seen.add(listed_digest.__wrapped__(str(tmp_path / "c")))
    assert len(seen) == 3
    before = audio_digest.__wrapped__(tmp_path)
    (tmp_path / "work" / "demo" / ".run").mkdir(parents=True)
    for name in "work/demo/noise.wav", "mine.py":
        (tmp_path / name).write_text("new")
    assert audio_digest.__wrapped__(tmp_path) == before


def test_results_without_snakemakes_records_are_not_trusted(run):
    shutil.rmtree(run.folder / ".snakemake")
    assert {"prepare_corpus", "prepare_noise", "write_results"} <= planned_rules(run.folder, *run.arguments)


def test_forcerun_and_until_take_the_names_of_stages(finished):
    rules = planned_rules(finished.folder, "--forcerun", "train", "--until", "decode", *finished.arguments)
    assert rules == {"train_hmms", "bundle_model", "decode_set"}


def test_plain_snakemake_plans_as_many_jobs_for_any_amount_of_speech(tmp_path):
    command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "-n", "-q", "rules", "--until", "mix"]
    plans = [
        subprocess.run([*command, "--config", f"speakers={count}"], cwd=tmp_path, capture_output=True, text=True).stdout
        for count in (1, 30)
    ]
    jobs = [sorted(plan.partition("Job stats:")[2].partition("total")[0].splitlines()) for plan in plans]
    assert jobs[0] == jobs[1]
    assert {line.split()[0] for line in jobs[0] if line[-1:].isdigit()} == {
        *("prepare_corpus", "prepare_noise", "splice", "mix_set")
    }


def test_any_file_beside_an_own_front_end_counts_unless_it_names_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("")
    usual, narrowed = (FunctionSettings(function="mine.py:f", depends_on=names) for names in ((), ("mine.py",)))
    seen = {neighbours_digest.__wrapped__(usual, ())}
    for text in "1", "2":
        (tmp_path / "gain.txt").write_text(text)
        os.utime(tmp_path / "gain.txt", (4e9, 4e9))
        seen.add(neighbours_digest.__wrapped__(usual, ()))
    (tmp_path / "work" / "demo" / ".run").mkdir(parents=True)
    (tmp_path / "work" / "demo" / "log").touch()
    assert len(seen | {neighbours_digest.__wrapped__(usual, ())}) == 3
    assert neighbours_digest.__wrapped__(narrowed, ()) == ""


def test_a_file_elsewhere_counts_however_python_opens_it(tmp_path):
    (gain := tmp_path / "gain.txt").write_text("1")
    os.utime(gain, (4e9, 4e9))
    (tmp_path / "mine.py").write_text(
        f"import threading\nthreading.Thread(target=open, args=({str(gain)!r}, 'r+')).start()\nf = abs"
    )
    script = "import subspace_asr.enhancement.front_ends as f\n"
    script += "f.load_front_end(f.FunctionSettings(function='mine.py:f'), 8000)"
    environment = {**os.environ, "SUBSPACE_ASR_RECEIPTS": str(receipts_folder(tmp_path / "work"))}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert "gain.txt" in [path.read_text() for path in tmp_path.rglob("*.receipt")]
