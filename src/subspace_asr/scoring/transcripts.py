"""Transcripts for scoring, from Kaldi text, trn, CTM, STM, any output of `transcribe` or `classify`, or DATA."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from subspace_asr.base.errors import Faults, InputError
from subspace_asr.base.outputs import FileNames
from subspace_asr.data.records import is_manifest, json_objects
from subspace_asr.data.sources import list_splits, split_parts
from subspace_asr.data.tables import read_text
from subspace_asr.data.utterances import as_words, one_line

MOST_WORDS = 50_000  # of one utterance; the time to align it grows with their square
Transcripts = dict[str, tuple[str, ...]]
_TIME = r"\d+(?:\.\d*)?"
# A line for each word or stretch, with its start.
_TIMED_FORMS = [
    re.compile(form.replace(" ", r"[ \t]+"))
    for form in (
        rf"(?P<key>[^\t]+)\t(?P<start>\d+\.\d+)\t\d+\.\d+\t(?P<words>[^\t]+)\t(?:{_TIME}|nan)",  # transcribe --times
        rf"(?P<key>\S+) (?P<channel>\w) (?P<start>\d+\.\d+) {_TIME} (?P<words>\S+)(?: {_TIME})?",  # CTM
        rf"(?P<key>\S+) (?P<channel>\w) \S+ (?P<start>{_TIME}) \d+\.\d+(?P<words>(?:\s.*)?)",  # STM
    )
]
_TRN_END = re.compile(r"(?<!\S)\((\S+)(?: -?\d+)?\)$")  # Sphinx adds a score
_SAVED_OUTPUT = re.compile(r'\s*\{"name":|(?:[^\t\n]*\.\w{2,4}(?::\d+|@[\d.]+)*|-)\t')

log = logging.getLogger(__name__)


class _Line(NamedTuple):
    key: str
    words: tuple[str, ...]
    where: str


def read_pair(reference: Path, hypothesis: Path) -> tuple[Transcripts, Transcripts]:
    """Both by the reference's ids. A hypothesis may name its recording by path; one without a reference is a fault.

    Of a reference with splits, only those count that have a hypothesis.
    """
    with Faults() as faults:
        references, names, splits = _references(reference, faults)
        lines = []
        for line in _lines(hypothesis, references):
            if not (
                keys := [line.key]
                if line.key in references
                else names.get(line.key) or names.get(os.path.realpath(line.key))
            ):
                faults.add(line.where, f"'{line.key}' is not in {reference}. Add it there, or remove it here.")
            elif keys[1:]:
                faults.add(line.where, f"'{line.key}' may be {keys[0]} or {keys[1]}. Pass only one split as REF.")
            else:
                lines.append(line._replace(key=keys[0]))
        hypotheses = _by_key(lines, faults)
    if len(set(splits.values())) > 1 and (scored := {splits[key] for key in hypotheses}):
        if left_out := sorted(set(splits.values()) - scored):
            log.warning(
                "No hypothesis is for the %s split of %s, which is not scored.", " or ".join(left_out), reference
            )
        references = {key: words for key, words in references.items() if splits[key] in scored}
    if not any(references.values()):
        raise InputError(f"{reference} holds no words. Pass the reference first, then the hypotheses.")
    for path, transcripts in (reference, references), (hypothesis, hypotheses):
        if key := next((key for key, words in transcripts.items() if len(words) > MOST_WORDS), None):
            raise InputError(
                f"{path}: '{key}' has more words than the limit of {MOST_WORDS:,}. Cut it into utterances."
            )
    return references, hypotheses


def read_hypotheses(path: Path, references: Transcripts) -> Transcripts:
    """Those for the ids of `references`, from a file that may also have others, and may name exported files."""
    with Faults() as faults:
        lines, file_of = _lines(path, references), FileNames(Path(), ".wav")
        exported = {file_of(key).stem: key for key in references}
        keys = {**exported, **{key: key for key in references}}
        named = [line._replace(key=keys.get(line.key) or exported.get(Path(line.key).stem, "")) for line in lines]
        return _by_key([line for line in named if line.key in references], faults)


def _references(path: Path, faults: Faults) -> tuple[Transcripts, dict[str, list[str]], dict[str, str]]:
    """The words of each id, the ids that another name may mean, and the split of each id.

    In a folder of splits, an id starts with its split.
    """
    names = defaultdict(list)
    if not path.is_dir() and (not is_manifest(path) or _SAVED_OUTPUT.match(read_text(path))):
        references = _by_key(_lines(path, {}), faults)
        return references, {os.path.realpath(key): [key] for key in references if "." in key}, {}
    references, splits, apart = {}, {}, split_parts(path, faults)
    for split, utterances in list_splits(path, faults, "words").items():
        for each in utterances:
            key = f"{split}/" * bool(apart) + each.label.id
            references[key], splits[key] = each.label.words, split
            file = one_line(os.path.realpath(str(each.path))) + (f":{each.channel}" if each.channel else "")
            for name in {each.label.id, file, *([f"{file}@{round(each.segment[0], 3)}"] if each.segment else [])}:
                names[name].append(key)
    return references, names, splits


def _lines(path: Path, known: Transcripts) -> list[_Line]:
    """A line for each utterance, whatever the format. `known` ids help to tell trn from Kaldi text."""
    text = read_text(path)
    if re.match(r'\s*\{\s*"', text):
        return [_from_json(*each) for each in json_objects(path, text)]
    lines = [(f"{path}:{n}", line.strip(" ")) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    lines = [(where, line) for where, line in lines if not line.startswith(";;")]
    for form in _TIMED_FORMS:
        if path.suffix.lower() in (".ctm", ".stm"):  # elsewhere, a whole number is more likely a word than a time
            form = re.compile(form.pattern.replace(r"\d+\.\d+", _TIME))
        if all(form.fullmatch(line.strip()) for _, line in lines):
            return _joined([(where, form.fullmatch(line.strip())) for where, line in lines])
    kaldi = [_Line(*_split_at_the_name(line), where) for where, line in lines]
    ends = [_TRN_END.search(line.rstrip()[-1000:]) for _, line in lines]
    if not all(ends):
        said = {word for line in kaldi for word in line.words}
        if (
            kaldi[1:]
            and all(line.key.isalpha() for line in kaldi)
            and 2 * sum(line.key in said for line in kaldi) >= len(kaldi)
        ):
            raise InputError(f"{path}: its lines seem to start with words, not ids. Put each utterance's id first.")
        return kaldi
    trn = [
        _Line(end[1], as_words(line.rstrip()[: -len(end[0])]), where)
        for (where, line), end in zip(lines, ends, strict=True)
        if end
    ]
    return max(trn, kaldi, key=lambda reading: _plausibility([line.key for line in reading], known))


def _plausibility(keys: Sequence[str], known: Transcripts) -> tuple[int, int, int]:
    """Ids are the reference's, differ from each other, and are seldom plain words."""
    return len(known.keys() & keys), len(set(keys)), sum(not key.isalpha() for key in keys)


