"""Decoding the messages of any source of people into metres with z up, live and recorded."""

from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.settings import MAX_SENSORS
from seq_nodes.sources.clock import ClockCheck, StampFiller
from seq_nodes.sources.placement import Placement
from seq_nodes.sources.point_cloud import CLOUD_TYPE
from seq_nodes.sources.settings import METRES, SkeletonInput
from seq_nodes.sources.skeletons.messages import MessageReader, origin_of
from seq_nodes.sources.skeletons.sighting import Sighting
from seq_nodes.sources.skeletons.size_check import SizeCheck, SpeedCheck
from seq_nodes.sources.skeletons.up_check import UpCheck
from seq_nodes.streams import MAX_PEOPLE, Array, Positions, Skeletons

POSES_TYPE = "geometry_msgs/msg/PoseArray"
BOXES_TYPE = "vision_msgs/msg/Detection3DArray"
SKELETON_TYPES = (
    CLOUD_TYPE,
    POSES_TYPE,
    "std_msgs/msg/Float32MultiArray",
    "visualization_msgs/msg/MarkerArray",
    "zed_msgs/msg/ObjectsStamped",
    "zed_interfaces/msg/ObjectsStamped",
    "yolo_msgs/msg/DetectionArray",
    "yolov8_msgs/msg/DetectionArray",
    BOXES_TYPE,
)
_ONES = np.ones(3, np.float32)


class _Sensor:
    """The state of one sensor, which is one topic with one frame."""

    def __init__(self, name: str, settings: SkeletonInput) -> None:
        self.name = name
        self.reader = MessageReader(settings)
        self.clock = StampFiller()
        self.size = SizeCheck(settings.length_unit)
        self.up = UpCheck(settings)
        self.speed = SpeedCheck()

    def health(self) -> Health:
        return self.reader.health() + self.up.health() + self.speed.health()


class SkeletonDecoder:
    """Turns the messages of any number of topics into Skeletons or Positions of one frame."""

    def __init__(self, settings: SkeletonInput) -> None:
        self.settings = settings
        self.placement = Placement(settings)
        self.transforms = self.placement.transforms
        self._clocks = ClockCheck()
        self._sensors: dict[tuple[str, str], _Sensor] = {}
        self._last_frames: dict[str, str] = {}

    def health(self) -> Health:
        """Warn of problems with a source that cause no message to be dropped.

        `odd_skeletons` counts the skeletons that were removed from a frame for their size.
        """
        sensors = self._sensors.values()
        removed = Health.of(odd_skeletons=sum(sensor.size.removed for sensor in sensors))
        return sum((sensor.health() for sensor in sensors), removed)

    def notes(self) -> tuple[str, ...]:
        """Return the health as sentences, for the end of a recording."""
        health = self.health()
        if removed := health["odd_skeletons"]:
            health += Health.warning(f"left out {removed} skeletons of no human size")
        return health.causes

    def awaits_tf(self, message: Any, arrival_ns: int = 0, topic: str = "") -> bool:
        """Whether the transforms for this message have yet to come in."""
        stamp_ns, frame_id = origin_of(message)
        return self.placement.awaits_tf(frame_id, stamp_ns or arrival_ns)

    def decode(self, message: Any, arrival_ns: int, topic: str = "") -> Skeletons | Positions:
        """Return the people in a message. Raises InputError to drop the message."""
        try:
            stamp_ns, frame_id = origin_of(message)
            sensor = self._sensor(topic, frame_id)
            sighting = sensor.reader.read(message, arrival_ns)
        except AttributeError as error:
            raise InputError(f"this is no skeleton message ({error}); check the topic") from error
        time_ns = sensor.clock.time_of(stamp_ns, arrival_ns)
        if stamp_ns or len(sighting.joints):
            self._clocks.check(time_ns, arrival_ns)
        return self._place(sensor, sighting, time_ns, frame_id, arrival_ns)

    def place(self, sighting: Sighting) -> Skeletons | Positions:
        """Return the people of one frame of a file. Raises InputError to drop the frame."""
        sensor = self._sensor("", sighting.frame_id)
        return self._place(
            sensor, sighting, sighting.stamp_ns, sighting.frame_id, sighting.stamp_ns
        )

    def _sensor(self, topic: str, frame_id: str) -> _Sensor:
        """Return a message's sensor. A message without a frame is from the topic's last sensor."""
        frame_id = frame_id or self._last_frames.get(topic, "")
        self._last_frames[topic] = frame_id
        if (topic, frame_id) not in self._sensors:
            name = f"{topic} {frame_id}".strip()
            self._sensors[topic, frame_id] = _Sensor(name, self.settings)
            if len(self._sensors) > MAX_SENSORS:
                del self._sensors[next(iter(self._sensors))]
        return self._sensors[topic, frame_id]

    @np.errstate(all="ignore")
    def _place(
        self, sensor: _Sensor, sighting: Sighting, stamp_ns: int, frame_id: str, arrival_ns: int
    ) -> Skeletons | Positions:
        joints = self._measured(sighting)
        keep = ~np.isnan(joints[:, 0, 0]) if sighting.is_positions else sensor.size.bodies(joints)
        joints = joints[keep]
        if len(joints) > MAX_PEOPLE:
            raise InputError(
                f"{len(joints)} people are over the limit of {MAX_PEOPLE}; check the source"
            )
        if len(joints):
            matrix = self.placement.matrix(frame_id, stamp_ns, arrival_ns)
            joints = joints if matrix is None else _moved(joints, matrix)
            if sighting.is_positions:
                sensor.speed.check(joints[:, 0], stamp_ns)
            else:
                sensor.up.check(joints, stamp_ns, matrix, self.placement)
        else:
            self.placement.expect(frame_id)

        ids = None if sighting.ids is None else sighting.ids[keep]
        confidence = sighting.confidence
        if confidence is not None:
            confidence = np.fmax(np.fmin(confidence[keep], 1), 0)
            confidence[np.isnan(joints[..., 0])] = 0
        frame_id = self.placement.frame_id
        if sighting.is_positions:
            confidence = None if confidence is None else confidence[:, 0]
            return Positions(joints[:, 0], stamp_ns, ids, frame_id, confidence, sensor.name)
        return Skeletons(joints, stamp_ns, ids, frame_id, confidence, sensor.name)

    def _measured(self, sighting: Sighting) -> Array:
        """Return the joints in metres. All coordinates of a missing joint are NaN."""
        joints: Array = sighting.joints * METRES[self.settings.length_unit]
        if sighting.is_positions:
            joints[np.isinf(joints)] = np.nan
            missing = np.isnan(joints[..., :2]).any(axis=2)
        else:  # many sources mark a missing joint with zeros
            sizes = np.abs(joints) @ _ONES
            missing = (sizes == 0) | ~np.isfinite(sizes)
        if sighting.confidence is not None:
            missing |= (sighting.confidence <= 0) | (
                sighting.confidence < self.settings.min_confidence
            )
        joints[missing] = np.nan
        return joints


def _moved(points: Array, matrix: Array) -> Array:
    """Transform points by a 4 x 4 matrix. An unknown height counts as zero, and stays unknown."""
    unknown = np.isnan(points)
    moved = np.where(unknown, 0, points) @ matrix[:3, :3].T + matrix[:3, 3]
    return np.where(unknown, np.nan, moved).astype(np.float32)
