# Viterbi decoding, or an outside recogniser. One job decodes all conditions of a set, or of a shard.


rule decode_set:
    input:
        model=rules.bundle_model.output,
        features=rules.compute_features.output,
    output:
        text=f"{WORK}/exp/{{training}}/{{system}}/{{set}}{{shard}}.hyp",
        nist=multiext(f"{WORK}/exp/{{training}}/{{system}}/{{set}}{{shard}}", ".trn", ".ctm"),
        candidates=f"{WORK}/exp/{{training}}/{{system}}/{{set}}{{shard}}.candidates",
    log:
        f"{WORK}/log/decode/{{training}}/{{system}}/{{set}}{{shard}}.log",
    wildcard_constraints:
        system=other_than(OUTSIDE),
    threads: cores_among(len(RUNS) * RECIPE.shards)
    resources:
        **needs(300, 10),
    params:
        reject=as_json(RECIPE.reject),
        candidates=lambda wildcards: as_json(wildcards.system in DETECTION_SYSTEMS),
        code=system_code("decode"),
    shell:
        "{COMMAND} stage --log {log:q} decode --model {input.model:q} --features {input.features:q}"
        " --reject {params.reject} --candidates {params.candidates} --out {output.text:q}"


if RECIPE.shards > 1:

    rule join_shards:
        input:
            text=expand(rules.decode_set.output.text, shard=SHARDS, allow_missing=True),
            nist=expand(rules.decode_set.output.nist, shard=SHARDS, allow_missing=True),
            candidates=expand(rules.decode_set.output.candidates, shard=SHARDS, allow_missing=True),
        output:
            text=f"{WORK}/exp/{{training}}/{{system}}/{{set}}.hyp",
            nist=multiext(f"{WORK}/exp/{{training}}/{{system}}/{{set}}", ".trn", ".ctm"),
            candidates=f"{WORK}/exp/{{training}}/{{system}}/{{set}}.candidates",
        log:
            f"{WORK}/log/decode/{{training}}/{{system}}/{{set}}.log",
        wildcard_constraints:
            system=other_than(OUTSIDE),
        localrule: True
        threads: 1
        resources:
            **needs(50, 1, growth=5),
        params:
            code=stage_code("join"),
        shell:
            "{COMMAND} stage --log {log:q} join --shards {input.text:q} --out {output.text:q}"


def outside_settings(wildcards):
    return RECIPE.system(wildcards.system).recognizer


# An outside recogniser is not trained, so it runs once, and its words stand in each training mode.
rule recognize_outside:
    input:
        audio_of,
    output:
        f"{WORK}/exp/outside/{{system}}/{{set}}{{shard}}.text",
    log:
        f"{WORK}/log/decode/outside/{{system}}/{{set}}{{shard}}.log",
    threads: cores_among(max(1, len(OUTSIDE)) * RECIPE.shards)
    resources:
        **needs(2500, 2000, share=RECIPE.shards),
        gpu=gpus_for("recognizer"),
    params:
        settings=system_settings("recognizer"),
        hypotheses=lambda wildcards: file_digest(outside_settings(wildcards).hypotheses),
        rate=RECIPE.rate,
        shard=shard_of_audio,
        code=stage_code("recognize"),
        own_code=own_code("recognizer"),
    shell:
        "{COMMAND} stage --log {log:q} recognize --data {input:q} --settings {params.settings:q} --rate {params.rate}"
        " --shard {params.shard:q} --out {output:q}"


rule normalise_text:
    input:
        texts=expand(rules.recognize_outside.output, shard=SHARDS, allow_missing=True),
        data=f"{WORK}/data/{{set}}",
        training=f"{WORK}/data/train",
    output:
        text=f"{WORK}/exp/{{training}}/{{system}}/{{set}}.hyp",
        nist=f"{WORK}/exp/{{training}}/{{system}}/{{set}}.trn",
    log:
        f"{WORK}/log/decode/{{training}}/{{system}}/{{set}}.log",
    wildcard_constraints:
        system=among(OUTSIDE),
    localrule: True
    threads: 1
    resources:
        **needs(300, 1),
    params:
        code=stage_code("normalise"),
    shell:
        "{COMMAND} stage --log {log:q} normalise --texts {input.texts:q} --data {input.data:q}"
        " --training {input.training:q} --out {output.text:q}"


HYPOTHESES = for_each_run(rules.decode_set.output.text, SYSTEMS, set=SCORED_SET, shard="")
