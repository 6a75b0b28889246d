"""Kills, a full disk, failed jobs and other runs."""

import os
import resource
import signal
import subprocess
import time

import pytest
from support import planned_jobs, run_command, snakemake

REDO = "work/demo/features/baseline/test_mixed"


def start(run, *arguments, **options):
    command = run_command(*arguments, *run.arguments)
    return subprocess.Popen(
        command, cwd=run.folder, stderr=subprocess.PIPE, text=True, start_new_session=True, **options
    )


def wait_for(path):
    deadline = time.monotonic() + 120
    while not path.exists():
        assert time.monotonic() < deadline, f"{path} never appeared"
        time.sleep(0.01)


def test_a_live_run_keeps_its_lock_and_a_killed_one_loses_it(run, finished):
    (run.folder / "strength.py").write_text(
        "import os, time\nSHARE = 0.5\n"
        "while os.path.exists('hold'):\n    open('held', 'w').close()\n    time.sleep(0.05)\n"
    )
    (run.folder / "hold").touch()
    target = "work/demo/exp/clean/my_own/test_mixed.hyp"
    with start(run, target) as first:
        try:
            wait_for(run.folder / "held")
            second = snakemake(run.folder, target, *run.arguments)
            assert (second.returncode, "Another run is at work" in second.stderr) == (2, True)
            assert list((run.folder / ".snakemake" / "locks").iterdir())
            first.kill()  # its jobs live on
            with start(run, target) as third:
                assert any("Waiting for the jobs of an earlier run" in line for line in third.stderr)
                os.killpg(first.pid, signal.SIGKILL)
                (run.folder / "hold").unlink()
                assert "100%" in third.stderr.read()
        finally:
            (run.folder / "hold").unlink(missing_ok=True)
    assert (run.folder / target).read_text() == (finished.folder / target).read_text()
    assert "enhance_set my_own train_clean" not in planned_jobs(run.folder, *run.arguments)


def test_a_full_disk_leaves_no_result_and_the_same_command_finishes(run, finished):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    with start(run, "--force", REDO, preexec_fn=small_disk) as full:
        messages = full.stderr.read()
    assert full.returncode != 0
    assert "File too large" in messages.rpartition("A job failed")[2]
    assert not (run.folder / REDO).exists()
    assert snakemake(run.folder, REDO, *run.arguments).returncode == 0
    assert (run.folder / REDO / "feats.ark").read_bytes() == (finished.folder / REDO / "feats.ark").read_bytes()


def test_a_failed_job_shows_its_cause_its_log_and_what_is_now_stale(run):
    (run.folder / "mine.py").write_text("def halve(samples, rate, floor):\n    return samples[rate]['x']\n")
    result = snakemake(run.folder, *run.arguments, cores=1)
    ending = result.stderr.rpartition("A job failed")[2]
    assert result.returncode == 2
    assert "Traceback" not in result.stderr
    assert all(
        part in ending for part in (str(run.work / "log"), "IndexError", "mine.py:2", "out of date", "RESULTS.md")
    )


def test_bad_settings_stop_the_run_before_any_job(tmp_path):
    for setting, message in (
        ("sead=1", "Did you mean 'seed'"),
        ("shared={front_end: {function: 'a.py:f'}}", "a.py:f is"),
    ):
        result = snakemake(tmp_path, "--config", setting, "systems=baseline")
        assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (2, True, False)
    assert not (tmp_path / "work").exists()


def test_a_home_that_cannot_be_written_does_no_harm(run, tmp_path):
    (tmp_path / "file").touch()
    unwritable = {name: str(tmp_path / "file" / "home") for name in ("HOME", "XDG_CACHE_HOME", "SUBSPACE_ASR_CACHE")}
    result = snakemake(run.folder, "--force", "work/demo/data/test", *run.arguments, TMPDIR=str(tmp_path), **unwritable)
    assert result.returncode == 0, result.stderr


def test_a_job_whose_code_is_edited_meanwhile_is_redone_even_if_the_edit_is_undone(run):
    script, target = run.folder / "strength.py", "work/demo/enhanced/my_own/train_clean"
    script.write_text(original := "SHARE = 0.5\nopen(__file__, 'a').write('# edited')\n")
    result = snakemake(run.folder, target, *run.arguments)
    assert (result.returncode, "changed during the run" in result.stderr) == (2, True)
    script.write_text(original)
    assert planned_jobs(run.folder, target, *run.arguments) == {"enhance_set my_own train_clean"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--configfile", "absent.yaml"], "No such file"), (["--config", "fsdd"], "NAME=VALUE"), (["trian"], "'train'?")],
)
def test_a_slip_on_the_command_line_is_explained(tmp_path, arguments, message):
    result = snakemake(tmp_path, *arguments)
    assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (2, True, False)
