# Speech recognition in noise, stage by stage. Choose a recipe with `--config recipe=NAME`.


include: "steps/common.smk"
include: "steps/faults.smk"
include: "steps/noise.smk"
include: "steps/english.smk" if RECIPE.recipe == "english" else "steps/experiment.smk"
include: "steps/stage_names.smk"


rule report:
    default_target: True
    input:
        RESULTS,
