"""Finding the plane of the floor, and with it which way is up."""

from dataclasses import dataclass

import numpy as np

from seq_nodes.streams import Array

SAMPLE_POINTS = 5000
_CELL_M, _REACH_M = 0.5, 20.0
_NEAR_M = 8.0
"""Floor at this distance counts half as much as floor under the sensor."""
_ON_M, _UNDER_M = 0.05, 0.15
_UNDER_COST = 2.0
MIN_UPRIGHTNESS = np.cos(np.radians(70))
_FIRST_TRIALS, _LATER_TRIALS = 1000, 24
_LOYALTY = 1.2
"""Another plane must fit this much better to replace the last one."""
_OBSTACLE_M = 0.12, 0.8
_MIN_BARE_CELLS = 6


@dataclass(frozen=True)
class Floor:
    """A plane under the sensor, which is at the origin."""

    up: Array
    """[3] The unit normal."""
    sensor_m: float
    """The sensor's height over it."""
    seen: bool
    """False for a guess, made while no scan has shown bare floor."""

    @property
    def tilt_deg(self) -> float:
        return float(np.degrees(np.arccos(min(self.up[2], 1))))

    def levelling(self) -> Array:
        """[3, 3] The smallest rotation that turns `up` into z."""
        x, y, z = self.up
        k = 1 / (1 + z)
        return np.array([[1 - k * x * x, -k * x * y, -x], [-k * x * y, 1 - k * y * y, -y], self.up])


def level_floor(sensor_m: float, *, seen: bool) -> Floor:
    return Floor(np.array([0.0, 0.0, 1.0]), sensor_m, seen)


def find_floor(points: Array, last: Floor | None, rng: np.random.Generator) -> Floor:
    """The floor under `points` [3, point]; or `last`, if no bare floor shows.

    The floor is the plane that most cells' lowest points lie on, and few lie under.
    """
    known = last if last and last.seen else None
    points = points.compress(np.abs(points[:2]).max(axis=0) < _REACH_M, axis=1)
    lowest, cells = _lowest_of_cells(points)
    weights = 1 / (1 + (lowest[0] ** 2 + lowest[1] ** 2) / _NEAR_M**2)
    planes = _trial_planes(lowest, _LATER_TRIALS if known else _FIRST_TRIALS, rng)
    if known:
        planes = np.vstack([planes, [*known.up, known.sensor_m]])
    if len(planes):
        heights = planes[:, :3] @ lowest + planes[:, 3:]
        fits = ((np.abs(heights) < _ON_M) - _UNDER_COST * (heights < -_UNDER_M)) @ weights
        fits *= planes[:, 2] ** 2
        fits[-1] += (_LOYALTY - 1) * abs(fits[-1]) * bool(known)
        plane = _refined(planes[fits.argmax()], lowest, weights)
        if _bare_cells(plane, points, lowest, cells) >= _MIN_BARE_CELLS:
            return Floor(plane[:3], float(plane[3]), seen=True)
    deepest_m = -float(lowest[2].min(initial=0))
    return known or level_floor(max(deepest_m, last.sensor_m if last else 0), seen=False)


def _lowest_of_cells(points: Array) -> tuple[Array, Array]:
    """The lowest point [3, cell] of each occupied cell, and the cell of each point."""
    side = int(2 * _REACH_M / _CELL_M) + 1
    column, row = ((points[:2] + _REACH_M) / _CELL_M).astype(np.intp)
    keys = column * side + row
    bottoms = np.full(side * side, np.inf, np.float32)
    np.minimum.at(bottoms, keys, points[2])
    lowest = np.flatnonzero(points[2] == bottoms[keys])
    cell_of_key = np.zeros(side * side, np.intp)
    cell_of_key[keys[lowest]] = np.arange(len(lowest))
    return points[:, lowest].astype(float), cell_of_key[keys]


def _trial_planes(lowest: Array, count: int, rng: np.random.Generator) -> Array:
    """[plane, 4] of normal and the sensor's height, each through three points at random."""
    if lowest.shape[1] < 3:
        return np.empty((0, 4))
    first, second, third = lowest.T[rng.integers(lowest.shape[1], size=(3, count))]
    normals = np.cross(second - first, third - first)
    normals *= np.sign(normals[:, 2:]) / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9)
    planes = np.column_stack([normals, -(normals * first).sum(axis=1)])
    return planes[(planes[:, 2] > MIN_UPRIGHTNESS) & (planes[:, 3] > _ON_M)]


def _refined(plane: Array, lowest: Array, weights: Array) -> Array:
    """The least-squares plane through the points near `plane`."""
    for band_m in 2 * _ON_M, _ON_M:
        on = np.abs(plane[:3] @ lowest + plane[3]) < band_m
        if on.sum() < _MIN_BARE_CELLS:
            break
        middle = lowest[:, on] @ weights[on] / weights[on].sum()
        offsets = lowest[:, on] - middle[:, None]
        normal = np.linalg.eigh(offsets * weights[on] @ offsets.T)[1][:, 0]
        normal *= np.sign(normal[2])
        if normal[2] > MIN_UPRIGHTNESS:
            plane = np.append(normal, -normal @ middle)
    return plane


def _bare_cells(plane: Array, points: Array, lowest: Array, cells: Array) -> int:
    """How many cells on `plane` have nothing standing in them, unlike those at a wall."""
    heights = plane[:3].astype(np.float32) @ points + plane[3]
    bare = np.abs(plane[:3] @ lowest + plane[3]) < _ON_M
    bare[cells[(heights > _OBSTACLE_M[0]) & (heights < _OBSTACLE_M[1])]] = False
    return int(bare.sum())
