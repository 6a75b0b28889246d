"""Hypotheses for a whole set."""

from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np

from subspace_asr.base.files import write_text
from subspace_asr.base.parallel import in_processes
from subspace_asr.data.archives import entry_starts, read_features
from subspace_asr.data.data_dir import write_transcripts, write_trn
from subspace_asr.data.tables import read_text
from subspace_asr.recognition.decode_options import DecodeOptions
from subspace_asr.recognition.model_file import Model
from subspace_asr.recognition.recognizer import Recognizer
from subspace_asr.recognition.results import Word

_AT_ONCE = 8  # utterances
_KEY_OF_A_LINE: dict[str, Callable[[str], str]] = {
    ".trn": lambda line: line.split()[-1][1:-1],
    ".ctm": lambda line: line.split()[0],
    ".candidates": lambda line: line.split()[0],
    ".hyp": lambda line: line.split()[0],
}


def decode(model: Path, features: Path, out: Path, reject: bool = False, candidates: bool = False) -> None:
    """Write the words to `out`, a Kaldi `text` file, and beside it in NIST's trn and CTM formats.

    `reject` applies rejection to any model. `candidates` also lists the words before rejection, with confidences.
    """
    recognizer = Recognizer.from_model(Model.load(model))  # its front end does not run here, so it needs no consent
    passes = [(recognizer.decoder, DecodeOptions(reject=reject, with_confidences=False))]
    if candidates and not reject:
        passes.append((recognizer.decoder, DecodeOptions(reject=True)))

    def decode_utterance(matrix: np.ndarray) -> tuple[list[Word], str]:
        """Return the words of the first pass, and the candidates of the last."""
        segments_by_pass = recognizer.segmenter.decode_features(matrix, passes)
        words = [
            word
            for segment in segments_by_pass[0]
            for word in segment.add_timestamps(segment.hypothesis.words, recognizer.pipeline)
        ]
        phrases = [phrase for segment in segments_by_pass[-1] for phrase in segment.hypothesis.phrases]
        return words, " ".join(f"{span.word} {phrase.confidence:.6g}" for phrase in phrases for span in phrase.words)

    def decoded(start: int) -> list[tuple[str, list[Word], str]]:
        """A worker reads its own features, since passing them on takes as long as decoding them."""
        return [(key, *decode_utterance(matrix)) for key, matrix in read_features(features, start, _AT_ONCE)]

    starts = entry_starts(features)[::_AT_ONCE]
    rows = sorted(chain.from_iterable(in_processes(decoded, starts, len(starts))))
    hypotheses = {key: tuple(each.word for each in words) for key, words, _ in rows}
    ctm = (f"{key} 1 {a:.3f} {b - a:.3f} {word}\n" for key, words, _ in rows for word, a, b, _ in words)
    write_trn(out.with_suffix(".trn"), hypotheses)
    write_text(out.with_suffix(".ctm"), "".join(ctm))
    write_text(out.with_suffix(".candidates"), "".join(f"{key} {found}\n" for key, _, found in rows if found))
    write_transcripts(out, hypotheses)


def join(shards: list[Path], out: Path) -> None:
    """Write `out`, and the files beside it, as one job for the whole set would."""
    for suffix, key in _KEY_OF_A_LINE.items():
        lines = [line for shard in shards for line in read_text(shard.with_suffix(suffix)).splitlines(keepends=True)]
        write_text(out.with_suffix(suffix), "".join(sorted(lines, key=key)))
