"""A node's life: start, wait for work, stop cleanly.

rclpy's executor spends more on each message than tracking does, and withholds the sender's time
on Humble. These nodes have only subscriptions, services and timers, which need no executor.
"""

import time
from collections.abc import Callable

import rclpy
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.signals import SignalHandlerOptions

from seq_nodes.errors import InputError
from seq_nodes.ros.support.inputs import Input
from seq_nodes.ros.support.node import BaseNode
from seq_nodes.streams import NS

_STOP_CHECK_NS = NS // 5
_MAX_DRAIN_S = 2.0


def run(make_node: Callable[[], BaseNode], stopped: Callable[[], bool]) -> None:
    """Spin a node until it is done or `stopped`, then work off its queues and close it."""
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f"ROS refused the arguments or the parameter file: {error}") from error
    node = make_node()
    try:
        while not (stopped() or node.done()):
            spin_once(node, _STOP_CHECK_NS)
        linger_end = time.monotonic() + node.linger_s
        while time.monotonic() < linger_end:
            spin_once(node, _STOP_CHECK_NS // 4)
        while spin_once(node, 0) and time.monotonic() < linger_end + _MAX_DRAIN_S:
            pass
    finally:
        node.close()
        node.destroy_node()
        rclpy.shutdown()


def spin_once(node: BaseNode, timeout_ns: int) -> bool:
    """Serve whatever becomes ready within the timeout; say whether a message did."""
    subscriptions, services = list(node.subscriptions), list(node.services)
    timers = list(node.timers)
    waiting = rclpy_implementation.WaitSet(
        len(subscriptions), 0, len(timers), 0, len(services), 0, node.context.handle
    )
    for subscription in subscriptions:
        waiting.add_subscription(subscription.handle)
    for service in services:
        waiting.add_service(service.handle)
    for timer in timers:
        waiting.add_timer(timer.handle)
    waiting.wait(timeout_ns)

    received = False
    for index, subscription in enumerate(subscriptions):
        if waiting.is_ready("subscription", index):
            received = True
            _deliver(subscription)
    for index, service in enumerate(services):
        if waiting.is_ready("service", index):
            request, header = service.handle.service_take_request(service.srv_type.Request)
            if header is not None:
                response = service.callback(request, service.srv_type.Response())
                service.send_response(response, header)
    for index, timer in enumerate(timers):  # last, as a timer may replace a subscription
        if waiting.is_ready("timer", index) and timer.is_ready():
            timer.handle.call_timer()
            timer.callback()
    return received


def _deliver(subscription: "rclpy.subscription.Subscription") -> None:
    callback = subscription.callback
    if isinstance(callback, Input):
        callback.take(subscription)
    elif taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
        callback(taken[0])
