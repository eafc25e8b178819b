from array import array
from pathlib import Path

import numpy as np
import psutil
from geometry_msgs.msg import Point, Pose, PoseArray
from live import START_NS, TRACKER, rows, skeleton_messages
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float32MultiArray, Header, String
from visualization_msgs.msg import Marker, MarkerArray

from seq_nodes.activity import Posture
from seq_nodes.cli.main import main
from seq_nodes.ros.clouds import skeleton_cloud, to_time
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.sources.point_cloud import stamp_of
from seq_nodes.streams import NS
from seq_nodes.tracker import TrackerModel

TRACKS = f"{TRACKER}/tracks"
T, JOINTS, _ = walking_scene(8, 3, seed=2)


def follow(graph, publisher, messages, count):
    """The node's answers to `count` messages."""
    tracks = graph.heard[TRACKS]
    tracks.clear()
    graph.send(publisher, messages, tracks)
    graph.until(lambda: len(tracks) >= count)
    return list(tracks)


def connect(graph, **parameters):
    node = graph.start(TRACKER, **parameters)
    graph.listen(TRACKS)
    return node, graph.publisher("skeletons")


def test_a_real_kinect_walk_is_followed_under_one_id(graph, shared):
    walk = np.load(shared / "data/skeleton/sensor/kmt_s02_c0_walk_a.npz")
    _, publisher = connect(graph)
    answers = follow(graph, publisher, skeleton_messages(walk["t"], walk["joints"]), len(walk["t"]))

    assert len(set(rows(answers)["id"])) == 1
    near = [
        len(boxes := rows([answer])) == 1 and np.hypot(boxes["x"] - x, boxes["y"] - y)[0] < 0.25
        for answer, (x, y, _) in zip(answers, np.nanmean(walk["joints"], axis=1), strict=True)
    ]
    print(f"within 25 cm on {np.mean(near):.2%} of {len(near)} frames")
    assert np.mean(near) >= 0.95


def test_the_node_and_the_verb_agree(graph, tmp_path):
    np.savez(tmp_path / "walk.npz", t=T, joints=JOINTS)
    main(["track", str(tmp_path / "walk.npz"), "--out", str(tmp_path / "tracks.csv")])
    offline = np.genfromtxt(
        tmp_path / "tracks.csv", delimiter=",", names=True, dtype=None, encoding="utf-8"
    )
    _, publisher = connect(graph)
    answers = follow(graph, publisher, skeleton_messages(T, JOINTS), len(T))

    assert [stamp_of(a.header) for a in answers] == [START_NS + round(t * NS) for t in T]
    assert {answer.header.frame_id for answer in answers} == {"map"}
    live = rows(answers)
    assert " ".join(live.dtype.names) == "x y z id vx vy size_x size_y confidence heading posture"
    assert len(live) > 2.5 * len(T)
    for name in offline.dtype.names[1:-1]:
        np.testing.assert_allclose(live[name], offline[name], atol=2e-4)
    assert [Posture(code).name.lower() for code in live["posture"]] == offline["posture"].tolist()


