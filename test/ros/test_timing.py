"""Everything applies at the time it was measured, however late or fast it is handled."""

import itertools
import time
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from hypothesis import given
from hypothesis import strategies as st
from live import START_NS, TRACKER, needs_types, rows, skeleton_messages
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float32MultiArray, Int64
from std_srvs.srv import Trigger

from seq_nodes.cli.main import main
from seq_nodes.recordings.bags.reader import Bag
from seq_nodes.recordings.bags.writer import BagWriter
from seq_nodes.ros.clouds import header_at, skeleton_cloud, to_time
from seq_nodes.ros.support import executor, throttle
from seq_nodes.ros.support.node import LATCHED, BaseNode
from seq_nodes.ros.support.timeline import Timeline
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.sources.point_cloud import stamp_of
from seq_nodes.streams import NS

TRACKS = f"{TRACKER}/tracks"
OWN_TF = ("-r", "/tf:=tf", "-r", "/tf_static:=tf_static")
T, JOINTS, _ = walking_scene(40, 1, 30, seed=2)
BODY = JOINTS[np.isfinite(JOINTS).all(axis=(1, 2, 3))][0]


@pytest.fixture
def own_node(ros):
    """A node in the test's process. It works only while the test steps it."""
    node = BaseNode("in_process")
    yield node
    node.loop.shutdown()
    node.destroy_node()


def test_messages_are_handled_in_the_order_sent_and_each_topic_keeps_its_order(own_node):
    done = []
    inputs = {
        name: own_node.subscribe(f"~/{name}", (), lambda data, _: done.append(data), raw=True)
        for name in "abc"
    }

    @given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 50)), max_size=30))
    def check(items):
        latest, expected = {}, []
        done.clear()
        for index, (name, sent_ns) in enumerate(items):
            inputs[name].receive(index, {"source_timestamp": sent_ns, "received_timestamp": 50})
            latest[name] = max(sent_ns, latest.get(name, 0))
            expected.append((latest[name], index))
        own_node.loop.step(0)
        assert done == [index for _, index in sorted(expected)]

    check()


def test_a_message_that_was_just_sent_does_not_overtake_the_backlog_of_another_topic(own_node):
    handled = []
    slow, fast = (own_node.create_publisher(Int64, topic, 100) for topic in ("~/slow", "~/fast"))
    for topic in ("~/slow", "~/fast"):
        own_node.subscribe(topic, ["std_msgs/msg/Int64"], lambda m, _: handled.append(m.data))
    own_node.loop.step_until(lambda: all(each.publishers for each in own_node.inputs))
    for number in range(100):
        (slow if number % 10 == 9 else fast).publish(Int64(data=number))
        while number % 10 == 9 and len(handled) <= number:
            own_node.loop.step(1)
    assert handled == list(range(100))


def test_a_node_whose_messages_never_pause_answers_requests(graph, own_node):
    publisher = own_node.create_publisher(Int64, "~/busy", 100)
    busy = own_node.subscribe("~/busy", ["std_msgs/msg/Int64"], lambda m, _: publisher.publish(m))
    own_node.loop.step_until(lambda: busy.publishers)
    publisher.publish(Int64())
    own_node.loop.step_until(lambda: busy.received > 1)
    own_node.offer("count", lambda: str(busy.received))
    client = graph.node.create_client(Trigger, "/in_process/count")
    graph.until(client.service_is_ready)
    answer = client.call_async(Trigger.Request())
    graph.until(lambda: own_node.loop.step(1) or answer.done())
    assert int(answer.result().message) > 1


@pytest.mark.parametrize(("cost_s", "pictures"), [(0.001, 50), (0.045, 10)])
def test_pictures_come_ten_times_a_second_or_less_often_if_they_are_costly(
    own_node, monkeypatch, cost_s, pictures
):
    clock = SimpleNamespace(now_s=0.0, cpu_s=0.0)
    simulated = SimpleNamespace(monotonic=lambda: clock.now_s, thread_time=lambda: clock.cpu_s)
    for module in (executor, throttle):
        monkeypatch.setattr(module, "time", simulated)
    output = throttle.ThrottledOutput(own_node, Int64, "~/pictures")
    own_node.create_subscription(Int64, "~/pictures", lambda _: None, 1)
    drawn = []

    def draw(number):
        clock.cpu_s += cost_s
        drawn.append(number - round(clock.now_s * 100))
        return Int64()

    for number in range(506):  # five seconds of frames at 100 Hz
        clock.now_s = number / 100
        output.offer(lambda number=number: draw(number))
        own_node.loop.step(0)
    assert drawn == [0] * pictures  # always the latest frame


