"""Keeping the tracks that several sensors have of one person under one id."""

from collections.abc import Sequence

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.association.assignment import NEVER, assign
from seq_nodes.tracker.sensor import MAX_SCATTER_M, Sensor
from seq_nodes.tracker.track_table import BREAK_S, VELOCITY, TrackTable

MAX_OFFSET_M = 0.5
"""The largest miscalibration that is corrected."""

_LINK_M = 0.22
_SCATTERS = 2
"""Two tracks are one person within _LINK_M and this multiple of the sensors' usual disagreement."""
_SPLIT_FACTOR = 1.4
"""They are two again at this multiple of that distance."""
_LEAST_SCATTER_M = 0.03
_VELOCITY_S = 0.1
"""A difference of velocity counts as the distance that it makes in this time."""
_HANDOVER_S = 0.6
_PRIOR_S = 0.5
_CALIBRATION_S = 20.0


def link(sensor: Sensor, tracks: TrackTable, other: Sensor, eligible: Array) -> Array:
    """Return the id of each of `tracks` among the `eligible` tracks of `other`, or 0."""
    theirs = other.table.where(eligible)
    apart = tracks.expected(sensor.now_s)[:, :, None] - theirs.expected(sensor.now_s)[:, None]
    drift = tracks.course[VELOCITY, :, None] - theirs.course[VELOCITY, None]
    distance_m = np.hypot(*apart) + _VELOCITY_S * np.hypot(*drift)
    distance_m[seen_together(sensor.table, tracks, theirs.id)] = NEVER
    columns = assign(distance_m, _link_m(sensor, other))
    return np.append(theirs.id, 0)[columns]


def reconcile(sensor: Sensor, other: Sensor, newest_s: float, reference: Sensor) -> None:
    """Compare the people whom the sensor has just seen with those of `other`.

    Tracks of one id calibrate the sensors, or are parted if they have drifted apart. Tracks of two
    ids that are one person take the older id.
    """
    ours = np.flatnonzero((sensor.table.id > 0) & (sensor.table.seen_s == sensor.now_s))
    theirs = np.flatnonzero(in_view(other, newest_s))
    same = sensor.table.id[ours, None] == other.table.id[theirs]
    unlinked = sensor.table.id[ours[~same.any(axis=1)]]
    rows, columns = np.nonzero(same)
    ours, theirs = ours[rows], theirs[columns]

    # They are compared at the other's time if that is later, so that neither is run backwards.
    then_s = max(sensor.now_s, other.now_s)
    apart = other.table.expected(then_s)[:, theirs] - sensor.table.expected(then_s)[:, ours]
    parted = np.hypot(*apart) > _SPLIT_FACTOR * _link_m(sensor, other)
    if not parted.all():
        if sensor is reference:
            _calibrate(other, -apart[:, ~parted], sensor.period_s)
        else:
            _calibrate(sensor, apart[:, ~parted], sensor.period_s)
    if parted.any():
        _split(sensor, ours[parted], other, theirs[parted])
    if len(unlinked) and not same.any(axis=0).all():
        _merge(sensor, unlinked, other, newest_s)


def in_view(sensor: Sensor, newest_s: float) -> Array:
    """Say which of the sensor's tracks have an id and were seen just now."""
    return (sensor.table.id > 0) & (sensor.unseen_s(newest_s) < BREAK_S)


def handing_over(sensor: Sensor, to: Sensor, newest_s: float) -> Array:
    """Say which of the sensor's people are in view, or were as the other began to see someone."""
    recent = (sensor.table.id > 0) & (sensor.table.seen_s > to.now_s - _HANDOVER_S)
    return recent | in_view(sensor, newest_s)


def seen_together(table: TrackTable, tracks: TrackTable, ids: Array) -> Array:
    """Say [track, id] whether the sensor of `table` lately saw the two in one frame."""
    masks = np.where(table.id == ids[:, None], table.seen_mask, np.uint64(0))
    return (tracks.seen_mask[:, None] & masks.max(axis=1, initial=0)) > 0


def _link_m(sensor: Sensor, other: Sensor) -> float:
    """Return how far apart one person's tracks may be. The reference has no scatter of its own."""
    calibrated = [one.scatter_m for one in (sensor, other) if one.compared_s]
    return _LINK_M + _SCATTERS * max(calibrated, default=sensor.scatter_m)


def _calibrate(sensor: Sensor, apart: Array, period_s: float) -> None:
    """Move the sensor's offset towards the disagreement [2, person] of the last seconds.

    A pair that is unusually far apart may be two companions, and counts for little.
    """
    step_s = min(period_s, BREAK_S)
    sensor.compared_s += step_s
    share = step_s / min(_PRIOR_S + sensor.compared_s, _CALIBRATION_S)
    distance_m = np.hypot(*apart)
    usual_m = 2 * max(sensor.scatter_m, _LEAST_SCATTER_M)
    weights = 1 / (1 + (distance_m / usual_m) ** 4)
    scatter_m = np.minimum(distance_m, usual_m).mean()
    sensor.scatter_m = min(sensor.scatter_m + share * (scatter_m - sensor.scatter_m), MAX_SCATTER_M)
    offset = sensor.offset[:2] + share * (apart * weights).mean(axis=1)
    offset /= max(np.hypot(*offset) / MAX_OFFSET_M, 1)
    sensor.table.shift(offset - sensor.offset[:2])
    sensor.offset[:2] = offset


def _merge(sensor: Sensor, ids: Array, other: Sensor, newest_s: float) -> None:
    tracks = sensor.table.where(np.isin(sensor.table.id, ids))
    links = link(sensor, tracks, other, in_view(other, newest_s))
    for own, linked in zip(tracks.id, links, strict=True):
        if not linked:
            continue
        theirs = other.table.where(other.table.id == linked)
        if not seen_together(other.table, theirs, np.array([own])).any():
            _rename([sensor, other], max(own, linked), min(own, linked))


def _rename(sensors: Sequence[Sensor], old: int, new: int) -> None:
    """Give the track `old` the id `new`. A sensor that has both keeps the one it saw last."""
    for sensor in sensors:
        table = sensor.table
        table.id[table.id == old] = new
        both = table.id == new
        sensor.table = table.where(
            ~both | (table.seen_s == table.seen_s[both].max(initial=-np.inf))
        )


def _split(sensor: Sensor, ours: Array, other: Sensor, theirs: Array) -> None:
    """The id stays with the track that has gone longer without a break. The other starts again."""
    we_keep = sensor.table.unbroken_since_s[ours] < other.table.unbroken_since_s[theirs]
    for loser, columns in ((sensor, ours[~we_keep]), (other, theirs[we_keep])):
        loser.table = loser.table.pick(np.delete(np.arange(len(loser.table)), columns))
