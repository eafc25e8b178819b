"""The nodes' inputs and outputs into a standard bag."""

from functools import partial
from pathlib import Path

from rclpy.qos import DurabilityPolicy

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.writer import BagWriter
from seq_nodes.ros.messages.definitions import definition_of
from seq_nodes.ros.node_settings import RecorderSettings, listed
from seq_nodes.ros.support.health import Report
from seq_nodes.ros.support.inputs import Input
from seq_nodes.ros.support.node import BaseNode
from seq_nodes.sources.audio.decoder import info_topic

TOPICS = (
    "skeletons",
    "skeleton_tracker_node/tracks",
    *(f"acoustic_novelty_node/{name}" for name in ("scores", "events", "active", "mute")),
    "truth/people",
    "truth/sounds",
    "/tf",
    "/tf_static",
    "/diagnostics",
)


class RecorderNode(BaseNode):
    linger_s = 1.0  # the other nodes end their open events as they stop

    def __init__(self) -> None:
        super().__init__("recorder_node")
        settings = self.settings[RecorderSettings]
        if not settings.record:
            raise InputError("set the parameter `record` to the folder of a new bag")
        self._folder = Path(settings.record).expanduser()
        self._bag = BagWriter(self._folder)
        self._inputs: dict[str, Input] = {}
        self._types: dict[str, str] = {}
        self._added: set[str] = set()
        self._written, self._fault = 0, ""
        self._names = [*TOPICS, *listed(settings.record_topics)] + ["audio"] * settings.record_audio
        self.every(0.5, self._follow)
        self._follow()
        audio = "with raw audio" if settings.record_audio else "without raw audio (record_audio)"
        self.get_logger().info(f"recording to {self._folder}, {audio}")

    def report(self) -> Report:
        faults = [self._fault, *(source.fault for source in self._inputs.values())]
        return {
            "fault": next(filter(None, faults), ""),
            "bag": str(self._folder),
            "written": self._written,
            "lost": sum(source.lost for source in self._inputs.values()),
        }

    def close(self) -> None:
        self._bag.close()
        self.get_logger().info(f"{self._folder} holds {self._written} messages")

    def _follow(self) -> None:
        if not self.get_clock().now().nanoseconds:  # simulated time has not begun
            return
        info = None
        if "audio" in self._names:
            topics = {name: types[0] for name, types in self.get_topic_names_and_types()}
            info = info_topic(self.resolve_topic_name("audio"), topics)
        for name in filter(None, [*self._names, info]):
            if (topic := self.resolve_topic_name(name)) not in self._inputs:
                self._inputs[topic] = Input(self, name, (), partial(self._write, topic), raw=True)

    def _write(self, topic: str, data: bytes, arrival_ns: int) -> None:
        source = self._inputs[topic]
        name = topic
        if self._types.setdefault(topic, source.type_name) != source.type_name:
            name = f"{topic}_{source.type_name.rpartition('/')[2]}"  # a bag's topic has one type
        try:
            if name not in self._added:
                latched = source.qos.durability == DurabilityPolicy.TRANSIENT_LOCAL
                definition = definition_of(source.type_name)
                self._bag.add_topic(name, source.type_name, definition, latched)
                self._added.add(name)
            self._bag.write(name, arrival_ns, data)
        except (InputError, OSError) as error:
            self._fault = f"cannot write to {self._folder}: {error}"
            raise
        self._written, self._fault = self._written + 1, ""
