"""A scan stood upright on its floor, with its points in order of bearing."""

from dataclasses import dataclass

import numpy as np

from seq_nodes.streams import Array

BEARINGS = 720


@dataclass(frozen=True)
class Sweep:
    """Points in a level frame whose origin is on the floor, under the sensor."""

    points: Array
    """[3, point] float32, counter-clockwise from the -x axis."""
    distances: Array
    """[point] along the floor."""
    starts: Array
    """[BEARINGS + 1] The index of the first point of each bearing."""
    sensor_m: float
    """The sensor's height."""
    top_slope: float
    """How steeply the highest ray rises."""

    @classmethod
    def of(cls, points: Array, sensor_m: float) -> "Sweep":
        """Sort `points` [3, point], which are in the level frame already."""
        bearings = bearing_of(points[0], points[1], BEARINGS).astype(np.int16)
        points = points.take(bearings.argsort(kind="stable"), axis=1)
        starts = np.concatenate([[0], np.bincount(bearings, minlength=BEARINGS).cumsum()])
        distances = np.sqrt(points[0] * points[0] + points[1] * points[1])
        slopes = (points[2] - np.float32(sensor_m)) / (distances + np.float32(1e-3))
        return cls(points, distances, starts, sensor_m, float(slopes.max(initial=-1)))

    def sectors(self, count: int) -> Array:
        """Each point's sector, out of `count` equal ones."""
        return np.arange(count).repeat(np.diff(self.starts[:: BEARINGS // count]))

    def wedge(self, bearing: float, half_angle: float) -> Array:
        """The points [3, point] within `half_angle` of `bearing`, or a little more."""
        first = int(np.floor((bearing - half_angle + np.pi) * BEARINGS / (2 * np.pi)))
        last = int(np.ceil((bearing + half_angle + np.pi) * BEARINGS / (2 * np.pi)))
        if last - first >= BEARINGS:
            return self.points
        if first >= 0 and last <= BEARINGS:
            return self.points[:, self.starts[first] : self.starts[last]]
        before, after = self.starts[first % BEARINGS], self.starts[last % BEARINGS]
        return np.concatenate([self.points[:, before:], self.points[:, :after]], axis=1)

    def context(self, distances: Array, floor_m: Array) -> Array:
        """What the networks are told of the view at some places, as [place, 4]."""
        sensor_m = self.sensor_m - floor_m
        view_top_m = np.clip(sensor_m + self.top_slope * distances, 0, 2.5)
        columns = [
            np.log(distances + 0.5) - 1.5,
            distances / 10 - 1,
            sensor_m - 1.3,
            view_top_m - 2,
        ]
        return np.stack(columns, axis=1).astype(np.float32)


def bearing_of(x: Array, y: Array, count: int) -> Array:
    """The direction of each point as a number from 0 up to just under `count`."""
    return (np.arctan2(y, x) + np.float32(3.1416)) * np.float32(count / 6.2833)
