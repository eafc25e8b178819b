"""The filtered state of each track as one sensor sees it, and the fusion of several sensors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.intake import Detections
from seq_nodes.tracker.model import Policy
from seq_nodes.tracker.policies.policy import (
    FIRST_STEP_S,
    MAX_OFFSET_M,
    SHORTEST_STEP_S,
    SPREAD_ROWS,
    VELOCITY_ROWS,
    StateLayout,
)

POSITION, HEIGHT, VELOCITY, TIME = slice(0, 2), 2, slice(3, 5), 5
"""The rows of a motion array."""
RECENT_S = 0.5
"""A sensor's estimate is fused if it is at most this much older than the newest one."""

_ACCELERATION_M_S2 = 1.0
_POINT_BODY_WEIGHT = 1e-3
"""A point says almost nothing about the pose and height of a body, compared with a skeleton."""


class Estimates(NamedTuple):
    """The state of each track at its last detection. Tracks are the last axis."""

    motion: Array
    """[6] float64: the centre of the body, its ground velocity, and the time."""
    state: Array
    """The policy's state, packed by its StateLayout."""
    since_s: Array
    """The time of the first detection."""
    confidence: Array
    joint_confidence: Array
    is_point: Array
    source_id: Array
    """The source's own id for the person, or a negative number."""

    @classmethod
    def initial(
        cls, layout: StateLayout, centres: Array, velocity: Array | float, now_s: float
    ) -> "Estimates":
        """Return the state just before a first detection at `centres` [3, track]."""
        count = centres.shape[1]
        motion = np.empty((6, count))
        motion[POSITION] = centres[:2] - FIRST_STEP_S * velocity
        motion[HEIGHT], motion[VELOCITY], motion[TIME] = centres[2], velocity, now_s - FIRST_STEP_S
        state = layout.zeros(count)
        state[VELOCITY_ROWS] = velocity
        return cls(
            motion,
            state,
            since_s=np.full(count, now_s),
            confidence=np.zeros(count),
            joint_confidence=np.zeros((13, count)),
            is_point=np.zeros(count, bool),
            source_id=np.full(count, -1),
        )

    def pick(self, columns: Array) -> "Estimates":
        return Estimates(*[field.take(columns, axis=-1) for field in self])

    def extended(self, more: "Estimates") -> "Estimates":
        return Estimates(*[np.concatenate(pair, -1) for pair in zip(self, more, strict=True)])

    def position_at(self, now_s: Array | float) -> Array:
        """Return the ground position [2, track], extrapolated at constant velocity."""
        return self.motion[POSITION] + self.motion[VELOCITY] * (now_s - self.motion[TIME])

    def variance_at(self, now_s: Array | float) -> Array:
        """Return the variance [track] of `position_at` on each axis."""
        squared_s = (now_s - self.motion[TIME]) ** 2
        position, velocity = np.exp(2 * self.state[SPREAD_ROWS])
        return position + squared_s * (velocity + squared_s * (_ACCELERATION_M_S2 / 2) ** 2)

    def correct(self, columns: Array, found: Detections, now_s: float, policy: Policy) -> None:
        """Let the policy move each track of `columns` towards its detection, in place."""
        motion = self.motion.take(columns, axis=1)
        dt = np.maximum(now_s - motion[TIME], SHORTEST_STEP_S)
        motion[POSITION] += motion[VELOCITY] * dt
        seen = np.isfinite(found.joints[0]).astype(np.float32)
        offsets = found.joints - motion[:3, None].astype(np.float32)
        offsets = np.fmin(np.fmax(offsets, -MAX_OFFSET_M), MAX_OFFSET_M) * seen
        state = policy.layout.unpack(self.state.take(columns, axis=1))
        move, state = policy.step(state, offsets, seen, dt.astype(np.float32))
        motion[:3] += move
        motion[VELOCITY], motion[TIME] = state.velocity, now_s
        self.motion[:, columns] = motion
        self.state[:, columns] = policy.layout.pack(state)
        self.confidence[columns] = found.confidence
        self.joint_confidence[:, columns] = found.joint_confidence
        self.is_point[columns] = found.are_points
        self.source_id[columns] = found.source_ids


def fuse(sensors: Sequence[Estimates], max_distance_m: float) -> Estimates:
    """Average the sensors' recent estimates of each track, weighted by inverse variance.

    If they are over `max_distance_m` apart, the sensor that saw the track first keeps it. The
    pose is that of the most certain skeleton, because sensors may disagree on left and right.
    """
    if len(sensors) == 1:
        return sensors[0]
    every = Estimates(*map(np.array, zip(*sensors, strict=True)))
    tracks = np.arange(every.motion.shape[-1])
    newest_s = every.motion[:, TIME].max(axis=0)
    positions = np.array([one.position_at(newest_s) for one in sensors])
    variances = np.array([one.variance_at(newest_s) for one in sensors])
    recent = newest_s - every.motion[:, TIME] <= RECENT_S
    first = np.where(recent, every.since_s, np.inf).argmin(axis=0)
    distance_m = np.linalg.norm(positions - positions[first, :, tracks].T, axis=1)
    precision = (recent & (distance_m < max_distance_m)) / variances
    weights = precision / precision.sum(axis=0)

    best = (weights * np.where(every.is_point, _POINT_BODY_WEIGHT, 1)).argmax(axis=0)
    fused = Estimates(*[field[best, ..., tracks].T for field in every])
    fused.motion[POSITION] = (weights[:, None] * positions).sum(axis=0)
    fused.motion[VELOCITY] = (weights[:, None] * every.motion[:, VELOCITY]).sum(axis=0)
    fused.motion[TIME] = newest_s
    fused.state[VELOCITY_ROWS] = fused.motion[VELOCITY]
    fused.state[SPREAD_ROWS][0] = -0.5 * np.log(precision.sum(axis=0))
    fused.confidence[:] = (weights * every.confidence).sum(axis=0)
    return fused
