"""Transforms that compose: a signal and a random source in, a signal out.

Test conditions and training material use the same ones. Noise is added the way that FaNT made Aurora2, whose telephone
channels are defined at 8 kHz only.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial, reduce
from typing import Literal, NamedTuple

import numpy as np
import soxr

from subspace_asr.audio.levels import active_level, filtered, rms_level
from subspace_asr.audio.samples import TELEPHONE_RATE, pcm_gain
from subspace_asr.base.errors import InputError

Channel = Literal["flat", "g712", "mirs"]
_G712_GAIN = 0.69529625
_G712_SECTIONS = (1, 1.9714084, 1, 1.5681495, 0.69044531), (1, -1.9930131, 1, -1.7970440, 0.8301293)
MIRS_DB_AT_HZ = {
    50: -49.3, 100: -31.7, 150: -18.9, 200: -13.3, 250: -10.3, 300: -8.6, 400: -7.0, 500: -6.3, 600: -6.1,
    800: -4.9, 1000: -3.6, 1250: -2.3, 1600: -0.4, 2000: -0.2, 2500: 1.3, 3000: 2.1, 3200: 1.9, 3400: 0.5,
    3500: -0.3, 3600: -3.0, 3700: -11.6, 3800: -29.9, 3900: -64.3,
}  # fmt: skip
_MOST_DRAWS = 100


@dataclass(eq=False)
class Signal:
    """Mono samples at `rate` Hz. Their level and filtered versions are worked out once for all transforms of them."""

    samples: np.ndarray
    rate: int
    draws: Mapping[str, float] = field(default_factory=dict)  # what it takes to make them again

    def __post_init__(self) -> None:
        self.through: Callable[[Channel], np.ndarray] = cache(partial(through, samples=self.samples))

    @cached_property
    def level(self) -> float:
        """The active speech level in dB, through the standard channel."""
        return active_level(self.through(standard_channel(self.rate)), self.rate)

    def in_room(self, response: np.ndarray) -> Signal:
        """Convolved with an impulse response, and as long as before."""
        size = 1 << (len(self.samples) + len(response) - 2).bit_length()
        first, second = (np.fft.rfft(each, size, norm="ortho") for each in (self.samples, response))
        return self.changed(size**0.5 * np.fft.irfft(first * second, norm="ortho")[: len(self.samples)])

    def changed(self, samples: np.ndarray, **draws: float) -> Signal:
        return Signal(samples, self.rate, {**self.draws, **draws})


Transform = Callable[[Signal, np.random.Generator], Signal]


class Noise(NamedTuple):
    """A stretch of a noise recording, from the sample `start`."""

    title: str
    stretch: Signal
    start: int = 0


def compose(*transforms: Transform) -> Transform:
    """Each in turn."""
    return lambda signal, random: reduce(lambda result, transform: transform(result, random), transforms, signal)


def one_of(transforms: Sequence[Transform]) -> Transform:
    return lambda signal, random: transforms[int(random.integers(len(transforms)))](signal, random)


def sometimes(share: float, transform: Transform) -> Transform:
    return lambda signal, random: transform(signal, random) if happens(share, random) else signal


def happens(share: float, random: np.random.Generator) -> bool:
    """What never happens draws nothing, and so changes no later draw."""
    return bool(share) and random.random() < share


def speed(slowest: float, fastest: float, quality: str = "HQ") -> Transform:
    """Played at another speed, which also shifts the formants. `quality` is soxr's."""

    def played(signal: Signal, random: np.random.Generator) -> Signal:
        return signal.changed(soxr.resample(signal.samples, random.uniform(slowest, fastest), 1, quality))

    return played


def room(responses: Sequence[np.ndarray]) -> Transform:
    """In one of the rooms, whose impulse responses start with the direct sound."""
    return lambda signal, random: signal.in_room(responses[int(random.integers(len(responses)))])


