"""The settings of each node. Importing this needs no ROS."""

import os
from collections import UserDict
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from seq_nodes.errors import InputError
from seq_nodes.settings import MAX_SENSORS, Settings, setting
from seq_nodes.sources.settings import SkeletonInput
from seq_nodes.streams import MAX_CHANNELS, MAX_RATE_HZ, MIN_RATE_HZ

TRACKER = "skeleton_tracker_node"
NOVELTY = "acoustic_novelty_node"
LIDAR = "lidar_skeleton_node"
MICROPHONE = "microphone_node"
PLAYER = "player_node"
RECORDER = "recorder_node"


@dataclass(frozen=True)
class LifecycleSettings(Settings):
    autostart: bool = setting(
        True, "The Lidar, tracker and detector nodes activate themselves; false for a manager"
    )


@dataclass(frozen=True)
class Wiring(Settings):
    """How a node is connected to the others. The launch file sets these values."""

    skeleton_topic: str = setting("skeletons", "Topics of people, separated by commas")
    lidar_topic: str = setting("points", "Topics of raw scans to play or record")
    replay: bool = setting(False, "The input comes from player_node, which waits for this node")
    view_frame: str = setting("", "A frame that the tracker places on the floor, for RViz")


@dataclass(frozen=True)
class TrackerNodeSettings(Settings):
    tracker_model: str = setting("", "Tracker model file; empty for the shipped model")
    trail_s: float = setting(4.0, "Length of the trails in RViz", 0, 30, live=True)


@dataclass(frozen=True)
class NoveltyNodeSettings(Settings):
    novelty_model: str = setting("", "Novelty model file; empty to learn the site")
    gather_s: float = setting(
        0.08, "Shorter messages are scored together, to save CPU; 0 for the least delay", 0, 0.15
    )
    microphone_frame: str = setting(
        "", "Frame whose position events give, with fixed_frame; empty for the audio's or base_link"
    )
    display_frame: str = setting(
        "", "Frame in which the listener is drawn; empty for RViz's fixed frame"
    )
    display_position: tuple[float, ...] = setting(
        (0.0, 0.0, 3.0), "Where the listener is drawn: x, y, z in metres", live=True
    )


@dataclass(frozen=True)
class ListenerFrame(Settings):
    """The detector's `fixed_frame`. The launch argument of that name is declared by the tracker."""

    fixed_frame: str = setting("", "Frame in which events give the microphone's position")


@dataclass(frozen=True)
class MicrophoneSettings(Settings):
    microphone_device: str = setting("", "Part of the input device's name; empty for the default")
    microphone_rate_hz: int = setting(
        0, f"Sample rate, {MIN_RATE_HZ} or more; 0 for the device's own", 0, MAX_RATE_HZ
    )
    microphone_channels: int = setting(1, "Channels to capture", 1, MAX_CHANNELS)


@dataclass(frozen=True)
class PlayerSettings(Settings):
    play: str = setting(
        "", "Bags, folders of scans, skeleton files or audio files to play, separated by commas"
    )
    demo: bool = setting(False, "Play simulated walkers and a synthesized sound scene")
    rate: float = setting(1.0, "Playback speed, as a multiple of real time", 0.01, 100)
    loop: bool = setting(False, "Start again at the end")


@dataclass(frozen=True)
class PlayerWiring(Settings):
    play_kinds: str = setting("skeletons,scans,audio", "What to play, of these kinds")
    bag_skeleton_topic: str = setting("", "Skeleton topics in a bag; empty if it has only one")
    bag_lidar_topic: str = setting("", "Scan topics in a bag; empty if it has only one")
    bag_audio_topic: str = setting("", "Audio topic in a bag; empty if it has only one")
    joint_layout: str = setting(SkeletonInput.joint_layout, "Joint order in skeleton files")
    min_confidence: float = setting(
        SkeletonInput.min_confidence, "Joints of a CSV file with a lower confidence are left out"
    )
    rate_hz: float = setting(
        10.0, "Scans a second in a folder of files whose names are not times", 0.1, 1000
    )
    followers: str = setting("", "Nodes with `replay` set, for which the playback waits")


@dataclass(frozen=True)
class RecorderSettings(Settings):
    record: str = setting("", "Folder of a bag to record; if it is taken, a number is added")
    record_audio: bool = setting(False, "Store the raw audio in the bag too")
    record_scans: bool = setting(False, "Store the raw Lidar scans in the bag too")
    record_file_mb: float = setting(1024.0, "Size at which the bag goes on in a new file", 0.1, 1e6)
    record_topics: str = setting("", "Further topics to record, separated by commas")


class _Groups(UserDict[str, tuple[Any, ...]]):
    """Imports a group that is given by name when it is needed. So a node loads no other's core."""

    def __getitem__(self, executable: str) -> tuple[type[Settings], ...]:
        groups = self.data[executable]
        return tuple(resolve_name(each) if isinstance(each, str) else each for each in groups)


PARAMETERS = _Groups(
    {
        LIDAR: ("seq_nodes.lidar:LidarSettings", SkeletonInput),
        TRACKER: (
            TrackerNodeSettings,
            "seq_nodes.tracker:TrackerSettings",
            "seq_nodes.activity:ActivitySettings",
            SkeletonInput,
        ),
        NOVELTY: (
            NoveltyNodeSettings,
            "seq_nodes.novelty:DetectorSettings",
            "seq_nodes.novelty:SiteSettings",
            "seq_nodes.novelty.clips:ClipSettings",
            "seq_nodes.sources.audio.decoder:AudioInput",
        ),
        MICROPHONE: (MicrophoneSettings,),
        PLAYER: (PlayerSettings, PlayerWiring),
        RECORDER: (RecorderSettings,),
    }
)
"""The settings that only one kind of node has."""

MANAGED = (TRACKER, NOVELTY, LIDAR)
SITE_MODEL = "site_model.npz"


def groups_of(executable: str) -> tuple[type[Settings], ...]:
    """Return all groups of settings that are parameters of an executable."""
    lifecycle = (LifecycleSettings,) if executable in MANAGED else ()
    shared = (ListenerFrame,) if executable == NOVELTY else ()
    return (*PARAMETERS.get(executable, ()), *shared, *lifecycle, Wiring)


def node_folder(full_name: str) -> Path:
    """Return the folder for a node's models. Each namespace and name has its own."""
    home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
    return home / "seq_nodes" / full_name.lstrip("/")


def listed(text: str) -> list[str]:
    """Return the items of a list that is separated by commas."""
    return [item.strip() for item in text.split(",") if item.strip()]


def sensor_topics(text: str) -> list[str]:
    """Return the topics of such a list, without repeats."""
    topics = list(dict.fromkeys(listed(text)))
    if len(topics) > MAX_SENSORS:
        raise InputError(f"{len(topics)} topics are over the limit of {MAX_SENSORS}")
    return topics


def played_paths(play: str) -> list[Path]:
    """Return the paths in `play`. A path that exists is not split at its commas."""
    names = [play] if play and os.path.exists(os.path.expanduser(play)) else listed(play)
    return [Path(name).expanduser() for name in names]
