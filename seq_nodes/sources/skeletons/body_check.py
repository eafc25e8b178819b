"""Telling from bodies themselves that a source's unit or up axis is not what the settings say."""

import math
from collections import deque
from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.recordings.drops import SetupError
from seq_nodes.streams import Array

_SPAN_M = (0.05, 10.0)  # a skeleton whose sides add up to this needs no closer look
_RADIUS_M = (0.01, 3.0)  # median distance of the joints from their middle; about 0.4 in an adult
_MIN_JOINTS = 4
_EVERY_AXIS = np.ones((3, 3), np.float32)
_SUSPECT_FRAMES, _CERTAIN_FRAMES = 5, 60
_UPRIGHT_SKIP, _MIN_POSES, _MAX_POSES = 8, 8, 150
_ALIGNED = math.cos(math.radians(40))
_AXES_ADVICE = {
    "-y": "set sensor_axes to optical",
    "+y": "set sensor_axes to y_up",
    "+x": "set mount_rpy_deg to [0, -90, 0]",
    "-x": "set mount_rpy_deg to [0, 90, 0]",
    "-z": "set mount_rpy_deg to [180, 0, 0]",
}


class BodyCheck:
    """Removes what cannot be a body, and raises once the evidence points at a setting."""

    def __init__(self) -> None:
        self.suspicion = ""
        """Why the latest skeletons were all removed, if they were."""
        self._odd_frames = 0
        self._seen_body = False
        self._skip = 0
        self._heads: deque[str] = deque(maxlen=_MAX_POSES)
        self._places: deque[list[float]] = deque(maxlen=_MAX_POSES)
        self._wrong_up = ""

    def bodies(self, joints: Array) -> Array | None:
        """Which of [person, 13, 3] metres to keep; None for all. Broken joints become NaN."""
        if np.count_nonzero(joints) < joints.size:  # many sources say "missing" with zeros
            joints[~joints.any(axis=2)] = np.nan
        joints += (joints - joints) @ _EVERY_AXIS  # NaN throughout, where one axis is not finite
        by_axis = joints.transpose(1, 0, 2).copy()
        sides = (np.fmax.reduce(by_axis) - np.fmin.reduce(by_axis)).tolist()
        low, high = _SPAN_M
        usual = all(low < x + y + z < high for x, y, z in sides)
        keep = None if usual else self._plausible(joints, sides)
        if len(joints) and (keep is None or keep.any()):
            self.suspicion, self._odd_frames, self._seen_body = "", 0, True
        return keep

    def _plausible(self, joints: Array, sides: list[list[float]]) -> Array:
        keep: Any = ~np.isnan(joints[..., 0]).all(axis=1)
        finding = ""
        for person, (x, y, z) in enumerate(sides):
            if keep[person] and not _SPAN_M[0] < x + y + z < _SPAN_M[1]:
                odd = _odd_size(joints[person])
                keep[person], finding = not odd, odd or finding
        if finding and not keep.any():
            self.suspicion = finding
            self._odd_frames += 1
            if self._odd_frames >= _CERTAIN_FRAMES and not self._seen_body:
                raise SetupError(finding)
            if self._odd_frames >= _SUSPECT_FRAMES:
                raise InputError(finding)
        return keep

    def check_up(self, joints: Array) -> None:
        """Raise if bodies in the output frame keep pointing one wrong way, and are not lying."""
        self._skip -= 1
        if self._skip > 0 or not len(joints):
            return
        head = self._note_pose(joints)
        if head == "+z":
            self._skip = _UPRIGHT_SKIP
        if head and head != self._wrong_up:
            agreeing = self._heads.count(head)
            settled = agreeing >= max(_MIN_POSES, 0.8 * len(self._heads))
            if head != "+z" and settled and self._cannot_be_lying(head):
                self._wrong_up = head
            elif self._heads.count(self._wrong_up) < len(self._heads) / 2:
                self._wrong_up = ""
        if self._wrong_up:
            raise SetupError(
                f"people's heads point along {self._wrong_up}, but z must be up;"
                f" {_AXES_ADVICE[self._wrong_up]}, or undo an axis setting that does not apply"
            )

    def _note_pose(self, joints: Array) -> str:
        """Record which way the heads point: `+z` if anyone is upright; nothing if unclear."""
        trunks = joints[:, 1] + joints[:, 2] - joints[:, 7] - joints[:, 8]
        heads = [_direction(trunk) for trunk in trunks.tolist()]
        head = "+z" if heads.count("+z") * 4 >= len(heads) else max(heads, key=heads.count)
        if head:
            body = joints[heads.index(head)]
            stride = float(np.linalg.norm(body[11] - body[12]))
            self._heads.append(head)
            self._places.append([*(body[7] / 2 + body[8] / 2).tolist(), stride, len(heads)])
        return head

    def _cannot_be_lying(self, head: str) -> bool:
        """People lie low, at one height, and do not stride; nobody stays upside down."""
        places = np.array([p for p, h in zip(self._places, self._heads, strict=True) if h == head])
        if head == "-z":
            return len(places) >= _MAX_POSES // 3
        ordered = np.sort(np.nan_to_num(places), axis=0)
        low, high = ordered[len(places) // 8], ordered[-1 - len(places) // 8]
        x, y, z, stride, _ = high - low
        walks = high[4] == 1 and (y if "x" in head else x) > 1.0 and stride > 0.2
        return bool((head == "-y" and low[2] > 1.5) or z > 1.0 or walks)


def _direction(vector: list[float]) -> str:
    length = math.hypot(*vector)
    for value, axis in zip(vector, "xyz", strict=True):
        if abs(value) > _ALIGNED * length:
            return "+-"[value < 0] + axis
    return ""


def _odd_size(joints: Array) -> str:
    """What a skeleton's size says about the source, or nothing if it could be a person's."""
    seen = joints[~np.isnan(joints[:, 0])].astype(float)
    offsets = np.abs(seen - np.median(seen, axis=0))
    radius = float(np.median(np.linalg.norm(offsets, axis=1)))
    if radius > _RADIUS_M[1]:
        finding = f"people are about {4 * radius:.0f} m tall"
        if offsets[:, 2].max() < radius / 20:
            return (
                f"{finding} and flat, so they are probably in pixels; publish 3-D joints in metres"
            )
        word, unit = ("millimetres", "mm") if radius > 120 else ("centimetres", "cm")
        return f"{finding}, so they are probably in {word}; set length_unit to {unit}"
    if radius < _RADIUS_M[0] and len(seen) >= _MIN_JOINTS:
        return f"people are about {4000 * radius:.0f} mm tall; set length_unit to the source's unit"
    if len(seen) < _MIN_JOINTS and np.abs(seen).max() > 500:
        return "a few joints lie very far away, as in millimetres or pixels; check length_unit"
    return ""
