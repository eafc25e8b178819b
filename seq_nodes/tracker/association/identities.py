"""Giving ids to newcomers, and dropping whoever has been gone too long."""

from collections.abc import Sequence

import numpy as np

from seq_nodes.streams import MAX_PEOPLE, Array
from seq_nodes.tracker.association.assignment import Costs
from seq_nodes.tracker.association.fusion import handing_over, link, seen_together
from seq_nodes.tracker.association.recognition import DOUBLE_M, recognise
from seq_nodes.tracker.sensor import Sensor
from seq_nodes.tracker.settings import TrackerSettings
from seq_nodes.tracker.track_table import PLACE, VELOCITY, TrackTable

MOST_REMEMBERED = 4 * MAX_PEOPLE
LONGEST_COAST = 4
"""As a multiple of `coast_s`, where most people who are unseen for that long come back."""

_COAST_PER_SIGHTING = 0.3
"""In frames. A track that has hardly been seen may be a ghost, and so hardly coasts."""
_CANDIDATE_GAP_S = 0.2
_CONFIRM_SIGHTINGS = 3
_FEW_GHOSTS = 0.25
"""A sensor with a smaller `ghost_share` confirms a walker with one sighting fewer."""
_WALKING_M_S = 2.5
_OPENING_S = 0.2
"""Those in a sensor's first frames came through no entry zone."""
_TICK_S = 1e-3
"""Stamps are rounded, so a time of exactly some frames must not decide anything."""

# A candidate beside someone else may be a second detection of them.
_SAME_BODY_M = 0.25
_DOUBLE_S = 1.2
_ESTABLISHED_S = 0.5

# The last two bits of `seen_mask`.
_SEEN_TWICE = np.uint64(0b11)
_JUST_BACK = np.uint64(0b01)
_JUST_MISSED = np.uint64(0b10)


class Identities:
    """Ids count up from 1, and none is given twice."""

    def __init__(self, recognition: Costs) -> None:
        self._recognition = recognition
        self._last_id = 0

    def review(
        self, sensor: Sensor, others: Sequence[Sensor], newest_s: float, settings: TrackerSettings
    ) -> Array:
        """Name the sensor's candidates who have stayed. Returns which tracks are worth keeping."""
        table = sensor.table
        named = table.id > 0
        last_two = table.seen_mask & _SEEN_TWICE
        if (steady := named & (last_two == _SEEN_TWICE)).all():
            return steady
        if (back := named & (last_two == _JUST_BACK)).any():
            sensor.zones.note_dropouts(table.course[:, back], table.gap_s[back])
        if (missed := named & (last_two == _JUST_MISSED)).any():
            table.exit_odds[missed] = sensor.zones.exit_odds(table.course[:, missed])
        kept = _remembered(sensor, settings)
        if not named.all() and len(ready := _confirmed(sensor, settings.confirm_s)):
            self._name(sensor, ready, others, newest_s, settings)
            newcomer = np.zeros(len(table), bool)
            newcomer[ready] = True
            kept &= newcomer | ~np.isin(table.id, table.id[ready])
        return kept

    def _name(
        self,
        sensor: Sensor,
        ready: Array,
        others: Sequence[Sensor],
        newest_s: float,
        settings: TrackerSettings,
    ) -> None:
        """Give each an id: that of another sensor's person, of someone hidden, or a new one."""
        table = sensor.table
        sensor.count_tracks(people=len(ready))
        for other in others:
            table.id[ready] = link(
                sensor, table.pick(ready), other, handing_over(other, sensor, newest_s)
            )
            ready = ready[table.id[ready] == 0]

        newcomers = table.pick(ready)
        hidden = _hidden([sensor, *others], newest_s, _memory_s(settings))
        possible = ~seen_together(table, newcomers, hidden.id)
        former = recognise(sensor, newcomers, hidden, possible, self._recognition)
        back = former >= 0
        table.id[ready[back]] = hidden.id[former[back]]
        gap_s = newcomers.born_s[back] - hidden.seen_s[former[back]]
        sensor.zones.note_dropouts(hidden.course[:, former[back]], gap_s)

        strangers = ready[~back]
        table.id[strangers] = self._last_id + 1 + np.arange(len(strangers))
        self._last_id += len(strangers)
        arrivals = strangers[table.born_s[strangers] > sensor.started_s + _OPENING_S]
        sensor.zones.note_arrivals(table.course[:, arrivals])


