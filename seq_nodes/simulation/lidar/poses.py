"""Poses to train on: motion capture, with other proportions and arms, and sitting or lying."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from seq_nodes.simulation.lidar.bodies import ANKLES, HIPS, SHOULDERS, unit
from seq_nodes.simulation.lidar.shapes import turn
from seq_nodes.streams import Array

MIRRORED = [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11]
"""The joints with left and right exchanged."""
_ANKLE_M = 0.08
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
}
_CROUCHES: list[Sequence[Sequence[float]]] = [  # directions of the left thigh and shin
    ((1, 0.3, 0.1), (-0.7, -0.1, -1)),
    ((0.5, 0.1, -1), (-1, 0, 0)),
    ((1, 0.2, 0.05), (1, 0.1, -0.05)),
    ((0.8, 0.3, 0.7), (0.7, 0, -0.8)),
]
_ARM_SHARES = 0.26, 0.22, 0.1, 0.11, 0.08, 0.05, 0.05, 0.09, 0.04


def facing_x(joints: Array) -> Array:
    """A pose [13, 3] with its hips over the origin, facing +x, and its lower foot on the floor."""
    left = joints[1] - joints[2] + joints[7] - joints[8]
    joints = (joints - joints[HIPS].mean(axis=0)) @ turn(np.arctan2(left[0], left[1])).T
    return _grounded(joints)


def _grounded(joints: Array) -> Array:
    return joints - (0, 0, joints[ANKLES, 2].min() - _ANKLE_M)


class Poses:
    """Draws poses [13, 3] that face +x, from clips [frame, 13, 3] of motion capture."""

    def __init__(self, clips: Sequence[Array], rng: np.random.Generator) -> None:
        self._clips = clips
        self._rng = rng
        weights = np.array([len(clip) for clip in clips]) ** 0.6
        self._cumulative = np.cumsum(weights / weights.sum())

    def captured(self) -> Array:
        """A frame of the motion capture, as it is or mirrored."""
        rng = self._rng
        clip = self._clips[int(self._cumulative[:-1].searchsorted(rng.random()))]
        joints = clip[rng.integers(len(clip))].astype(float)
        return facing_x(joints[MIRRORED] * (1, -1, 1) if rng.random() < 0.5 else joints)

    def upright(self) -> Array:
        """Someone who moves or stands."""
        rng = self._rng
        joints = self._reshaped()
        if standing := rng.random() < 0.22:
            for side, leg in zip((1, -1), _LIMBS[2:], strict=True):
                self._bend(joints, leg, side, ((0.03, 0.04, -1), (-0.1, 0.02, -1)), 0.06)
        if rng.random() < (0.8 if standing else 0.2):
            self._pose_arms(joints)
        self.lean(joints, rng.uniform(0.2, 1.2) if rng.random() < 0.04 else rng.normal(0, 0.04))
        joints[:, :2] += joints[:, 2:] * rng.normal(0, 0.025, 2)  # as on a slope
        return _grounded(joints)

    def seated(self) -> Array:
        """Someone on a seat, which is just under their hips."""
        rng = self._rng
        joints = self._reshaped()
        thigh = (1, rng.uniform(0, 0.35), rng.uniform(-0.45, 0.15))
        for side, leg in zip((1, -1), _LIMBS[2:], strict=True):
            self._bend(joints, leg, side, (thigh, (rng.normal(0, 0.35), -0.05, -1)), 0.07)
        self._pose_arms(joints, "carrying" if rng.random() < 0.6 else "")
        self.lean(joints, rng.uniform(-0.3, 0.45))
        return _grounded(joints)

    def crouching(self) -> Array:
        """Someone who squats, kneels or sits on the floor."""
        joints = self._reshaped()
        directions = _CROUCHES[self._rng.integers(len(_CROUCHES))]
        for side, leg in zip((1, -1), _LIMBS[2:], strict=True):
            self._bend(joints, leg, side, directions, 0.08)
        self._pose_arms(joints)
        self.lean(joints, self._rng.uniform(0, 0.6))
        return joints - (0, 0, joints[:, 2].min() - _ANKLE_M)

    def lying(self) -> Array:
        """Someone on the floor, on their back, front or side."""
        rng = self._rng
        joints = self.upright()
        roll = rng.choice([0, 0, 0.5, 1, 1.5]) * np.pi + rng.normal(0, 0.15)
        spine = unit(joints[SHOULDERS].mean(axis=0) - joints[ANKLES].mean(axis=0))
        joints = joints @ Rotation.from_euler("y", -np.arctan2(spine[0], spine[2])).as_matrix().T
        joints = joints @ Rotation.from_euler("zy", [roll, -np.pi / 2]).as_matrix().T
        joints -= joints.mean(axis=0) - (0, 0, 0.12 + 0.06 * abs(np.sin(roll)))
        joints[:, 2] = joints[:, 2].clip(0.06, 0.42)
        return joints

    def _reshaped(self) -> Array:
        """A captured pose on another body: now and then a child's."""
        rng = self._rng
        joints = self.captured()
        joints[0] += rng.normal(0, 0.015, 3)
        for limbs, spread in (_LIMBS[:2], 0.02), (_LIMBS[2:], 0.012):
            wider, longer = rng.normal(0, spread), rng.normal(1, 0.04)
            for side, limb in zip((1, -1), limbs, strict=True):
                root = joints[limb[0]].copy()
                joints[list(limb)] = root + longer * (joints[list(limb)] - root)
                joints[list(limb), 1] += side * wider
        return joints * (rng.uniform(0.62, 0.9) if rng.random() < 0.05 else rng.normal(1.02, 0.05))

    def _pose_arms(self, joints: Array, name: str = "") -> None:
        rng = self._rng
        names = rng.choice(list(_ARM_POSES), 2, p=_ARM_SHARES)
        if name or rng.random() < 0.6:
            names[:] = name or names[0]
        for side, arm, chosen in zip((1, -1), _LIMBS[:2], names, strict=True):
            self._bend(joints, arm, side, _ARM_POSES[chosen], 0.13)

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
