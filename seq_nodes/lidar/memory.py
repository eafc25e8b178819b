"""Deciding which candidates are people, from their evidence over many scans.

A candidate's belief is its log-odds of being a person: a weighted sum of its mean evidence.
Someone who came to a place by moving is held there, whatever their shape, until rays pass through
where their body was. The tracker gives the ids and the boxes.
"""

from collections.abc import Callable
from dataclasses import dataclass

import lap
import numpy as np

from seq_nodes.lidar import headings
from seq_nodes.lidar.background import Background
from seq_nodes.lidar.bones import BONES, lengths_of, with_lengths
from seq_nodes.streams import Array

EVIDENCE = "prior", "shape", "moving", "arrived", "still"
BODY_POINTS = 24
_RECORD = np.dtype(
    [
        ("centre", float, 3),
        ("first_centre", float, 3),
        ("velocity", complex),
        ("seen_s", float),
        ("scans", float),
        ("evidence", float, len(EVIDENCE)),
        ("arrived", float),
        ("belief", float),
        ("person", bool),
        ("body", float, (BODY_POINTS, 3)),
        ("body_s", float),
        ("headings", float, headings.HEADINGS),
        ("poses", int),
        ("bones", float, BONES),
    ]
)
_GATE_M, _UNKNOWN_SPEED_M_S, _COAST_S = 0.45, 3.0, 0.5
_VELOCITY_S, _WALKING_M_S, _WALKED_M = 0.25, 0.7, 0.8
_KEEP_S, _KEEP_STANDING_PERSON_S = 1.0, 60.0
"""How long a record is kept while no points are seen at its place."""
_MOVING_SCANS, _STILL_SCANS, _BONE_SCANS = 8, 100, 50
"""The most scans that a mean is taken over."""
_UNKNOWN_SHAPE_ODDS = -2.0
"""Under these log-odds, the network's centre means nothing."""
_MOST = 0.4
"""A body is moving, has arrived or is gone if this share of its points says so."""
_HYSTERESIS = 0.5
"""A person stays one, and any candidate is examined again, down to this far under the threshold."""
_CONFIRMING_SCANS = 3
"""A record of fewer scans may be a limb of someone who passes, so it is never held."""
_FALL_S, _STANDING_M_S, _WEAK_ODDS = 1.0, 0.25, 3.0


@dataclass(frozen=True)
class Sightings:
    """One scan's candidates, in the frame of the results."""

    centres: Array
    """[candidate, 3]"""
    odds: Array
    """[candidate] The log-odds of a person, by shape alone."""
    headings: Array
    """[candidate, HEADINGS] Log-probabilities."""
    bodies: Array
    """[candidate, BODY_POINTS, 3] Some of each one's points."""
    motion: Array
    """[4, candidate] As `Background.motion` gives it."""


class Memory:
    """Follows candidates from scan to scan. `weights` has one for each kind of EVIDENCE."""

    def __init__(self, weights: Array) -> None:
        self._weights = weights
        self._unseen = self.records = np.zeros(0, _RECORD)
        """`records` has one for each candidate of the last update."""

    def places_to_examine(self, now_s: float, threshold: float) -> Array:
        """Return where [place, 3] everyone who is a person, or nearly one, should be now."""
        known = self._known(now_s)
        return _predicted(known[known["belief"] > threshold - _HYSTERESIS], now_s)

    def update(
        self,
        now_s: float,
        seen: Sightings,
        emptied: Callable[[Array], Array],
        threshold: float,
        background: Background,
    ) -> None:
        """Bring `records` up to date. `threshold` is the log-odds at which a person is reported.

        `emptied` gives the share of each body [body, point, 3] that this scan's rays pass through.
        """
        moving, arrived, _, known = seen.motion
        person_like = belief_by_shape(self._weights, seen.odds) > threshold
        records, self._unseen = _matched(
            self._known(now_s), now_s, seen.centres, person_like, known < _MOST
        )
        doubted, gone = _check_bodies(records, now_s, seen, ~person_like, emptied)

        # The network's centre is unreliable for a doubted shape, so keep the old centre.
        stays = doubted & ~gone & ((moving < _MOST) | (seen.odds < _UNKNOWN_SHAPE_ODDS))
        elapsed_s = np.maximum(now_s - records["seen_s"], 1e-3)
        _move(records, np.where(stays[:, None], records["centre"], seen.centres), elapsed_s)
        records["seen_s"] = now_s

        # Moving away from the sensor gives no new points, as that space was hidden before.
        travelled_m = np.linalg.norm(seen.centres - records["first_centre"], axis=1)
        moved = records["person"] & (gone | (travelled_m > _WALKED_M))
        if background.sensor_shifted:
            moved[:], records["first_centre"] = False, seen.centres
        records["arrived"] = np.max([records["arrived"], arrived, moved], axis=0)
        if background.sensor_adrift:  # everything seems to move
            records["arrived"] = 0

        leaving = gone & _walking(records)
        self._weigh(records, seen, held=doubted & ~leaving & (records["arrived"] > _MOST))
        records["person"] = records["belief"] > threshold - _HYSTERESIS * records["person"]
        axes = headings.without_front(seen.headings)
        records["headings"] = headings.filtered(
            records["headings"],
            np.minimum(elapsed_s, _COAST_S),
            np.where(_stopped(records)[:, None], axes, seen.headings),
            records["velocity"] * (not background.sensor_shifted),
        )
        self.records = records

    def restart(self, rows: Array) -> None:
        """Forget the past of those `rows` of `records`, which were parts of other people."""
        records = self.records[rows]
        self.records[rows] = _new_records(records["centre"], records["seen_s"])

    def face(self, rows: Array, angles: Array, odds: Array) -> None:
        """Take in the log-odds that those `rows` of `records` face `angles`, and not away."""
        beliefs = self.records["headings"]
        odds = odds - odds.clip(-_WEAK_ODDS, _WEAK_ODDS) * _stopped(self.records[rows])
        beliefs[rows] = headings.reweighted(beliefs[rows], angles, odds)

    def steadied(self, rows: Array, joints: Array) -> Array:
        """Return the `joints` of those `rows` of `records`, with their mean bone lengths."""
        poses, bones = self.records["poses"], self.records["bones"]
        poses[rows] = np.minimum(poses[rows] + 1, _BONE_SCANS)
        bones[rows] += (lengths_of(joints) - bones[rows]) / poses[rows, None]
        return with_lengths(joints, bones[rows])

    def _weigh(self, records: Array, seen: Sightings, held: Array) -> None:
        """Add this scan to the mean evidence. The belief in `held` records may only rise."""
        moving, _, still, _ = seen.motion
        most_scans = np.where(still > _MOST, _STILL_SCANS, _MOVING_SCANS)
        records["scans"] = np.minimum(records["scans"] + 1, most_scans)
        evidence = np.transpose([np.ones(len(still)), seen.odds, moving, records["arrived"], still])
        step = (evidence - records["evidence"]) / records["scans"][:, None]
        step[held & (step @ self._weights < 0)] = 0
        records["evidence"] += step
        records["belief"] = records["evidence"] @ self._weights

    def _known(self, now_s: float) -> Array:
        records = np.concatenate([self.records, self._unseen])
        stands = records["person"] & ~_walking(records)
        return records[
            now_s - records["seen_s"] < np.where(stands, _KEEP_STANDING_PERSON_S, _KEEP_S)
        ]


