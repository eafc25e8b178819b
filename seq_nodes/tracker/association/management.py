"""Track management: confirming new tracks, coasting unseen ones, and deleting old ones."""

from collections.abc import Iterator

import numpy as np

from seq_nodes.streams import MAX_PEOPLE, Array
from seq_nodes.tracker.association.entry_zones import TICK_S
from seq_nodes.tracker.association.reidentification import DUPLICATE_M, Reidentifier
from seq_nodes.tracker.estimates import VELOCITY
from seq_nodes.tracker.sensor import Sensor
from seq_nodes.tracker.settings import TrackerSettings
from seq_nodes.tracker.stream import Stream
from seq_nodes.tracker.track_table import TrackTable

MAX_TRACKS = 4 * MAX_PEOPLE
CONFIRM_HITS = 3

_FEW_GHOSTS = 0.25
"""Under this share of ghosts, a track at walking speed is confirmed with one hit fewer."""
_MAX_WALKING_M_S = 2.5
_TENTATIVE_GAP_S = 0.2
_START_UP_S = 0.2
"""People in the first frames of a stream did not come through an entry zone."""
_MAX_COAST_FACTOR = 4
_COAST_FRAMES_PER_HIT = 0.3
"""A track with few hits may be a ghost, so its box coasts only briefly."""
_SAME_BODY_M = 0.25
_DUPLICATE_S, _ESTABLISHED_S = 1.2, 0.5
"""A track waits _DUPLICATE_S for an id if it starts next to one that is _ESTABLISHED_S older."""


def manage_tracks(
    stream: Stream,
    sensor: Sensor,
    settings: TrackerSettings,
    reidentifier: Reidentifier,
    new_ids: Iterator[int],
) -> Array:
    """Give ids to the tracks that this frame confirms. Returns a mask of the tracks to keep."""
    table, zones = stream.table, stream.zones
    missed_s = table.missed_s(stream.sensors, stream.now_s)
    before_s, table.unseen_s = table.unseen_s, missed_s.min(axis=0)
    confirmed = table.id > 0
    tentative = len(table) - np.count_nonzero(confirmed)
    if len(missed_s) == 1 and not tentative and not np.count_nonzero(table.unseen_s + before_s):
        return confirmed

    changed = confirmed & ((before_s > 0) != (table.unseen_s > 0))
    if np.count_nonzero(back := changed & (before_s > 0)):
        zones.add_dropouts(table.fused.motion[:, back], before_s[back] + sensor.period_s)
    if np.count_nonzero(vanished := changed & ~back):
        table.exit_odds[vanished] = zones.exit_odds(table.fused.motion[:, vanished])
    expired = _expired(table, sensor, settings)
    if np.count_nonzero(expired):
        brief = table.hits <= CONFIRM_HITS
        zones.add_exits(table.fused.motion[:, expired & confirmed & ~brief])
        zones.count_tracks(ghosts=int(np.count_nonzero(expired & brief & (table.hits > 1))))
        table.id[expired] = 0
    if len(missed_s) > 1:
        expired |= _split_between_sensors(table, missed_s == 0, stream.now_s)

    if tentative and len(new := _ready(stream, settings.confirm_s)):
        zones.count_tracks(people=len(new))
        hidden = reidentifier.match(stream, sensor, new, settings.use_source_ids)
        returned, strangers, hidden = new[hidden >= 0], new[hidden < 0], hidden[hidden >= 0]
        table.id[returned] = table.id[hidden]
        expired[hidden] = True
        gap_s = table.born_s[returned] - table.seen_s[hidden]
        zones.add_dropouts(table.fused.motion[:, hidden], gap_s)
        table.id[strangers] = [next(new_ids) for _ in strangers]
        zones.add_entries(table.fused.motion[:, strangers[table.born_s[strangers] > _START_UP_S]])
    return ~expired


def with_boxes(stream: Stream, coast_s: float) -> Array:
    """Return the columns of the tracks that get a box.

    A box coasts less where people leave the view, and longer where most have come back.
    """
    table = stream.table
    unseen_s = table.unseen_s
    if not np.count_nonzero(unseen_s):
        return table.id.nonzero()[0]
    shown = unseen_s * (1 + 2 * table.exit_odds**2) < coast_s + TICK_S
    likely_back = stream.zones.share_longer(unseen_s) > table.exit_odds
    shown |= likely_back & (unseen_s < _MAX_COAST_FACTOR * coast_s + TICK_S)
    period_s = max(sensor.usual_period_s for sensor in stream.sensors.values())
    shown &= unseen_s < _COAST_FRAMES_PER_HIT * table.hits * period_s + TICK_S
    return (shown & (table.id > 0)).nonzero()[0]


def _expired(table: TrackTable, sensor: Sensor, settings: TrackerSettings) -> Array:
    """Say which tracks have been unseen for too long, or are too many."""
    memory_s = max(settings.remember_s, settings.coast_s)
    tentative_s = max(_TENTATIVE_GAP_S, sensor.period_s)
    expired = table.unseen_s > np.where(table.id > 0, memory_s, tentative_s) + TICK_S
    if len(table) > MAX_TRACKS:
        expired[np.argsort(table.unseen_s)[MAX_TRACKS:]] = True
    return expired


def _ready(stream: Stream, confirm_s: float) -> Array:
    """Return the columns of the tentative tracks that can be confirmed now."""
    table = stream.table
    hits: Array | int = CONFIRM_HITS if confirm_s else 0
    if stream.zones.ghost_share < _FEW_GHOSTS:
        speed = np.hypot(*(table.fused.motion[VELOCITY] - table.common_velocity()))
        hits -= (speed < _MAX_WALKING_M_S).astype(int)
    age_s, seen = table.seen_s - table.born_s, table.unseen_s == 0
    new = np.flatnonzero(
        (table.id == 0) & seen & (table.hits >= hits) & (age_s > confirm_s - TICK_S)
    )
    if not len(new):
        return new

    # A tentative track next to an older one may be a second detection of the same person.
    distance_m = _distances(table, new, stream.now_s)
    established = table.born_s < table.born_s[new, None] - _ESTABLISHED_S
    waits = (distance_m < DUPLICATE_M) & established & (age_s[new, None] < _DUPLICATE_S)
    older = seen & (np.arange(len(table)) < new[:, None])
    return new[~(older & (waits | (distance_m < _SAME_BODY_M))).any(axis=1)]


def _split_between_sensors(table: TrackTable, seen: Array, now_s: float) -> Array:
    """Say which tracks are duplicates, because two sensors follow one person under two ids.

    `seen` [sensor, track] says which tracks each sensor detected in its last frame.
    """
    seen = seen & (table.id > 0)
    visible = np.asarray(seen.any(axis=0))
    pairs = visible & visible[:, None] & ~(seen.T @ seen) & (table.id < table.id[:, None])
    near = _distances(table, np.arange(len(table)), now_s) < table.tolerance_m
    return np.asarray((pairs & near).any(axis=1))


def _distances(table: TrackTable, columns: Array, now_s: float) -> Array:
    """Return the ground distance [column, track] from these tracks to all tracks."""
    position = table.fused.position_at(now_s)
    return np.hypot(*(position[:, columns, None] - position[:, None]))
