"""What each corpus script in local/ hands to the workflow, and the splits of a corpus that does not give all three."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from subspace_asr.audio.samples import Reading
from subspace_asr.base.errors import Faults, InputError, some_of
from subspace_asr.base.files import digest_of, file_sha256, write_text
from subspace_asr.base.seeding import random_for
from subspace_asr.data.data_dir import is_data_dir, read_data_dir, write_data_dir
from subspace_asr.data.manifest import UNSPLIT
from subspace_asr.data.utterances import NO_SPEAKER, Utterance, by_speaker, word_counts
from subspace_asr.data.validation import AudioCheck, check_splits, shared_audio

SPLITS = "train", "dev", "test"
DIGITS = "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"
_SHARES = {"test": 0.2, "dev": 0.125}  # of what is left for training, so 20% and 10% of the whole
_LEAST_SPEAKERS = {"test": 2, "dev": 3}  # dev does not take one of two training speakers
log = logging.getLogger(__name__)


class CorpusOptions(Reading, frozen=True):
    """The settings of a recipe that concern its corpus."""

    corpus: Annotated[str | None, Meta(description="A local copy of the speech, in place of a download.")] = None
    speakers: Annotated[int | None, Meta(description="Use only so many speakers of each split, for a trial.")] = None
    clips: Annotated[
        Literal["all", "listed"], Meta(description="For speech_commands: every digit clip, or those of clips.txt.")
    ] = "all"
    train_on_dev: Annotated[
        bool,
        Meta(description="For aurora2 and an4: train on dev too. They do by default, unless the run uses dev."),
    ] = False
    large_vocabulary: Annotated[
        bool | None,
        Meta(description="For custom: allow over 1,000 words. Unset, it is on if every system is of phones."),
    ] = None
    seed: Annotated[int, Meta(description="Decides every random draw in the data.")] = 0


class CorpusSettings(CorpusOptions, frozen=True):
    """What a corpus script gets: the options, and what follows from the rest of the recipe."""

    needs_dev: bool = True  # if false, a corpus without a dev split keeps all its training speech


class Provenance(msgspec.Struct, frozen=True):
    """What the results say about their speech or noise."""

    description: str
    sha256: str  # of the audio files' contents
    synthetic: bool = False
    transcripts: str = ""  # the digest of the words, the speaker and the given split of each recording


def content_digest(paths: Sequence[Path]) -> str:
    """What `sha256sum * | sha256sum` prints for these files under `LC_ALL=C`."""
    sums = [(path.name, file_sha256(path)) for path in set(paths)]
    listing = "".join(f"{digest}  {name}\n" for name, digest in sorted(sums))
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


def hash_transcripts(splits: Mapping[str, Sequence[Utterance]]) -> str:
    """Return a digest of which audio has which words and speaker in which split, whatever its path."""
    rows = (
        (split, utterance.fingerprint, utterance.segment, utterance.label.speaker, utterance.label.words)
        for split, utterances in splits.items()
        for utterance in utterances
    )
    return digest_of(sorted(map(ascii, rows)))


def write_provenance(
    folder: Path, description: str, files: Sequence[Path], *, synthetic: bool, transcripts: str = ""
) -> None:
    """Write `provenance.json`."""
    provenance = Provenance(description, content_digest(files), synthetic, transcripts)
    write_text(folder / "provenance.json", msgspec.json.encode(provenance).decode())


def read_provenance(folder: Path) -> Provenance:
    """Read `provenance.json`."""
    return msgspec.json.decode((folder / "provenance.json").read_bytes(), type=Provenance)


def write_corpus(
    folder: Path,
    splits: Mapping[str, Sequence[Utterance]],
    settings: CorpusSettings,
    description: str,
    *,
    synthetic: bool = False,
    drop_repeats: bool = False,
    skipped: Sequence[str] = (),
    given_splits: Mapping[str, Sequence[Utterance]] | None = None,
) -> None:
    """Validate the splits, then write a data directory for each, and where the speech came from.

    Audio that is in two splits is a fault. `drop_repeats` is for a public corpus, which the user cannot mend: the
    audio then stays only in the split that is scored last. `skipped` are the faults of what was left out already.
    `given_splits` are the corpus's own, if `splits` were drawn from them with the seed.
    """
    names = [split for split in SPLITS if split != "dev" or settings.needs_dev or split in splits]
    kept = {split: first_speakers(splits.get(split, ()), settings.speakers) for split in names}
    if empty := [split for split in names if not word_counts(kept[split])]:
        raise InputError(
            f"{settings.corpus or 'The corpus'} has no {empty[0]} recordings of words. Pass a complete copy."
        )
    check = AudioCheck(settings, folder / "audio", skipped=list(skipped))
    with Faults() as faults:
        for split, utterances in kept.items():
            if not utterances[0].fingerprint:
                kept[split] = check(utterances, faults)
        if drop_repeats and (dropped := _drop_repeats(kept)):
            description += f" {len(dropped)} clips that repeat one of another split were left out."
            log.warning("Left out clips that repeat one of another split: %s", some_of(dropped))
        check_splits(kept, faults)
    if check.skipped:
        write_text(folder / "skipped.txt", "".join(f"{fault}\n" for fault in check.skipped))
        description += f" {len(check.skipped)} bad recordings were skipped; data/corpus/skipped.txt lists them."
    for split, utterances in kept.items():
        write_data_dir(folder / split, utterances)
    files = [utterance.path for utterances in kept.values() for utterance in utterances]
    write_provenance(
        folder, description, files, synthetic=synthetic, transcripts=hash_transcripts(given_splits or kept)
    )


def read_corpus(folder: Path) -> dict[str, list[Utterance]]:
    """The utterances of each split that `folder` has."""
    return {split: read_data_dir(folder / split) for split in SPLITS if is_data_dir(folder / split)}


def first_speakers(utterances: Sequence[Utterance], count: int | None) -> list[Utterance]:
    """The utterances of the first `count` speakers by name, or of all."""
    speakers = set(sorted({utterance.label.speaker for utterance in utterances})[:count])
    return [utterance for utterance in utterances if utterance.label.speaker in speakers]


def _drop_repeats(splits: dict[str, list[Utterance]]) -> list[str]:
    dropped = []
    for split, later in ("train", splits["dev"] + splits["test"]), ("dev", splits["test"]):
        repeats = {utterance.label.id for _, utterance in shared_audio(later, splits[split])}
        splits[split] = [utterance for utterance in splits[split] if utterance.label.id not in repeats]
        dropped += sorted(repeats)
    return dropped


def completed(
    given: Mapping[str, Sequence[Utterance]], seed: int, *, needs_dev: bool = True
) -> tuple[dict[str, list[Utterance]], str]:
    """Return the splits, and sentences that say how they came about.

    A missing test split is held out from training, and so is a missing dev split if `needs_dev` is set.
    """
    splits = {"train" if name == UNSPLIT else name: list(utterances) for name, utterances in given.items()}
    if "train" not in splits:
        raise InputError(f"The corpus has no training split, only {' and '.join(splits)}. Add one.")
    account = [] if UNSPLIT in given else [f"The corpus gives the splits {' and '.join(splits)}."]
    for name in (name for name in _SHARES if name not in splits and (needs_dev or name != "dev")):
        pool = splits["train"]
        of_speakers = _speakers_to_hold_out(pool, name, seed)
        if not (held := of_speakers or _recordings_to_hold_out(pool, name, seed)):
            raise InputError(f"Too few recordings to hold out a {name} split. Record each word at least 3 times.")
        ids = {utterance.label.id for utterance in held}
        splits[name], splits["train"] = held, [utterance for utterance in pool if utterance.label.id not in ids]
        speakers = len(_named_speakers(pool))
        account.append(
            f"The {name} split is {len({u.label.speaker for u in held})} of {speakers} speakers, drawn with the seed."
            if of_speakers
            else f"The {name} split is {len(held)} of {len(pool)} recordings, drawn with the seed. Too few speakers "
            "are named to hold any out, so its voices are also in training."
        )
    return splits, " ".join([*account, *_overlaps(splits)])


def _named_speakers(utterances: Sequence[Utterance]) -> set[str]:
    return {utterance.label.speaker for utterance in utterances} - {NO_SPEAKER}


def _overlaps(splits: Mapping[str, Sequence[Utterance]]) -> Iterator[str]:
    """What keeps the scored voices from being new ones."""
    for name in "dev", "test":
        speakers = _named_speakers(splits.get(name, ()))
        if heard := speakers & _named_speakers(splits["train"]):
            yield f"Of the {len(speakers)} speakers of the {name} split, {len(heard)} are also in training."
    if unnamed := sum(each.label.speaker == NO_SPEAKER for each in chain(*splits.values())):
        yield f"{unnamed} recordings name no speaker, so the scored voices may be in training too."


def with_distinct_ids(splits: Mapping[str, Sequence[Utterance]]) -> list[Utterance]:
    """All utterances. If two splits share an id, each id starts with its split, as for `score`."""
    everything = list(chain(*splits.values()))
    if len({each.label.id for each in everything}) == len(everything):
        return everything
    return [replace(u, label=replace(u.label, id=f"{name}/{u.label.id}")) for name, own in splits.items() for u in own]


def with_kaldi_ids(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Each id starts with "<speaker>-". A speaker "jo-ann" beside "jo" becomes "jo_ann", or their ids would mingle."""
    speakers = {utterance.label.speaker for utterance in utterances}
    names, taken = {}, set(speakers)
    for speaker in sorted(speakers):
        name = speaker
        if any(mark <= "-" and speaker[:position] in speakers for position, mark in enumerate(speaker)):
            name = "".join("_" if mark <= "-" and position else mark for position, mark in enumerate(speaker))
            name = _unused(name, taken)
        names[speaker] = name
    ids: set[str] = set()
    renamed = []
    for utterance in utterances:
        speaker = names[utterance.label.speaker]
        key = _unused(f"{speaker}-{utterance.label.id.removeprefix(f'{utterance.label.speaker}-')}", ids)
        renamed.append(replace(utterance, label=replace(utterance.label, id=key, speaker=speaker)))
    return renamed


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _speakers_to_hold_out(pool: Sequence[Utterance], name: str, seed: int) -> list[Utterance]:
    groups = {spoken[0].label.speaker: spoken for spoken in by_speaker(pool)}
    groups.pop(NO_SPEAKER, None)  # they may be anyone, so they stay in training
    return _draw(groups, name, seed) if len(groups) >= _LEAST_SPEAKERS[name] else []


def _recordings_to_hold_out(pool: Sequence[Utterance], name: str, seed: int) -> list[Utterance]:
    """Drawn word by word, if the recordings are single words. Copies of one recording stay together."""
    strata: dict[object, dict[object, list[Utterance]]] = defaultdict(lambda: defaultdict(list))
    for utterance in pool:
        words = utterance.label.words
        strata[words if len(words) == 1 else None][utterance.fingerprint, utterance.segment].append(utterance)
    return [utterance for groups in strata.values() for utterance in _draw(groups, name, seed)]


def _draw(groups: Mapping, name: str, seed: int) -> list[Utterance]:
    """The split's share of the groups, at least one, but never the last that has some word."""
    holders = Counter(word for utterances in groups.values() for word in word_counts(utterances))
    wanted, drawn = max(1, round(_SHARES[name] * len(groups))), []
    for key in sorted(groups, key=lambda key: random_for(seed, name, key).random()):
        words = word_counts(groups[key]).keys()
        if wanted and all(holders[word] > 1 for word in words):
            wanted -= 1
            drawn += groups[key]
            holders.subtract(words)
    return drawn
