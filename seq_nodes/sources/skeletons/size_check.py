"""Detecting from the size of bodies that a source's unit or origin is wrong."""

import math

import numpy as np

from seq_nodes.errors import InputError, SetupError
from seq_nodes.health import Health
from seq_nodes.sources.settings import METRES
from seq_nodes.sources.skeletons.proportions import bone_scales
from seq_nodes.streams import NS, Array

_SPAN_M = (0.3, 6.0)  # a skeleton is accepted if its width, depth and height add up to this
_ADULT_RADIUS_M = 0.45  # the median distance of the joints from their middle
_SCALE = (0.15, 2.5)  # the accepted sizes, as multiples of an adult's
_CONFIRMED_SCALE = (0.02, 7.0)  # once the unit is confirmed, an odd size is only noise
_UNIT_TOLERANCE = math.log(1.7)
_MIN_JOINTS = 4
_FAR_M = 500
_CONFIRMING_FRAMES = 3
_JUDGED_FRAMES = 30
_CENTRED_M = 0.01
_FASTEST_M_S = 30.0


def human_unit(scale: float) -> str:
    """Return the `length_unit` in which bodies have a human size, or an empty text if none does.

    `scale` is their size in the source's own numbers, divided by an adult's size in metres.
    """
    errors = {unit: abs(math.log(max(scale, 1e-12) * metres)) for unit, metres in METRES.items()}
    unit = min(errors, key=errors.__getitem__)
    return unit if errors[unit] < _UNIT_TOLERANCE else ""


class SizeCheck:
    """Removes skeletons that are too large or too small. Raises SetupError if all of them are."""

    def __init__(self, unit: str) -> None:
        self.removed = 0
        """The number of skeletons that were removed from frames in which others were kept."""
        self._unit = unit
        self._odd_frames = 0
        self._good_frames = 0
        self._centred_frames = 0

    def bodies(self, joints: Array) -> Array:
        """Return which of the skeletons to keep. `joints` is [person, 13, 3] in metres."""
        by_joint = np.ascontiguousarray(joints.swapaxes(0, 1))
        sides = np.fmax.reduce(by_joint) - np.fmin.reduce(by_joint)
        spans = sides.sum(axis=1).tolist()
        keep = [True] * len(joints)
        findings = []
        for person, span in enumerate(spans):
            if math.isnan(span):
                keep[person] = False
            elif not _SPAN_M[0] < span < _SPAN_M[1] and (odd := self._odd_size(joints[person])):
                keep[person] = False
                findings.append(odd)
        if any(keep):
            self._odd_frames = 0
            self._good_frames += 1
            self.removed += len(findings)
            if self._good_frames <= _JUDGED_FRAMES or self._centred_frames:
                self._check_located(joints)
        elif findings:
            self._odd_frames += 1
            certain = self._odd_frames >= _JUDGED_FRAMES > self._good_frames
            raise (SetupError if certain else InputError)(findings[0])
        return np.array(keep, bool)

    def _odd_size(self, joints: Array) -> str:
        """Return what is wrong with a skeleton's size, or an empty text if it is plausible."""
        seen = joints[~np.isnan(joints[:, 0])].astype(float)
        offsets = np.abs(seen - np.median(seen, axis=0))
        radius = float(np.median(np.linalg.norm(offsets, axis=1)))
        bones = bone_scales(joints[None])
        scale = float(np.nanmedian(bones)) if np.isfinite(bones).any() else radius / _ADULT_RADIUS_M
        confirmed = self._good_frames >= _CONFIRMING_FRAMES
        smallest, largest = _CONFIRMED_SCALE if confirmed else _SCALE
        finding = f"people are about {1.7 * scale:.3g} m tall"
        if scale > largest and offsets[:, 2].max() < radius / 100:
            return f"{finding} and flat, so probably in pixels; publish 3-D joints in metres"
        if scale > largest or (scale < smallest and len(seen) >= _MIN_JOINTS):
            return f"{finding}; {self._unit_advice(scale)}"
        if len(seen) < _MIN_JOINTS and not confirmed and np.abs(seen).max() > _FAR_M:
            return "a few joints lie very far away, as in millimetres or pixels; check length_unit"
        return ""

    def _unit_advice(self, scale: float) -> str:
        if unit := human_unit(scale / METRES[self._unit]):
            return f"set length_unit to {unit}"
        return "no length_unit makes them human, so scale the joints to metres in the source"

    def _check_located(self, joints: Array) -> None:
        """Refuse skeletons with the origin at the hips, such as MediaPipe's world landmarks."""
        centred = np.abs(joints[:, 7] + joints[:, 8]).max() < _CENTRED_M
        self._centred_frames = self._centred_frames + 1 if centred else 0
        if self._centred_frames >= max(10, 0.9 * self._good_frames):
            raise SetupError(
                "every skeleton is centred on its hips, as MediaPipe's world landmarks are, which"
                " locates nobody; publish joints in the sensor's frame"
            )


class SpeedCheck:
    """Detects a wrong unit from the speed of people who are single points, and so have no size."""

    def __init__(self) -> None:
        self._warning = ""
        self._previous: tuple[int, Array] | None = None
        self._speeds: list[float] = []

    def health(self) -> Health:
        """Warn if people move faster than anyone can."""
        return Health.warning(self._warning)

    def check(self, points: Array, stamp_ns: int) -> None:
        """Add a frame of [person, 3] in metres. Only the source's first frames are judged."""
        if len(self._speeds) >= _JUDGED_FRAMES:
            return
        if self._previous and stamp_ns > self._previous[0]:
            before_ns, before = self._previous
            nearest_m = np.linalg.norm(points[:, None, :2] - before[:, :2], axis=2).min()
            self._speeds.append(float(nearest_m) * NS / (stamp_ns - before_ns))
        self._previous = (stamp_ns, points)
        if len(self._speeds) >= _JUDGED_FRAMES // 3:
            speed = float(np.median(self._speeds))
            advice = f"people move at {speed:.0f} m/s; check length_unit and the stamps"
            self._warning = advice if speed > _FASTEST_M_S else ""
