"""Downsampling series, so that the plots of a long recording need no more memory."""

import numpy as np

from seq_nodes.streams import Array

_BINS = 2048


class Timeline:
    """The mean and the minimum of `width` series, in a fixed number of time bins that widen."""

    def __init__(self, width: int, step_s: float) -> None:
        self.step_s = step_s
        self._counts = np.zeros((_BINS, 1))
        self._sums = np.zeros((_BINS, width))
        self._least = np.full((_BINS, width), np.nan)

    def add(self, times_s: Array, values: Array) -> None:
        """Add `values` of shape [time, width], at times that count from 0."""
        if not len(times_s):
            return
        while times_s.max() >= _BINS * self.step_s:
            self._widen()
        bins = (times_s.clip(0) / self.step_s).astype(int)
        starts = np.flatnonzero(np.diff(bins, prepend=-1))
        np.add.at(self._counts[:, 0], bins[starts], np.diff(starts, append=len(bins)))
        np.add.at(self._sums, bins[starts], np.add.reduceat(values, starts, dtype=float))
        np.fmin.at(self._least, bins[starts], np.fmin.reduceat(values, starts))

    @property
    def times_s(self) -> Array:
        """The middle of each bin, up to the last that holds anything."""
        last = np.flatnonzero(self._counts).max(initial=-1)
        return (np.arange(last + 1) + 0.5) * self.step_s

    @property
    def mean(self) -> Array:
        """The means as [bin, width], with NaN for an empty bin."""
        counts = np.where(self._counts, self._counts, np.nan)
        return (self._sums / counts)[: len(self.times_s)]

    @property
    def least(self) -> Array:
        """The least values as [bin, width], with NaN for an empty bin."""
        return self._least[: len(self.times_s)]

    def _widen(self) -> None:
        self.step_s *= 2
        self._counts = _paired(self._counts, np.add, 0.0)
        self._sums = _paired(self._sums, np.add, 0.0)
        self._least = _paired(self._least, np.fmin, np.nan)


def _paired(bins: Array, join: np.ufunc, empty: float) -> Array:
    """Join the bins in pairs, and fill the second half with empty ones."""
    joined = join(bins[::2], bins[1::2])
    return np.concatenate([joined, np.full_like(joined, empty)])


class FrameSample:
    """The rows of all frames, or of every 2nd, 4th... frame once there are over `max_rows`."""

    def __init__(self, width: int, max_rows: int) -> None:
        self.rows: Array = np.empty((0, width))
        """The first column is the frame's number."""
        self._max_rows = max_rows
        self._stride = 1

    def add(self, rows: Array) -> None:
        self.rows = np.concatenate([self.rows, self._sampled(rows)])
        while len(self.rows) > self._max_rows:
            self._stride *= 2
            self.rows = self._sampled(self.rows)

    def _sampled(self, rows: Array) -> Array:
        return rows[rows[:, 0] % self._stride == 0]
