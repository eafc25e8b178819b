"""Mute and context, applied to audio at the time at which it was heard."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

from seq_nodes.streams import NS, Sound

_MAX_CHANGES = 10_000
_LATENCY_NS = (-NS // 4, 10 * NS)  # stamps with another latency are from another clock
_REWIND_NS = NS


class Segment(NamedTuple):
    """Audio during which neither control changed."""

    sound: Sound
    muted: bool = False
    context: str = ""


class _State(NamedTuple):
    muted: bool = False
    context: str = ""


class Controls:
    """Queues the changes of mute and context until the audio reaches their times of arrival."""

    def __init__(self) -> None:
        self._latest = _State()
        self._applied = _State()
        self._changes: deque[tuple[int, _State]] = deque(maxlen=_MAX_CHANGES)
        self._last_arrival_ns = 0

    def set_muted(self, muted: bool, time_ns: int) -> None:
        self._change(self._latest._replace(muted=bool(muted)), time_ns)

    def set_context(self, context: str, time_ns: int) -> None:
        self._change(self._latest._replace(context=context), time_ns)

    def split(self, sound: Sound, arrival_ns: int) -> list[Segment]:
        """Cut the sound at each change of a control that happened while it was recorded."""
        if arrival_ns < self._last_arrival_ns - _REWIND_NS:
            self._restart()
        self._last_arrival_ns = arrival_ns

        count, rate_hz = len(sound.samples), sound.rate_hz
        length_ns = count * NS // rate_hz
        start_ns = arrival_ns - length_ns
        if _LATENCY_NS[0] - length_ns < start_ns - sound.stamp_ns < _LATENCY_NS[1]:
            start_ns = sound.stamp_ns
        segments = []
        first = 0
        while first < count:
            change = (self._changes[0][0] - start_ns) * rate_hz // NS if self._changes else count
            if change <= first:
                _, self._applied = self._changes.popleft()
                continue
            stamp_ns = sound.stamp_ns + first * NS // rate_hz
            part = replace(sound, samples=sound.samples[first:change], stamp_ns=stamp_ns)
            segments.append(Segment(part, *self._applied))
            first = change
        return segments

    def _change(self, state: _State, time_ns: int) -> None:
        if self._changes and time_ns < self._changes[-1][0] - _REWIND_NS:
            self._restart()
        if state != self._latest:
            self._changes.append((time_ns, state))
            self._latest = state

    def _restart(self) -> None:
        """Apply every queued change at once, because time has gone back."""
        self._changes.clear()
        self._applied = self._latest
