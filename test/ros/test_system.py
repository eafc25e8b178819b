"""The nodes together: playing, recording, the demo, the doctor, and how they all end."""

import json
import resource
import signal
from functools import partial

import numpy as np
import psutil
import pytest
import soundfile
from live import NOVELTY, TRACKER, audio_messages, await_delivery, rows, skeleton_messages
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, PointCloud2
from std_msgs.msg import Bool

from seq_nodes.recordings.bags.reader import Bag
from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.ros.clouds import to_time
from seq_nodes.simulation.sounds import sound_scene
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.sources.point_cloud import stamp_of
from seq_nodes.streams import NS

T, JOINTS, _ = walking_scene(8, 2, seed=4)
SCENE, LABELS = sound_scene(8, 2, seed=4)


@pytest.fixture
def files(tmp_path):
    np.savez(tmp_path / "walk.npz", t=T, joints=JOINTS)
    soundfile.write(tmp_path / "room.flac", SCENE, 16_000)
    return f"{tmp_path / 'walk.npz'},{tmp_path / 'room.flac'}"


def run(graph, *words):
    return graph.run("-m", "seq_nodes", "run", "--namespace", graph.namespace, *words)


def recorded(graph, folder, topic):
    with Bag(folder) as bag:
        return [message for *_, message in bag.messages([f"{graph.namespace}/{topic}"])]


