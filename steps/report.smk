# The results, for people. Each kind of figure is a job, so that it is drawn as soon as its numbers exist.
# Each job has a whole folder, which Snakemake empties first: no figure of an earlier run stays beside the new ones.

from subspace_asr.base.source_digest import PACKAGE

from subspace_asr.enhancement.settings import has_learned_noise

ABOUT = {
    "recipe": RECIPE.recipe,
    "scored": RECIPE.scored,
    "tune": RECIPE.tune,
    "seed": RECIPE.seed,
    "networks": NETWORKS,
    "adapted": [name for name, system in SYSTEMS.items() if system.kind == "adapted"],
    "learned": [name for name, system in SYSTEMS.items() if has_learned_noise(system.front_end)],
    "reject": RECIPE.reject,
    "outside": {name: SYSTEMS[name].recognizer for name in OUTSIDE},
    "partners": RECIPE.partners(),
    "snrs": RECIPE.snrs if RECIPE.snrs != Recipe().snrs else [],
    "rooms": RECIPE.rooms and ("measured" if MEASURED_ROOMS else "generated"),
    "sample": RECIPE.sample,
    "command": published_command(OVERRIDES),
}


rule plot_errors:
    input:
        tallies=rules.count_errors.output.tallies,
        corpus=rules.prepare_corpus.output,
    output:
        directory(f"{WORK}/results/figures/{{kind}}"),
    log:
        f"{WORK}/log/figures/{{kind}}.log",
    wildcard_constraints:
        kind="accuracy|heat_maps",
    localrule: True
    threads: 1
    resources:
        **needs(250, 0),
    params:
        scored=RECIPE.scored,
        tune=RECIPE.tune,
        code=stage_code("plot_accuracy"),
    shell:
        "{COMMAND} stage --log {log:q} plot_{wildcards.kind} --tallies {input.tallies:q} --corpus {input.corpus:q}"
        " --scored {params.scored} --tune {params.tune} --out {output:q}"


rule plot_training:
    input:
        curves=for_each_run(rules.train_hmms.output.curve),
        corpus=rules.prepare_corpus.output,
    output:
        directory(f"{WORK}/results/figures/training"),
    log:
        f"{WORK}/log/figures/training.log",
    localrule: True
    threads: 1
    resources:
        **needs(250, 0),
    params:
        order=[*SYSTEMS],
        code=stage_code("plot_training"),
    shell:
        "{COMMAND} stage --log {log:q} plot_training --curves {input.curves:q} --corpus {input.corpus:q}"
        " --out {output:q}"


rule plot_detection:
    input:
        counts=rules.count_detections.output.counts,
        corpus=rules.prepare_corpus.output,
    output:
        directory(f"{WORK}/results/figures/detection"),
    log:
        f"{WORK}/log/figures/detection.log",
    localrule: True
    threads: 1
    resources:
        **needs(250, 0),
    params:
        scored=RECIPE.scored,
        tune=RECIPE.tune,
        code=stage_code("plot_detection"),
    shell:
        "{COMMAND} stage --log {log:q} plot_detection --detections {input.counts:q} --corpus {input.corpus:q}"
        " --scored {params.scored} --tune {params.tune} --out {output:q}"


rule plot_examples:
    input:
        unprocessed=rules.measure_input.output,
        front_ends=QUALITY,
        corpus=rules.prepare_corpus.output,
    output:
        directory(f"{WORK}/results/figures/examples"),
    log:
        f"{WORK}/log/figures/examples.log",
    localrule: True
    threads: 1
    resources:
        **needs(250, 0),
    params:
        order=ENHANCED,
        code=stage_code("plot_examples"),
    shell:
        "{COMMAND} stage --log {log:q} plot_examples --unprocessed {input.unprocessed:q}"
        " --front-ends {input.front_ends:q} --corpus {input.corpus:q} --out {output:q}"


rule write_results:
    input:
        tallies=rules.count_errors.output.tallies,
        corpus=rules.prepare_corpus.output,
        noise=(rules.prepare_corpus if RECIPE.premixed else rules.prepare_noise).output,
        hypotheses=HYPOTHESES,
        unprocessed=rules.measure_input.output,
        front_ends=QUALITY,
        detections=rules.count_detections.output.counts,
        classifier=rules.classify_takes.output,
        figures=[
            *expand(rules.plot_errors.output, kind=["accuracy", "heat_maps"]),
            *rules.plot_training.output,
            *rules.plot_detection.output,
            *rules.plot_examples.output,
        ],
        classifier_results=rules.report_classifier.output,
        scores=rules.count_errors.output,
        tuned=expand(rules.tune_system.output, system=TRAINED if TUNED else []),
    output:
        results=f"{WORK}/results/RESULTS.md",
        summary=f"{WORK}/results/summary.txt",
        page=f"{WORK}/results/report.html",
        latex=f"{WORK}/results/tables.tex",
        tables=directory(f"{WORK}/results/tables"),
        quality=f"{WORK}/results/quality.tsv",
    log:
        f"{WORK}/log/report.log",
    localrule: True
    threads: 1
    resources:
        **needs(250, 0),
    params:
        about=constant(as_json(ABOUT)),
        out=lambda wildcards, output: Path(output.results).parent,
        code=stage_code("report"),
        templates=[source_digest(PACKAGE / "report" / name) for name in ("page.html.jinja", "page.css")],
    shell:
        "{COMMAND} stage --log {log:q} report --tallies {input.tallies:q} --corpus {input.corpus:q}"
        " --noise {input.noise:q} --hypotheses {input.hypotheses:q} --unprocessed {input.unprocessed:q}"
        " --front-ends {input.front_ends:q} --classifier {input.classifier:q} --about {params.about:q}"
        " --detections {input.detections:q} --tuned {input.tuned:q} --out {params.out:q}"
