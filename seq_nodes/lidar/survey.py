"""Gathering one scan's candidates: by shape, by motion, and from where people last were."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from seq_nodes.lidar.background import Background, Snapshot, compare, shares
from seq_nodes.lidar.crops import RADIUS_M, points_in
from seq_nodes.lidar.detection import APART_M, Candidates, Detection
from seq_nodes.lidar.headings import rotated
from seq_nodes.lidar.memory import BODY_POINTS, Sightings
from seq_nodes.lidar.model import LidarModel
from seq_nodes.lidar.points import spread, turned
from seq_nodes.streams import Array

_SURROUNDINGS, _MOTION_POINTS = 400, 6000
_MOVED_SHARE, _MAX_MOVED_PLACES = 0.5, 30
_BODY_RADIUS_M, _BODY_M = 0.3, (0.05, 2.0)
_MIN_BODY_POINTS = 3


@dataclass(frozen=True)
class Survey:
    """A detection, placed in the frame of the results."""

    found: Detection
    pose: Array
    """[4, 4] From a level frame at the sensor."""

    @classmethod
    def of(cls, found: Detection, levelling: Array | None) -> "Survey":
        """`levelling` leads from the scan's frame to that of the results, if they differ."""
        pose = np.eye(4) if found.scan.pose is None else found.scan.pose.astype(float)
        pose[:3, :3] = found.floor.levelling().T
        if levelling is not None:
            pose[:3] = levelling @ pose[:3]
        return cls(found, pose)

    @cached_property
    def snapshot(self) -> Snapshot:
        return Snapshot.of(self.found.points, self.pose)

    @property
    def yaw(self) -> float:
        return float(np.arctan2(self.pose[1, 0], self.pose[0, 0]))

    def placed(self, points: Array) -> Array:
        """Return `points` [..., 3] of the sweep in the frame of the results."""
        return (points - (0, 0, self.found.floor.sensor_m)) @ self.pose[:3, :3].T + self.pose[:3, 3]

    def surroundings(self) -> Array:
        """Return a sample [3, point] of the points at body height that are not on people."""
        sweep, proposals = self.found.sweep, self.found.proposals
        rows = self._sample(_SURROUNDINGS)
        on_people = np.append(proposals.odds, -1)[proposals.cells[rows]] > 0
        return self.placed(sweep.points.T[rows[~on_people & (sweep.heights[rows] < _BODY_M[1])]]).T

    def candidates(
        self, remembered: Array, background: Background, model: LidarModel
    ) -> Candidates:
        """Add the `remembered` places [place, 3], and those with motion, to the candidates."""
        sweep, found = self.found.sweep, self.found.candidates
        remembered = (remembered - self.pose[:3, 3]) @ self.pose[:3, :3] + (0, 0, sweep.sensor_m)
        remembered = remembered[np.hypot(*remembered.T[:2]) < sweep.reach_m - RADIUS_M]
        places = _apart_from(remembered, found.centres)
        new = self.new_shares(background.usable[:2]).max(axis=0, initial=0)
        moved = self.found.proposals.best_of(new > _MOVED_SHARE)
        moved = _apart_from(moved, np.vstack([found.origins, places]))
        if len(places := np.vstack([places, moved[:_MAX_MOVED_PLACES]])):
            found = (found + Candidates.at(sweep, self.found.proposals, places, model)).distinct()
        return found

    def sightings(self, found: Candidates, background: Background) -> tuple[Candidates, Sightings]:
        """Return the candidates that have points on them, and the memory's input for those."""
        points, owners = points_in(found.images)
        heights = points[:, 2]
        points = turned(points, found.bearings[owners]) + found.origins[owners]
        on_body = np.hypot(*(points - found.centres[owners]).T[:2]) < _BODY_RADIUS_M
        on_body &= (heights > _BODY_M[0]) & (heights < _BODY_M[1])
        counts = np.bincount(owners[on_body], minlength=len(found.odds))
        points, owners = self.placed(points[on_body]), owners[on_body]
        motion, is_new = background.motion(points.T, owners, len(counts), self.pose)

        # A body is remembered by its new points, if it has some, and not by the furniture at it.
        solid = counts >= _MIN_BODY_POINTS
        new_counts = np.bincount(owners[is_new], minlength=len(counts))
        starts, points = counts.cumsum() - counts, points[np.lexsort([~is_new, owners])]
        counts = np.where(new_counts >= _MIN_BODY_POINTS, new_counts, counts)
        rows = starts[solid, None] + counts[solid, None] * np.arange(BODY_POINTS) // BODY_POINTS
        found = found[solid]
        headings = rotated(found.headings, found.bearings + self.yaw)
        centres = self.placed(found.centres)
        return found, Sightings(centres, found.odds, headings, points[rows], motion[:, solid])

    def emptied(self, bodies: Array) -> Array:
        """Return the share of each of `bodies` [body, point, 3] that rays now pass through."""
        groups = np.arange(len(bodies)).repeat(bodies.shape[1])
        return shares(compare([self.snapshot], bodies.reshape(-1, 3).T), groups, len(bodies))[0, 0]

    def new_shares(self, snapshots: list[Snapshot]) -> Array:
        """Return the share [snapshot, cell] of each proposal cell's points that are new."""
        proposals, rows = self.found.proposals, self._sample(_MOTION_POINTS if snapshots else 1)
        points = self.placed(self.found.sweep.points.T[rows]).T
        cells, count = proposals.cells[rows] + 1, len(proposals.odds) + 1
        return shares(compare(snapshots, points), cells, count)[0, :, 1:]

    def _sample(self, limit: int) -> Array:
        total = len(self.found.sweep.heights)
        return spread(total, limit) if total > limit else np.arange(total)


def _apart_from(places: Array, others: Array) -> Array:
    x, y = places.T[:2, :, None] - others.T[:2, None]
    return places[(x * x + y * y > APART_M**2).all(axis=1)]
