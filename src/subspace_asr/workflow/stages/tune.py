"""Choosing a system's front end and decoder weights on dev, with the same search for every system."""

import dataclasses
import itertools
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from subspace_asr.base.errors import InputError
from subspace_asr.base.files import write_text
from subspace_asr.base.parallel import in_parallel, map_in_bulk
from subspace_asr.base.seeding import random_for
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.data.utterances import Label
from subspace_asr.enhancement.front_ends import load_for_many
from subspace_asr.enhancement.settings import EnhancerSettings, FrontEndSettings, OwnFrontEnd, has_learned_noise
from subspace_asr.hmm.likelihoods import GmmScorer
from subspace_asr.hmm.settings import DecoderSettings
from subspace_asr.recognition.acoustics import feature_extractor
from subspace_asr.recognition.decode_options import DecodeOptions
from subspace_asr.recognition.feature_pipeline import FeaturePipeline
from subspace_asr.recognition.gmm_training import train_gmm
from subspace_asr.recognition.model_file import Model, read_hmms
from subspace_asr.recognition.segmenter import create_segmenter
from subspace_asr.recognition.systems import System
from subspace_asr.recognition.task import build_task, language_model_for
from subspace_asr.recognition.utterance_decoder import UtteranceDecoder
from subspace_asr.scoring.tallies import Layout, Tally, at_snr, in_headline
from subspace_asr.search.dictionary import Dictionary
from subspace_asr.simulation.conditions import ROOMS, Condition, Copy, Snr, condition_key, read_copies

_MOST_UTTERANCES_A_CELL = 60
PENALTIES = 0.0, 20.0, 40.0, 60.0, 90.0, 130.0
LM_GRID: dict[str, Sequence[float]] = {
    "lm_weight": (8.0, 11.0, 14.0, 18.0, 24.0),
    "lm_penalty": (-15.0, 0.0, 15.0, 30.0, 50.0),
}
CHOICES = {
    "span": (0.025, 0.08, 0.15),
    "gain_floor": (0.15, 0.25),
    "target_snr": (22.0, 25.0, 28.0, 31.0),
    "mu_principal": (1.5, 3.0),
    "mu_minor": (4.0, 7.0),
    "mu_slope": (0.0, 0.3),
    "false_alarm": (0.05, 0.95),
    "threshold": (1.25, 2.0, 5.0),
    "window": (0.02, 0.032),
    "smoothing": (0.8, 0.9, 0.95, 0.98),
    "least_prior_snr": (-18.0, -10.0, -5.0),
}
PAPERS_GRID = {"mu_principal": (0.5, 1.5, 3.0), "mu_minor": (3.5, 7.0)}
_LEARNED_MULTIPLIER_SCALE = 0.5
_LEAST_GAIN = 0.1  # points; a smaller one is noise, and leaves a setting as it is
log = logging.getLogger(__name__)


class Dev(NamedTuple):
    """The utterances to tune on."""

    audio: Sequence[tuple[Label, np.ndarray]]
    copies: Mapping[str, Copy]
    rate: int


