"""Where people come and go, which tells someone who has left from someone who is hidden."""

import numpy as np

from seq_nodes.streams import Array

_REMEMBERED = 1024
_WIDTH = 0.7
"""Of a door: in metres for the place, and metres a second for the velocity."""


class EntryZones:
    """The latest passages in and out of view, and the dropouts that turned out to be neither.

    Courses are [6, person], as in TrackTable. An arrival is kept as a departure played backwards.
    """

    def __init__(self) -> None:
        self._events, self._passages = np.empty((4, 0), np.float32), np.empty(0, bool)

    def note(self, course: Array, *, arriving: bool = False, passage: bool = True) -> None:
        events = np.concatenate([self._events, _outwards(course, arriving)], axis=1)
        passages = np.concatenate([self._passages, np.full(course.shape[1], passage)])
        self._events, self._passages = events[:, -_REMEMBERED:], passages[-_REMEMBERED:]

    def traffic(self, course: Array, *, arriving: bool = False) -> tuple[Array, Array]:
        """[person] about how many passages, and how many dropouts, had that place and direction."""
        apart = _outwards(course, arriving)[:, :, None] - self._events[:, None]
        nearness = np.exp(-0.5 * np.minimum((apart * apart).sum(axis=0), 50))
        return nearness @ self._passages, nearness @ ~self._passages


def _outwards(course: Array, arriving: bool) -> Array:
    velocity = -course[3:5] if arriving else course[3:5]
    return np.concatenate([course[:2], velocity], dtype=np.float32) / _WIDTH
