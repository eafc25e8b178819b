"""Detecting from the bodies that a source's up axis is not the one that the settings say.

A single pose cannot show that, because people may lie, crawl or hang.
Walking can show it: someone who takes strides and moves at right angles to their trunk is upright.
"""

import math
import warnings
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.errors import SetupError
from seq_nodes.health import Health
from seq_nodes.sources.placement import Placement, axes_matrix
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.sources.transforms import mounting_matrix, rotation_class
from seq_nodes.streams import NS, Array

_LEVEL_DEG = 15
"""On average, the trunks of people who stand or walk lean by less than this."""
_Z = np.array([0.0, 0.0, 1.0])
_USUAL_AXES = ("z_up", "optical", "y_up")
_UPRIGHT_COSINE = math.cos(math.radians(50))
_STEADY_COSINE = math.cos(math.radians(20))
_STEP_NS = NS // 16  # frames that come faster are skipped
_MIN_POSES = 12
_MAX_POSES = 120
_UPRIGHT_SHARE = 0.1  # the axes are right if this share of the frames has upright people
_SAME_PERSON_M = 0.7
_WALKED_M = 0.8
_STRIDE_M = 0.1
_PERCENTILES = (15, 85)  # these leave out bad measurements


class _Pose(NamedTuple):
    hips: Array
    trunk: Array
    """The unit vector from the hips to the shoulders."""
    stride_m: float
    """How far the left leg is ahead of the right."""


class Gait:
    """Follows one person over the recent frames, to tell whether they walk."""

    def __init__(self) -> None:
        self._poses: deque[_Pose] = deque(maxlen=_MAX_POSES)
        self._last_ns: int | None = None

    def observe(self, joints: Array, stamp_ns: int) -> Array:
        """Add a frame in metres. Return its bodies' trunks, or none if the frame is skipped."""
        if self._last_ns is not None and abs(stamp_ns - self._last_ns) < _STEP_NS:
            return np.empty((0, 3))
        self._last_ns = stamp_ns
        hips = (joints[:, 7] + joints[:, 8]) / 2
        trunks = (joints[:, 1] + joints[:, 2]) / 2 - hips
        trunks /= np.linalg.norm(trunks, axis=1, keepdims=True)
        whole = np.isfinite(trunks[:, 2])
        if whole.any():
            self._follow(joints[whole], hips[whole], trunks[whole])
        return trunks[whole]

    def up(self) -> Array | None:
        """Return the usual direction of the person's trunk, or None if it is not steady yet."""
        if len(self._poses) < _MIN_POSES:
            return None
        trunks = np.array([pose.trunk for pose in self._poses])
        up = np.median(trunks, axis=0)
        up /= np.linalg.norm(up)
        return up if np.median(trunks @ up) > _STEADY_COSINE else None

    def walks(self, up: Array) -> bool:
        """Whether the person takes strides, and moves at right angles to `up`."""
        positions = np.array([pose.hips for pose in self._poses])
        across = positions - np.outer(positions @ up, up)
        walked_m = np.linalg.norm(np.ptp(np.percentile(across, _PERCENTILES, axis=0), axis=0))
        behind_m, ahead_m = np.percentile([pose.stride_m for pose in self._poses], _PERCENTILES)
        return bool(walked_m > _WALKED_M and min(-behind_m, ahead_m) > _STRIDE_M)

    def _follow(self, joints: Array, hips: Array, trunks: Array) -> None:
        """Store the pose of the body that is nearest to the last one."""
        distances = np.linalg.norm(hips - (self._poses[-1].hips if self._poses else hips), axis=1)
        person = distances.argmin()
        if distances[person] > _SAME_PERSON_M:
            self._poses.clear()
        body = joints[person]
        forward = np.cross(body[1] - body[2], trunks[person])
        stride_m = (body[11] - body[12]) @ forward / np.linalg.norm(forward)
        self._poses.append(_Pose(hips[person], trunks[person], float(np.nan_to_num(stride_m))))


