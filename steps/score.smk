# Word errors, and what each front end does to the signal.

from subspace_asr.enhancement.settings import FunctionSettings
from subspace_asr.workflow.design import describe_shared_design, describe_system_design
from subspace_asr.workflow.digests import get_receipts_directory


rule count_errors:
    input:
        data=f"{WORK}/data/{SCORED_SET}",
        hypotheses=HYPOTHESES,
    output:
        scores=f"{WORK}/results/scores.tsv",
        speakers=f"{WORK}/results/speakers.tsv",
        confusions=f"{WORK}/results/confusions.tsv",
        tallies=f"{WORK}/exp/tallies.npz",
    log:
        f"{WORK}/log/score.log",
    localrule: True
    threads: 1
    resources:
        **needs(300, 0.2),
    params:
        order=" ".join([*TRAININGS, *SYSTEMS]),  # Snakemake does not notice a new order of the inputs
        code=stage_code("score"),
    shell:
        "{COMMAND} stage --log {log:q} score --data {input.data:q} --hypotheses {input.hypotheses:q}"
        " --out {output.scores:q} --speakers {output.speakers:q} --confusions {output.confusions:q}"
        " --tallies {output.tallies:q}"


def get_receipts_directories(wildcards):
    """A parameter: for each system, the directories that record the files which the user's functions open."""
    directories = {}
    for name, system in SYSTEMS.items():
        functions = [code for code in system.own_code if isinstance(code, FunctionSettings)]
        directories[name] = [portable(str(get_receipts_directory(Path(WORK), code))) for code in functions]
    return as_json(directories)


rule describe_run:
    input:
        tallies=rules.count_errors.output.tallies,
        corpus=rules.prepare_corpus.output,
        noise=(rules.prepare_corpus if RECIPE.premixed else rules.prepare_noise).output,
    output:
        f"{WORK}/exp/run.json",
    log:
        f"{WORK}/log/describe.log",
    localrule: True
    threads: 1
    resources:
        **needs(200, 0),
    params:
        name=Path(WORK).name,
        seed=RECIPE.seed,
        shared_design=lambda wildcards: as_json(describe_shared_design(RECIPE)),
        system_designs=lambda wildcards: as_json({name: describe_system_design(RECIPE, name) for name in SYSTEMS}),
        receipts=get_receipts_directories,
        code=stage_code("describe"),
    shell:
        "{COMMAND} stage --log {log:q} describe --tallies {input.tallies:q} --corpus {input.corpus:q}"
        " --noise {input.noise:q} --name {params.name} --seed={params.seed} --receipts {params.receipts:q}"
        " --shared-design {params.shared_design:q} --system-designs {params.system_designs:q} --out {output:q}"


DETECTION_RUNS = [(mode, name) for mode, name in RUNS if name in DETECTION_SYSTEMS]


rule count_detections:
    input:
        data=f"{WORK}/data/{SCORED_SET}",
        candidates=[f"{WORK}/exp/{mode}/{name}/{SCORED_SET}.candidates" for mode, name in DETECTION_RUNS],
        models=[f"{WORK}/exp/{mode}/{name}/model.npz" for mode, name in DETECTION_RUNS],
    output:
        counts=f"{WORK}/exp/detection.json",
        table=f"{WORK}/results/detection.tsv",
    log:
        f"{WORK}/log/detect.log",
    localrule: True
    threads: 1
    resources:
        **needs(300, 0.2),
    params:
        order=" ".join(map("/".join, DETECTION_RUNS)),
        code=stage_code("detect"),
    shell:
        "{COMMAND} stage --log {log:q} detect --data {input.data:q} --candidates {input.candidates:q}"
        " --models {input.models:q} --out {output.counts:q} --table {output.table:q}"


rule write_references:
    input:
        f"{WORK}/data/{SCORED_SET}",
    output:
        trn=f"{WORK}/exp/{SCORED_SET}.trn",
        stm=f"{WORK}/exp/{SCORED_SET}.stm",
    log:
        f"{WORK}/log/references.log",
    localrule: True
    threads: 1
    resources:
        **needs(200, 0),
    params:
        code=stage_code("references"),
    shell:
        "{COMMAND} stage --log {log:q} references --data {input:q} --trn {output.trn:q} --stm {output.stm:q}"


PESQ_VERSION = library_version("pesq")


rule measure_input:
    input:
        data=f"{WORK}/data/{SCORED_SET}",
    output:
        f"{WORK}/quality/unprocessed.npz",
    log:
        f"{WORK}/log/quality/unprocessed.log",
    localrule: True
    threads: 1
    resources:
        **needs(500, 0.1),
    params:
        rate=RECIPE.rate,
        pesq=PESQ_VERSION,
        code=stage_code("quality"),
    shell:
        "{COMMAND} stage --log {log:q} quality --data {input.data:q} --settings null"
        " --rate {params.rate} --out {output:q}"


rule measure_front_end:
    input:
        data=f"{WORK}/data/{SCORED_SET}",
        tuned=tuning_of,
    output:
        f"{WORK}/quality/front_ends/{{system}}.npz",
    log:
        f"{WORK}/log/quality/front_ends/{{system}}.log",
    threads: cores_among(max(1, len(ENHANCED)))
    resources:
        **needs(600, 0.1),
        gpu=gpus_for("front_end"),
    params:
        settings=front_end_of,
        rate=RECIPE.rate,
        code=system_code("quality"),
        pesq=PESQ_VERSION,
        own_code=own_code("front_end"),
    shell:
        "{COMMAND} stage --log {log:q} quality --data {input.data:q} --settings {params.settings}"
        " --rate {params.rate} --out {output:q}"


QUALITY = expand(rules.measure_front_end.output, system=ENHANCED)
