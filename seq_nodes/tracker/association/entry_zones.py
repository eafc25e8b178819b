"""Where people come and go, which tells someone who has left from someone who is hidden."""

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.track_table import PLACE, VELOCITY

_REMEMBERED = 1024
_WIDTH = 0.7
"""Of a zone: in metres for the place, and metres a second for the velocity."""
_LONG_GAP_S = 0.5
_PRIOR_EXITS = 0.1
_TICK_S = 1e-3


class EntryZones:
    """The latest passages in and out of one sensor's view, and the dropouts that were neither.

    Courses are as in TrackTable. An arrival is kept as a departure played backwards.
    """

    def __init__(self) -> None:
        self._events = np.empty((4, 0), np.float32)
        self._gaps_s = np.empty(0)
        """How long each dropout lasted. It is infinite for a departure and NaN for an arrival."""
        self._dropouts_s = np.empty(0)
        self._departures = 0

    def note_arrivals(self, course: Array) -> None:
        self._note(_outwards(course, arriving=True), np.nan)

    def note_departures(self, course: Array) -> None:
        self._note(_outwards(course, arriving=False), np.inf)

    def note_dropouts(self, course: Array, gap_s: Array) -> None:
        self._note(_outwards(course, arriving=False), gap_s)

    def traffic(self, course: Array, *, arriving: bool = False) -> tuple[Array, Array]:
        """Count the passages, and the dropouts, that had about each course's place and velocity."""
        apart = _outwards(course, arriving)[:, :, None] - self._events[:, None]
        nearness = np.exp(-0.5 * np.minimum((apart * apart).sum(axis=0), 50))
        dropout = np.isfinite(self._gaps_s).astype(np.float32)
        return nearness @ (1 - dropout), nearness @ dropout

    def exit_odds(self, course: Array) -> Array:
        """Return the odds that people who vanished on these courses have left."""
        passages, dropouts = self.traffic(course)
        anywhere = (self._departures + _PRIOR_EXITS) / (len(self._dropouts_s) + 1)
        return (passages + min(anywhere, 1)) / (dropouts + 1)

    def share_longer(self, unseen_s: Array) -> Array:
        """Return the share of dropouts that went on for longer than `unseen_s`."""
        ended = np.searchsorted(self._dropouts_s, unseen_s + _TICK_S)
        return (len(self._dropouts_s) - ended) / (len(self._dropouts_s) + 1)

    @property
    def return_odds(self) -> float:
        """The odds that someone who is gone for long comes back."""
        return (np.count_nonzero(self._dropouts_s > _LONG_GAP_S) + 1) / (self._departures + 1)

    def _note(self, events: Array, gap_s: Array | float) -> None:
        if not events.size:
            return
        gaps_s = np.full(events.shape[1], gap_s)
        self._events = np.concatenate([self._events, events], axis=1)[:, -_REMEMBERED:]
        self._gaps_s = np.concatenate([self._gaps_s, gaps_s])[-_REMEMBERED:]
        self._dropouts_s = np.sort(self._gaps_s[np.isfinite(self._gaps_s)])
        self._departures = int(np.count_nonzero(self._gaps_s == np.inf))


def _outwards(course: Array, arriving: bool) -> Array:
    velocity = -course[VELOCITY] if arriving else course[VELOCITY]
    return np.concatenate([course[PLACE], velocity], dtype=np.float32) / _WIDTH
