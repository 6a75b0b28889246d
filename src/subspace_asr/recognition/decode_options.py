"""The choices that a caller makes for one call or one stream."""

from dataclasses import dataclass
from numbers import Integral, Real

from subspace_asr.base.errors import InputError

DEFAULT_COMPLETE_TIMEOUT = 0.5  # seconds of silence that end an utterance
DEFAULT_INCOMPLETE_TIMEOUT = 2.0  # seconds of silence that end one if the grammar expects more
MAX_SENTENCE_SECONDS = 60  # with a grammar or a length
MAX_WORD_COUNT = 50  # with a length
_MIN_TIMEOUT_SECONDS = 0.3
_MAX_TIMEOUT_SECONDS = 15


@dataclass(frozen=True)
class DecodeOptions:
    """Options of the decode path. The user's names for the two timeouts are `pause` and `patience`."""

    length: int | None = None  # the number of words in each utterance
    reject: bool = True
    complete_timeout: float = DEFAULT_COMPLETE_TIMEOUT
    incomplete_timeout: float = DEFAULT_INCOMPLETE_TIMEOUT
    with_confidences: bool = True  # if neither this nor `reject` is set, the confidences are NaN

    def __post_init__(self) -> None:
        if self.length is not None and not (isinstance(self.length, Integral) and 1 <= self.length <= MAX_WORD_COUNT):
            raise InputError(f"The length must be a number of words from 1 to {MAX_WORD_COUNT}, not {self.length!r}.")
        for name, seconds in ("pause", self.complete_timeout), ("patience", self.incomplete_timeout):
            if not isinstance(seconds, Real) or not _MIN_TIMEOUT_SECONDS <= seconds <= _MAX_TIMEOUT_SECONDS:
                raise InputError(
                    f"The {name} must be from {_MIN_TIMEOUT_SECONDS} to {_MAX_TIMEOUT_SECONDS} s, not {seconds!r}."
                )
