"""Checking a frame before it may change anything."""

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.streams import MAX_PEOPLE, NS, Array, Skeletons
from seq_nodes.tracker.geometry import rough_centre
from seq_nodes.tracker.settings import TrackerSettings

MAX_COORDINATE_M = 100_000.0
"""Further out, float32 cannot hold a centimetre."""
REWIND_S = 0.5
"""A stamp further back than this starts a new stream; a nearer one is a late frame."""


class StampError(InputError):
    """A frame is late or repeated. The stream itself is sound."""


def usable(skeletons: Skeletons, settings: TrackerSettings) -> tuple[Array, Array, Array | None]:
    """Joints [3, 13, skeleton], centres and source ids of the skeletons with enough joints."""
    joints, ids = skeletons.joints, skeletons.ids
    if joints.shape[1:] != (13, 3) or (ids is not None and ids.shape != joints.shape[:1]):
        raise InputError(f"skeletons must be [person, 13, 3] with an id each, not {joints.shape}")
    seen = (np.abs(joints.T) < 1e9).all(axis=0)
    enough = seen.sum(axis=0) >= settings.min_joints
    joints = np.where(seen, joints.T, np.float32("nan")).compress(enough, axis=2)
    if joints.shape[2] > MAX_PEOPLE:
        raise InputError(f"a frame has {joints.shape[2]} people; send {MAX_PEOPLE} at most")
    joints = joints.astype(np.float32, order="C", copy=False)
    centres = rough_centre(joints)
    if (np.abs(centres) > MAX_COORDINATE_M).any():
        raise InputError(
            f"a skeleton is over {MAX_COORDINATE_M / 1000:g} km from the origin, too far for "
            "32-bit coordinates; track in a nearer frame, such as map or odom"
        )
    return joints, centres, ids[enough] if ids is not None and settings.use_source_ids else None


def seconds_between(last_ns: int, stamp_ns: int) -> float:
    """Negative where time has started again, as when a bag loops."""
    period_s = (stamp_ns - last_ns) / NS
    if -REWIND_S <= period_s <= 0:
        raise StampError(
            "a skeleton frame is stamped no later than the one before; "
            "send everyone in one message, stamped with the time of measurement"
        )
    return period_s
