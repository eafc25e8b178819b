"""The time of each sample: counted from the samples, and anchored to the source's stamps."""

import enum
import math

from seq_nodes.streams import NS, Sound

JUMP_NS = NS // 2
MIN_GAP_NS = 4_000_000
MAX_SLEW = 0.05
"""The clock runs at most this much fast or slow to meet the stamps, so time never runs back."""
PAUSE_NS = NS
"""Lateness that begins larger than this comes from a pause, not from a wrong rate."""
SETTLE_NS = NS // 4
JITTER_MEMORY_NS = 10 * NS
RATE_WINDOW_NS = 5 * NS
RATE_TOLERANCE = 0.04


class Join(enum.Enum):
    """How a sound follows the one before."""

    SEAMLESS = enum.auto()
    GAP = enum.auto()
    """A few samples were lost."""
    DOUBTFUL = enum.auto()
    """After a pause without stamps: the samples were either held up or lost."""
    JUMP = enum.auto()
    """The first sound, a long gap, or time that went back."""


class SampleClock:
    """Follows one stream at one stated rate."""

    def __init__(self, sound: Sound) -> None:
        self.rate_hz = sound.rate_hz
        self.counted_rate_hz = 0.0
        """The measured rate of samples, if it has differed from `rate_hz` for a long time."""
        self._last_ratio = 1.0
        self._origin_ns = sound.stamp_ns
        self._count = 0
        self._last_stamp_ns = sound.stamp_ns
        self._jitter_ns = float(MIN_GAP_NS)
        self._late: tuple[int, int] | None = None  # by how much at first, and since when
        self._rate_mark = (sound.stamp_ns, 0)

    def place(self, sound: Sound) -> tuple[int, Join]:
        """Return the time of the sound's first sample, and how it follows the sound before."""
        join = Join.SEAMLESS
        # A zero or repeated stamp is ignored, and the count of samples gives the time.
        if sound.stamp_ns not in (0, self._last_stamp_ns):
            error_ns = sound.stamp_ns - self._now_ns()
            length_ns = len(sound.samples) * NS // self.rate_hz
            follow = self._follow_stamp if sound.stamped else self._follow_arrival
            step_ns = sound.stamp_ns - self._last_stamp_ns
            join = follow(error_ns, length_ns) if step_ns > -JUMP_NS else self._jump(error_ns)
            self._count_rate(sound.stamp_ns, step_ns, length_ns)
            self._last_stamp_ns = sound.stamp_ns
        start_ns = self._now_ns()
        self._count += len(sound.samples)
        return start_ns, join

    def _now_ns(self) -> int:
        return self._origin_ns + self._count * NS // self.rate_hz

    def _jump(self, error_ns: int) -> Join:
        self._origin_ns += error_ns
        self._late = None
        return Join.JUMP

    def _follow_stamp(self, error_ns: int, length_ns: int) -> Join:
        if abs(error_ns) > JUMP_NS:
            return self._jump(error_ns)
        # Lost samples only ever make a stamp late, so the early ones measure the jitter.
        self._jitter_ns = max(self._jitter_ns * math.exp(-length_ns / JITTER_MEMORY_NS), -error_ns)
        if error_ns > MIN_GAP_NS + 4 * self._jitter_ns:
            self._origin_ns += error_ns
            return Join.GAP
        self._slew(error_ns, length_ns)
        return Join.SEAMLESS

    def _follow_arrival(self, error_ns: int, length_ns: int) -> Join:
        """After a stall the held messages come in a burst: only lasting lateness counts."""
        if error_ns <= JUMP_NS:
            self._late = None
            self._slew(error_ns, length_ns)
            return Join.SEAMLESS
        if self._late is None:
            self._late = (error_ns, self._now_ns())
            return Join.DOUBTFUL if error_ns > PAUSE_NS else Join.SEAMLESS
        first_error_ns, since_ns = self._late
        heard_ns = self._now_ns() - since_ns
        if heard_ns < SETTLE_NS or first_error_ns - error_ns > heard_ns // 4:
            return Join.SEAMLESS
        jump = self._jump(error_ns)
        return jump if first_error_ns > PAUSE_NS else Join.SEAMLESS

    def _slew(self, error_ns: int, length_ns: int) -> None:
        length_ns = min(length_ns, NS // 10)
        limit_ns = MAX_SLEW * length_ns
        self._origin_ns += int(max(-limit_ns, min(error_ns * length_ns / NS, limit_ns)))

    def _count_rate(self, stamp_ns: int, step_ns: int, length_ns: int) -> None:
        mark_ns, mark_count = self._rate_mark
        if not -JUMP_NS < step_ns < JUMP_NS + 8 * length_ns:
            self._rate_mark = (stamp_ns, self._count)
        elif stamp_ns - mark_ns >= RATE_WINDOW_NS:
            # A stall or a burst spoils one window, so two windows must agree.
            ratio = (self._count - mark_count) * NS / (stamp_ns - mark_ns) / self.rate_hz
            wrong = abs(ratio - 1) > RATE_TOLERANCE > abs(ratio / self._last_ratio - 1)
            self.counted_rate_hz, self._last_ratio = wrong * ratio * self.rate_hz, ratio
            self._rate_mark = (stamp_ns, self._count)
