"""Handling a node's messages in the order in which they were sent, across all its topics.

After a stall, an executor takes one message from each topic in turn. A slow topic then overtakes a
fast one: skeletons come before their /tf, and a mute before the audio that preceded it.
"""

import time
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from rclpy.node import Node

from seq_nodes.streams import NS

_MAX_GATHERING_NS = 2 * NS
_FRESH_NS = NS // 200


class _Item(NamedTuple):
    sent_ns: int
    action: Callable[[], None]


class Inbox:
    """Gathers what the subscriptions' queues hold, then acts on it from the oldest on.

    A guard condition runs after the subscriptions in each round of the executor. A round that
    brings nothing from before the gathering began shows that the backlog is complete.

    A message that has only just been sent shows that there is no backlog, and is acted on at once.
    A `strict` inbox waits all the same, for a tick of /clock that was sent a moment before it.
    """

    def __init__(self, node: Node, strict: bool) -> None:
        self._strict = strict
        self._round_end = node.create_guard_condition(self._end_round)
        self._items: list[_Item] = []
        self._latest_ns: dict[object, int] = {}
        self._began_ns = 0
        self._counted = 0

    def put(self, source: object, sent_ns: int, action: Callable[[], None]) -> None:
        """Queue an action. Those of one `source` keep their order, whatever their times."""
        if not (self._strict or self._items) and 0 <= time.time_ns() - sent_ns < _FRESH_NS:
            action()
        else:
            self._queue(source, sent_ns, action)

    def put_now(self, action: Callable[[], None]) -> None:
        """Act once everything that has been sent so far is handled."""
        self._queue(self, time.time_ns(), action)

    def _queue(self, source: object, sent_ns: int, action: Callable[[], None]) -> None:
        sent_ns = max(sent_ns, self._latest_ns.get(source, 0))
        self._latest_ns[source] = sent_ns
        self._items.append(_Item(sent_ns, action))
        if len(self._items) == 1:
            self._begin()

    def _begin(self) -> None:
        self._began_ns = time.time_ns()
        self._await_round()

    def _await_round(self) -> None:
        self._counted = len(self._items)
        self._round_end.trigger()

    def _end_round(self) -> None:
        new = self._items[self._counted :]
        backlog = any(item.sent_ns <= self._began_ns for item in new)
        overdue = abs(time.time_ns() - self._began_ns) > _MAX_GATHERING_NS
        if backlog and not overdue:
            self._await_round()
            return
        items = sorted(self._items, key=attrgetter("sent_ns"))
        due = len(items)
        if new and not overdue:  # the queues may hold more from after the beginning
            due = sum(item.sent_ns <= self._began_ns for item in items)
        self._items = items[due:]
        if self._items:
            self._begin()
        else:
            self._latest_ns.clear()
        for item in items[:due]:
            item.action()
