"""Subscribing to a topic with the type and QoS of its publishers, whenever they appear."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from seq_nodes.errors import InputError
from seq_nodes.ros.messages.definitions import message_class

try:
    from rclpy import event_handler as qos_events
except ImportError:  # Humble
    from rclpy import qos_event as qos_events  # type: ignore[no-redef]

HAS_MESSAGE_INFO = hasattr(Subscription, "CallbackType")
"""Whether rclpy gives a message's sending time and sequence number. Humble's does not."""
_SILENT_TYPE_S = 1.0

MessageInfo = Mapping[str, Any]


class Quality(NamedTuple):
    """The part of a QoS profile that decides whether a subscription matches a publisher."""

    reliable: bool
    latched: bool

    def __str__(self) -> str:
        reliability = "reliable" if self.reliable else "best effort"
        return f"{reliability}, {'transient local' if self.latched else 'volatile'}"

    def profile(self, depth: int) -> QoSProfile:
        profile = QoSProfile(depth=depth)
        if not self.reliable:
            profile.reliability = ReliabilityPolicy.BEST_EFFORT
        if self.latched:
            profile.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return profile


def _qualities_for(publishers: Sequence[Any]) -> set[Quality]:
    """Return the best quality that matches all latched publishers, and the same for the others.

    One subscription for both kinds would miss what the latched publishers sent earlier.

    Without publishers, the quality suits one that sends a single message and exits.
    """
    if not publishers:
        return {Quality(reliable=True, latched=False)}
    reliable: dict[bool, bool] = {}
    for publisher in publishers:
        offer = publisher.qos_profile
        latched = offer.durability == DurabilityPolicy.TRANSIENT_LOCAL
        is_reliable = offer.reliability == ReliabilityPolicy.RELIABLE
        reliable[latched] = reliable.get(latched, True) and is_reliable
    return {Quality(all_reliable, latched) for latched, all_reliable in reliable.items()}


class Subscriber:
    """Calls `receive` once for each message of a topic. Call `follow` a few times a second.

    `types` lists the message types to accept, or is empty to accept any. If it lists exactly one,
    the subscription is made before there is a publisher.
    """

    def __init__(self, node: Node, name: str, types: Sequence[str], depth: int) -> None:
        self.topic: str = node.resolve_topic_name(name)
        self.type_name = ""
        self.kind: Any = None
        """The class of `type_name`."""
        self.publishers: list[Any] = []
        self.qualities: set[Quality] = set()
        self.error = ""
        """Why the topic cannot be subscribed to, or an empty text."""
        self.paused = False
        """While this is set, `follow` removes the subscriptions."""
        self._node = node
        self._name = name
        self._types = types
        self._depth = depth
        self._subscriptions: dict[Quality, Subscription] = {}
        self._recent: dict[tuple[int, int | None], None] = {}
        self._changed_at = 0.0
        self._heard_at = time.monotonic()

    @property
    def quiet_s(self) -> float:
        """Wall time since the last message."""
        return time.monotonic() - self._heard_at

    def receive(self, data: bytes, info: MessageInfo) -> None:
        raise NotImplementedError

    def follow(self) -> None:
        """Adapt the subscriptions to the topic's present publishers."""
        self.error = ""
        if self.paused:
            self._unsubscribe(set(self._subscriptions))
            return
        found = self._node.get_publishers_info_by_topic(self.topic)
        self.publishers = [p for p in found if not self._types or p.topic_type in self._types]
        if found and not self.publishers:
            self.error = (
                f"{self.topic} carries {found[0].topic_type}, "
                f"which is none of {', '.join(self._types)}"
            )
        try:
            if self.publishers or len(self._types) == 1:
                self._subscribe(self._choose_type())
        except (InputError, RuntimeError) as error:
            self.error = f"cannot subscribe to {self.topic}: {error}"

    def _choose_type(self) -> str:
        """Try the offered types in turn, as a killed publisher stays in the graph for 20 s."""
        offered = sorted({publisher.topic_type for publisher in self.publishers} or self._types)
        if self.type_name not in offered:
            return offered[0]
        if min(self.quiet_s, time.monotonic() - self._changed_at) < _SILENT_TYPE_S:
            return self.type_name
        return offered[(offered.index(self.type_name) + 1) % len(offered)]

    def _subscribe(self, type_name: str) -> None:
        """Subscribe again if needed. An old QoS stays until the next call, so nothing is missed."""
        kind = message_class(type_name)
        qualities = _qualities_for([p for p in self.publishers if p.topic_type == type_name])
        if type_name != self.type_name:
            self._unsubscribe(set(self._subscriptions))
            self._changed_at = time.monotonic()
        callback = self._take if HAS_MESSAGE_INFO else lambda data: self._take(data, {})
        for quality in qualities - set(self._subscriptions):
            self._subscriptions[quality] = self._node.create_subscription(
                kind,
                self._name,
                callback,
                quality.profile(self._depth),
                event_callbacks=qos_events.SubscriptionEventCallbacks(use_default_callbacks=False),
                raw=True,  # rclpy would raise a deserialization error out of the executor
            )
        # Humble cannot recognise a message that arrives twice, so there the old QoS ends at once.
        kept = qualities | self.qualities if HAS_MESSAGE_INFO else qualities
        self._unsubscribe(set(self._subscriptions) - kept)
        self.type_name = type_name
        self.kind = kind
        self.qualities = qualities

    def _unsubscribe(self, qualities: set[Quality]) -> None:
        for quality in qualities:
            self._node.destroy_subscription(self._subscriptions.pop(quality))

    def _take(self, data: bytes, info: MessageInfo) -> None:
        self._heard_at = time.monotonic()
        if sent_ns := info.get("source_timestamp"):
            identity = (sent_ns, info.get("publication_sequence_number"))
            if identity in self._recent:  # it has come through two subscriptions
                return
            self._recent[identity] = None
            if len(self._recent) > 2 * self._depth:
                del self._recent[next(iter(self._recent))]
        self.receive(data, info)
