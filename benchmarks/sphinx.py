"""pocketsphinx on a Kaldi data directory of 16 kHz WAV files: python sphinx.py DATA DICTIONARY ARPA_OR_JSGF."""

import sys
import wave
from pathlib import Path

from pocketsphinx import Decoder, Segmenter

LONGEST_UTTERANCE = 60  # seconds. A longer recording goes through its voice activity detector.


def main(data: str, dictionary: str, language: str) -> None:
    """Print each id and its words. The insertion penalty for a grammar is from dev."""
    task = {"jsgf": language, "lm": None, "wip": 0.01} if language.endswith(".jsgf") else {"lm": language}
    decoder = Decoder(dict=dictionary, loglevel="FATAL", **task)

    def heard(pcm: bytes) -> str:
        decoder.start_utt()
        decoder.process_raw(pcm, full_utt=True)
        decoder.end_utt()
        return decoder.hyp().hypstr if decoder.hyp() else ""

    for key, path in (line.split(maxsplit=1) for line in Path(data, "wav.scp").read_text().splitlines()):
        with Path(path).open("rb") as file, wave.open(file) as audio:
            if audio.getnframes() > LONGEST_UTTERANCE * audio.getframerate():
                print(key, *(heard(segment.pcm) for segment in Segmenter().segment(file)))
            else:
                print(key, heard(audio.readframes(audio.getnframes())))


if __name__ == "__main__":
    main(*sys.argv[1:])
