# The recipe, and the names that all stages share.
#
# Snakemake does not see changes in the code that a command runs. So each rule has in `params` its own slice of the
# settings and a digest of its code, and reruns when either changes.

import os
import sys
from pathlib import Path

from subspace_asr.base.errors import report as report_fault
from subspace_asr.base.config_syntax import expand_dotted_keys
from subspace_asr.base.errors import InputError
from subspace_asr.base.files import file_state
from subspace_asr.base.process import exit_without_collecting
from subspace_asr.recognition.systems import System
from subspace_asr.workflow.recipe import Recipe
from subspace_asr.workflow.recipe_loading import load_recipe
from subspace_asr.workflow.overrides import load_overrides, split_config_arguments
from subspace_asr.base.source_digest import source_digest
from subspace_asr.workflow.digests import (
    generation,
    library_version,
    neighbours_digest,
    own_digest,
    receipts_folder,
    script_digest,
    stage_digest,
)
from subspace_asr.base.own_code import RECEIPTS_VARIABLE
from subspace_asr.workflow.sharing import PLAN_VARIABLE, plan_file
from subspace_asr.workflow.rules import COMMAND, PATH_SETTINGS, as_json, needs, portable, published_command
from subspace_asr.workflow.work_folder import freeze, records_stamp, take_over, thaw

exit_without_collecting()  # a quarter of the time of a short Snakemake process
ROOT = Path(workflow.basedir)
FROZEN = "SUBSPACE_ASR_SETTINGS"  # cluster jobs take the settings from this file, even if the config is edited
os.environ.setdefault(FROZEN, "")
os.environ["SUBSPACE_ASR_PYTHON"] = sys.executable
try:
    if workflow.is_main_process:
        # `config` has only the last --config and --configfile, with converted values, so they are read again.
        ARGUMENTS = split_config_arguments(sys.argv[1:])
        CONFIG_FILES = [Path(workflow.rundir, name) for name in ARGUMENTS.files] or workflow.overwrite_configfiles
        ASSIGNMENTS = ARGUMENTS.assignments or workflow.config_settings.config_args
        OVERRIDES = expand_dotted_keys(config) | load_overrides(CONFIG_FILES, ASSIGNMENTS)
    else:
        CONFIG_FILES = []
        OVERRIDES = thaw(Path(os.environ[FROZEN]))
    RECIPE = load_recipe(ROOT / "recipes", OVERRIDES)
    WORK = f"work/{RECIPE.name or RECIPE.recipe}"
    SYSTEMS = {name: RECIPE.system(name) for name in RECIPE.systems}
    OWN_CODE = [code for system in SYSTEMS.values() for code in system.own_code]
    for code in OWN_CODE:
        own_digest(code)  # a missing file or program stops the run before any job
    BEGINS = workflow.is_main_process and not workflow.output_settings.dryrun
    if BEGINS:
        take_over(Path(WORK))
        os.environ[FROZEN] = str(freeze(Path(WORK), OVERRIDES))
    GIVEN = [getattr(RECIPE, name) for name in PATH_SETTINGS]
    GIVEN += [each.recognizer.hypotheses for each in SYSTEMS.values() if each.recognizer]
    INPUTS = tuple(map(str, filter(None, [*GIVEN, *CONFIG_FILES])))
    SURROUNDINGS = {
        code: (generation(Path(WORK), code, begin=BEGINS), neighbours_digest(code, INPUTS))
        for code in dict.fromkeys(OWN_CODE)
        if workflow.is_main_process
    }
    os.environ[PLAN_VARIABLE] = str(plan_file(Path(WORK)))
    os.environ[RECEIPTS_VARIABLE] = str(receipts_folder(Path(WORK)))
    RECORDS = records_stamp(Path(WORK))
except (InputError, OSError) as error:
    sys.exit(report_fault(error))

