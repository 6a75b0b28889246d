"""Who says what, and where the audio is."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sized
from dataclasses import dataclass, field
from pathlib import Path

from subspace_asr.base.errors import InputError

NO_SPEAKER = "unknown"
MOST_WHOLE_WORDS = 1000
# Such as <s>, [door slam], {breath}, ++um++, _silence_ and !sil, and the number in Sphinx's "zero(2)".
_MARKUP = re.compile(
    r"<[^<>]{1,40}>|\[[^\[\]]{1,40}\]|\{[^{}]{1,40}\}|(?<!\S)(?:\+\+\S+\+\+|_\w+_|!sil)(?!\S)|(?<=\w)\(\d\)"
)
_SPELT_ALIKE = str.maketrans("’ʼ‐‑", "''--", "\u200b\ufeff\u00ad")
_PART_OF_A_WORD = "#%&*@/\\_'-"  # punctuation to Unicode, but keys, signs and joints to us


@dataclass(frozen=True)
class Label:
    """Who says what. The id starts with the speaker's, so that both sort alike, as Kaldi requires."""

    id: str
    speaker: str
    words: tuple[str, ...]


@dataclass(frozen=True)
class Utterance:
    """A label and where its audio is: a whole file, or a `segment` of it, from and to in seconds."""

    label: Label
    path: Path
    segment: tuple[float, float] | None = None
    command: str = ""  # of a piped wav.scp entry, until validation has run it
    offset: int | None = None  # the byte of a Kaldi archive at which the audio starts; until validation, too
    channel: int | None = None  # from 1; until validation, too
    origin: str = field(default="", compare=False)  # the "<file>:<line>" that names the audio
    segment_origin: str = field(default="", compare=False)
    seconds: float = field(default=0.0, compare=False)  # validation fills in this and the next
    fingerprint: str = field(default="", compare=False)  # of the whole recording's samples

    @property
    def place(self) -> str:
        """Where a message should send the user."""
        return self.segment_origin or self.origin or str(self.path)


def as_words(text: str) -> tuple[str, ...]:
    """The words of a transcript, for training and scoring alike: in lower case, without markup or punctuation.

    Apostrophes and hyphens inside a word stay, and so do the marks inside a number.
    """
    text = unicodedata.normalize("NFKC", text).lower()
    if text.isascii() and text.replace(" ", "").isalpha():
        return tuple(text.split())
    text = _MARKUP.sub(" ", text.translate(_SPELT_ALIKE)).replace("--", " ")
    marks = (" " if _divides(text, place) else mark for place, mark in enumerate(text))
    words = (word if re.fullmatch(r"-\d.*\d|-\d", word) else word.strip("'-_") for word in "".join(marks).split())
    return tuple(filter(None, words))


def _divides(text: str, place: int) -> bool:
    mark, in_number = text[place], text[place - 1 : place].isdigit() and text[place + 1 : place + 2].isdigit()
    return unicodedata.category(mark)[0] == "P" and mark not in _PART_OF_A_WORD and not (in_number and mark in ".,:")


def one_line(name: str) -> str:
    """`name` as a field of a line, with escapes such as \\t for its tabs and line breaks."""
    return re.sub(r"[\x00-\x1f\x85\u2028\u2029]", lambda mark: ascii(mark[0])[1:-1], name)


def as_id(name: str) -> str:
    """`name` as a key of a Kaldi table, which cannot hold spaces."""
    return "_".join(unicodedata.normalize("NFC", name).split())


def by_speaker(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    """The utterances of each speaker."""
    groups = defaultdict(list)
    for utterance in utterances:
        groups[utterance.label.speaker].append(utterance)
    return list(groups.values())


def word_counts(utterances: Iterable[Utterance]) -> Counter[str]:
    """How often each word is spoken."""
    return Counter(word for utterance in utterances for word in utterance.label.words)


def check_vocabulary(words: Sized) -> None:
    """Refuse a vocabulary that whole-word models are not made for."""
    if len(words) > MOST_WHOLE_WORDS:
        raise InputError(
            f"The transcripts have {len(words)} different words, and the limit for whole words is {MOST_WHOLE_WORDS}. "
            "Keep fewer words, or use the system 'phones'."
        )
