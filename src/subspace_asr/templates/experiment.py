"""The experiment of Tan, Rao and Sagar: one template a word, and the speaker's other takes in noise."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from subspace_asr.base.parallel import in_parallel, in_processes
from subspace_asr.base.seeding import random_for
from subspace_asr.data.utterances import NO_SPEAKER, Utterance
from subspace_asr.simulation.transforms import Noise, Signal, add_noise
from subspace_asr.templates.frames import RATE, normalised
from subspace_asr.templates.matching import Matcher
from subspace_asr.templates.measures import analyse
from subspace_asr.templates.settings import METHODS, ClassifierSettings, SubspaceSettings
from subspace_asr.templates.subspaces import prototype_of

Takes = dict[str, list[Utterance]]  # one speaker's, by word
Clips = Mapping[str, np.ndarray]  # by id, at `RATE`


def eligible_speakers(splits: Mapping[str, Sequence[Utterance]], scored: str, most_takes: int) -> dict[str, Takes]:
    """The speakers with at least two single-word takes of every word. Those of the scored split come first.

    Templates need no training, so takes of the train split fill up those of the scored one: the first go to test
    and the next to dev, and the two never share a take.
    """
    words = sorted({word for split in splits.values() for utterance in split for word in utterance.label.words})
    found: dict[tuple[str, str, str], list[Utterance]] = defaultdict(list)
    for name, split in splits.items():
        for utterance in sorted(split, key=lambda utterance: utterance.label.id):
            if len(utterance.label.words) == 1 and utterance.label.speaker != NO_SPEAKER:
                found[name, utterance.label.speaker, utterance.label.words[0]].append(utterance)

    def takes_of(speaker: str, word: str) -> list[Utterance]:
        own, test, train = (found.get((name, speaker, word), []) for name in (scored, "test", "train"))
        return [*own, *train[0 if scored == "test" else max(0, most_takes - len(test)) :]][:most_takes]

    speakers = [speaker for name in (scored, "train") for speaker in sorted({s for n, s, _ in found if n == name})]
    takes = {speaker: {word: takes_of(speaker, word) for word in words} for speaker in speakers if len(words) > 1}
    return {speaker: own for speaker, own in takes.items() if min(map(len, own.values())) >= 2}


def draw_templates(takes: Takes, draws: int, seed: int) -> list[list[Utterance]]:
    """For each draw, one take of each word. No take is drawn twice, which may leave fewer draws."""
    orders = [sorted(own, key=lambda take: random_for(seed, "draw", take.label.id).random()) for own in takes.values()]
    return [list(draw) for draw in zip(*orders, strict=False)][:draws]


class Speaker:
    """One speaker's takes, with the templates of all draws. A clip is analysed once for those."""

    def __init__(self, takes: Takes, clips: Clips, settings: ClassifierSettings, seed: int) -> None:
        self._clips, self._snr, self._seed = clips, settings.noise_snr, seed
        self._draws = np.array(
            [[take.label.id for take in draw] for draw in draw_templates(takes, settings.draws, seed)]
        )
        self._matcher = Matcher([clips[key] for key in self._draws.flat], METHODS, settings.subspace)
        self._takes = [(word, take.label.id) for word, own in enumerate(takes.values()) for take in own]
        self.draws = len(self._draws)
        self.trials = [self.draws * (len(own) - 1) for own in takes.values()]  # of each word, in one condition

    def correct(self, white_snrs: Sequence[str], noises: Mapping[str, Noise]) -> np.ndarray:
        """(conditions, methods, words): the correct trials in white noise at each SNR, then in each of `noises`."""
        counts = np.zeros((len(white_snrs) + len(noises), len(METHODS), len(self.trials)), int)
        found = in_processes(partial(self._hits_by_condition, white_snrs, noises), self._takes, len(self._takes))
        for (word, _), hits in zip(self._takes, found, strict=True):
            counts[:, :, word] += hits
        return counts

    def _hits_by_condition(
        self, white_snrs: Sequence[str], noises: Mapping[str, Noise], take: tuple[int, str]
    ) -> list[np.ndarray]:
        key, seed = take[1], self._seed
        speech = Signal(self._clips[key], RATE)
        white = [in_white_noise(self._clips[key], snr, seed, key) for snr in white_snrs]
        mixed = [add_noise(n, self._snr)(speech, random_for(seed, name, key)).samples for name, n in noises.items()]
        return [self._hits(*take, x, white=True) for x in white] + [self._hits(*take, x, white=False) for x in mixed]

    def _hits(self, word: int, key: str, samples: np.ndarray, *, white: bool) -> np.ndarray:
        """(methods,): the draws in which the clip is no template and gets its word."""
        distances = np.reshape(list(self._matcher(samples, white=white).values()), (len(METHODS), *self._draws.shape))
        return np.sum((distances.argmin(axis=2) == word) & (self._draws[:, word] != key), axis=1)


def in_white_noise(samples: np.ndarray, snr: str, seed: int, key: str) -> np.ndarray:
    """At `snr` dB, or "clean", against the clip's mean power. All SNRs of a clip share one noise."""
    if snr == "clean":
        return samples
    noise = random_for(seed, "white", key).standard_normal(len(samples))
    return samples + noise * np.sqrt(np.mean(np.square(samples)) / np.mean(noise**2)) * 10 ** (-int(snr) / 20)


def agreements_in_noise(clips: Clips, snr: int, settings: SubspaceSettings, seed: int) -> np.ndarray:
    """The `agreements` of all clips with themselves in white noise at `snr` dB."""

    def of_clip(key: str) -> np.ndarray:
        clean = normalised(clips[key])
        return agreements(clean, in_white_noise(clean, str(snr), seed, key), settings)

    return np.concatenate(list(in_parallel(of_clip, clips)))


def agreements(clean: np.ndarray, noisy: np.ndarray, settings: SubspaceSettings) -> np.ndarray:
    """f(ψ, X) = maxᵢ |vᵢ · ψ| / ‖ψ‖ for each active point ψ of the prototype of `clean`, in that frame of `noisy`."""
    prototype = prototype_of(analyse(clean, settings, settings.hop), settings.transition_bound, settings.energy_share)
    cosines = np.abs(analyse(noisy, settings, settings.hop).vectors.mT @ prototype.vectors)
    return np.minimum(cosines.max(axis=1)[prototype.energies > 0], 1)