def test_messages_between_two_ticks_get_times_between_them():
    timeline = Timeline(simulated=True)
    assert timeline.at(77, "a") == 77
    for sent_ms, tick_ms in ((0, 1000), (100, 1200)):
        timeline.tick(Clock(clock=to_time(tick_ms * 10**6)), sent_ms * 10**6)
    times_ms = [timeline.at(sent_ms * 10**6, "a") / 1e6 for sent_ms in (110, 140, 170, 900)]
    assert times_ms == pytest.approx([1200, 1260, 1320, 1400], abs=0.01)
    assert timeline.at(170 * 10**6, "b") == 1200 * 10**6
    for tick_ms, expected_ms in ((1210, 1400), (5, 5)):  # an early tick, then a loop
        timeline.tick(Clock(clock=to_time(tick_ms * 10**6)), NS)
        assert timeline.at(NS, "a") / 1e6 == pytest.approx(expected_ms, abs=0.01)


def test_a_source_without_stamps_keeps_its_times_through_a_stall(graph):
    node = graph.start(TRACKER)
    tracks = graph.listen(TRACKS)
    publisher = graph.publisher("skeletons", Float32MultiArray)
    before_ns, after_ns = [], []
    with graph.frozen(node):
        for _ in range(10):
            before_ns.append(time.time_ns())
            publisher.publish(Float32MultiArray(data=BODY.ravel().tolist()))
            after_ns.append(time.time_ns())
    graph.until(lambda: len(tracks) == 10)
    stamps_ns = np.array([stamp_of(cloud.header) for cloud in tracks])
    assert ((before_ns <= stamps_ns) & (stamps_ns <= after_ns)).all()


def test_simulated_time_without_a_clock_is_no_silent_state(graph):
    graph.start(TRACKER, "-r", "/clock:=clock", use_sim_time=True)
    tracks = graph.listen(TRACKS)
    graph.publisher("skeletons").publish(skeleton_cloud(BODY, START_NS, "map"))
    graph.until(lambda: tracks)
    health = graph.health(TRACKER)
    assert (health["level"], "/clock" in health["message"]) == (1, True)


def test_playback_at_the_highest_rate_gives_what_the_verb_gives(graph, tmp_path):
    """More frames than a queue holds, and without stamps."""
    with BagWriter(tmp_path / "in") as bag:
        bag.add_topic("/bodies", "std_msgs/msg/Float32MultiArray")
        for t, frame in zip(T, JOINTS, strict=True):
            message = Float32MultiArray(data=frame.ravel().tolist())
            bag.write("/bodies", START_NS + round(t * NS), serialize_message(message))
    words = ["--play", tmp_path / "in", "--rate", 100, "--record", tmp_path / "out", "--no-novelty"]
    assert graph.run("-m", "seq_nodes", "run", "--namespace", graph.namespace, *words).wait() == 0
    with Bag(tmp_path / "out") as bag:
        live = rows([message for *_, message in bag.messages([f"{graph.namespace}/{TRACKS}"])])

    for name in ("in", "out"):  # what was recorded of the playback is on the bag's clock too
        main(["track", str(tmp_path / name), "--out", str(tmp_path / f"{name}.csv")])
        offline = np.genfromtxt(tmp_path / f"{name}.csv", delimiter=",", names=True)
        assert len(offline) > 1000
        for column in ("x", "vx", "id"):
            np.testing.assert_allclose(live[column], offline[column], atol=2e-4)


def link(parent, child, stamp_ns=0, x=0.0):
    from tf2_msgs.msg import TFMessage

    stamped = TransformStamped(header=header_at(stamp_ns, parent), child_frame_id=child)
    stamped.transform.translation.x = x
    return TFMessage(transforms=[stamped])


