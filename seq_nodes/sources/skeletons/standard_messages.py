"""Reading people from standard messages, which do not state the joint layout."""

from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.sources.point_cloud import read_cloud, xyz_of
from seq_nodes.sources.skeletons.joint_layouts import NATIVE, POINTS
from seq_nodes.sources.skeletons.layout_choice import LayoutChoice
from seq_nodes.sources.skeletons.sighting import (
    MAX_JOINTS,
    Sighting,
    by_person,
    check_count,
    picked,
)
from seq_nodes.streams import Array


def from_cloud(message: Any, layouts: LayoutChoice) -> Sighting:
    cloud = read_cloud(message)
    names = cloud.dtype.names or ()
    if not len(cloud) and "detection_id" not in names:
        return _from_blocks(np.empty((0, 3)), layouts)
    if len(cloud) > MAX_JOINTS:
        raise InputError(
            f"a cloud has {len(cloud)} joints, over the limit of {MAX_JOINTS};"
            " if it is a raw scan, give it as lidar_topic"
        )
    rows = xyz_of(cloud)
    if "confidence" in names:
        rows = np.column_stack([rows, cloud["confidence"]])
    if "detection_id" in names:
        return picked(rows[:, None], POINTS, _whole_numbers(cloud, "detection_id"))
    people = _whole_numbers(cloud, "person_id") if "person_id" in names else None
    if "joint_id" in names:
        return _from_numbered(rows, people, _whole_numbers(cloud, "joint_id"), layouts)
    if people is None:
        return _from_blocks(rows, layouts)

    first_size = int((people != people[0]).argmax())
    if first_size and people[0] >= 0 and len(rows) % first_size == 0:
        layout = layouts.for_skeletons(rows.reshape(-1, first_size, rows.shape[1]))
    else:
        layout = layouts.for_blocks(rows)
    ids = people.reshape(-1, layout.size)
    if (ids != ids[:, :1]).any():
        raise InputError("people in a cloud have different numbers of joints; add a joint_id field")
    return picked(rows.reshape(len(ids), layout.size, -1), layout, ids[:, 0])


def from_poses(message: Any, layouts: LayoutChoice) -> Sighting:
    check_count(len(message.poses), MAX_JOINTS, "joints")
    return _from_blocks(points_of([pose.position for pose in message.poses]), layouts, True)


def from_array(message: Any, layouts: LayoutChoice) -> Sighting:
    check_count(len(message.data) // 4, MAX_JOINTS, "joints")
    values = np.asarray(message.data, np.float32)[message.layout.data_offset :]
    shape = [dimension.size for dimension in message.layout.dim]
    shaped = len(values) > 0 and len(shape) > 1 and shape[-1] <= 4
    width = shape[-1] if shaped else 3
    if width < 3:
        raise InputError("joints have no z, so they are probably pixels; publish x, y, z in metres")
    if len(values) % width or (shaped and np.prod(shape, dtype=float) != len(values)):
        raise InputError(f"{len(values)} numbers do not fill the array's joints; it is cut off")
    if shaped and len(shape) > 2:
        people = values.reshape(-1, shape[-2], width)
        return picked(people, layouts.for_skeletons(people))
    return _from_blocks(values.reshape(-1, width), layouts)


def points_of(positions: list[Any]) -> Array:
    """Return geometry_msgs Points as [point, 3]."""
    return np.array([(p.x, p.y, p.z) for p in positions], np.float32).reshape(-1, 3)


def _from_blocks(rows: Array, layouts: LayoutChoice, may_be_people: bool = False) -> Sighting:
    layout = layouts.for_blocks(rows, may_be_people)
    return picked(rows.reshape(-1, layout.size, rows.shape[1]), layout)


def _from_numbered(
    rows: Array, people: Array | None, joints: Array, layouts: LayoutChoice
) -> Sighting:
    if not layouts.is_named and _in_native_order(people, joints):
        ids = None if people is None else people[:: NATIVE.size]
        return picked(rows.reshape(-1, NATIVE.size, rows.shape[1]), NATIVE, ids)
    # Without an id, a new person begins where the numbering starts again.
    slots = np.cumsum(np.diff(joints, prepend=joints[0]) <= 0)
    if people is not None:
        slots = np.where(people < 0, slots - len(joints) - 1, people)
    elif len(np.unique(joints)) == len(joints):
        slots = np.zeros_like(joints)
    every, ids = by_person(rows, slots, joints)
    highest = int(joints.max())
    complete = len(joints) == len(ids) * (highest + 1)
    layout = layouts.for_numbered(every, highest, complete)
    return picked(every, layout, None if people is None else np.maximum(ids, -1))


def _in_native_order(people: Array | None, joints: Array) -> bool:
    """Whether the rows are whole skeletons of ours, one after the other, and need no sorting."""
    if joints.tolist() != list(NATIVE.picks) * (len(joints) // NATIVE.size):
        return False
    return people is None or np.array_equal(people, people[:: NATIVE.size].repeat(NATIVE.size))


def _whole_numbers(cloud: Array, name: str) -> Array:
    column = cloud[name]
    whole = column.astype(np.int64)
    if column.dtype.kind == "f" and (whole != column).any():
        raise InputError(f"a cloud's {name} is not a whole number; correct the publisher")
    return whole