class UpCheck:
    """Watches one sensor until it has shown enough upright people."""

    def __init__(self, settings: SkeletonInput) -> None:
        self._warning = ""
        self._error = ""
        self._settings = settings
        self._frames = 0
        self._upright_frames = 0
        self._gait = Gait()

    def health(self) -> Health:
        """Warn while nobody has been upright. They may really be lying down."""
        return Health.warning(self._warning)

    def check(
        self, joints: Array, stamp_ns: int, matrix: Array | None, placement: Placement
    ) -> None:
        """Raise SetupError if people walk while they seem to lie down.

        `joints` are in the output frame, into which `placement` has moved them by `matrix`.
        """
        if self._upright_frames >= _MIN_POSES and self._mostly_upright:
            return
        if len(trunks := self._gait.observe(joints, stamp_ns)):
            self._frames += 1
            self._upright_frames += bool(np.mean(trunks[:, 2] > _UPRIGHT_COSINE) >= 0.25)
            if self._mostly_upright:
                self._warning = self._error = ""
            elif self._frames % 4 == 0 and not self._error:
                self._judge(matrix, placement)
        if self._error:
            raise SetupError(self._error)

    @property
    def _mostly_upright(self) -> bool:
        return self._upright_frames > _UPRIGHT_SHARE * min(self._frames, _MAX_POSES)

    def _judge(self, matrix: Array | None, placement: Placement) -> None:
        """Set the error if the followed person walks while not upright, or else the warning."""
        up = self._gait.up()
        if up is None or up[2] > _UPRIGHT_COSINE:
            return
        axis = int(np.abs(up).argmax())
        direction = ("+" if up[axis] > 0 else "-") + "xyz"[axis]
        advice = self._advice(up, matrix, placement)
        if self._gait.walks(up):
            self._error = (
                f"people walk with their heads along {direction}, but z must be up; {advice}"
            )
        else:
            self._warning = (
                f"everyone so far lies with their head along {direction}; if they stand, {advice}"
            )

    def _advice(self, up: Array, matrix: Array | None, placement: Placement) -> str:
        """Name the settings that turn `up`, which is in the output frame, to +z."""
        rotation = np.eye(3) if matrix is None else matrix[:3, :3]
        mounting = np.eye(3) if placement.mounting is None else placement.mounting[:3, :3]
        axes = placement.axes_of(placement.sensor_frame)
        rpy_deg = self._settings.mount_rpy_deg
        changes = upright_settings(rotation.T @ up, axes, rpy_deg, wanted=mounting @ rotation[2])
        words = " and ".join(f"{name} to {value}" for name, value in changes.items())
        return f"set {words}" if words else "check the sensor's pose on /tf"


def tilt_deg(up: Array, wanted: Array = _Z) -> float:
    """Return the angle between two directions."""
    return math.degrees(math.atan2(np.linalg.norm(np.cross(up, wanted)), up @ wanted))


def upright_settings(
    up: Array, axes: str, rpy_deg: tuple[float, ...], wanted: Array = _Z
) -> dict[str, str]:
    """Return the changes to `sensor_axes` and `mount_rpy_deg` under which people stand upright.

    `up` is the direction of their trunks in the source's own axes.
    `axes` and `rpy_deg` are the present settings.
    `wanted` is the direction into which they must rotate `up`: z, unless /tf rotates it further.
    """
    ups = {name: axes_matrix(name)[:3, :3] @ up for name in (axes, *_USUAL_AXES)}

    def best_axes(mount: Array) -> tuple[str, float]:
        """Return the axes with the least tilt, and that tilt. The present axes are preferred."""
        tilts = {name: tilt_deg(mount @ ups[name], wanted) for name in ups}
        best = min(tilts, key=lambda name: tilts[name] + _LEVEL_DEG * (name != axes))
        return best, tilts[best]

    best, left_deg = best_axes(mounting_matrix((0, 0, 0), rpy_deg)[:3, :3])
    changes = {}
    if left_deg > _LEVEL_DEG:
        best, _ = best_axes(np.eye(3))
        yaw = rotation_class().from_euler("z", rpy_deg[2], degrees=True)
        rotation = _levelling(wanted).inv() * yaw * _levelling(ups[best])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # at a pitch of 90 degrees there are many solutions
            angles = rotation.as_euler("xyz", degrees=True)
        changes["mount_rpy_deg"] = ",".join(str(round(angle)) for angle in angles)
    return changes if best == axes else {"sensor_axes": best, **changes}


def _levelling(up: Array) -> Any:
    """Return the rotation of roll and pitch that turns a direction to +z."""
    x, y, z = up
    roll = math.atan2(y, z)
    pitch = math.atan2(-x, math.hypot(y, z))
    return rotation_class().from_euler("xyz", (roll, pitch, 0))
