# HMMs for each training mode and system.

import re

from msgspec.structs import replace

from subspace_asr.hmm.settings import DecoderSettings


rule train_hmms:
    input:
        data=f"{WORK}/data/train_{{training}}",
        features=[f"{WORK}/features/{{system}}/train_{{training}}{shard}" for shard in SHARDS],
    output:
        hmms=f"{WORK}/exp/{{training}}/{{system}}/hmms.npz",
        curve=f"{WORK}/exp/{{training}}/{{system}}/training.tsv",
    log:
        f"{WORK}/log/train/{{training}}/{{system}}.log",
    wildcard_constraints:
        system=other_than(NETWORKS),
    threads: cores_among(len(RUNS))
    resources:
        **needs(300, 60, growth=1.5),
    params:
        settings=system_settings("hmm"),
        lexicon=lambda wildcards: given_file(lexicon_of(wildcards)),
        lexicon_digest=lambda wildcards: file_digest(lexicon_of(wildcards)),
        has_energy=lambda wildcards: as_json(not RECIPE.system(wildcards.system).features.function),
        code=system_code("train"),
    shell:
        "{COMMAND} stage --log {log:q} train --data {input.data:q} --features {input.features:q}"
        " --settings {params.settings:q} --lexicon {params.lexicon:q} --has-energy {params.has_energy}"
        " --out {output.hmms:q} --curve {output.curve:q}"


rule train_network:
    input:
        data=f"{WORK}/data/train",
        aligner=lambda wildcards: f"{WORK}/exp/clean/{RECIPE.system(wildcards.system).aligner}/hmms.npz",
        noise=lambda wildcards: rules.prepare_noise.output if wildcards.training == "multi" else [],
    output:
        hmms=f"{WORK}/exp/{{training}}/{{system}}/hmms.npz",
        curve=f"{WORK}/exp/{{training}}/{{system}}/training.tsv",
    log:
        f"{WORK}/log/train/{{training}}/{{system}}.log",
    wildcard_constraints:
        system=among(NETWORKS),
    threads: cores_among(1)
    resources:
        mem_mb=needs(1200, 0, growth=2)["mem_mb"],
        runtime=lambda wildcards, attempt: attempt * (10 + RECIPE.system(wildcards.system).network.steps // 100),
        gpu=gpus_for("front_end"),
    params:
        system=lambda wildcards: as_json(replace(RECIPE.system(wildcards.system), decoder=DecoderSettings())),
        aligner=lambda wildcards: as_json(
            replace(RECIPE.system(RECIPE.system(wildcards.system).aligner), decoder=DecoderSettings())
        ),
        rate=RECIPE.rate,
        seed=RECIPE.seed,
        code=system_code("train_network"),
        own_code=own_code("front_end", "features"),
    shell:
        "{COMMAND} stage --log {log:q} train_network --data {input.data:q} --hmms {input.aligner:q}"
        " --aligner {params.aligner:q} --noise {input.noise:q} --system {params.system:q} --rate {params.rate}"
        " --seed={params.seed} --out {output.hmms:q} --curve {output.curve:q}"


rule bundle_model:
    input:
        hmms=f"{WORK}/exp/{{training}}/{{system}}/hmms.npz",
        data=f"{WORK}/data/train",
        tuned=tuning_of,
    output:
        f"{WORK}/exp/{{training}}/{{system}}/model.npz",
    log:
        f"{WORK}/log/bundle/{{training}}/{{system}}.log",
    localrule: True
    threads: 1
    resources:
        **needs(200, 0),
    params:
        system=lambda wildcards: tuned_or(
            wildcards, wildcards.training, RECIPE.system(wildcards.system, wildcards.training)
        ),
        rate=RECIPE.rate,
        lm=constant(given_file(RECIPE.lm)),
        lm_digest=file_digest(RECIPE.lm),
        code=stage_code("bundle"),
    shell:
        "{COMMAND} stage --log {log:q} bundle --hmms {input.hmms:q} --system {params.system} --rate {params.rate}"
        " --data {input.data:q} --lm {params.lm:q} --out {output:q}"
