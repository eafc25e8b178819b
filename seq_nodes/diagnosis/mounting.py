"""Telling a skeleton source's unit, axes and tilt from the bodies that it reports."""

import math
from collections.abc import Sequence

import numpy as np

from seq_nodes.diagnosis.checkup import Checkup
from seq_nodes.sources.placement import axes_by_name, axes_matrix
from seq_nodes.sources.settings import METRES, SkeletonInput
from seq_nodes.sources.skeletons.proportions import bone_scales
from seq_nodes.sources.skeletons.sighting import Sighting
from seq_nodes.sources.transforms import mounting_matrix
from seq_nodes.streams import NS, Array

_HUMAN_SCALE = (0.45, 1.6)
_LEVEL_DEG = 15  # people lean by less, on the whole
_LYING_DEG = 60
_ABOVE_BEDS_M = 1.2
_STEP_NS = NS // 2
_STEP_M = (0.15, 1.5)
_MIN_STEPS = 5


def check_unit(checkup: Checkup, sightings: Sequence[Sighting], given: SkeletonInput) -> str:
    """Return the unit in which the bodies have a human size, and propose it if need be."""
    scales = bone_scales(np.concatenate([sighting.joints for sighting in sightings]))
    scales = scales[scales > 0]
    unit = given.length_unit
    if len(scales):
        scale = float(np.median(scales))
        best = min(METRES, key=lambda name: abs(math.log(scale * METRES[name])))
        if _is_human(scale * METRES[best]) and not _is_human(scale * METRES[unit]):
            unit = checkup.arguments["length_unit"] = best
    checkup.facts["units"] = unit
    return unit


def _is_human(scale: float) -> bool:
    return _HUMAN_SCALE[0] < scale < _HUMAN_SCALE[1]


def check_axes(
    checkup: Checkup, sightings: Sequence[Sighting], given: SkeletonInput, unit: str
) -> None:
    """Propose the axes and the tilt under which people stand upright.

    Those who walk are upright. If nobody does, a body that is far from upright may be lying.
    """
    hips, trunks, walking = _poses(sightings, METRES[unit])
    if not len(trunks):
        return
    walked = walking.sum() >= _MIN_STEPS
    up = np.median(trunks[walking] if walked else trunks, axis=0)
    mount = mounting_matrix((0, 0, 0), given.mount_rpy_deg)[:3, :3]
    frame_id = sightings[0].frame_id
    present = axes_by_name(frame_id) if given.sensor_axes == "auto" else given.sensor_axes
    ups = {
        axes: mount @ axes_matrix(axes)[:3, :3] @ up
        for axes in (present, "z_up", "optical", "y_up")
    }
    axes = min(ups, key=lambda axes: _tilt_deg(ups[axes]))
    if _tilt_deg(ups[axes]) > _tilt_deg(ups[present]) - _LEVEL_DEG:
        axes = present

    proposal = {} if axes == present else {"sensor_axes": axes}
    if _tilt_deg(ups[axes]) > _LEVEL_DEG:
        proposal["mount_rpy_deg"] = _levelling(mount.T @ ups[axes], given.mount_rpy_deg[2])
    off_the_floor = abs(np.median(hips[:, 2])) > _ABOVE_BEDS_M
    if not (walked or off_the_floor) and _tilt_deg(ups[present]) > _LYING_DEG:
        words = " ".join(f"{name}:={value}" for name, value in proposal.items())
        checkup.notes.append(
            f"everyone seems to lie still; if they stand, add {words}, or have someone walk past"
        )
        return
    checkup.facts["axes"] = axes
    checkup.facts["up axis"] = f"z, with bodies leaning {_tilt_deg(ups[axes]):.0f} degrees"
    checkup.arguments |= proposal


def _poses(sightings: Sequence[Sighting], metres: float) -> tuple[Array, Array, Array]:
    """Return each body's hips, the direction from there to its shoulders, and whether it walks."""
    joints = [np.where(s.joints.any(axis=2, keepdims=True), s.joints, np.nan) for s in sightings]
    hips = [metres * (bodies[:, 7] + bodies[:, 8]) / 2 for bodies in joints]
    shoulders = [metres * (bodies[:, 1] + bodies[:, 2]) / 2 for bodies in joints]
    stamps = np.array([sighting.stamp_ns for sighting in sightings])
    later = np.searchsorted(stamps, stamps + _STEP_NS).clip(max=len(stamps) - 1)
    moved = [nearest_distances(now, hips[then]) for now, then in zip(hips, later, strict=True)]

    steps_m = np.concatenate(moved)
    trunks = np.concatenate(shoulders) - np.concatenate(hips)
    lengths = np.linalg.norm(trunks, axis=1)
    whole = lengths > 0
    walking = (steps_m > _STEP_M[0]) & (steps_m < _STEP_M[1])
    return np.concatenate(hips)[whole], trunks[whole] / lengths[whole, None], walking[whole]


def nearest_distances(points: Array, others: Array) -> Array:
    """Return each point's distance from the nearest of `others`; infinity where there is none."""
    distances = np.linalg.norm(points[:, None] - others, axis=2)
    return np.fmin.reduce(distances, axis=1, initial=np.inf)


def _tilt_deg(up: Array) -> float:
    return math.degrees(math.atan2(math.hypot(up[0], up[1]), up[2]))


def _levelling(up: Array, yaw_deg: float) -> str:
    """Return the `mount_rpy_deg` that turns a direction to +z."""
    x, y, z = up
    roll_deg = math.degrees(math.atan2(y, z))
    pitch_deg = math.degrees(math.atan2(-x, math.hypot(y, z)))
    return f"{round(roll_deg)},{round(pitch_deg)},{yaw_deg:g}"
