"""The frames of several sensors as one stream, with one clock and one frame of reference."""

import math
from typing import NoReturn

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.streams import NS, Positions, Skeletons
from seq_nodes.tracker.intake import Detections
from seq_nodes.tracker.policies.policy import StateLayout
from seq_nodes.tracker.sensor import Sensor

MAX_SENSORS = 16
REWIND_S = 0.5
"""A stamp further back than this on its own sensor's clock starts a new stream."""
MAX_LATE_S = 0.9
"""A frame further than this behind another sensor's is on another clock."""
_GIVE_WAY_S = 2.0
"""A clock or frame of reference gives way to another after this long without a frame."""
_UNFOLLOWED_FRAMES = 25
_SUSPECT_COORDINATE = 100.0


class StampError(InputError):
    """A frame is late or repeated. The stream itself is sound."""


class Stream:
    """Admits or refuses each frame. Times in seconds count from the stream's first stamp."""

    stamp_ns: int
    """The newest of any sensor, which is `now_s`."""
    now_s: float
    _origin_ns: int | None
    _refusing_since_ns: int | None

    def __init__(self, layout: StateLayout) -> None:
        self._layout = layout
        self.time_resets = 0
        self._left_frame_id = ""
        self._start("")

    def admit(self, seen: Skeletons | Positions, found: Detections) -> Sensor:
        """Move the clocks on to this frame and return its sensor, or raise InputError."""
        stamp_ns = int(seen.stamp_ns)
        if seen.frame_id != self.frame_id and seen.frame_id:
            self._change_frame_id(seen)
        sensor = self._sensor(seen.sensor)
        if sensor.frames and stamp_ns < sensor.stamp_ns - REWIND_S * NS:
            sensor = self._restart(seen.sensor)
        elif sensor.frames and stamp_ns <= sensor.stamp_ns and self._follows_anyone():
            sensor.refused += 1
            raise StampError(
                "a frame is stamped no later than the one before; "
                "send everyone in one message, stamped with the time of measurement"
            )
        elif self._origin_ns is not None and stamp_ns < self.stamp_ns - MAX_LATE_S * NS:
            if not self._gives_way(stamp_ns):
                behind_s = (self.stamp_ns - stamp_ns) / NS
                cause = f"sensor {seen.sensor!r} is {behind_s:.1f} s behind the others"
                _refuse(sensor, StampError(f"{cause}; stamp them all by one clock"))
            sensor = self._restart(seen.sensor)
        _check_units(sensor, found)

        self._refusing_since_ns = None
        if self._origin_ns is None:
            self._origin_ns = stamp_ns
        sensor.tick(stamp_ns, (stamp_ns - self._origin_ns) / NS)
        sensor.gives_points = found.are_points
        newest = max(self.sensors.values(), key=lambda one: one.now_s)
        self.advanced = newest.now_s != self.now_s
        self.now_s = newest.now_s
        self.stamp_ns = newest.stamp_ns
        return sensor

    def _start(self, frame_id: str) -> None:
        self.sensors: dict[str, Sensor] = {}
        self.frame_id = frame_id
        self.stamp_ns = 0
        self.now_s = -math.inf
        self.advanced = False
        self._origin_ns = None
        self._refusing_since_ns = None

    def _restart(self, name: str) -> Sensor:
        self.time_resets += 1
        self._start(self.frame_id)
        return self._sensor(name)

    def _sensor(self, name: str) -> Sensor:
        if name not in self.sensors:
            if len(self.sensors) == MAX_SENSORS:
                raise InputError(f"sensor {name!r} is one too many; {MAX_SENSORS} can be joined")
            self.sensors[name] = Sensor(name, self._layout)
        return self.sensors[name]

    def _change_frame_id(self, seen: Skeletons | Positions) -> None:
        """Start afresh in the new axes, unless they take turns with the present ones."""
        if not self.frame_id:
            self.frame_id = seen.frame_id
            return
        alone = list(self.sensors) == [seen.sensor] and seen.frame_id != self._left_frame_id
        if not (alone or self._gives_way(int(seen.stamp_ns))):
            cause = f"people come in two frames, {self.frame_id!r} and {seen.frame_id!r}"
            _refuse(self._sensor(seen.sensor), InputError(f"{cause}; set fixed_frame to join them"))
        self._left_frame_id = self.frame_id
        self._start(seen.frame_id)

    def _gives_way(self, stamp_ns: int) -> bool:
        """Say whether only frames that had to be refused have come for a while."""
        if self._refusing_since_ns is None:
            self._refusing_since_ns = stamp_ns
        return abs(stamp_ns - self._refusing_since_ns) > _GIVE_WAY_S * NS

    def _follows_anyone(self) -> bool:
        return any(len(sensor.table) for sensor in self.sensors.values())


def _refuse(sensor: Sensor, error: InputError) -> NoReturn:
    sensor.refused += 1
    sensor.refusal = str(error)
    raise error


def _check_units(sensor: Sensor, found: Detections) -> None:
    """A point has no size to tell its unit by, but in millimetres nobody can be followed."""
    if not found.are_points:
        return
    far = np.abs(found.centres[:2]).max(initial=0) > _SUSPECT_COORDINATE
    unfollowed = far and not sensor.has_confirmed
    sensor.unfollowed_frames = sensor.unfollowed_frames + 1 if unfollowed else 0
    if sensor.unfollowed_frames > _UNFOLLOWED_FRAMES and sensor.table.sightings.max(initial=0) < 3:
        sensor.unfollowed_frames = 0
        cause = "positions leap by metres from frame to frame"
        _refuse(sensor, InputError(f"{cause}, as in millimetres or pixels; give metres"))
