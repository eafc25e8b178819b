"""A small stand-in for tf2 that works without ROS and never waits."""

import bisect
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.sources.point_cloud import stamp_of
from seq_nodes.streams import NS, Array

HISTORY_NS = 10 * NS
EXTRAPOLATION_NS = NS // 4
MAX_FRAMES = 2000
_MAX_SAMPLES = 2000
_STILL_NS = 2 * NS  # a slow link that is not moving, such as map to odom, holds for this long
_JUMP_NS = NS
_BASELINE_NS = NS // 20  # velocity is taken over at least this, so that jitter is not magnified

Pose = tuple[float, ...]
"""x, y, z and a unit quaternion's x, y, z, w."""


def matrix_of(pose: Pose) -> Array:
    tx, ty, tz, x, y, z, w = pose
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), tx],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), ty],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), tz],
            [0, 0, 0, 1],
        ]
    )


def mounting_matrix(xyz: tuple[float, ...], rpy_deg: tuple[float, ...]) -> Array:
    """A pose as URDF gives it: roll, pitch and yaw about the fixed x, y and z axes."""
    matrix = np.eye(4)
    for axis, angle in enumerate(np.radians(rpy_deg) / 2):
        matrix = matrix_of((0, 0, 0, *np.eye(3)[axis] * np.sin(angle), np.cos(angle))) @ matrix
    matrix[:3, 3] = xyz
    return matrix


def _between(first: Pose, second: Pose, share: float) -> Pose:
    """Linear in position and spherical in rotation; `share` may lie outside 0 to 1."""
    cosine = sum(a * b for a, b in zip(first[3:], second[3:], strict=True))
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-9)
    before = math.sin((1 - share) * angle) / math.sin(angle)
    after = math.copysign(1, cosine) * math.sin(share * angle) / math.sin(angle)
    return (
        *(a + share * (b - a) for a, b in zip(first[:3], second[:3], strict=True)),
        *(before * a + after * b for a, b in zip(first[3:], second[3:], strict=True)),
    )


@dataclass
class _Link:
    """A frame's poses in its parent, in time order; a static link has only its matrix."""

    parent: str
    static: Array | None = None
    stamps: list[int] = field(default_factory=list)
    poses: list[Pose] = field(default_factory=list)

    def add(self, stamp_ns: int, pose: Pose) -> None:
        stamps, poses = self.stamps, self.poses
        if stamps and stamp_ns < stamps[-1] - _JUMP_NS:  # a bag looped, or the clock was reset
            del stamps[:], poses[:]
        index = bisect.bisect_left(stamps, stamp_ns)
        end = index + (stamps[index : index + 1] == [stamp_ns])
        stamps[index:end], poses[index:end] = [stamp_ns], [pose]
        old = max(bisect.bisect_left(stamps, stamps[-1] - HISTORY_NS), len(stamps) - _MAX_SAMPLES)
        del stamps[:old], poses[:old]

    def at(self, stamp_ns: int) -> Array | None:
        if self.static is not None:
            return self.static
        stamps, poses = self.stamps, self.poses
        after = bisect.bisect_left(stamps, stamp_ns)
        before = after - 1
        if after == 0:
            before, after = (
                0,
                min(bisect.bisect_left(stamps, stamps[0] + _BASELINE_NS), len(stamps) - 1),
            )
        elif after == len(stamps):
            before, after = (
                max(bisect.bisect_right(stamps, stamps[-1] - _BASELINE_NS) - 1, 0),
                before,
            )
        outside = max(stamps[0] - stamp_ns, stamp_ns - stamps[-1])
        span = stamps[after] - stamps[before]
        still = span > 0 and math.dist(poses[before], poses[after]) < 1e-3 * span / NS
        if outside > (_STILL_NS if still else EXTRAPOLATION_NS):
            return None
        if outside > 0 and span < _BASELINE_NS:
            return matrix_of(poses[after if stamp_ns > stamps[0] else before])
        share = (stamp_ns - stamps[before]) / span if span else 0.0
        return matrix_of(_between(poses[before], poses[after], share))


class TransformTree:
    """The recent history of /tf and all of /tf_static."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}

    def add(self, message: Any, static: bool) -> None:
        """Take in a TFMessage. Like tf2, pass over transforms that are not rigid motions."""
        for stamped in message.transforms:
            parent, child = stamped.header.frame_id.lstrip("/"), stamped.child_frame_id.lstrip("/")
            t, q = stamped.transform.translation, stamped.transform.rotation
            norm = math.hypot(q.x, q.y, q.z, q.w)
            if not (0.9 < norm < 1.1 and math.hypot(t.x, t.y, t.z) < 1e8) or parent == child:
                continue
            pose = (t.x, t.y, t.z, q.x / norm, q.y / norm, q.z / norm, q.w / norm)
            link = self._links.pop(child, None)
            if static:
                link = _Link(parent, matrix_of(pose))
            else:
                if link is None or link.parent != parent or link.static is not None:
                    link = _Link(parent)
                link.add(stamp_of(stamped.header), pose)
            self._links[child] = link
            if len(self._links) > MAX_FRAMES:  # people trackers name new frames for ever
                moving = (name for name, link in self._links.items() if link.static is None)
                del self._links[next(moving, child)]

    def lookup(self, target: str, source: str, stamp_ns: int) -> Array:
        """The 4 x 4 matrix that takes points in `source` to `target` at that time."""
        up, down = self._ancestry(source.lstrip("/")), self._ancestry(target.lstrip("/"))
        shared = next((frame for frame in up if frame in down), None)
        if shared is None:
            raise InputError(
                f"no transform leads from {source!r} to {target!r};"
                " publish or record /tf and /tf_static, or correct fixed_frame"
            )
        matrix = self._climb(up[: up.index(shared)], stamp_ns)
        if shared == down[0]:
            return matrix
        return np.linalg.solve(self._climb(down[: down.index(shared)], stamp_ns), matrix)

    def _ancestry(self, frame: str) -> list[str]:
        frames = [frame]
        while (link := self._links.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames

    def _climb(self, frames: list[str], stamp_ns: int) -> Array:
        matrix = np.eye(4)
        for frame in frames:
            link = self._links[frame]
            if (step := link.at(stamp_ns)) is None:
                raise InputError(
                    f"the latest transform from {frame!r} to {link.parent!r} is"
                    f" {(link.stamps[-1] - stamp_ns) / NS:+.2f} s from the skeletons' stamp;"
                    " check its publisher, the clocks and use_sim_time"
                )
            matrix = step @ matrix
        return matrix