@needs_types
@pytest.mark.usefixtures("types")
def test_skeletons_meet_their_transforms_after_a_stall_and_beside_a_volatile_publisher(graph):
    from tf2_msgs.msg import TFMessage

    mount = graph.node.create_publisher(TFMessage, "tf_static", LATCHED)
    mount.publish(link("base", "camera", x=0.5))
    graph.node.create_publisher(TFMessage, "tf_static", 10)
    node = graph.start(TRACKER, *OWN_TF, fixed_frame="odom")
    tracks = graph.listen(TRACKS)
    tf, skeletons = graph.publisher("tf", TFMessage), graph.publisher("skeletons")

    with graph.frozen(node):
        for step in range(300):  # 100 Hz, with the robot speeding up
            stamp_ns = START_NS + step * NS // 100
            x = (step / 100) ** 2 / 4
            tf.publish(link("odom", "base", stamp_ns, x))
            if step % 10 == 0:
                seen = BODY - np.float32([x + 0.5, 0, 0])
                skeletons.publish(skeleton_cloud(seen, stamp_ns, "camera"))
    graph.until(lambda: len(tracks) == 30)
    boxes = rows(tracks)
    assert np.ptp(boxes["x"]) < 0.03
    assert boxes["x"][-1] == pytest.approx(BODY[..., 0].mean(), abs=0.15)
    assert graph.health(TRACKER)["dropped"] == "0"


@needs_types
@pytest.mark.usefixtures("types")
def test_the_upright_frame_and_the_view_frame_get_their_transforms(graph):
    from scipy.spatial.transform import Rotation
    from tf2_msgs.msg import TFMessage

    graph.start(TRACKER, *OWN_TF, view_frame="view")
    tracks = graph.listen(TRACKS)
    publisher = graph.publisher("skeletons")
    optical = BODY[..., [1, 2, 0]] * np.float32([-1, -1, 1])
    for t in T[:10]:
        publisher.publish(skeleton_cloud(optical, START_NS + round(t * NS), "camera_optical"))
    graph.until(lambda: len(tracks) == 10)

    late = graph.listen("tf_static", TFMessage, LATCHED)
    upright, view = graph.until(lambda: late)[-1].transforms
    assert upright.header.frame_id == "camera_optical"
    assert upright.child_frame_id == view.header.frame_id == tracks[-1].header.frame_id
    assert view.child_frame_id == "view"
    q = upright.transform.rotation
    np.testing.assert_allclose(
        Rotation.from_quat([q.x, q.y, q.z, q.w]).apply(BODY[0]), optical[0], atol=1e-5
    )


@needs_types
@pytest.mark.usefixtures("types")
def test_the_view_frame_lies_on_the_floor_among_the_people(graph):
    from tf2_msgs.msg import TFMessage

    graph.start(TRACKER, *OWN_TF, view_frame="view")
    tracks = graph.listen(TRACKS)
    publisher = graph.publisher("skeletons")
    body = BODY - BODY.mean(axis=(0, 1)) * [1, 1, 0]
    people = np.concatenate([body + np.float32([x, -20, -1.5]) for x in (30, 31, 36)])
    for t in T[:20]:
        publisher.publish(skeleton_cloud(people, START_NS + round(t * NS), "lidar"))
    graph.until(lambda: len(tracks) == 20)

    late = graph.listen("tf_static", TFMessage, LATCHED)
    [view] = graph.until(lambda: late)[-1].transforms
    place = view.transform.translation
    assert (place.x, place.y, place.z) == pytest.approx((33, -20, -1.5), abs=0.1)


@needs_types
@pytest.mark.usefixtures("types")
def test_a_sensor_that_moves_without_a_fixed_frame_is_pointed_out(graph):
    from tf2_msgs.msg import TFMessage

    tf = graph.node.create_publisher(TFMessage, "tf", 100)
    graph.start(TRACKER, *OWN_TF)
    skeletons = graph.publisher("skeletons")
    steps = itertools.count()

    def drive():
        step = next(steps)
        tf.publish(link("odom", "camera", START_NS + step * NS // 10, step / 10))
        skeletons.publish(skeleton_cloud(BODY, START_NS + step * NS // 10, "camera"))

    graph.node.create_timer(0.1, drive)
    assert graph.health(TRACKER, lambda h: "set fixed_frame to odom" in h["message"])["level"] == 1


def test_two_clocks_on_one_topic_are_an_error(graph):
    graph.start(TRACKER)
    publisher = graph.publisher("skeletons")
    early, late = (skeleton_messages(T, JOINTS, START_NS + shift_ns) for shift_ns in (0, NS))

    def send_both():  # on a timer, since a burst might be one sensor that catches up
        for message in (*itertools.islice(early, 1), *itertools.islice(late, 1)):
            publisher.publish(message)

    graph.node.create_timer(0.06, send_both)
    assert "two clocks" in graph.health(TRACKER, lambda h: h["level"] == 2)["message"]
