"""Checks and conversions of audio in memory, and what a user must tell us about audio that does not describe itself."""

import math
import os
from typing import Annotated, Literal, get_args

import numpy as np
from msgspec import Meta

from subspace_asr.audio.channels import mixing_weights, only_talker
from subspace_asr.base.errors import InputError
from subspace_asr.base.settings import Settings

LOWEST_RATE, HIGHEST_RATE = 4000, 384_000
TELEPHONE_RATE = 8000
MOST_CHANNELS = 64
LARGEST_BLOCK = 1 << 21  # samples of a stream that are worked on at once: enough for all cores, in little memory
_LARGEST_SAMPLE = 1e15  # its square, summed, stays within float32
PCM_PEAK = 32767 / 32768
_LEAST_PEAK = 2.0**-8
_FILTER_REACH = 112  # samples at the lower rate, beyond which soxr's filter is under -120 dB
RawCoding = Literal["pcm16", "mulaw", "alaw", "gsm", "pcm8", "float32"]
RAW_SUBTYPES = dict(zip(get_args(RawCoding), ("PCM_16", "ULAW", "ALAW", "GSM610", "PCM_U8", "FLOAT"), strict=True))


def as_signal(samples: np.ndarray) -> np.ndarray:
    """`samples` as float32 of (n,) or (n, channels), at the same scale."""
    if isinstance(samples, str | os.PathLike):
        raise InputError(f"Pass samples, not a path: samples, rate = soundfile.read({str(samples)!r}).")
    signal = np.asarray(samples, np.float32)
    if signal.ndim != 1 and not (signal.ndim == 2 and 0 < signal.shape[1] <= MOST_CHANNELS):
        raise InputError(
            f"Audio must have shape (samples,) or (samples, channels) with at most {MOST_CHANNELS} channels, "
            f"not {signal.shape}. If the channels come first, transpose it."
        )
    is_pcm = isinstance(samples, np.ndarray) and samples.dtype.kind in "iu" and samples.itemsize <= 4
    if not is_pcm and not _is_bounded(signal):
        raise InputError("The audio holds NaN, infinite or absurdly large samples. Export it again from its source.")
    return signal


def _is_bounded(signal: np.ndarray) -> bool:
    """Σx² answers in one quick pass for all but the loudest signals."""
    flat = signal.ravel("K")
    return bool(np.vdot(flat, flat) < _LARGEST_SAMPLE or np.abs(flat).max() < _LARGEST_SAMPLE)


def checked_rate(rate: float) -> int:
    """`rate` as an integer, if it is a plausible sample rate in Hz."""
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise InputError(f"The sample rate must be from {LOWEST_RATE} to {HIGHEST_RATE} Hz, not {rate}.")
    return round(rate)


def _full_scale(dtype: np.dtype) -> tuple[float, float]:
    """The value of silence in integer PCM, and that of a full-scale sample above it."""
    if dtype.itemsize > 4:
        raise InputError(f"The full scale of {dtype} samples is unknown. Pass floats within ±1, or int16.")
    return (scale := 2.0 ** (8 * dtype.itemsize - 1)) * (dtype.kind == "u"), scale


def within_one(samples: np.ndarray) -> np.ndarray:
    """`as_signal`, with integer PCM scaled to ±1 as in a file."""
    signal, dtype = as_signal(samples), np.asarray(samples).dtype
    if dtype.kind not in "iu":
        return signal
    zero, scale = _full_scale(dtype)
    return (signal - zero if zero else signal) / scale


def to_mono(samples: np.ndarray, rate: int, target_rate: int) -> np.ndarray:
    """The one talker of (n,) or (n, channels), within ±1 and resampled by soxr (HQ): float32 (n,). See `channels`."""
    signal, rate = within_one(samples), checked_rate(rate)
    if signal.ndim == 2 and signal.shape[1] > 1:
        signal = signal @ only_talker(mixing_weights([signal], rate), "Pass one at a time, such as samples[:, 0].")
    return signal.reshape(-1) if rate == target_rate else _resampled(signal.reshape(-1), rate, target_rate)


def _resampled(signal: np.ndarray, rate: int, target_rate: int) -> np.ndarray:
    import soxr  # what librosa.resample calls, without the seconds that librosa takes to import

    return soxr.resample(signal, rate, target_rate, quality="HQ")


class Resampler:
    """`to_mono`'s conversion for a live stream. It holds back `delay` samples, where soxr's stream holds 0.16 s.

    Each call converts the new samples with the last few, and leaves out both ends, where the filter lacks input.
    """

    def __init__(self, rate: int, target_rate: int) -> None:
        self._rates, common = (rate, target_rate), math.gcd(rate, target_rate)
        self._periods = rate // common, target_rate // common  # in which the samples of both rates coincide
        self.delay = 0 if rate == target_rate else math.ceil(_FILTER_REACH * max(1, target_rate / rate))
        self._held, self._done = np.empty(0, np.float32), 0  # and how much of their output has been given

    def advance(self, samples: np.ndarray, final: bool) -> np.ndarray:
        """Take the next samples, float32 (n,), and return those that are now ready."""
        if not self.delay:
            return samples
        output = _resampled(signal := np.concatenate([self._held, samples]), *self._rates)
        start, stop = self._done, max(self._done, len(output) - (0 if final else self.delay))
        periods = max(0, stop - self.delay) // self._periods[1]
        self._held, self._done = signal[periods * self._periods[0] :].copy(), stop - periods * self._periods[1]
        return output[start:stop]


def pcm_gain(peak: float) -> float:
    """The gain, usually 1, that lets 16 bits hold a signal: it must not clip, nor use fewer than 8 of them."""
    return float(np.clip(peak, _LEAST_PEAK, PCM_PEAK) / peak) if peak else 1.0


class Reading(Settings, frozen=True):
    """What audio files cannot say for themselves, and what to do with bad ones."""

    allow_pipes: Annotated[bool, Meta(description="Run the commands in wav.scp entries that end in '|'.")] = False
    byte_order: Annotated[Literal["big", "little"], Meta(description="Of headerless 16-bit audio.")] = "big"
    raw_rate: Annotated[
        Annotated[int, Meta(ge=LOWEST_RATE, le=HIGHEST_RATE)] | None,
        Meta(description="Sample rate of .raw and .pcm files, in Hz. That of .08 files is 8000."),
    ] = None
    raw_coding: Annotated[RawCoding | None, Meta(description="Of .raw and .pcm files that are not 16-bit.")] = None
    channel: Annotated[
        Annotated[int, Meta(ge=1, le=MOST_CHANNELS)] | None, Meta(description="Use only this channel, counted from 1.")
    ] = None
    skip_bad: Annotated[bool, Meta(description="Leave out recordings that cannot be read, and list them.")] = False


USUAL_READING = Reading()


def frames_of(samples: np.ndarray, length: int, hop: int | None = None) -> np.ndarray:
    """A view of the whole frames: (frames, length). Without a `hop` they do not overlap."""
    signal, hop = np.ascontiguousarray(samples), hop or length
    shape = max(0, 1 + (len(signal) - length) // hop), length
    return np.ndarray(shape, signal.dtype, signal, 0, (hop * signal.itemsize, signal.itemsize))


def in_blocks(samples: np.ndarray) -> list[np.ndarray]:
    """One or more views of up to LARGEST_BLOCK samples."""
    return [samples[start : start + LARGEST_BLOCK] for start in range(0, max(1, len(samples)), LARGEST_BLOCK)]