if (
    workflow.is_main_process
    and "systems" not in OVERRIDES
    and (idle := [name for name in RECIPE.define if name not in SYSTEMS and name in (OVERRIDES.get("define") or ())])
):
    print(f"warning: {', '.join(idle)} will not run. Add it to the setting 'systems'.", file=sys.stderr)

RUNS = RECIPE.runs()
TRAININGS = list(dict.fromkeys(mode for mode, _ in RUNS))
OUTSIDE = [name for name, system in SYSTEMS.items() if system.recognizer]
TRAINED = [name for name in SYSTEMS if name not in OUTSIDE]
NETWORKS = [name for name in TRAINED if SYSTEMS[name].network]
DETECTION_SYSTEMS = RECIPE.list_detection_systems()
SCORED_SET = f"{RECIPE.scored}_mixed"
SETS = [*(f"train_{mode}" for mode in TRAININGS), SCORED_SET]
SHARDS = [f".{number}of{RECIPE.shards}" for number in range(1, RECIPE.shards + 1)] if RECIPE.shards > 1 else [""]
MOST_THREADS = 4  # of a job; shards scale further


envvars:
    FROZEN,


wildcard_constraints:
    split="train|dev|test",
    set="train_clean|train_multi|dev_mixed|test_mixed",
    shard=r"\.\d+of\d+" if RECIPE.shards > 1 else ".{0}",
    training="clean|multi",
    system="[^/]+",


def for_each_run(pattern, systems=TRAINED, **more):
    """The files of each training mode and system."""
    runs = [(mode, name) for mode, name in RUNS if name in systems]
    return [path for mode, name in runs for path in expand(pattern, training=mode, system=name, **more)]


def among(names):
    """A wildcard's constraint."""
    return "|".join(map(re.escape, names)) or "/"


def other_than(names):
    return f"(?!(?:{among(names)})/)[^/]+"


def sets_of(name):
    """Those that a system needs. A network makes its own training material."""
    return [SCORED_SET] if name in NETWORKS + OUTSIDE else SETS


def constant(text):
    """A parameter whose braces Snakemake must not take for wildcards."""
    return lambda wildcards: text


def system_settings(part):
    """A parameter with one part of the settings of the job's system."""
    return lambda wildcards: as_json(getattr(RECIPE.system(wildcards.system), part))


def stage_code(stage):
    """A parameter with the digest of what a stage runs."""
    return lambda wildcards: stage_digest(stage, System())


def system_code(stage):
    """A parameter with the digest of what a stage runs for the job's system."""
    return lambda wildcards: stage_digest(stage, RECIPE.system(wildcards.system))


def own_code(*parts):
    """A parameter with the digest of a user's code in some parts of the job's system, or an empty one."""

    def digest(wildcards):
        system = RECIPE.system(wildcards.system)
        codes = [code for part in parts if (code := system.own_code_in(part))]
        return " ".join(f"{own_digest(code)} {SURROUNDINGS.get(code)}" for code in codes)

    return digest


def gpus_for(part):
    """A resource."""
    return lambda wildcards: getattr(getattr(RECIPE.system(wildcards.system), part), "gpus", 0)


def lexicon_of(wildcards):
    """The recipe's lexicon, if the job's system uses one."""
    return RECIPE.lexicon if RECIPE.system(wildcards.system).hmm.units == "phones" else None


def given_file(path):
    """A parameter that names a user's file, or none."""
    return as_json(portable(path))


def file_digest(path):
    return file_state(Path(path)) if path else ""


def shard_option(wildcards):
    """A parameter that names the job's shard, such as [3,8] for ".3of8"."""
    return f"[{wildcards.shard[1:].replace('of', ',') or '1,1'}]"


def cores_among(jobs):
    """The threads of one of so many like jobs: its share of this machine's cores, or one on a cluster."""

    def threads(wildcards):
        here = workflow.is_main_process and workflow.local_exec
        return max(1, min(MOST_THREADS, (workflow.resource_settings.cores or 1) // jobs)) if here else 1

    return threads
