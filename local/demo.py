"""The demo corpus of synthetic voices, which ships with the recipe. make_demo_corpus.py made it."""

from pathlib import Path

from subspace_asr.data.corpus import SPLITS, CorpusSettings, write_corpus
from subspace_asr.data.data_dir import read_data_dir

CORPUS = Path(__file__).parent.parent / "recipes" / "demo" / "corpus"
DESCRIPTION = "synthetic voices of espeak-ng and flite, spliced into strings. No voice is in two splits."


def run(settings: CorpusSettings, out: Path) -> None:
    """Write the train, dev and test data directories under `out`."""
    folder = Path(settings.corpus or CORPUS)
    splits = {split: read_data_dir(folder / split) for split in SPLITS}
    write_corpus(out, splits, settings, DESCRIPTION, synthetic=True)
