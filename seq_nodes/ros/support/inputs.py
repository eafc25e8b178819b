"""One input topic of a node: its messages with their sending times, and its statistics."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any

from rclpy.serialization import deserialize_message

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.ros.support.diagnostics import Recurrence
from seq_nodes.ros.support.executor import QUEUE
from seq_nodes.ros.support.subscriber import MessageInfo, Subscriber
from seq_nodes.streams import NS

_QUIET_S = 5.0
_MAX_DELAY_NS = 30 * NS
_MAX_LATENCIES = 5000
_KILLED_PUBLISHER_S = 25.0  # DDS forgets a killed publisher after 20 s
_PLAYERS = ("player_node", "rosbag2_player")


class Input(Subscriber):
    """Calls `handle(message, arrival_ns)` for each message, through the executor of a BaseNode.

    `arrival_ns` is the node's time when the message was sent, however late it is handled. If
    `handle` raises an exception, the message counts as dropped and the node goes on. A `raw` input
    passes the serialized bytes. With `system_time`, `arrival_ns` is never simulated time.
    """

    def __init__(
        self,
        node: Any,
        name: str,
        types: Sequence[str],
        handle: Callable[[Any, int], None],
        *,
        raw: bool = False,
        system_time: bool = False,
        depth: int = QUEUE,
    ) -> None:
        super().__init__(node, name, types, depth)
        self.received = 0
        self.lost = 0
        self.losses = Recurrence(times=1)
        self.waiting = 0
        """How many messages have arrived after the one that is being handled."""
        self.sender = b""
        """The id of the publisher of that message, if rclpy gives it."""
        self._owner = node
        self._handle = handle
        self._raw = raw
        self._system_time = system_time
        self._closed = False
        self._order_ns = 0
        self._sequence = 0
        self._sender_changes = Recurrence()
        self._one_publisher_at = time.monotonic()
        self._latencies_ns: deque[int] = deque(maxlen=_MAX_LATENCIES)
        self._reported_at = time.monotonic()
        self._reported = 0

    @property
    def replayed(self) -> bool:
        """Whether a player publishes the topic."""
        return any(publisher.node_name.startswith(_PLAYERS) for publisher in self.publishers)

    def follow(self) -> None:
        before = len(self.publishers)
        super().follow()
        if len(self.publishers) == 1 != before:
            self._sequence = 0
        if len(self.publishers) <= 1:
            self._one_publisher_at = time.monotonic()

    def close(self) -> None:
        """Unsubscribe, and discard the messages that still wait in the executor."""
        self._closed = self.paused = True
        self.follow()

    def health(self, shared: bool = False) -> Health:
        """Return the health of a continuous input. A `shared` one may have several publishers.

        The rate and the latencies are those since the previous call.
        """
        now = time.monotonic()
        latencies_ns = self._latencies_ns or [0]
        values = Health.of(
            topic=self.topic,
            type=self.type_name,
            rate_hz=round((self.received - self._reported) / (now - self._reported_at), 1),
            latency_median_ms=round(median(latencies_ns) / 1e6, 2),
            latency_max_ms=round(max(latencies_ns) / 1e6, 2),
            received=self.received,
            lost=self.lost,
        )
        self._reported_at, self._reported = now, self.received
        self._latencies_ns.clear()
        return Health.error("" if shared else self._mixing()) + self._shortage() + values

    def receive(self, data: bytes, info: MessageInfo) -> None:
        received_ns = info.get("received_timestamp") or time.time_ns()
        sent_ns = info.get("source_timestamp") or 0
        if not 0 <= received_ns - sent_ns < _MAX_DELAY_NS:  # the sender has another clock
            sent_ns = received_ns
        # The messages of one topic keep their order, even if the senders' clocks differ.
        self._order_ns = max(sent_ns, self._order_ns) if self.waiting else sent_ns
        self.waiting += 1
        self._owner.loop.put(self._order_ns, partial(self._deliver, data, info, sent_ns))

    def deserialize(self, data: bytes) -> Any:
        try:
            return deserialize_message(data, self.kind)
        except Exception as error:  # the bytes are not of this type, or a text is not UTF-8
            raise InputError(f"{self.topic} sent an unreadable message: {error}") from error

    def _deliver(self, data: bytes, info: MessageInfo, sent_ns: int) -> None:
        self.waiting -= 1
        if self._closed:
            return
        self._count(info.get("publication_sequence_number") or 0)
        self.sender = bytes((info.get("publisher_gid") or {}).get("data", b""))
        with self._owner.diagnostics.dropping():
            arrival_ns = sent_ns if self._system_time else self._owner.timeline.at(sent_ns, self)
            self._handle(data if self._raw else self.deserialize(data), arrival_ns)
        self._latencies_ns.append(time.time_ns() - sent_ns)

    def _count(self, sequence: int) -> None:
        """Count a message. `sequence` is the number that its publisher gave it, or 0."""
        self.received += 1
        if 0 < sequence <= self._sequence:
            self._sender_changes.note()
        elif 0 < self._sequence < sequence - 1 and len(self.publishers) == 1:
            self.lost += sequence - self._sequence - 1
            self.losses.note()
        self._sequence = sequence

    def _mixing(self) -> str:
        """Return the error if several publishers send at the same time, or else an empty text."""
        if self._sequence:
            mixed = self._sender_changes.recurring
        else:  # Humble and Cyclone DDS give no sequence numbers, so only count the publishers
            mixed = self._heard_at - self._one_publisher_at > _KILLED_PUBLISHER_S
        if not mixed or len(self.publishers) < 2:
            return ""
        names = ", ".join(sorted(publisher.node_name for publisher in self.publishers))
        return f"several sources publish {self.topic} ({names}); give each a topic of its own"

    def _shortage(self) -> Health:
        if self.quiet_s > _QUIET_S or not self.received:
            cause = "no messages on" if self.publishers else "nobody publishes"
            return Health.warning(f"{cause} {self.topic}")
        losses = f"messages on {self.topic} are lost on the way, or overflow the queue"
        return Health.warning(losses if self.losses.recurring else "")
