"""The network of `english`: what it hears, and in what shares."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from string import ascii_lowercase

import numpy as np
from msgspec import structs

from subspace_asr.audio.samples import TELEPHONE_RATE as RATE
from subspace_asr.base.parallel import in_parallel
from subspace_asr.base.seeding import random_for
from subspace_asr.data.corpus import DIGITS
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.loading import load_audio
from subspace_asr.data.utterances import Label, word_counts
from subspace_asr.features.mfcc import Mfcc
from subspace_asr.hmm.model import GmmHmm
from subspace_asr.neural.adaptation import embedded, means_of
from subspace_asr.neural.embedding import PROTOTYPE_BLOCKS
from subspace_asr.neural.material import Material, Source, Surroundings, Word
from subspace_asr.neural.model import NeuralHmm, outputs_of
from subspace_asr.neural.network import first_blocks
from subspace_asr.neural.targets import aligned_words, outputs_for
from subspace_asr.neural.training import train_network
from subspace_asr.recognition.model_file import Model, write_hmms
from subspace_asr.recognition.recognizer import Recognizer
from subspace_asr.recognition.systems import System
from subspace_asr.search.decoder import Decoder
from subspace_asr.search.dictionary import VOWELS, Dictionary, Phones
from subspace_asr.search.grammar import transcript
from subspace_asr.search.inventory import Inventory
from subspace_asr.search.spelling import Tying
from subspace_asr.search.topology import FIRST_UNIT
from subspace_asr.simulation.noises import noises_of_sets
from subspace_asr.simulation.sounds import excerpt, generated_sound

WORDS = (*DIGITS, "oh")
CROWD = "speech_commands/train", "extra/other_words/train"
CORPORA = "extra/librispeech/train", "an4/train", *CROWD, "synthetic"
FIRST_SHARE, WORST_SHARE = 0.25, 0.015  # of the steps, before aligning again; of the crowd's words
TEE, PROTOTYPE_STEPS = 0.2, 50
SOUNDS, BLENDS, CLEAR_PHONE_SECONDS = 3000, 12_000, 0.14
# Features come at twice the usual rate and rows take every other frame or so. Slow speech then repeats no frame.
OVERSAMPLING = 2
# A rough sound for each letter, for the names that CMUdict lacks. Those words are aligned, and then left out.
LETTER_PHONES = "AE B K D EH F G HH IH JH K L M N AA P K R S T AH V W S IY Z"
LETTERS = dict(zip(ascii_lowercase, LETTER_PHONES.split(), strict=True))


def run(data: Path, aligner: Path, system: System, seed: int, out: Path) -> None:
    """Write the bare network. `data` holds the prepared corpora and noises."""
    inventory, words = aligned(data, Model.load(aligner), system)
    first = trained(data, inventory, words, system, seed, FIRST_SHARE)
    words = realigned(words, first, system)
    models = trained(data, inventory, words, system, seed + 1, 1 - FIRST_SHARE, first)
    write_hmms(out, finished(data, models, words, system, seed + 2))


def finished(data: Path, models: NeuralHmm, words: Mapping[str, list[Word]], system: System, seed: int) -> NeuralHmm:
    """With tees for fast speech, and with the prototypes that `train` needs to start from it."""
    assert system.network
    material = material_of(data, sources_of(words, models, unheard_in(data), seed), system, seed)
    body = first_blocks(models.weights, PROTOTYPE_BLOCKS)
    prototypes = means_of(*embedded(body, material.row, PROTOTYPE_STEPS, system.network.stride), outputs_of(models))
    return replace(models, topology=models.topology.with_tees(TEE), prototypes=prototypes)


def trained(
    data: Path,
    inventory: Inventory,
    words: Mapping[str, list[Word]],
    system: System,
    seed: int,
    share: float,
    start: NeuralHmm | None = None,
) -> NeuralHmm:
    """One round of training, for a `share` of the steps."""
    assert system.network
    budget = structs.replace(system.network, steps=math.ceil(share * system.network.steps))
    material = material_of(data, sources_of(words, inventory, unheard_in(data), seed), system, seed)
    weights, _ = train_network(
        material.row, outputs_of(inventory), budget, seed, material.identity, start.weights if start else None
    )
    return NeuralHmm(inventory.lexicon, inventory.topology, weights, spelling=inventory.spelling)


def realigned(words: Mapping[str, list[Word]], models: NeuralHmm, system: System) -> dict[str, list[Word]]:
    """The crowd's single words, aligned by a network. The Gaussians take the noise beside one in 15 for part of it.

    Those that fit worst are dropped, since some hold another word or none.
    """
    recognizer, result = Recognizer(RATE, system, models), dict(words)

    def with_fit(word: Word) -> tuple[float, Word]:
        utterance, _ = recognizer.pipeline.prepare_utterance(word.samples)
        units = [output - 1 + FIRST_UNIT for output in word.outputs]
        decoding = Decoder(models.topology, {"word": [units]}, transcript(["word"])).decode(utterance)
        if not decoding.words:
            return -np.inf, word
        (_, start, stop), scores = decoding.words[0], np.concatenate(list(utterance.chunks()))
        nodes = decoding.path.nodes[start:stop]
        shortfalls = scores[range(len(scores)), decoding.states] - scores.max(axis=1)
        frames = start + np.searchsorted(nodes - nodes[0], np.arange(len(units) + 1))
        bounds = np.array([round(recognizer.pipeline.get_frame_time(frame, utterance) * RATE) for frame in frames])
        return shortfalls[start:stop].mean(), word._replace(bounds=bounds.clip(0, len(word.samples) - 1))

    for name in CROWD:
        fits = sorted(in_parallel(with_fit, words[name]), key=lambda pair: pair[0])
        result[name] = [word for _, word in fits[round(WORST_SHARE * len(fits)) :]]
    return result


def aligned(data: Path, aligner: Model, system: System) -> tuple[Inventory, dict[str, list[Word]]]:
    """The network's units with the vocabulary WORDS, and the words of each corpus."""
    gmm, corpora = aligner.models, {name: read_data_dir(data / name) for name in CORPORA}
    assert isinstance(gmm, GmmHmm) and gmm.spelling and system.network
    said = sorted({word for utterances in corpora.values() for word in word_counts(utterances)} | set(WORDS))
    known = Dictionary().found(said)
    guessed = {word: [tuple(LETTERS[x] for x in word if x in LETTERS)] for word in said if word not in known}
    spelling = replace(gmm.spelling, dictionary=Dictionary({**known, **guessed}))
    utterances = [
        (Label(label.id, f"{name} {label.speaker}", label.words), samples)
        for name, own in corpora.items()
        for label, samples in load_audio(own, RATE)
    ]
    features = Mfcc(RATE, aligner.system.features), aligner.system.features
    gmm = replace(gmm, lexicon=spelling.lexicon(said), spelling=spelling)
    inventory, words = aligned_words(utterances, RATE, gmm, features, system.network)
    by_corpus, sure = defaultdict(list), {phones for own in known.values() for phones in own}
    for word in only(sure, words):
        by_corpus[word.speaker.split()[0]].append(word)
    assert inventory.spelling
    spelling = replace(inventory.spelling, dictionary=Dictionary({word: known[word] for word in WORDS}))
    return Inventory(spelling.lexicon(WORDS), inventory.topology, spelling=spelling), by_corpus


