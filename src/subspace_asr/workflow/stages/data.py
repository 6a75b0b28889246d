"""From clips of single words to strings, and from those to the training, dev and test sets in all conditions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from subspace_asr.audio.samples import pcm_gain
from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import in_processes
from subspace_asr.base.seeding import random_for
from subspace_asr.base.settings import Settings
from subspace_asr.data.archives import write_audio_dir
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio, load_by_speaker
from subspace_asr.data.tables import write_table
from subspace_asr.data.utterances import Label
from subspace_asr.simulation.conditions import (
    ROOMS,
    TEST_SNRS,
    Condition,
    Copy,
    NoiseSets,
    Snr,
    clean_training_plan,
    multi_training_plan,
    scoring_plan,
    write_copies,
)
from subspace_asr.simulation.noises import noises_of_sets, read_noise_sets
from subspace_asr.simulation.rooms import rooms_for_scoring
from subspace_asr.simulation.splicing import PlannedString, Splicing, plan_strings
from subspace_asr.simulation.transforms import (
    Noise,
    Signal,
    Transform,
    add_noise,
    compose,
    over_channel,
    room,
    standard_channel,
    within_pcm,
)

MixedSet = Literal["train_clean", "train_multi", "dev_mixed", "test_mixed"]


def splice(clips: Path, split: str, splicing: Splicing, longest_pause: float, rate: int, seed: int, out: Path) -> None:
    """Splice the data directory `clips`, speaker by speaker, into the data directory `out`.

    Recordings with no words are scored, but not trained on, since other speech would be learnt as silence.
    """
    if not clips.is_dir():
        raise InputError(
            f"The corpus has no {split} split, and none is held out from training unless the run uses it. "
            "Add tune=dev or scored=dev."
        )
    utterances = [each for each in read_data_dir(clips) if each.label.words or split != "train"]
    speakers = load_by_speaker(utterances, rate)
    plans = (plan for spoken in speakers for plan in plan_strings(spoken, split, rate, seed, splicing, longest_pause))
    write_audio_dir(out, in_processes(_spliced, plans, len(utterances)), rate)


def _spliced(plan: PlannedString) -> tuple[Label, np.ndarray]:
    label, spliced = plan
    samples = spliced()
    return label, samples * pcm_gain(float(abs(samples).max()))


class Scoring(Settings, frozen=True):
    """The conditions of a dev or test set, as in the recipe."""

    snrs: tuple[Snr, ...] = TEST_SNRS
    rooms: str | None = None
    sample: int | None = None


def mix(
    speech: Path, noise: list[Path], name: MixedSet, rate: int, seed: int, out: Path, scoring: Scoring | None = None
) -> None:
    """Write the data directory `out`, with `utt2condition` and `utt2mixing`. "train_clean" needs no noise folder."""
    utterances = read_data_dir(speech)
    noise_sets = read_noise_sets(noise[0]) if noise else {}
    conditions, scoring = defaultdict(list), scoring or Scoring()
    for source, condition in _plan(name, [utterance.label for utterance in utterances], noise_sets, seed, scoring):
        conditions[source].append(condition)
    letters, split = "ABC" if name == "test_mixed" else "A", name.partition("_")[0]
    noises, copies, records = noises_of_sets(noise[0], letters, rate, split) if noise else {}, {}, {}

    rooms = rooms_for_scoring(scoring.rooms, split, rate, seed) if scoring.rooms else []

    def mixtures() -> Iterator[tuple[Label, np.ndarray]]:
        for label, samples in load_audio((each for each in utterances if each.label.id in conditions), rate):
            clean = Signal(samples, rate)
            reverberant = room(rooms)(clean, random_for(seed, "room", label.id)) if rooms else clean
            for condition in conditions[label.id]:
                key = "-".join(map(str, (label.id, *condition)))
                spoken = reverberant if condition.set == ROOMS else clean
                mixed = transform_of(condition, noises, rate)(spoken, random_for(seed, key))
                copies[key] = Copy(label.id, condition)
                offset, noise_gain = mixed.draws.get("noise_offset", 0), mixed.draws.get("noise_gain", 0)
                records[key] = f"{condition.noise} {offset} {noise_gain:.8g} {mixed.draws['gain']:.8g}"
                yield replace(label, id=key), mixed.samples.astype(np.float32)

    write_audio_dir(out, mixtures(), rate)
    write_copies(out, copies)
    write_table(out / "utt2mixing", records)


def _plan(name: MixedSet, labels: Sequence[Label], noise_sets: NoiseSets, seed: int, scoring: Scoring) -> list[Copy]:
    if name == "train_clean":
        return clean_training_plan(labels)
    if name == "train_multi":
        return multi_training_plan(labels, noise_sets, seed)
    # Set B's noises stay unheard until the test, so tuning cannot adapt to them.
    sets = {"A": noise_sets["A"]} if name == "dev_mixed" else {**noise_sets}
    sets |= {ROOMS: sets.get("B", sets["A"])} if scoring.rooms else {}
    return scoring_plan(labels, sets, seed, scoring.snrs, scoring.sample)


def transform_of(condition: Condition, noises: Mapping[str, Noise], rate: int) -> Transform:
    """What turns a clean string into one of this condition."""
    channel = "mirs" if condition.set == "C" else standard_channel(rate)
    if condition.snr == "clean":
        return compose(over_channel(channel), within_pcm)
    return compose(add_noise(noises[condition.noise], condition.snr, channel), within_pcm)