def belief_by_shape(weights: Array, odds: Array) -> Array:
    """Return the belief in candidates that have no evidence but the `odds` of their shape."""
    return weights[0] + weights[1] * odds


def _check_bodies(
    records: Array, now_s: float, seen: Sightings, unlike: Array, emptied: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """Return masks of the people whose shape is `unlike` a person, and of those who have gone.

    A person has gone if rays pass through the points of their last good view.
    A record starts again if it has slipped from its person to an object that was there before.
    """
    _, arrived, still, known = seen.motion
    doubted = records["person"] & (records["scans"] >= _CONFIRMING_SCANS) & unlike
    gone = np.zeros_like(doubted)
    if doubted.any():
        gone[doubted] = emptied(records["body"][doubted]) > _MOST
    may_have_fallen = (now_s - records["body_s"] < _FALL_S) & (known < _MOST)
    walked_past = doubted & _walking(records) & (still > _MOST)
    other = ((gone & ~may_have_fallen) | walked_past) & (arrived < _MOST)
    records[other] = _new_records(seen.centres[other], now_s)
    renewed = other | gone | ~doubted
    records["body"][renewed], records["body_s"][renewed] = seen.bodies[renewed], now_s
    return doubted & ~other, gone


def _move(records: Array, centres: Array, elapsed_s: Array) -> None:
    x, y, _ = (centres - records["centre"]).T / elapsed_s
    gain = np.maximum(1 / np.maximum(records["scans"], 1), -np.expm1(-elapsed_s / _VELOCITY_S))
    records["velocity"] += gain * (x + 1j * y - records["velocity"])
    records["centre"] = centres


def _new_records(centres: Array, now_s: float | Array) -> Array:
    records = np.zeros(len(centres), _RECORD)
    records["centre"], records["first_centre"], records["seen_s"] = centres, centres, now_s
    records["headings"] = 1 / headings.HEADINGS
    return records


def _walking(records: Array) -> Array:
    return np.abs(records["velocity"]) > _WALKING_M_S


def _stopped(records: Array) -> Array:
    """Say who has walked and now stands. Every scan repeats the same error of front and back."""
    return (records["arrived"] > _MOST) & (np.abs(records["velocity"]) < _STANDING_M_S)


def _predicted(records: Array, now_s: float) -> Array:
    steps = records["velocity"] * np.minimum(now_s - records["seen_s"], _COAST_S)
    return records["centre"] + np.column_stack([steps.real, steps.imag, np.zeros(len(steps))])


def _matched(
    known: Array, now_s: float, centres: Array, person_like: Array, fresh: Array
) -> tuple[Array, Array]:
    """Return a record for each candidate, new if none is near, and the unmatched records."""
    records = _new_records(centres, now_s)
    if not len(known) or not len(records):
        return records, known
    unseen_s = np.minimum(now_s - known["seen_s"], _COAST_S)
    gates = _GATE_M + _UNKNOWN_SPEED_M_S * unseen_s * (known["scans"] == 1)
    # The centre of someone who falls may jump along their body, to points that were not there.
    gates = gates + _GATE_M * (fresh[:, None] & known["person"])
    ours, theirs = (c[:, 0] + 1j * c[:, 1] for c in (centres, _predicted(known, now_s)))
    misses = np.abs(ours[:, None] - theirs)
    # A person's record should follow them when they leave, and not stay with their chair.
    unlike = person_like[:, None] != known["person"]
    costs = np.where(misses < gates, misses + unseen_s / 2 + _GATE_M * unlike, 100)
    costs += 3 * _GATE_M * ~known["person"]
    _, matches, matched = lap.lapjv(costs, extend_cost=True, cost_limit=4)
    records[matches >= 0] = known[matches[matches >= 0]]
    return records, known[matched < 0]
