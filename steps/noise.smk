# The noises of sets A, B and C.

from subspace_asr.workflow.digests import audio_digest

NOISE_SCRIPT = ROOT / "local" / "noise.py"


rule prepare_noise:
    input:
        RECORDS,
    output:
        directory(f"{WORK}/data/noise"),
    log:
        f"{WORK}/log/prepare_noise.log",
    priority: 2
    localrule: True
    threads: 1
    resources:
        **needs(400, 0),
    params:
        folder=constant(as_json(portable(RECIPE.noise))),
        default=RECIPE.default_noise,
        rate=RECIPE.rate,
        seed=RECIPE.seed,
        files=lambda wildcards: audio_digest(RECIPE.noise),
        catalogue=source_digest(ROOT / "conf" / "noises.yaml"),
        code=lambda wildcards: script_digest(NOISE_SCRIPT),
    shell:
        "{COMMAND} stage --log {log:q} {NOISE_SCRIPT:q} --folder {params.folder:q} --default {params.default}"
        " --rate {params.rate} --seed={params.seed} --out {output:q}"
