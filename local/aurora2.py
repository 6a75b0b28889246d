"""Aurora2, for holders of its licence. It is already mixed, so this script makes the four sets itself."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from subspace_asr.audio.folders import audio_files
from subspace_asr.audio.reading import read_mono
from subspace_asr.audio.samples import TELEPHONE_RATE
from subspace_asr.base.errors import Faults, InputError
from subspace_asr.base.parallel import attempt, in_processes
from subspace_asr.base.seeding import random_for
from subspace_asr.data.archives import write_audio_dir
from subspace_asr.data.corpus import DIGITS, CorpusSettings, first_speakers, write_provenance
from subspace_asr.data.data_dir import read_data_dir, write_data_dir
from subspace_asr.data.utterances import Label, Utterance
from subspace_asr.data.validation import check_splits, probe_of
from subspace_asr.simulation.conditions import TEST_SNRS, TRAINING_SNRS, Condition, Copy, write_copies

NOISES = {
    "A": ("subway", "babble", "car", "exhibition"),
    "B": ("restaurant", "street", "airport", "station"),
    "C": ("subway", "street"),
}
WORDS = dict(zip("Z123456789O", (*DIGITS, "oh"), strict=True))
FILE_NAME = re.compile(r"([A-Z]+)_([1-9ZO]+)([A-Z])(?:\.08)?(?:\.[A-Z]+)?")  # in upper case
FOLDER = re.compile(r"(?:train(?:/multi)?|test(?P<set>[abc]))/(?:clean(?P<k>[1-4])|n(?P<n>[1-4])_snr(?P<snr>-?\d+))")
CLEAN_TRAINING = Condition("A", "none", "clean")
FULL_SIZES = {"train_clean": 8440, "train_multi": 8440, "test_mixed": 70070}
DEV_SHARE = 0.1  # of the training speakers
MOST_FAULTS = 200  # a byte-swapped copy has one in each of 86,950 files

log = logging.getLogger("subspace_asr.aurora2")


def run(settings: CorpusSettings, out: Path) -> None:
    """Write under `out` the four sets with their `utt2condition`, and their clean speech as train, dev and test."""
    if not settings.corpus:
        raise InputError("Aurora2 is licensed, and cannot be downloaded: --config recipe=aurora2 corpus=DIR")
    with Faults() as faults:
        sets, copies = _find(Path(settings.corpus), faults)
        sets = {name: _checked(first_speakers(sets[name], settings.speakers), settings, faults) for name in FULL_SIZES}
        check_splits({"train": sets["train_clean"] + sets["train_multi"], "test": sets["test_mixed"]}, faults)
    files = [utterance.path for utterances in sets.values() for utterance in utterances]
    description = f"Aurora2 (Hirsch and Pearce), with its own sets.{_gaps(sets, copies)}"
    for name, utterances in sets.items():
        audio = ((utterance.label, read_mono(utterance.path, TELEPHONE_RATE, settings)) for utterance in utterances)
        write_audio_dir(out / "audio" / name, audio, TELEPHONE_RATE)
        sets[name] = read_data_dir(out / "audio" / name)

    speakers = sorted(
        {u.label.speaker for u in sets["train_multi"]}, key=lambda s: random_for(settings.seed, s).random()
    )
    dev_speakers = set(speakers[: max(1, round(DEV_SHARE * len(speakers)))])
    sets["dev_mixed"] = [utterance for utterance in sets["train_multi"] if utterance.label.speaker in dev_speakers]
    dev = [utterance for utterance in sets["train_clean"] if utterance.label.speaker in dev_speakers]
    description += f" The dev split is {len(dev_speakers)} of the {len(speakers)} training speakers, "
    description += "whom training also uses." if settings.train_on_dev else "whom training leaves out."
    for name in () if settings.train_on_dev else ("train_clean", "train_multi"):
        sets[name] = [utterance for utterance in sets[name] if utterance.label.speaker not in dev_speakers]
        if not sets[name]:
            raise InputError("No training speaker is left beside dev's. Use more speakers, or set train_on_dev=true.")

    for name, utterances in sets.items():
        write_data_dir(out / name, utterances)
        write_copies(out / name, {utterance.label.id: copies[utterance.label.id] for utterance in utterances})
    for split, utterances in {"train": sets["train_clean"], "dev": dev, "test": sets["test_mixed"]}.items():
        write_data_dir(out / split, _clean_sources(utterances, copies))
    write_provenance(out, description, files, synthetic=False)


def _find(corpus: Path, faults: Faults) -> tuple[dict[str, list[Utterance]], dict[str, Copy]]:
    """The utterances of each set, and the condition of each id. Names repeat across folders, so ids hold both."""
    found: dict[str, dict[str, Utterance]] = defaultdict(dict)
    copies = {}
    for path in audio_files(corpus):
        if not (place := _place_of(path.parent)):
            continue
        if not (match := FILE_NAME.fullmatch(path.name.upper())):
            faults.add(path, "it is not named like FAK_3Z82A.08, so its words are unknown. Rename or remove it.")
            continue
        (name, condition), (speaker, digits, take) = place, match.groups()
        source = f"{speaker}-{digits}{take}"
        label = Label("-".join(map(str, (source, *condition))), speaker, tuple(WORDS[digit] for digit in digits))
        found[name].setdefault(label.id, Utterance(label, path))  # X.08 and X.08.wav are one recording
        copies[label.id] = Copy(source, condition)
    for name, folders in zip(FULL_SIZES, ("train/clean", "train/multi/N1_SNR20", "testa/N1_SNR20"), strict=True):
        if not found[name]:
            faults.add(corpus, f"it has no recordings in folders such as {folders}. Name Aurora2's speechdata folder.")
    return {name: list(utterances.values()) for name, utterances in found.items()}, copies


def _place_of(folder: Path) -> tuple[str, Condition] | None:
    """The set and the condition of a folder of the corpus."""
    for depth in 2, 3:
        name = "/".join(folder.parts[-depth:]).lower()
        if name == "train/clean":
            return "train_clean", CLEAN_TRAINING
        if match := FOLDER.fullmatch(name):
            letter, number = (match["set"] or "a").upper(), int(match["k"] or match["n"])
            if number <= len(NOISES[letter]):
                condition = Condition(letter, NOISES[letter][number - 1], int(match["snr"]) if match["n"] else "clean")
                return "test_mixed" if match["set"] else "train_multi", condition
    return None


def _checked(utterances: list[Utterance], settings: CorpusSettings, faults: Faults) -> list[Utterance]:
    found, checked = in_processes(lambda each: attempt(probe_of, each.path, settings), utterances, len(utterances)), []
    for utterance, probe in zip(utterances, found, strict=True):
        if len(faults) >= MOST_FAULTS:
            faults.add(settings.corpus, f"the check stopped after {MOST_FAULTS} faults. Mend these, and run again.")
            break
        if isinstance(probe, InputError) and settings.skip_bad:
            log.warning("Skipped %s", probe)
        elif isinstance(probe, InputError):
            faults.add("", str(probe))
        else:
            checked.append(replace(utterance, seconds=probe.seconds, fingerprint=probe.fingerprint))
    return checked


def _gaps(sets: dict[str, list[Utterance]], copies: dict[str, Copy]) -> str:
    """A sentence on what this copy lacks, since its results then cannot stand beside published ones."""
    if all(len(sets[name]) == size for name, size in FULL_SIZES.items()):
        return ""
    conditions = len({(name, copies[u.label.id].condition) for name in FULL_SIZES for u in sets[name]})
    expected = 1 + len(NOISES["A"]) * len(TRAINING_SNRS) + sum(map(len, NOISES.values())) * len(TEST_SNRS)
    sizes = ", ".join(f"{len(sets[name])} of {size} files in {name}" for name, size in FULL_SIZES.items())
    log.warning("%s", gaps := f"This is not the whole corpus: {conditions} of {expected} folders, {sizes}.")
    return f" {gaps}"


def _clean_sources(utterances: Iterable[Utterance], copies: dict[str, Copy]) -> list[Utterance]:
    """Each source utterance once, from set A's clean copy where there is one."""
    sources: dict[str, Utterance] = {}
    for utterance in utterances:
        source, condition = copies[utterance.label.id]
        if condition.snr == "clean":
            sources.setdefault(source, replace(utterance, label=replace(utterance.label, id=source)))
    return list(sources.values())
