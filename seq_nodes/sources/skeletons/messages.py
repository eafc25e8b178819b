"""Each kind of skeleton message, reduced to our 13 joints in the source's own frame and unit."""

from collections import Counter
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.sources.point_cloud import read_cloud, stamp_of
from seq_nodes.sources.skeletons.joint_layouts import LAYOUTS, NATIVE, Layout, LayoutChoice
from seq_nodes.streams import MAX_PEOPLE, Array

MAX_JOINTS = MAX_PEOPLE * max(layout.size for layout in LAYOUTS.values())
_ZED_FORMATS = {0: "zed18", 1: "zed34", 2: "zed38"}
_ZED_UNMEASURED = (2, 3)  # searching and terminated: the pose is the SDK's guess
_MARKER_ADD, _MARKER_SPHERE = 0, 2


class Sighting(NamedTuple):
    """What one message holds. `joints` is a new float32 [person, 13, 3]."""

    joints: Array
    ids: Array | None = None
    stamp_ns: int = 0
    frame_id: str = ""


def sighting_of(message: Any, layouts: LayoutChoice, min_confidence: float) -> Sighting:
    """Choose the reader by the fields present, since packages get renamed and forked."""
    if hasattr(message, "point_step"):
        joints, ids = _cloud(read_cloud(message), layouts, min_confidence)
    elif hasattr(message, "poses"):
        joints, ids = _poses(message.poses, layouts), None
    elif hasattr(message, "objects"):
        joints, ids = _zed(message.objects)
    elif hasattr(message, "detections"):
        return _yolo(message, min_confidence)
    elif hasattr(message, "markers"):
        return _azure(message.markers)
    elif hasattr(message, "layout"):
        return Sighting(_multi_array(message, layouts, min_confidence))
    else:
        raise InputError(f"{type(message).__name__} holds no skeletons; choose another topic")
    return Sighting(joints, ids, stamp_of(message.header), message.header.frame_id)


def from_blocks(points: Array, layout: Layout) -> Array:
    """[person, 13, 3] out of [joint, 3] that lists each person's joints in turn."""
    people = points.reshape(-1, layout.size, 3)
    return people if layout is NATIVE else people[:, layout.picks]


def from_rows(points: Array, people: Array, joints: Array, layout: Layout) -> tuple[Array, Array]:
    """Skeletons and their ids out of [row, 3] with each row's person and joint number."""
    ids, slots = np.unique(people, return_inverse=True)
    _check_count(len(ids), MAX_PEOPLE, "people")
    places = slots * layout.size + joints
    if len(places) and np.bincount(places).max() > 1:
        raise InputError("one person has the same joint twice; give each person their own id")
    every = np.full((len(ids) * layout.size, 3), np.nan, np.float32)
    every[places] = points
    return from_blocks(every, layout), ids


def _cloud(cloud: Array, layouts: LayoutChoice, least: float) -> tuple[Array, Array | None]:
    count, names = len(cloud), cloud.dtype.names or ()
    if count == 0:
        return from_blocks(np.empty((0, 3), np.float32), layouts.for_blocks(0)), None
    _check_count(count, MAX_JOINTS, "joints")
    if not ("x" in names and "y" in names and "z" in names):
        raise InputError(
            f"a cloud has the fields {', '.join(names)}; skeletons need x, y and z in metres"
        )
    points = np.empty((count, 3), np.float32)
    points[:, 0], points[:, 1], points[:, 2] = cloud["x"], cloud["y"], cloud["z"]
    if "confidence" in names:
        points[cloud["confidence"] < least] = np.nan
    people = _whole(cloud, "person_id") if "person_id" in names else None
    if "joint_id" in names:
        return _numbered(points, people, _whole(cloud, "joint_id"), layouts)
    if people is None:
        return from_blocks(points, layouts.for_blocks(count)), None
    firsts = int((people != people[0]).argmax())
    known = firsts and people[0] >= 0
    layout = layouts.for_skeleton(firsts) if known else layouts.for_blocks(count)
    ids = _block_ids(people, layout.size)
    if ids is None:
        raise InputError("people in a cloud have different numbers of joints; add a joint_id field")
    return from_blocks(points, layout), ids


def _numbered(
    points: Array, people: Array | None, joints: Array, layouts: LayoutChoice
) -> tuple[Array, Array | None]:
    size = int(joints[-1]) + 1
    if 0 < size <= len(joints) and joints.tobytes() == _counting(size, len(joints)):
        layout = layouts.for_indices(size - 1, complete=True)
        ids = None if people is None else _block_ids(people, size)
        if layout.size == size and (people is None or ids is not None):
            return from_blocks(points, layout), ids
    if joints.min() < 0:
        raise InputError("a cloud has a negative joint_id; number joints from 0")
    highest = int(joints.max())
    if people is None:  # the numbering starts again with each person
        slots = np.cumsum(np.diff(joints, prepend=joints[0]) <= 0)
        slots = slots if len(np.unique(joints)) < len(joints) else np.zeros_like(joints)
    else:
        slots = people
    complete = len(joints) == len(np.unique(slots)) * (highest + 1)
    skeletons, ids = from_rows(points, slots, joints, layouts.for_indices(highest, complete))
    return skeletons, None if people is None else ids


@lru_cache(maxsize=64)
def _counting(size: int, count: int) -> bytes:
    return (np.arange(count, dtype=np.int64) % size).tobytes()


