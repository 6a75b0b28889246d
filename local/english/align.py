"""The Gaussian mixtures that align all the training speech of `english`."""

from pathlib import Path

from subspace_asr.audio.samples import TELEPHONE_RATE
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.data.utterances import word_counts
from subspace_asr.recognition.gmm_training import train_gmm
from subspace_asr.recognition.resolver import resolve_system
from subspace_asr.search.dictionary import Dictionary

SYSTEM = resolve_system("phones", {"hmm": {"speeds": [], "tied_states": 600, "gaussians": 4, "passes": 7}})
MOST_WORDS, MOST_UTTERANCES = 12_000, 2000  # of each corpus: more would cost minutes, and hardly move a boundary


def run(data: list[Path], out: Path) -> None:
    """Train on the data directories, and write a model file."""
    chosen = []
    for utterances in map(read_data_dir, data):
        known = Dictionary().found(word_counts(utterances))
        sayable = [each for each in utterances if all(word in known for word in each.label.words)]
        step = max(word_counts(sayable).total() // MOST_WORDS, len(sayable) // MOST_UTTERANCES) + 1
        chosen += sayable[::step]
    train_gmm(load_audio(chosen, TELEPHONE_RATE), TELEPHONE_RATE, SYSTEM).save(out)
