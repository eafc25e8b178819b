"""Telling two sources that send in turn from one source that has been replaced."""

from seq_nodes.streams import NS

_MIN_RETURNS = 4
_ENDED_NS = 3 * NS


class Alternation:
    """Counts how often a stream returns to a clock, frame or format that it had left."""

    def __init__(self, min_duration_ns: int = 0) -> None:
        self._min_duration_ns = min_duration_ns
        self._returns = 0
        self._first_ns = 0
        self._last_ns = 0

    def update(self, returned: bool, arrival_ns: int) -> bool:
        """Add a message. Return whether two sources are sending at present."""
        if not 0 <= arrival_ns - self._last_ns < _ENDED_NS:
            self._returns = 0
        if returned:
            self._first_ns = self._first_ns if self._returns else arrival_ns
            self._last_ns = arrival_ns
            self._returns += 1
        lasting = self._last_ns - self._first_ns >= self._min_duration_ns
        return self._returns >= _MIN_RETURNS and lasting
