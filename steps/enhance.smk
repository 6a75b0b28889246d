# A system's front end, on its training data and its test data alike.

ENHANCED = [name for name, system in SYSTEMS.items() if system.front_end]


rule enhance_set:
    input:
        data=f"{WORK}/data/{{set}}",
        tuned=tuning_of,
    output:
        directory(f"{WORK}/enhanced/{{system}}/{{set}}{{shard}}"),
    log:
        f"{WORK}/log/enhance/{{system}}/{{set}}{{shard}}.log",
    group:
        "front_end"
    threads: cores_among(max(1, len(ENHANCED)) * RECIPE.shards)
    resources:
        **needs(400, 10, share=RECIPE.shards),
        gpu=gpus_for("front_end"),
    params:
        settings=front_end_of,
        by_condition=lambda wildcards: (
            "{}" if wildcards.set.startswith("train") else tuned_or(wildcards, "by_condition", {})
        ),
        rate=RECIPE.rate,
        shard=shard_option,
        code=system_code("enhance"),
        own_code=own_code("front_end"),
    shell:
        "{COMMAND} stage --log {log:q} enhance --data {input.data:q} --settings {params.settings}"
        " --by-condition {params.by_condition} --rate {params.rate} --shard {params.shard:q} --out {output:q}"
