"""Which nodes to start, and how, for the launch file and for `seq-nodes run` alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.folders import is_bag
from seq_nodes.ros.bringup.arguments import GROUPS, Arguments, SystemSettings
from seq_nodes.ros.bringup.sensors import PLACEMENT, Sensors, choose_sensors
from seq_nodes.ros.node_settings import (
    LIDAR,
    MICROPHONE,
    NOVELTY,
    PLAYER,
    RECORDER,
    TRACKER,
    ListenerFrame,
    PlayerSettings,
    RecorderSettings,
    played_paths,
)
from seq_nodes.settings import Settings
from seq_nodes.sources.skeletons.decoder import SkeletonInput

__all__ = ["DEMO_MODEL", "GROUPS", "Process", "System", "SystemSettings", "plan"]

DEMO_MODEL = Path(__file__).parents[2] / "simulation" / "sound_scene_model.npz"
VIEW_FRAME = "seq_nodes_view"


@dataclass
class Process:
    executable: str
    name: str
    parameters: dict[str, Any]
    remappings: dict[str, str]


@dataclass
class System:
    """The nodes, in the order in which to stop them, and what they share."""

    settings: SystemSettings
    namespace: str
    playing: bool
    sim_time: bool = False
    display_frame: str = VIEW_FRAME
    remappings: dict[str, str] = field(default_factory=dict)
    nodes: list[Process] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the user should be told."""


def plan(given: Mapping[str, Any], pushed_namespace: str = "") -> System:
    """Decide what to start. `given` holds the user's arguments. Wrong ones raise InputError."""
    arguments = Arguments(given, pushed_namespace)
    settings = arguments.system
    player = PlayerSettings.pick(arguments.of(PLAYER))
    sensors = choose_sensors(arguments, player)
    recording = _is_folder(RecorderSettings.pick(arguments.of(RECORDER)).record)
    system = System(settings, arguments.namespace, playing=bool(sensors.played))
    system.notes += arguments.unused_in_file()
    system.remappings = _remappings(settings, sensors)
    system.sim_time = settings.use_sim_time and not system.playing
    if any(map(is_bag, played_paths(player.play))):
        # Unstamped messages need the bag's clock, which must not reach the robot's /clock.
        system.remappings["/clock"] = "playback_clock"
        system.sim_time = True

    def start(executable: str, name: str = "", **remappings: str) -> dict[str, Any]:
        name = name or executable
        parameters = arguments.of(executable, name)
        parameters.pop("skeleton_topic", None)
        parameters.pop("lidar_topic", None)
        if system.playing and executable != MICROPHONE:
            parameters["replay"] = executable != PLAYER
            parameters["use_sim_time"] = system.sim_time and executable != PLAYER
        system.nodes.append(Process(executable, name, parameters, system.remappings | remappings))
        for pattern in arguments.file.misses(arguments.full_name(name)):
            system.notes.append(f"{pattern} in params_file is not {arguments.full_name(name)}")
        return parameters

    topics = {
        "skeleton_topic": ",".join(sensors.tracked),
        "lidar_topic": ",".join(lidar.scans for lidar in sensors.lidars),
    }
    playback = start(PLAYER) if system.playing else {}
    if sensors.microphone:
        start(MICROPHONE)
    for lidar in sensors.lidars:
        own = start(LIDAR, lidar.name, points=lidar.scans, skeletons=lidar.skeletons)
        _inherit(own, arguments, SkeletonInput)
    tracker = start(TRACKER) if settings.tracker else {}
    novelty = start(NOVELTY) if settings.novelty else {}
    _inherit(novelty, arguments, ListenerFrame)
    if recording:
        start(RECORDER).update(topics)
    if not system.nodes:
        raise InputError("nothing is left to start; switch tracker or novelty on")

    tracker["skeleton_topic"] = topics["skeleton_topic"]
    _choose_display_frame(system, tracker, novelty)
    if sensors.lidars:  # their nodes have placed the skeletons already
        for name in PLACEMENT:
            tracker.pop(name, None)
    if player.demo:
        playback.setdefault("loop", True)
        novelty["novelty_model"] = novelty.get("novelty_model") or str(DEMO_MODEL)
    if system.playing:
        playback.update(topics, **_player_wiring(system, arguments, sensors))
    return system


def _inherit(parameters: dict[str, Any], arguments: Arguments, group: type[Settings]) -> None:
    """Copy a group's settings from the tracker's section, so that a file needs them only once."""
    for name, value in arguments.of(TRACKER).items():
        if name in group.declarations():
            parameters.setdefault(name, value)


def _is_folder(record: str) -> bool:
    if record.lower() == "true":
        raise InputError("record names a folder; give one, such as record:=bags/run")
    return record.lower() not in ("", "false")


def _remappings(settings: SystemSettings, sensors: Sensors) -> dict[str, str]:
    remappings = {"audio": settings.audio_topic}
    if sensors.lidars:
        remappings["points"] = sensors.lidars[0].scans  # RViz shows the first
    if settings.namespace_tf:
        remappings |= {"/tf": "tf", "/tf_static": "tf_static"}
    return remappings


def _choose_display_frame(system: System, tracker: dict[str, Any], novelty: dict[str, Any]) -> None:
    """Set RViz's fixed frame. By default it is the view frame, which the tracker publishes."""
    system.display_frame = tracker["view_frame"] = f"{system.namespace}/{VIEW_FRAME}".strip("/")
    if not system.settings.tracker:
        placed = novelty.get("display_frame") or novelty.get("fixed_frame")
        system.display_frame = placed or system.display_frame
    novelty["display_frame"] = novelty.get("display_frame") or system.display_frame


def _player_wiring(system: System, arguments: Arguments, sensors: Sensors) -> dict[str, str]:
    """Return the player's parameters: what to play, and which nodes to wait for."""
    followers = [node.name for node in system.nodes if node.parameters.get("replay")]
    return {
        "play_kinds": ",".join(sorted(sensors.played)),
        "bag_skeleton_topic": arguments.given.get("skeleton_topic", ""),
        "bag_lidar_topic": arguments.given.get("lidar_topic", ""),
        "bag_audio_topic": arguments.given.get("audio_topic", ""),
        "followers": ",".join(followers),
    }
