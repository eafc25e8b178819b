"""Validating a frame, and converting it to detections, before it changes any track."""

from typing import NamedTuple

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.streams import MAX_PEOPLE, Array, Positions, Skeletons
from seq_nodes.tracker.geometry import CENTRE_HEIGHT_M, REST, rigid_bodies, rough_centre

MAX_COORDINATE_M = 100_000.0
"""Beyond this, float32 cannot resolve a centimetre."""
_MISSING_BEYOND = 1e9
_NAN = np.float32("nan")
_MAX_RADIUS_M = 10.0
"""A body's radius is the median distance of its joints from its centre: 0.4 m for an adult."""
_LEAST_RADIUS_MM = 120
_FULL_HIT_CONFIDENCE = 0.5
_LEAST_HIT = 0.25


class Detections(NamedTuple):
    """The usable detections of one frame. They are the last axis of each array."""

    joints: Array
    """[3, 13] float32, NaN where missing. A point is given a rigid body."""
    centres: Array
    """[3]."""
    source_ids: Array
    """Negative where the source gives none."""
    confidence: Array
    """The source's confidence in the point, or in the best joint. It is 1 if none is given."""
    joint_confidence: Array
    """[13] the same for each joint. It is 0 for a missing joint, and for all joints of a point."""
    are_points: bool

    @property
    def hits(self) -> Array | float:
        """How much each detection counts towards confirming a track, from _LEAST_HIT to 1."""
        if not self.are_points:
            return 1.0
        return np.clip(self.confidence / _FULL_HIT_CONFIDENCE, _LEAST_HIT, 1)

    def shifted(self, offset: Array) -> "Detections":
        """Return these detections moved by `offset` [3]."""
        joints = self.joints + offset[:, None, None]
        return self._replace(joints=joints, centres=self.centres + offset[:, None])


def usable(seen: Skeletons | Positions, min_joints: int) -> Detections:
    """Return the people who can be tracked, or raise InputError."""
    found = _from_points(seen) if isinstance(seen, Positions) else _from_skeletons(seen, min_joints)
    if np.count_nonzero(np.abs(found.centres) > MAX_COORDINATE_M):
        raise InputError(
            f"a person is over {MAX_COORDINATE_M / 1000:g} km from the origin, too far for "
            "32-bit coordinates; track in metres in a nearer frame, such as map or odom"
        )
    return found


def _from_skeletons(seen: Skeletons, min_joints: int) -> Detections:
    if (shape := np.shape(seen.joints))[1:] != (13, 3):
        raise InputError(f"skeletons must be [person, 13, 3], not {list(shape)}")
    joints = np.asarray(seen.joints).T.copy()
    valid = np.abs(joints) < _MISSING_BEYOND
    present = valid[0] & valid[1] & valid[2]
    kept = _kept(present.sum(axis=0) >= min_joints)
    joints = np.where(present, joints, _NAN).take(kept, axis=2).astype(np.float32, copy=False)
    centres = rough_centre(joints)
    _check_size(joints - centres[:, None])
    confidence = (_confidence(seen, shape[:2]).T * present).take(kept, axis=1)
    best = confidence.max(axis=0)
    ids = _ids(seen, shape[0])[kept]
    return Detections(joints, centres, ids, best, confidence, are_points=False)


def _from_points(seen: Positions) -> Detections:
    points = np.asarray(seen.points)
    if points.shape[1:] != (3,):
        raise InputError(f"positions must be [person, 3], not {list(points.shape)}")
    present = np.abs(points.T) < _MISSING_BEYOND
    kept = _kept(present[0] & present[1])
    centres = np.where(present, points.T, 0).take(kept, axis=1).astype(np.float32)
    centres[2, centres[2] == 0] = CENTRE_HEIGHT_M  # planar detectors leave the height at zero
    confidence = _confidence(seen, (len(points),))[kept]
    joints = rigid_bodies(centres)
    unrated = np.zeros(joints.shape[1:])
    ids = _ids(seen, len(points))[kept]
    return Detections(joints, centres, ids, confidence, unrated, are_points=True)


def _ids(seen: Skeletons | Positions, people: int) -> Array:
    return np.full(people, -1) if seen.ids is None else _each(seen.ids, (people,), "an id")


def _confidence(seen: Skeletons | Positions, shape: tuple[int, ...]) -> Array:
    """Return the confidence of each joint or point. One that is not given, or is NaN, is 1."""
    if seen.confidence is None:
        return np.ones(shape)
    return np.fmax(np.fmin(_each(seen.confidence, shape, "a confidence"), 1), 0)


def _each(values: Array, shape: tuple[int, ...], name: str) -> Array:
    if np.shape(values) != shape:
        raise InputError(
            f"{shape[0]} people need {name} each, as {list(shape)}, not {list(np.shape(values))}"
        )
    return np.asarray(values)


def _kept(is_usable: Array) -> Array:
    """Return the indices of the usable people, unless there are too many."""
    (kept,) = is_usable.nonzero()
    if len(kept) > MAX_PEOPLE:
        raise InputError(f"a frame has {len(kept)} people; send {MAX_PEOPLE} at most")
    return kept


def _check_size(offsets: Array) -> None:
    """Refuse a frame in which every body is far too large. That means that the unit is wrong."""
    if not np.count_nonzero(offsets > _MAX_RADIUS_M):
        return
    radius = np.nanmedian(np.linalg.norm(offsets - REST, axis=0), axis=0).min()
    if radius > _MAX_RADIUS_M:
        unit, factor = ("millimetres", 1000) if radius > _LEAST_RADIUS_MM else ("centimetres", 100)
        raise InputError(
            f"people are about {4 * radius:.0f} m tall, so the joints are probably in {unit}; "
            f"give metres, by dividing them by {factor}"
        )