def malformed(stamp_ns):
    """Messages that the node must drop."""
    good = JOINTS[0]
    for change in (
        {"data": array("B", bytes(100))},
        {"data": array("B", bytes(17 * 2**20))},
        {"point_step": 0},
        {"width": 2**31},
        {"fields": []},
    ):
        cloud = skeleton_cloud(good, stamp_ns, "map")
        yield type(cloud)(
            **{n: getattr(cloud, n) for n in cloud.get_fields_and_field_types()} | change
        )
    yield skeleton_cloud(np.tile(good, (400, 1, 1)), stamp_ns, "map")
    yield skeleton_cloud(good + np.float32([1e6, 0, 0]), stamp_ns, "map")
    yield skeleton_cloud(good, stamp_ns - NS // 1000, "map")  # the stamp before, again
    yield skeleton_cloud(good, stamp_ns - NS // 5, "map")


def test_malformed_messages_are_counted_and_change_nothing(graph):
    _, publisher = connect(graph)
    clean = rows(follow(graph, publisher, skeleton_messages(T, JOINTS), len(T)))

    def disturbed():  # the same again, as from a looping bag
        for index, message in enumerate(skeleton_messages(T, JOINTS)):
            yield message
            if index == 60:
                yield from malformed(START_NS + round(T[index] * NS) + NS // 1000)

    again = rows(follow(graph, publisher, disturbed(), len(T)))
    health = graph.health(TRACKER, lambda h: h["dropped"] == "9")
    assert health["level"] == 1
    assert "stamped no later" in health["last_drop"]
    assert health["time_resets"] == "1"
    assert again["id"].min() > clean["id"].max()
    np.testing.assert_array_equal(again[["x", "y", "vx", "vy"]], clean[["x", "y", "vx", "vy"]])


def test_odd_values_and_stamps_give_nothing_false(graph):
    _, publisher = connect(graph)

    def odd():
        for index, value in enumerate([np.nan, np.inf, -np.inf, 0.0] * 3):
            yield skeleton_cloud(np.full((2, 13, 3), value), START_NS + index * NS // 15, "map")
        yield skeleton_cloud(np.empty((0, 13, 3)), START_NS + NS, "map")

    assert len(rows(follow(graph, publisher, odd(), 13))) == 0
    for start_ns in (START_NS + 3600 * NS, NS):  # a jump forward, and one back
        boxes = rows(follow(graph, publisher, skeleton_messages(T, JOINTS, start_ns), len(T)))
        assert len(set(boxes["id"])) == 3
        assert all(np.isfinite(boxes[name]).all() for name in boxes.dtype.names)
        assert np.hypot(boxes["vx"], boxes["vy"]).max() < 4
    unstamped = follow(graph, publisher, [skeleton_cloud(JOINTS[0], 0, "map")], 1)
    assert NS + T[-1] * NS <= stamp_of(unstamped[0].header) < 60 * NS  # on the stream's clock


def test_a_stalled_node_loses_nothing_of_a_burst(graph):
    node, publisher = connect(graph)
    with graph.frozen(node):
        for message in skeleton_messages(T, JOINTS):
            publisher.publish(message)
    graph.until(lambda: len(graph.heard[TRACKS]) == len(T))
    health = graph.health(TRACKER, lambda h: h["received"] == str(len(T)))
    assert (health["lost"], health["dropped"]) == ("0", "0")


def test_the_type_and_qos_are_found_again_when_the_publisher_changes(graph):
    _, publisher = connect(graph)
    expected = rows(follow(graph, publisher, skeleton_messages(T, JOINTS), len(T)))
    graph.node.destroy_publisher(publisher)

    best_effort = QoSProfile(depth=500, reliability=ReliabilityPolicy.BEST_EFFORT)
    graph.until(lambda: not graph.node.count_publishers(f"{graph.namespace}/skeletons"))
    wrong = graph.node.create_publisher(String, "skeletons", 1)
    fault = graph.health(TRACKER, lambda h: h["level"] == 2)["message"]
    assert "carries std_msgs/msg/String" in fault
    graph.node.destroy_publisher(wrong)

    publisher = graph.publisher("skeletons", PoseArray, best_effort)
    poses = (
        PoseArray(
            header=Header(stamp=to_time(START_NS + round(t * NS)), frame_id="map"),
            poses=[
                Pose(position=Point(x=x, y=y, z=z)) for x, y, z in frame.reshape(-1, 3).tolist()
            ],
        )
        for t, frame in zip(T, JOINTS, strict=True)
    )
    tracks = graph.heard[TRACKS]
    tracks.clear()
    for count, message in enumerate(poses, 1):  # one by one, as best effort may drop a burst
        publisher.publish(message)
        graph.until(lambda count=count: len(tracks) == count)
    np.testing.assert_allclose(rows(tracks)["x"], expected["x"], atol=1e-4)
    assert graph.health(TRACKER)["type"] == "geometry_msgs/msg/PoseArray"


def test_simulated_time_stamps_a_source_without_stamps(graph):
    graph.start(TRACKER, "-r", "/clock:=clock", use_sim_time=True)
    tracks = graph.listen(TRACKS)
    clock, publisher = (
        graph.publisher("clock", Clock),
        graph.publisher("skeletons", Float32MultiArray),
    )
    for count, (t, frame) in enumerate(zip(T[:10], JOINTS, strict=False), 1):
        clock.publish(Clock(clock=to_time(5 * NS + round(t * NS))))
        publisher.publish(Float32MultiArray(data=frame.ravel().tolist()))
        graph.until(lambda count=count: len(tracks) == count)
    assert stamp_of(tracks[-1].header) == 5 * NS + round(T[9] * NS)
    assert tracks[-1].width == 3


def test_millimetres_are_named_with_the_setting(graph):
    _, publisher = connect(graph)
    for message in skeleton_messages(T, JOINTS * 1000):
        publisher.publish(message)
    health = graph.health(TRACKER, lambda h: h["received"] == str(len(T)))
    assert "set length_unit to mm" in health["message"]
    assert not any(answer.width for answer in graph.heard[TRACKS])


def test_a_parameter_change_is_applied_or_refused_whole(graph):
    _, publisher = connect(graph)
    refused = graph.set(TRACKER, box_margin_m=1.0, coast_s=-1.0)
    assert not refused.successful
    assert refused.reason == "coast_s must be a number from 0 up to 10, not -1.0"
    assert not graph.set(TRACKER, box_margin_m="wide").successful
    assert not graph.set(TRACKER, box_margin_m=float("nan")).successful
    assert not graph.set(TRACKER, length_unit="mm").successful
    assert graph.get(TRACKER, "box_margin_m").double_value == 0.1
    narrow = rows(follow(graph, publisher, skeleton_messages(T, JOINTS), len(T)))

    assert graph.set(TRACKER, box_margin_m=1).successful  # a whole number will do
    wide = rows(follow(graph, publisher, skeleton_messages(T, JOINTS), len(T)))
    np.testing.assert_allclose(wide["size_x"] - narrow["size_x"], 1.8, atol=1e-4)


def test_markers_show_each_person_and_leave_nothing_stale(graph):
    graph.start(TRACKER)
    graph.listen(TRACKS)
    arrays = graph.listen(f"{TRACKER}/markers", MarkerArray)
    publisher = graph.publisher("skeletons")
    tracks = graph.heard[TRACKS]

    def shown_after(t, joints):
        for count, message in enumerate(skeleton_messages(t, joints), 1):
            publisher.publish(message)
            if count % 10 == 0:  # trails need several pictures
                graph.until(lambda m=message: arrays and arrays[-1].markers[0].header == m.header)
        shown = {}
        for update in arrays:
            assert len({(m.ns, m.id) for m in update.markers}) == len(update.markers)
            for marker in update.markers:
                assert (marker.header.frame_id, marker.lifetime.sec) == ("map", 2)
                assert len(marker.colors) == len(marker.points)
                shown[marker.ns, marker.id] = marker
        return {key: marker for key, marker in shown.items() if marker.action != Marker.DELETE}

    shown = shown_after(T[:60], JOINTS[:60])
    graph.until(lambda: len(tracks) == 60)
    boxes = rows(tracks[-1:])
    assert {m.text for m in shown.values()} - {""} == set(map(str, boxes["id"]))
    assert {ns for ns, _ in shown} == {
        "boxes",
        "velocities",
        "trails",
        "paths",
        "spreads",
        "skeletons",
        "ids",
    }
    labels = [marker for (ns, _), marker in shown.items() if ns == "ids"]
    assert {round(label.scale.z / label.scale.x) for label in labels} == {3}
    corners = np.array([[p.x, p.y] for p in shown["boxes", 0].points]).reshape(3, 8, 2)
    np.testing.assert_allclose(corners.mean(axis=1)[:, 0], boxes["x"], atol=1e-5)
    np.testing.assert_allclose(np.ptp(corners, axis=1)[:, 1], boxes["size_y"], atol=1e-5)
    tips = np.array([[p.x, p.y] for p in shown["velocities", 0].points])[1::6]
    np.testing.assert_allclose(tips[:, 1], boxes["y"] + boxes["vy"], atol=1e-5)
    assert shown_after(T[60:90], np.full((30, 1, 13, 3), np.nan)) == {}


def test_services_keep_the_first_model_and_namespaces_share_nothing(new_graph, tmp_path):
    first = tmp_path / "first.npz"
    TrackerModel.load().save(first)
    before = first.stat().st_mtime_ns
    left, right = new_graph(), new_graph()
    right.start(TRACKER)
    _, publisher = connect(left, tracker_model=first)
    right.listen(TRACKS)
    old = rows(follow(left, publisher, skeleton_messages(T, JOINTS), len(T)))

    saved = [Path(graph.call(f"{TRACKER}/save_model").message) for graph in (left, right)]
    assert [path.parent for path in saved] == [
        tmp_path / f"ros_home/seq_nodes{graph.namespace}" / TRACKER for graph in (left, right)
    ]
    assert first.stat().st_mtime_ns == before
    assert right.health(TRACKER)["received"] == "0"
    assert left.call(f"{TRACKER}/reload_model").message == f"loaded {saved[0]}"
    saved[0].write_bytes(b"torn")
    refused = left.call(f"{TRACKER}/reload_model")
    assert (refused.success, "damaged" in refused.message) == (False, True)
    assert left.call(f"{TRACKER}/reset").success
    new = rows(follow(left, publisher, skeleton_messages(T + 8, JOINTS), len(T)))
    assert new["id"].min() > old["id"].max()
    np.testing.assert_allclose(new["x"], old["x"], atol=1e-4)


def test_online_learning_is_switched_while_running_and_leaves_no_child(graph):
    node, publisher = connect(graph)
    process = psutil.Process(node.popen.pid)
    assert "torch" not in "".join(part.path for part in process.memory_maps())
    assert graph.set(TRACKER, online_learning=True).successful
    t, joints, _ = walking_scene(40, 3, seed=3)
    assert len(follow(graph, publisher, skeleton_messages(t, joints), len(t))) == len(t)
    children = graph.until(process.children)
    node.popen.kill()
    graph.until(lambda: all(not c.is_running() or c.status() == "zombie" for c in children))
    assert len(children) == 1
