"""An executor that handles messages in the order in which they were sent, across all topics.

rclpy's executors take one message from each topic in turn. So after a stall, a slow topic overtakes
a fast one: skeletons come before their /tf, and a mute before the audio that preceded it.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter
from typing import Any

from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.subscription import Subscription

QUEUE = 500
"""The depth of queues. At usual rates, a stall of 15 seconds loses nothing."""
TICK_S = 0.2
"""The longest time between two steps of a node that gets no messages."""


class OrderedExecutor(SingleThreadedExecutor):
    """Each step takes all waiting messages, handles them, and then runs the periodic callbacks.

    So a periodic callback sees the effect of every earlier message. It also needs no timer, which
    would wake the node between two messages.
    """

    def __init__(self) -> None:
        super().__init__()
        self._actions: list[tuple[int, Callable[[], None]]] = []
        self._periodic: dict[Callable[[], None], tuple[float, float]] = {}
        """Each callback's period and its next time, on the steady clock."""
        self._serving = True
        self.repeat(self._serve, TICK_S)

    def put(self, sent_ns: int, action: Callable[[], None]) -> None:
        """Queue the handling of a message. A subscription's callback calls this."""
        self._actions.append((sent_ns, action))

    def repeat(self, callback: Callable[[], None], period_s: float) -> None:
        self._periodic[callback] = period_s, time.monotonic() + period_s

    def stop_repeating(self, callback: Callable[[], None]) -> None:
        del self._periodic[callback]

    def can_execute(self, entity: Any) -> bool:
        """While messages flow, wait on services only every TICK_S. A node has twenty of them."""
        return (self._serving or isinstance(entity, Subscription)) and super().can_execute(entity)

    def step_until(self, condition: Callable[[], bool], timeout_s: float = math.inf) -> None:
        """Take at least one step, and go on until the condition holds or the time is over."""
        end = time.monotonic() + timeout_s
        while True:
            self.step(min(max(end - time.monotonic(), 0), TICK_S))
            if condition() or time.monotonic() >= end:
                return

    def step(self, timeout_s: float) -> None:
        """Wait up to `timeout_s` for a message or a request, and then do all that is due."""
        if timeout_s:
            self.spin_once(timeout_s)
        for _ in range(QUEUE):
            if not self._take_round():
                break
        actions, self._actions = self._actions, []
        self._serving = not actions
        for _, action in sorted(actions, key=itemgetter(0)):
            action()
        now = time.monotonic()
        for callback, (period_s, due) in list(self._periodic.items()):
            if due <= now:
                self._periodic[callback] = period_s, max(due + period_s, now)
                callback()

    def _serve(self) -> None:
        self._serving = True

    def _take_round(self) -> bool:
        """Run each callback that is ready once. Return whether a message was taken."""
        before = len(self._actions)
        with suppress(TimeoutException):
            while True:
                handler, *_ = self.wait_for_ready_callbacks(timeout_sec=0)
                handler()
                handler.result()  # raises what the callback raised
        return len(self._actions) > before
