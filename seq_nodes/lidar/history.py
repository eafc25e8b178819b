"""What each candidate has looked like and done so far.

One scan may leave it open whether a shape is a person, and which way they face. Several settle
it. Ids and boxes are the tracker's job, and need none of this.
"""

import lap
import numpy as np

from seq_nodes.lidar.background import Motion
from seq_nodes.lidar.headings import HEADINGS, around, likeliest
from seq_nodes.streams import Array

_RECORD = np.dtype(
    [
        ("place", complex),
        ("velocity", complex),
        ("seen_s", float),
        ("sightings", int),
        ("scans", float),
        ("odds", float),
        ("person", bool),
        ("arrived", float),
        ("headings", float, HEADINGS),
    ]
)
_GATE_M, _UNKNOWN_SPEED_M_S, _COAST_S = 0.45, 3.0, 0.5
_KEEP_S, _KEEP_THING_S, _KEEP_PERSON_S = 1.0, 4.0, 20.0
"""How long a record is kept unseen: one that moved, and the two kinds that stood."""
_VELOCITY_S, _ODDS_S, _STANDING_ODDS_S = 0.25, 0.6, 3.0
"""Time constants."""

# Evidence for a person, in log-odds.
_MOVING, _ARRIVED, _STILL, _MISSED = 4.0, 3.0, -0.3, -3.0
_OVERLOOKED_SCANS = 4
"""A new candidate that earlier scans show in the same place counts as missed so many times."""
_MOVED_SHARES = 0.2, 0.6
_SURE = 3.0
"""No single scan's shape counts for more."""
_HYSTERESIS = 1.0
_MAX_DOUBT = 3.0
"""How far this scan's own evidence may be under the threshold, for someone who is known."""

# Evidence for a heading.
_TURN_RAD_S, _MIN_TURN_RAD, _SUDDEN_TURN = 1.8, 0.2, 0.004
_SHAPE_WEIGHT = 0.7
_WALKING_M_S = 0.25, 0.7
_WALKING_CONCENTRATION, _NOT_FORWARDS = 5.0, 0.05


class History:
    """Follows candidates from scan to scan. Places are complex numbers, x + iy."""

    def __init__(self) -> None:
        self._records = np.zeros(0, _RECORD)
        self._now_s = 0.0

    def update(
        self,
        now_s: float,
        places: Array,
        odds: Array,
        headings: Array,
        motion: Motion,
        threshold: float,
    ) -> tuple[Array, Array]:
        """Which candidates are people, and the angle that each candidate faces.

        `odds` and `threshold` are log-odds, and `headings` [candidate, HEADINGS] log-probabilities.
        """
        records, unseen = self._matched(now_s, places)
        elapsed_s = np.maximum(now_s - records["seen_s"], 1e-3)
        records["sightings"] += 1
        new = records["sightings"] == 1
        records["scans"] += 1 + new * _OVERLOOKED_SCANS * motion.still
        records["odds"][new] = _MISSED * motion.still[new]

        surprise = (places - records["place"]) / elapsed_s - records["velocity"]
        records["velocity"] += (
            _newest_weight(elapsed_s, _VELOCITY_S, records["sightings"] - 1) * surprise
        )
        records["place"], records["seen_s"] = places, now_s

        # Whoever has come here by moving is not held to be furniture for staying.
        moving = np.interp(motion.moved, _MOVED_SHARES, (0, 1))
        arrived = records["arrived"] = np.maximum(records["arrived"], moving)
        evidence = np.minimum(odds, _SURE) + np.maximum(
            _MOVING * moving, _ARRIVED * arrived * motion.still
        )
        evidence += _STILL * motion.still * (1 - arrived)
        standing = (np.abs(records["velocity"]) < _WALKING_M_S[1]) & (moving == 0)
        memory_s = np.where(standing, _STANDING_ODDS_S, _ODDS_S)
        weights = _newest_weight(now_s - self._now_s, memory_s, records["scans"])
        records["odds"] += weights * (evidence - records["odds"])
        records["person"] = records["odds"] > threshold - _HYSTERESIS * records["person"]
        people = records["person"] & (evidence > threshold - _MAX_DOUBT)

        beliefs = _turned_since(records["headings"], elapsed_s) * np.exp(_SHAPE_WEIGHT * headings)
        if not motion.sensor_adrift:
            beliefs *= _walking(records["velocity"])
        records["headings"] = beliefs / beliefs.sum(axis=1, keepdims=True)

        self._records = np.concatenate([records, self._missed(unseen, now_s)])
        self._now_s = now_s
        return people, likeliest(records["headings"])

    def _missed(self, records: Array, now_s: float) -> Array:
        """A shape that never moved, and only now and then looks like a person, is furniture."""
        records["scans"] += 1
        weights = _newest_weight(now_s - self._now_s, _STANDING_ODDS_S, records["scans"])
        doubted = (records["arrived"] == 0) & (np.abs(records["velocity"]) < _WALKING_M_S[1])
        records["odds"] += doubted * weights * (_MISSED - records["odds"])
        return records

    def _matched(self, now_s: float, places: Array) -> tuple[Array, Array]:
        """A record for each place, new where none is near; and the records that are left."""
        known = self._records
        standing = np.abs(known["velocity"]) < _WALKING_M_S[1]
        keep_s = np.where(known["person"], _KEEP_PERSON_S, _KEEP_THING_S)
        known = known[now_s - known["seen_s"] < np.where(standing, keep_s, _KEEP_S)]
        records = np.zeros(len(places), _RECORD)
        records["place"], records["seen_s"], records["headings"] = places, now_s, 1 / HEADINGS
        if not len(known) or not len(places):
            return records, known

        unseen_s = np.minimum(now_s - known["seen_s"], _COAST_S)
        gates = _GATE_M + _UNKNOWN_SPEED_M_S * unseen_s * (known["sightings"] == 1)
        misses = np.abs(places[:, None] - known["place"] - known["velocity"] * unseen_s)
        costs = np.where(misses < gates, misses + unseen_s / 2, 100)
        _, matches, matched = lap.lapjv(costs, extend_cost=True, cost_limit=3)
        records[matches >= 0] = known[matches[matches >= 0]]
        return records, known[matched < 0]


def _newest_weight(elapsed_s: Array | float, memory_s: Array | float, count: Array) -> Array:
    """The newest value's weight in a mean that starts plain and goes on exponentially."""
    return np.maximum(1 / np.maximum(count, 1), -np.expm1(-np.maximum(elapsed_s, 0) / memory_s))


def _turned_since(beliefs: Array, elapsed_s: Array) -> Array:
    """Distributions over headings, blurred by the turns that people may have made."""
    turn_rad = _MIN_TURN_RAD + _TURN_RAD_S * np.minimum(elapsed_s, _COAST_S)
    kernels = around(np.zeros(len(beliefs)), turn_rad**-2)
    steps = (np.arange(HEADINGS)[:, None] - np.arange(HEADINGS)) % HEADINGS
    return (kernels[:, steps] @ beliefs[..., None])[..., 0] + _SUDDEN_TURN / HEADINGS


def _walking(velocities: Array) -> Array:
    """How well each heading explains each velocity: people mostly walk forwards."""
    concentration = np.interp(np.abs(velocities), _WALKING_M_S, (0, _WALKING_CONCENTRATION))
    return around(np.angle(velocities), concentration) + _NOT_FORWARDS / HEADINGS
