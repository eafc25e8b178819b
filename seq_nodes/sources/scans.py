"""Decoding the messages of Lidars and depth cameras, live and recorded."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from seq_nodes.errors import InputError, SetupError
from seq_nodes.health import Health
from seq_nodes.sources.clock import ClockCheck, SensorClock, counts_from_power_on
from seq_nodes.sources.depth_images import IMAGE_TYPE, depth_points
from seq_nodes.sources.gathering import Gatherer
from seq_nodes.sources.placement import axes_by_name, axes_matrix
from seq_nodes.sources.point_cloud import CLOUD_TYPE, PEOPLE_FIELDS, read_cloud, stamp_of, xyz_of
from seq_nodes.sources.scan_placement import ScanPlacement
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.streams import MAX_SCAN_BYTES, MAX_SCAN_POINTS, NS, Array, Scan

SCAN_TYPES = (
    CLOUD_TYPE,
    IMAGE_TYPE,
    "livox_ros_driver2/msg/CustomMsg",
    "livox_ros_driver/msg/CustomMsg",
)
_MAX_FRAMES = 32
_ONE_ROBOT_M = 2.0
SEVERAL_SENSORS = (
    f"several sensors share the topic, and are over {_ONE_ROBOT_M:g} m apart;"
    " give each a topic of its own, and list them in lidar_topic"
)
_PROBE_POINTS = 200


@dataclass
class _Group:
    """The units of one topic whose points make one scan."""

    name: str
    topic: str
    position: Array
    gatherer: Gatherer = field(default_factory=Gatherer)


class ScanDecoder:
    """Turns the messages of any number of Lidars and depth cameras into Scans of one frame."""

    def __init__(self, settings: SkeletonInput) -> None:
        self.settings = settings
        self.placement = ScanPlacement(settings)
        self.transforms = self.placement.transforms
        self.camera_infos: dict[str, Any] = {}
        """The CameraInfo for each topic of depth images. The caller fills it."""
        self._clock_check = ClockCheck()
        self._clocks: dict[tuple[str, str], SensorClock] = defaultdict(SensorClock)
        self._groups: dict[str, _Group] = {}

    def health(self) -> Health:
        """Warn of problems with the source that cause no message to be dropped."""
        offset_s = round(self.clock_offset_ns / NS, 3)
        values = Health.of(messages_a_scan=self.messages_a_scan, clock_offset_s=offset_s)
        return self.placement.health() + values

    @property
    def clock_offset_ns(self) -> int:
        """What is added to the stamps of a sensor that has a clock of its own; or 0."""
        return next((clock.offset_ns for clock in self._clocks.values() if clock.offset_ns), 0)

    @property
    def messages_a_scan(self) -> int:
        """How many messages make a scan; 0 until the first scan has ended."""
        return max((group.gatherer.messages_a_scan for group in self._groups.values()), default=0)

    def awaits_tf(self, message: Any, arrival_ns: int = 0, topic: str = "") -> bool:
        """Whether the transforms for this message have yet to come in."""
        frame_id, stamp_ns = message.header.frame_id, stamp_of(message.header) or arrival_ns
        lag_ns = self.transforms.lag_ns(self.settings.mount_frame or frame_id, arrival_ns)
        undecided = not self.placement.started and lag_ns is None
        if undecided and counts_from_power_on(stamp_ns, arrival_ns):
            return True  # /tf may still show that the robot has the same clock
        clock = self._clocks.get((topic, frame_id), SensorClock())
        stamp_ns += clock.offset_for(stamp_ns, arrival_ns, lag_ns)
        return self.placement.awaits(frame_id, stamp_ns, topic)

    def gather(self, message: Any, arrival_ns: int, topic: str = "") -> list[Scan]:
        """Return the scans that this message completes. Raises InputError to drop the message."""
        return self._gathered(self.decode(message, arrival_ns, topic), topic)

    def gather_points(self, points: Array, stamp_ns: int) -> list[Scan]:
        """Return the scans that are completed by the points of a scan file."""
        self._check_count(len(points))
        return self._gathered(self.placement.place(points, "", stamp_ns, stamp_ns, ""), "")

    def flush(self) -> list[Scan]:
        """Return a first scan that still waits. A later scan that lacks parts is left out."""
        groups = [group for group in self._groups.values() if not group.gatherer.messages_a_scan]
        return [replace(scan, sensor=g.name) for g in groups for scan in g.gatherer.flush()]

    def decode(self, message: Any, arrival_ns: int, topic: str = "") -> Scan:
        """Return one message's points, which may be only a part of a scan."""
        try:
            points = self._points_of(message, topic)
            frame_id = message.header.frame_id
            stamp_ns = stamp_of(message.header) or arrival_ns
        except AttributeError as error:
            raise InputError(f"this is no scan ({error}); check the topic") from error
        if (topic, frame_id) not in self._clocks and len(self._clocks) == _MAX_FRAMES:
            raise SetupError(f"the clouds name over {_MAX_FRAMES} frames; check their frame_id")
        lag_ns = self.transforms.lag_ns(self.settings.mount_frame or frame_id, arrival_ns)
        stamp_ns = self._clocks[topic, frame_id].time_of(stamp_ns, arrival_ns, lag_ns)
        self._clock_check.check(stamp_ns, arrival_ns)

        # A depth image gives optical axes, whatever axes its frame has.
        if hasattr(message, "encoding") and not self.placement.is_optical(frame_id, stamp_ns):
            points = points @ _optical_axes().T
        elif self._is_misnamed(points, frame_id, stamp_ns):
            points = points @ _optical_axes()
        return self.placement.place(points, frame_id, stamp_ns, arrival_ns, topic)

    def _is_misnamed(self, points: Array, frame_id: str, stamp_ns: int) -> bool:
        """Whether the points of an optical frame lie ahead in x and not in z, as in Gazebo."""
        if self.settings.sensor_axes != "auto" or axes_by_name(frame_id) != "optical":
            return False
        x, _, z = points[:: len(points) // _PROBE_POINTS | 1].T
        return bool((z < 0).any() and not (x < 0).any()) and self.placement.is_optical(
            frame_id, stamp_ns
        )

    def _gathered(self, part: Scan, topic: str) -> list[Scan]:
        """Add a part to its group. Units that are near each other share a group."""
        if part.sensor not in self._groups:
            position = np.zeros(3) if part.pose is None else part.pose[:3, 3]
            near = (
                group
                for group in self._groups.values()
                if group.topic == topic and np.linalg.norm(group.position - position) < _ONE_ROBOT_M
            )
            self._groups[part.sensor] = next(near, _Group(part.sensor, topic, position))
        group = self._groups[part.sensor]
        return [replace(scan, sensor=group.name) for scan in group.gatherer.add(part)]

    def _points_of(self, message: Any, topic: str) -> Array:
        is_livox = hasattr(message, "timebase")
        self._check_count(len(message.points) if is_livox else message.width * message.height)
        if is_livox:
            rows = [(point.x, point.y, point.z) for point in message.points]
            return np.array(rows, np.float32).reshape(-1, 3)
        if hasattr(message, "encoding"):
            return depth_points(message, self.camera_infos.get(topic), topic)
        if any(field.name in PEOPLE_FIELDS for field in message.fields):
            raise InputError("the cloud holds skeletons, not a scan; give it as skeleton_topic")
        return xyz_of(read_cloud(message, ("x", "y", "z"), MAX_SCAN_BYTES))

    def _check_count(self, count: int) -> None:
        if count == 0 and self.messages_a_scan <= 1:  # a part of a turn may face the open sky
            raise InputError("a scan has no points; check the sensor and its driver")
        if count > MAX_SCAN_POINTS:
            raise InputError(
                f"a scan of {count} points is over the limit of {MAX_SCAN_POINTS};"
                " lower the sensor's resolution, or thin the cloud"
            )


def _optical_axes() -> Array:
    return axes_matrix("optical")[:3, :3].round().astype(np.float32)
