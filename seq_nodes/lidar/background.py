"""What has moved and what has stood still, by comparison with a few earlier scans.

A point is new if an earlier ray passed through its place, and old if that ray ended there. A place
that was hidden or out of view then says nothing, so a moving robot may explore.
"""

from dataclasses import dataclass

import numpy as np

from seq_nodes.lidar.points import spread
from seq_nodes.lidar.sweep import bearing_of
from seq_nodes.streams import Array

SNAPSHOT_PERIOD_S = 0.5
_AGES_S = 0.5, 1.5, 4.0, 12.0, 40.0
"""The earlier scans that are kept are up to about this old."""
_COLUMNS, _ROWS = 360, 120
_SNAPSHOT_POINTS = 40_000
_SAME_M = 0.15
_FEW_POINTS = 3
"""Added to a count, so that a share of very few points is small."""
_MAX_NEW_SURROUNDINGS = 0.1
"""If more of the surroundings is new, the sensor has moved in a way that its poses do not tell."""


@dataclass(frozen=True)
class Snapshot:
    """The nearest return in each direction of one scan; NaN where there was none."""

    ranges: Array
    pose: Array
    """[4, 4] From the sweep's frame, raised to the sensor, to the frame of the results."""

    @classmethod
    def of(cls, points: Array, pose: Array) -> "Snapshot":
        """`points` [3, point] are measured from the sensor."""
        if points.shape[1] > _SNAPSHOT_POINTS:
            points = points.take(spread(points.shape[1], _SNAPSHOT_POINTS), axis=1)
        directions, ranges = _polar(points)
        nearest = np.full(_ROWS * _COLUMNS, np.inf, np.float32)
        np.minimum.at(nearest, directions, ranges)
        # Widened, so that the edge of a thing is not new whenever a ray grazes it.
        nearest = np.minimum(nearest, np.minimum(np.roll(nearest, 1), np.roll(nearest, -1)))
        nearest[np.isinf(nearest)] = np.nan
        return cls(nearest, pose)


@dataclass(frozen=True)
class Motion:
    """For each group of points, from 0 to 1."""

    moved: Array
    """The share that is where an earlier scan saw free space."""
    still: Array
    """The share that has been there in every earlier scan."""
    sensor_adrift: bool = False
    """Whether the sensor moves, and no pose says how."""


class Background:
    """A few earlier scans, from the latest to one that is about a minute old."""

    def __init__(self) -> None:
        self._kept: list[tuple[float, Snapshot]] = []

    def remember(self, snapshot: Snapshot, now_s: float) -> None:
        """Each scan that is pushed out of its place moves to the next, if that one is due."""
        arriving = now_s, snapshot
        for place, age_s in enumerate(_AGES_S):
            if place == len(self._kept):
                self._kept.append(arriving)
                return
            if place and arriving[0] - self._kept[place][0] < age_s / 2:
                return
            arriving, self._kept[place] = self._kept[place], arriving

    def motion(self, points: Array, groups: Array, count: int, pose: Array) -> Motion:
        """Judge `count` groups of `points` [3, point]. Group `count` samples the surroundings."""
        nothing = np.zeros(count)
        if not self._kept:
            return Motion(nothing, nothing)
        snapshots = [snapshot for _, snapshot in self._kept]
        changes = np.linalg.inv([snapshot.pose for snapshot in snapshots]) @ pose
        turns, shifts = changes[:, :3, :3].astype(np.float32), changes[:, :3, 3:].astype(np.float32)
        new, old = _shares(snapshots, turns @ points + shifts, groups, count + 1)
        valid = new[:, count] < _MAX_NEW_SURROUNDINGS
        if not valid.any():
            return Motion(nothing, nothing, sensor_adrift=True)
        if np.abs(shifts).max() > _SAME_M:  # the robot's own body moves, but so does the sensor
            _, carried = _shares(snapshots, np.stack([points] * len(snapshots)), groups, count + 1)
            new = np.minimum(new, 1 - carried.min(axis=0))
        return Motion(new[valid, :count].max(axis=0), old[valid, :count].min(axis=0))


def _shares(
    snapshots: list[Snapshot], points: Array, groups: Array, count: int
) -> tuple[Array, Array]:
    """The shares [snapshot, group] of new and of old among `points` [snapshot, 3, point]."""
    directions, ranges = _polar(points.swapaxes(0, 1))
    room = np.stack([s.ranges.take(d) for s, d in zip(snapshots, directions, strict=True)]) - ranges
    keys = np.arange(len(snapshots))[:, None] * count + groups
    new, old = (
        np.bincount(keys[chosen], minlength=len(snapshots) * count).reshape(-1, count)
        for chosen in (room > 2 * _SAME_M, np.abs(room) < _SAME_M)
    )
    judged = new + old + _FEW_POINTS
    return new / judged, old / judged


def _polar(points: Array) -> tuple[Array, Array]:
    """The direction, as an index, and the range of each of `points` [3, ...]."""
    x, y, z = points
    ranges = np.sqrt(x * x + y * y + z * z) + np.float32(1e-3)
    rows = ((z / ranges + 1) * (_ROWS / 2)).astype(np.intp).clip(0, _ROWS - 1)
    return rows * _COLUMNS + bearing_of(x, y, _COLUMNS).astype(np.intp), ranges
