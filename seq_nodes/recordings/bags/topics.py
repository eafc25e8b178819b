"""Finding which topics of a bag hold people, scans or audio."""

import itertools
import re
from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.recordings.advice import advice_for
from seq_nodes.recordings.bags.reader import Topics
from seq_nodes.sources.audio.decoder import AUDIO_TYPES
from seq_nodes.sources.depth_images import DEPTH_ENCODINGS, IMAGE_TYPE, camera_info_topic
from seq_nodes.sources.point_cloud import CLOUD_TYPE, cloud_kind, read_cloud, xyz_of
from seq_nodes.sources.scans import SCAN_TYPES
from seq_nodes.sources.skeletons.decoder import BOXES_TYPE, POSES_TYPE, SKELETON_TYPES
from seq_nodes.sources.skeletons.driver_messages import azure_joints, yolo_bodies
from seq_nodes.sources.skeletons.joint_layouts import LAYOUTS, POINTS
from seq_nodes.sources.skeletons.layout_choice import LayoutChoice
from seq_nodes.sources.skeletons.sighting import MAX_JOINTS
from seq_nodes.sources.skeletons.standard_messages import points_of

KINDS = {"skeletons": SKELETON_TYPES, "scans": SCAN_TYPES, "audio": AUDIO_TYPES}
"""The message types of each kind of input."""
_CONTROL_TYPES = {"mute": "std_msgs/msg/Bool", "context": "std_msgs/msg/String"}
_OWN_OUTPUT = re.compile(r"/(skeleton_tracker|acoustic_novelty|lidar_skeleton)_node/(?!skeletons$)")
_ABOUT_PEOPLE = re.compile(r"person|people|human|pedestrian|detect|track|bod(y|ies)|leg")
_NO_DEPTH = re.compile(r"(\b|_)(ir|infra\w*|confidence|disparity|thermal)(\b|_)")
_LOOK_AHEAD = 200
_MIN_PARTICLES = 200
_MIN_AUDIO_VALUES = 64
_LISTED_TOPICS = 20


def candidate_topics(bag: Topics, kind: str) -> list[str]:
    """Return the topics with `skeletons`, `scans` or `audio`, by their types and first messages.

    If no topic has skeletons, those with one point a person are returned. If no topic has clouds,
    those with depth images are returned.
    """
    typed = [name for name in bag.topics if bag.topics[name] in KINDS[kind] and bag.counts[name]]
    kinds = {name: _kind_of_topic(bag, name) for name in typed if not _OWN_OUTPUT.search(name)}
    found = {name for name in kinds if kinds[name] == kind}
    if kind == "skeletons" and not found:
        found = {name for name in kinds if kinds[name] == "positions"}
        if found and any(bag.topics[name] != IMAGE_TYPE for name in candidate_topics(bag, "scans")):
            found = set(filter(_ABOUT_PEOPLE.search, found))  # not a robot's waypoints
    if kind == "scans" and not found:
        found = {name for name in kinds if kinds[name] == "depth"}
    # audio_capture publishes the same sound twice.
    duplicates = {name.removesuffix("_stamped") for name in found if name.endswith("_stamped")}
    return sorted(found - duplicates)


def choose_topics(bag: Topics, kind: str, wanted: str = "") -> list[str]:
    """Return the topics that the user listed with commas, or else the only candidate."""
    names = [name.strip() for name in wanted.split(",") if name.strip()]
    return list(dict.fromkeys(choose_topic(bag, kind, name) for name in names or [""]))


def choose_topic(bag: Topics, kind: str, wanted: str = "") -> str:
    """Return the topic that the user named, or else the only candidate."""
    name = wanted if wanted in bag.topics else "/" + wanted.lstrip("/")
    if wanted and bag.topics.get(name) in KINDS[kind] and bag.counts[name]:
        return name
    candidates = candidate_topics(bag, kind)
    if len(candidates) == 1 and not wanted:
        return candidates[0]
    if not candidates:
        raise InputError(f"{bag} has no topic with {kind}; record one. It holds {listing(bag)}")
    problem = f"has no {kind} on {wanted}" if wanted else f"has several topics with {kind}"
    which = "one of these" if kind == "audio" else "one of these, or several with commas"
    raise InputError(f"{bag} {problem}; name {which}: {', '.join(candidates)}")


def listing(bag: Topics) -> str:
    """Describe a bag's topics, with advice if one of them could be converted to scans."""
    held = [f"{name} ({bag.counts[name]} x {bag.topics[name]})" for name in sorted(bag.topics)]
    more = ["..."] if len(held) > _LISTED_TOPICS else []
    words = ", ".join(held[:_LISTED_TOPICS] + more) or "no topics"
    advice = "" if candidate_topics(bag, "scans") else advice_for(bag.topics.values())
    return f"{words}; {advice}" if advice else words


