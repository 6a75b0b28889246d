"""Whisper's own long-form decoding of a 16 kHz recording: python whisper.py MODEL FILE."""

import sys

import soundfile
from transformers import WhisperForConditionalGeneration, WhisperProcessor, set_seed

# Whisper's usual fallback, without which it loops on digits: a repetitive or unlikely window is sampled again.
_FALLBACK = {
    "temperature": (0.0, 0.2, 0.4, 0.6, 0.8, 1.0),
    "compression_ratio_threshold": 1.35,
    "logprob_threshold": -1,
}


def main(name: str, path: str) -> None:
    processor, network = WhisperProcessor.from_pretrained(name), WhisperForConditionalGeneration.from_pretrained(name)
    samples, rate = soundfile.read(path, dtype="float32")
    features = processor(samples, sampling_rate=rate, truncation=False, return_tensors="pt").input_features
    set_seed(0)
    tokens = network.generate(features, language="en", return_timestamps=True, **_FALLBACK)
    print(processor.decode(tokens[0], skip_special_tokens=True))


if __name__ == "__main__":
    main(*sys.argv[1:])
