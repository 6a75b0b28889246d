"""The checks on a corpus: every recording is opened once, and the splits are compared with each other."""

import hashlib
import logging
import math
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs

from subspace_asr.audio.activity import PHRASE_PAUSE_SECONDS, word_bounds
from subspace_asr.audio.channels import only_talker
from subspace_asr.audio.folders import HEADERLESS_SUFFIXES
from subspace_asr.audio.reading import (
    CHOOSE_A_CHANNEL,
    LONGEST_SECONDS,
    archived_file,
    open_audio,
    open_talkers,
)
from subspace_asr.audio.samples import TELEPHONE_RATE, USUAL_READING, Reading
from subspace_asr.audio.writing import write_blocks
from subspace_asr.base.errors import Faults, InputError, some_of
from subspace_asr.base.files import digest_of, process_scratch
from subspace_asr.base.parallel import attempt, in_processes
from subspace_asr.base.progress import progress
from subspace_asr.data.loading import load_audio
from subspace_asr.data.utterances import Utterance, word_counts

MOST_WORD_SECONDS = 30_000  # words × seconds of a training utterance, which bounds the time to align it

log = logging.getLogger(__name__)
_USUAL_WORD_SECONDS, _MOST_WORD_SECONDS = 5.0, 60.0  # of a word or a phrase; and of its recording, pauses included
_SHORTEST_SECONDS = 0.001
_HARMLESS_OVERSHOOT_SECONDS = 0.5  # as in Kaldi's extract-segments


def check_splits(splits: Mapping[str, Sequence[Utterance]], faults: Faults) -> None:
    """Note audio that is in two splits, and warn of words that training lacks."""
    for (name, first), (other_name, second) in combinations(splits.items(), 2):
        for one, other in shared_audio(first, second):
            cause = f"this {other_name} audio is also in {name}, as {one.place}."
            faults.add(other.place, f"{cause} Remove one, since scores on audio already heard mean nothing.")
    known = word_counts(splits.get("train", ())).keys()
    for name, utterances in splits.items():
        if known and (unknown := sorted(word_counts(utterances).keys() - known)):
            log.warning("Training lacks these words of %s, which will count as errors: %s", name, some_of(unknown))


def shared_audio(first: Sequence[Utterance], second: Sequence[Utterance]) -> Iterator[tuple[Utterance, Utterance]]:
    """For each utterance of `second` whose samples are also in `first`: one that has them there, and itself.

    Neighbouring segments may share their margins, so only an overlap of over half of the shorter counts.
    """
    by_fingerprint = defaultdict(list)
    for utterance in first:
        by_fingerprint[utterance.fingerprint].append(utterance)
    spans = {key: np.array(list(map(_span, group))).T for key, group in by_fingerprint.items()}
    for other in (utterance for utterance in second if utterance.fingerprint in spans):
        (starts, ends), (start, end) = spans[other.fingerprint], _span(other)
        overlaps = np.minimum(ends, end) - np.maximum(starts, start)
        if len(hits := np.flatnonzero(overlaps > np.minimum(ends - starts, end - start) / 2)):
            yield by_fingerprint[other.fingerprint][hits[0]], other


def _span(utterance: Utterance) -> tuple[float, float]:
    return utterance.segment or (0, utterance.seconds)


class Probe(NamedTuple):
    """What a recording holds."""

    path: Path
    seconds: float
    fingerprint: str  # a copy in another lossless format shares it
    silent: bool


@dataclass
class AudioCheck:
    """Decodes each recording once. One that later stages could not read without options gets a plain file."""

    reading: Reading = USUAL_READING
    scratch: Path | None = None  # for those files; else they last until the process ends
    longest: float = LONGEST_SECONDS  # of an utterance
    skipped: list[str] = field(default_factory=list)  # the faults of those that `skip_bad` left out

    def __call__(self, utterances: Sequence[Utterance], faults: Faults) -> list[Utterance]:
        """The sound utterances by id, with their `seconds` and `fingerprint`."""
        by_recording = defaultdict(list)
        for each in utterances:
            by_recording[each.path, each.command, each.offset, each.channel].append(each)
        groups, checked = list(by_recording.values()), []
        self.scratch = self.scratch or process_scratch()  # before any fork
        found = in_processes(partial(attempt, self._probe), (members[0] for members in groups), len(groups))
        for members, probe in zip(groups, progress(found, "Checking", "recording", len(groups)), strict=True):
            if isinstance(probe, InputError):
                self._refuse(members[0].origin, probe, faults)
                continue
            if probe.silent:
                log.warning("%s holds only zeros. Was the microphone muted?", members[0].path)
            for member in members:
                if isinstance(result := attempt(_with_probe, member, probe), InputError):
                    self._refuse(member.segment_origin, result, faults)
                else:
                    checked.append(result)
        return sorted(checked, key=lambda utterance: utterance.label.id)

    def trainable(self, utterances: Sequence[Utterance], faults: Faults) -> list[Utterance]:
        """Those whose length suits their words."""
        causes = [(each, _why_too_long(each)) for each in utterances]
        for each, cause in causes:
            if cause:
                self._refuse(each.place, f"{cause} Cut it up, for instance with a Kaldi 'segments' file.", faults)
        return [each for each, cause in causes if not cause]

    def _refuse(self, where: str, cause: object, faults: Faults) -> None:
        if self.reading.skip_bad:
            self.skipped.append(f"{where}: {cause}" if where else str(cause))
            log.warning("Skipped %s", self.skipped[-1])
        else:
            faults.add(where, str(cause))
            faults.advice = "To go on without bad recordings, pass --skip-bad, or set skip_bad=true in a recipe."

    def _probe(self, utterance: Utterance) -> Probe:
        reading = structs.replace(self.reading, channel=utterance.channel or self.reading.channel)
        path, longest = utterance.path, LONGEST_SECONDS if utterance.segment else self.longest
        if utterance.command or utterance.offset is not None or reading.channel or _is_headerless(path):
            name = digest_of(map(str, (utterance.command, path.absolute(), utterance.offset, reading.channel)))
            plain = Path(self.scratch or "", f"{name}.wav")
            plain.parent.mkdir(parents=True, exist_ok=True)
            if utterance.command:
                _run_pipe(utterance, reading, path := plain)
            elif utterance.offset is not None:
                (path := plain).write_bytes(archived_file(utterance.path, utterance.offset))
            if reading.channel or _is_headerless(path):
                with open_audio(path, reading, longest) as (header, blocks):
                    write_blocks(path := plain, blocks, header)
        return probe_of(path, USUAL_READING, longest)


