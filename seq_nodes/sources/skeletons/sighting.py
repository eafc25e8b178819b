"""People as one message or one frame of a file gives them, in the source's own frame and unit."""

from typing import NamedTuple

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.sources.skeletons.joint_layouts import MAX_SIZE, Layout
from seq_nodes.streams import MAX_PEOPLE, Array

MAX_JOINTS = MAX_PEOPLE * MAX_SIZE


class Sighting(NamedTuple):
    """The people in one message, or in one frame of a file."""

    joints: Array
    """A new float32 [person, 13, 3], or [person, 1, 3] for one point a person."""
    ids: Array | None = None
    stamp_ns: int = 0
    frame_id: str = ""
    confidence: Array | None = None
    """[person, 13] or [person, 1]."""

    @property
    def is_positions(self) -> bool:
        return bool(self.joints.shape[1] == 1)


def picked(people: Array, layout: Layout, ids: Array | None = None) -> Sighting:
    """Select our joints from [person, joint, axis]. A fourth coordinate is the confidence."""
    ours = people.take(layout.picks, axis=1)
    confidence = ours[..., 3].astype(np.float32) if people.shape[2] > 3 else None
    return Sighting(ours[..., :3].astype(np.float32), ids, confidence=confidence)


def by_person(rows: Array, people: Array, joints: Array) -> tuple[Array, Array]:
    """Sort [row, axis] by person and joint number. Return [person, MAX_SIZE, axis] and the ids."""
    ids, slots = np.unique(people, return_inverse=True)
    check_count(len(ids), MAX_PEOPLE, "people")
    if len(joints) and not 0 <= joints.min() <= joints.max() < MAX_SIZE:
        raise InputError(
            f"joints are numbered from {joints.min()} to {joints.max()}, which fits no"
            " joint_layout; number them from 0, in one of the known layouts"
        )
    places = slots * MAX_SIZE + joints
    if len(places) and np.bincount(places).max() > 1:
        raise InputError("one person has the same joint twice; give each person their own id")
    every = np.full((len(ids) * MAX_SIZE, rows.shape[1]), np.nan, np.float32)
    every[places] = rows
    return every.reshape(len(ids), MAX_SIZE, rows.shape[1]), ids


def check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"a message has {count} {what}, over the limit of {limit}; check the topic"
        )
