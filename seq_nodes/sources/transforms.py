"""A small replacement for tf2 that works without ROS and never blocks."""

import bisect
import math
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.sources.point_cloud import stamp_of
from seq_nodes.streams import NS, Array

TF_TYPE = "tf2_msgs/msg/TFMessage"
WAIT_NS = NS // 5
"""How long after a message's arrival its transforms may still come."""
EXTRAPOLATION_NS = NS // 4
MAX_FRAMES = 2000
_MAX_SAMPLES = 3000  # 30 s of odometry, which is longer than a node's queue
_STILL_NS = 2 * NS  # a link that is not moving, such as map to odom, is valid for this long
_STILL_PER_S = 1e-3  # a link that changes more slowly than this is not moving
_MOVED = 0.05  # a link has moved once its pose differs by 5 cm or about 6 degrees
_JUMP_NS = NS
_BASELINE_NS = NS // 20  # velocity is taken over at least this, so that jitter is not magnified


def rotation_class() -> Any:
    """Return SciPy's Rotation. It is imported late, because the import is slow."""
    from scipy.spatial.transform import Rotation

    return Rotation


def rigid_matrix(xyz: Any, rotation: Any) -> Array:
    """Return the 4 x 4 matrix of a position and a SciPy Rotation."""
    matrix = np.eye(4)
    matrix[:3, :3] = rotation.as_matrix()
    matrix[:3, 3] = xyz
    return matrix


def mounting_matrix(xyz: tuple[float, ...], rpy_deg: tuple[float, ...]) -> Array:
    """Return the matrix of a URDF pose: roll, pitch and yaw about the fixed x, y and z axes."""
    if not any(xyz) and not any(rpy_deg):
        return np.eye(4)
    return rigid_matrix(xyz, rotation_class().from_euler("xyz", rpy_deg, degrees=True))


def motion_warning(sensor_frame: str, still_frame: str) -> str:
    """Return the warning for a sensor that moves while `fixed_frame` is not set."""
    return (
        f"/tf shows that {sensor_frame} moves, so people get the robot's speed;"
        f" set fixed_frame to {still_frame}"
    )


class _Sample(NamedTuple):
    stamp_ns: int
    xyz: tuple[float, ...]
    quaternion: tuple[float, ...]

    def distance(self, other: "_Sample") -> float:
        return math.dist(self.xyz + self.quaternion, other.xyz + other.quaternion)

    def matrix(self) -> Array:
        return rigid_matrix(self.xyz, rotation_class().from_quat(self.quaternion))


@dataclass
class _History:
    """A frame's poses in its parent, in time order."""

    parent: str
    static: bool
    first: _Sample
    moved: bool = False
    arrival_ns: int | None = None
    """When the latest pose arrived, if the caller has said so."""
    samples: deque[_Sample] = field(default_factory=deque)

    def add(self, sample: _Sample) -> None:
        samples = self.samples
        self.moved = self.moved or sample.distance(self.first) > _MOVED
        if samples and sample.stamp_ns < samples[-1].stamp_ns - _JUMP_NS:
            samples.clear()  # a bag looped, or the clock was reset
        index = self._index(sample.stamp_ns)
        if index < len(samples) and samples[index].stamp_ns == sample.stamp_ns:
            del samples[index]
        samples.insert(index, sample)
        if len(samples) > _MAX_SAMPLES:
            samples.popleft()

    def reaches(self, stamp_ns: int) -> bool:
        """Whether the pose at that time is known, so that later messages would hardly change it."""
        ahead_ns = stamp_ns - self.samples[-1].stamp_ns
        return self.static or ahead_ns <= 0 or (ahead_ns <= _STILL_NS and self._still(stamp_ns))

    def at(self, stamp_ns: int) -> Array | None:
        """Return the interpolated pose, or None if the time is too far outside the history."""
        if self.static:
            return self._static_matrix
        outside_ns = max(self.first_ns - stamp_ns, stamp_ns - self.samples[-1].stamp_ns)
        if outside_ns > (_STILL_NS if self._still(stamp_ns) else EXTRAPOLATION_NS):
            return None
        before, after = self._around(stamp_ns)
        span_ns = after.stamp_ns - before.stamp_ns
        if not span_ns or (outside_ns > 0 and span_ns < _BASELINE_NS):
            return (after if stamp_ns > before.stamp_ns else before).matrix()
        share = (stamp_ns - before.stamp_ns) / span_ns
        rotation = rotation_class()
        start = rotation.from_quat(before.quaternion)
        change = start.inv() * rotation.from_quat(after.quaternion)
        xyz = np.add(before.xyz, share * np.subtract(after.xyz, before.xyz))
        return rigid_matrix(xyz, start * rotation.from_rotvec(share * change.as_rotvec()))

    @property
    def first_ns(self) -> int:
        return self.samples[0].stamp_ns

    @cached_property
    def _static_matrix(self) -> Array:
        return self.first.matrix()

    def _index(self, stamp_ns: int) -> int:
        return bisect.bisect_left(self.samples, (stamp_ns,))

    def _around(self, stamp_ns: int) -> tuple[_Sample, _Sample]:
        """Return the poses on either side of a time, or two at the nearer end of the history."""
        samples = self.samples
        index = self._index(stamp_ns)
        if index == 0:
            later = self._index(self.first_ns + _BASELINE_NS)
            return samples[0], samples[min(later, len(samples) - 1)]
        if index == len(samples):
            earlier = self._index(samples[-1].stamp_ns - _BASELINE_NS + 1) - 1
            return samples[max(earlier, 0)], samples[-1]
        return samples[index - 1], samples[index]

    def _still(self, stamp_ns: int) -> bool:
        before, after = self._around(stamp_ns)
        return before.distance(after) < _STILL_PER_S * (after.stamp_ns - before.stamp_ns) / NS


