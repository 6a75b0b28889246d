# Features, as Kaldi archives.


def audio_of(wildcards):
    """An input: the data directory that a system takes its features from."""
    enhanced = RECIPE.system(wildcards.system).front_end
    return rules.enhance_set.output[0].format(**wildcards) if enhanced else f"{WORK}/data/{wildcards.set}"


def shard_of_audio(wildcards):
    """A parameter: the job's shard of that. Enhanced audio is in shards already."""
    return "[1,1]" if RECIPE.system(wildcards.system).front_end else shard_option(wildcards)


rule compute_features:
    input:
        audio_of,
    output:
        directory(f"{WORK}/features/{{system}}/{{set}}{{shard}}"),
    log:
        f"{WORK}/log/features/{{system}}/{{set}}{{shard}}.log",
    group:
        "front_end"
    threads: cores_among(len(SYSTEMS) * RECIPE.shards)
    resources:
        **needs(300, 2),
    params:
        settings=system_settings("features"),
        speeds=lambda wildcards: as_json(
            RECIPE.system(wildcards.system).hmm.speeds if wildcards.set.startswith("train") else []
        ),
        rate=RECIPE.rate,
        shard=shard_of_audio,
        code=stage_code("features"),
        own_code=own_code("features"),
    shell:
        "{COMMAND} stage --log {log:q} features --data {input:q} --settings {params.settings:q} --rate {params.rate}"
        " --shard {params.shard:q} --speeds {params.speeds:q} --out {output:q}"
