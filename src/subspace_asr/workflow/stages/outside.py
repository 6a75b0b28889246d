"""The hypotheses of a recogniser that is not ours."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from subspace_asr.base.errors import InputError
from subspace_asr.base.own_code import load_function
from subspace_asr.base.parallel import map_in_bulk
from subspace_asr.data.data_dir import read_data_dir, read_transcripts, write_transcripts, write_trn
from subspace_asr.data.loading import Shard, load_audio, shard_of
from subspace_asr.data.tables import read_table, write_table
from subspace_asr.data.utterances import as_words
from subspace_asr.enhancement.front_ends import in_batches
from subspace_asr.recognition.systems import OutsideRecognizer
from subspace_asr.scoring.free_text import as_spoken, sounding_alike
from subspace_asr.scoring.transcripts import read_hypotheses

log = logging.getLogger(__name__)


def recognize(data: Path, settings: OutsideRecognizer, rate: int, out: Path, shard: Shard = (1, 1)) -> None:
    """Write each id and its text, as the recogniser gave it, to `out`."""
    utterances = shard_of(read_data_dir(data), shard)
    if settings.hypotheses:
        texts = _from_file(Path(settings.hypotheses), data)
        return write_table(out, {each.label.id: texts.get(each.label.id, "") for each in utterances})
    assert settings.function
    function = load_function(title := f"The recogniser {settings.function}", settings.function, settings.options)

    def one_by_one(signals: Iterable[np.ndarray]) -> Iterator[object]:
        return (function(samples, rate) for samples in signals)

    many, texts = partial(in_batches, function, settings.batch, title, rate) if settings.batch else one_by_one, {}
    for label, text in map_in_bulk(many, load_audio(utterances, rate)):
        if not isinstance(text, str):
            raise InputError(f"{title} returned {type(text).__name__}. Return the text as one string, or '' for none.")
        texts[label.id] = " ".join(text.split())
    write_table(out, texts)


def _from_file(path: Path, data: Path) -> dict[str, str]:
    remedy = f"Run your recogniser on the files of: subspace-asr export wav {data} exported/"
    if not path.is_file():
        raise InputError(f"The file of hypotheses {path} does not exist yet. {remedy}")
    if not (found := read_hypotheses(path, references := read_transcripts(data / "text"))):
        raise InputError(f"{path} has no id of this set, such as '{next(iter(references))}'. {remedy}")
    if missing := sorted(references.keys() - found.keys()):
        message = "%s lacks %d of %d utterances, such as '%s'. Their words count as deletions."
        log.warning(message, path, len(missing), len(references), missing[0])
    return {key: " ".join(words) for key, words in found.items()}


def normalise(texts: list[Path], data: Path, training: Path, out: Path) -> None:
    """Write the shards' `texts` to `out` as words of the corpus, and beside it in NIST's trn format."""
    written = {key: text for shard in texts for key, text in read_table(shard).items()}
    references = read_transcripts(data / "text")
    vocabulary = {
        word for own in (references, read_transcripts(training / "text")) for said in own.values() for word in said
    }
    alike = sounding_alike((word for text in written.values() for word in as_words(text)), vocabulary)
    hypotheses = {key: tuple(as_spoken(written[key], said, vocabulary, alike)) for key, said in references.items()}
    write_trn(out.with_suffix(".trn"), hypotheses)
    write_transcripts(out, hypotheses)
