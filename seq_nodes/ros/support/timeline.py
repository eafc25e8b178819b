"""The time of a node, which follows either the system's clock or /clock."""

import time
from typing import Any

from seq_nodes.streams import NS


class Timeline:
    """Converts system time to the node's time. Call `tick` and `at` in the order of sending.

    Before the first tick of /clock, a node with simulated time uses the system's time.
    """

    def __init__(self, simulated: bool) -> None:
        self.simulated = simulated
        self._following = simulated
        self._tick_ns: int | None = None
        self._tick_sent_ns = 0
        self._step_ns = 0
        self._rate = 0.0
        self._first_sent_ns: dict[object, int] = {}
        self._latest_ns: dict[object, int] = {}

    @property
    def ticking(self) -> bool:
        """Whether the time is that of /clock."""
        return self._tick_ns is not None

    @property
    def waiting(self) -> bool:
        """Whether the first message of /clock is still awaited."""
        return self._following and not self.ticking

    def give_up(self) -> None:
        """Use the system's time, even if /clock begins later."""
        self._following = False

    def tick(self, clock: Any, sent_ns: int) -> None:
        """Handle a message of /clock."""
        if not self._following:
            return
        tick_ns = clock.clock.sec * NS + clock.clock.nanosec
        if self._tick_ns is not None:
            if tick_ns < self._tick_ns:
                self._latest_ns.clear()
            self._step_ns = max(tick_ns - self._tick_ns, 0)
            self._rate = self._step_ns / max(sent_ns - self._tick_sent_ns, 1)
        self._tick_ns = tick_ns
        self._tick_sent_ns = sent_ns
        self._first_sent_ns.clear()

    def now_ns(self) -> int:
        return time.time_ns() if self._tick_ns is None else self._tick_ns

    def at(self, sent_ns: int, stream: object) -> int:
        """Return the node's time for a message that was sent at the system time `sent_ns`.

        Under simulated time, that is the latest tick. Further messages of one `stream` before the
        next tick are spread out, so that they get different times. They may pass a tick that comes
        early, but a stream's time goes back only when /clock does.
        """
        if self._tick_ns is None:
            return sent_ns
        since_ns = sent_ns - self._first_sent_ns.setdefault(stream, sent_ns)
        spread_ns = max(min(round(since_ns * self._rate), self._step_ns - 1), 0)
        self._latest_ns[stream] = max(self._tick_ns + spread_ns, self._latest_ns.get(stream, 0))
        return self._latest_ns[stream]
