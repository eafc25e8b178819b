"""The people tracker and the sound detector, with a microphone, player, recorder and RViz."""

import json
import subprocess
from pathlib import Path

from ament_index_python.packages import get_package_prefix, get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from launch import LaunchDescription


def ask(*words):
    """See seq_nodes/ros/launch_plan.py."""
    script = Path(get_package_prefix("seq_nodes"), "lib", "seq_nodes", "launch_plan")
    answer = subprocess.run([script, *words], capture_output=True, text=True)
    if answer.returncode:
        raise RuntimeError(answer.stderr.strip())
    return json.loads(answer.stdout)


def nodes(context, names):
    texts = {name: context.launch_configurations[name] for name in names}
    system = ask(json.dumps({name: text for name, text in texts.items() if text}))
    settings = system["settings"]
    files = [settings["params_file"]] if settings["params_file"] else []
    shared = {
        "namespace": settings["namespace"] or None,
        "remappings": list(system["remappings"].items()),
        "output": "screen",
    }
    # A playback ends as a whole. On a robot, one node must not end a launch that includes this.
    playing = any(node["executable"] == "player_node" for node in system["nodes"])
    actions = [
        Node(
            package="seq_nodes",
            executable=node["executable"],
            name=node["executable"],
            parameters=[*files, *filter(None, [node["parameters"]])],
            on_exit=Shutdown(reason=f"{node['executable']} has ended") if playing else None,
            **shared,
        )
        for node in system["nodes"]
    ]
    if settings["rviz"]:
        view = Path(get_package_share_directory("seq_nodes"), "config", "perception.rviz")
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=["-d", str(view), "-f", system["display_frame"]],
                parameters=[{"use_sim_time": system["sim_time"]}],
                **shared,
            )
        )
    return actions


def generate_launch_description():
    # An argument stays empty until it is given, so that it does not override the parameter file.
    descriptions = ask()
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=text)
        for name, text in descriptions.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes, args=[descriptions])])
