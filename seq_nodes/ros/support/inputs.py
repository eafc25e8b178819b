"""Subscribing to a topic whatever its publishers' type and QoS, whenever they appear."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from statistics import median
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from sensor_msgs.msg import PointCloud2

from seq_nodes.errors import InputError
from seq_nodes.ros.support.health import Report
from seq_nodes.ros.support.node import BaseNode
from seq_nodes.sources.cloud_bytes import CloudReader
from seq_nodes.sources.point_cloud import CLOUD_TYPE
from seq_nodes.streams import NS

DEPTH = 500
"""A stall of 15 seconds at usual rates loses nothing."""

_QUIET_S = 5.0


def message_class(type_name: str) -> Any:
    """The class of `package/msg/Name`."""
    package, _, name = type_name.rpartition("/")
    try:
        return getattr(import_module(package.replace("/", ".")), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{type_name} is not installed; source the workspace that has it"
        ) from error


def matching_qos(publishers: Sequence[Any]) -> QoSProfile:
    """The strongest profile that every one of the publishers can serve."""
    offers = [publisher.qos_profile for publisher in publishers]
    reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
    latched = offers and all(o.durability == DurabilityPolicy.TRANSIENT_LOCAL for o in offers)
    return QoSProfile(
        depth=DEPTH,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )


class Input:
    """Calls `handle(message, arrival_ns)`; whatever that raises drops the message, not the node.

    `types` are the acceptable ones, or empty for any. Given exactly one, it subscribes at once.
    """

    def __init__(
        self,
        node: BaseNode,
        topic: str,
        types: Sequence[str],
        handle: Callable[[Any, int], None],
        raw: bool = False,
    ) -> None:
        self.topic = node.resolve_topic_name(topic)
        self.type_name, self.fault = "", ""
        self.qos = matching_qos([])
        self.received = self.lost = 0
        self._node, self._name, self._types = node, topic, types
        self._handle, self._raw = handle, raw
        self._read_cloud = CloudReader(partial(deserialize_message, message_type=PointCloud2))
        self._subscription: Subscription | None = None
        self._publishers = self._sequence = 0
        self._latencies_ns: list[int] = []
        self._heard_at = self._reported_at = time.monotonic()
        self._timer = node.every(0.1, self._follow_publishers)
        self._follow_publishers()

    @property
    def quiet_s(self) -> float:
        """Wall time since the last message."""
        return time.monotonic() - self._heard_at

    @property
    def _takes_bytes(self) -> bool:
        return self._raw or self.type_name == CLOUD_TYPE

    def __call__(self, message: Any) -> None:
        """The callback, under an rclpy executor."""
        self._receive(message, {})

    def take(self, subscription: Subscription) -> None:
        try:
            taken = subscription.handle.take_message(subscription.msg_type, self._takes_bytes)
            if taken and self._takes_bytes and not self._raw:
                taken = self._read_cloud(taken[0]), taken[1]
        except Exception as error:  # bytes that are not this type, or text that is not UTF-8
            self._node.health.drop(InputError(f"{self.topic} sent an unreadable message: {error}"))
            return
        if taken:
            self._receive(*taken)

    def report(self) -> Report:
        """Rate and latency, from arrival to the last output, since the previous report."""
        now, latencies = time.monotonic(), self._latencies_ns
        span_s, self._reported_at, self._latencies_ns = now - self._reported_at, now, []
        waiting = "no messages on" if self._publishers else "nobody publishes"
        return {
            "warning": f"{waiting} {self.topic}" if self.quiet_s > _QUIET_S else "",
            "topic": self.topic,
            "type": self.type_name,
            "rate_hz": round(len(latencies) / span_s, 1),
            "latency_median_ms": round(median(latencies or [0]) / 1e6, 2),
            "latency_max_ms": round(max(latencies, default=0) / 1e6, 2),
            "received": self.received,
            "lost": self.lost,
        }

    def _receive(self, message: Any, info: dict[str, Any]) -> None:
        self.received += 1
        self._heard_at = time.monotonic()
        sequence = info.get("publication_sequence_number") or 0
        if self._publishers == 1 and 0 < self._sequence < sequence:
            self.lost += sequence - self._sequence - 1
        self._sequence = sequence
        # The time it reached the queue, so that a stall of this node distorts nothing.
        queued_ns = info.get("received_timestamp") or time.time_ns()
        clock = self._node.get_clock()
        try:
            self._handle(
                message, clock.now().nanoseconds if clock.ros_time_is_active else queued_ns
            )
        except Exception as error:
            self._node.health.drop(error)
        if len(self._latencies_ns) < 10 * DEPTH:
            self._latencies_ns.append(time.time_ns() - queued_ns)

    def _follow_publishers(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        usable = [p for p in publishers if not self._types or p.topic_type in self._types]
        if len(usable) != self._publishers:
            self._publishers, self._sequence = len(usable), 0
        self.fault = ""
        if publishers and not usable:
            self.fault = (
                f"{self.topic} carries {publishers[0].topic_type}, "
                f"which is none of {', '.join(self._types)}"
            )
        # A publisher that was killed stays in the graph for a while, beside its successor.
        offered = sorted({p.topic_type for p in usable})
        if self.type_name in offered and self.quiet_s > 1 and len(offered) > 1:
            offered.remove(self.type_name)
            self._heard_at = time.monotonic()
        if offered:
            type_name = self.type_name if self.type_name in offered else offered[0]
            qos = matching_qos([p for p in usable if p.topic_type == type_name])
            if (type_name, qos) != (self.type_name, self.qos):
                self._subscribe(type_name, qos)
        elif len(self._types) == 1 and not self._subscription:
            self._subscribe(self._types[0], self.qos)

    def _subscribe(self, type_name: str, qos: QoSProfile) -> None:
        try:
            message_type = message_class(type_name)
            if self._subscription:
                self._node.destroy_subscription(self._subscription)
            self._subscription, self.type_name, self._sequence = None, "", 0
            self._subscription = self._node.create_subscription(
                message_type, self._name, self, qos, raw=self._raw
            )
        except (InputError, RuntimeError) as error:
            self.fault = f"cannot subscribe to {self.topic}: {error}"
            return
        self.type_name, self.qos = type_name, qos
        self._timer.timer_period_ns = NS // 2
