"""The enhancer's public face: a whole signal, or a stream of blocks.

An output sample depends only on the input near it. So a long signal is enhanced on all cores, in segments that overlap
by that much, which gives exactly what one stream gives.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from subspace_asr.audio.samples import as_signal, checked_rate
from subspace_asr.base.errors import InputError
from subspace_asr.base.parallel import in_parallel
from subspace_asr.base.settings import parse
from subspace_asr.enhancement.band_split import SplitStream, decimation
from subspace_asr.enhancement.framing import Queue
from subspace_asr.enhancement.log_mmse import LogMmseStream
from subspace_asr.enhancement.settings import (
    EnhancerSettings,
    LogMmseSettings,
    NoiseSettings,
    SubspaceSettings,
    has_learned_noise,
    method_settings,
)
from subspace_asr.enhancement.subspace import SubspaceStream

_SHORT_SECONDS = 30  # up to here, one channel is not worth dividing
_PEAK_LOOK_AHEAD = 0.08  # seconds, which let the gain floor rise before a word
_LEARNED_SHARING = 4  # frames with one filter, since the estimate changes only every 16 ms
_CHUNK = 1 << 17  # samples at a time, which bounds the working memory
_SEGMENT_SECONDS = 30
_SEGMENT_SAMPLES = 1 << 21  # over all channels; it shortens the segments of many channels or a very high rate
_SAMPLES_AT_ONCE = 1 << 23  # over all threads


class WithLearnedNoise:
    """A `SubspaceStream` or a `SplitStream` that gets each sample together with the network's estimate of its noise."""

    def __init__(self, rate: int, settings: SubspaceSettings, unwanted: int) -> None:
        from subspace_asr.enhancement.learned_noise import LearnedNoise

        own = replace(settings, noise=replace(settings.noise, look_ahead=_PEAK_LOOK_AHEAD))
        self._noise = LearnedNoise(rate, settings.noise)
        self._filtering = _filtering(rate, own, unwanted, _LEARNED_SHARING)
        self._waiting = Queue()
        self.period = math.lcm(self._noise.period, self._filtering.period)
        self.memory = self._noise.memory + self._filtering.memory
        self.latency = self._noise.latency + self._filtering.latency

    def advance(self, samples: np.ndarray, final: bool) -> np.ndarray:
        self._waiting.put(samples.copy())
        if not len(noise := self._noise.advance(samples, final)):
            return noise
        return self._filtering.advance(self._waiting.take(len(noise)), final, noise)

    def record_dimensions(self) -> list[np.ndarray]:
        return self._filtering.record_dimensions()


Channel = SubspaceStream | SplitStream | WithLearnedNoise | LogMmseStream


def enhance(samples: np.ndarray, rate: int, method: str | EnhancerSettings = "fa2") -> np.ndarray:
    """Reduce the noise in `samples`, (n,) or (n, channels), at `rate` Hz, with a method or its settings.

    The result has the shape and the scale of the input, and no delay. It is float32, unless the input is integer PCM,
    whose type it keeps. Long signals use all cores.
    """
    signal, rate, settings = _centred(samples), checked_rate(rate), method_settings(method)
    if signal.ndim == 1 and len(signal) <= _SHORT_SECONDS * rate:
        return _as_given(feed(new_channel(rate, settings), signal, final=True), np.asarray(samples).dtype)
    columns = _columns(signal)
    output, done = np.empty(columns.shape, np.float32), 0
    for block in enhance_in_segments([columns], columns.shape[1], rate, settings):
        output[done : done + len(block)] = block
        done += len(block)
    return _as_given(output.reshape(signal.shape), np.asarray(samples).dtype)


def _centred(samples: np.ndarray) -> np.ndarray:
    return as_signal(samples) - zero if (zero := _silence(np.asarray(samples).dtype)) else as_signal(samples)


def _silence(dtype: np.dtype) -> float:
    """Unsigned PCM has it in the middle of its range."""
    return 2.0 ** (8 * dtype.itemsize - 1) if dtype.kind == "u" else 0.0


