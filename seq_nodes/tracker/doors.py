"""Where people come and go, which tells someone who has left from someone who is hidden."""

import numpy as np

from seq_nodes.streams import Array

_REMEMBERED = 256
_WIDTH = 0.7
"""Of a door: in metres for the place, and metres a second for the velocity."""


class Doors:
    """The latest arrivals and departures. An arrival is kept as a departure played backwards."""

    def __init__(self) -> None:
        self._passages = np.empty((4, 0))

    def note(self, course: Array, *, arriving: bool) -> None:
        """`course` is [6, person], as in People."""
        passages = np.concatenate([self._passages, _outwards(course, arriving)], axis=1)
        self._passages = passages[:, -_REMEMBERED:]

    def traffic(self, course: Array, *, arriving: bool) -> Array:
        """[person] about how many have come or gone at that place, in that direction."""
        apart = _outwards(course, arriving)[:, :, None] - self._passages[:, None]
        return np.exp(-0.5 * np.minimum((apart * apart).sum(axis=0), 50)).sum(axis=1)


def _outwards(course: Array, arriving: bool) -> Array:
    return np.concatenate([course[:2], -course[3:5] if arriving else course[3:5]]) / _WIDTH