def _split_at_the_name(line: str) -> tuple[str, tuple[str, ...]]:
    name, tab, words = line.partition("\t")
    if tab and re.search(r"\.\w+(?::\d+|@[\d.]+)*$|/", name):  # only a path may hold spaces
        return name, as_words(words)
    name, *rest = line.split()
    return name, as_words(" ".join(rest))


def _from_json(where: str, value: object) -> _Line:
    match value:
        case {"name": str(name), "text": str(text)} | {"name": str(name), "word": str(text)}:
            return _Line(one_line(name.encode(errors="replace").decode()), as_words(text), where)
        case {"name": str(name), "word": None}:
            return _Line(one_line(name.encode(errors="replace").decode()), (), where)
    raise InputError(f"{where}: it has no 'name' and 'text'. Pass the output of `transcribe --json`.")


def _joined(matches: Iterable[tuple[str, re.Match[str] | None]]) -> list[_Line]:
    """The words of each recording, in the order of time. Several channels of one become "<key>:<channel>"."""
    recordings: dict[str, dict[str, list[tuple[float, str, str]]]] = defaultdict(lambda: defaultdict(list))
    for where, match in matches:
        assert match
        channel = match.groupdict().get("channel", "1")
        stretch = float(match["start"]), re.sub("(?i)ignore_time_segment_in_scoring", "", match["words"]), where
        recordings[match["key"]][{"A": "1", "B": "2"}.get(channel, channel)].append(stretch)
    return [
        _Line(
            key + f":{channel}" * (len(channels) > 1),
            as_words(" ".join(words for _, words, _ in sorted(stretches, key=lambda stretch: stretch[0]))),
            stretches[0][2],
        )
        for key, channels in recordings.items()
        for channel, stretches in channels.items()
    ]


def _by_key(lines: list[_Line], faults: Faults) -> Transcripts:
    first: dict[str, _Line] = {}
    for line in lines:
        if first.setdefault(line.key, line) is not line:
            faults.add(line.where, f"'{line.key}' is there twice, first at {first[line.key].where}. Keep one line.")
    return {key: line.words for key, line in first.items()}
