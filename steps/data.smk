# Speech, as Kaldi data directories.

from msgspec.structs import asdict

from subspace_asr.data.corpus import SPLITS
from subspace_asr.workflow.digests import audio_digest, files_digest, listed_digest

CORPUS = asdict(RECIPE.corpus_settings)
CORPUS_SCRIPT = ROOT / "local" / f"{RECIPE.recipe}.py"


def corpus_digest(wildcards):
    """A parameter: the digest of all that the corpus script reads."""
    folder = ROOT / "recipes" / RECIPE.recipe
    if RECIPE.recipe in ("custom", "demo"):
        return listed_digest(RECIPE.corpus or str(folder / "corpus"))
    if RECIPE.recipe == "an4":
        return listed_digest(RECIPE.corpus)
    return f"{audio_digest(RECIPE.corpus)} {files_digest(folder / 'clips.txt')}"


rule prepare_corpus:
    input:
        RECORDS,
    output:
        directory(f"{WORK}/data/corpus"),
    log:
        f"{WORK}/log/prepare_corpus.log",
    priority: 2  # a missing network or corpus should stop the run at once
    localrule: True
    threads: 1
    resources:
        **needs(400, 0),
    params:
        settings=constant(as_json(CORPUS | {"corpus": portable(RECIPE.corpus)})),
        files=corpus_digest,
        code=lambda wildcards: script_digest(CORPUS_SCRIPT),
    shell:
        "{COMMAND} stage --log {log:q} {CORPUS_SCRIPT:q} --settings {params.settings:q} --out {output:q}"


rule splice:
    input:
        rules.prepare_corpus.output,
    output:
        directory(f"{WORK}/data/{{split}}"),
    log:
        f"{WORK}/log/splice/{{split}}.log",
    localrule: True
    threads: cores_among(2)
    resources:
        **needs(300, 0),
    params:
        splicing=lambda wildcards: RECIPE.splicing(wildcards.split),
        pause=RECIPE.longest_pause,
        rate=RECIPE.rate,
        seed=RECIPE.seed,
        code=stage_code("splice"),
    shell:
        "{COMMAND} stage --log {log:q} splice --clips {input:q}/{wildcards.split} --split {wildcards.split}"
        " --splicing {params.splicing} --longest-pause {params.pause} --rate {params.rate} --seed={params.seed}"
        " --out {output:q}"
