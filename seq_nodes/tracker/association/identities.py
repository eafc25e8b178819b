"""Giving ids to newcomers, and dropping whoever has been gone too long."""

import numpy as np

from seq_nodes.streams import MAX_PEOPLE, Array
from seq_nodes.tracker.association.entry_zones import EntryZones
from seq_nodes.tracker.association.matching import recognise
from seq_nodes.tracker.settings import TrackerSettings
from seq_nodes.tracker.track_table import TrackTable

MOST_REMEMBERED = 4 * MAX_PEOPLE
_CANDIDATE_GAP_S = 0.2
_CONFIRM_SIGHTINGS = 3
_LAST_TWO = np.uint64(0b11)
_OPENING_S = 0.2  # those in the first frames of a stream came through no door
_TICK_S = 1e-3  # stamps are rounded, so a time of exactly some frames must not decide anything


class Identities:
    """Ids count up from 1, and none is given twice."""

    def __init__(self) -> None:
        self._last_id = 0
        self.entry_zones = EntryZones()

    def review(
        self, people: TrackTable, now_s: float, period_s: float, settings: TrackerSettings
    ) -> TrackTable:
        """Name, in place, the candidates who have stayed. Returns those still worth keeping."""
        unseen_s, candidate = now_s - people.seen_s, people.id == 0
        memory_s = max(settings.remember_s, settings.coast_s)
        kept = unseen_s <= np.where(candidate, max(_CANDIDATE_GAP_S, period_s), memory_s) + _TICK_S
        if len(people) > MOST_REMEMBERED:
            kept[np.argsort(unseen_s)[MOST_REMEMBERED:]] = False
        departed = ~(kept | candidate)
        if (back := ((people.seen_mask & _LAST_TWO) == 1) & (unseen_s == 0) & ~candidate).any():
            self.entry_zones.note(people.course[:, back], passage=False)
        if candidate.any():
            ready = candidate & (unseen_s == 0)
            ready &= now_s - people.born_s > settings.confirm_s - _TICK_S
            ready &= people.sightings >= (_CONFIRM_SIGHTINGS if settings.confirm_s else 1)
            if ready.any():
                kept[self._name(people, ready, kept & ~candidate & (unseen_s > 0))] = False
        if kept.all():
            return people
        self.entry_zones.note(people.course[:, departed])
        return people.where(kept)

    def present(self, people: TrackTable, unseen_s: Array, coast_s: float) -> Array:
        """The columns that get a box. Someone who vanishes by a door has probably left."""
        shown = np.flatnonzero((people.id > 0) & (unseen_s < coast_s + _TICK_S))
        if (missed := unseen_s[shown] > 0).any():
            columns = shown[missed]
            passages, dropouts = self.entry_zones.traffic(people.course[:, columns])
            odds = passages / (1 + dropouts)
            missed[missed] = unseen_s[columns] * (1 + 2 * odds**2) >= coast_s + _TICK_S
            return shown[~missed]
        return shown

    def _name(self, people: TrackTable, ready: Array, hidden: Array) -> Array:
        """Returns the columns of the hidden people whose ids have passed to newcomers."""
        crowd = int(np.count_nonzero(people.id))
        found = recognise(people.where(hidden), people.where(ready), crowd, self.entry_zones)
        newcomers, former = np.flatnonzero(ready), np.flatnonzero(hidden)[found[found >= 0]]
        people.id[newcomers[found >= 0]] = people.id[former]
        strangers = newcomers[found < 0]
        people.id[strangers] = self._last_id + 1 + np.arange(len(strangers))
        self._last_id += len(strangers)
        arrivals = strangers[people.born_s[strangers] > _OPENING_S]
        self.entry_zones.note(people.course[:, arrivals], arriving=True)
        return former
