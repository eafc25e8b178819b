"""The heartbeat that Nav2's lifecycle manager expects of each node that it has activated."""

import uuid

from seq_nodes.ros.messages.definitions import installed_class
from seq_nodes.ros.support.node import TICK_S, BaseNode

_TIMEOUT_S = 4.0


def keep_bond(node: BaseNode) -> None:
    """Send heartbeats until the node's scope closes. Without the `bond` package, do nothing."""
    kind = installed_class("bond/msg/Status")
    if not kind:
        return
    publisher = node.advertise(kind, "bond", 5)
    beat = kind(
        id=node.get_name(),
        instance_id=str(uuid.uuid4()),
        heartbeat_period=TICK_S,
        heartbeat_timeout=_TIMEOUT_S,
    )

    def send(active: bool) -> None:
        beat.header.stamp = node.get_clock().now().to_msg()
        beat.active = active
        publisher.publish(beat)

    node.scope.callback(send, active=False)
    node.every(TICK_S, lambda: send(active=True))
