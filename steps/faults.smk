# How a run begins and ends. A killed or failed one leaves nothing that passes for a result.

from subspace_asr.base.source_digest import read_source
from subspace_asr.base.progress import QUIET_VARIABLE
from subspace_asr.workflow.work_folder import explain_failure
from subspace_asr.workflow.digests import audio_digest, listed_digest
from subspace_asr.base.errors import BAD_INPUT
from subspace_asr.workflow.resolved_config import write_resolved_config
from subspace_asr.workflow.sharing import Job, plan, remove_stamp

PLANNED = {}  # each job's params at the start


def end_run():
    """A job whose code or data was edited during the run may have used either version, so it stays incomplete."""
    if RECIPE.tune != "no":
        update_resolved_config()
    for digest in read_source, source_digest, script_digest, own_digest, audio_digest, listed_digest:
        digest.cache_clear()
    for job in (doubtful := [job for job in workflow.dag.finished_jobs if job in PLANNED and is_edited(job)]):
        workflow.persistence.started(job)
        for log in job.log:
            remove_stamp(Path(WORK), log)
    if doubtful:
        say("error: Code or data changed during the run. The same command redoes those jobs.", failed=True)
        sys.exit(BAD_INPUT)


def update_resolved_config():
    """Record the settings in force, with the choices of the tuning jobs that are up to date."""
    if all(job.rule.name == "clean" for job in PLANNED):
        return
    current_jobs = (set(workflow.dag.jobs) - set(PLANNED)) | set(workflow.dag.finished_jobs)
    tuned_systems = {job.wildcards.system for job in current_jobs if job.rule.name == "tune_system"}
    write_resolved_config(RECIPE, Path(WORK), tuned_systems)


def say(text, failed=False):
    """In a quiet run, the text goes through the logger, so that it follows the bars."""
    if QUIET_VARIABLE in os.environ:
        logger.info(text, extra={"event": "ending", "failed": failed})
    else:
        print(text, file=sys.stderr if failed else sys.stdout)


def described(job):
    """A user's code may read files that no digest covers, so its jobs are never shared."""
    definition = "" if job.params.get("own_code") else repr([job.rule.name, job.log[0], *job.params])
    before = [str(other.log[0]) if other.log else "" for other in workflow.dag.dependencies[job]]
    return Job(
        str(job.log[0]), definition, before, list(map(str, job.input)), list(map(str, job.output)), job in PLANNED
    )


def is_edited(job):
    try:
        return list(job.rule.expand_params(job.wildcards_dict, job.input, job.output, job)[0]) != PLANNED[job]
    except Exception:  # a front end that is now missing or half written
        return True


onstart:
    # Snakemake marks a job as begun only after it has deleted the old output and started the command.
    for job in workflow.dag.needrun_jobs():
        workflow.persistence.started(job)
        PLANNED[job] = list(job.params)
    is_forced = any(workflow.dag.reason(job).forced and job.log for job in PLANNED)
    plan(Path(WORK), map(described, filter(lambda job: job.log, workflow.dag.jobs)), forced=is_forced)
    update_resolved_config()


onsuccess:
    end_run()
    outputs, done = rules.write_results.output, {job.rule.name for job in workflow.dag.finished_jobs}
    if "write_results" in done:
        summary, results, page = (
            Path(path).absolute() for path in (outputs.summary, outputs.results, outputs.page)
        )
        say(f"\n{summary.read_text(encoding='utf-8')}\nAll results: {results}\nWith figures and audio: {page}")
    elif Path(outputs.results).exists() and "clean" not in done:
        say(f"The report in {WORK}/results is from an earlier run. The target `report` brings it up to date.")
    else:
        say("Done.")


onerror:
    failed = [job for each in workflow.scheduler.failed for job in (each.jobs if each.is_group() else [each])]
    left = [Path(path) for job in workflow.dag.needrun_jobs() for path in job.output if "/results/" in path]
    message, code = explain_failure(sorted(Path(path) for job in failed for path in job.log), left)
    say(message, failed=True)
    end_run()
    sys.exit(code)
