"""The one decoder for raw scans, live and recorded."""

from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.sources.clock import ClockCheck
from seq_nodes.sources.placement import Placement
from seq_nodes.sources.point_cloud import CLOUD_TYPE, PEOPLE_FIELDS, read_cloud, stamp_of, xyz_of
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.streams import MAX_SCAN_BYTES, MAX_SCAN_POINTS, Array, Scan

SCAN_TYPES = (CLOUD_TYPE, "livox_ros_driver2/msg/CustomMsg", "livox_ros_driver/msg/CustomMsg")


class ScanDecoder:
    """Turns the clouds of any number of Lidars and depth cameras into Scans of one frame."""

    def __init__(self, settings: SkeletonInput) -> None:
        self.settings = settings
        self.placement = Placement(settings)
        self.transforms = self.placement.transforms
        self._clocks = ClockCheck()

    def awaits_tf(self, message: Any, arrival_ns: int = 0) -> bool:
        """Whether the transforms for this message have yet to come in."""
        header = message.header
        return self.placement.awaits_tf(header.frame_id, stamp_of(header) or arrival_ns)

    def decode(self, message: Any, arrival_ns: int, topic: str = "") -> Scan:
        """Raises InputError for a message that must be dropped."""
        try:
            points = _points_of(message)
            stamp_ns = stamp_of(message.header) or arrival_ns
            frame_id = message.header.frame_id
        except AttributeError as error:
            raise InputError(f"this is no scan ({error}); check the topic") from error
        self._clocks.check(stamp_ns, arrival_ns)
        pose = self.placement.matrix(frame_id, stamp_ns, arrival_ns)
        sensor = f"{topic} {frame_id}".strip()
        return Scan(points, stamp_ns, self.placement.frame_id, pose, sensor)


def _points_of(message: Any) -> Array:
    is_livox = hasattr(message, "timebase")
    count = len(message.points) if is_livox else message.width * message.height
    if count == 0:
        raise InputError("a scan has no points; check the sensor and its driver")
    if count > MAX_SCAN_POINTS:
        raise InputError(
            f"a scan of {count} points is over the limit of {MAX_SCAN_POINTS};"
            " lower the sensor's resolution, or thin the cloud"
        )
    if is_livox:
        return np.array([(point.x, point.y, point.z) for point in message.points], np.float32)
    if any(field.name in PEOPLE_FIELDS for field in message.fields):
        raise InputError("the cloud holds skeletons, not a scan; give it as skeleton_topic")
    return xyz_of(read_cloud(message, ("x", "y", "z"), MAX_SCAN_BYTES))
