"""`transcribe english` beside pocketsphinx and Whisper tiny, as whole processes, on one string and on an hour.

example, in the checkout:
  python -m benchmarks.recordings work/english
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from pocketsphinx import Config

from benchmarks.bench import HOUR, AudioSet
from benchmarks.english import NUMBERS, RATE, Trial, Trials, with_zeros, within
from benchmarks.inputs import sphinx_dictionary
from benchmarks.machine import description
from benchmarks.measuring import HERE, Side, Timer, ours
from benchmarks.tables import duration, section, speed_table
from subspace_asr.data.data_dir import read_data_dir
from subspace_asr.data.utterances import Label, word_counts
from subspace_asr.scoring.alignment import count_errors

_MANY_WORDS, _GAP_SECONDS = 1000, 0.5
_SPHINX, _WHISPER = "pocketsphinx", "Whisper tiny"


def tables(data: Path, scratch: Path, scale: float) -> Iterator[str]:
    strings = sorted(Trials(data, "test", RATE).strings, key=lambda each: len(each.samples))
    one = _recording([strings[len(strings) // 2]], scratch / "one")
    counted = f"AN4's digit string of median length, {one.seconds:.1f} s, from the start of the process to the words."
    rows = Timer(15, False)(_sides(one, scratch))
    yield section("One file", counted, speed_table(rows, 0, [_SPHINX], "Accuracy"))

    count = round(scale * HOUR / np.mean([len(each.samples) / RATE + _GAP_SECONDS for each in strings]))
    hour = _recording(
        [strings[n] for n in np.random.default_rng(0).integers(len(strings), size=count)], scratch / "hour"
    )
    sides, words = _sides(hour, scratch), ",".join(_many_words(data, scratch))
    sides.insert(2, Side(f"english, {_MANY_WORDS:,} words", [*_transcribe(hour), "--words", words], sides[0].judge))
    if find_spec("transformers"):
        command = [sys.executable, HERE / "whisper.py", "openai/whisper-tiny", _file(hour)]
        sides.append(Side(_WHISPER, command, lambda text: _accuracy(hour, within(text, NUMBERS, None))))
    counted = f"""AN4's {len(strings)} digit strings, again and again in a random order, as one file, in one turn. The
        {_MANY_WORDS:,} words are the digits and the commonest longer words of LibriSpeech."""
    rows = Timer(1, False)(sides)
    yield section(duration(hour.seconds), counted, speed_table(rows, hour.seconds, [_SPHINX, _WHISPER], "Accuracy"))


def _recording(strings: Sequence[Trial], folder: Path) -> AudioSet:
    """One file. The gaps repeat the quiet start of each string, since zeros would mislead a voice activity detector."""
    first, *rest = strings
    gaps = (np.resize(each.samples[: RATE // 20], round(_GAP_SECONDS * RATE)) for each in rest)
    parts = [first.samples, *(np.concatenate([gap, each.samples]) for gap, each in zip(gaps, rest, strict=True))]
    label = Label("recording", "an4", tuple(word for each in strings for word in each.words))
    return AudioSet.written(folder, [(label, np.concatenate(parts))], RATE)


def _sides(audio: AudioSet, scratch: Path) -> list[Side]:
    (grammar := scratch / "digits.jsgf").write_text(f"#JSGF V1.0; grammar digits; public <s> = ({'|'.join(NUMBERS)})*;")
    sphinx = [sys.executable, HERE / "sphinx.py", audio.folder]
    whole, small = Config()["dict"], sphinx_dictionary(NUMBERS, scratch / "digits.dict")
    jobs = {
        "english": _transcribe(audio),
        "english, no rejection": [*_transcribe(audio), "--no-reject"],
        _SPHINX: [*sphinx, whole, grammar],
        f"{_SPHINX}, a dictionary of the digits alone": [*sphinx, small, grammar],
    }
    return [Side(name, job, partial(_judged, audio)) for name, job in jobs.items()]


def _many_words(data: Path, scratch: Path) -> list[str]:
    """Short words are left out, since many of them sound like a digit or a part of one."""
    counts = word_counts(read_data_dir(data / "extra" / "librispeech" / "train"))
    known = {line.split()[0] for line in sphinx_dictionary(counts, scratch / "read.dict").read_text().splitlines()}
    common = [word for word, _ in counts.most_common() if len(word) > 4 and word in known and word not in NUMBERS]
    return [*NUMBERS, *common][:_MANY_WORDS]


def _transcribe(audio: AudioSet) -> list[object]:
    return ours("transcribe", "english", _file(audio))


def _file(audio: AudioSet) -> Path:
    return next((audio.folder / "wav").iterdir())


def _judged(audio: AudioSet, output: str) -> str:
    return _accuracy(audio, output.split()[1:])


def _accuracy(audio: AudioSet, heard: Sequence[str]) -> str:
    return f"{count_errors(with_zeros(audio.labels[0].words), with_zeros(heard)).accuracy:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", metavar="RUN", type=Path, help="the folder of a run whose stage `data` is done")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the length of the long recording")
    options = parser.parse_args()
    print(description())
    with tempfile.TemporaryDirectory(prefix="subspace-asr-benchmark-") as scratch:
        for table in tables(options.run.absolute() / "data", Path(scratch), options.scale):
            print(f"\n{table}", flush=True)


if __name__ == "__main__":
    main()
