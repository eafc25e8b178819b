"""Holding a playback back until every node is ready for more, so that no message is lost.

The player sends numbered marks, and each node that follows it echoes them. A node handles messages
in the order in which they were sent, so its echo shows that it has handled all earlier messages.
The echo also lists the node's input topics, so that the player can wait for those subscriptions.
"""

from collections.abc import Iterable

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String

from seq_nodes.ros.node_settings import Wiring
from seq_nodes.ros.support.diagnostics import status
from seq_nodes.ros.support.node import TICK_S, BaseNode

_MARK_TOPIC = "playback/mark"
_ECHO_TOPIC = "playback/echo"
_MESSAGES_PER_MARK = 50
_BYTES_PER_MARK = 4 * 2**20
_MARKS_AHEAD = 2


def follow_player(node: BaseNode) -> None:
    """Echo the player's marks, if the node's parameter `replay` is set."""
    if not node.settings[Wiring].replay:
        return
    publisher = node.advertise(DiagnosticStatus, _ECHO_TOPIC)

    def echo(mark: String, _: int) -> None:
        topics = {each.topic: "" for each in node.inputs if not (each.error or each.paused)}
        publisher.publish(status(node.get_name(), DiagnosticStatus.OK, mark.data, topics))

    node.subscribe(_MARK_TOPIC, ["std_msgs/msg/String"], echo)


class Pacer:
    """The player's side: it sends the marks, and collects the echoes of the `followers`."""

    def __init__(self, node: BaseNode, followers: Iterable[str]) -> None:
        self._node = node
        self._reached = dict.fromkeys(followers, 0)
        self._inputs: dict[str, list[str]] = {}
        self._marks = node.advertise(String, _MARK_TOPIC)
        self._number = 0
        self._messages = 0
        self._bytes = 0
        node.subscribe(_ECHO_TOPIC, ["diagnostic_msgs/msg/DiagnosticStatus"], self._receive)
        node.every(TICK_S, self._repeat_mark)

    def has_room(self) -> bool:
        """Whether more messages may be sent."""
        return all(self._number - number < _MARKS_AHEAD for number in self._reached.values())

    def caught_up(self) -> bool:
        """Whether every follower has echoed the last mark."""
        return all(number == self._number for number in self._reached.values())

    def missing(self) -> list[str]:
        """Return the followers' inputs that have a publisher, but no subscription yet."""
        return [
            f"{topic} in {name}"
            for name in self._reached
            for topic in self._inputs.get(name, [self._marks.topic_name])
            if name not in self._inputs or self._is_missing(topic, name)
        ]

    def count(self, size_bytes: int) -> None:
        """Count a message that was sent."""
        self._messages += 1
        self._bytes += size_bytes
        if self._messages >= _MESSAGES_PER_MARK or self._bytes >= _BYTES_PER_MARK:
            self.mark()

    def mark(self) -> None:
        self._number += 1
        self._messages = 0
        self._bytes = 0
        self._repeat_mark()

    def _is_missing(self, topic: str, name: str) -> bool:
        found = self._node.get_subscriptions_info_by_topic(topic)
        subscribers = {(each.node_namespace, each.node_name) for each in found}
        subscribed = (self._node.get_namespace(), name) in subscribers
        return not subscribed and self._node.count_publishers(topic) > 0

    def _repeat_mark(self) -> None:
        """Send the last mark. A node may have missed it while it was connecting."""
        if not self.caught_up():
            self._marks.publish(String(data=str(self._number)))

    def _receive(self, echo: DiagnosticStatus, _: int) -> None:
        if echo.name in self._reached and echo.message.isdecimal():
            self._reached[echo.name] = int(echo.message)
            self._inputs[echo.name] = [pair.key for pair in echo.values]
