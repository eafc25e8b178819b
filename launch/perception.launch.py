"""The people tracker and the sound detector, with a microphone, player, recorder and RViz."""

from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from launch import LaunchDescription
from seq_nodes.ros.system import GROUPS, plan

DECLARED = {name: d for group in GROUPS for name, d in group.declarations().items()}


def nodes(context):
    texts = {name: context.launch_configurations[name] for name in DECLARED}
    system = plan({name: DECLARED[name].parse(text) for name, text in texts.items() if text})
    files = [system.settings.params_file] if system.settings.params_file else []
    shared = {
        "namespace": system.settings.namespace or None,
        "remappings": list(system.remappings.items()),
        "output": "screen",
    }
    actions = [
        Node(
            package="seq_nodes",
            executable=node.executable,
            name=node.executable,
            parameters=[*files, node.parameters],
            on_exit=Shutdown(reason=f"{node.executable} has ended"),
            **shared,
        )
        for node in system.nodes
    ]
    if system.settings.rviz:
        view = Path(get_package_share_directory("seq_nodes"), "config", "perception.rviz")
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=["-d", str(view), "-f", system.display_frame],
                parameters=[{"use_sim_time": system.sim_time}],
                **shared,
            )
        )
    return actions


def generate_launch_description():
    # An argument stays empty until it is given, so that it does not override the parameter file.
    arguments = [
        DeclareLaunchArgument(
            name,
            default_value="",
            description=f"{d.description} ({d.allowed}; unless given: {d.default_text or 'empty'})",
        )
        for name, d in DECLARED.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=nodes)])
