# Settings chosen on dev. Later stages take them in place of the recipe's if the setting `tune` asks for that.

import shlex

TUNED = RECIPE.tune != "no"


def modes_of(wildcards):
    return sorted(mode for mode, name in RUNS if name == wildcards.system)


rule tune_system:
    input:
        training=lambda wildcards: [f"{WORK}/data/train_{mode}" for mode in modes_of(wildcards)],
        networks=lambda wildcards: [
            f"{WORK}/exp/{mode}/{wildcards.system}/hmms.npz"
            for mode in modes_of(wildcards)
            if wildcards.system in NETWORKS
        ],
        dev=f"{WORK}/data/dev_mixed",
    output:
        directory(f"{WORK}/tuned/{{system}}"),
    log:
        f"{WORK}/log/tune/{{system}}.log",
    threads: cores_among(len(SYSTEMS))
    resources:
        **needs(600, 200, growth=2),
        gpu=gpus_for("front_end"),
    params:
        system=lambda wildcards: as_json(RECIPE.system(wildcards.system)),
        by_condition=as_json(RECIPE.tune == "by_condition"),
        heard=f"--dev-is-heard {as_json(RECIPE.train_on_dev)}",
        lexicon=lambda wildcards: given_file(lexicon_of(wildcards)),
        lm=constant(given_file(RECIPE.lm)),
        files=lambda wildcards: file_digest(lexicon_of(wildcards)) + file_digest(RECIPE.lm),
        untuned=as_json(RECIPE.untuned),
        rate=RECIPE.rate,
        code=system_code("tune"),
        own_code=own_code("front_end", "features"),
    shell:
        "{COMMAND} stage --log {log:q} tune --training {input.training:q} --dev {input.dev:q} {params.heard}"
        " --system {params.system:q} --by-condition {params.by_condition} --untuned {params.untuned:q}"
        " --networks {input.networks:q} --lexicon {params.lexicon:q} --lm {params.lm:q} --rate {params.rate} --out {output:q}"


def tuning_of(wildcards):
    """An input: the choices for the job's system, if they are used."""
    return f"{WORK}/tuned/{wildcards.system}" if TUNED and wildcards.system in TRAINED else []


def tuned_or(wildcards, name, settings):
    """A shell word with the tuned settings `name`, if they are used, and else with `settings`."""
    folder = tuning_of(wildcards)
    return f'"$(cat {folder}/{name}.json)"' if folder else shlex.quote(as_json(settings))


def front_end_of(wildcards):
    return tuned_or(wildcards, "front_end", RECIPE.system(wildcards.system).front_end)
