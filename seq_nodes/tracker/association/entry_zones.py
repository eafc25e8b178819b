"""Statistics of a site: where people enter and leave the view, and how many tracks are false."""

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.estimates import POSITION, VELOCITY

TICK_S = 1e-3
"""A margin on times. Stamps are rounded, so a limit of exactly N frames would be unreliable."""
_MAX_EVENTS = 1024
_KERNEL_WIDTH = 0.7
"""In metres for a position, and in metres a second for a velocity."""
_LONG_GAP_S = 0.5
_PRIOR_EXITS = 0.1
_GHOST_DECAY = 0.98
_PRIOR_GHOSTS = 1.5


class EntryZones:
    """The latest entries, exits and dropouts, for kernel density estimates.

    A dropout is a gap in the detections of a person who came back. An entry is stored with its
    velocity reversed, so that entries and exits at one door support each other. Arguments named
    `motion` are columns of `Estimates.motion`.
    """

    def __init__(self) -> None:
        self._events = np.empty((4, 0), np.float32)
        self._gaps_s = np.empty(0)
        """The length of each dropout. It is infinite for an exit and NaN for an entry."""
        self._dropouts_s = np.empty(0)
        self._exits = 0
        self._tracks = self._ghosts = 0.0

    def add_entries(self, motion: Array) -> None:
        self._add(_kernel_inputs(motion, entering=True), np.nan)

    def add_exits(self, motion: Array) -> None:
        self._add(_kernel_inputs(motion, entering=False), np.inf)

    def add_dropouts(self, motion: Array, gap_s: Array) -> None:
        self._add(_kernel_inputs(motion, entering=False), gap_s)

    def count_tracks(self, *, people: int = 0, ghosts: int = 0) -> None:
        """Count new people, and ghosts: tracks that ended after two or three detections."""
        decay = _GHOST_DECAY ** (people + ghosts)
        self._tracks = decay * self._tracks + people + ghosts
        self._ghosts = decay * self._ghosts + ghosts

    @property
    def ghost_share(self) -> float:
        """The share of ghosts among the latest tracks. It starts at 1."""
        return (self._ghosts + _PRIOR_GHOSTS) / (self._tracks + _PRIOR_GHOSTS)

    def traffic(self, motion: Array, *, entering: bool = False) -> tuple[Array, Array]:
        """Count the entries and exits, and the dropouts, near each position and velocity."""
        differences = _kernel_inputs(motion, entering)[:, :, None] - self._events[:, None]
        kernel = np.exp(-0.5 * (differences * differences).sum(axis=0).clip(0, 50))
        is_dropout = np.isfinite(self._gaps_s).astype(np.float32)
        return kernel @ (1 - is_dropout), kernel @ is_dropout

    def exit_odds(self, motion: Array) -> Array:
        """Return the odds that people who vanished with this motion have left the view."""
        passages, dropouts = self.traffic(motion)
        prior = (self._exits + _PRIOR_EXITS) / (len(self._dropouts_s) + 1)
        return (passages + min(prior, 1)) / (dropouts + 1)

    def share_longer(self, unseen_s: Array) -> Array:
        """Return the share of dropouts that lasted longer than `unseen_s`."""
        shorter = self._dropouts_s.searchsorted(unseen_s + TICK_S)
        return (len(self._dropouts_s) - shorter) / (len(self._dropouts_s) + 1)

    @property
    def return_odds(self) -> float:
        """The odds that a person who is unseen for a long time comes back."""
        return (np.count_nonzero(self._dropouts_s > _LONG_GAP_S) + 1) / (self._exits + 1)

    def _add(self, events: Array, gap_s: Array | float) -> None:
        if not events.size:
            return
        gaps_s = np.full(events.shape[1], gap_s)
        self._events = np.concatenate([self._events, events], axis=1)[:, -_MAX_EVENTS:]
        self._gaps_s = np.concatenate([self._gaps_s, gaps_s])[-_MAX_EVENTS:]
        self._dropouts_s = np.sort(self._gaps_s[np.isfinite(self._gaps_s)])
        self._exits = int(np.count_nonzero(self._gaps_s == np.inf))


def _kernel_inputs(motion: Array, entering: bool) -> Array:
    velocity = -motion[VELOCITY] if entering else motion[VELOCITY]
    return np.concatenate([motion[POSITION], velocity], dtype=np.float32) / _KERNEL_WIDTH
