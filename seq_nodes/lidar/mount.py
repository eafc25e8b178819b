"""Finding which way is up, for a sensor whose mount is unknown.

A ceiling or a wall is as flat as a floor. But only on the real floor do people stand upright.
"""

import numpy as np

from seq_nodes.health import Health
from seq_nodes.lidar.detection import MAX_POINTS, detect_on
from seq_nodes.lidar.floor import SAMPLE_POINTS, STEEPEST, Floor, find_floor, level_floor
from seq_nodes.lidar.headings import likeliest
from seq_nodes.lidar.memory import belief_by_shape
from seq_nodes.lidar.model import LidarModel
from seq_nodes.lidar.points import returns, thinned
from seq_nodes.lidar.settings import LidarSettings
from seq_nodes.streams import NS, Array, Scan

SURE_ODDS = 3.0
"""A standing person with these log-odds proves that the plane under them is the floor."""
OTHER_UPS = np.array([(0, 0, -1), (0, 1, 0), (0, -1, 0), (-1, 0, 0), (1, 0, 0)], float)
_REACH_M, _ON_FLOOR_M, _UPRIGHT_M = 15.0, 0.3, 1.1
_Z = np.array([0, 0, 1.0])
_SURE_CONFIDENCE = 0.9
_FLOOR_PERIOD_S, _PERIOD_S = 0.35, 1.0
_SIGHTINGS = 3


def floor_towards(points: Array, up: Array, last: Floor | None = None) -> Floor:
    """Return the floor under `points` [3, point], if `up` is roughly up."""
    axes = Floor(up, 0, seen=False).levelling()
    last = last and last.turned(axes)
    floor = find_floor(axes.astype(np.float32) @ thinned(points, SAMPLE_POINTS), last)
    return floor.turned(axes.T)


def odds_of_standing(points: Array, floor: Floor, model: LidarModel) -> float:
    """Return the best log-odds, by shape, of anyone who stands upright on `floor`."""
    levelled = floor.levelling().astype(np.float32) @ points
    *_, candidates = detect_on(levelled, floor.sensor_m, _REACH_M, model)
    on_floor = (np.abs(candidates.centres[:, 2]) < _ON_FLOOR_M) | (not floor.seen)
    odds = belief_by_shape(model.memory_weights, candidates.odds)
    if not (likely := on_floor & (odds > -SURE_ODDS)).any():
        return -np.inf
    candidates, odds = candidates[likely], odds[likely]
    joints, *_ = candidates.poses(
        likeliest(np.exp(candidates.headings)) + candidates.bearings, model
    )
    return float(odds[_upright(joints)].max(initial=-np.inf))


def find_up(points: Array, model: LidarModel) -> Array:
    """Return the z axis, unless nobody stands upright along it and someone does along another."""
    if odds_of_standing(points, floor_towards(points, _Z), model) > -1:
        return _Z
    odds = [_odds_towards(points, other, model) for other in OTHER_UPS]
    return OTHER_UPS[np.argmax(odds)] if max(odds) > SURE_ODDS else _Z


def _odds_towards(points: Array, up: Array, model: LidarModel) -> float:
    floor = floor_towards(points, up)
    return odds_of_standing(points, floor, model) if floor.seen else -np.inf


class MountCheck:
    """Tries the other directions in turn, until someone has been seen on the present floor."""

    def __init__(self, model: LidarModel) -> None:
        self._model = model
        self._tries = self._sightings = 0
        self._tried_s = -np.inf
        self.confirmed = False

    def health(self) -> Health:
        if self.confirmed or self._sightings < _SIGHTINGS:
            return Health()
        mount = "upside down" if self._tries % len(OTHER_UPS) == 0 else "on its side"
        return Health.warning(
            f"the sensor seems to be {mount}, so people are missed; publish its mount on"
            " /tf_static, set mount_rpy_deg, or start again while someone stands in view"
        )

    def update(self, points: Array, now_s: float) -> None:
        """`points` [3, point] are measured from the sensor, with the present floor level."""
        due = self._sightings or now_s - self._tried_s >= _PERIOD_S
        if self.confirmed or self._sightings >= _SIGHTINGS or not due:
            return
        self._tried_s = now_s
        up = OTHER_UPS[self._tries % len(OTHER_UPS)]
        found = _odds_towards(points, up, self._model) > SURE_ODDS
        self._sightings = (self._sightings + 1) * found
        self._tries += not found


def proves_floor(joints: Array, confidence: Array) -> bool:
    """Tell whether any of the people who were found is both certain and upright."""
    return bool((_upright(joints) & (confidence.max(axis=1) > _SURE_CONFIDENCE)).any())


def _upright(joints: Array) -> Array:
    return joints[:, 0, 2] - joints[:, -2:, 2].mean(axis=1) > _UPRIGHT_M


class FloorFinder:
    """Follows one sensor's floor from scan to scan."""

    def __init__(self, model: LidarModel) -> None:
        self._model = model
        self._frame_id: str | None = None
        self._up = _Z
        self._floor: Floor | None = None
        """In the sensor's own axes, so that it turns with the robot."""
        self._found_ns = 0

    def floor_of(self, scan: Scan, settings: LidarSettings) -> Floor:
        """Return the floor, in the axes of the scan's frame."""
        if settings.sensor_height_m:
            return level_floor(settings.sensor_height_m, seen=True)
        if scan.frame_id != self._frame_id:
            self._frame_id, self._floor = scan.frame_id, None
            points = returns(scan.points, scan.rotation, settings.min_range_m, MAX_POINTS)
            self._up = _Z if scan.up_known else find_up(points, self._model)
        floor = self._floor and self._floor.turned(scan.rotation)
        if floor and floor.up @ self._up < STEEPEST:
            floor = None
        if not floor or not 0 <= scan.stamp_ns - self._found_ns < _FLOOR_PERIOD_S * NS:
            points = returns(scan.points, scan.rotation, settings.min_range_m, SAMPLE_POINTS)
            floor = floor_towards(points, self._up, floor)
            self._floor, self._found_ns = floor.turned(scan.rotation.T), scan.stamp_ns
        return floor
