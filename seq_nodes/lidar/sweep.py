"""What stands on the ground in one scan, with its points in order of bearing."""

from dataclasses import dataclass

import numpy as np

from seq_nodes.lidar.points import bearing_of, spread, thinned
from seq_nodes.lidar.terrain import Terrain, reflected
from seq_nodes.streams import Array

BEARINGS = 720
LOWEST_M, HIGHEST_M = -0.7, 4.1
"""The heights over the terrain that are kept. Someone on a stair may be far from it."""
VIEW = 4
_GROUND_M = 0.05
_VIEW_POINTS = 4000


@dataclass(frozen=True)
class Sweep:
    """Points in a level frame whose origin is on the floor, under the sensor."""

    points: Array
    """[3, point] float32, counter-clockwise from the -x axis, without the ground."""
    heights: Array
    """[point] over the terrain."""
    starts: Array
    """[BEARINGS + 1] The index of the first point of each bearing."""
    terrain: Terrain
    reach_m: float
    sensor_m: float
    """The sensor's height."""
    slopes: Array
    """[2] The slopes of the lowest and the highest ray."""

    @classmethod
    def of(cls, points: Array, sensor_m: float, reach_m: float) -> "Sweep":
        """Keep those `points` [3, point] of the level frame that are within `reach_m`."""
        x, y, z = thinned(points, _VIEW_POINTS)
        slopes = (z - sensor_m) / (np.hypot(x, y) + 1e-3)
        slopes = np.array([slopes.min(initial=9), slopes.max(initial=-9)])

        points = points.compress(points[0] ** 2 + points[1] ** 2 < reach_m**2, axis=1)
        if (mirrored := reflected(points, sensor_m, reach_m)).any():
            points = points.compress(~mirrored, axis=1)
        terrain = Terrain.under(points, reach_m)
        heights = points[2] - terrain.at(points)
        on_ground = (heights < _GROUND_M) & (heights > -3 * _GROUND_M)
        kept = np.flatnonzero((heights > LOWEST_M) & (heights < HIGHEST_M) & ~on_ground)

        x, y = points[:2].take(kept, axis=1)
        bearings = bearing_of(x, y, BEARINGS).astype(np.int16)
        kept = kept[bearings.argsort(kind="stable")]
        starts = np.concatenate([[0], np.bincount(bearings, minlength=BEARINGS).cumsum()])
        points, heights = points.take(kept, axis=1), heights.take(kept)
        return cls(points, heights, starts, terrain, reach_m, sensor_m, slopes)

    def wedges(self, bearings: Array, half_angles: Array, limit: int) -> tuple[Array, Array]:
        """Return the points [3, point] within each half angle of each bearing, and their counts.

        A wedge with more than `limit` points is thinned.
        """
        total, per_radian = len(self.heights), BEARINGS / (2 * np.pi)
        first = np.floor((bearings - half_angles + np.pi) * per_radian).astype(np.intp)
        last = np.ceil((bearings + half_angles + np.pi) * per_radian).astype(np.intp)
        start, end = (self.starts[n % BEARINGS] + total * (n // BEARINGS) for n in (first, last))
        sizes = np.minimum(end - start, total)
        rows = [
            a + (spread(size, limit) if size > limit else np.arange(size))
            for a, size in zip(start.tolist(), sizes.tolist(), strict=True)
        ]
        chosen = np.concatenate([np.empty(0, np.intp), *rows])
        return self.points.take(chosen, axis=1, mode="wrap"), np.minimum(sizes, limit)

    def view(self, distances: Array, ground_m: Array) -> Array:
        """Return the networks' context input for some places, as [place, VIEW].

        That is the distance, the lowest and highest height in view, and the height of the ground.
        """
        seen_m = (self.sensor_m - ground_m)[:, None] + distances[:, None] * self.slopes
        columns = [
            np.log(distances + 0.5) - 1.5,
            seen_m[:, 0].clip(0, 2),
            seen_m[:, 1].clip(0, 2.5) - 2,
            ground_m.clip(-2, 2),
        ]
        return np.stack(columns, axis=1).astype(np.float32)
