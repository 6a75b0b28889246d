# The recipe english, which is no experiment: it makes the model that ships with the package, and tests it.

from msgspec.structs import replace

from subspace_asr.base.calibration import SHIPPED
from subspace_asr.hmm.settings import DecoderSettings
from subspace_asr.workflow.digests import audio_digest, files_digest

SCRIPTS, DATA = ROOT / "local" / "english", f"{WORK}/data"
GRAMMARS = ROOT / "recipes" / "english" / "grammars"
CORPORA = "an4", "fsdd", "harper_valley", "speech_commands"
SYSTEM, TRACKER_STEPS = RECIPE.system("english"), 5500


def code_of(*names):
    """A parameter with the digest of some of the recipe's scripts."""
    return lambda wildcards: [script_digest(SCRIPTS / f"{name}.py") for name in names]


def copy_of(wildcards):
    """The user's copy of one corpus, or none."""
    return str(folder) if RECIPE.corpus and (folder := Path(RECIPE.corpus, wildcards.corpus)).is_dir() else None


rule prepare_corpus:
    input:
        RECORDS,
    output:
        directory(f"{DATA}/{{corpus}}"),
    log:
        f"{WORK}/log/prepare_{{corpus}}.log",
    wildcard_constraints:
        corpus="|".join(CORPORA),
    localrule: True
    threads: 1
    resources:
        **needs(600, 0),
    params:
        settings=lambda wildcards: as_json({"corpus": portable(copy_of(wildcards))}),
        files=lambda wildcards: audio_digest(copy_of(wildcards)),
        code=lambda wildcards: script_digest(SCRIPTS.parent / f"{wildcards.corpus}.py"),
    shell:
        "{COMMAND} stage --log {log:q} {ROOT:q}/local/{wildcards.corpus}.py"
        " --settings {params.settings:q} --out {output:q}"


rule prepare_extras:
    input:
        RECORDS,
    output:
        directory(f"{DATA}/extra"),
    log:
        f"{WORK}/log/prepare_extras.log",
    localrule: True
    threads: 1
    resources:
        **needs(600, 0),
    params:
        corpus=constant(as_json(portable(RECIPE.corpus))),
        files=lambda wildcards: audio_digest(RECIPE.corpus),
        code=code_of("prepare"),
    shell:
        "{COMMAND} stage --log {log:q} {SCRIPTS:q}/prepare.py" " --corpus {params.corpus:q} --out {output:q}"


rule synthesise:
    input:
        rules.prepare_extras.output,
    output:
        directory(f"{DATA}/synthetic"),
    log:
        f"{WORK}/log/synthesise.log",
    localrule: True
    threads: cores_among(1)
    resources:
        **needs(1500, 0),
    params:
        seed=RECIPE.seed,
        code=code_of("synthesise"),
    shell:
        "{COMMAND} stage --log {log:q} {SCRIPTS:q}/synthesise.py"
        " --text {input:q}/librispeech/train --unheard {input:q}/commands/dev --seed={params.seed} --out {output:q}"


PREPARED = [f"{DATA}/{name}" for name in (*CORPORA, "extra", "synthetic", "noise")]


rule train_hmms:
    input:
        PREPARED,
    output:
        f"{WORK}/exp/aligner.npz",
    log:
        f"{WORK}/log/train_hmms.log",
    threads: cores_among(1)
    resources:
        **needs(800, 0),
    params:
        code=code_of("align"),
    shell:
        "{COMMAND} stage --log {log:q} {SCRIPTS:q}/align.py"
        " --data {DATA}/extra/librispeech/train {DATA}/an4/train {DATA}/speech_commands/train"
        " {DATA}/extra/other_words/train {DATA}/synthetic --out {output:q}"


rule train_network:
    input:
        data=PREPARED,
        aligner=rules.train_hmms.output,
    output:
        f"{WORK}/exp/hmms.npz",
    log:
        f"{WORK}/log/train_network.log",
    threads: cores_among(1)
    resources:
        mem_mb=needs(4500, 0)["mem_mb"],
        runtime=lambda wildcards, attempt: attempt * (10 + SYSTEM.network.steps // 50),
    params:
        system=constant(as_json(replace(SYSTEM, decoder=DecoderSettings()))),
        seed=RECIPE.seed,
        code=code_of("train"),
    shell:
        "{COMMAND} stage --log {log:q} {SCRIPTS:q}/train.py"
        " --data {DATA} --aligner {input.aligner:q} --system {params.system:q} --seed={params.seed} --out {output:q}"


rule bundle_model:
    input:
        data=PREPARED,
        hmms=rules.train_network.output,
    output:
        f"{WORK}/exp/english.npz",
    log:
        f"{WORK}/log/bundle_model.log",
    threads: cores_among(1)
    resources:
        **needs(600, 0),
    params:
        system=constant(as_json(SYSTEM)),
        grammars=files_digest(GRAMMARS),
        code=code_of("calibrate", "fitting", "phrase_trials", "trials"),
    shell:
        "{COMMAND} stage --log {log:q} {SCRIPTS:q}/calibrate.py"
        " --data {DATA} --hmms {input.hmms:q} --system {params.system:q} --out {output:q}"


use rule prepare_noise as prepare_wide_noise with:
    output:
        directory(f"{DATA}/wide_noise"),
    log:
        f"{WORK}/log/prepare_wide_noise.log",
    params:
        rate=16000,


rule train_noise_tracker:
    input:
        data=PREPARED,
        noise=rules.prepare_wide_noise.output,
    output:
        f"{WORK}/exp/noise_tracker.npz",
    log:
        f"{WORK}/log/train_noise_tracker.log",
    threads: cores_among(1)
    resources:
        mem_mb=needs(4000, 0)["mem_mb"],
        runtime=lambda wildcards, attempt: attempt * (10 + TRACKER_STEPS // 30),
    params:
        steps=TRACKER_STEPS,
        seed=RECIPE.seed,
        code=code_of("train_noise_tracker"),
    shell:
        "{COMMAND} stage --log {log:q} {SCRIPTS:q}/train_noise_tracker.py"
        " --data {DATA} --noise {input.noise:q} --steps {params.steps} --seed={params.seed} --out {output:q}"


rule write_results:
    input:
        data=PREPARED,
        model=rules.bundle_model.output,
    output:
        results=f"{WORK}/results/RESULTS.md",
        summary=f"{WORK}/results/summary.txt",
        page=f"{WORK}/results/report.html",
        figures=directory(f"{WORK}/results/figures"),
    log:
        f"{WORK}/log/report.log",
    threads: cores_among(1)
    resources:
        **needs(600, 0),
    params:
        scored=RECIPE.scored,
        command=constant(published_command(OVERRIDES)),
        shipped=files_digest(SHIPPED),
        grammars=files_digest(GRAMMARS),
        code=code_of("results", "grammar_results", "phrase_trials", "trials"),
    shell:
        "{COMMAND} stage --log {log:q} {SCRIPTS:q}/results.py"
        " --data {DATA} --model {input.model:q} --scored {params.scored} --command {params.command:q}"
        " --out {WORK}/results"


RESULTS = rules.write_results.output


rule data:
    input:
        PREPARED,
        rules.prepare_wide_noise.output,


rule train:
    input:
        rules.bundle_model.output,
