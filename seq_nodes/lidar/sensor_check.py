"""Whether a sensor's scans can be used at all."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.lidar.points import FURTHEST_M, returns
from seq_nodes.lidar.settings import LidarSettings
from seq_nodes.streams import MAX_SCAN_POINTS, NS, Array, Scan

_SAMPLE_POINTS = 1500
_SECTORS, _ROWS = 48, 24  # cells of 7.5 by 7.5 degrees
_MIN_RETURNS = 100  # fewer are too few to judge
_FLAT_RAD = 0.02
_COVER_M, _MIN_UNCOVERED_SHARE = 1.0, 0.03
_MIN_CELL_RETURNS = 7  # puts 30 returns on someone who stands 3 m away
_SPARSE_SCANS = 5  # a driver may begin with a few partial scans
_TOUCHING_M, _BYSTANDER_SECTORS = 0.6, 16
_MIN_SECTOR_SHARE, _MIN_RETURN_SHARE = 0.7, 0.3
_MOVED_LOG_RANGE = 0.15
_FROZEN_NS, _FROZEN_SCANS, _REMEMBERED_SCANS = NS // 2, 10, 8
_NEW_STREAM_NS = 30 * NS


@dataclass(frozen=True)
class _View:
    """How much of its surroundings a scan shows."""

    returns: float
    cells: int
    sectors: int
    """The number of sectors with returns."""
    blocked: int
    """The number of sectors whose returns are all close. A bystander blocks up to a third."""
    log_ranges: Array
    """[sector] The mean, or NaN."""

    @classmethod
    def of(cls, points: Array, ranges: Array, total: float) -> "_View":
        """`points` [3, point] are a sample of `total` returns."""
        bearings = np.arctan2(points[1], points[0])
        sectors = ((bearings + np.pi) * (_SECTORS / (2 * np.pi))).astype(np.intp) % _SECTORS
        rows = (np.arccos((points[2] / ranges).clip(-1, 1)) * (_ROWS / np.pi)).astype(np.intp)
        cells = np.count_nonzero(np.bincount(rows * _SECTORS + sectors))
        filled = np.count_nonzero(np.bincount(sectors))
        far = ranges > _TOUCHING_M
        counts = np.bincount(sectors[far], minlength=_SECTORS)
        with np.errstate(invalid="ignore"):
            log_ranges = np.bincount(sectors, np.log(ranges) * far, _SECTORS) / counts
        blocked = filled - np.count_nonzero(counts)
        return cls(total, int(cells), int(filled), int(blocked), log_ranges)

    def lacks_much_of(self, other: "_View") -> bool:
        return (
            self.sectors < _MIN_SECTOR_SHARE * other.sectors
            or self.returns < _MIN_RETURN_SHARE * other.returns
            or self.blocked > other.blocked + _BYSTANDER_SECTORS
        )

    def moved_from(self, other: "_View") -> bool:
        """Whether the ranges differ in most of the sectors that both views have."""
        change = np.abs(self.log_ranges - other.log_ranges)
        return bool((change > _MOVED_LOG_RANGE).sum() > (change <= _MOVED_LOG_RANGE).sum())


class SensorCheck:
    """Sees every scan of one sensor, before the extractor does.

    It refuses the scans of a sensor that is planar, covered, frozen, partly lost or too sparse.
    The first good scan ends a fault.
    """

    def __init__(self) -> None:
        self._last: tuple[str, int] = ("", 0)
        self._fingerprints: deque[int] = deque(maxlen=_REMEMBERED_SCANS)
        self._fresh_ns = 0
        self._repeats = 0
        self._sparse_scans = 0
        self._usual: _View | None = None
        """The latest good view, with the most sectors that it has had at this place."""
        self._previous: _View | None = None

    def check(self, scan: Scan, settings: LidarSettings) -> None:
        """Raises InputError, with the cause, for a scan that must give no result."""
        _check_form(scan)
        sample, total = _sample(scan.points, settings.min_range_m)
        ranges = np.sqrt(np.einsum("ap,ap->p", sample, sample))
        if len(ranges) >= _MIN_RETURNS:
            _check_shape(sample, ranges)
        self._follow_stream(scan)
        self._check_fresh(hash(sample.tobytes()), scan.stamp_ns)
        upright = sample if scan.pose is None else scan.pose[:3, :3].astype(np.float32) @ sample
        self._check_view(_View.of(upright, ranges, total))

    def _follow_stream(self, scan: Scan) -> None:
        """Forget the usual view when a new recording starts, as it may be of another sensor."""
        frame_id, stamp_ns = self._last
        if scan.frame_id != frame_id or not -NS < scan.stamp_ns - stamp_ns < _NEW_STREAM_NS:
            self._usual = None
        self._last = (scan.frame_id, scan.stamp_ns)

    def _check_fresh(self, fingerprint: int, stamp_ns: int) -> None:
        """A real sensor's noise makes every scan differ. A hung driver may cycle its buffers."""
        if fingerprint not in self._fingerprints:
            self._fingerprints.append(fingerprint)
            self._fresh_ns, self._repeats = stamp_ns, 0
            return
        self._repeats += 1
        lasting = self._repeats > 1 and stamp_ns - self._fresh_ns >= _FROZEN_NS
        if lasting or self._repeats >= _FROZEN_SCANS:
            raise InputError(
                "the sensor is frozen: its scans repeat exactly; restart its driver,"
                " or give a simulated sensor some range noise"
            )

    def _check_view(self, view: _View) -> None:
        """Compare with the usual view, which follows a moving sensor from scan to scan."""
        usual, previous, self._previous = self._usual, self._previous, view
        if usual and previous and not previous.lacks_much_of(usual):
            cropped = previous.sectors < _SECTORS  # such a cloud changes with its surroundings
            usual = None if cropped and view.moved_from(previous) else usual
        if usual and view.lacks_much_of(usual):
            raise InputError(
                "the sensor has lost much of its view; check for a cover, dirt, lost packets or a"
                " unit that has stopped, or restart the node if the change is intended"
            )
        sparse = view.returns < max(_MIN_CELL_RETURNS * view.cells, _MIN_RETURNS)
        self._sparse_scans = self._sparse_scans + 1 if sparse else 0
        if self._sparse_scans >= _SPARSE_SCANS:
            raise InputError(
                "the scans are too sparse to show people, with under one return in 8 square"
                " degrees; give the unfiltered cloud, or use a denser sensor"
            )
        if sparse:
            return
        if usual and view.sectors < usual.sectors and not view.moved_from(usual):
            # Keep the widest view, so that a cover that closes slowly is noticed.
            view = replace(view, sectors=usual.sectors, log_ranges=usual.log_ranges)
        self._usual = view


