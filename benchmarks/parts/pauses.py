"""The classifiers on untrimmed words and on phrases, in noise."""

from collections.abc import Iterator

import numpy as np

from benchmarks.bench import Bench
from benchmarks.inputs import enrolled_speakers
from benchmarks.tables import section
from subspace_asr import Classifier
from subspace_asr.data.loading import load_audio
from subspace_asr.report.document import Table
from subspace_asr.simulation.noises import noises_of_sets
from subspace_asr.simulation.transforms import Signal, add_noise, one_of
from subspace_asr.templates.frames import RATE
from subspace_asr.templates.settings import BEST_METHOD

_METHODS = BEST_METHOD, "matched", "projection2"
_PADDING, _INNER_PAUSE = (0.3, 1.0), (0.1, 0.35)  # seconds
# Whether they are phrases, the SNR of the templates if they are padded too, and that of the clips.
_ROWS = (False, None, 12), (False, None, 4), (False, 20, 12), (False, 8, 12), (True, None, 12), (True, 20, 12)


def tables(bench: Bench) -> Iterator[str]:
    speakers = [
        [[samples for _, samples in load_audio(own, RATE)] for own in takes.values()]
        for takes in enrolled_speakers(bench, "dev")[: max(1, round(10 * bench.scale))]
    ]
    if not speakers:
        yield "Pauses are skipped, since no speaker of this run says each word twice."
        return
    random, rows = np.random.default_rng(0), []
    noises = list(noises_of_sets(bench.data / "noise", "A", RATE, "dev").values())

    def recording(words: list[list[np.ndarray]], word: int, take: int, phrase: bool, snr: int | None) -> np.ndarray:
        samples = words[word][take]
        if phrase:
            first = words[0][take % len(words[0])]
            samples = np.concatenate([first, np.zeros(round(RATE * random.uniform(*_INNER_PAUSE))), samples])
        if snr is None:
            return samples
        padded = Signal(np.pad(samples, (RATE * random.uniform(*_PADDING, 2)).astype(int)), RATE)
        return one_of([add_noise(noise, snr) for noise in noises])(padded, random).samples

    for phrase, template_snr, snr in _ROWS:
        hits = []
        for words in speakers:
            templates = [
                (str(word), recording(words, word, 0, phrase, template_snr), RATE) for word in range(len(words))
            ]
            classifiers = [Classifier.enroll(templates, method) for method in _METHODS]
            for word, take in ((word, take) for word, own in enumerate(words) for take in range(1, len(own))):
                clip = recording(words, word, take, phrase, snr)
                hits.append([each.classify(clip, RATE, reject=False) == str(word) for each in classifiers])
        names = "Phrases" if phrase else "Words", f"padded, {template_snr} dB" if template_snr else "clean", f"{snr} dB"
        rows.append([*names, *(f"{share:.1f}" for share in 100 * np.mean(hits, axis=0))])
    counted = f"""Accuracy in percent over {len(hits)} dev takes, with {_PADDING[0]} to {_PADDING[1]:g} s added on both
        sides, in set A's noises. All phrases have the same first word, then a pause of up to {_INNER_PAUSE[1]} s.
        Rejection is off."""
    yield section("Pauses", counted, Table(["Speech", "Templates", "Clips", *_METHODS], rows))
