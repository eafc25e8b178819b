"""The mute topic. A mute ends when its publisher leaves."""

import time
from collections.abc import Callable

from std_msgs.msg import Bool

from seq_nodes.ros.support.node import TICK_S, BaseNode


class MuteInput:
    """Calls `switch(muted, arrival_ns)` for each message, and when the muting publishers have left.

    False from any publisher ends the mute. Before Kilted, rclpy does not name a message's sender,
    so there the mute lasts while the topic has any publisher.
    """

    def __init__(self, node: BaseNode, topic: str, switch: Callable[[bool, int], None]) -> None:
        self._node = node
        self._switch = switch
        self._holders: set[bytes] = set()
        self._input = node.subscribe(topic, ["std_msgs/msg/Bool"], self._receive)
        self.topic = self._input.topic
        node.every(TICK_S, self._release_if_abandoned)

    @property
    def muted(self) -> bool:
        return bool(self._holders)

    def _receive(self, message: Bool, arrival_ns: int) -> None:
        if message.data:
            self._holders.add(self._input.sender)
        else:
            self._holders.clear()
        self._switch(message.data, arrival_ns)

    def _release_if_abandoned(self) -> None:
        if not self._holders:
            return
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        present = {bytes(publisher.endpoint_gid) for publisher in publishers}
        if present:
            present.add(b"")  # the id of an unknown sender
        if not self._holders & present:
            self._holders.clear()
            self._node.get_logger().info(f"the mute has ended: its publisher left {self.topic}")
            with self._node.diagnostics.dropping():
                self._switch(False, self._node.timeline.at(time.time_ns(), self))
