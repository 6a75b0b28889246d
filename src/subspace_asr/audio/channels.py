"""The one rule for recordings of several channels.

Channels that carry the same talker are averaged, an inverted one with its sign put right. A channel without a talker
is left out. Channels with different talkers, as in a recorded call, stay apart.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from subspace_asr.base.errors import InputError

_FRAME_SECONDS, _BAND_HZ, _BANDS = 0.032, 250, 14
_LIVE_SECONDS = 64
_MOST_FRAMES = 4096  # of a long recording, an even sample decides
_INVERTED, _SAME = -0.5, 0.9  # correlations
_SWING, _WEAKEST_COPY = 20.0, 0.01  # ratios of power: of speech to its pauses; of a copy worth adding to the loudest
_VOWEL_BANDS, _VOWEL_SWING = slice(1, 5), 9.0
_DOMINANCE, _OWN_SHARE = 30.0, 0.4  # a talker has this share of their energy where the other channel has 15 dB less


def mixing_weights(blocks: Iterable[np.ndarray], rate: int) -> dict[int, np.ndarray]:
    """For each talker, by their first channel from 1, the weight of each channel. `blocks` are (n, channels)."""
    frames = _sampled_frames(blocks, round(_FRAME_SECONDS * rate))
    frames = frames - frames.mean(axis=2, keepdims=True, dtype=np.float64)
    flat, powers = frames.reshape(len(frames), -1), np.square(frames).mean(axis=2)
    scales = np.linalg.norm(flat, axis=1) + 1e-30
    correlations, peaks = flat @ flat.T / np.outer(scales, scales), powers.max(axis=1)
    bands, loudest = _band_powers(frames, rate), int(peaks.argmax())
    vowels = bands[..., _VOWEL_BANDS].sum(axis=2)  # which stand out from a noise even when the whole signal does not
    speaking = (peaks > _SWING * np.quantile(powers, 0.1, axis=1)) | (
        vowels.max(axis=1) > _VOWEL_SWING * np.quantile(vowels, 0.1, axis=1)
    )

    def differ(a: int, b: int) -> bool:
        apart = speaking[a] and speaking[b] and abs(correlations[a, b]) < _SAME
        return bool(apart and _have_own_talkers(bands[[a, b]]))

    groups: dict[int, list[int]] = {}
    for channel in np.argsort(-peaks, kind="stable").tolist():
        if speaking[channel] or not speaking.any() or abs(correlations[channel, loudest]) > -_INVERTED:
            groups.setdefault(next((lead for lead in groups if not differ(lead, channel)), channel), []).append(channel)
    talkers = {}
    for lead, group in groups.items():
        heard = sorted(channel for channel in group if peaks[channel] >= _WEAKEST_COPY * peaks[lead])
        talkers[heard[0] + 1] = weights = np.zeros(len(frames), np.float32)
        weights[heard] = np.where(correlations[heard[0], heard] < _INVERTED, -1, 1) / len(heard)
    return dict(sorted(talkers.items()))


def mixed_as_it_comes(blocks: Iterable[np.ndarray], rate: int) -> Iterator[np.ndarray]:
    """The mean of a stream's channels, each with the sign of its correlation with the first one so far.

    Whether they have different talkers is judged on the first minute, each time that the audio has doubled.
    """
    sums, heard, count, next_check = 0.0, list[np.ndarray](), 0, rate
    for block in filter(len, blocks):
        if block.shape[1] == 1:
            yield block[:, 0]
            continue
        if next_check < _LIVE_SECONDS * rate:
            heard.append(block)
            if (count := count + len(block)) >= next_check:
                only_talker(mixing_weights([np.concatenate(heard)], rate), "Choose one with --channel N.")
                next_check = 2 * count
        running = sums + np.cumsum(block * block[:, :1], axis=0, dtype=np.float64)
        yield np.where(running < 0, -block, block).mean(axis=1)
        sums = running[-1]


def only_talker[Talker](talkers: dict[int, Talker], remedy: str, file: object = "") -> Talker:
    """For work that only one signal can serve."""
    if len(talkers) > 1:
        cause = f"Its channels {' and '.join(map(str, talkers))} hold different talkers. {remedy}"
        raise InputError(f"{file}: {cause}" if file else cause)
    return next(iter(talkers.values()))


def _sampled_frames(blocks: Iterable[np.ndarray], length: int) -> np.ndarray:
    """(channels, frames, length): every frame, or every second, fourth and so on."""
    frames: list[np.ndarray] = []
    step = 1
    for block in blocks:
        while len(frames) + len(block) // (length * step) > _MOST_FRAMES:
            frames, step = frames[::2], 2 * step
        frames += [block[at : at + length].T.copy() for at in range(0, len(block) - length + 1, length * step)]
    return np.stack(frames or [np.pad(block.T, ((0, 0), (0, 1)))], axis=1)


def _band_powers(frames: np.ndarray, rate: int) -> np.ndarray:
    """(channels, frames, bands)."""
    length = frames.shape[2]
    width = max(1, round(_BAND_HZ * length / rate))
    spectra = np.abs(np.fft.rfft(frames * np.hanning(length))[..., width // 2 :]) ** 2
    return np.add.reduceat(spectra, np.arange(0, spectra.shape[2], width), axis=2)[..., :_BANDS]


def _have_own_talkers(bands: np.ndarray) -> bool:
    """Speech is sparse in time and frequency, so two talkers seldom fill the same cell, even if they talk at once."""
    speech = np.maximum(bands - 3 * np.quantile(bands, 0.2, axis=1, keepdims=True), 0)
    speech /= speech.sum(axis=(1, 2), keepdims=True) + 1e-30
    return bool(np.all(np.sum(speech * (speech > _DOMINANCE * speech[::-1]), axis=(1, 2)) > _OWN_SHARE))
