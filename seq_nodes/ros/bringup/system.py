"""Which nodes to start, and how, for the launch file and for `seq-nodes run` alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.reader import is_bag
from seq_nodes.recordings.bags.writer import check_new
from seq_nodes.recordings.inputs import kinds_in
from seq_nodes.ros.node_settings import (
    PARAMETERS,
    PlayerSettings,
    PlayerWiring,
    RecorderSettings,
    played_paths,
)
from seq_nodes.settings import Settings, setting

TRACKER, NOVELTY = "skeleton_tracker_node", "acoustic_novelty_node"
MICROPHONE, PLAYER, RECORDER = "microphone_node", "player_node", "recorder_node"
DEMO_MODEL = Path(__file__).parents[2] / "simulation" / "sound_scene_model.npz"


@dataclass(frozen=True)
class SystemSettings(Settings):
    tracker: bool = setting(True, "Start the people tracker")
    novelty: bool = setting(True, "Start the sound detector")
    microphone: bool = setting(False, "Capture a microphone onto audio_topic")
    skeleton_topic: str = setting("skeletons", "Topic of the skeletons, live or in a bag")
    audio_topic: str = setting("audio", "Topic of the audio, live or in a bag")
    rviz: bool = setting(False, "Open RViz")
    params_file: str = setting("", "ROS parameter file; arguments that are given override it")
    namespace: str = setting("", "Namespace of the nodes")
    use_sim_time: bool = setting(False, "Follow /clock")


GROUPS: tuple[type[Settings], ...] = (
    SystemSettings,
    *(g for gs in PARAMETERS.values() for g in gs if g is not PlayerWiring),
)
"""Every setting of these groups is a launch argument."""


@dataclass
class Process:
    executable: str
    parameters: dict[str, Any]


@dataclass
class System:
    """The nodes, in the order in which to stop them, and what they share."""

    settings: SystemSettings
    remappings: dict[str, str]
    display_frame: str
    sim_time: bool
    nodes: list[Process] = field(default_factory=list)


def plan(given: Mapping[str, Any]) -> System:
    """`given` holds only the arguments that the user gave. Wrong ones stop everything here."""
    values = dict(given)
    for group in GROUPS:
        group.pick(values)
    settings, player = SystemSettings.pick(values), PlayerSettings.pick(values)
    microphone = settings.microphone or "microphone_device" in values
    if player.demo and player.play:
        raise InputError("give either demo or play, not both")
    if player.demo:
        values = {"novelty_model": str(DEMO_MODEL), "loop": True, **values}
    frames = _filed_values(settings.params_file) | values
    names = ("display_frame", "fixed_frame", "mount_frame")
    if frame := next(filter(None, map(frames.get, names)), None):
        values["display_frame"] = frame

    remappings = {"skeletons": settings.skeleton_topic, "audio": settings.audio_topic}
    plays_bag = any(map(is_bag, played_paths(player.play)))
    if plays_bag:  # unstamped messages need the bag's clock, which is nobody else's business
        remappings["/clock"] = "playback_clock"
    system = System(settings, remappings, frame or "map", settings.use_sim_time or plays_bag)

    def start(executable: str, sim_time: bool, **wiring: Any) -> None:
        names = [name for group in PARAMETERS[executable] for name in group.declarations()]
        chosen = {name: values[name] for name in names if name in values} | wiring
        chosen |= {"use_sim_time": True} if sim_time else {}
        listed_values = {k: list(v) if isinstance(v, tuple) else v for k, v in chosen.items()}
        system.nodes.append(Process(executable, listed_values))

    if player.demo or player.play:
        wiring = _player_wiring(settings, player, values)
        if microphone and "audio" in wiring["play_kinds"]:
            raise InputError("the microphone and the played audio would mix; leave one out")
        start(PLAYER, False, **wiring)
    if microphone:
        start(MICROPHONE, settings.use_sim_time)
    if settings.tracker:
        start(TRACKER, system.sim_time)
    if settings.novelty:
        start(NOVELTY, system.sim_time)
    if record := RecorderSettings.pick(values).record:
        check_new(Path(record).expanduser())  # or the nodes would run on, unrecorded
        start(RECORDER, settings.use_sim_time and not (player.demo or player.play))
    if not system.nodes:
        raise InputError("nothing is left to start; switch tracker or novelty on")
    return system


def _filed_values(params_file: str) -> dict[str, Any]:
    """What a parameter file sets, for whichever node."""
    if not params_file:
        return {}
    if not Path(params_file).is_file():
        raise InputError(f"there is no params_file at {params_file}")
    try:
        sections = [yaml.safe_load(Path(params_file).read_bytes())]
    except yaml.YAMLError as error:
        raise InputError(
            f"{params_file} is not valid YAML: {' '.join(str(error).split())}"
        ) from error
    values: dict[str, Any] = {}
    for section in sections:  # grows as namespaces and nodes are met
        if isinstance(section, dict):
            sections += section.values()
            values |= section
    if "ros__parameters" not in values:
        raise InputError(f"{params_file} has no ros__parameters; start from config/perception.yaml")
    return values


def _player_wiring(
    settings: SystemSettings, player: PlayerSettings, values: Mapping[str, Any]
) -> dict[str, str]:
    """Play what a node will use, and only once every node and the recorder are listening."""
    kinds = {"skeletons"} if settings.tracker else set()
    kinds |= {"audio"} if settings.novelty else set()
    if not player.demo:
        kinds &= {kind for path in played_paths(player.play) for kind in kinds_in(path)}
    if not kinds:
        raise InputError(
            f"{player.play} holds nothing for the nodes that are on; see `seq-nodes doctor` on it"
        )
    recorder, waits, recorded = RecorderSettings.pick(values), [], []
    if "skeletons" in kinds:
        waits += [f"skeletons@{TRACKER}"]
        recorded += ["skeletons", "truth/people", f"{TRACKER}/tracks"]
    if "audio" in kinds:
        waits += [f"audio@{NOVELTY}"]
        recorded += ["truth/sounds", f"{NOVELTY}/scores", f"{NOVELTY}/events"]
        recorded += ["audio"] * recorder.record_audio
    waits += [f"{topic}@{RECORDER}" for topic in recorded if recorder.record]
    return {
        "play_kinds": ",".join(sorted(kinds)),
        "bag_skeleton_topic": values.get("skeleton_topic", ""),
        "bag_audio_topic": values.get("audio_topic", ""),
        "wait_for": ",".join(waits),
    }
