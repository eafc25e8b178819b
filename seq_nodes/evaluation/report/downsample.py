"""Bounded digests of endless series, so that a long recording takes no more memory to plot."""

import numpy as np

from seq_nodes.streams import Array

_BINS = 2048


class Timeline:
    """The mean and the least of `width` series in bins of time, which widen as time goes on."""

    def __init__(self, width: int, step_s: float) -> None:
        self.step_s = step_s
        self._counts = np.zeros((_BINS, 1))
        self._sums = np.zeros((_BINS, width))
        self._least = np.full((_BINS, width), np.nan)

    def add(self, times_s: Array, values: Array) -> None:
        """`values` is [time, width]. Times count from 0."""
        if not len(times_s):
            return
        while times_s.max() >= _BINS * self.step_s:
            self._widen()
        bins = (times_s.clip(0) / self.step_s).astype(int)
        starts = np.flatnonzero(np.diff(bins, prepend=-1))
        np.add.at(self._counts[:, 0], bins[starts], np.diff(starts, append=len(bins)))
        np.add.at(self._sums, bins[starts], np.add.reduceat(values, starts, dtype=float))
        np.fmin.at(self._least, bins[starts], np.minimum.reduceat(values, starts))

    @property
    def times_s(self) -> Array:
        """The middle of each bin, up to the last that holds anything."""
        return (np.arange(np.flatnonzero(self._counts).max(initial=-1) + 1) + 0.5) * self.step_s

    @property
    def mean(self) -> Array:
        """[bin, width], with NaN for an empty bin."""
        return (self._sums / np.where(self._counts, self._counts, np.nan))[: len(self.times_s)]

    @property
    def least(self) -> Array:
        return self._least[: len(self.times_s)]

    def _widen(self) -> None:
        self.step_s *= 2
        for table in (self._counts, self._sums):
            table[: _BINS // 2], table[_BINS // 2 :] = table[::2] + table[1::2], 0
        least = self._least
        least[: _BINS // 2], least[_BINS // 2 :] = np.fmin(least[::2], least[1::2]), np.nan


class Thinned:
    """The rows of all frames, or of every 2nd, 4th... frame once there are over `most`."""

    def __init__(self, width: int, most: int) -> None:
        self.rows: Array = np.empty((0, width))
        """The first column is the frame's number."""
        self._most, self._stride = most, 1

    def add(self, rows: Array) -> None:
        self.rows = np.concatenate([self.rows, rows[rows[:, 0] % self._stride == 0]])
        while len(self.rows) > self._most:
            self._stride *= 2
            self.rows = self.rows[self.rows[:, 0] % self._stride == 0]
