"""Buffers between a stream of samples and half-overlapping frames."""

from collections import deque
from functools import cache

import numpy as np

NO_SAMPLES = np.empty(0, np.float32)


class Framer:
    """Gathers samples into frames. Frame t covers those from (t - 1) · hop to (t + 1) · hop; outside the signal are 0.

    Frames come `group` at a time, with `margin` more samples on each side.
    """

    def __init__(self, hop: int, margin: int = 0, group: int = 1) -> None:
        self._hop, self._margin, self._group = hop, margin, group
        self._samples = np.zeros(margin + hop, np.float32)
        self.owed = 0  # samples taken, for which no output has been given yet

    def push(self, samples: np.ndarray, final: bool) -> tuple[np.ndarray, int]:
        """The stretch that starts with the margin of the next frame, and how many frames it now holds."""
        self.owed += len(samples)
        hop, margin, parts = self._hop, self._margin, [self._samples, samples]
        if final:
            parts.append(np.zeros((margin - len(self._samples) - len(samples)) % hop + hop + margin, np.float32))
        stretch = np.concatenate(parts)
        count = max(0, (len(stretch) - 2 * margin) // hop - 1)
        count -= 0 if final else count % self._group
        self._samples = stretch[count * hop :]
        return stretch, count

    def frames(self, stretch: np.ndarray, count: int) -> np.ndarray:
        """The frames of what `push` gave, without their margins: (count, 2 · hop)."""
        halves = stretch[self._margin :][: (count + 1) * self._hop].reshape(count + 1, self._hop)
        return np.concatenate([halves[:-1], halves[1:]], axis=1)

    def trimmed(self, output: np.ndarray) -> np.ndarray:
        """The next samples made from these frames, less any that lie beyond the end of the signal."""
        output = output[: self.owed]
        self.owed -= len(output)
        return output


class OverlapAdd:
    """Joins the frames of a `Framer`, each times `window`, into samples."""

    def __init__(self, window: np.ndarray) -> None:
        self._window, self._hop = window, len(window) // 2
        self._overlap: np.ndarray | None = None  # the second half of the last frame

    def add(self, frames: np.ndarray) -> np.ndarray:
        """The samples that `frames`, one or more, complete. It changes them."""
        frames *= self._window
        if self._overlap is None:  # the very first half lies before the signal
            samples = frames[:-1, self._hop :] + frames[1:, : self._hop]
        else:
            samples = np.concatenate([self._overlap, frames[:-1, self._hop :]])
            samples += frames[:, : self._hop]
        self._overlap = frames[-1:, self._hop :]
        return samples.ravel()


class Queue:
    """Rows that wait their turn. Each is copied at most once, however many are waiting."""

    def __init__(self) -> None:
        self._parts: deque[np.ndarray] = deque()
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def put(self, rows: np.ndarray) -> None:
        """Add rows, which must not change while they wait."""
        self._parts.append(rows)
        self._length += len(rows)

    def put_back(self, rows: np.ndarray) -> None:
        """Add rows at the front."""
        self._parts.appendleft(rows)
        self._length += len(rows)

    def take(self, count: int) -> np.ndarray:
        """Remove the first `count` rows: at least one, and no more than there are."""
        parts = []
        self._length -= count
        while count:
            part = self._parts.popleft()
            if len(part) > count:
                self._parts.appendleft(part[count:])
            parts.append(part[:count])
            count -= len(parts[-1])
        return parts[0] if len(parts) == 1 else np.concatenate(parts)


@cache
def sine_window(length: int) -> np.ndarray:
    """For analysis and for synthesis, since its squares add up to 1."""
    return np.sin(np.linspace(0, np.pi, length, endpoint=False)).astype(np.float32)


def spectra_of(frames: np.ndarray, window: np.ndarray) -> np.ndarray:
    """It changes `frames`."""
    frames *= window
    return np.fft.rfft(frames, norm="ortho")  # with any other norm, NumPy does one of the two directions in float64


def fast_hop(samples: float) -> int:
    """A hop near so many samples, whose frames the FFT is fast at."""
    return 16 * max(1, round(samples / 16)) if samples < 256 else 64 * round(samples / 64)
