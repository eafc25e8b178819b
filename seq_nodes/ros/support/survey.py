"""Listening for a moment to every topic on the graph that could carry skeletons or audio."""

import time
from collections import Counter
from functools import partial

from rclpy.qos import QoSProfile

from seq_nodes.recordings.bags.writer import BagWriter
from seq_nodes.ros.messages.definitions import definition_of
from seq_nodes.ros.support.inputs import Input
from seq_nodes.ros.support.node import BaseNode
from seq_nodes.sources.audio.decoder import AUDIO_INFO_TYPE, AUDIO_TYPES
from seq_nodes.sources.skeletons.decoder import SKELETON_TYPES

_TYPES = (*SKELETON_TYPES, *AUDIO_TYPES, AUDIO_INFO_TYPE, "tf2_msgs/msg/TFMessage")
_TOPIC_BYTES = 8 * 2**20
_MESSAGE_BYTES = 2**20  # raw scans and images are larger, and of no use here


class SurveyNode(BaseNode):
    """Writes what it hears to `bag`, and what only the graph tells to `notes`, by topic."""

    def __init__(self, bag: BagWriter, seconds: float, notes: dict[str, str]) -> None:
        super().__init__("seq_nodes_doctor")
        self._bag, self._notes, self._end = bag, notes, time.monotonic() + seconds
        self._inputs: dict[str, Input] = {}
        self._bytes: Counter[str] = Counter()
        self.every(0.2, self._follow)

    def done(self) -> bool:
        return time.monotonic() > self._end

    def close(self) -> None:
        for topic, source in self._inputs.items():
            silent = "" if source.received else f"{source.type_name}, but no messages; "
            self._notes[topic] = source.fault or silent + _qos_text(source.qos)

    def _follow(self) -> None:
        for topic, types in self.get_topic_names_and_types():
            if (
                topic not in self._inputs
                and set(types) & set(_TYPES)
                and self.count_publishers(topic)
            ):
                self._inputs[topic] = Input(
                    self, topic, _TYPES, partial(self._keep, topic), raw=True
                )

    def _keep(self, topic: str, data: bytes, arrival_ns: int) -> None:
        if len(data) < _MESSAGE_BYTES and self._bytes[topic] < _TOPIC_BYTES:
            type_name = self._inputs[topic].type_name
            if not self._bytes[topic]:
                self._bag.add_topic(topic, type_name, definition_of(type_name))
            self._bag.write(topic, arrival_ns, data)
            self._bytes[topic] += len(data)


def _qos_text(qos: QoSProfile) -> str:
    return f"{qos.reliability.name}, {qos.durability.name}".lower().replace("_", " ")
