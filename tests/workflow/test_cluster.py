"""Shards, and the profile for SGE and PBS on a queue of shell scripts."""

import os

import pytest
from support import snakemake

from subspace_asr import InputError
from subspace_asr.workflow import qsub
from subspace_asr.workflow.work_folder import freeze, thaw

# It runs the job in the background, from another folder. The first job is lost, as if it had been killed.
QSUB = """#!/bin/sh
echo "$@" >> "$QUEUE/submitted"
for script; do :; done
if ! mkdir "$QUEUE/lost" 2> /dev/null; then
  echo "$$.server job user 0 R batch" > "$QUEUE/$$.job"
  (cd / && sh "$script"; rm "$QUEUE/$$.job") >> "$QUEUE/output" 2>&1 &
fi
echo $$.server
"""
QUOTED = """define={idle: {front_end: {command: "sh -c 'cp $0 $1' {input} {output}"}}}"""


@pytest.fixture
def queue(tmp_path, monkeypatch):
    (folder := tmp_path / "queue").mkdir()
    for name, text in {"qsub": QSUB, "qstat": '#!/bin/sh\ncat "$QUEUE"/*.job 2> /dev/null\nexit ${DOWN:-0}\n'}.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    for name, value in {
        "PATH": f"{folder}:{os.environ['PATH']}",
        "QUEUE": folder,
        "SUBSPACE_ASR_QSUB_GRACE": 0,
    }.items():
        monkeypatch.setenv(name, str(value))
    return folder


def test_shards_on_a_queue_that_loses_a_job_give_the_words_of_one_local_job(run, finished, queue):
    target = "work/demo/exp/clean/fa1/test_mixed"
    options = (
        "--profile",
        "cluster-generic",
        "--seconds-between-status-checks",
        "1",
        "--max-status-checks-per-second",
        "9",
    )
    result = snakemake(run.folder, f"{target}.hyp", *options, *run.arguments, "--config", "shards=2", QUOTED)
    assert result.returncode == 0, result.stderr + (queue / "output").read_text()
    for suffix in ".hyp", ".trn", ".ctm":
        assert (run.folder / f"{target}{suffix}").read_text() == (finished.folder / f"{target}{suffix}").read_text()
    submitted = (queue / "submitted").read_text().splitlines()
    assert len(submitted) == 1 + 4 + 1 + 2  # the lost one; enhancement with features; training; decoding
    assert all("select=1:ncpus=1:mem=" in line and "walltime=0:" in line for line in submitted)


def test_sge_gets_its_own_options_and_states(queue, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SGE_ROOT", "sge")
    monkeypatch.setenv("SUBSPACE_ASR_QSUB", "-q short.q")
    (tmp_path / "job.sh").write_text('#!/bin/sh\n# properties = {"resources": {"gpu": 1}}\n')
    job = qsub.submit("2", "600", "75", "job.sh")
    assert "-pe smp 2 -l mem_free=600M,h_rt=1:15:00,gpu=1 -q short.q" in (queue / "submitted").read_text()
    for state, down, expected in ("qw", "0", "running"), ("Eqw", "1", "running"), ("Eqw", "0", "failed"):
        monkeypatch.setenv("DOWN", down)
        (queue / "1.job").write_text(f"{job.partition('.')[0]} 0.5 job user {state} 01/01/2027\n")
        assert qsub.status(job) == expected


def test_a_job_that_ends_while_the_queue_is_asked_is_not_lost(queue, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job.sh").write_text("#!/bin/sh\n")
    job = qsub.submit("1", "600", "5", "job.sh")
    (queue / "qstat").write_text("#!/bin/sh\nsh .snakemake/qsub/job.*.sh\n")  # it runs the job, and lists none
    assert qsub.status(job) == "success"


def test_a_job_of_a_replaced_run_stops(tmp_path):
    frozen = freeze(tmp_path, {"seed": 3})
    assert thaw(frozen) == {"seed": 3}
    frozen.unlink()
    with pytest.raises(InputError, match="taken over"):
        thaw(frozen)
