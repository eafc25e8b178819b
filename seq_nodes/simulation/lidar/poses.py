"""Poses to train on: motion capture, with other proportions and arms, and sitting or lying."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from seq_nodes.simulation.lidar.bodies import ANKLES, HIPS, SHOULDERS, unit
from seq_nodes.simulation.lidar.shapes import turn
from seq_nodes.streams import Array

MIRRORED = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11]
"""The joints with left and right exchanged."""
ANKLE_M = 0.08
"""How far a body's lowest joint is over what it rests on."""
ACTIVITIES = {
    "upright": 36,
    "active": 13,
    "at a wall": 10,
    "sitting": 13,
    "crouching": 2,
    "lying": 22,
    "cycling": 6,
    "pushing": 2,
}
"""The usual relative frequency of each activity in a scene."""
_LIMBS = (1, 3, 5), (2, 4, 6), (7, 9, 11), (8, 10, 12)
_ARM_POSES = {  # directions of the left upper arm and forearm: forward, outward, up
    "hanging": ((0, 0.12, -1), (0.2, 0.05, -1)),
    "carrying": ((0.1, 0.15, -1), (1, -0.3, 0.1)),
    "crossed": ((0.35, 0.1, -1), (0.25, -1, 0.15)),
    "in pocket": ((-0.3, 0.3, -1), (0.5, -0.35, -1)),
    "at the face": ((0.6, 0.2, -0.8), (0, -0.3, 1)),
    "on the hip": ((-0.3, 0.7, -0.8), (0.3, -0.7, -0.7)),
    "behind": ((-0.4, 0.15, -1), (-0.1, -0.7, -0.7)),
    "reaching": ((0.8, 0.3, -0.4), (1, 0.1, 0.1)),
    "raised": ((0.3, 0.8, 0.3), (0.1, 0.1, 1)),
    "anywhere": ((0.5, 0.5, -0.2), (0.5, 0, 0.3)),
}
_CROUCHES: list[Sequence[Sequence[float]]] = [  # directions of the left thigh and shin
    ((1, 0.3, 0.1), (-0.7, -0.1, -1)),
    ((0.5, 0.1, -1), (-1, 0, 0)),
    ((1, 0.2, 0.05), (1, 0.1, -0.05)),
    ((0.8, 0.3, 0.7), (0.7, 0, -0.8)),
]
_ARM_SHARES = 0.24, 0.16, 0.07, 0.08, 0.06, 0.04, 0.04, 0.06, 0.03, 0.22


def facing_x(joints: Array) -> Array:
    """A pose [13, 3] with its hips over the origin, facing +x, and resting on the floor."""
    left = joints[1] - joints[2] + joints[7] - joints[8]
    joints = (joints - joints[HIPS].mean(axis=0)) @ turn(np.arctan2(left[0], left[1])).T
    return _grounded(joints)


def _grounded(joints: Array) -> Array:
    return joints - (0, 0, joints[:, 2].min() - ANKLE_M)


