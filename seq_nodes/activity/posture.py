"""Posture, heading and sudden drops of one person, from their measured skeletons.

No source says reliably where the floor is, so heights are taken over the person's own knees or
ankles, whichever are lower. They are in trunk lengths, so that they hold for children too.
"""

import cmath
import math
from collections import deque
from enum import IntEnum
from statistics import median
from typing import NamedTuple

import numpy as np

from seq_nodes.streams import Array

LYING_HEIGHT = 0.7
"""In trunk lengths, the top of the trunk is at 0.3 when lying, at 1 when crawling or sitting on
the floor, at 1.7 on a chair, and at 2.5 when standing."""
RISEN_HEIGHT = 1.4
_STANDING_HIP_HEIGHT = 1.5
_STEEP = math.sin(math.radians(45))
"""A trunk or a thigh with a greater slope is nearer to vertical than to horizontal."""

FALL_DROP_M = 0.35
FALL_SPEED_M_S = 0.4
"""A fall lowers the chest by FALL_DROP_M more than a controlled descent at this speed:
0.55 m in half a second, as from a bed, or 1.15 m in two seconds, as in a slow collapse."""
FALL_WINDOW_S = 2.5
STEADY_S = 0.5
"""How long someone must lie after a drop, or stay risen. A dive and roll is over sooner."""
_STILL_M, _STILL_FLAT_M = 0.2, 0.6
"""Someone whose hips move further than this from where they landed is rolling or crawling.

The limit is wider for a flat body, because a sparse Lidar cannot tell exactly where its hips are.
Someone who is not flat may be about to crawl, and must stay still for twice as long.
"""
_FLAT_HEIGHT = 0.45

_MEDIAN_S = 0.5
_MIN_SAMPLES = 3
_MIN_STEP_S, _MAX_STEP_S = 0.045, 0.2
"""The least time between two samples, and the most that one sample adds to the time of rest."""
_HEADING_S = 0.3
_WALKING_M_S = 0.5

_HEAD_AND_TRUNK = [(0, 1), (0, 2), (1, 2), (1, 7), (2, 8), (7, 8)]
_LIMBS = [(1, 3), (3, 5), (2, 4), (4, 6), (7, 9), (9, 11), (8, 10), (10, 12)]
BONES = np.array(_HEAD_AND_TRUNK + _LIMBS)
"""[bone, 2] The joints between which a picture of a skeleton has lines."""
_PARTS = ((0, 1, 2), (7, 8), (9, 10), (11, 12), (1, 7), (2, 8))
_IN_PART = np.array([np.isin(np.arange(13), part) for part in _PARTS], np.float32)


class Posture(IntEnum):
    UNKNOWN = 0
    UPRIGHT = 1
    SITTING = 2
    LYING = 3


class _Sample(NamedTuple):
    time_s: float
    hips_x: float
    hips_y: float
    hips_z: float
    chest_z: float
    legs_z: float
    trunk_m: float
    trunk_slope: float
    thigh_slope: float


def body_parts(joints: Array) -> list[list[list[float]]]:
    """Return x, y, z of each person's chest, hips, knees, ankles, left side and right side.

    `joints` is [person, 13, 3]. A part is the mean of its joints, or NaN if all are missing.
    """
    seen = np.isfinite(joints).all(axis=2, keepdims=True)
    with np.errstate(invalid="ignore"):
        return ((_IN_PART @ np.where(seen, joints, 0)) / (_IN_PART @ seen)).tolist()


