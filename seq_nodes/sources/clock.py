"""Giving the messages of a stream stamps that are all on one clock."""

from collections import deque

from seq_nodes.errors import SetupError
from seq_nodes.sources.alternation import Alternation
from seq_nodes.streams import NS

_KEPT_LATENCIES = 15
_JUMP_NS = NS // 2  # a larger step between two stamps is a jump
_CATCH_UP_NS = 3 * NS // 2  # a delayed sensor catches up within this time
_DELAY_NS = (-NS // 2, 2 * NS)
"""The range of arrival minus stamp. A stamp outside it is from another clock."""
_DRIFT = 1e-3  # the largest rate error of a clock: ten times that of a poor crystal
_FIRST_DATE_NS = 10**9 * NS  # the year 2001


class StampFiller:
    """Gives a sensor's unstamped messages a time on the clock of its stamped ones."""

    def __init__(self) -> None:
        self._latencies_ns: deque[int] = deque(maxlen=_KEPT_LATENCIES)
        self._last_ns = 0
        self._last_arrival_ns = 0

    def time_of(self, stamp_ns: int, arrival_ns: int) -> int:
        """Return the stamp. If it is zero, return the arrival time minus the sensor's latency."""
        if stamp_ns:
            if abs(stamp_ns - self._last_ns - arrival_ns + self._last_arrival_ns) > 10 * _JUMP_NS:
                self._latencies_ns.clear()  # one of the clocks was set
            self._latencies_ns.append(arrival_ns - stamp_ns)
        else:
            # The longest latency keeps this message before the next stamped one.
            stamp_ns = arrival_ns - max(self._latencies_ns, default=0)
            if self._latencies_ns and arrival_ns > self._last_arrival_ns:
                stamp_ns = max(stamp_ns, self._last_ns + 1)
        self._last_ns = stamp_ns
        self._last_arrival_ns = arrival_ns
        return stamp_ns


class SensorClock:
    """Maps the stamps of a sensor that has a clock of its own onto the robot's clock.

    The robot's clock is that of the sensor's poses on /tf.
    `lag_ns` is the arrival time of those poses minus their stamp, or None if there are no poses.
    Without poses, only stamps that count from power-on are mapped.
    The offset is taken from the least delayed message, so that jitter does not affect it.
    """

    def __init__(self) -> None:
        self.offset_ns = 0
        self._on_robot_clock = False
        self._last: tuple[int, int] | None = None

    def time_of(self, stamp_ns: int, arrival_ns: int, lag_ns: int | None) -> int:
        self.offset_ns = self.offset_for(stamp_ns, arrival_ns, lag_ns)
        self._on_robot_clock = not self.offset_ns and (self._on_robot_clock or lag_ns is not None)
        self._last = (stamp_ns, arrival_ns)
        return stamp_ns + self.offset_ns

    def offset_for(self, stamp_ns: int, arrival_ns: int, lag_ns: int | None) -> int:
        """Return what `time_of` would add to the stamp, and change nothing."""
        early_ns, late_ns = _DELAY_NS
        behind_ns = arrival_ns - stamp_ns - (lag_ns or 0)
        if early_ns < behind_ns < late_ns:
            return 0
        if lag_ns and 0 < lag_ns < late_ns:  # the poses are just delayed, on the arrival's clock
            behind_ns += lag_ns
        if self._last:
            step_ns, waited_ns = stamp_ns - self._last[0], arrival_ns - self._last[1]
            if early_ns < step_ns < waited_ns + late_ns and self._on_robot_clock:
                return 0  # the message is late, and its clock has not been set
            if early_ns < behind_ns - self.offset_ns < late_ns:
                return min(behind_ns, self.offset_ns + round(_DRIFT * waited_ns))
        return behind_ns if lag_ns is not None or counts_from_power_on(stamp_ns, arrival_ns) else 0


def counts_from_power_on(stamp_ns: int, arrival_ns: int) -> bool:
    """Whether the arrival time is a date, while the stamp is too small to be one."""
    return stamp_ns < _FIRST_DATE_NS < arrival_ns


class ClockCheck:
    """Detects stamps that keep alternating between two clocks.

    A looping bag is accepted, because its time only jumps back. A delayed sensor is accepted too,
    because it soon catches up.
    """

    def __init__(self) -> None:
        self._last_ns: int | None = None
        self._newest_ns = 0
        self._went_forward = False
        self._alternation = Alternation(_CATCH_UP_NS)

    def check(self, stamp_ns: int, arrival_ns: int) -> None:
        """Raise SetupError for a message on the slower of two clocks."""
        step_ns = 0 if self._last_ns is None else stamp_ns - self._last_ns
        self._last_ns = stamp_ns
        came_back = self._went_forward and step_ns < -_JUMP_NS
        if abs(step_ns) > _JUMP_NS:
            self._went_forward = step_ns > 0
        behind_ns = self._newest_ns - stamp_ns
        if self._alternation.update(came_back, arrival_ns) and behind_ns > _JUMP_NS:
            raise SetupError(
                f"the stamps come from two clocks, {behind_ns / NS:.1f} s apart; synchronise the"
                " sources' clocks and use_sim_time, or stop one of them"
            )
        self._newest_ns = stamp_ns
