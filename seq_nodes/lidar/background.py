"""What has moved and what has stood still, by comparison with a few earlier scans.

A point is new if an earlier ray passed through its place, and old if that ray ended there.
A point whose place was hidden or out of view is neither, so a robot can drive into new places.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seq_nodes.lidar.points import bearing_of, thinned
from seq_nodes.streams import Array

_AGES_S = 0.4, 1.5, 4.0, 12.0, 40.0
"""One earlier scan is kept for each of these ages, and is up to about that old."""
_COLUMNS, _ROWS = 360, 120
_SNAPSHOT_POINTS = 40_000
_SAME_M, _SAME_SHARE = 0.12, 0.015
"""Two ranges are the same if they differ by less than this distance plus this share of them."""
_FEW_POINTS = 3
"""Added to a count, so that a share of very few points is small."""
_MAX_NEW_SURROUNDINGS = 0.1
"""If a greater share of the surroundings is new, the sensor has moved more than its poses say."""


@dataclass(frozen=True)
class Snapshot:
    """The nearest return in each direction of one scan; NaN where there was none."""

    ranges: Array
    to_sensor: Array
    """[3, 4] From the frame of the results to a level frame at the sensor."""

    @classmethod
    def of(cls, points: Array, pose: Array) -> "Snapshot":
        """`points` [3, point] are measured from the sensor, and `pose` leads to the results."""
        directions, ranges = _polar(thinned(points, _SNAPSHOT_POINTS))
        nearest = np.full(_ROWS * _COLUMNS, np.inf, np.float32)
        np.minimum.at(nearest, directions, ranges)
        # Widen each object by one column, so that its edge is not new whenever a ray grazes it.
        nearest = np.minimum(nearest, np.minimum(np.roll(nearest, 1), np.roll(nearest, -1)))
        nearest[np.isinf(nearest)] = np.nan
        return cls(nearest, np.linalg.inv(pose)[:3])

    def carried_to(self, pose: Array) -> "Snapshot":
        """Return the same ranges, as if they had been measured from `pose`."""
        return Snapshot(self.ranges, np.linalg.inv(pose)[:3])


def compare(snapshots: list[Snapshot], points: Array) -> tuple[Array, Array]:
    """Return which `points` [3, point] are new and which are old, each as [snapshot, point]."""
    poses = np.reshape([snapshot.to_sensor for snapshot in snapshots], (-1, 3, 4))
    seen = (poses[..., :3] @ points + poses[..., 3:]).astype(np.float32)
    directions, ranges = _polar(seen.swapaxes(0, 1))
    measured = [snapshot.ranges.take(d) for snapshot, d in zip(snapshots, directions, strict=True)]
    room = np.reshape(measured, ranges.shape) - ranges
    tolerance = _SAME_M + _SAME_SHARE * ranges
    return room > tolerance, np.abs(room) <= tolerance


def shares(compared: tuple[Array, Array], groups: Array, count: int) -> Array:
    """Return the shares [2, snapshot, group] of new and of old points in `count` groups."""
    keys = np.arange(len(compared[0]))[:, None] * count + groups
    sums = [np.bincount(keys[chosen], minlength=len(keys) * count) for chosen in compared]
    counts = np.reshape(sums, (2, len(keys), count))
    return counts / (counts.sum(axis=0) + _FEW_POINTS)


class Background:
    """A few earlier scans, from the latest to one that is about a minute old."""

    def __init__(self, snapshots: Sequence[Snapshot] = ()) -> None:
        self._kept = [(0.0, snapshot) for snapshot in snapshots]
        self.usable: list[Snapshot] = []
        """The earlier scans that agree with the present scan's surroundings, the latest first."""
        self._disagreement = 0.0

    @property
    def sensor_adrift(self) -> bool:
        """Whether the sensor keeps moving, with no poses that say how."""
        return self._disagreement > 0.5

    @property
    def sensor_shifted(self) -> bool:
        """Whether the present scan disagrees with all the earlier ones."""
        return bool(self._kept) and not self.usable

    def wants(self, now_s: float) -> bool:
        return not self._kept or now_s - self._kept[0][0] >= _AGES_S[0]

    def remember(self, snapshot: Snapshot, now_s: float) -> None:
        """Store a scan in the first slot. A displaced scan moves on if the next slot's is old."""
        arriving = now_s, snapshot
        for place, age_s in enumerate(_AGES_S):
            if place == len(self._kept):
                self._kept.append(arriving)
                return
            if place and arriving[0] - self._kept[place][0] < age_s / 2:
                return
            arriving, self._kept[place] = self._kept[place], arriving

    def align(self, surroundings: Array, pose: Array) -> None:
        """Choose the usable scans, by points [3, point] that are not on people.

        Far points count most, so that rain and what passes close by count little.
        """
        snapshots = [snapshot for _, snapshot in self._kept]
        weights = np.linalg.norm(surroundings - pose[:3, 3:], axis=0)
        new, old = (chosen @ weights for chosen in compare(snapshots, surroundings))
        agreeing = new <= _MAX_NEW_SURROUNDINGS * (new + old)
        self.usable = [s for s, agrees in zip(snapshots, agreeing, strict=True) if agrees]
        self._disagreement += 0.15 * (self.sensor_shifted - self._disagreement)

    def motion(self, points: Array, groups: Array, count: int, pose: Array) -> tuple[Array, Array]:
        """Return four shares [4, group] of the groups of `points` [3, point], and which are new.

        `moving` points are new within about a second, and `arrived` points are new since any scan.
        `still` points are old in every scan, and `known` points in any scan before the latest.
        """
        if not self.usable:
            return np.zeros((4, count)), np.zeros(len(groups), bool)
        compared = compare(self.usable, points)
        new, old = shares(compared, groups, count)
        if np.linalg.norm(self.usable[-1].to_sensor @ pose[:, 3]) > _SAME_M:
            # The robot's own body moves too, but it stays where it is in the sensor's view.
            carried = compare([snapshot.carried_to(pose) for snapshot in self.usable], points)
            new = np.minimum(new, 1 - shares(carried, groups, count)[1].min(axis=0))
        known = np.bincount(groups, compared[1][1:].sum(axis=0) > 0, count)
        known = known / np.bincount(groups, minlength=count).clip(min=1)
        motion = np.array([new[:2].max(axis=0), new.max(axis=0), old.min(axis=0), known])
        return motion, compared[0].sum(axis=0) > 0


def _polar(points: Array) -> tuple[Array, Array]:
    """Return the index of the direction, and the range of each of `points` [3, ...]."""
    x, y, z = points
    ranges = np.sqrt(x * x + y * y + z * z) + np.float32(1e-3)
    rows = ((z / ranges + 1) * (_ROWS / 2)).astype(np.intp).clip(0, _ROWS - 1)
    return rows * _COLUMNS + bearing_of(x, y, _COLUMNS).astype(np.intp), ranges
