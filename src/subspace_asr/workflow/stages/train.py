"""From features and transcripts to a model file."""

from pathlib import Path

from subspace_asr.data.archives import read_features
from subspace_asr.data.data_dir import read_transcripts
from subspace_asr.data.tables import write_tsv
from subspace_asr.hmm.settings import HmmSettings
from subspace_asr.recognition.model_file import Model, read_hmms, write_hmms
from subspace_asr.recognition.systems import System
from subspace_asr.recognition.task import language_model_for
from subspace_asr.search.dictionary import Dictionary


def train(
    data: Path,
    features: list[Path],
    settings: HmmSettings,
    out: Path,
    curve: Path,
    lexicon: str | None = None,
    has_energy: bool = True,
) -> None:
    """Write the bare HMMs to `out`, and the log-likelihood of each pass to `curve`."""
    from subspace_asr.hmm.examples import Example  # here, so that `bundle` starts sooner
    from subspace_asr.hmm.training import train_models

    transcripts = read_transcripts(data / "text")
    examples = [
        Example(key, transcripts[key if key in transcripts else key.partition("-")[2]], matrix, has_energy)  # or a copy
        for shard in features
        for key, matrix in read_features(shard)
    ]
    models, passes = train_models(examples, settings, Dictionary.read(lexicon) if lexicon else None)
    write_hmms(out, models)
    write_tsv(curve, ["pass", "gaussians", "log_likelihood"], ((n, *point) for n, point in enumerate(passes, 1)))


def bundle(hmms: Path, system: System, rate: int, data: Path, out: Path, lm: str | None = None) -> None:
    """Join trained HMMs, their system's settings and its language model into `out`.

    So a new decoder setting retrains nothing. The language model is the ARPA file `lm`, or from the text of `data`.
    """
    models = read_hmms(hmms, system)
    ngram = language_model_for(system, models, read_transcripts(data / "text").values(), lm)
    Model(rate, system, models, ngram).save(out)
