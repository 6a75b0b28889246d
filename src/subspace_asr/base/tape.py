"""The recent rows of a stream, by their numbers from its start."""

import numpy as np


class Tape:
    """Memory follows the rows that are not yet forgotten. A slice stays valid, whatever is added later."""

    def __init__(self) -> None:
        self._rows = np.empty(0, np.float32)
        self._first = self._needed = self.end = 0  # the numbers of the first row held, and of the first one wanted

    def __getitem__(self, span: slice) -> np.ndarray:
        assert span.start >= self._needed
        return self._rows[span.start - self._first : min(span.stop, self.end) - self._first]

    def append(self, rows: np.ndarray) -> None:
        """Add rows, which must not change afterwards."""
        held = self[self._needed : self.end]
        if not len(held):
            self._rows, self._first = rows, self.end
        else:
            if self.end + len(rows) > self._first + len(self._rows):
                self._rows = np.empty((2 * len(held) + len(rows), *rows.shape[1:]), rows.dtype)
                self._first = self._needed
                self._rows[: len(held)] = held
            self._rows[self.end - self._first :][: len(rows)] = rows
        self.end += len(rows)

    def forget(self, stop: int) -> None:
        """No row before `stop` will be asked for again."""
        self._needed = max(self._needed, min(stop, self.end))
