"""The one table of tracks, which all sensors share."""

from collections.abc import Mapping

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.estimates import RECENT_S, TIME, VELOCITY, Estimates, fuse
from seq_nodes.tracker.intake import Detections
from seq_nodes.tracker.model import Policy
from seq_nodes.tracker.policies.policy import SHORTEST_STEP_S, StateLayout
from seq_nodes.tracker.sensor import Sensor

HISTORY_S = np.array([0.3, 1.0, 3.0, 10.0])
"""The time constants of the moving averages of each track's motion."""
LAST_SECOND = 1
"""The index of the average over one second."""

_NEVER_S = -1e6
"""The time of the estimate of a sensor that has not detected a track."""
_HYSTERESIS = 1.4
"""Two sensors' estimates are two people again at this multiple of the tolerance."""
_FAST_M_S = 2.0
_SETTLED_HITS = 4


class TrackTable:
    """One column for each person: visible, hidden, or tentative and still without an id.

    The policy is recurrent and was trained on one sensor at a time. So each sensor has its own
    estimate of a track, on its own clock, and `fused` combines them.
    """

    _COLUMNS = ("id", "born_s", "hits", "unseen_s", "exit_odds", "history")

    def __init__(self, layout: StateLayout) -> None:
        self.layout = layout
        self.by_sensor: dict[str, Estimates] = {}
        self.fused = self._undetected(0)
        self.tolerance_m = 0.7
        """Two sensors' detections within this distance are taken as one person."""
        self.id = np.zeros(0, int)
        """0 for a tentative track."""
        self.born_s = np.zeros(0)
        self.hits = np.zeros(0)
        """The number of detections. One with a low confidence counts for less than 1."""
        self.unseen_s = np.zeros(0)
        """For how long all sensors have missed the person."""
        self.exit_odds = np.zeros(0)
        """The odds that an unseen person has left the view, and is not only hidden."""
        self.history = np.zeros((len(HISTORY_S), 6, 0))
        """The fused motion, averaged with each time constant of HISTORY_S."""

    def __len__(self) -> int:
        return len(self.id)

    @property
    def seen_s(self) -> Array:
        """The time of each track's last detection."""
        return self.fused.motion[TIME]

    def estimates_of(self, sensor: Sensor) -> Estimates:
        if sensor.name not in self.by_sensor:
            self.by_sensor[sensor.name] = self._undetected(len(self))
        return self.by_sensor[sensor.name]

    def expected_by(self, sensor: Sensor) -> tuple[Array, Array]:
        """Return where [2, track] the sensor should detect each track, and which tracks it follows.

        A sensor's own estimate is the better guess, because it has that sensor's local errors.
        """
        own, fused = self.estimates_of(sensor), self.fused.position_at(sensor.now_s)
        if len(self.by_sensor) == 1:
            return fused, np.ones(len(self), bool)
        position = own.position_at(sensor.now_s)
        agrees = np.hypot(*(position - fused)) < _HYSTERESIS * self.tolerance_m
        follows = agrees & ~self._is_stale(sensor)
        return np.where(follows, position, fused), follows

    def add(self, centres: Array, now_s: float) -> Array:
        """Add a tentative track at each of `centres` [3, track], and return their columns."""
        count = centres.shape[1]
        start = Estimates.initial(self.layout, centres, self.common_velocity(), now_s)
        self.fused = self.fused.extended(start)
        undetected = self._undetected(count)
        self.by_sensor = {name: own.extended(undetected) for name, own in self.by_sensor.items()}
        for name in self._COLUMNS:
            old = getattr(self, name)
            zeros = np.zeros((*old.shape[:-1], count), old.dtype)
            setattr(self, name, np.concatenate([old, zeros], axis=-1))
        self.born_s[-count:] = now_s
        return np.arange(len(self) - count, len(self))

    def keep(self, columns: Array) -> None:
        """Delete all other tracks."""
        self.fused = self.fused.pick(columns)
        self.by_sensor = {name: own.pick(columns) for name, own in self.by_sensor.items()}
        for name in self._COLUMNS:
            setattr(self, name, getattr(self, name).take(columns, axis=-1))

    def update(self, columns: Array, found: Detections, sensor: Sensor, policy: Policy) -> None:
        """Correct the tracks `columns` with the sensor's detections, one for each."""
        own, now_s = self.estimates_of(sensor), sensor.now_s
        if not len(columns):
            return
        before_s = self.seen_s[columns]
        if np.count_nonzero(stale := self._is_stale(sensor)[columns]):
            velocity = self.fused.motion[VELOCITY, columns[stale]]
            start = Estimates.initial(self.layout, found.centres[:, stale], velocity, now_s)
            for field, values in zip(own, start, strict=True):
                field[..., columns[stale]] = values
        own.correct(columns, found, now_s, policy)
        self.fused = fuse(list(self.by_sensor.values()), _HYSTERESIS * self.tolerance_m)
        self.hits[columns] += found.hits

        motion, history = self.fused.motion.take(columns, axis=1), self.history.take(columns, 2)
        dt = np.maximum(motion[TIME] - before_s, SHORTEST_STEP_S)
        span_s = np.minimum(HISTORY_S[:, None], motion[TIME] - self.born_s[columns])
        self.history[:, :, columns] = history + (dt / (dt + span_s))[:, None] * (motion - history)

    def missed_s(self, sensors: Mapping[str, Sensor], newest_s: float) -> Array:
        """Return for how long [sensor, track] each sensor has missed each track."""
        pairs = self.by_sensor.items()
        return np.array([sensors[name].due_s(newest_s) - own.motion[TIME] for name, own in pairs])

    def common_velocity(self) -> Array:
        """Return the velocity [2, 1] of most people if it is high, as when the sensor drives."""
        velocities = self.fused.motion[VELOCITY, (self.id > 0) & (self.hits >= _SETTLED_HITS)]
        fast = np.hypot(*velocities) > _FAST_M_S
        if 2 * np.count_nonzero(fast) > len(fast):
            return np.median(velocities, axis=1, keepdims=True)
        return np.zeros((2, 1))

    def _is_stale(self, sensor: Sensor) -> Array:
        """Say which tracks the sensor has never seen, or only other sensors have seen lately."""
        behind_s = np.minimum(self.seen_s, sensor.now_s) - self.estimates_of(sensor).motion[TIME]
        return behind_s > RECENT_S + sensor.usual_period_s

    def _undetected(self, count: int) -> Estimates:
        return Estimates.initial(self.layout, np.zeros((3, count)), 0.0, _NEVER_S)