def _is_headerless(path: Path) -> bool:
    return path.suffix.lower() in HEADERLESS_SUFFIXES


def probe_of(path: Path, reading: Reading, longest: float = LONGEST_SECONDS) -> Probe:
    """Decode a file of one talker."""
    digest, frames, silent = hashlib.sha256(), 0, True
    with open_talkers(path, reading, longest) as (channels, (header, blocks)):
        only_talker(dict.fromkeys(channels), CHOOSE_A_CHANNEL, path)
        for block in blocks:
            digest.update(block.tobytes())
            frames, silent = frames + len(block), silent and not block.any()
    return Probe(path, frames / header.rate, digest.hexdigest(), silent)


def _with_probe(utterance: Utterance, probe: Probe) -> Utterance:
    segment = _clamped(utterance, probe.seconds)
    seconds = segment[1] - segment[0] if segment else probe.seconds
    origins = (
        utterance.origin or (str(utterance.path) if probe.path != utterance.path else ""),
        utterance.segment_origin,
    )
    return Utterance(utterance.label, probe.path, segment, "", None, None, *origins, seconds, probe.fingerprint)


def _clamped(utterance: Utterance, seconds: float) -> tuple[float, float] | None:
    if not utterance.segment:
        return None
    start, end = utterance.segment
    if min(end, seconds) - start < _SHORTEST_SECONDS or 100 * seconds < end < math.inf:
        raise InputError(
            f"{start:g} to {end:g} s lies outside a recording of {seconds:g} s. Give the times in seconds."
        )
    if seconds + _HARMLESS_OVERSHOOT_SECONDS < end < math.inf:
        log.warning("%s: it ends at %g s, but its recording at %g s. Check the times.", utterance.place, end, seconds)
    return start, min(end, seconds)


def _why_too_long(utterance: Utterance) -> str:
    words, seconds = len(utterance.label.words), utterance.seconds
    if words * seconds > MOST_WORD_SECONDS:
        return (
            f"{words} words in {seconds:.0f} s are too much for one training utterance: the limit of "
            f"words × seconds is {MOST_WORD_SECONDS}."
        )
    if words and seconds > _MOST_WORD_SECONDS * words:
        return f"it lasts {seconds:.0f} s, which is too long for its {words} word(s)."
    if words == 1 and seconds > _USUAL_WORD_SECONDS:
        [(_, samples)] = load_audio([utterance], TELEPHONE_RATE)
        speech = samples[word_bounds(samples, TELEPHONE_RATE, PHRASE_PAUSE_SECONDS)]
        if (spoken := len(speech) / TELEPHONE_RATE) > _USUAL_WORD_SECONDS:
            return f"its speech goes on for {spoken:.0f} s, which is too long for one word."
    return ""


def _run_pipe(utterance: Utterance, reading: Reading, path: Path) -> None:
    if not reading.allow_pipes:
        raise InputError(
            f"the audio of '{utterance.label.id}' comes from a command, which was not run. "
            "If you trust the file, pass --allow-pipes, or set allow_pipes=true in a recipe."
        )
    with path.open("wb") as file:
        shell = ["bash", "-o", "pipefail", "-c", utterance.command]
        done = subprocess.run(shell, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.PIPE, check=False)
    if done.returncode or not path.stat().st_size:
        said = " ".join(done.stderr.decode(errors="replace").split())[-300:] or "no output"
        raise InputError(
            f"the command for '{utterance.label.id}' failed with exit code {done.returncode} ({said}). "
            "Correct it, so that it writes a WAV file to standard output."
        )