class TransformTree:
    """The recent history of /tf and all of /tf_static."""

    def __init__(self) -> None:
        self._links: dict[str, _History] = {}

    @property
    def frames(self) -> set[str]:
        return {*self._links, *(link.parent for link in self._links.values())}

    def add(self, message: Any, static: bool, arrival_ns: int | None = None) -> None:
        """Add a TFMessage. As in tf2, transforms that are not rigid motions are ignored."""
        for stamped in message.transforms:
            parent = stamped.header.frame_id.lstrip("/")
            child = stamped.child_frame_id.lstrip("/")
            position = stamped.transform.translation
            rotation = stamped.transform.rotation
            xyz = (position.x, position.y, position.z)
            quaternion = (rotation.x, rotation.y, rotation.z, rotation.w)
            if 0.9 < math.hypot(*quaternion) < 1.1 and math.hypot(*xyz) < 1e8 and parent != child:
                sample = _Sample(stamp_of(stamped.header), xyz, quaternion)
                self._add(parent, child, static, sample).arrival_ns = arrival_ns

    def lookup(self, target: str, source: str, stamp_ns: int) -> Array:
        """Return the 4 x 4 matrix that takes points from `source` to `target` at that time."""
        route = self._route(target, source)
        if route is None:
            raise InputError(
                f"no transform leads from {source!r} to {target!r};"
                " publish or record /tf and /tf_static, or correct fixed_frame"
            )
        up, down = route
        return np.linalg.solve(self._compose(down, stamp_ns), self._compose(up, stamp_ns))

    def connects(self, target: str, source: str) -> bool:
        return self._route(target, source) is not None

    def reaches(self, target: str, source: str, stamp_ns: int) -> bool:
        """Whether every transform between the two frames has come in for that time."""
        route = self._route(target, source)
        if route is None:
            return False
        return all(self._links[frame].reaches(stamp_ns) for frame in route[0] + route[1])

    def is_static(self, target: str, source: str) -> bool:
        """Whether /tf_static alone connects the two frames."""
        route = self._route(target, source)
        return route is not None and all(self._links[name].static for name in route[0] + route[1])

    def lag_ns(self, frame: str, now_ns: int) -> int | None:
        """Return arrival minus stamp of the nearest moving link above `frame`, if it is recent."""
        for name in self.ancestry(frame)[:-1]:
            link = self._links[name]
            if not link.static and link.arrival_ns and abs(now_ns - link.arrival_ns) < _STILL_NS:
                return link.arrival_ns - link.samples[-1].stamp_ns
        return None

    def ancestry(self, frame: str) -> list[str]:
        """Return the frame, its parent, and so on up to the root."""
        frames = [frame.lstrip("/")]
        while (link := self._links.get(frames[-1])) and link.parent not in frames:
            frames.append(link.parent)
        return frames

    def moving_in(self, frame: str) -> str:
        """Return the frame in which `frame` has moved, or an empty text if it has not moved.

        That is odom if there is one, because map jumps. Otherwise it is the root of the tree.
        """
        frames = self.ancestry(frame)
        root = next((name for name in frames if "odom" in name), frames[-1])
        moved = any(self._links[name].moved for name in frames[: frames.index(root)])
        return root if moved else ""

    def _add(self, parent: str, child: str, static: bool, sample: _Sample) -> _History:
        link = self._links.pop(child, None)
        if static or link is None or link.static or link.parent != parent:
            link = _History(parent, static, sample)
        link.add(sample)
        self._links[child] = link
        if len(self._links) > MAX_FRAMES:  # some people trackers keep adding frames
            moving = (name for name, other in self._links.items() if not other.static)
            del self._links[next(moving, child)]
        return link

    def _route(self, target: str, source: str) -> tuple[list[str], list[str]] | None:
        """Return the frames from `source` and from `target` up to their common ancestor."""
        up = self.ancestry(source)
        down = self.ancestry(target)
        for frame in up:
            if frame in down:
                return up[: up.index(frame)], down[: down.index(frame)]
        return None

    def _compose(self, frames: list[str], stamp_ns: int) -> Array:
        matrix = np.eye(4)
        for frame in frames:
            link = self._links[frame]
            step = link.at(stamp_ns)
            if step is None:
                raise InputError(
                    f"the latest transform from {frame!r} to {link.parent!r} is"
                    f" {(link.samples[-1].stamp_ns - stamp_ns) / NS:+.2f} s from the message's"
                    " stamp; check its publisher, the clocks and use_sim_time"
                )
            matrix = step @ matrix
        return matrix
