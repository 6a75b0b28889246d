# Channels and noise. One job makes all conditions of a set.

MEASURED_ROOMS = RECIPE.rooms if RECIPE.rooms != "generated" else None
SCORING = {"snrs": RECIPE.snrs, "rooms": portable(RECIPE.rooms), "sample": RECIPE.sample}

if RECIPE.premixed:

    rule mix_set:
        input:
            rules.prepare_corpus.output,
        output:
            directory(f"{WORK}/data/{{set}}"),
        localrule: True
        threads: 1
        resources:
            **needs(10, 0),
        shell:
            "cp -R {input:q}/{wildcards.set} {output:q}"  # only tables, which name the audio by absolute paths

else:

    rule mix_set:
        input:
            speech=lambda wildcards: f"{WORK}/data/{wildcards.set.partition('_')[0]}",
            noise=lambda wildcards: [] if wildcards.set == "train_clean" else rules.prepare_noise.output,
        output:
            directory(f"{WORK}/data/{{set}}"),
        log:
            f"{WORK}/log/mix/{{set}}.log",
        threads: 1
        resources:
            **needs(400, 300),
        params:
            rate=RECIPE.rate,
            seed=RECIPE.seed,
            scoring=lambda wildcards: "null" if wildcards.set.startswith("train") else as_json(SCORING),
            rooms=lambda wildcards: "" if wildcards.set.startswith("train") else audio_digest(MEASURED_ROOMS),
            code=stage_code("mix"),
        shell:
            "{COMMAND} stage --log {log:q} mix --speech {input.speech:q} --noise {input.noise:q} --name {wildcards.set}"
            " --rate {params.rate} --seed={params.seed} --scoring {params.scoring:q} --out {output:q}"