class Poses:
    """Draws poses [13, 3] that face +x, from frames [frame, 13, 3] of motion capture.

    `walking` has upright people, whose limbs are posed anew. `activities` may have any pose.
    `shares` tells a scene how often to choose each activity.
    """

    def __init__(
        self,
        walking: Array,
        activities: Array,
        rng: np.random.Generator,
        shares: Mapping[str, float] = ACTIVITIES,
    ) -> None:
        self.shares = shares
        self._walking = walking
        self._activities = activities
        self._rng = rng

    def active(self) -> Array:
        """Someone who works, exercises, gestures, climbs or falls."""
        joints = self._reshaped(self._activities)
        if self._rng.random() < 0.15:
            self._pose_arms(joints)
        return _grounded(joints)

    def upright(self) -> Array:
        """Someone who moves or stands."""
        rng = self._rng
        joints = self._reshaped(self._walking)
        if standing := rng.random() < 0.3:
            apart, spread = rng.uniform(-0.02, 0.12), rng.uniform(0, 0.08)
            for side, leg in zip((1, -1), _LIMBS[2:], strict=True):
                self._bend(joints, leg, side, ((0.03, apart, -1), (-0.07, apart / 2, -1)), spread)
        if rng.random() < (0.8 if standing else 0.2):
            self._pose_arms(joints)
        self.lean(joints, rng.uniform(0.2, 1.2) if rng.random() < 0.04 else rng.normal(0, 0.04))
        joints[:, :2] += joints[:, 2:] * rng.normal(0, 0.025, 2)  # as on a slope
        return _grounded(joints)

    def gesturing(self) -> Array:
        """Someone upright who reaches, points or waves, seen by a slightly tilted sensor."""
        joints = self.upright()
        for side, arm in zip((1, -1), _LIMBS[:2], strict=True):
            if self._rng.random() < 0.65:
                self._bend(joints, arm, side, ((0.7, 0.3, -0.1), (0.7, -0.1, 0.5)), 0.5)
        joints[:, :2] += (joints[:, 2:] - 1) * self._rng.normal(0, 0.06, 2)
        return joints

    def seated(self) -> Array:
        """Someone on a seat, which is just under their hips."""
        rng = self._rng
        joints = self._reshaped(self._walking)
        thigh = (1, rng.uniform(0, 0.35), rng.uniform(-0.45, 0.15))
        for side, leg in zip((1, -1), _LIMBS[2:], strict=True):
            self._bend(joints, leg, side, (thigh, (rng.normal(0, 0.35), -0.05, -1)), 0.07)
        self._pose_arms(joints, "carrying" if rng.random() < 0.6 else "")
        self.lean(joints, rng.uniform(-0.3, 0.45))
        return _grounded(joints)

    def cycling(self) -> Array:
        """Someone on the saddle of `street.bicycle`, with their feet on its pedals."""
        rng = self._rng
        joints = self._reshaped(self._walking)
        crank = rng.uniform(0, 2 * np.pi)
        for side, leg in zip((1, -1), _LIMBS[2:], strict=True):
            thigh = (1, 0.08, -np.tan(0.8 + 0.4 * side * np.sin(crank)))
            shin = (-0.35 + 0.3 * side * np.cos(crank), 0, -1)
            self._bend(joints, leg, side, (thigh, shin), 0.05)
        self.lean(joints, rng.uniform(0.05, 0.8))
        for side, arm in zip((1, -1), _LIMBS[:2], strict=True):
            self._bend(joints, arm, side, ((0.5, 0.15, -0.8), (1, 0.05, -0.6)), 0.1)
        return joints - (0, 0, joints[HIPS, 2].mean() - rng.uniform(0.9, 1.08))

    def crouching(self) -> Array:
        """Someone who squats, kneels or sits on the floor."""
        joints = self._reshaped(self._walking)
        directions = _CROUCHES[self._rng.integers(len(_CROUCHES))]
        for side, leg in zip((1, -1), _LIMBS[2:], strict=True):
            self._bend(joints, leg, side, directions, 0.08)
        self._pose_arms(joints)
        self.lean(joints, self._rng.uniform(0, 0.6))
        return _grounded(joints)

    def lying(self) -> Array:
        """Someone on the floor, on their back, front or side."""
        rng = self._rng
        joints = self.upright() if rng.random() < 0.8 else self.seated()
        roll = rng.choice([0, 0, 0.5, 1, 1.5]) * np.pi + rng.normal(0, 0.15)
        spine = unit(joints[SHOULDERS].mean(axis=0) - joints[ANKLES].mean(axis=0))
        joints = joints @ Rotation.from_euler("y", -np.arctan2(spine[0], spine[2])).as_matrix().T
        joints = joints @ Rotation.from_euler("zy", [roll, -np.pi / 2]).as_matrix().T
        joints -= joints.mean(axis=0) - (0, 0, 0.12 + 0.06 * abs(np.sin(roll)))
        joints[:, 2] = joints[:, 2].clip(0.06, 0.42)
        return joints

    def _reshaped(self, frames: Array) -> Array:
        """One of `frames`, perhaps mirrored, on another body: now and then a child's."""
        rng = self._rng
        joints = frames[rng.integers(len(frames))].astype(float)
        joints = facing_x(joints[MIRRORED] * (1, -1, 1) if rng.random() < 0.5 else joints)
        joints[0] += rng.normal(0, 0.015, 3)
        for limbs, spread in (_LIMBS[:2], 0.02), (_LIMBS[2:], 0.012):
            wider, longer = rng.normal(0, spread), rng.normal(1, 0.04)
            for side, limb in zip((1, -1), limbs, strict=True):
                root = joints[limb[0]].copy()
                joints[list(limb)] = root + longer * (joints[list(limb)] - root)
                joints[list(limb), 1] += side * wider
        return joints * (rng.uniform(0.52, 0.9) if rng.random() < 0.18 else rng.normal(1.02, 0.055))

    def _pose_arms(self, joints: Array, name: str = "") -> None:
        rng = self._rng
        names = rng.choice(list(_ARM_POSES), 2, p=_ARM_SHARES)
        if name or rng.random() < 0.6:
            names[:] = name or names[0]
        for side, arm, chosen in zip((1, -1), _LIMBS[:2], names, strict=True):
            self._bend(joints, arm, side, _ARM_POSES[chosen], 0.6 if chosen == "anywhere" else 0.13)

    def _bend(
        self,
        joints: Array,
        limb: Sequence[int],
        side: int,
        directions: Sequence[Sequence[float]],
        spread: float,
    ) -> None:
        """Point a limb's two bones about along `directions`, keeping their lengths."""
        lengths = np.linalg.norm(np.diff(joints[list(limb)], axis=0), axis=1)
        for bone, direction in enumerate(directions):
            along = unit(self._rng.normal(direction, spread) * (1, side, 1))
            joints[limb[bone + 1]] = joints[limb[bone]] + lengths[bone] * along

    @staticmethod
    def lean(joints: Array, angle: float) -> None:
        """Tip the upper body forward about the hips."""
        seat = joints[HIPS].mean(axis=0)
        cos, sin = np.cos(angle), np.sin(angle)
        joints[:7] = seat + (joints[:7] - seat) @ np.array(
            [[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]]
        )
