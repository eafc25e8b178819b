"""Merging the launch arguments with the parameter file."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from seq_nodes.ros.bringup.params_file import ParamsFile
from seq_nodes.ros.node_settings import (
    PARAMETERS,
    LifecycleSettings,
    PlayerWiring,
    Wiring,
    groups_of,
)
from seq_nodes.settings import Settings, declarations_of, setting


@dataclass(frozen=True)
class SystemSettings(Settings):
    tracker: bool = setting(True, "Start the people tracker")
    novelty: bool = setting(True, "Start the sound detector")
    microphone: bool = setting(False, "Capture a microphone onto audio_topic")
    lidar_topic: str = setting(
        "", "Topics of raw Lidar scans, live or in a bag, with commas; each gets a Lidar node"
    )
    skeleton_topic: str = setting(
        "skeletons", "Topics of skeletons or detections, live or in a bag, with commas"
    )
    audio_topic: str = setting("audio", "Topic of the audio, live or in a bag")
    rviz: bool = setting(False, "Open RViz")
    params_file: str = setting("", "ROS parameter file; arguments that are given override it")
    namespace: str = setting("", "Namespace of the nodes")
    namespace_tf: bool = setting(False, "Use tf and tf_static in the namespace, as Nav2 does")
    respawn: bool = setting(False, "Start a node again when it ends, except in a playback")
    use_sim_time: bool = setting(False, "Follow /clock")


_NODE_GROUPS = [group for groups in PARAMETERS.values() for group in groups]
GROUPS: tuple[type[Settings], ...] = (
    SystemSettings,
    LifecycleSettings,
    *(group for group in dict.fromkeys(_NODE_GROUPS) if group is not PlayerWiring),
)
"""Every setting of these groups is a launch argument."""

_DECLARED = declarations_of(*GROUPS, PlayerWiring, Wiring)
_LAUNCH_ONLY = set(SystemSettings.declarations()) - {"skeleton_topic", "use_sim_time"}


class Arguments:
    """The launch arguments and the parameter file.

    `given` holds only what the user gave. `pushed` is the namespace of an including launch file.
    """

    def __init__(self, given: Mapping[str, Any], pushed: str = "") -> None:
        names = declarations_of(*GROUPS)
        self.given = {name: value for name, value in given.items() if name in names}
        for group in GROUPS:
            group.pick(self.given)
        self.system = SystemSettings.pick(self.given)
        self.namespace = _joined(pushed, self.system.namespace)
        self.file = ParamsFile(self.system.params_file)

    def full_name(self, name: str) -> str:
        return f"{self.namespace.rstrip('/')}/{name}"

    def of(self, executable: str, name: str = "") -> dict[str, Any]:
        """Return a node's checked parameters. A second Lidar node inherits the first's section."""
        values = self.file.values_for(self.full_name(executable))
        values |= self.file.values_for(self.full_name(name or executable))
        values = {key: _converted(key, value) for key, value in values.items()} | self.given
        groups = groups_of(executable)
        for group in groups:
            group.pick(values)
        own = {*declarations_of(*groups), "use_sim_time"}
        return {
            key: [float(number) for number in value] if _is_vector(key) else value
            for key, value in values.items()
            if key in own or key not in _DECLARED  # the node itself warns of an unknown name
        }

    def unused_in_file(self) -> Iterator[str]:
        """Yield a warning for each of our settings that has no effect where the file has it."""
        for pattern, values in self.file.sections:
            node = re.sub(r"_\d+$", "", pattern.rpartition("/")[2])
            similar = difflib.get_close_matches(node, PARAMETERS, n=1)
            own = set(declarations_of(*PARAMETERS[similar[0]])) if similar else set()
            if node not in PARAMETERS and own & set(values):
                yield f"{pattern} in params_file is no node of ours; did you mean {similar[0]}?"
            for name in values:
                if name in _LAUNCH_ONLY and node in (*PARAMETERS, "*", "**"):
                    yield f"{name} has no effect in params_file; give it as a launch argument"
                elif node in PARAMETERS and (owners := _owners(name)) and node not in owners:
                    yield f"{name} has no effect under {pattern}; move it to {owners[0]}"


def _owners(name: str) -> list[str]:
    """Return the nodes that have this parameter."""
    return [node for node in PARAMETERS if name in declarations_of(*groups_of(node))]


def _joined(pushed: str, namespace: str) -> str:
    """Join two namespaces. One that is both pushed and passed as an argument counts once."""
    if namespace.startswith("/") and namespace != "/":
        return namespace.rstrip("/")
    outer, inner = f"/{pushed.strip('/')}", f"/{namespace.strip('/')}"
    if inner == "/" or outer.endswith(inner):
        return outer
    return outer.rstrip("/") + inner


def _converted(name: str, value: Any) -> Any:
    """Convert a value to its setting's type. A list of names becomes one text with commas."""
    if name not in _DECLARED:
        return value
    if isinstance(value, list) and isinstance(_DECLARED[name].default, str):
        return ",".join(map(str, value))
    # PyYAML reads `1e-3` as text.
    return _DECLARED[name].parse(value) if isinstance(value, str) else value


def _is_vector(name: str) -> bool:
    return name in _DECLARED and isinstance(_DECLARED[name].default, tuple)
