"""The launch file under `ros2 launch`, where the package has been built with colcon."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from live import NOVELTY, TRACKER, Process

from seq_nodes.recordings.bags.reader import Bag

PARENT = """<launch>
  <arg name="record" default="false"/>
  <arg name="autostart" default="false"/>
  <arg name="namespace" default="{namespace}"/>
  <group>
    <push_ros_namespace namespace="$(var namespace)"/>
    <include file="$(find-pkg-share seq_nodes)/launch/perception.launch.py">
      <arg name="namespace" value="$(var namespace)"/>
      <arg name="novelty" value="false"/>
      <arg name="namespace_tf" value="true"/>
      <arg name="respawn" value="true"/>
    </include>
    <arg name="params_file" default="the sibling's own"/>
    <log message="params_file is $(var params_file)"/>
  </group>
</launch>"""


@pytest.fixture
def ros2_launch(graph, tmp_path):
    asked = ["ros2", "pkg", "prefix", "seq_nodes"]
    if not shutil.which("ros2") or subprocess.run(asked, capture_output=True).returncode:
        pytest.skip("needs `ros2 launch` and a sourced colcon build of the package")

    def start(*words):
        command = ["ros2", "launch", *words]
        graph.processes.append(Process(command, start_new_session=True, cwd=tmp_path))
        return graph.processes[-1]

    return start


def interrupt(launch):
    os.killpg(launch.popen.pid, signal.SIGINT)  # as a terminal does
    return launch.wait()


def test_an_including_file_and_ours_leave_each_other_alone(graph, ros2_launch, tmp_path):
    (tmp_path / "robot.launch.xml").write_text(PARENT.format(namespace=graph.namespace[1:]))
    launch = ros2_launch(str(tmp_path / "robot.launch.xml"))
    assert graph.health(TRACKER)["lifecycle"] == "active"
    assert "params_file is the sibling's own" in launch.output
    assert "ignores autostart, record" in launch.output
    assert not (tmp_path / "false").exists()

    [tracker] = psutil.Process(launch.popen.pid).children()
    assert "/tf:=tf" in tracker.cmdline()
    tracker.kill()
    graph.until(lambda: launch.output.count("tracking people") == 2)
    assert interrupt(launch) == 0


def test_an_argument_beats_the_file_without_a_namespace(graph, ros2_launch, tmp_path):
    shipped = Path(__file__).parents[2] / "config/perception.yaml"
    own = f"{TRACKER}:\n  ros__parameters:\n    gate_m: 1.5\n    coast_s: 0.5\n"
    (tmp_path / "mine.yaml").write_text(shipped.read_text() + own)
    words = ["params_file:=mine.yaml", "gate_m:=0.9", "novelty:=false"]
    launch = ros2_launch("seq_nodes", "perception.launch.py", *words)
    assert graph.get(f"/{TRACKER}", "gate_m").double_value == 0.9
    assert graph.get(f"/{TRACKER}", "coast_s").double_value == 0.5
    assert interrupt(launch) == 0


def test_the_demo_is_launched_recorded_and_ended_by_ctrl_c(graph, ros2_launch, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        f"/**/{TRACKER}:\n  ros__parameters:\n    coast_s: 0.5\n    gate_m: 1.5\n"
    )
    words = ["demo:=true", f"namespace:={graph.namespace}", f"record:={tmp_path}/bag"]
    words += [f"params_file:={tmp_path}/mine.yaml", "gate_m:=0.9", "skeleton_topic:=bodies"]
    launch = ros2_launch("seq_nodes", "perception.launch.py", *words)
    events = graph.listen(f"{NOVELTY}/events", DiagnosticArray)
    assert graph.get(TRACKER, "coast_s").double_value == 0.5
    assert graph.get(TRACKER, "gate_m").double_value == 0.9
    graph.until(lambda: events)

    assert interrupt(launch) == 0
    assert launch.output.count("finished cleanly") == 4
    assert "Traceback" not in launch.output
    with Bag(tmp_path / "bag") as bag:
        assert bag.counts[f"{graph.namespace}/bodies"] > 20
        assert bag.counts[f"{graph.namespace}/{TRACKER}/tracks"] > 20
        assert bag.counts[f"{graph.namespace}/{NOVELTY}/events"] % 2 == 0


def test_a_missing_rviz_stops_the_launch_before_any_node_starts(ros2_launch):
    if not subprocess.run(["ros2", "pkg", "prefix", "rviz2"], capture_output=True).returncode:
        pytest.skip("needs a ROS 2 without rviz2")
    launch = ros2_launch("seq_nodes", "perception.launch.py", "demo:=true", "rviz:=true")
    assert launch.wait() == 1
    assert "rviz2 is not installed" in launch.output
    assert "process started" not in launch.output
