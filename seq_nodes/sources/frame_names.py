"""Inferring from their names which frames on /tf are level, and which belong to sensors."""

import re
from itertools import combinations

import numpy as np

from seq_nodes.errors import SetupError
from seq_nodes.sources.transforms import TransformTree

_LEVEL = re.compile(r"(.*/)?(base_link|base_footprint|odom|map|world)")  # REP 105 and REP 120
_CARRIER = re.compile(r"(\b|_)(base(_link|_footprint)?|odom|map|world|body|chassis)$")
_ODOMETRY = re.compile(r"(\b|_)(imu|odom|camera_init)(\b|_)")  # frames of Lidar odometry
_SENSORS = [  # from the likeliest source of a cloud to the least likely
    re.compile(r"lidar|velo|vlp|ouster|\bos\d?_|livox|mid_?360|hesai|pandar|robosense"),
    re.compile(r"depth|tof"),
    re.compile(r"laser|scan"),
    re.compile(r"cam|optical|sensor|zed|kinect|realsense|\boak|\bd4\d\d"),
]
_NO_SENSOR = re.compile(r"wheel|caster|imu|gps|gnss|_upright$|seq_nodes_view$")
_COMMON_WORDS = {"link", "frame", "points", "cloud", "base"}
_SAME_PLACE_M = 0.3


def level_frame(tree: TransformTree, frame: str) -> str:
    """Return the frame at or above `frame` whose z is up, or an empty text if there is none.

    A driver's own frames, such as os_sensor or camera_link, say nothing about the mount.
    """
    frames = tree.ancestry(frame)
    if len(frames) == 1 and not (names_carrier(frame) and frames[0] in tree.frames):
        return ""
    return next(filter(_LEVEL.fullmatch, frames), "" if names_sensor(frames[-1]) else frames[-1])


def names_sensor(frame: str) -> bool:
    return _rank(frame) < len(_SENSORS)


def names_carrier(frame: str) -> bool:
    """Whether the name is that of a robot's body or of the world. No rays start there."""
    return bool(_ODOMETRY.search(frame) or (_CARRIER.search(frame) and not names_sensor(frame)))


def sensor_choices(tree: TransformTree, frame: str, topic: str) -> list[str]:
    """Return the frames that most likely belong to the sensor of a cloud given in `frame`.

    Frames are ranked by the words that they share with the topic, and then by the kind of sensor
    that they name. A frame that is not named like a sensor counts only if it has no children.
    """
    frame = frame.lstrip("/")
    if names_sensor(frame) and not names_carrier(frame):
        return [frame]
    lines = [tree.ancestry(name) for name in sorted(tree.frames) if not _NO_SENSOR.search(name)]
    top = tree.ancestry(frame)[-1] if names_carrier(frame) else frame
    parents = {name for line in lines for name in line[1:]}
    names = [
        name
        for name, *above in lines
        if top in above and (names_sensor(name) or (name not in parents and names_carrier(frame)))
    ]
    order = {
        name: (not names_sensor(name), -len(_words(name) & _words(topic)), _rank(name))
        for name in names
    }
    best = min(order.values(), default=None)
    return [name for name in names if order[name] == best]


def one_sensor(tree: TransformTree, frame: str, choices: list[str], stamp_ns: int) -> str:
    """Return the deepest of one sensor's frames. Raise SetupError if they are far apart."""
    for first, second in combinations(choices, 2):
        if np.linalg.norm(tree.lookup(first, second, stamp_ns)[:3, 3]) > _SAME_PLACE_M:
            raise SetupError(
                f"the clouds are in {frame!r}, and /tf has several sensors;"
                f" set sensor_frame to where the rays start: {', '.join(choices)}"
            )
    return max(choices, key=lambda name: len(tree.ancestry(name)))


def _rank(frame: str) -> int:
    name = frame.lower().rpartition("/")[2]
    return next((rank for rank, kind in enumerate(_SENSORS) if kind.search(name)), len(_SENSORS))


def _words(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+|\d+", name.lower())) - _COMMON_WORDS