def _check_form(scan: Scan) -> None:
    points, pose = scan.points, scan.pose
    if points.ndim != 2 or points.shape[1] != 3 or points.dtype.kind != "f":
        raise InputError(f"a scan must be [point, 3] floats, not {points.shape} of {points.dtype}")
    if len(points) > MAX_SCAN_POINTS:
        raise InputError(f"a scan of {len(points)} points is over the limit of {MAX_SCAN_POINTS}")
    if pose is not None and (pose.shape != (4, 4) or not np.isfinite(pose).all()):
        raise InputError("a scan's pose must be a finite [4, 4] transform")


def _sample(points: Array, min_range_m: float) -> tuple[Array, float]:
    """Return a sample [3, point] of the returns, and an estimate of their total number."""
    for limit in _SAMPLE_POINTS, 10 * _SAMPLE_POINTS, MAX_SCAN_POINTS:
        sample = returns(points, np.eye(3), min_range_m, limit)
        if 3 * sample.shape[1] > _SAMPLE_POINTS or len(points) <= limit:
            break
    if not sample.size:
        raise InputError(
            f"a scan has no returns between {min_range_m:g} and {FURTHEST_M:g} m;"
            " check that the sensor is uncovered and that its points are in metres"
        )
    return sample, sample.shape[1] * max(len(points) / limit, 1)


def _check_shape(points: Array, ranges: Array) -> None:
    if np.count_nonzero(ranges > _COVER_M) < _MIN_UNCOVERED_SHARE * len(ranges):
        raise InputError(
            f"the sensor is covered: nearly all its returns are within {_COVER_M:g} m; uncover it"
        )
    if np.ptp(points[2] / ranges) < _FLAT_RAD or not np.ptp(points[2]):
        raise InputError(
            "the points lie in one plane, as those of a 2-D laser do, and people are found only in"
            " 3-D scans; run a leg detector, and give its PoseArray as skeleton_topic"
        )