def tune(
    training: list[Path],
    networks: list[Path],
    dev: Path,
    system: System,
    by_condition: bool,
    rate: int,
    out: Path,
    dev_is_heard: bool = False,
    untuned: tuple[str, ...] = (),
    lexicon: str | None = None,
    lm: str | None = None,
) -> None:
    """Write to the folder `out` the front end, a whole system for each of the sets train_<mode>, and a summary.

    The front end is searched with the models of the first set, trained once. All are then trained with the winner.
    A network takes too long for that. It comes trained, in `networks`, and only its decoder is tuned.
    """
    if dev_is_heard:
        raise InputError(
            "The training data holds dev's speakers, so it cannot tune. Add train_on_dev=false or tune=dev."
        )
    sample, own = _dev_sample(dev, rate, all_snrs=by_condition), system.front_end

    def through_own(audio: Iterable[tuple[Label, np.ndarray]]) -> Iterable[tuple[Label, np.ndarray]]:
        """A user's front end has nothing to search, so it runs once, in batches if it takes those."""
        return map_in_bulk(load_for_many(own, rate), audio) if isinstance(own, OwnFrontEnd) else audio

    sample = sample._replace(audio=list(through_own(sample.audio)))
    system = replace(system, front_end=None) if isinstance(own, OwnFrontEnd) else system

    @cache
    def trained(data: Path, front_end: FrontEndSettings | None) -> Model:
        utterances, dictionary = read_data_dir(data), Dictionary.read(lexicon) if lexicon else None
        if networks:
            bare = Model(rate, system, read_hmms(networks[training.index(data)], system))
        else:
            bare = train_gmm(
                through_own(load_audio(utterances, rate)), rate, replace(system, front_end=front_end), dictionary
            )
        ngram = language_model_for(system, bare.models, (each.label.words for each in utterances), lm)
        return dataclasses.replace(bare, language_model=ngram)

    def scores_of(front_end: EnhancerSettings, tuned: System) -> Tally:
        model = dataclasses.replace(trained(training[0], tuned.front_end), system=replace(tuned, front_end=front_end))
        return scores_by_decoder(model, sample, [tuned.decoder])[0]

    @cache
    def finished(data: Path, front_end: FrontEndSettings | None) -> System:
        return with_best_weights(trained(data, front_end), sample)

    best = system.front_end
    untuned = tuple(CHOICES) if networks else untuned
    if isinstance(best, EnhancerSettings):
        start = finished(training[0], best)
        best = search_front_end(best, lambda candidate: scores_of(candidate, start).accuracy(in_headline), untuned)
    systems = {data.name.removeprefix("train_"): finished(data, best) for data in training}
    first = finished(training[0], best)
    conditions = {}
    if by_condition and isinstance(best, EnhancerSettings):
        conditions = search_by_condition(best, lambda candidate: scores_of(candidate, first))
    if isinstance(own, OwnFrontEnd):
        best, systems = own, {mode: replace(each, front_end=own) for mode, each in systems.items()}
    for name, value in {"front_end": best, "by_condition": conditions, **systems}.items():
        write_text(out / f"{name}.json", msgspec.json.encode(value).decode())
    searched = {name: getattr(best, name) for name in CHOICES if hasattr(best, name) and name not in untuned}
    choices: dict[str, Any] = {"front_end": best, "decoder": {}}
    for name in _grid(trained(training[0], best)):
        values = {mode: getattr(tuned.decoder, name) for mode, tuned in systems.items()}
        searched |= {f"{name} ({mode})": value for mode, value in values.items()}
        choices["decoder"][name] = values if len(values) > 1 else getattr(first.decoder, name)
    write_text(out / "searched.json", msgspec.json.encode(searched).decode())
    write_text(out / "choices.yaml", msgspec.yaml.encode(choices).decode())


def _dev_sample(data: Path, rate: int, all_snrs: bool) -> Dev:
    """A bounded number of utterances from each cell, so that a large corpus tunes as quickly as a small one."""
    copies, cells = read_copies(data), defaultdict(list)
    for key in sorted(copies, key=lambda key: random_for(0, key).random()):
        if in_headline(condition := copies[key].condition) or (all_snrs and condition.set != ROOMS):
            cells[condition].append(key)
    kept = {key: copies[key] for keys in cells.values() for key in keys[:_MOST_UTTERANCES_A_CELL]}
    utterances = [utterance for utterance in read_data_dir(data) if utterance.label.id in kept]
    return Dev(list(load_audio(utterances, rate)), kept, rate)