def control_topic(bag: Topics, audio_topic: str, control: str) -> str | None:
    """Return the `mute` or `context` topic of the detector that listened to `audio_topic`."""
    ending = f"/acoustic_novelty_node/{control}"
    by_namespace = {
        name.removesuffix(ending): name
        for name, kind in bag.topics.items()
        if name.endswith(ending) and kind == _CONTROL_TYPES[control]
    }
    around = [namespace for namespace in by_namespace if audio_topic.startswith(f"{namespace}/")]
    if not around and len(by_namespace) == 1 and len(candidate_topics(bag, "audio")) == 1:
        around = list(by_namespace)
    return by_namespace[max(around, key=len)] if around else None


def _kind_of_topic(bag: Topics, name: str) -> str | None:
    type_name = bag.topics[name]
    messages = (message for _, _, message in bag.messages([name]))
    if type_name == CLOUD_TYPE:
        return _kind_of_clouds(messages)
    if type_name == IMAGE_TYPE:
        described = bag.counts[camera_info_topic(name)] and not _NO_DEPTH.search(name)
        encoding = next((image.encoding for image in messages), "") if described else ""
        is_depth = encoding in DEPTH_ENCODINGS and (encoding != "mono16" or "depth" in name)
        return "depth" if is_depth else None
    if type_name in SCAN_TYPES:
        return "scans"
    if type_name == BOXES_TYPE:
        return "positions"
    if type_name == POSES_TYPE:
        return _kind_of_poses(messages)
    if type_name not in SKELETON_TYPES:
        return "audio"
    if type_name in AUDIO_TYPES:
        return _kind_of_floats(messages)
    verdicts = (holds for holds in map(_holds_skeletons, messages) if holds is not None)
    return "skeletons" if next(verdicts, False) else None


def _kind_of_clouds(messages: Any) -> str | None:
    """Return the kind of the first cloud that shows it. An empty cloud of x, y and z does not."""
    kind = None
    for message in messages:
        kind = cloud_kind(message) if message.fields else kind
        if len(message.data) or len(message.fields) > 4:
            return "scans" if kind == "skeletons" and _is_small_scan(message) else kind
    return kind


def _is_small_scan(message: Any) -> bool:
    """Whether a cloud has many points with only x, y and z, that are flat or form no bodies."""
    if len(message.fields) > 3 or message.width * message.height < _MIN_PARTICLES:
        return False
    try:
        points = xyz_of(read_cloud(message))
        LayoutChoice("auto").for_blocks(points)
    except InputError:
        return True
    return bool(np.nanmax(points[:, 2]) == np.nanmin(points[:, 2]))


def _kind_of_poses(messages: Any) -> str | None:
    poses: Any = next((message.poses for message in messages if message.poses), [])
    if not 0 < len(poses) <= MAX_JOINTS:
        return None
    try:
        layout = LayoutChoice("auto").for_blocks(points_of([pose.position for pose in poses]), True)
    except InputError:
        # Many poses are a localiser's particles. For a few, the decoder will say what is wrong.
        return "skeletons" if len(poses) < _MIN_PARTICLES else None
    return "positions" if layout is POINTS else "skeletons"


def _holds_skeletons(message: Any) -> bool | None:
    """Whether a message has skeletons, or None if it is empty and so does not show that."""
    if markers := [marker for marker in getattr(message, "markers", ()) if marker.action == 0]:
        return 13 <= len(azure_joints(markers)) == sum(m.id % 100 < 32 for m in markers)
    if objects := getattr(message, "objects", ()):
        return any(body.skeleton_available for body in objects)
    if not getattr(message, "detections", ()):
        return None
    if yolo_bodies(message):
        return True
    return False if any(not body.bbox3d.frame_id for body in message.detections) else None


def _kind_of_floats(messages: Any) -> str | None:
    """Tell audio (long arrays within -1 to 1) from skeletons (whole numbers of joints)."""
    filled = list(itertools.islice((m.data for m in messages if len(m.data)), _LOOK_AHEAD))
    sizes = set(map(len, filled))
    quiet = sum(bool((np.abs(values) <= 1).all()) for values in filled)
    if quiet > len(filled) / 2 and max(sizes) >= _MIN_AUDIO_VALUES:
        return "audio"
    steps = [width * layout.size for layout in LAYOUTS.values() for width in (3, 4)]
    divides = any(sum(size % step == 0 for size in sizes) >= len(sizes) / 2 for step in steps)
    return "skeletons" if filled and divides else None
