"""Falls and zones through the tracker node, and the examples that act on them."""

import csv
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from live import START_NS, TRACKER, needs_types, rows, skeleton_messages, values_of
from rclpy.qos import DurabilityPolicy, QoSProfile
from visualization_msgs.msg import Marker, MarkerArray

from seq_nodes.cli.main import main
from seq_nodes.ros.clouds import header_at, points_cloud
from seq_nodes.simulation.falls import Descent, walk_and_descend
from seq_nodes.streams import NS

EXAMPLES = Path(__file__).parents[2] / "examples"
HISTORY = QoSProfile(depth=200, durability=DurabilityPolicy.TRANSIENT_LOCAL)
T = np.arange(70) / 10
JOINTS = walk_and_descend(T, np.array([1, 5 + 0j]), Descent(np.pi / 2))
ZONES = """zones:
  door: {line: [[2, -1], [2, 1]]}
  press: {area: [[4, -2], [6, -2], [6, 2], [4, 2]]}
  mirror: {area: [[0, 8], [7, 8], [7, 13], [0, 13]], ignore: true}
"""


def example(graph, name, *words):
    remaps = ["-r", f"__ns:={graph.namespace}", "-r", "/tf:=tf"]
    direct = os.environ | {"no_proxy": "127.0.0.1"}
    return graph.run(EXAMPLES / name, *words, "--ros-args", *remaps, env=direct)


@pytest.fixture
def webhook():
    """A server on loopback that refuses its first request. Gives its URL and what it accepted."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204 if len(posts) > 1 else 503)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/alarm", posts
        server.shutdown()


def test_a_fall_reaches_every_output_and_its_alarm_outlasts_the_sensor(graph, tmp_path, webhook):
    zones, (url, posts) = tmp_path / "zones.yaml", webhook
    zones.write_text(ZONES)
    both = np.stack([JOINTS, np.add(JOINTS, (0, 10, 0))], axis=1)
    graph.start(TRACKER, zones=zones)
    example(graph, "send_alarms.py", url)
    events, occupancy, alarms = (
        graph.listen(f"{TRACKER}/{name}", DiagnosticArray, HISTORY)
        for name in ("events", "occupancy", "alarms")
    )
    tracks, joints = (graph.listen(f"{TRACKER}/{name}") for name in ("tracks", "joints"))
    pictures = graph.listen(f"{TRACKER}/markers", MarkerArray)
    graph.until(lambda: graph.node.count_subscribers(f"{graph.namespace}/{TRACKER}/events") == 2)
    publisher = graph.publisher("skeletons")
    for message in skeleton_messages(T, both):
        publisher.publish(message)

    def texts(picture):
        return {marker.text for marker in picture.markers if marker.action == Marker.ADD} - {""}

    def counts():
        return {status.name: values_of(status) for status in occupancy[-1].status}

    graph.until(lambda: len(posts) == 3 and len(joints) == len(T) and "LOST" in texts(pictures[-1]))
    assert [post["event"] for post in posts] == ["fall", "fall", "lost"]  # the first was refused
    live = [values_of(array.status[0]) for array in events]
    assert [(e["event"], e["level"]) for e in live[2:]] == [("fall", 2), ("lost", 2)]
    np.savez(tmp_path / "walk.npz", t=T, joints=both)
    main(f"track {tmp_path}/walk.npz --zones {zones} --events {tmp_path}/events.csv".split())
    with open(tmp_path / "events.csv") as file:
        offline = [(r["event"], r["zone"], round(float(r["t"]) * NS)) for r in csv.DictReader(file)]
    assert [(e["event"], e["zone"], int(e["stamp_ns"]) - START_NS) for e in live[:3]] == offline

    [box], body = rows(tracks[-1:]), rows(joints[-1:])
    assert (box["posture"], " ".join(body.dtype.names)) == (3, "x y z joint_id confidence id")
    assert body[["joint_id", "id"]].tolist() == [(joint, box["id"]) for joint in range(13)]
    assert np.abs(np.c_[body["x"], body["y"], body["z"]] - JOINTS[-1]).mean() < 0.1
    assert any({"lying", "FALL", "press\npeople 1", "mirror"} <= texts(each) for each in pictures)
    assert (counts()["press"]["level"], counts()["door"]["cross_right"]) == (3, "1")
    assert [status.message for status in alarms[-1].status] == ["lost"]

    zones.write_text(ZONES + "  hall: {area: [[0, 0]]}\n")
    refused = graph.call(f"{TRACKER}/reload_zones")
    assert (refused.success, "zones.yaml, line 5" in refused.message) == (False, True)
    zones.write_text(ZONES.replace("press", "lathe"))
    assert graph.call(f"{TRACKER}/reload_zones").success
    assert graph.call(f"{TRACKER}/clear_lost").success
    graph.until(lambda: len(events) == 6 and not alarms[-1].status and "lathe" in counts())
    assert [array.status[0].message for array in events[4:]] == ["leave", "cleared"]
    assert counts()["door"]["cross_right"] == "1"


@needs_types
@pytest.mark.usefixtures("types")
def test_the_speed_limit_falls_near_people_and_when_the_obstacles_pause(graph):
    kind = pytest.importorskip("nav2_msgs.msg").SpeedLimit
    from tf2_msgs.msg import TFMessage

    example(graph, "slow_near_people.py")
    limits = graph.listen("speed_limit", kind)
    tf, obstacles = graph.publisher("tf", TFMessage), graph.publisher(f"{TRACKER}/obstacles")
    robot = TransformStamped(header=header_at(0, "odom"), child_frame_id="base_link")
    robot.transform.translation.x = 10.0

    def gives(percent, points):
        tf.publish(TFMessage(transforms=[robot]))
        obstacles.publish(points_cloud(np.reshape(points, (-1, 3)), 0, "odom"))
        return limits and limits[-1].speed_limit == pytest.approx(percent)

    for percent, points in (100, []), (60, [12, 0, 1]), (20, [10, 0.5, 1]), (100, [0, 0, 1]):
        graph.until(lambda percent=percent, points=points: gives(percent, points))
    graph.until(lambda: limits[-1].speed_limit == 20)
    assert all(limit.percentage for limit in limits)
