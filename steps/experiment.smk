# An experiment: every system, in every training mode and condition. The rules here are the stages' names.


include: "data.smk"
include: "mix.smk"
include: "tune.smk"
include: "enhance.smk"
include: "features.smk"
include: "train.smk"
include: "decode.smk"
include: "score.smk"
include: "classify.smk"
include: "report.smk"


RESULTS = [*rules.write_results.output, *rules.write_references.output, *rules.describe_run.output]


rule data:
    input:
        expand(rules.splice.output, split=SPLITS if RECIPE.has_dev_split else ["train", "test"]),
        rules.prepare_noise.output,


rule mix:
    input:
        expand(rules.mix_set.output, set=[*SETS, "dev_mixed"] if RECIPE.has_dev_split else SETS),


rule tune:
    input:
        expand(rules.tune_system.output, system=TRAINED),


rule enhance:
    input:
        [expand(rules.enhance_set.output, system=name, set=sets_of(name), shard=SHARDS) for name in ENHANCED],


rule features:
    input:
        [expand(rules.compute_features.output, system=name, set=sets_of(name), shard=SHARDS) for name in TRAINED],


rule train:
    input:
        for_each_run(rules.bundle_model.output),


rule decode:
    input:
        HYPOTHESES,


rule score:
    input:
        rules.count_errors.output,
        rules.count_detections.output,
        rules.write_references.output,
        rules.describe_run.output,


rule classify:
    input:
        rules.report_classifier.output,


# Frees the disk of enhanced audio and features. Models, hypotheses and results stay, and are not made again.
rule clean:
    localrule: True
    shell:
        "rm -rf {WORK}/enhanced {WORK}/features"
