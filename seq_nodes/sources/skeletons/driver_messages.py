"""People in the messages of particular drivers and detectors, which fix the joint layout."""

import re
from collections import Counter
from typing import Any

import numpy as np

from seq_nodes.errors import InputError, SetupError
from seq_nodes.health import Health
from seq_nodes.sources.skeletons.joint_layouts import LAYOUTS
from seq_nodes.sources.skeletons.sighting import (
    MAX_JOINTS,
    Sighting,
    by_person,
    check_count,
    picked,
)
from seq_nodes.sources.skeletons.standard_messages import points_of
from seq_nodes.streams import MAX_PEOPLE, Array

_ZED_FORMATS = {0: "zed18", 1: "zed34", 2: "zed38"}
_ZED_UNMEASURED = (2, 3)  # searching and terminated: the pose is the SDK's guess
_MARKER_ADD = 0
_MARKER_SPHERE = 2
_PERSON = re.compile(r"person|people|pedestrian|human|cyclist|rider|adult|child", re.IGNORECASE)
_MAX_CLASSES = 20


def azure_joints(markers: Any) -> list[Any]:
    """Return the markers that may be joints of the Azure Kinect driver, which are spheres."""
    return [m for m in markers if m.action == _MARKER_ADD and m.type == _MARKER_SPHERE]


def from_azure(message: Any) -> Sighting:
    check_count(len(message.markers), MAX_JOINTS, "markers")
    layout = LAYOUTS["azure32"]
    spheres = azure_joints(message.markers)
    people, joints = np.divmod(np.array([marker.id for marker in spheres], np.int64), 100)
    only_others = not spheres and any(marker.action == _MARKER_ADD for marker in message.markers)
    if only_others or (joints >= layout.size).any():
        raise InputError(
            "the markers are not Azure Kinect joints (spheres with id 100 * person + joint);"
            " choose the body_tracking_data topic"
        )
    every, ids = by_person(points_of([marker.pose.position for marker in spheres]), people, joints)
    return picked(every, layout, ids)


def from_zed(message: Any) -> Sighting:
    check_count(len(message.objects), MAX_PEOPLE, "people")
    points = []
    ids = []
    for body in message.objects:
        if not body.skeleton_available or body.tracking_state in _ZED_UNMEASURED:
            continue
        if body.body_format not in _ZED_FORMATS:
            raise InputError(f"ZED body_format {body.body_format} is unknown; use BODY_38")
        layout = LAYOUTS[_ZED_FORMATS[body.body_format]]
        points += [body.skeleton_3d.keypoints[pick].kp for pick in layout.picks]
        ids.append(body.label_id if body.tracking_state else -1)
    return Sighting(np.array(points, np.float32).reshape(-1, 13, 3), np.array(ids, np.int64))


def yolo_bodies(message: Any) -> list[Any]:
    return [found for found in message.detections if len(found.keypoints3d.data)]


def from_yolo(message: Any) -> Sighting:
    check_count(len(message.detections), MAX_PEOPLE, "people")
    bodies = yolo_bodies(message)
    flat = (len(found.keypoints.data) and not found.bbox3d.frame_id for found in message.detections)
    if not bodies and any(flat):
        raise InputError("the keypoints are in pixels; use yolo_ros's detections_3d (use_3d:=True)")
    layout = LAYOUTS["coco17"]
    keypoints = [
        (slot, key.id - 1, (key.point.x, key.point.y, key.point.z), key.score)
        for slot, body in enumerate(bodies)
        for key in body.keypoints3d.data
    ]
    # yolo_ros puts each joint without depth at the camera's position, so those points repeat.
    repeats = Counter(point for _, _, point, _ in keypoints)
    every = np.full((len(bodies), layout.size, 4), np.nan, np.float32)
    for slot, joint, point, score in keypoints:
        if not 0 <= joint < layout.size:
            raise InputError(
                f"keypoint id {joint + 1} is not one of COCO's 1 to 17; use a pose model"
            )
        if repeats[point] == 1:
            every[slot, joint] = (*point, score)
    return picked(every, layout, _numeric_ids(bodies))


class BoxReader:
    """Reads the people among the boxes of one Detection3DArray topic."""

    def __init__(self, person_classes: str) -> None:
        self._wanted = {name.strip().lower() for name in person_classes.split(",")} - {""}
        self._classes: set[str] = set()
        self._saw_people = False

    def health(self) -> Health:
        if self._saw_people or not self._classes:
            return Health()
        return Health.warning(
            f"no box is a person, of the classes {self._listed}; set person_classes if one is"
        )

    @property
    def _listed(self) -> str:
        return ", ".join(map(repr, sorted(self._classes)))

    def read(self, message: Any) -> Sighting:
        check_count(len(message.detections), 10 * MAX_PEOPLE, "boxes")
        boxes = []
        scores = []
        for box in message.detections:
            guesses = [result.hypothesis for result in box.results]
            best = max(guesses, key=lambda guess: guess.score, default=None)
            if best is None or self._is_person(str(best.class_id)):
                boxes.append(box)
                scores.append(best.score if best and best.score else 1.0)  # 0 means no score
        self._saw_people = self._saw_people or bool(boxes)
        points = points_of([box.bbox.center.position for box in boxes])
        confidence = np.array(scores, np.float32)
        return Sighting(points[:, None], _numeric_ids(boxes), confidence=confidence[:, None])

    def _is_person(self, name: str) -> bool:
        if len(self._classes) < _MAX_CLASSES:
            self._classes.add(name[:40])
        if self._wanted:
            return name.lower() in self._wanted
        if name.isdecimal() and len(self._classes) > 1:
            raise SetupError(
                f"the boxes have the classes {self._listed}; set person_classes to those of people"
            )
        return not name or name.isdecimal() or bool(_PERSON.search(name))


def _numeric_ids(detections: list[Any]) -> Array:
    """Return the detections' ids as integers, with -1 for an id that is not a number."""
    texts = [found.id for found in detections]
    return np.array([int(t) if t.isdecimal() and len(t) < 19 else -1 for t in texts], np.int64)