def scores_by_decoder(model: Model, dev: Dev, decoders: Sequence[DecoderSettings]) -> list[Tally]:
    """Decode `dev` with each of the decoder's settings, as the decode stage does. The scores are computed once."""
    system = model.system
    extract_features = feature_extractor(system, dev.rate)
    pipeline = FeaturePipeline(model)
    segmenter = create_segmenter(pipeline)
    options = DecodeOptions(reject=False, with_confidences=False)
    passes = []
    for settings in decoders:
        variant = dataclasses.replace(model, system=replace(system, decoder=settings))
        task = build_task(variant, variant.models, None)
        passes.append((UtteranceDecoder(variant, task, pipeline.acoustic_model), options))

    def words_of_each(samples: np.ndarray) -> list[list[str]]:
        return [
            [word.word for segment in segments for word in segment.hypothesis.words]
            for segments in segmenter.decode_features(extract_features(samples), passes)
        ]

    labels, audio = zip(*dev.audio, strict=True)
    layout = Layout.of([dev.copies[label.id] for label in labels], [label.speaker for label in labels])
    found = zip(*in_parallel(words_of_each, audio), strict=True)
    scores = [layout.tally([label.words for label in labels], words) for words in found]
    log.info("%s: %s", system.front_end, [round(each.accuracy(in_headline), 2) for each in scores])
    return scores


def _grid(model: Model) -> dict[str, Sequence[float]]:
    """The values are for Gaussians. A network's scores are on a smaller scale."""
    grid = LM_GRID if model.language_model else {"insertion_penalty": PENALTIES}
    factor = GmmScorer.scale / FeaturePipeline(model).acoustic_model.scale
    return {name: [round(factor * value, 2) for value in values] for name, values in grid.items()}


def with_best_weights(model: Model, dev: Dev) -> System:
    """Its system, with the insertion penalty, or each weight of its language model in turn, that does best."""
    best = model.system.decoder
    for name, values in _grid(model).items():
        decoders = [replace(best, **{name: value}) for value in values]
        best = decoders[np.argmax([each.accuracy(in_headline) for each in scores_by_decoder(model, dev, decoders)])]
    return replace(model.system, decoder=best)


def _select_choices(start: EnhancerSettings) -> dict[str, list[float]]:
    """Return the part of `CHOICES` that `start` has. With the learned noise estimate, the multipliers are smaller."""
    scale = _LEARNED_MULTIPLIER_SCALE if has_learned_noise(start) else 1.0
    return {
        name: [scale * value if name in ("mu_principal", "mu_minor") else value for value in values]
        for name, values in CHOICES.items()
        if hasattr(start, name)
    }


def search_front_end(
    start: EnhancerSettings, accuracy: Callable[[EnhancerSettings], float], untuned: Sequence[str] = ()
) -> EnhancerSettings:
    """One pass over the settings in `CHOICES` that the method has, each in turn, keeping every gain."""
    best, accuracy = start, cache(accuracy)
    for name, values in _select_choices(start).items():
        if name not in untuned:
            challenger = max((replace(best, **{name: value}) for value in values), key=accuracy)
            best = challenger if accuracy(challenger) > accuracy(best) + _LEAST_GAIN else best
    return best


def search_by_condition(
    start: EnhancerSettings, score: Callable[[EnhancerSettings], Tally]
) -> dict[str, EnhancerSettings]:
    """The paper's protocol: multipliers for each noise and SNR. Noises that dev lacks get the best for their SNR."""
    grid = {name: values for name, values in PAPERS_GRID.items() if hasattr(start, name)}
    candidates = [
        replace(start, **dict(zip(grid, values, strict=True))) for values in itertools.product(*grid.values())
    ]
    scores = {candidate: score(candidate) for candidate in dict.fromkeys([start, *candidates])}

    def best_for(cell: Condition) -> EnhancerSettings:
        return max(scores, key=lambda candidate: scores[candidate].cells[cell].accuracy)

    def best_at(snr: Snr) -> EnhancerSettings:
        return max(scores, key=lambda candidate: scores[candidate].accuracy(at_snr(snr)))

    cells = scores[start].cells
    return {
        **{condition_key(None, cell.snr): best_at(cell.snr) for cell in cells},
        **{condition_key(cell.noise, cell.snr): best_for(cell) for cell in cells},
    }
