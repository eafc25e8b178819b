"""`seq-nodes run`: the launch file's nodes and arguments, without `ros2 launch`."""

import argparse

from seq_nodes.cli.flags import add_settings
from seq_nodes.errors import InputError
from seq_nodes.ros.bringup.supervisor import supervise
from seq_nodes.ros.bringup.system import GROUPS, plan


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, *GROUPS)


def run(arguments: argparse.Namespace) -> None:
    system = plan(vars(arguments))
    if system.settings.rviz:
        raise InputError("`run` cannot start RViz; leave out rviz, or use `ros2 launch`")
    supervise(system)
