"""The launch file under `ros2 launch`, where the package has been built with colcon."""

import os
import shutil
import signal
import subprocess

import pytest
from diagnostic_msgs.msg import DiagnosticArray
from live import NOVELTY, TRACKER, Process

from seq_nodes.recordings.bags.reader import Bag


def test_the_demo_is_launched_recorded_and_ended_by_ctrl_c(graph, tmp_path):
    asked = ["ros2", "pkg", "prefix", "seq_nodes"]
    if not shutil.which("ros2") or subprocess.run(asked, capture_output=True).returncode:
        pytest.skip("needs `ros2 launch` and a sourced colcon build of the package")
    (tmp_path / "mine.yaml").write_text(
        f"/**/{TRACKER}:\n  ros__parameters:\n    coast_s: 0.5\n    gate_m: 1.5\n"
    )
    words = ["demo:=true", f"namespace:={graph.namespace}", f"record:={tmp_path}/bag"]
    words += [f"params_file:={tmp_path}/mine.yaml", "gate_m:=0.9", "skeleton_topic:=bodies"]
    launch = Process(
        ["ros2", "launch", "seq_nodes", "perception.launch.py", *words], start_new_session=True
    )
    graph.processes.append(launch)
    events = graph.listen(f"{NOVELTY}/events", DiagnosticArray)
    assert graph.get(TRACKER, "coast_s").double_value == 0.5
    assert graph.get(TRACKER, "gate_m").double_value == 0.9
    graph.until(lambda: events)

    os.killpg(launch.popen.pid, signal.SIGINT)  # as a terminal does
    assert launch.wait() == 0
    assert launch.output.count("finished cleanly") == 4
    assert "Traceback" not in launch.output
    with Bag(tmp_path / "bag") as bag:
        assert bag.counts[f"{graph.namespace}/bodies"] > 20
        assert bag.counts[f"{graph.namespace}/{TRACKER}/tracks"] > 20
        assert bag.counts[f"{graph.namespace}/{NOVELTY}/events"] % 2 == 0
