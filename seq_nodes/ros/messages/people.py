"""Tracks as a table of joints, and as messages of optional packages."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import Header

from seq_nodes.streams import Array
from seq_nodes.tracker import Bodies

DETECTIONS_TYPE = "vision_msgs/msg/Detection3DArray"
PEOPLE_TYPE = "people_msgs/msg/People"
_JOINT_DTYPE = np.dtype(
    [*((axis, "f4") for axis in "xyz"), ("joint_id", "u4"), ("confidence", "f4"), ("id", "u4")]
)


def joint_rows(tracks: Array, bodies: Bodies, kept: Array) -> Array:
    """Return 13 rows for each track that has a skeleton. `kept` selects the tracks' bodies."""
    rows = np.empty((len(tracks), 13), _JOINT_DTYPE)
    rows["x"], rows["y"], rows["z"] = np.moveaxis(bodies.joints[kept], 2, 0)
    rows["joint_id"], rows["id"] = np.arange(13), tracks["id"][:, None]
    rows["confidence"] = bodies.confidence[kept]
    return rows[rows["confidence"].any(axis=1)].ravel()


def detections(header: Header, tracks: Array, heights: Array) -> Any:
    """Return a Detection3DArray, with each ground box raised to the person's height."""
    from vision_msgs.msg import Detection3D, Detection3DArray, ObjectHypothesisWithPose

    found = []
    for track, height in zip(_plain(tracks), heights.tolist(), strict=True):
        detection = Detection3D(header=header, id=str(track["id"]))
        box = detection.bbox
        box.center.position = Point(x=track["x"], y=track["y"], z=track["z"] + height / 2)
        box.size.x = track["size_x"]
        box.size.y = track["size_y"]
        box.size.z = height
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id = "person"
        result.hypothesis.score = track["confidence"]
        result.pose.pose = box.center
        detection.results = [result]
        found.append(detection)
    return Detection3DArray(header=header, detections=found)


def people(header: Header, tracks: Array) -> Any:
    from people_msgs.msg import People, Person

    found = [
        Person(
            name=str(track["id"]),
            position=Point(x=track["x"], y=track["y"], z=track["z"]),
            velocity=Point(x=track["vx"], y=track["vy"]),
            reliability=track["confidence"],
        )
        for track in _plain(tracks)
    ]
    return People(header=header, people=found)


def _plain(tracks: Array) -> list[dict[str, Any]]:
    """Return the rows with Python's numbers, since messages refuse NumPy's."""
    return [dict(zip(tracks.dtype.names or (), row, strict=True)) for row in tracks.tolist()]
