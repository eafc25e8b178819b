"""Raw scans in, skeletons out."""

from functools import partial
from typing import Any

from sensor_msgs.msg import PointCloud2

from seq_nodes.lidar import Extractor, LidarSettings
from seq_nodes.ros.clouds import skeleton_cloud
from seq_nodes.ros.node_settings import LIDAR, Wiring
from seq_nodes.ros.support.health import Recurrence, Report, merged
from seq_nodes.ros.support.inputs import DEPTH
from seq_nodes.ros.support.lifecycle import ManagedNode
from seq_nodes.ros.support.transforms import StaticFrames, TransformGate
from seq_nodes.ros.support.transport import loss_advice
from seq_nodes.sources.errors import SetupError
from seq_nodes.sources.scans import SCAN_TYPES, ScanDecoder
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.sources.transforms import rotation_class
from seq_nodes.streams import Scan

_LIVE_DEPTH = 16  # only the newest is used, but the others can be counted
_FALLING_BEHIND = "scans come faster than they can be handled, so the older ones are skipped"


class LidarSkeletonNode(ManagedNode):
    """Live, the newest scan wins. In a replay the player waits, and every scan is used."""

    def __init__(self) -> None:
        super().__init__(LIDAR)

    def configure(self) -> None:
        self._extractor = Extractor(self.settings[LidarSettings])
        self._frames = StaticFrames(self)
        self._skeletons = self.advertise(PointCloud2, "skeletons")

    def activate(self) -> None:
        source = self.settings[SkeletonInput]
        live = not self.settings[Wiring].replay
        self._decoder = ScanDecoder(source)
        self._people = 0
        self._sensor = ""
        self._sensor_changes = Recurrence()
        self._skips = Recurrence()
        gate = TransformGate(self, self._decoder, self._extract, needed=bool(source.fixed_frame))
        self._scans = self.subscribe(
            "points",
            SCAN_TYPES,
            partial(gate.receive, "points"),
            newest_only=live,
            depth=_LIVE_DEPTH if live else DEPTH,
        )
        self.get_logger().info(f"finding people in {self._scans.topic}")

    def apply_settings(self) -> None:
        self._extractor.settings = self.settings[LidarSettings]

    def report(self) -> Report:
        self._skips.follow(self._scans.skipped)
        scans = dict(self._scans.report())
        offered = self._scans.subscriber.publishers and not self._scans.replayed
        if scans["warning"] and offered and not self._skips.recurring:
            scans["warning"] = f"{scans['warning']}; {loss_advice()}"
        own = {
            "warning": _FALLING_BEHIND if self._skips.recurring else self._extractor.warning,
            "skipped": self._scans.skipped,
            "people": self._people,
        }
        return merged(scans, own, self._extractor.health())

    def _extract(self, message: Any, arrival_ns: int, topic: str) -> None:
        scan = self._decoder.decode(message, arrival_ns, topic)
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
            raise SetupError(
                f"several sensors share {self._scans.topic};"
                " give each a topic of its own, and list them in lidar_topic"
            )
