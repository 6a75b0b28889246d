# The stages by name: for --until, --force, --forcerun and --omit-from.

from subspace_asr.base.settings import suggestion
from subspace_asr.workflow.rules import RULES_OF_A_STAGE


def planning_by_stage(plan):
    """Snakemake would take a stage's name for the bare target, which runs nothing. It has no hook before it plans."""

    def with_rules(names):
        rules = {rule for name in names for rule in RULES_OF_A_STAGE.get(name, [name])}
        return {rule for rule in rules if rule in names or workflow.is_rule(rule)}

    def planned(*arguments, **options):
        asked = workflow.dag_settings
        asked.until, asked.omit_from = with_rules(asked.until), with_rules(asked.omit_from)
        forced = {*asked.forcerun, *(asked.targets if asked.forcetargets else ())}
        if "enhance" in forced:  # the measures of quality run the front ends again
            forced.add("measure_front_end")
        asked.forcerun = with_rules(forced)
        for name in {*asked.targets, *forced, *asked.until, *asked.omit_from}:
            if not workflow.is_rule(name) and "/" not in name:
                sys.exit(report_fault(InputError(f"Unknown stage '{name}'. {suggestion(name, RULES_OF_A_STAGE)}")))
        return plan(*arguments, **options)

    return planned


workflow._prepare_dag = planning_by_stage(workflow._prepare_dag)
