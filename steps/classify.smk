# Isolated words from one template each: the subspace classifier and its baselines. It needs only the clips.


rule classify_takes:
    input:
        corpus=rules.prepare_corpus.output,
        noise=rules.prepare_noise.output,
    output:
        f"{WORK}/exp/classifier/outcomes.json",
    log:
        f"{WORK}/log/classify.log",
    priority: 1  # the longest job, which nothing but the report waits for
    threads: cores_among(len(SYSTEMS) + 1)
    resources:
        **needs(400, 0),
    params:
        scored=RECIPE.scored,
        settings=constant(as_json(RECIPE.classifier)),
        seed=RECIPE.seed,
        code=stage_code("classify"),
    shell:
        "{COMMAND} stage --log {log:q} classify --corpus {input.corpus:q} --noise {input.noise:q}"
        " --scored {params.scored} --settings {params.settings:q} --seed={params.seed} --out {output:q}"


rule report_classifier:
    input:
        outcomes=rules.classify_takes.output,
        corpus=rules.prepare_corpus.output,
    output:
        white=f"{WORK}/results/classifier.tsv",
        noises=f"{WORK}/results/classifier_noises.tsv",
        page=f"{WORK}/results/classifier.md",
        figures=directory(f"{WORK}/results/figures/classifier"),
    log:
        f"{WORK}/log/classify_report.log",
    localrule: True
    threads: 1
    resources:
        **needs(200, 0),
    params:
        code=stage_code("classify_report"),
    shell:
        "{COMMAND} stage --log {log:q} classify_report --outcomes {input.outcomes:q} --corpus {input.corpus:q}"
        " --white {output.white:q} --noises {output.noises:q} --page {output.page:q} --figures {output.figures:q}"
