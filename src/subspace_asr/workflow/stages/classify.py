"""The counts of the classifier experiment."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np

from subspace_asr.base.files import write_text
from subspace_asr.base.seeding import evenly
from subspace_asr.data.corpus import read_corpus
from subspace_asr.data.loading import load_audio
from subspace_asr.scoring.classifier_outcomes import HISTOGRAM_BINS, WHITE_SNRS, Histogram, Outcomes
from subspace_asr.simulation.noises import noises_of_sets
from subspace_asr.simulation.transforms import Noise
from subspace_asr.templates.experiment import Speaker, agreements_in_noise, eligible_speakers
from subspace_asr.templates.frames import RATE
from subspace_asr.templates.settings import METHODS, ClassifierSettings

_MOST_NOISES = 16
_HISTOGRAM_WORDS, _HISTOGRAM_SNRS = ("eight", "five"), (16, 4)


def classify(corpus: Path, noise: list[Path], scored: str, settings: ClassifierSettings, seed: int, out: Path) -> None:
    """Write the counts to `out`. Without a noise folder there is only white noise."""
    eligible = eligible_speakers(read_corpus(corpus), scored, settings.takes)
    outcomes = Outcomes(scored, len(eligible), settings.noise_snr, speakers=list(eligible)[: settings.speakers])
    noises = noises_of_sets(noise[0], "AB" if scored == "test" else "A", RATE, scored) if noise and eligible else {}
    noises = dict(evenly(list(noises.items()), _MOST_NOISES))
    clips_by_word: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    for speaker in outcomes.speakers:
        takes = eligible[speaker]
        clips = {label.id: x for label, x in load_audio((take for own in takes.values() for take in own), RATE)}
        _add_counts(Speaker(takes, clips, settings, seed), noises, outcomes)
        for word, own in takes.items():
            clips_by_word[word].update({take.label.id: clips[take.label.id] for take in own})
    for word in sorted(clips_by_word, key=lambda word: word not in _HISTOGRAM_WORDS)[: len(_HISTOGRAM_WORDS)]:
        for snr in _HISTOGRAM_SNRS:
            values = agreements_in_noise(clips_by_word[word], snr, settings.subspace, seed)
            outcomes.histograms.append(Histogram(word, snr, np.histogram(values, HISTOGRAM_BINS, (0, 1))[0].tolist()))
    write_text(out, msgspec.json.encode(outcomes).decode())


def _add_counts(speaker: Speaker, noises: Mapping[str, Noise], outcomes: Outcomes) -> None:
    """One group for each word."""
    outcomes.draws = max(outcomes.draws, speaker.draws)
    outcomes.trials += speaker.trials
    conditions = [(outcomes.white, snr) for snr in WHITE_SNRS] + [(outcomes.noises, name) for name in noises]
    for (counts, condition), by_method in zip(conditions, speaker.correct(WHITE_SNRS, noises).tolist(), strict=True):
        for method, by_word in zip(METHODS, by_method, strict=True):
            counts.setdefault(condition, {}).setdefault(method, []).extend(by_word)
