"""One person's alarm: when it is raised, and when it ends."""

from seq_nodes.activity.posture import STEADY_S, Body, Posture

ALARMS = ("fall", "down", "lost")
"""The events that raise an alarm. Only `up` and `cleared` end one."""
LOST_S = 2.0
"""Someone who is down is `lost` after being unseen for this long."""


class Alarm:
    """The alarm of the person who has `body`. Each method returns the names of new events."""

    def __init__(self, body: Body) -> None:
        self.is_open = False
        self.causes: set[str] = set()
        """Those of ALARMS that apply now. An open alarm has none if its person was only lost."""
        self._body = body
        self._has_stood = False
        self._down_s = 0.0
        """The time spent lying since the person was last up. After a fall, all time counts."""
        self._up_s = 0.0

    def find(self) -> list[str]:
        """Call when the person is seen."""
        if "lost" not in self.causes:
            return []
        self.causes.remove("lost")
        return ["found"]

    def lose(self) -> list[str]:
        """Call when the person is out of sight. That matters if they were seen to go down."""
        lay = self._body.posture == Posture.LYING and self._down_s > STEADY_S
        return self._raise("lost") if self.is_open or (lay and self._has_stood) else []

    def update(
        self, now_s: float, step_s: float, max_down_s: float, *, on_bed: bool, safe: bool
    ) -> list[str]:
        """Take one time step. Someone who is hidden keeps their last posture.

        `on_bed` says that lying is normal at the person's place.
        `safe` says that they are seen on their feet, on a seat or well inside a bed.
        """
        if "lost" in self.causes:
            return []
        body = self._body
        if on_bed:
            body.forget_drop()
        self._has_stood |= body.risen
        if "fall" in self.causes or (body.posture == Posture.LYING and not on_bed):
            self._down_s += step_s
        self._up_s = self._up_s + step_s if safe else 0.0
        if self._up_s > STEADY_S:
            return self._end("up")
        if not self.causes and not on_bed and body.has_fallen(now_s):
            return self._raise("fall")
        return self._raise("down") if self._down_s >= max_down_s else []

    def clear(self) -> list[str]:
        """End the alarm if the person is lost."""
        if "lost" not in self.causes:
            return []
        self._body.forget_heights()
        return self._end("cleared")

    def _raise(self, cause: str) -> list[str]:
        if cause in self.causes:
            return []
        self.is_open = True
        self.causes.add(cause)
        return [cause]

    def _end(self, event: str) -> list[str]:
        was_open, self.is_open, self._down_s = self.is_open, False, 0.0
        self.causes.clear()
        return [event] if was_open else []
