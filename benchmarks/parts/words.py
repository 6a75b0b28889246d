"""Training on the clips of one word, against hmmlearn."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from benchmarks.bench import Bench
from benchmarks.measuring import Side, Work, ready
from benchmarks.tables import section, speed_table
from subspace_asr.base.parallel import batched
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.features.mfcc import Mfcc
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.hmm.baum_welch import Transcript, VariancePrior, collect, reestimate
from subspace_asr.hmm.examples import Example
from subspace_asr.hmm.model import GmmHmm
from subspace_asr.hmm.settings import HmmSettings
from subspace_asr.hmm.training import JOINED_FRAMES, train_models
from subspace_asr.search.topology import FIRST_UNIT

_CLIPS, _PASSES = 240, 8
_START = HmmSettings(passes=3)  # one pass at each size


def tables(bench: Bench) -> Iterator[str]:
    utterances, mfcc = read_data_dir(bench.data / "corpus" / "train"), Mfcc(bench.rate, FeatureSettings())
    words = utterances[0].label.words
    chosen = [each for each in utterances if each.label.words == words][: max(12, round(_CLIPS * bench.scale))]
    clips = [x for x in (mfcc(samples) for _, samples in load_audio(chosen, bench.rate)) if len(x) >= _START.states]
    start, _ = train_models([Example("", words, features) for features in clips], _START)
    sides = [
        Side("Ours", ready(_ours, start, clips), "{:.2f}".format),
        Side("hmmlearn", partial(_hmmlearn, start, clips), "{:.2f}".format),
    ]
    counted = f"""{_PASSES} Baum-Welch passes over the features of {len(clips)} clips of one word, from the same model
        of 16 states and 3 Gaussians. Ours also train the silence around the word. hmmlearn's paths may end in any
        state."""
    table = speed_table(bench.timer(sides), sum(map(len, clips)) / 100, ["hmmlearn"], "Log-likelihood a frame")
    yield section("Training on single words", counted, table)


def _ours(models: GmmHmm, clips: list[np.ndarray]) -> float:
    variances = np.concatenate(clips).var(axis=0)
    prior = VariancePrior(0, variances, _START.variance_floor * variances)
    transcripts = [Transcript(models, models.words, some) for some in batched(clips, len, JOINED_FRAMES)]
    for _ in range(_PASSES):
        statistics = collect(models, transcripts)
        models = reestimate(models, statistics, prior)
    return statistics.log_likelihood / statistics.frames


def _hmmlearn(start: GmmHmm, clips: list[np.ndarray]) -> Work:
    from subspace_asr.hmm.hmmlearn_models import unit_to_hmmlearn

    features, lengths = np.concatenate(clips, dtype=np.float64), list(map(len, clips))

    def fit() -> float:
        hmm: Any = unit_to_hmmlearn(start, FIRST_UNIT)
        hmm.n_iter = hmm.monitor_.n_iter = _PASSES
        hmm.monitor_.tol = -np.inf
        with np.errstate(all="ignore"):
            return hmm.fit(features, lengths).monitor_.history[-1] / len(features)

    return fit
