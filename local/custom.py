"""The user's own recordings, in any form of DATA."""

import logging
from pathlib import Path

from subspace_asr.base.errors import InputError
from subspace_asr.data.corpus import CorpusSettings, completed, with_kaldi_ids, write_corpus
from subspace_asr.data.sources import read_splits
from subspace_asr.data.utterances import check_vocabulary
from subspace_asr.data.validation import AudioCheck

log = logging.getLogger("subspace_asr.custom")


def run(settings: CorpusSettings, out: Path) -> None:
    """Write a data directory for each split under `out`."""
    if not settings.corpus:
        raise InputError("The custom recipe needs your recordings: --config recipe=custom corpus=DATA")
    check = AudioCheck(settings, out / "audio")
    given = read_splits(Path(settings.corpus), check, len if settings.large_vocabulary else check_vocabulary)
    splits, account = completed(given, settings.seed, needs_dev=settings.needs_dev)
    log.log(
        logging.INFO if given.keys() == splits.keys() and "training" not in account else logging.WARNING, "%s", account
    )
    renamed = {name: with_kaldi_ids(utterances) for name, utterances in splits.items()}
    write_corpus(out, renamed, settings, f"your own recordings. {account}", skipped=check.skipped, given_splits=given)