def sources_of(words: Mapping[str, list[Word]], inventory: Inventory, unheard: set[Phones], seed: int) -> list[Source]:
    """Read speech is mostly slowed down, and single words are hurried."""
    assert inventory.spelling
    read, connected, digits, others, synthetic = (words[name] for name in CORPORA)
    random = random_for(seed, "sources")
    blended = blends([*digits, *others, *others], inventory.spelling.tying, random)
    new_words = [word for word in blended if word.phones not in unheard]
    numbers = {phones for own in inventory.spelling.dictionary.entries.values() for phones in own}
    return [
        Source(read, 0.25, (0.7, 1.1), fluency=0.85, interruptions=0.03),
        Source(balanced(read, random), 0.12, (0.55, 0.95), pauses=0.5, interruptions=0.03),
        Source(connected, 0.1, (0.85, 1.45), fluency=0.7, interruptions=0.03),
        Source([*digits, *others * 3], 0.15, (0.85, 1.5), interruptions=0.03),
        Source(new_words, 0.1, (0.85, 1.4), interruptions=0.03),
        Source(synthetic, 0.05, (0.8, 1.3), fluency=0.9, interruptions=0.03),
        Source(balanced(synthetic, random), 0.09, (0.8, 1.3), interruptions=0.03),
        Source([*digits, *others, *connected, *synthetic], 0.06, interruptions=0.85),
        Source(digits, 0.06, (1.3, 2.1), pauses=0.03, overlap=0.1),
        Source(only(numbers, [*connected, *synthetic]), 0.06, (0.95, 1.6), fluency=0.8, pauses=0.03, overlap=0.04),
    ]


