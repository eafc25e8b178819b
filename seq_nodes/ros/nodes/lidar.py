"""The Lidar node: it finds skeletons in raw scans."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sensor_msgs.msg import PointCloud2

from seq_nodes.errors import InputError, SetupError
from seq_nodes.health import Health
from seq_nodes.lidar import Extractor, LidarSettings
from seq_nodes.ros.clouds import skeleton_cloud
from seq_nodes.ros.messages.definitions import installed_class
from seq_nodes.ros.node_settings import LIDAR, Wiring
from seq_nodes.ros.support.diagnostics import Recurrence
from seq_nodes.ros.support.inputs import Input
from seq_nodes.ros.support.lifecycle import ManagedNode
from seq_nodes.ros.support.node import QUEUE, TICK_S
from seq_nodes.ros.support.transforms import StaticFrames, TransformGate
from seq_nodes.ros.support.transport import loss_advice
from seq_nodes.sources.depth_images import CAMERA_INFO_TYPE, IMAGE_TYPE, camera_info_topic
from seq_nodes.sources.scans import SCAN_TYPES, SEVERAL_SENSORS, ScanDecoder
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.sources.transforms import TF_TYPE, rotation_class
from seq_nodes.streams import NS, Scan

_LIVE_DEPTH = 32  # a few scans of a sensor that sends them in parts
_DISCOVERY_S = 1.0
_FALLING_BEHIND = "scans come faster than they can be handled, so the older ones are skipped"


class LidarSkeletonNode(ManagedNode):
    """Live, old scans are skipped if a newer one waits. In a replay, every scan is used.

    A refused scan gives no message, and the node reports an error until the next good scan.
    """

    takes_scans = True

    def __init__(self) -> None:
        super().__init__(LIDAR)

    def configure(self) -> None:
        self._extractor = Extractor(self.settings[LidarSettings])
        self._frames = StaticFrames(self)
        self._skeletons = self.advertise(PointCloud2, "skeletons")

    def activate(self) -> None:
        source = self.settings[SkeletonInput]
        self._live = not self.settings[Wiring].replay
        self._decoder = ScanDecoder(source)
        self._whole: list[Scan] = []
        self._overtaken: deque[bool] = deque()
        """For each message that waits for /tf, whether a newer one was already waiting."""
        self._camera_info: Input | None = None
        self._began_at: float | None = None
        self._fault = ""
        self._people = 0
        self._sensor = ""
        self._sensor_changes = Recurrence()
        self._skipped = 0
        self._skips = Recurrence()
        self._uses_tf = bool(installed_class(TF_TYPE) or source.fixed_frame or source.sensor_frame)
        first_wait_ns = round(_DISCOVERY_S * NS)
        self._gate = TransformGate(self, self._decoder, self._gather, self._uses_tf, first_wait_ns)
        depth = _LIVE_DEPTH if self._live else QUEUE
        self._scans = self.subscribe("points", SCAN_TYPES, self._receive, depth=depth)
        self.every(TICK_S, self._follow_source)
        self.get_logger().info(f"finding people in {self._scans.topic}")

    def apply_settings(self) -> None:
        self._extractor.settings = self.settings[LidarSettings]

    def health(self) -> Health:
        self._skips.follow(self._skipped)
        # If several publishers make one scan, they are units whose points are joined.
        health = self._scans.health(shared=self._decoder.messages_a_scan > 1)
        offered = self._scans.publishers and not self._scans.replayed
        if self._skips.recurring:
            health += Health.warning(_FALLING_BEHIND)
        elif health.warnings and offered:
            health = Health.warning(f"{health.warnings[0]}; {loss_advice()}") + health
        health += Health.error(self._fault) + Health.of(skipped=self._skipped, people=self._people)
        return health + self._decoder.health() + self._extractor.health()

    def _receive(self, message: Any, arrival_ns: int) -> None:
        self._began_at = self._began_at or time.monotonic()
        undescribed = self._scans.type_name == IMAGE_TYPE and not self._decoder.camera_infos
        if undescribed and self._live and time.monotonic() - self._began_at < _DISCOVERY_S:
            return  # its CameraInfo may still arrive
        self._overtaken.append(self._live and self._scans.waiting > 0)
        tf = self._gate.tf
        if self._uses_tf and (self._live or not tf or tf.publishers):
            self._gate.receive(self._scans.topic, message, arrival_ns)
        else:  # no transform can still arrive: a player sends /tf_static first
            self._gather(message, arrival_ns, self._scans.topic)

    def _gather(self, message: Any, arrival_ns: int, topic: str) -> None:
        overtaken = self._overtaken.popleft()
        with self._refusing():
            if whole := self._decoder.gather(message, arrival_ns, topic):
                self._skipped += len(self._whole)
                self._whole = whole
        if not overtaken:
            self._extract_whole()

    def _follow_source(self) -> None:
        """Subscribe to what the source needs, and process a first scan that no message follows."""
        topic = self._scans.topic
        if self._scans.type_name == IMAGE_TYPE and not self._camera_info:
            self._camera_info = self.subscribe(
                camera_info_topic(topic),
                [CAMERA_INFO_TYPE],
                lambda info, _: self._decoder.camera_infos.update({topic: info}),
            )
        if not self._live or self._began_at is None:
            return
        if self._gate.tf and time.monotonic() - self._began_at > 2 * _DISCOVERY_S:
            self._gate.tf.paused = not (self._fault or self._decoder.placement.needs_dynamic_tf)
        if self._scans.quiet_s > TICK_S:
            self._whole += self._decoder.flush()
            self._extract_whole()

    def _extract_whole(self) -> None:
        whole, self._whole = self._whole, []
        for scan in whole:
            with self._refusing():
                self._extract(scan)
                self._fault = ""

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        """Count an exception as a dropped message, and keep its reason as the node's error."""
        with self.diagnostics.dropping():
            try:
                yield
            except Exception as error:
                self._fault = str(error) if isinstance(error, InputError) else repr(error)
                self._people = 0
                raise

    def _extract(self, scan: Scan) -> None:
        self._check_one_sensor(scan)
        found = self._extractor.update(scan)
        if link := self._decoder.placement.upright_link:
            self._frames.place(*link)
        if (levelling := self._extractor.levelling) is not None:
            upright = rotation_class().from_matrix(levelling.T).as_quat()
            self._frames.place(scan.frame_id, found.frame_id, quaternion_xyzw=upright)
        self._skeletons.publish(
            skeleton_cloud(found.joints, found.stamp_ns, found.frame_id, None, found.confidence)
        )
        self._people = len(found.joints)

    def _check_one_sensor(self, scan: Scan) -> None:
        if scan.sensor != self._sensor:
            self._sensor = scan.sensor
            self._sensor_changes.note()
        if self._sensor_changes.recurring:
            raise SetupError(SEVERAL_SENSORS)
