"""The people tracker and the sound detector, with Lidars, microphone, player, recorder and RViz."""

import inspect
import json
import subprocess
from pathlib import Path

from ament_index_python.packages import (
    PackageNotFoundError,
    get_package_prefix,
    get_package_share_directory,
)
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    LogInfo,
    OpaqueFunction,
    Shutdown,
)
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node

from launch import LaunchDescription

INHERITED = ("use_sim_time",)  # a whole robot has one clock
RESPAWN_DELAY_S = 0.5  # a node must be back before Nav2's lifecycle manager misses it


def ask(*words):
    """Run seq_nodes/ros/bringup/launch_plan.py, and return its answer."""
    script = Path(get_package_prefix("seq_nodes"), "lib", "seq_nodes", "launch_plan")
    answer = subprocess.run([script, *words], capture_output=True, text=True)
    if answer.returncode:
        raise RuntimeError(answer.stderr.strip())
    return json.loads(answer.stdout)


def including_action():
    """Return the action that includes this file. `ros2 launch` uses such an action too.

    Launch keeps the arguments of all files in one table. Only this action knows which of them were
    passed to this file. Launch does not hand it over, so it is looked up in the call stack.
    """
    callers = (entry.frame.f_locals.get("self") for entry in inspect.stack(context=0))
    return next((each for each in callers if isinstance(each, IncludeLaunchDescription)), None)


def passed_names(context, include):
    return {
        perform_substitutions(context, normalize_to_list_of_substitutions(name))
        for name, _ in include.launch_arguments
    }


def start(context, names, include):
    # An argument is empty unless it is given, so that it does not override the parameter file.
    texts = {name: text for name in names if (text := context.launch_configurations[name])}
    ours = {*passed_names(context, include), *INHERITED} if include else set(names)
    given = {name: text for name, text in texts.items() if name in ours}
    system = ask(json.dumps(given), context.launch_configurations.get("ros_namespace", ""))

    notes = system["notes"]
    if foreign := sorted(set(texts) - ours):
        notes.append(f"seq_nodes ignores {', '.join(foreign)}, which the include does not pass on")
    actions = [LogInfo(msg=note) for note in notes]
    actions += [our_node(node, system) for node in system["nodes"]]
    if system["settings"]["rviz"]:
        actions.append(rviz(system))
    return actions


def our_node(node, system):
    """Return a node. Its exit ends a playback, but never the launch of a whole robot."""
    playing = system["playing"]
    return Node(
        package="seq_nodes",
        executable=node["executable"],
        name=node["name"],
        namespace=system["namespace"],
        parameters=[node["parameters"]] if node["parameters"] else None,
        remappings=list(node["remappings"].items()),
        on_exit=Shutdown(reason=f"{node['name']} has ended") if playing else None,
        respawn=system["settings"]["respawn"] and not playing,
        respawn_delay=RESPAWN_DELAY_S,
        output="screen",
    )


def rviz(system):
    """Return RViz. If it is missing, fail now: later, launch would leave the nodes running."""
    try:
        get_package_prefix("rviz2")
    except PackageNotFoundError:
        raise RuntimeError("rviz2 is not installed; install it, or leave out rviz:=true") from None
    view = Path(get_package_share_directory("seq_nodes"), "config", "perception.rviz")
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=system["namespace"],
        arguments=["-d", str(view), "-f", system["display_frame"]],
        parameters=[{"use_sim_time": system["sim_time"]}],
        remappings=list(system["remappings"].items()),
        output="screen",
    )


def generate_launch_description():
    descriptions = ask()
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in descriptions.items()
    ]
    nodes = OpaqueFunction(function=start, args=[list(descriptions), including_action()])
    # The group's scope keeps our declarations from the files that are included after this one.
    return LaunchDescription([GroupAction([*arguments, nodes])])
