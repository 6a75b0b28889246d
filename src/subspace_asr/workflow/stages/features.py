"""A front end, and then the features, over a whole set or a shard of it."""

from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import in_parallel, map_in_bulk
from subspace_asr.data.archives import write_audio_dir, write_features
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import Shard, load_audio, map_audio, shard_of
from subspace_asr.data.utterances import Label
from subspace_asr.enhancement.front_ends import FrontEnd, load_for_many, load_front_end
from subspace_asr.enhancement.settings import EnhancerSettings, FrontEndSettings, OwnFrontEnd
from subspace_asr.features.extraction import load_features
from subspace_asr.features.settings import FeatureSettings
from subspace_asr.simulation.conditions import condition_key, read_copies
from subspace_asr.simulation.transforms import with_speed_copies


def enhance(
    data: Path,
    settings: FrontEndSettings,
    by_condition: dict[str, EnhancerSettings],
    rate: int,
    out: Path,
    shard: Shard = (1, 1),
) -> None:
    """Enhance each utterance on its own. The result stays in floats, so that it is what `transcribe` computes.

    `by_condition` is empty, except under the paper's protocol, where the true noise and SNR choose the settings.
    """
    chosen = {}
    for key, (_, (_, noise, snr)) in read_copies(data).items() if by_condition else ():
        chosen[key] = by_condition.get(condition_key(noise, snr)) or by_condition.get(condition_key(None, snr))

    @cache
    def front_end(own_settings: FrontEndSettings) -> FrontEnd:
        return load_front_end(own_settings, rate)

    def enhanced(label: Label, samples: np.ndarray) -> tuple[Label, np.ndarray]:
        try:
            return label, front_end(chosen.get(label.id) or settings)(samples)
        except InputError as error:
            raise InputError(f"{data} ({label.id}): {error}") from error

    utterances = shard_of(read_data_dir(data), shard)
    if isinstance(settings, OwnFrontEnd) and settings.takes_batches:
        results = map_in_bulk(load_for_many(settings, rate), load_audio(utterances, rate))
    else:
        front_end(settings)  # before any worker, so that a user's module is run once
        results = map_audio(enhanced, utterances, rate)
    silence = np.zeros(1, np.float32)  # a segment cannot be empty
    write_audio_dir(out, ((label, x if len(x) else silence) for label, x in results), rate, "FLOAT")


def features(
    data: Path, settings: FeatureSettings, rate: int, out: Path, shard: Shard = (1, 1), speeds: tuple[float, ...] = ()
) -> None:
    """Write feats.ark and feats.scp in `out`. A training set may also get copies at other `speeds`."""
    extract, audio = load_features(settings, rate), load_audio(shard_of(read_data_dir(data), shard), rate)

    def of_copies(utterance: tuple[Label, np.ndarray]) -> list[tuple[str, np.ndarray]]:
        return [(key, extract(samples)) for key, samples in with_speed_copies(utterance[0].id, utterance[1], speeds)]

    write_features(out, chain.from_iterable(in_parallel(of_copies, audio)))
