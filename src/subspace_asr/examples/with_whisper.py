"""Whisper as an outside recogniser. It needs the extra `whisper`, and takes a list of signals."""

import re
from functools import cache
from typing import Any

import numpy as np
import soxr

RATE, WINDOW_SECONDS = 16_000, 30
_LOOP_WORDS = 4  # so many words at the end that only repeat what came just before
_LEAST_TOKENS, _TOKENS_A_SECOND = 12, 6  # in noise it may repeat itself until it is stopped


@cache
def _load(name: str) -> tuple[Any, Any]:
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    device = "cuda" if torch.cuda.is_available() else "cpu"
    return WhisperProcessor.from_pretrained(name), WhisperForConditionalGeneration.from_pretrained(name).to(device)


def transcribe(
    signals: list[np.ndarray],
    rate: int,
    model: str = "openai/whisper-base",
    language: str = "en",
    dtype: str = "float32",
) -> list[str]:
    """`model` is a name on Hugging Face or a folder. A `dtype` of bfloat16 is faster on processors that have it."""
    import torch

    processor, network = _load(model)
    if (seconds := max(map(len, signals)) / rate) > WINDOW_SECONDS:
        raise ValueError(f"Whisper hears {WINDOW_SECONDS} s at a time, and an utterance lasts {seconds:.0f} s")
    audio = [soxr.resample(samples, rate, RATE) for samples in signals]
    features = processor(audio, sampling_rate=RATE, return_tensors="pt").input_features
    limits = [_LEAST_TOKENS + round(_TOKENS_A_SECOND * len(samples) / rate) for samples in signals]
    network.to(kind := getattr(torch, dtype))
    tokens = network.generate(features.to(network.device, kind), language=language, max_new_tokens=max(limits))
    texts = (processor.decode(own[:most], skip_special_tokens=True) for own, most in zip(tokens, limits, strict=True))
    return list(map(without_loops, texts))


def without_loops(text: str) -> str:
    """The text up to its first repeat, if it ends in a loop. One loop would otherwise outweigh many misheard words."""
    spans = list(re.finditer(r"\d|[^\W\d]+", text))
    words = [span[0].lower() for span in spans[:-1]]  # the limit may have cut the last one short
    for start in range(len(words)):
        for period in range(1, (len(words) - start) // 2 + 1):
            if len(words) - start - period >= _LOOP_WORDS and words[start:-period] == words[start + period :]:
                return text[: spans[start + period - 1].end()]
    return text
