"""The detector node's contexts, accepted sounds, positions and clips."""

import numpy as np
import pytest
import soundfile
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from live import NOVELTY, START_NS, audio_messages, await_delivery, needs_types, values_of
from std_msgs.msg import Int64, String
from visualization_msgs.msg import MarkerArray

from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.ros.clouds import header_at
from seq_nodes.ros.support.subscriber import Quality
from seq_nodes.simulation.sounds import sound_scene
from seq_nodes.streams import NS

RATE_HZ = 16_000
ROOM = sound_scene(40, 0, seed=8)[0]
HISTORY = Quality(reliable=True, latched=True).profile(200)


def room(seconds, **tones_hz):
    """The room, with a tone of a second at each `at_<second>`."""
    samples = ROOM[: seconds * RATE_HZ].copy()
    for name, pitch_hz in tones_hz.items():
        first = int(name.removeprefix("at_")) * RATE_HZ
        tone = 0.2 * np.sin(2 * np.pi * pitch_hz * np.arange(RATE_HZ) / RATE_HZ)
        samples[first : first + RATE_HZ] += tone
    return samples


class Patrol:
    """A detector node, and one stream of audio for it."""

    def __init__(self, graph, *ros_words, **parameters):
        self.graph = graph
        self.node = graph.start(NOVELTY, *ros_words, **parameters)
        self.audio = graph.publisher("audio")
        self.heard_s = 0

    def tell(self, topic, message):
        publisher = self.graph.publisher(f"{NOVELTY}/{topic}", type(message))
        publisher.publish(message)
        await_delivery(publisher)
        for _ in range(2):  # a whole status period: the next chunk counts as recorded 0.2 s ago
            self.graph.health(NOVELTY)
        self.graph.node.destroy_publisher(publisher)

    def hear(self, samples):
        """The node's status afterwards."""
        for message in audio_messages(samples, START_NS + self.heard_s * NS, size=RATE_HZ // 5):
            self.audio.publish(message)
        self.heard_s += len(samples) // RATE_HZ
        return self.graph.health(NOVELTY, lambda h: h.get("received") == str(5 * self.heard_s))

    def ended(self, count):
        """The ended events, as a subscriber that starts only now gets them."""
        found = []
        subscription = self.graph.node.create_subscription(
            DiagnosticArray, f"{NOVELTY}/events", found.append, HISTORY
        )
        begun = int(self.graph.health(NOVELTY)["events"])
        self.graph.until(lambda: len(found) >= 2 * max(count, begun))
        self.graph.node.destroy_subscription(subscription)
        events = [values_of(message.status[0]) for message in found]
        return [event for event in events if event["phase"] == "end"]

    def stop(self):
        assert self.node.stop() == 0
        self.graph.node.destroy_publisher(self.audio)


def test_an_accepted_sound_is_normal_after_a_restart_until_it_is_undone(graph):
    patrol = Patrol(graph, novelty_model=DEMO_MODEL)
    listed = graph.listen(f"{NOVELTY}/accepted", DiagnosticArray, HISTORY)
    patrol.hear(room(12, at_4=1800, at_8=1800))
    first, second = patrol.ended(2)
    assert first["kind"] == second["kind"]
    assert float(first["peak_hz"]) == pytest.approx(1800, rel=0.1)
    assert float(first["level_db"]) == pytest.approx(-17, abs=2)
    assert not {"clip", "x"} & set(first)

    patrol.tell("accept", Int64(data=9))
    assert "there is no event 9" in graph.health(NOVELTY, lambda h: h["dropped"] == "1")["message"]
    patrol.tell("accept", Int64(data=int(first["event_id"])))
    [sound] = graph.until(lambda: listed[-1].status)
    patrol.stop()

    patrol = Patrol(graph, novelty_model=DEMO_MODEL)
    patrol.hear(room(12, at_4=1800, at_8=5000))
    assert [round(float(event["peak_hz"]), -3) for event in patrol.ended(1)] == [5000]
    patrol.tell("undo_accept", Int64(data=int(values_of(sound)["number"])))
    graph.until(lambda: not listed[-1].status)
    patrol.hear(room(6, at_3=1800))
    assert float(patrol.ended(2)[-1]["peak_hz"]) == pytest.approx(1800, rel=0.1)


def test_an_event_from_before_a_restart_is_accepted_and_not_a_later_one(graph):
    patrol = Patrol(graph, novelty_model=DEMO_MODEL)
    patrol.hear(room(6, at_3=1800))
    [meant] = patrol.ended(1)
    patrol.stop()

    patrol = Patrol(graph, novelty_model=DEMO_MODEL)
    patrol.hear(room(6, at_3=5000))
    [later] = patrol.ended(1)
    assert (meant["event_id"], later["event_id"]) == ("1", "2")
    assert meant["started_ns"] != later["started_ns"]
    patrol.tell("accept", Int64(data=1))
    patrol.hear(room(12, at_4=1800, at_8=5000))
    assert [round(float(event["peak_hz"]), -3) for event in patrol.ended(2)] == [5000, 5000]


def test_a_context_is_learnt_from_short_stays_and_across_a_restart(graph, tmp_path):
    kitchen = String(data="../kitchen")
    patrol = Patrol(graph)
    patrol.tell("context", kitchen)
    health = patrol.hear(ROOM[: 20 * RATE_HZ])
    assert (health["level"], health["context"]) == (1, kitchen.data)
    assert "no events" in health["message"]
    patrol.tell("context", String(data="x" * 1000))
    health = patrol.hear(room(1))
    assert (health["level"], health["context"], health["dropped"]) == (2, kitchen.data, "0")
    patrol.stop()
    stored = [path.name for path in (tmp_path / "ros_home").rglob("*") if path.is_file()]
    assert stored == ["site_model.progress.npz"]

    patrol = Patrol(graph)
    patrol.tell("context", kitchen)
    health = patrol.hear(room(20, at_16=1800))
    assert (health["level"], float(health["drift"]) < 1) == (0, True)
    [event] = patrol.ended(1)
    assert (event["context"], event["min_log_prob"]) == (kitchen.data, "nan")
    assert (int(event["onset_ns"]) - START_NS) / NS == pytest.approx(16, abs=0.25)


@needs_types
@pytest.mark.usefixtures("types")
def test_an_event_gives_its_place_and_its_clip_and_is_pinned(graph, tmp_path):
    from tf2_msgs.msg import TFMessage

    words = ("-r", "/tf:=tf", "-r", "/tf_static:=tf_static")
    options = {"novelty_model": DEMO_MODEL, "fixed_frame": "map", "clips": tmp_path / "clips"}
    patrol = Patrol(graph, *words, **options)
    arrays = graph.listen(f"{NOVELTY}/markers", MarkerArray)
    tf = graph.publisher("tf", TFMessage)
    assert "events get no position" in patrol.hear(room(2))["message"]
    for step in range(20, 101):  # half a metre a second
        header = header_at(START_NS + step * NS // 10, "map")
        move = TransformStamped(header=header, child_frame_id="base_link")
        move.transform.translation.x = step / 20
        tf.publish(TFMessage(transforms=[move]))
    await_delivery(tf)  # or the burst of audio may overwrite them in DDS's shared memory
    sound = room(8, at_3=1800)
    health = patrol.hear(sound)
    assert (health["level"], health["message"]) == (0, "listening")

    [event] = patrol.ended(1)
    assert (event["frame_id"], float(event["x"])) == ("map", pytest.approx(2.5, abs=0.1))
    clip, rate_hz = soundfile.read(event["clip"])
    assert len(clip) / rate_hz == pytest.approx(3, abs=0.4)
    assert np.abs(clip).max() == pytest.approx(np.abs(sound[:80_000]).max(), abs=0.01)
    [pins] = graph.until(lambda: [m for m in arrays[-1].markers if m.ns == "pins"])
    assert (pins.header.frame_id, pins.points[0].x) == ("map", pytest.approx(float(event["x"])))


def test_channels_that_cancel_are_heard_and_a_dead_one_is_named(graph):
    patrol = Patrol(graph, novelty_model=DEMO_MODEL)
    health = patrol.hear(room(8, at_4=1800)[:, None] * np.float32([1, -1, 0]))
    assert (health["level"], "no signal on channel 2;" in health["message"]) == (1, True)
    assert float(patrol.ended(1)[0]["peak_hz"]) == pytest.approx(1800, rel=0.1)