def _block_ids(people: Array, size: int) -> Array | None:
    """Each person's id, if it holds for `size` rows at a time."""
    ids = people[::size]
    return ids.copy() if ids.repeat(size).tobytes() == people.tobytes() else None


def _whole(cloud: Array, name: str) -> Array:
    column = cloud[name]
    whole = column.astype(np.int64)
    if column.dtype.kind == "f" and (whole != column).any():
        raise InputError(f"a cloud's {name} is not a whole number; correct the publisher")
    return whole


def _poses(poses: Any, layouts: LayoutChoice) -> Array:
    _check_count(len(poses), MAX_JOINTS, "joints")
    layout = layouts.for_blocks(len(poses))
    starts = range(0, len(poses), layout.size)
    return _points([poses[start + pick].position for start in starts for pick in layout.picks])


def _multi_array(message: Any, layouts: LayoutChoice, least: float) -> Array:
    _check_count(len(message.data) // 4, MAX_JOINTS, "joints")
    values = np.array(message.data, np.float32)[message.layout.data_offset :]
    shape = [dimension.size for dimension in message.layout.dim]
    shaped = len(values) > 0 and len(shape) > 1 and shape[-1] <= 4
    width = shape[-1] if shaped else 3
    if width < 3:
        raise InputError("joints have no z, so they are probably pixels; publish x, y, z in metres")
    if len(values) % width or (shaped and np.prod(shape, dtype=float) != len(values)):
        raise InputError(f"{len(values)} numbers do not fill the array's joints; it is cut off")
    rows = values.reshape(-1, width)
    if width == 4:
        rows[rows[:, 3] < least] = np.nan
    apart = shaped and len(shape) > 2
    layout = layouts.for_skeleton(shape[-2]) if apart else layouts.for_blocks(len(rows))
    return from_blocks(rows[:, :3], layout)


def _azure(markers: Any) -> Sighting:
    _check_count(len(markers), MAX_JOINTS, "markers")
    shown = [marker for marker in markers if marker.action == _MARKER_ADD]
    spheres = [marker for marker in shown if marker.type == _MARKER_SPHERE]
    people, joints = np.divmod(np.array([marker.id for marker in spheres], np.int64), 100)
    layout = LAYOUTS["azure32"]
    if (shown and not spheres) or (joints >= layout.size).any():
        raise InputError(
            "the markers are not Azure Kinect joints (spheres with id 100 * person + joint);"
            " choose the body_tracking_data topic"
        )
    points = _points([marker.pose.position for marker in spheres], (-1, 3))
    skeletons, ids = from_rows(points, people, joints, layout)
    if not spheres:
        return Sighting(skeletons, ids)
    return Sighting(skeletons, ids, stamp_of(spheres[0].header), spheres[0].header.frame_id)


def _zed(objects: Any) -> tuple[Array, Array]:
    _check_count(len(objects), MAX_PEOPLE, "people")
    points, ids = [], []
    for body in objects:
        if body.skeleton_available and body.tracking_state not in _ZED_UNMEASURED:
            if body.body_format not in _ZED_FORMATS:
                raise InputError(f"ZED body_format {body.body_format} is unknown; use BODY_38")
            keypoints = body.skeleton_3d.keypoints
            points += [keypoints[pick].kp for pick in LAYOUTS[_ZED_FORMATS[body.body_format]].picks]
            ids.append(body.label_id if body.tracking_state else -1)
    return np.array(points, np.float32).reshape(-1, 13, 3), np.array(ids, np.int64)


def _yolo(message: Any, least: float) -> Sighting:
    _check_count(len(message.detections), MAX_PEOPLE, "people")
    bodies = [found for found in message.detections if len(found.keypoints3d.data)]
    if not bodies and any(
        len(f.keypoints.data) and not f.bbox3d.frame_id for f in message.detections
    ):
        raise InputError("the keypoints are in pixels; use yolo_ros's detections_3d (use_3d:=True)")
    layout = LAYOUTS["coco17"]
    seen = [
        (slot, key.id - 1, (key.point.x, key.point.y, key.point.z))
        for slot, body in enumerate(bodies)
        for key in body.keypoints3d.data
        if key.score >= least
    ]
    # Joints without depth all land on the camera, wherever that is in the output frame.
    repeats = Counter(point for *_, point in seen)
    every = np.full((len(bodies), layout.size, 3), np.nan, np.float32)
    for slot, joint, point in seen:
        if not 0 <= joint < layout.size:
            raise InputError(
                f"keypoint id {joint + 1} is not one of COCO's 1 to 17; use a pose model"
            )
        if repeats[point] == 1:
            every[slot, joint] = point
    ids = [int(body.id) if body.id.isdecimal() and len(body.id) < 19 else -1 for body in bodies]
    frame_id = bodies[0].keypoints3d.frame_id if bodies else ""
    stamp_ns = stamp_of(message.header)
    return Sighting(from_blocks(every, layout), np.array(ids, np.int64), stamp_ns, frame_id)


def _points(positions: list[Any], shape: tuple[int, ...] = (-1, 13, 3)) -> Array:
    return np.array([(p.x, p.y, p.z) for p in positions], np.float32).reshape(shape)


def _check_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"a message has {count} {what}, over the limit of {limit}; check the topic"
        )
