"""Which nodes the launch file and `seq-nodes run` start, and with what."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from seq_nodes.errors import InputError
from seq_nodes.ros.bringup.loopback import private_graph
from seq_nodes.ros.bringup.system import plan
from seq_nodes.ros.node_settings import LIDAR, NOVELTY, RECORDER, TRACKER, groups_of
from seq_nodes.simulation.walkers import walking_scene


def started(pushed="", **given):
    return {node.name: node for node in plan(given, pushed).nodes}


@pytest.fixture
def params_file(tmp_path):
    def write(**sections):
        lines = (f"{name}: {{ros__parameters: {{{text}}}}}" for name, text in sections.items())
        (tmp_path / "mine.yaml").write_text("\n".join(lines))
        return str(tmp_path / "mine.yaml")

    return write


@pytest.mark.parametrize("pattern", [TRACKER, f"/{TRACKER}", f"/**/{TRACKER}", "/**", "/*"])
def test_an_argument_beats_every_kind_of_section(params_file, pattern):
    file = params_file(**{pattern: "gate_m: 1.5, coast_s: 5e-1, mount_xyz_m: [0, 0, 1.5]"})
    tracker = started(params_file=file, gate_m=0.9)[TRACKER].parameters
    assert (tracker["gate_m"], tracker["coast_s"]) == (0.9, 0.5)
    assert list(map(type, tracker["mount_xyz_m"])) == [float] * 3


def test_a_section_serves_only_the_nodes_that_it_names(params_file):
    file = params_file(**{f"/left/{TRACKER}": "gate_m: 1.5", "/**": "gate_m: 2, alpha: 4"})
    left = started(params_file=file, namespace="left")
    assert left[TRACKER].parameters["gate_m"] == 1.5
    assert left[NOVELTY].parameters == {"alpha": 4, "display_frame": "left/seq_nodes_view"}
    assert started("/right", params_file=file)[TRACKER].parameters["gate_m"] == 2
    assert plan({"params_file": file}).notes == [
        f"/left/{TRACKER} in params_file is not /{TRACKER}"
    ]


def test_the_shipped_parameter_file_changes_nothing():
    file = str(Path(__file__).parents[2] / "config/perception.yaml")
    with_file, without = started(params_file=file), started()
    assert list(with_file) == [TRACKER, NOVELTY]
    assert plan({"params_file": file}).notes == []
    for name, node in with_file.items():
        assert len(node.parameters) > len(without[name].parameters)
        for group in groups_of(name):
            assert group.pick(node.parameters) == group.pick(without[name].parameters)


def test_a_wrong_value_in_the_file_stops_the_launch(params_file):
    with pytest.raises(InputError, match=r"gate_m must be a number from 0\.05"):
        started(params_file=params_file(**{TRACKER: "gate_m: -1"}))


@pytest.mark.parametrize(
    ("section", "text", "note"),
    [
        ("/**", "audio_topic: /mic", "audio_topic has no effect in params_file"),
        (LIDAR, "lidar_topic: /points", "give it as a launch argument"),
        (TRACKER, "max_range_m: 9", f"move it to {LIDAR}"),
        (f"/**/{LIDAR}_2", "alpha: 2", f"move it to {NOVELTY}"),
        ("skeleton_tracker", "coast_s: 1", f"did you mean {TRACKER}?"),
    ],
)
def test_a_setting_that_has_no_effect_in_the_file_is_named(params_file, section, text, note):
    [given] = plan({"params_file": params_file(**{section: text})}).notes
    assert note in given


def test_the_sections_of_other_packages_are_left_alone(params_file):
    others = {"camera_node": "fixed_frame: odom, namespace: a", "/**": "use_sim_time: true"}
    assert plan({"params_file": params_file(**others)}).notes == []


@pytest.mark.parametrize(
    "mistake",
    [
        "  ros_parameters:\n    coast_s: 2",
        "  ros__parameters:\n  coast_s: 2",
        "  ros__parameters:\n    coast_s:2",
        "  ros__parameters:\n\tcoast_s: 2",
    ],
)
def test_a_mistake_in_the_file_is_refused_with_its_line(tmp_path, mistake):
    file = tmp_path / "mine.yaml"
    file.write_text(f"{NOVELTY}: {{ros__parameters: {{alpha: 2}}}}\n{TRACKER}:\n{mistake}\n")
    with pytest.raises(InputError, match=r"mine\.yaml, line 4: "):
        started(params_file=str(file))


def test_a_repeated_section_and_a_list_of_topics_are_read(tmp_path):
    section = f"{TRACKER}:\n  ros__parameters:\n    "
    (tmp_path / "mine.yaml").write_text(f"{section}coast_s: 2\n{section}skeleton_topic: [/a, /b]")
    tracker = started(params_file=str(tmp_path / "mine.yaml"))[TRACKER].parameters
    assert (tracker["coast_s"], tracker["skeleton_topic"]) == (2, "/a,/b")


def test_record_in_the_file_starts_the_recorder(params_file):
    file = params_file(**{f"/**/{RECORDER}": "record: bags/run"})
    assert started(params_file=file)[RECORDER].parameters["record"] == "bags/run"
    assert RECORDER not in started(params_file=file, record="false")
    with pytest.raises(InputError, match="names a folder"):
        started(record="True")


@pytest.mark.parametrize(
    ("pushed", "given", "expected"),
    [
        ("", "", "/"),
        ("/robot", "", "/robot"),
        ("/robot", "robot", "/robot"),
        ("/fleet/robot", "robot", "/fleet/robot"),
        ("/my_robot", "robot", "/my_robot/robot"),
        ("/robot", "/other/", "/other"),
        ("", "a/b", "/a/b"),
    ],
)
def test_a_namespace_is_applied_once(pushed, given, expected):
    assert plan({"namespace": given}, pushed).namespace == expected


def test_tf_is_moved_into_the_namespace_on_request():
    assert "/tf" not in started()[TRACKER].remappings
    moved = started(namespace_tf=True, record="bag")
    assert {node.remappings["/tf_static"] for node in moved.values()} == {"tf_static"}


def test_a_playback_marks_its_nodes_as_replaying(tmp_path):
    t, joints, _ = walking_scene(1, 1)
    np.savez(tmp_path / "walk.npz", t=t, joints=joints)
    nodes = started(play=str(tmp_path / "walk.npz"), use_sim_time=True)
    assert nodes[NOVELTY].parameters == {
        "replay": True,
        "use_sim_time": False,
        "display_frame": "seq_nodes_view",
    }
    assert nodes["player_node"].parameters["followers"] == f"{TRACKER},{NOVELTY}"
    assert "replay" not in started()[NOVELTY].parameters


def test_rviz_gets_a_frame_that_will_exist():
    assert plan({"rviz": True, "fixed_frame": "odom", "tracker": False}).display_frame == "odom"
    system = plan({"rviz": True, "namespace": "robot"})
    tracker, novelty = (node.parameters for node in system.nodes)
    assert system.display_frame == tracker["view_frame"] == novelty["display_frame"]


@pytest.mark.parametrize("given", [{}, {"demo": True}, {"fixed_frame": "odom"}, {"tracker": False}])
def test_the_shipped_rviz_configuration_fits_a_system_that_was_started_without_rviz(given):
    view = yaml.safe_load((Path(__file__).parents[2] / "config/perception.rviz").read_text())
    frame = view["Visualization Manager"]["Global Options"]["Fixed Frame"]
    nodes = started(**given)
    assert nodes[NOVELTY].parameters["display_frame"] == frame
    assert TRACKER not in nodes or nodes[TRACKER].parameters["view_frame"] == frame


def test_a_private_graph_needs_no_router(monkeypatch):
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_zenoh_cpp")
    assert private_graph()["RMW_IMPLEMENTATION"] == "rmw_fastrtps_cpp"


def test_each_lidar_gets_a_node_that_feeds_the_tracker(params_file):
    file = params_file(**{TRACKER: "fixed_frame: odom, mount_xyz_m: [0, 0, 1]"})
    one = started(lidar_topic="/points", params_file=file, max_range_m=9.0)
    assert (one[LIDAR].remappings["points"], one[LIDAR].remappings["skeletons"]) == (
        "/points",
        one[TRACKER].parameters["skeleton_topic"],
    )
    expected = {"fixed_frame": "odom", "mount_xyz_m": [0, 0, 1], "max_range_m": 9}
    assert one[LIDAR].parameters == expected
    assert "mount_xyz_m" not in one[TRACKER].parameters  # or it would apply twice

    three = started(lidar_topic="/a, /b", skeleton_topic="/camera")
    assert three[f"{LIDAR}_2"].remappings["points"] == "/b"
    tracked = three[TRACKER].parameters["skeleton_topic"]
    assert tracked == f"/camera,{LIDAR}/skeletons,{LIDAR}_2/skeletons"
    with pytest.raises(InputError, match="describes one sensor"):
        started(lidar_topic="/a,/b", params_file=file)


def test_the_demo_starts_from_scans_unless_skeletons_are_asked_for():
    assert LIDAR in started(demo=True)
    assert LIDAR not in started(demo=True, skeleton_topic="bodies")


def test_the_listener_takes_the_frame_that_a_file_tracks_in(params_file):
    novelty = started(params_file=params_file(**{TRACKER: "fixed_frame: odom"}))[NOVELTY]
    assert novelty.parameters == {"fixed_frame": "odom", "display_frame": "seq_nodes_view"}
