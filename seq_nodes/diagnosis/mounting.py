"""Proposing a skeleton source's unit, axes and tilt.

The proposals come from the same functions as the advice in a node's errors.
A node refuses only what is surely wrong. `doctor` also corrects a moderate tilt.
"""

from collections.abc import Sequence

import numpy as np

from seq_nodes.diagnosis.checkup import Checkup
from seq_nodes.sources.placement import Placement, axes_matrix
from seq_nodes.sources.settings import METRES, SkeletonInput
from seq_nodes.sources.skeletons.proportions import bone_scales, with_nan_for_zeros
from seq_nodes.sources.skeletons.sighting import Sighting
from seq_nodes.sources.skeletons.size_check import human_unit
from seq_nodes.sources.skeletons.up_check import Gait, tilt_deg, upright_settings
from seq_nodes.sources.transforms import mounting_matrix

_HUMAN_SCALE = (0.45, 1.6)
_LYING_DEG = 60
_ABOVE_BEDS_M = 1.2  # someone whose hips are further from z = 0 is not lying on a floor or a bed


def check_unit(checkup: Checkup, sightings: Sequence[Sighting], given: SkeletonInput) -> None:
    """Propose another unit if the bodies have no human size in the given one."""
    scales = bone_scales(np.concatenate([sighting.joints for sighting in sightings]))
    if (scales > 0).any():
        scale = float(np.median(scales[scales > 0]))
        is_human = _HUMAN_SCALE[0] < scale * METRES[given.length_unit] < _HUMAN_SCALE[1]
        if not is_human and human_unit(scale) not in ("", given.length_unit):
            checkup.arguments["length_unit"] = human_unit(scale)
    checkup.facts["units"] = checkup.settings(given).length_unit


@np.errstate(invalid="ignore")
def check_axes(checkup: Checkup, sightings: Sequence[Sighting], given: SkeletonInput) -> None:
    """Propose the axes and the tilt under which people stand upright.

    People who walk are upright. If nobody walks, a body that is far from upright may be lying.
    """
    metres = METRES[checkup.settings(given).length_unit]
    gait = Gait()
    trunks, walking_trunks, hip_heights_m = [], [], []
    for sighting in sightings:
        joints = metres * with_nan_for_zeros(sighting.joints)
        trunks += list(gait.observe(joints, sighting.stamp_ns))
        hip_heights_m += list(joints[:, 7, 2])
        if (steady := gait.up()) is not None and gait.walks(steady):
            walking_trunks.append(steady)
    if not trunks:
        return
    up = np.median(walking_trunks or trunks, axis=0)
    axes = Placement(given).axes_of(sightings[0].frame_id)
    mount = mounting_matrix((0, 0, 0), given.mount_rpy_deg)

    def lean_deg(axes: str) -> float:
        return tilt_deg((mount @ axes_matrix(axes))[:3, :3] @ up)

    proposal = upright_settings(up, axes, given.mount_rpy_deg)
    off_the_floor = abs(np.nanmedian(hip_heights_m)) > _ABOVE_BEDS_M
    if not (walking_trunks or off_the_floor) and lean_deg(axes) > _LYING_DEG:
        words = " ".join(f"{name}:={value}" for name, value in proposal.items())
        checkup.notes.append(
            f"everyone seems to lie still; if they stand, add {words}, or have someone walk past"
        )
        return
    checkup.facts["axes"] = axes = proposal.get("sensor_axes", axes)
    checkup.facts["up axis"] = f"z, with bodies leaning {lean_deg(axes):.0f} degrees"
    checkup.arguments |= proposal