class Body:
    """Filters one person's measurements. The results do not change while the person is hidden."""

    def __init__(self) -> None:
        self.posture = Posture.UNKNOWN
        self.risen = False
        """Whether the person is on their feet or on a seat."""
        self._landed_at: complex | None = None
        """Where the hips came to lie after a sudden drop."""
        self._still_s = 0.0
        self._dropped_s = -math.inf
        self._facing = 0j
        self._samples: deque[_Sample] = deque()
        self._heights: deque[tuple[float, float, float]] = deque()
        """The medians of time, chest_z and legs_z in the last FALL_WINDOW_S."""

    @property
    def heading(self) -> float:
        """Radians from the x axis; NaN until it has been measured."""
        return cmath.phase(self._facing) if self._facing else math.nan

    def update(
        self, now_s: float, step_s: float, parts: list[list[float]], velocity: complex
    ) -> None:
        """Take one person's row of `body_parts`, `step_s` after the last."""
        chest, hips, knees, ankles, left, right = parts
        if self.posture == Posture.LYING:
            facing = complex(chest[0] - hips[0], chest[1] - hips[1])
        else:
            facing = _facing(complex(left[0] - right[0], left[1] - right[1]), velocity)
        if abs(facing) > 0:
            gain = -math.expm1(-step_s / _HEADING_S) if self._facing else 1.0
            self._facing += gain * (facing / abs(facing) - self._facing)

        trunk_m = math.dist(chest, hips)
        if trunk_m > 0 and not (self._samples and now_s - self._samples[-1].time_s < _MIN_STEP_S):
            slope = abs(chest[2] - hips[2]) / trunk_m
            legs_z = min((z for z in (knees[2], ankles[2]) if not math.isnan(z)), default=math.nan)
            # Hidden legs are assumed to be under an upright trunk, or else where they last were.
            if math.isnan(legs_z) and self._samples and slope < _STEEP:
                legs_z = self._samples[-1].legs_z
            elif math.isnan(legs_z):
                legs_z = hips[2] - _STANDING_HIP_HEIGHT * trunk_m
            thigh_slope = (hips[2] - knees[2]) / (math.dist(hips, knees) + 1e-6)
            x, y, z = hips
            self._add(_Sample(now_s, x, y, z, chest[2], legs_z, trunk_m, slope, thigh_slope))

    def has_fallen(self, now_s: float) -> bool:
        """Tell whether the person has dropped suddenly, and then lain still or vanished."""
        landed = self._landed_at is not None
        if not self._heights or now_s - self._samples[-1].time_s < 2 * STEADY_S:
            return landed and self._still_s > STEADY_S
        # The medians lag, so only the last sample shows that someone vanished while falling.
        # One sample is weak evidence, and must show twice the drop.
        last = self._samples[-1]
        low = last.chest_z - last.legs_z < LYING_HEIGHT * last.trunk_m
        # A camera's skeleton may sink through the floor as its person becomes hidden.
        low &= last.legs_z > median(z for *_, z in self._heights) - FALL_DROP_M
        recent = (z for time_s, z, _ in self._heights if last.time_s - time_s < 2 * STEADY_S)
        return landed or (low and any(z - last.chest_z > 2 * FALL_DROP_M for z in recent))

    def forget_drop(self) -> None:
        self._landed_at, self._dropped_s = None, -math.inf

    def forget_heights(self) -> None:
        """Call after a break in the data, so that a change during it is not taken for a drop."""
        self.forget_drop()
        self._samples.clear()
        self._heights.clear()

    def _add(self, sample: _Sample) -> None:
        samples, now_s = self._samples, sample.time_s
        samples.append(sample)
        while len(samples) > _MIN_SAMPLES and now_s - samples[0].time_s > _MEDIAN_S:
            samples.popleft()
        if len(samples) < _MIN_SAMPLES:
            return
        *columns, thighs = zip(*samples, strict=True)
        time_s, x, y, hips_z, chest_z, legs_z, trunk_m, trunk_slope = map(median, columns)
        thigh_slopes = [slope for slope in thighs if not math.isnan(slope)]
        height = (max(chest_z, hips_z) - legs_z) / trunk_m
        self.risen = height > RISEN_HEIGHT
        if height < LYING_HEIGHT and trunk_slope < _STEEP:
            self.posture = Posture.LYING
        elif not thigh_slopes:
            self.posture = Posture.UNKNOWN
        elif self.risen and median(thigh_slopes) > _STEEP:
            self.posture = Posture.UPRIGHT
        else:
            self.posture = Posture.SITTING

        self._heights.append((time_s, chest_z, legs_z))
        while time_s - self._heights[0][0] > FALL_WINDOW_S:
            self._heights.popleft()
        if self.posture != Posture.LYING:
            self._landed_at = None
            return
        # Wrong joints can put the chest under the floor, so the legs' height limits the drop.
        drops_m = (
            z - max(chest_z, min(legs_z, earlier_legs_z)) - FALL_SPEED_M_S * (time_s - t)
            for t, z, earlier_legs_z in self._heights
        )
        if max(drops_m) > FALL_DROP_M:
            self._dropped_s = now_s
        still_m, weight = (_STILL_FLAT_M, 1.0) if height < _FLAT_HEIGHT else (_STILL_M, 0.5)
        if self._landed_at is not None and abs(complex(x, y) - self._landed_at) < still_m:
            self._still_s += weight * min(now_s - samples[-2].time_s, _MAX_STEP_S)
        else:
            self._landed_at = complex(x, y) if now_s - self._dropped_s < FALL_WINDOW_S else None
            self._still_s = 0.0


def _facing(leftwards: complex, velocity: complex) -> complex:
    """Return the direction of the chest. Sensors mix up left and right, so walking decides that."""
    facing = -1j * leftwards
    if abs(velocity) < _WALKING_M_S:
        return facing
    if not abs(facing) > 0:
        return velocity
    forward_m_s = (velocity * facing.conjugate()).real / abs(facing)
    return -facing if forward_m_s < -_WALKING_M_S else facing