def present(sensor: Sensor, newest_s: float, coast_s: float) -> Array:
    """Return the columns that get a box.

    A box coasts less where people leave the view, and more where they have mostly come back.
    """
    table = sensor.table
    unseen_s = sensor.unseen_s(newest_s)
    if not np.count_nonzero(unseen_s):
        return table.id.nonzero()[0]
    shown = unseen_s * (1 + 2 * table.exit_odds**2) < coast_s + _TICK_S
    hopeful = sensor.zones.share_longer(unseen_s) > table.exit_odds
    shown |= hopeful & (unseen_s < LONGEST_COAST * coast_s + _TICK_S)
    shown &= unseen_s < _COAST_PER_SIGHTING * table.sightings * sensor.usual_period_s + _TICK_S
    return np.flatnonzero(shown & (table.id > 0))


def _memory_s(settings: TrackerSettings) -> float:
    return max(settings.remember_s, settings.coast_s) + _TICK_S


def _remembered(sensor: Sensor, settings: TrackerSettings) -> Array:
    """Say which tracks are kept, and learn from those that are not."""
    table = sensor.table
    unseen_s = sensor.now_s - table.seen_s
    candidate_s = max(_CANDIDATE_GAP_S, sensor.period_s) + _TICK_S
    kept = unseen_s <= np.where(table.id > 0, _memory_s(settings), candidate_s)
    if len(table) > MOST_REMEMBERED:
        kept[np.argsort(unseen_s)[MOST_REMEMBERED:]] = False
    if not kept.all():
        brief = table.sightings <= _CONFIRM_SIGHTINGS
        sensor.zones.note_departures(table.course[:, ~kept & ~brief & (table.id > 0)])
        sensor.count_tracks(ghosts=int(np.count_nonzero(~kept & brief & (table.sightings > 1))))
    return kept


def _confirmed(sensor: Sensor, confirm_s: float) -> Array:
    """Return the columns of the candidates who have shown themselves to be people."""
    table = sensor.table
    needed: Array | int = _CONFIRM_SIGHTINGS if confirm_s else 0
    if sensor.ghost_share < _FEW_GHOSTS:
        walking = np.hypot(*(table.course[VELOCITY] - sensor.flow()[:, None])) < _WALKING_M_S
        needed -= walking.astype(int)
    ready = (table.id == 0) & (table.seen_s == sensor.now_s) & (table.sightings >= needed)
    columns = np.flatnonzero(ready & (sensor.now_s - table.born_s > confirm_s - _TICK_S))
    if not len(columns):
        return columns
    doubles = _doubles(table, columns, sensor.now_s)
    table.seen_mask[columns[doubles]] = 0  # it may yet turn out to be that person
    return columns[~doubles]


def _doubles(table: TrackTable, columns: Array, now_s: float) -> Array:
    """Say which of these candidates are probably a second detection of an older track."""
    distance_m = np.hypot(*(table.course[PLACE, columns, None] - table.course[PLACE, None]))
    born_s = table.born_s[columns, None]
    older = (np.arange(len(table)) < columns[:, None]) & (table.seen_s == now_s)
    beside = (distance_m < DOUBLE_M) & (table.born_s < born_s - _ESTABLISHED_S)
    beside &= now_s - born_s < _DOUBLE_S
    return (older & (beside | (distance_m < _SAME_BODY_M))).any(axis=1)


def _hidden(sensors: Sequence[Sensor], newest_s: float, memory_s: float) -> TrackTable:
    """Return the latest track of each person whom no sensor now sees. The first sensor asks."""
    unseen_s = np.concatenate([sensor.unseen_s(newest_s) for sensor in sensors])
    tracks = sum((sensor.table for sensor in sensors[1:]), sensors[0].table)
    newest_first = np.argsort(unseen_s, kind="stable")
    latest = newest_first[np.unique(tracks.id[newest_first], return_index=True)[1]]
    latest = latest[
        (tracks.id[latest] > 0) & (unseen_s[latest] > 0) & (unseen_s[latest] < memory_s)
    ]
    hidden = tracks.pick(latest)
    hidden.source_id[latest >= len(sensors[0].table)] = -1  # each source has names of its own
    return hidden
