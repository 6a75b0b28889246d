"""A run reuses another's job only if the contents of its inputs and outputs are what the job read and wrote."""

from pathlib import Path

import pytest

from subspace_asr.base.files import write_text
from subspace_asr.workflow.sharing import PLAN_VARIABLE, Job, RunningJob, plan, plan_file

OUTPUTS = {"features": "features", "train": "model.npz", "decode": "test.hyp"}


@pytest.fixture
def run_jobs(tmp_path, monkeypatch):
    """Return a function that runs a chain of three jobs, and returns the names of those that were reused."""
    monkeypatch.chdir(tmp_path)

    def run_jobs(run_name, planned_names=tuple(OUTPUTS)):
        work = Path("work", run_name)
        write_text(work / ".run" / "location", f" {Path.cwd()}/")
        jobs = []
        for name, output in OUTPUTS.items():
            logs = [job.log for job in jobs[-1:]]
            inputs = jobs[-1].outputs if jobs else []
            jobs.append(Job(f"{work}/{name}.log", name, logs, inputs, [f"{work}/{output}"], name in planned_names))
        plan(work, jobs, forced=False)
        monkeypatch.setenv(PLAN_VARIABLE, str(plan_file(work)))
        return [name for name in planned_names if run_job(work, name)]

    return run_jobs


def run_job(work, name):
    """Return whether the job was reused."""
    job = RunningJob.load(work / f"{name}.log")
    if job.restore_outputs():
        return True
    if name == "features":
        write_text(work / "features" / "feats.ark", "matrix")
        write_text(work / "features" / "feats.scp", f"key {work.absolute()}/features/feats.ark")
    elif name == "train":
        write_text(work / "model.npz", "trained model")
    else:
        write_text(work / "test.hyp", f"words of {(work / 'model.npz').read_text()}")
    job.record_outputs()
    return False


def test_unchanged_jobs_are_reused(run_jobs):
    run_jobs("a")

    assert run_jobs("b") == ["features", "train", "decode"]
    assert "work/b/features" in Path("work/b/features/feats.scp").read_text()


def test_overwritten_model_is_not_reused(run_jobs):
    run_jobs("a")
    Path("work/a/model.npz").write_text("foreign model")

    assert run_jobs("b") == ["features", "decode"]
    assert Path("work/b/model.npz").read_text() == "trained model"


def test_result_of_overwritten_model_is_not_reused(run_jobs):
    run_jobs("a")
    Path("work/a/model.npz").write_text("foreign model")
    run_jobs("a", ["decode"])

    assert run_jobs("b") == ["features"]
    assert Path("work/b/test.hyp").read_text() == "words of trained model"


@pytest.mark.parametrize("file_name", ["feats.ark", "feats.scp", "extra.ark"])
def test_edited_output_directory_is_not_reused(run_jobs, file_name):
    run_jobs("a")
    Path("work/a/features", file_name).write_text("edited")

    assert "features" not in run_jobs("b")
    assert not Path("work/b/features/extra.ark").exists()
