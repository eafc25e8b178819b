"""Finding the plane of the floor, and with it which way is up."""

from dataclasses import dataclass

import numpy as np

from seq_nodes.lidar.points import thinned
from seq_nodes.lidar.terrain import OBSTACLE_M
from seq_nodes.streams import Array

SAMPLE_POINTS = 16_000
_VOTING_POINTS = 1500
_CELL_M, _REACH_M = 0.5, 24.0
_SIDE = int(2 * _REACH_M / _CELL_M) + 1
_NEAR_M = 6.0
"""A point at this distance counts half as much as one under the sensor."""
_ON_M, _UNDER_M = 0.04, 0.15
_LOWEST_SENSOR_M = 0.14
"""A plane that passes nearer to the sensor would fit any nearly level line of the scan."""
STEEPEST = np.cos(np.radians(65))
_FIRST_TRIALS, _LATER_TRIALS = 400, 20
_HYSTERESIS = 1.2
"""Another plane must fit this much better to replace the last one."""
_MIN_BARE_CELLS = 12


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
        return float(np.degrees(np.arccos(np.clip(self.up[2], -1, 1))))

    def turned(self, rotation: Array) -> "Floor":
        return Floor(rotation @ self.up, self.sensor_m, self.seen)

    def levelling(self) -> Array:
        """[3, 3] A rotation that turns `up` into z: the smallest, after a roll if `up` is down."""
        roll = np.diag([1.0, -1, -1]) if self.up[2] < -0.5 else np.eye(3)
        x, y, z = roll @ self.up
        k = 1 / (1 + z)
        rows = [[1 - k * x * x, -k * x * y, -x], [-k * x * y, 1 - k * y * y, -y], [x, y, z]]
        return np.array(rows) @ roll


def level_floor(sensor_m: float, *, seen: bool) -> Floor:
    return Floor(np.array([0.0, 0.0, 1.0]), sensor_m, seen)


def find_floor(points: Array, last: Floor | None = None) -> Floor:
    """Return the floor under `points` [3, point], whose z is roughly up, or else `last`.

    RANSAC chooses the bare plane with many points on it and few points under it.
    """
    known = last if last and last.seen else None
    points = points.compress(np.abs(points).max(axis=0, initial=0) < _REACH_M, axis=1)
    marked = np.vstack([points, _over_cell_bottom(points) < 2 * _ON_M])
    *voters, lowest = thinned(marked, _VOTING_POINTS)
    weights = 1 / (1 + (voters[0] ** 2 + voters[1] ** 2) / np.float32(_NEAR_M**2))
    planes = _trial_planes(
        np.compress(lowest, voters, 1), _LATER_TRIALS if known else _FIRST_TRIALS
    )
    if known:
        planes = np.vstack([planes, [*known.up, known.sensor_m]])
    heights = planes[:, :3].astype(np.float32) @ voters + planes[:, 3:].astype(np.float32)
    fits = (np.abs(heights) < _ON_M) @ (weights * lowest) - (heights < -_UNDER_M) @ weights
    fits *= np.where(fits > 0, planes[:, 2] ** 4, 1)
    if known:
        fits[-1] += (_HYSTERESIS - 1) * abs(fits[-1])
    if len(planes) and (floor := _bare_floor(planes[fits.argmax()], points)):
        return floor
    guess_m = max(guessed_height(points[2]), last.sensor_m if last else 0)
    return known or level_floor(guess_m, seen=False)


def guessed_height(heights: Array) -> float:
    """Guess the height of a sensor that sees no floor, from the `heights` of its points over it."""
    return -float(np.percentile(heights, 0.5)) if len(heights) else 0.0


def _cell_of(points: Array) -> Array:
    column, row = ((points[:2] + _REACH_M) / _CELL_M).astype(np.int32)
    return (column * _SIDE + row).astype(np.intp)


def _over_cell_bottom(points: Array) -> Array:
    """Return how far each point is over the lowest one of its cell."""
    cells = _cell_of(points)
    bottoms = np.full(_SIDE**2, np.inf, np.float32)
    np.minimum.at(bottoms, cells, points[2])
    return points[2] - bottoms[cells]


def _trial_planes(points: Array, count: int) -> Array:
    """Return planes [plane, 4] of normal and sensor height, each through three random `points`.

    A quarter of them are level, for a floor of which only a patch or a line is seen.
    """
    if not points.size:
        return np.empty((0, 4))
    rng = np.random.default_rng(points.shape[1])
    first, second, third = points.T[rng.integers(points.shape[1], size=(3, count))].astype(float)
    normals = np.cross(second - first, third - first)
    normals[::4] = 0, 0, 1
    normals *= np.sign(normals[:, 2:]) / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9)
    planes = np.column_stack([normals, -(normals * first).sum(axis=1)])
    return planes[(planes[:, 2] > STEEPEST) & (planes[:, 3] > _LOWEST_SENSOR_M)]


def _bare_floor(plane: Array, points: Array) -> Floor | None:
    """Fit the plane to the cells in which nothing stands on it. Returns None if they are few."""
    cells = _cell_of(points)
    for band_m in 2 * _ON_M, _ON_M:
        heights = plane[:3].astype(np.float32) @ points + np.float32(plane[3])
        covered = np.zeros(_SIDE**2, bool)
        covered[cells[(heights > OBSTACLE_M[0]) & (heights < OBSTACLE_M[1])]] = True
        on = np.flatnonzero(np.abs(heights) < band_m)
        bare = on[~covered[cells[on]]]
        bare_cells = np.count_nonzero(np.bincount(cells[bare]))
        if bare_cells < _MIN_BARE_CELLS:
            return None
        ground = thinned(points.take(bare, axis=1), _VOTING_POINTS).astype(float)
        middle = ground.mean(axis=1)
        # The last term keeps the old normal if all the points lie on one line.
        spread = np.cov(ground) + _ON_M**2 * (np.eye(3) - np.outer(plane[:3], plane[:3]))
        normal = np.linalg.eigh(spread)[1][:, 0]
        normal *= np.sign(normal @ plane[:3])
        plane = np.append(normal, -normal @ middle)
    return Floor(plane[:3], float(plane[3]), seen=True) if plane[3] > _LOWEST_SENSOR_M else None
