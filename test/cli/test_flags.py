"""The ways to give a setting on the command line."""

import argparse

import pytest

from seq_nodes.cli.flags import add_settings, for_argparse
from seq_nodes.cli.main import main
from seq_nodes.ros.bringup.system import GROUPS


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("--tracker false", {"tracker": False}),
        ("--tracker=False", {"tracker": False}),
        ("--no-tracker", {"tracker": False}),
        ("--tracker true --novelty false", {"tracker": True, "novelty": False}),
        ("--tracker walk.npz", {"tracker": True, "inputs": ["walk.npz"]}),
        ("--record false", {"record": "false"}),
        ("lidar_topic:=/my_points novelty:=false", {"lidar_topic": "/my_points", "novelty": False}),
        ("--coast_s 1 a_b=c.npz", {"coast_s": 1, "inputs": ["a_b=c.npz"]}),
        ("--mount-xyz-m -1,0,2 --channel -1", {"mount_xyz_m": (-1, 0, 2), "channel": -1}),
        ("mount_rpy_deg:=-90,0,0", {"mount_rpy_deg": (-90, 0, 0)}),
    ],
)
def test_a_setting_may_be_written_as_for_the_launch_file(words, expected):
    parser = argparse.ArgumentParser()
    parser.add_argument("inputs", nargs="*")
    add_settings(parser, *GROUPS)
    given = parser.parse_args(for_argparse(words.split()))
    assert vars(given) == {"inputs": []} | expected


def test_run_takes_such_values():
    with pytest.raises(SystemExit, match="nothing is left to start"):
        main(["run", "--tracker", "false", "--novelty", "false"])


def test_an_unknown_flag_leads_to_the_help_of_its_verb(capsys):
    with pytest.raises(SystemExit):
        main(["track", "walk.npz", "--colour", "red"])
    assert "--colour red; see `seq-nodes track --help`" in capsys.readouterr().err
