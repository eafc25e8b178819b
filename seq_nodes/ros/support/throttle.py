"""Publishing visualizations at a limited rate and CPU cost."""

import time
from collections.abc import Callable
from typing import Any

from seq_nodes.ros.support.node import BaseNode

_PERIOD_S = 0.1
_LONGEST_PERIOD_S = 1.0
_SHARE_OF_TIME = 0.1


class ThrottledOutput:
    """Builds and publishes the latest offered message, while someone subscribes.

    It does so ten times a second at most, and less often if that would take over a tenth of a core.
    """

    def __init__(self, node: BaseNode, kind: Any, topic: str) -> None:
        self._node = node
        self._publisher = node.advertise(kind, topic, 10)
        self._build: Callable[[], Any] | None = None
        self._next_at = 0.0
        node.every(_PERIOD_S, self._publish)

    def offer(self, build: Callable[[], Any]) -> None:
        self._build = build

    def _publish(self) -> None:
        began_at = time.monotonic()
        if not (self._build and began_at > self._next_at):
            return
        build, self._build = self._build, None
        if self._publisher.get_subscription_count():
            began_cpu_s = time.thread_time()
            with self._node.diagnostics.dropping():
                self._publisher.publish(build())
            affordable_s = (time.thread_time() - began_cpu_s) / _SHARE_OF_TIME
            self._next_at = began_at + min(affordable_s, _LONGEST_PERIOD_S)