def gain(lowest_db: float, highest_db: float) -> Transform:
    return lambda signal, random: signal.changed(signal.samples * 10 ** (random.uniform(lowest_db, highest_db) / 20))


def level_step(largest_db: float) -> Transform:
    """Quieter before or after some moment, as when a call is put through."""

    def stepped(signal: Signal, random: np.random.Generator) -> Signal:
        moment, factor = random.integers(len(signal.samples)), 10 ** (random.uniform(-largest_db, largest_db) / 20)
        before, after = np.split(signal.samples, [moment])
        return signal.changed(np.concatenate([before * min(1, 1 / factor), after * min(1, factor)]))

    return stepped


def clipping(lowest: float, highest: float) -> Transform:
    """At a share of the peak."""

    def clipped(signal: Signal, random: np.random.Generator) -> Signal:
        limit = random.uniform(lowest, highest) * np.abs(signal.samples).max()
        return signal.changed(signal.samples.clip(-limit, limit))

    return clipped


def within_pcm(signal: Signal, random: np.random.Generator) -> Signal:
    """At the gain, usually 1, that lets 16 bits hold it."""
    factor = pcm_gain(np.abs(signal.samples).max())
    return signal.changed(factor * signal.samples, gain=factor)


def over_channel(channel: Channel) -> Transform:
    return lambda signal, random: signal.changed(signal.through(channel))


def add_noise(noise: Noise, snr: float, channel: Channel = "flat") -> Transform:
    """speech + g · noise, both through `channel`, with g such that P.56 level - noise RMS level = `snr` dB.

    Both levels are measured through the standard channel, whatever the output channel is.
    """

    def mixed(speech: Signal, random: np.random.Generator) -> Signal:
        clean, measured = speech.through(channel), noise.stretch.through(standard_channel(speech.rate))
        for _ in range(_MOST_DRAWS):
            fits = len(measured) >= len(clean)
            offset = int(random.integers(len(measured) - len(clean) + 1 if fits else len(measured)))
            positions = slice(offset, offset + len(clean)) if fits else (offset + np.arange(len(clean))) % len(measured)
            if (level := rms_level(measured[positions])) > -200:  # else it fell into digital silence
                factor = 10 ** ((speech.level - level - snr) / 20)
                samples = clean + factor * noise.stretch.through(channel)[positions]
                return speech.changed(samples, noise_offset=noise.start + offset, noise_gain=factor)
        raise InputError(f"{noise.title} is silent. Use a recording with noise throughout.")

    return mixed


def standard_channel(rate: int) -> Channel:
    """The channel of training and of sets A and B, through which all levels are measured."""
    return "g712" if rate == TELEPHONE_RATE else "flat"


def through(channel: Channel, samples: np.ndarray) -> np.ndarray:
    """`samples` (n,) after the channel, as float64 of the same length. MIRS has linear phase and no delay."""
    if channel == "g712":
        return _G712_GAIN * filtered(samples, *_G712_SECTIONS)
    if channel == "mirs":
        from scipy.signal import fftconvolve  # slow to import, and only set C needs it

        return fftconvolve(samples.astype(np.float64), _mirs_taps(), mode="same")
    return samples.astype(np.float64)


@cache
def _mirs_taps() -> np.ndarray:
    from scipy.signal import firwin2

    grid = np.linspace(0, TELEPHONE_RATE / 2, 1025)
    decibels = np.interp(grid, list(MIRS_DB_AT_HZ), list(MIRS_DB_AT_HZ.values()))
    return firwin2(1025, grid, 10 ** (decibels / 20), fs=TELEPHONE_RATE)


def with_speed_copies(key: str, samples: np.ndarray, speeds: Sequence[float]) -> list[tuple[str, np.ndarray]]:
    """The utterance, and a copy at each speed. As in Kaldi, a copy's id starts like "sp0.9-"."""
    return [(key, samples), *((f"sp{speed:g}-{key}", soxr.resample(samples, speed, 1)) for speed in speeds)]