def test_files_are_played_and_recorded_and_the_bag_replays_to_the_same(graph, files, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    common = ["--novelty-model", DEMO_MODEL, "--rate", 4]
    assert run(graph, "--play", files, "--record", first, "--record-audio", *common).wait() == 0
    assert run(graph, "--play", first, "--record", second, *common).wait() == 0

    assert len(recorded(graph, first, "skeletons")) == len(T)
    assert len(rows(recorded(graph, first, "audio"))) == len(SCENE)
    assert recorded(graph, second, "audio") == []  # not asked for
    for topic in (f"{TRACKER}/tracks", f"{NOVELTY}/scores"):
        before, after = (rows(recorded(graph, bag, topic)) for bag in (first, second))
        assert len(before) > 200
        np.testing.assert_array_equal(before, after)
    assert len(recorded(graph, second, f"{NOVELTY}/events")) == 2 * len(LABELS)

    before = (first / "metadata.yaml").read_bytes()
    small_files = ["--record-audio", "--record-file-mb", 0.1]
    again = run(graph, "--play", files, "--record", first, *small_files, *common)
    assert (again.wait(), f"recording to {first}_2" in again.output) == (0, True)
    assert len(list((tmp_path / "first_2").glob("*.mcap"))) > 1
    assert len(recorded(graph, tmp_path / "first_2", "skeletons")) == len(T)
    assert (first / "metadata.yaml").read_bytes() == before


def test_the_player_waits_for_a_subscriber_and_loops_forwards(graph, files):
    graph.start("player_node", play=files.partition(",")[0], rate=20, loop=True)
    assert graph.health("player_node")["state"].startswith("waiting for a subscriber")
    clouds = graph.listen("skeletons")
    graph.until(lambda: len(clouds) > len(T) + 1)
    played = rows(clouds[: len(T)])["x"]
    np.testing.assert_array_equal(played[np.isfinite(played)], JOINTS[np.isfinite(JOINTS)][::3])
    steps_s = np.diff([stamp_of(cloud.header) for cloud in clouds[: len(T) + 1]]) / NS
    np.testing.assert_allclose(steps_s, [*np.diff(T), 1], atol=1e-6)


def test_the_demo_scores_what_the_nodes_published(graph, tmp_path):
    demo = graph.run("-m", "seq_nodes", "demo", "--out", tmp_path, "--rate", 4)
    assert demo.wait() == 0
    assert str(tmp_path / "report.html") in demo.output
    assert "door: 1 crossed to the left, 2 to the right\nPeople down: 1;" in demo.output
    assert demo.output.splitlines()[-1] == f"Wrote {tmp_path / 'site.html'}"
    sections = json.loads((tmp_path / "report.json").read_text())["sections"]
    people, sounds = (section["methods"] for section in sections)
    assert sections[0]["about"]["frames"] == 400
    assert people["seq_nodes"]["idf1"] > 98
    assert people["seq_nodes"]["rmse_cm"] < people["Kalman filter"]["rmse_cm"]
    assert (sounds["seq_nodes"]["event_recall"], sounds["seq_nodes"]["false_events"]) == (100, 0)


def test_the_demo_takes_a_recording_of_ones_own(graph, files, tmp_path):
    words = [*files.split(","), "--novelty-model", DEMO_MODEL, "--rate", 4]
    assert graph.run("-m", "seq_nodes", "demo", *words, "--out", tmp_path / "out").wait() == 0
    with Bag(tmp_path / "out/bag") as bag:
        assert bag.counts[f"/{TRACKER}/tracks"] == len(T)
        assert bag.counts[f"/{NOVELTY}/events"] == 2 * len(LABELS)
        assert "/audio" not in bag.topics


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_system(graph, tmp_path, number):
    system = run(graph, "--demo", "--online-learning", "--record", tmp_path / "bag")
    tracks = graph.listen(f"{TRACKER}/tracks")
    graph.until(lambda: len(tracks) > 20)
    children = psutil.Process(system.popen.pid).children(recursive=True)
    assert len(children) >= 4
    system.popen.send_signal(number)
    graph.until(lambda: any(map(zombie, children)))  # the second signal comes during the stop
    assert system.stop(number) == (-number if number == signal.SIGKILL else 0)
    graph.until(lambda: not psutil.wait_procs(children, 0.1)[1] or all(map(zombie, children)))
    assert "Traceback" not in system.output
    assert (tmp_path / "bag/metadata.yaml").exists()
    assert len(recorded(graph, tmp_path / "bag", f"{TRACKER}/tracks")) > 20


def zombie(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("executable", [TRACKER, NOVELTY])
def test_a_signal_at_any_moment_ends_a_node_cleanly(graph, executable):
    def loads_ros(node):
        return any("rclpy" in part.path for part in psutil.Process(node.popen.pid).memory_maps())

    for number, has_begun in (
        (signal.SIGINT, lambda node: catches(node.popen.pid, signal.SIGTERM)),
        (signal.SIGTERM, loads_ros),
        (signal.SIGINT, lambda node: "[INFO]" in node.output),
    ):
        node = graph.start(executable)
        graph.until(partial(has_begun, node))
        graph.until(partial(signal_unless_ended, node.popen, number))
        assert node.wait() == 0
        assert "Traceback" not in node.output


def signal_unless_ended(popen, number):
    popen.send_signal(number)
    return popen.poll() is not None


def catches(pid, number):
    """Whether Python has started far enough to have a handler for the signal."""
    with open(f"/proc/{pid}/status") as status:
        mask = next(line.split()[1] for line in status if line.startswith("SigCgt"))
    return int(mask, 16) >> (number - 1) & 1


def test_a_killed_recording_keeps_its_messages(graph, tmp_path):
    recorder = graph.start("recorder_node", record=tmp_path / "bag", record_topics="imu")
    skeletons, imu = graph.publisher("skeletons"), graph.publisher("imu", Imu)
    imu.publish(Imu(orientation_covariance=[float(n) for n in range(9)]))
    for message in skeleton_messages(T, JOINTS):
        skeletons.publish(message)
    graph.until(lambda: len(recorded(graph, tmp_path / "bag", "skeletons")) == len(T))
    recorder.stop(signal.SIGKILL)
    assert len(recorded(graph, tmp_path / "bag", "skeletons")) == len(T)
    assert recorded(graph, tmp_path / "bag", "imu")[0].orientation_covariance[8] == 8


@pytest.mark.parametrize("ticking", [False, True])
def test_under_simulated_time_a_bag_has_every_message_on_one_clock(graph, tmp_path, ticking):
    recorder = graph.start(
        "recorder_node", "-r", "/clock:=clock", record=tmp_path / "bag", use_sim_time=True
    )
    skeletons, clock = graph.publisher("skeletons"), graph.publisher("clock", Clock)
    for index, message in enumerate(skeleton_messages(T, JOINTS)):
        if ticking and index > 2:
            clock.publish(Clock(clock=to_time(index * NS)))
        skeletons.publish(message)
    health = graph.health("recorder_node", lambda h: int(h["written"]) >= len(T))
    assert ("/clock" in health["message"]) != ticking
    assert recorder.stop() == 0
    with Bag(tmp_path / "bag") as bag:
        assert bag.counts[f"{graph.namespace}/skeletons"] == len(T)
        assert {time_ns < 1000 * NS for _, time_ns, _ in bag.raw(bag.topics)} == {ticking}


def test_an_abandoned_mute_is_recorded_as_ended(graph, tmp_path):
    recorder = graph.start("recorder_node", record=tmp_path / "bag")
    mute = graph.publisher(f"{NOVELTY}/mute", Bool)
    mute.publish(Bool(data=True))
    await_delivery(mute)
    graph.node.destroy_publisher(mute)
    graph.until(lambda: "the mute has ended" in recorder.output)
    assert recorder.stop() == 0
    assert [m.data for m in recorded(graph, tmp_path / "bag", f"{NOVELTY}/mute")] == [True, False]


def test_a_node_that_dies_is_started_again_on_request(graph):
    system = run(graph, "--no-novelty", "--respawn")
    graph.until(lambda: "tracking people" in system.output)
    psutil.Process(system.popen.pid).children()[0].kill()
    graph.until(lambda: system.output.count("tracking people") == 2)
    assert system.stop() == 0


def test_a_full_disk_is_reported_and_what_was_recorded_opens(graph, tmp_path):
    recorder = graph.start("recorder_node", record=tmp_path / "bag")
    publisher = graph.publisher("skeletons")
    messages = list(skeleton_messages(T, JOINTS))
    for message in messages[:60]:
        publisher.publish(message)
    graph.until(lambda: len(recorded(graph, tmp_path / "bag", "skeletons")) == 60)
    limit = max(file.stat().st_size for file in (tmp_path / "bag").iterdir()) + 5000
    resource.prlimit(recorder.popen.pid, resource.RLIMIT_FSIZE, (limit, limit))
    for message in messages[60:]:
        publisher.publish(message)
    assert (
        "cannot be written" in graph.health("recorder_node", lambda h: h["level"] == 2)["message"]
    )
    assert recorder.stop() == 0
    kept = rows(recorded(graph, tmp_path / "bag", "skeletons"))["x"]
    assert 26 * 60 <= len(kept) < 26 * len(T)
    np.testing.assert_array_equal(kept, JOINTS[..., 0].ravel()[: len(kept)])


@pytest.mark.parametrize(
    ("executable", "parameters", "reason"),
    [
        (TRACKER, {"tracker_model": DEMO_MODEL}, "this is a 'novelty' model"),
        (TRACKER, {"gate_m": -1}, "gate_m must be a number from 0.05"),
        (NOVELTY, {"novelty_model": "absent.npz"}, "no model at absent.npz"),
        ("player_node", {"play": "absent.wav"}, "no file or bag at absent.wav"),
    ],
)
def test_a_wrong_start_gets_one_line(graph, executable, parameters, reason):
    node = graph.start(executable, **parameters)
    assert node.wait() == 1
    assert len(node.output.splitlines()) == 1
    assert reason in node.output


def test_a_node_that_fails_to_start_shuts_down_ros_and_its_executor(graph):
    program = """
import rclpy
from seq_nodes.ros.support.node import BaseNode

class Failing(BaseNode):
    def __init__(self):
        super().__init__("failing")
        raise LookupError(self.loop)

try:
    Failing.run(lambda: True)
except LookupError as error:
    print(rclpy.ok(), error.args[0].get_nodes())
"""
    process = graph.run("-c", program)
    assert process.wait() == 0
    assert process.output == "False []\n"


def test_an_argument_overrides_the_parameter_file(graph, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        f"/**/{TRACKER}:\n  ros__parameters:\n    coast_s: 2\n    gate_m: 1.5\n    gait_m: 1\n"
    )
    system = run(graph, "--no-novelty", "--params-file", tmp_path / "mine.yaml", "--gate-m", 0.9)
    assert graph.get(TRACKER, "coast_s").integer_value == 2
    assert graph.get(TRACKER, "gate_m").double_value == 0.9
    assert "there is no parameter gait_m; did you mean gate_m?" in system.output


def test_the_doctor_reads_the_live_graph(graph):
    bodies = graph.node.create_publisher(PointCloud2, "bodies", 100)
    sound = graph.node.create_publisher(PointCloud2, "sound", 100)
    doctor = graph.run("-m", "seq_nodes", "doctor")
    graph.until(lambda: bodies.get_subscription_count() and sound.get_subscription_count())
    optical_mm = 1000 * (JOINTS + np.float32([6, 0, -1]))[..., [1, 2, 0]] * np.float32([-1, -1, 1])
    for body, chunk in zip(
        skeleton_messages(T[:60], optical_mm[:60]), audio_messages(SCENE), strict=False
    ):
        bodies.publish(body)
        sound.publish(chunk)
    assert doctor.wait() == 0
    assert "reliable, volatile" in doctor.output
    assert "results in   map_upright" in doctor.output
    assert doctor.output.splitlines()[-1].split()[4:] == [
        f"skeleton_topic:={graph.namespace}/bodies",
        "length_unit:=mm",
        "sensor_axes:=optical",
        f"audio_topic:={graph.namespace}/sound",
    ]
