"""Joining the messages of about a tenth of a second into one scan."""

from collections import deque
from dataclasses import replace

import numpy as np

from seq_nodes.streams import MAX_SCAN_POINTS, NS, Array, Scan

SCAN_NS = NS // 10
_SIMULTANEOUS_NS = NS // 100  # no sensor makes two scans within this time
_MAX_UNITS = 8  # Lidars that share one topic
_BEARINGS, _ELEVATIONS = 720, 115  # cells of half a degree by one degree
_FASTEST_TURN_NS = NS // 22
_REPEATED_SHARE = 0.75  # a message with this share of known directions begins a new scan
_MIN_TURN_POINTS, _TURN_SECTORS = 10_000, 12
_PROBE_POINTS, _VIEW_POINTS = 300, 70_000  # sample sizes of the later and the earlier message
_LEARNT_SCANS = 3  # the number of messages in a scan is taken from this many scans


class Gatherer:
    """Joins one sensor's part turns, sparse messages or several units into whole scans.

    A scan ends after SCAN_NS, or when a message repeats the rays of the scan's first message.
    It is returned as soon as it has as many messages as the scans before it.
    Whole turns therefore pass unchanged and without delay.
    The first scan waits for the next message, unless it is dense and covers the full circle.
    A scan has the stamp and the pose of its first message.
    """

    def __init__(self) -> None:
        self._parts: list[Scan] = []
        self._emitted = False
        self._counts: deque[int] = deque(maxlen=_LEARNT_SCANS)

    @property
    def messages_a_scan(self) -> int:
        """How many messages make a scan; 0 until the first scan has ended."""
        return max(self._counts, default=0)

    def add(self, part: Scan) -> list[Scan]:
        """Take the next message's points, and return the scans that are now whole."""
        if self.messages_a_scan <= 1 and not np.isfinite(part.points[:, 0]).any():
            return [part]  # the extractor refuses a scan without returns, and names the cause
        whole = []
        if self._parts and self._begins_scan(part):
            whole = self.flush()
            self._counts.append(len(self._parts))
            self._parts, self._emitted = [], False
        self._parts.append(part)
        expected = self.messages_a_scan or int(_is_whole_turn(part.points))
        return whole + (self.flush() if len(self._parts) == expected else [])

    def flush(self) -> list[Scan]:
        """Return the scan that still waits for messages, when no more will come."""
        if self._emitted or not self._parts:
            return []
        self._emitted = True
        first, *others = self._parts
        if not others:
            return [first]
        points = [first.points, *(_seen_from(first, other) for other in others)]
        return [replace(first, points=np.concatenate(points))]

    def _begins_scan(self, part: Scan) -> bool:
        first = self._parts[0]
        stamps = [held.stamp_ns for held in self._parts]
        span_ns = max(*stamps, part.stamp_ns) - min(*stamps, part.stamp_ns)
        step_ns = max(part.stamp_ns - max(stamps), 0)
        if span_ns + step_ns // 2 >= SCAN_NS or part.frame_id != first.frame_id:
            return True
        if sum(len(held.points) for held in (*self._parts, part)) > MAX_SCAN_POINTS:
            return True
        if span_ns < _SIMULTANEOUS_NS and len(stamps) < _MAX_UNITS:  # another unit, or a duplicate
            return len(part.points) > 0 and part.points.tobytes() == first.points.tobytes()
        # A spinning Lidar's rays shift from turn to turn, so whole turns need wider cells.
        bearings = _BEARINGS // 2 if step_ns >= _FASTEST_TURN_NS else _BEARINGS
        return part.sensor == first.sensor and _repeats(part.points, first.points, bearings)


def moved_points(points: Array, matrix: Array) -> Array:
    """Transform `points` [point, 3] by a 4 x 4 matrix. Points without a return become NaN."""
    with np.errstate(invalid="ignore", over="ignore"):
        moved = points @ matrix[:3, :3].T.astype(np.float32) + matrix[:3, 3].astype(np.float32)
    moved[(points[:, 0] == 0) & (points[:, 1] == 0) & (points[:, 2] == 0)] = np.nan
    return moved


def _seen_from(first: Scan, other: Scan) -> Array:
    """Return the points of `other` in the sensor's frame at the time of `first`."""
    start, pose = (np.eye(4) if scan.pose is None else scan.pose for scan in (first, other))
    if np.array_equal(start, pose):
        return other.points
    return moved_points(other.points, np.linalg.solve(start, pose))


def _is_whole_turn(points: Array) -> bool:
    if len(points) < _MIN_TURN_POINTS:
        return False
    return len(set(_cells(points, _PROBE_POINTS, _TURN_SECTORS)[1])) == _TURN_SECTORS


def _repeats(points: Array, earlier: Array, bearings: int) -> bool:
    """Whether most of `points` lie in directions in which `earlier` has points too."""
    covered = np.zeros((_ELEVATIONS + 1, bearings), bool)
    covered[_cells(earlier, _VIEW_POINTS, bearings)] = True
    repeated = covered[_cells(points, _PROBE_POINTS, bearings)]
    return bool(repeated.sum() > _REPEATED_SHARE * len(repeated))


def _cells(points: Array, limit: int, bearings: int) -> tuple[Array, Array]:
    """Return the row and the column of each point's direction, for about `limit` points."""
    step = len(points) // limit | 1  # an odd step samples all of the sensor's lines
    x, y, z = np.ascontiguousarray(points[::step].T)
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        sines = z / np.sqrt(x * x + y * y + z * z)
    valid = np.abs(sines) <= 1
    rows = (sines[valid] + 1) * (_ELEVATIONS / 2)
    columns = (np.arctan2(y[valid], x[valid]) / np.float32(2 * np.pi) + 1) * bearings
    return rows.astype(np.intp), columns.astype(np.intp) % bearings
