"""From clean training speech and a GMM to a network."""

from pathlib import Path

from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.data.tables import write_tsv
from subspace_asr.neural.material import Surroundings
from subspace_asr.recognition.hybrid import train_hybrid
from subspace_asr.recognition.model_file import Model, read_hmms, write_hmms
from subspace_asr.recognition.systems import System
from subspace_asr.simulation.noises import noises_of_sets
from subspace_asr.simulation.transforms import standard_channel


def train_network(
    data: Path,
    hmms: Path,
    aligner: System,
    noise: list[Path],
    system: System,
    rate: int,
    seed: int,
    out: Path,
    curve: Path,
) -> None:
    """Write the network to `out`, and minus its loss in each twentieth of the steps to `curve`.

    `hmms` are those of the system `aligner`. Of the noises, it hears only the training stretch of set A's.
    """
    noises = [each.stretch.samples for each in noises_of_sets(noise[0], "A", rate, "train").values()] if noise else []
    utterances, gmm = list(load_audio(read_data_dir(data), rate)), Model(rate, aligner, read_hmms(hmms, aligner))
    models, losses = train_hybrid(utterances, gmm, system, Surroundings(noises), seed, standard_channel(rate))
    write_hmms(out, models)
    write_tsv(curve, ["pass", "gaussians", "log_likelihood"], ((n, 0, -loss) for n, loss in enumerate(losses, 1)))
