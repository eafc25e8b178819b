"""Real scans, with simulated people and furniture cast into them along the scan's own rays."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from seq_nodes.lidar.detection import MAX_POINTS
from seq_nodes.lidar.learning.labelled import REACH_M, UNLABELLED_M, LabelledScan
from seq_nodes.lidar.points import bearing_of, returns, thinned
from seq_nodes.lidar.sweep import Sweep
from seq_nodes.simulation.lidar.poses import ANKLE_M, Poses
from seq_nodes.simulation.lidar.scenes import INDOORS, OUTDOORS, Scene
from seq_nodes.simulation.lidar.sensors import cast
from seq_nodes.simulation.lidar.shapes import Thing, turn
from seq_nodes.streams import Array

_NEAREST_M = 0.3
_NO_RETURN_M = 1000.0
_DIRECTION_DEG = 0.6
"""Rays that are closer together than this count as the same ray."""
_DENSE_POINTS_A_DEGREE = 120
_BODY_RADIUS_M, _BODY_M = 0.35, (0.15, 1.9)


@dataclass(frozen=True)
class Place:
    """One real scan in a level frame whose origin is the sensor."""

    points: Array
    """[3, point] A ray that gave no return ends far away."""
    elevations_deg: Array
    """[point] In the sensor's own frame, so that they tell its lines."""
    sensor_m: float
    unlabelled: Array = field(default_factory=lambda: np.empty((0, 3)))
    """[disc, 3] The x, y and radius of places that may hold people."""
    people: Array = field(default_factory=lambda: np.empty((0, 3)))
    """[person, 3] The centres of those who are known to be there, on the ground."""

    @classmethod
    def of(cls, points: Array, levelling: Array, sensor_m: float) -> "Place":
        """From `points` [point, 3] in the sensor's frame, and the rotation that levels them."""
        points = returns(points, np.eye(3), _NEAREST_M, MAX_POINTS)
        points = np.hstack([points, _lost_rays(points)])
        return cls(levelling.astype(np.float32) @ points, _elevations_deg(points), sensor_m)

    def varied(self, rng: Generator, width_deg: float, stretch: float) -> "Place":
        """Return a part of the place, turned to face +x, and perhaps mirrored or thinned.

        `stretch` is the spread of the logarithm of its change in size.
        """
        near = thinned(self.points, 2000)
        near = near[:, (np.hypot(*near[:2]) < REACH_M) & (near[2] > 0.3 - self.sensor_m)]
        sights = self.people.T if len(self.people) and rng.random() < 0.4 else near
        x, y, _ = sights[:, rng.integers(sights.shape[1])] if sights.size else (1, 0, 0)
        sizes = rng.lognormal(0, stretch) * rng.lognormal(0, stretch / 2, 3)
        change = np.diag(sizes * (1, rng.choice([-1, 1]), 1)) @ turn(-np.arctan2(y, x))
        points = change.astype(np.float32) @ self.points
        kept = points[0] > np.cos(np.radians(width_deg / 2)) * np.hypot(points[0], points[1])
        if kept.sum() > _DENSE_POINTS_A_DEGREE * width_deg and rng.random() < 0.35:
            period_deg, line_deg = rng.uniform((1, 0.3), (2.4, 0.7))
            kept &= (self.elevations_deg + rng.uniform(0, 3)) % period_deg < line_deg

        people = self.people @ change.T
        discs = np.column_stack(
            [(self.unlabelled * (1, 1, 0)) @ change[:2].T, self.unlabelled[:, 2]]
        )
        if np.abs(np.log(sizes)).max() > 0.2:  # real people would be too distorted
            discs = np.vstack([discs, people * (1, 1, 0) + (0, 0, UNLABELLED_M + 0.2)])
            people = people[:0]
        discs[:, 2] *= sizes[:2].max()
        points, elevations_deg = points.compress(kept, axis=1), self.elevations_deg[kept]
        return Place(points, elevations_deg, self.sensor_m * sizes[2], discs, people)

    def scene(self, rng: Generator, width_deg: float) -> Scene:
        """An empty scene in which the real objects' places are taken, on the real ground."""
        sweep = Sweep.of(self._on_floor(self.points), self.sensor_m, REACH_M)
        solid = (sweep.heights > _BODY_M[0]) & (sweep.heights < _BODY_M[1])
        spots = np.unique(np.round(thinned(sweep.points[:, solid], 3000)[:2].T * 8), axis=0) / 8
        distances = np.hypot(*thinned(sweep.points, 500)[:2])
        reach_m = np.quantile(np.append(distances, 3), rng.uniform(0.3, 1))
        scene = Scene(rng, float(np.clip(reach_m, 2, REACH_M - 2)), width_deg, things=[])
        discs = [scene.taken, np.pad(spots, ((0, 0), (0, 1))), self.unlabelled]
        scene.taken = np.vstack([*discs, self.people * (1, 1, 0) + (0, 0, UNLABELLED_M)])
        scene.ground = lambda x, y: float(sweep.terrain.at(np.array([x, y])))
        return scene

    def with_people(self, poses: Poses, rng: Generator, stretch: float) -> LabelledScan:
        """A varied part of the place, with simulated people and some simulated furniture."""
        width_deg = rng.uniform(70, 130)
        part = self.varied(rng, width_deg, stretch)
        scene = part.scene(rng, width_deg)
        scene.populate(poses, int(rng.integers(3, 12)))
        scene.furnish(INDOORS if scene.reach_m < 8 else OUTDOORS, int(rng.integers(4)))
        return part.scan(scene.things, np.reshape(scene.people, (-1, 13, 3)), rng)

    def scan(self, things: list[Thing], joints: Array, rng: Generator) -> LabelledScan:
        """The scan with `things` in it, among which are the bodies that have `joints`."""
        real = np.linalg.norm(self.points, axis=0)
        rays = self.points / real
        ranges, owners = cast(things, np.array([0, 0, self.sensor_m]), rays, rng)
        hit = ranges < real
        # A beam that grazes an edge may return from between the two surfaces.
        mixed = (real - np.minimum(ranges, real) < 1) & (rng.random(len(real)) < 0.03)
        ranges = np.where(hit, ranges + rng.normal(0, rng.uniform(0.005, 0.03), len(real)), real)
        ranges += mixed * (real - ranges) * rng.random(len(real))
        ranges += rng.normal(0, 0.02 * rng.random() ** 2, len(real))
        returned = (ranges < _NO_RETURN_M / 4) & (hit | (owners < 0))
        points = self._on_floor((rays * ranges.astype(np.float32)).compress(returned, axis=1))
        owners = np.where(hit, owners, -1)[returned]

        for number, person in enumerate(self.people, len(joints)):
            heights = points[2] - person[2]
            near = cdist([person[:2]], points[:2].T)[0] < _BODY_RADIUS_M
            owners[near & (heights > _BODY_M[0]) & (heights < _BODY_M[1])] = number
        real_people = np.repeat(self.people[:, None] + (0, 0, ANKLE_M), 13, axis=1)
        joints = np.concatenate([joints, real_people])
        return LabelledScan(points, owners, self.sensor_m, joints, self.unlabelled)

    def marked(self, unlabelled: Array, people: Array) -> "Place":
        return replace(self, unlabelled=unlabelled, people=people)

    def _on_floor(self, points: Array) -> Array:
        return points + np.array([[0], [0], [self.sensor_m]], np.float32)


def _elevations_deg(points: Array) -> Array:
    return np.degrees(np.arctan2(points[2], np.hypot(points[0], points[1])))


def _lost_rays(points: Array) -> Array:
    """Far ends [3, ray] for the rays that gave no return, such as those into the sky.

    They are taken from the scan itself, turned about the sensor's axis.
    """
    columns = round(360 / _DIRECTION_DEG)
    rows = ((_elevations_deg(points) + 90) / _DIRECTION_DEG).astype(int)
    taken = np.zeros((columns // 2 + 1, columns), bool)
    found = []
    for angle in np.radians([0, 180, 90, 270, 20, 340]):
        rays = turn(angle).astype(np.float32) @ points
        directions = rows, bearing_of(rays[0], rays[1], columns).astype(int)
        found.append(rays[:, ~taken[directions]])
        taken[directions] = True
    rays = np.hstack(found[1:])
    return rays * (_NO_RETURN_M / np.linalg.norm(rays, axis=0))
