"""Places that were examined and held nobody. Until they change, they need no second look."""

from collections import deque

import numpy as np

from seq_nodes.streams import Array

LAG_SCANS = 8
"""A rejection takes effect this many scans later, so that as many can be examined at once."""
_LIFE_SCANS = 20, 60
"""Each lasts for a time of its own, so that they do not all run out in one scan."""
_MAX_ROWS = 400
"""A moving sensor rejects new places in every scan, and never sees them again."""
_SAME_PLACE_M, _SAME_ODDS = 0.12, 1.5


class Rejections:
    """Rows of x, y and the proposal's log-odds, in the level frame of the sensor."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[int, Array]] = deque()
        self._rows = np.empty((0, 3))
        self._last_scans = np.empty(0, int)
        self._rng = np.random.default_rng(0)

    def add(self, scan_number: int, rows: Array) -> None:
        self._waiting.append((scan_number, rows))

    def in_force(self, scan_number: int) -> Array:
        while self._waiting and self._waiting[0][0] <= scan_number - LAG_SCANS:
            number, rows = self._waiting.popleft()
            last_scans = number + self._rng.integers(*_LIFE_SCANS, len(rows))
            self._rows = np.vstack([self._rows, rows])
            self._last_scans = np.append(self._last_scans, last_scans)
        alive = np.flatnonzero(self._last_scans >= scan_number)[-_MAX_ROWS:]
        self._rows, self._last_scans = self._rows[alive], self._last_scans[alive]
        return self._rows


def unchanged(proposals: Array, rejections: Array) -> Array:
    """Which rows of `proposals` are at a rejected place, and no likelier than it was."""
    x, y, odds = proposals.T[..., None] - rejections.T[:, None]
    return ((x * x + y * y < _SAME_PLACE_M**2) & (odds < _SAME_ODDS)).any(axis=1)