def _as_given(output: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind not in "iu":
        return output
    return np.rint(output + np.float64(_silence(dtype))).clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


class Enhancer:
    """Enhances a stream. The outputs of `process` for each block, then of `flush`, join up to what `enhance` gives.

    `look_ahead`, in seconds, replaces that of the noise estimate, which is most of the `latency`.
    """

    def __init__(self, rate: int, method: str | EnhancerSettings = "fa2", *, look_ahead: float | None = None) -> None:
        self._rate, self._settings = checked_rate(rate), method_settings(method)
        if look_ahead is not None and not isinstance(self._settings, LogMmseSettings):  # which has none
            checked = parse({"look_ahead": float(look_ahead)}, NoiseSettings).look_ahead
            noise = replace(self._settings.noise, look_ahead=checked)
            # A named method gets the default multipliers of the noise estimate that `look_ahead` allows.
            is_named = isinstance(method, str)
            self._settings = type(self._settings)(noise=noise) if is_named else replace(self._settings, noise=noise)
        self._latency = new_channel(self._rate, self._settings).latency  # which also calibrates before a stream starts
        self._channels: list[Channel] = []  # of the signal under way
        self._shape: tuple[int, ...] = ()  # of one of its samples

    @property
    def latency(self) -> int:
        """The most samples by which the output lags behind the input."""
        return self._latency

    def process(self, block: np.ndarray) -> np.ndarray:
        """Take the next samples, (n,) or (n, channels) for any n, and return those that are now ready."""
        return self._feed(self._accept(block), final=False)

    def flush(self) -> np.ndarray:
        """End the signal and return the rest of it. The enhancer is then ready for another."""
        return self._feed(self._accept(np.empty((0, *self._shape), np.float32)), final=True)

    def enhance(self, samples: np.ndarray) -> np.ndarray:
        """A whole signal, (n,) or (n, channels), or the last block of one that is under way."""
        return self._feed(self._accept(samples), final=True)

    def enhance_and_select(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`enhance`, and the dimension M that each frame selected: (frames,) or (frames, channels)."""
        signal = self._accept(samples)
        selections = [channel.record_dimensions() for channel in self._channels]
        output = self._feed(signal, final=True)
        selected = side_by_side([np.concatenate([np.empty(0, np.int64), *dimensions]) for dimensions in selections])
        return output, selected if signal.ndim == 2 else selected[:, 0]

    def _accept(self, block: np.ndarray) -> np.ndarray:
        """The checked block. The first one of a signal decides its channels."""
        signal = _centred(block)
        if not self._channels:
            self._type = np.asarray(block).dtype
            self._shape = signal.shape[1:]
            self._channels = [new_channel(self._rate, self._settings) for _ in _columns(signal).T]
        elif signal.shape[1:] != self._shape:
            expected = f"(n, {self._shape[0]})" if self._shape else "(n,)"
            raise InputError(
                f"The blocks so far had shape {expected}, and this one has {signal.shape}. "
                "Call flush() before a signal with other channels."
            )
        return signal

    def _feed(self, signal: np.ndarray, final: bool) -> np.ndarray:
        channels = self._channels
        if final:
            self._channels, self._shape = [], ()
        if signal.ndim == 1:
            return _as_given(feed(channels[0], signal, final), self._type)
        return _as_given(side_by_side([feed(each, signal[:, c], final) for c, each in enumerate(channels)]), self._type)


def _columns(signal: np.ndarray) -> np.ndarray:
    return signal[:, None] if signal.ndim == 1 else signal


def new_channel(rate: int, settings: EnhancerSettings, unwanted: int = 0) -> Channel:
    """A stream for one channel of one signal, whose first `unwanted` samples are only context."""
    if isinstance(settings, LogMmseSettings):
        return LogMmseStream(rate, settings)
    if has_learned_noise(settings):
        return WithLearnedNoise(rate, settings, unwanted)
    return _filtering(rate, settings, unwanted)


def _filtering(rate: int, settings: SubspaceSettings, unwanted: int, sharing: int = 1) -> SubspaceStream | SplitStream:
    kind = SplitStream if settings.split_bands and decimation(rate) > 1 else SubspaceStream
    return kind(rate, settings, unwanted, sharing)


def feed(channel: Channel, samples: np.ndarray, final: bool) -> np.ndarray:
    """`channel.advance`, a chunk at a time."""
    if len(samples) <= _CHUNK:
        return channel.advance(samples, final)
    starts = range(0, len(samples), _CHUNK)
    return np.concatenate([channel.advance(samples[at : at + _CHUNK], final and at == starts[-1]) for at in starts])


class _Segment(NamedTuple):
    """One channel of a segment."""

    samples: np.ndarray
    wanted: slice  # without a stop, the signal ends here


def enhance_in_segments(
    blocks: Iterable[np.ndarray], channels: int, rate: int, settings: EnhancerSettings
) -> Iterator[np.ndarray]:
    """The enhanced signal in blocks of (n, channels), from float32 ones of that shape and any lengths."""

    def enhance_one(segment: _Segment) -> np.ndarray:
        channel = new_channel(rate, settings, segment.wanted.start)
        return feed(channel, segment.samples, final=segment.wanted.stop is None)[segment.wanted]

    plan = new_channel(rate, settings)
    if isinstance(plan, LogMmseStream):  # its memory has no end, so it cannot be divided
        streams = [new_channel(rate, settings) for _ in range(channels)]
        for block in chain(blocks, [end := np.empty((0, channels), np.float32)]):
            yield side_by_side([feed(each, block[:, c], block is end) for c, each in enumerate(streams)])
        return
    step = max(min(_SEGMENT_SECONDS * rate, _SEGMENT_SAMPLES // channels), plan.memory + plan.latency)
    step += -step % plan.period
    segments = _segments(blocks, step, plan.memory, plan.latency)
    results = in_parallel(enhance_one, segments, max(_SAMPLES_AT_ONCE // step, 3))
    while enhanced := list(islice(results, channels)):
        yield side_by_side(enhanced)


def side_by_side(channels: list[np.ndarray]) -> np.ndarray:
    """(n, channels), with no copy of a single one."""
    return channels[0][:, None] if len(channels) == 1 else np.stack(channels, axis=1)


def _segments(blocks: Iterable[np.ndarray], step: int, before: int, after: int) -> Iterator[_Segment]:
    """Segment j starts at j · step, and is wanted from `before` samples on; the first one from its start."""
    waiting, start, length = Queue(), 0, before + step + after
    for block in blocks:
        waiting.put(block)
        while len(waiting) > length:
            segment = waiting.take(length)
            waiting.put_back(segment[step:])
            yield from (_Segment(samples, slice(start, before + step)) for samples in segment.T)
            start = before
    if len(waiting):
        yield from (_Segment(samples, slice(start, None)) for samples in waiting.take(len(waiting)).T)