def balanced(words: Sequence[Word], random: np.random.Generator) -> list[Word]:
    """A draw of single words that favours rare phones, and slow words over mumbled ones."""
    counts = Counter(phone for word in words for phone in word.phones)
    rarities = np.array([np.mean([counts[phone] ** -0.8 for phone in word.phones]) for word in words])
    seconds = np.array([np.ptp(word.bounds) / len(word.phones) for word in words]) / RATE  # of a phone
    weights = rarities * np.minimum(seconds, CLEAR_PHONE_SECONDS) ** 2
    return [
        words[n]._replace(follows=False) for n in random.choice(len(words), 2 * len(words), p=weights / weights.sum())
    ]


def only(pronunciations: Container[Phones], words: Sequence[Word]) -> list[Word]:
    """The words that have one of those."""
    return [
        word._replace(follows=word.follows and before.phones in pronunciations)
        for before, word in pairwise([words[0], *words])
        if word.phones in pronunciations
    ]


def blends(words: Sequence[Word], tying: Tying, random: np.random.Generator) -> Iterator[Word]:
    """The start of one word with the end of another by the same speaker, such as "sun" from "six" and "one".

    Without them, the network learns that a single word in a real room is a digit.
    """
    by_speaker, states = defaultdict(list), tying.roots.shape[1]
    for word in words:
        by_speaker[word.speaker].append(word)
    for number in random.integers(len(words), size=BLENDS):
        first, own = words[number], by_speaker[words[number].speaker]
        second = own[random.integers(len(own))]
        cuts = [
            (i, j)
            for i in range(len(first.phones) + 1)
            for j in range(len(second.phones) + 1)
            if _is_a_word(first.phones[:i], second.phones[j:])
            and first.phones[:i] + second.phones[j:] not in (first.phones, second.phones)
        ]
        if cuts:
            i, j = cuts[random.integers(len(cuts))]
            stop, start = first.bounds[i * states], second.bounds[j * states]
            phones = first.phones[:i] + second.phones[j:]
            samples = _cross_faded(first.samples, stop, second.samples, start)
            bounds = np.r_[first.bounds[: i * states], second.bounds[j * states :] - start + stop]
            yield Word(samples, bounds, outputs_for(tying.spell(phones)), first.speaker, False, phones)


def _is_a_word(head: Phones, tail: Phones) -> bool:
    """Whether they hold a vowel, and a vowel meets a consonant where they join."""
    alternates = not head or not tail or (head[-1] in VOWELS) != (tail[0] in VOWELS)
    return alternates and len(head + tail) > 1 and not VOWELS.isdisjoint(head + tail)


def _cross_faded(first: np.ndarray, stop: int, second: np.ndarray, start: int) -> np.ndarray:
    """first[:stop], then second[start:], with 10 ms of both."""
    joined = np.concatenate([first[:stop], second[start:]])
    if overlap := min(RATE // 100, stop, start, len(first), len(second)):
        ramp = np.linspace(0, 1, overlap)
        joined[stop - overlap : stop] = (1 - ramp) * first[stop - overlap : stop] + ramp * second[
            start - overlap : start
        ]
    return joined


def unheard_in(data: Path) -> set[Phones]:
    """The pronunciations of the command words, which no blend may have."""
    found = Dictionary().found(word_counts(read_data_dir(data / "extra/commands/dev")))
    return {phones for own in found.values() for phones in own}


def material_of(data: Path, sources: Sequence[Source], system: System, seed: int) -> Material:
    def recordings(name: str) -> list[np.ndarray]:
        folder = data / "extra" / name / "train"
        return [samples for _, samples in load_audio(read_data_dir(folder), RATE)] if folder.is_dir() else []

    noises = [each.stretch.samples for each in noises_of_sets(data / "noise", "A", RATE, "train").values()]
    random, sounds = random_for(seed, "sounds"), [np.trim_zeros(each) for each in recordings("sounds")]
    surroundings = Surroundings(
        [*noises * (len(sounds) // len(noises)), *sounds],
        [response / np.linalg.norm(response) for response in recordings("rooms")],
        [
            *(excerpt(sounds, RATE, random) for _ in range(SOUNDS)),
            *(excerpt(noises, RATE, random) for _ in range(SOUNDS // 10)),
            *(generated_sound(RATE, random) for _ in range(SOUNDS // 2)),
        ],
        speeds=(0.85, 1.28),  # up to the formants of a child
        snrs=(-3, 27),
        variants=1000,
        noisy=0.7,
        reverberant=0.35,
        stepped=0.06,
        gated=0.12,
        trimmed=0.4,
    )
    dense = structs.replace(system.features, hop=system.features.hop / OVERSAMPLING)
    sources = [each._replace(tempos=(OVERSAMPLING * each.tempos[0], OVERSAMPLING * each.tempos[1])) for each in sources]
    return Material(sources, surroundings, RATE, Mfcc(RATE, dense), dense, seed)
