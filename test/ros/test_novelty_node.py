import itertools
import signal
import subprocess
import sys
from array import array

import numpy as np
import psutil
import pytest
import rclpy.subscription
import soundfile
import soxr
from diagnostic_msgs.msg import DiagnosticArray
from live import CAN_STALL, NOVELTY, START_NS, audio_messages, await_delivery, rows, tick, values_of
from novelty.listening import with_siren
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Bool, Float32, Int16MultiArray
from visualization_msgs.msg import MarkerArray

from seq_nodes.cli.main import main
from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.ros.clouds import audio_cloud
from seq_nodes.simulation.sounds import sound_scene
from seq_nodes.streams import NS

SCORES, EVENTS = f"{NOVELTY}/scores", f"{NOVELTY}/events"
NAMES_SENDERS = "publisher_gid" in getattr(
    getattr(rclpy.subscription, "MessageInfo", None), "__annotations__", ()
)
SCENE, LABELS = sound_scene(15, 3, seed=7)
ROOM = sound_scene(15, 0, seed=8)[0]
SIREN = (0.2 * np.sin(np.arange(32_000) * 0.7)).astype(np.float32)


def connect(graph, kind=PointCloud2, novelty_model=DEMO_MODEL, **parameters):
    node = graph.start(NOVELTY, "-r", "/clock:=clock", novelty_model=novelty_model, **parameters)
    graph.listen(SCORES)
    graph.listen(EVENTS, DiagnosticArray)
    return node, graph.publisher("audio", kind)


def play(graph, publisher, messages):
    """Publish in runs that the node's queue holds, and return its status after the last."""
    health, messages = graph.health(NOVELTY), iter(messages)
    sent = int(health["received"])
    while True:
        count = sum(publisher.publish(m) is None for m in itertools.islice(messages, 480))
        if not count:
            return health
        sent += count
        health = graph.health(NOVELTY, lambda h, sent=sent: int(h["received"]) == sent)


def events(graph, phase="end"):
    found = [values_of(message.status[0]) for message in graph.heard[EVENTS]]
    return [event for event in found if event["phase"] == phase]


def spans(graph, start_ns=START_NS):
    ends = [(int(e["onset_ns"]), int(e["offset_ns"])) for e in events(graph)]
    return (np.array(ends).reshape(-1, 2) - start_ns) / NS


def test_a_model_trained_on_a_real_scene_finds_its_real_sounds(graph, shared, tmp_path):
    bench = [sys.executable, shared / "tools/audio_bench.py"]
    subprocess.run([*bench, "make", tmp_path], check=True, capture_output=True)
    scene, model = tmp_path / "office", tmp_path / "office.npz"
    main(["train", "novelty", str(scene / "train.flac"), "--out", str(model)])
    _, publisher = connect(graph, novelty_model=model)
    samples = soundfile.read(scene / "loud.flac", dtype="float32")[0]
    play(graph, publisher, audio_messages(samples, size=3200))

    labels = np.genfromtxt(scene / "loud.csv", delimiter=",", names=True)
    found = spans(graph)
    overlap = (found[:, :1] < labels["offset_s"]) & (found[:, 1:] > labels["onset_s"])
    print(f"{overlap.any(0).sum()} of {len(labels)} sounds, {(~overlap.any(1)).sum()} false events")
    assert overlap.any(axis=0).mean() >= 0.85
    assert (~overlap.any(axis=1)).sum() <= 1


def test_the_node_and_the_verb_agree(graph, tmp_path):
    soundfile.write(tmp_path / "scene.wav", SCENE, 16_000, "FLOAT")
    files = ["--out", str(tmp_path / "events.csv"), "--scores", str(tmp_path / "scores.csv")]
    main(["detect", str(tmp_path / "scene.wav"), "--model", str(DEMO_MODEL), *files])
    offline = np.loadtxt(tmp_path / "events.csv", delimiter=",", skiprows=1, usecols=(0, 1))
    offline_scores = np.loadtxt(tmp_path / "scores.csv", delimiter=",", skiprows=1)
    _, publisher = connect(graph)
    latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    active = graph.listen(f"{NOVELTY}/active", Bool, latched)
    log_probs = graph.listen(f"{NOVELTY}/log_prob", Float32)
    play(graph, publisher, audio_messages(SCENE))
    graph.until(lambda: len(log_probs) == len(offline_scores))

    np.testing.assert_allclose(spans(graph), offline[:, :2], atol=1e-4)
    np.testing.assert_allclose(spans(graph), [label[:2] for label in LABELS], atol=0.25)
    scores = rows(graph.heard[SCORES])
    assert scores.dtype.names == ("time", "log_prob", "threshold", "novel", "novelty", "drift")
    np.testing.assert_allclose(scores["time"] - START_NS / NS, offline_scores[:, 0], atol=1e-4)
    np.testing.assert_allclose(scores["log_prob"], offline_scores[:, 1], rtol=1e-3, atol=1e-2)
    assert [message.data for message in log_probs] == scores["log_prob"].tolist()
    assert [message.data for message in active] == [False] + [True, False] * 3
    for onset, end in zip(events(graph, "onset"), events(graph), strict=True):
        assert (onset["event_id"], onset["onset_ns"]) == (end["event_id"], end["onset_ns"])
        assert float(end["min_log_prob"]) < float(end["threshold"])
        assert (onset["end_reason"], end["end_reason"]) == ("", "quiet")
    assert {message.status[0].name for message in graph.heard[EVENTS]} == {"acoustic_novelty"}


def test_a_publisher_that_restarts_in_another_format_gives_the_same_events(graph):
    _, publisher = connect(graph, sample_rate_hz=16_000, use_sim_time=True)
    clock = graph.publisher("clock", Clock)  # it gives the times of audio that has no stamps
    stereo = (soxr.resample(SCENE, 16_000, 48_000) * 32767).astype(np.int16)[:, None].repeat(2, 1)
    play(graph, publisher, audio_messages(stereo, rate_hz=48_000, size=1536))
    np.testing.assert_allclose(spans(graph), [label[:2] for label in LABELS], atol=0.25)

    graph.node.destroy_publisher(publisher)
    graph.heard[EVENTS].clear()
    publisher = graph.publisher("audio", Int16MultiArray)
    for number, chunk in enumerate(np.split((SCENE[:96_000] * 32767).astype(np.int16), 60), 1):
        tick(clock, START_NS + number * NS // 10)
        publisher.publish(Int16MultiArray(data=array("h", chunk.tobytes())))
    graph.until(lambda: events(graph))
    assert graph.health(NOVELTY)["type"] == "std_msgs/msg/Int16MultiArray"
    onset_s, offset_s = spans(graph)[0]
    assert offset_s - onset_s == pytest.approx(LABELS[0][1] - LABELS[0][0], abs=0.3)


def malformed(stamp_ns):
    yield audio_cloud(np.full((512, 1), np.nan, np.float32), 16_000, stamp_ns)
    yield audio_cloud(np.full((512, 1), np.inf, np.float32), 16_000, stamp_ns)
    yield audio_cloud(np.ones((512, 1), np.int16), 7, stamp_ns)
    yield audio_cloud(np.ones((4, 100), np.int16), 16_000, stamp_ns)
    field = PointField(name="channel_0_at_16000_hz", datatype=PointField.INT16, count=1)
    yield PointCloud2(fields=[field], height=1, width=512, point_step=2, data=array("B", bytes(9)))
    yield PointCloud2(height=1, width=1, point_step=2, data=array("B", bytes(2)))


def test_malformed_messages_are_counted_and_change_nothing(graph):
    _, publisher = connect(graph, gather_s=0.0)
    play(graph, publisher, audio_messages(SCENE))
    clean, clean_spans = rows(graph.heard[SCORES]), spans(graph)

    def disturbed():  # the same again, as from a looping bag
        for index, message in enumerate(audio_messages(SCENE)):
            yield message
            if index == 40:
                yield from malformed(START_NS + 41 * 32_000_000)
                yield audio_cloud(np.empty((0, 1), np.int16), 16_000, START_NS)

    graph.heard[SCORES].clear()
    graph.heard[EVENTS].clear()
    assert play(graph, publisher, disturbed())["dropped"] == "6"
    np.testing.assert_allclose(spans(graph), clean_spans, atol=0.05)
    again = rows(graph.heard[SCORES])
    np.testing.assert_allclose(again["time"], clean["time"], rtol=0, atol=1e-6)
    assert np.isfinite(again["log_prob"]).all()


def test_gaps_jumps_repeats_and_silence_are_no_events(graph):
    _, publisher = connect(graph)
    room = ROOM[:48_128]

    def stream():
        for start_s in (0, 3.5, 3600, -500):
            for index, message in enumerate(audio_messages(room, START_NS + round(start_s * NS))):
                yield from [message] * (2 if index == 50 else 1)
        yield from audio_messages(np.zeros(80_000, np.float32), START_NS - 496_992_000_000)

    health = play(graph, publisher, stream())
    assert (health["level"], "silen" in health["message"]) == (2, True)
    assert play(graph, publisher, audio_messages(room, START_NS - 491_992_000_000))["level"] < 2
    assert graph.heard[EVENTS] == []
    assert np.isfinite(rows(graph.heard[SCORES])["log_prob"]).all()


def test_clipping_is_a_health_fault(graph):
    _, publisher = connect(graph)
    health = play(graph, publisher, audio_messages(np.clip(ROOM[:80_000] * 300, -1, 1)))
    assert (health["level"], "clip" in health["message"]) == (2, True)


def test_muted_sound_is_no_event(graph):
    _, publisher = connect(graph)
    mute = graph.publisher(f"{NOVELTY}/mute", Bool)
    play(graph, publisher, audio_messages(ROOM[:48_000]))
    mute.publish(Bool(data=True))
    assert graph.health(NOVELTY, lambda h: h["state"] == "muted")
    play(graph, publisher, audio_messages(SIREN, START_NS + 3 * NS))
    mute.publish(Bool(data=False))
    after = np.concatenate([SIREN[:3200], ROOM[:60_800], SIREN, ROOM[:32_000]])  # an echo first
    play(graph, publisher, audio_messages(after, START_NS + 5 * NS))
    np.testing.assert_allclose(spans(graph), [[9, 11]], atol=0.2)


@pytest.mark.parametrize("reason", ["stall", "shutdown"])
def test_an_open_event_is_ended_when_the_audio_or_the_node_stops(graph, reason):
    node, publisher = connect(graph)
    arrays = graph.listen(f"{NOVELTY}/markers", MarkerArray)
    graph.await_discovery(NOVELTY)
    for message in audio_messages(np.concatenate([ROOM[:48_000], SIREN])):
        publisher.publish(message)
    graph.until(lambda: events(graph, "onset"))
    graph.until(lambda: any(m.text == "NOVEL SOUND" for a in arrays for m in a.markers))
    if reason == "shutdown":
        node.popen.send_signal(signal.SIGTERM)
    assert [event["end_reason"] for event in graph.until(lambda: events(graph))] == [reason]
    np.testing.assert_allclose(spans(graph), [[3, 5]], atol=0.2)


def test_settings_are_changed_live(graph):
    _, publisher = connect(graph)
    mute = graph.publisher(f"{NOVELTY}/mute", Bool)
    assert not graph.set(NOVELTY, false_events_per_hour=0).successful
    assert graph.set(NOVELTY, false_events_per_hour=1, mute_holdoff_s=6).successful
    mute.publish(Bool(data=True))
    play(graph, publisher, audio_messages(ROOM[:48_000]))
    mute.publish(Bool(data=False))
    after = np.concatenate([ROOM[:32_000], SIREN, ROOM[:64_000], SIREN, ROOM[:32_000]])
    play(graph, publisher, audio_messages(after, START_NS + 3 * NS))
    np.testing.assert_allclose(spans(graph), [[11, 13]], atol=0.25)


def test_an_event_is_named_and_shown_until_its_name_is_made_normal(graph, yamnet):
    _, publisher = connect(graph, sound_names_model=yamnet)
    arrays = graph.listen(f"{NOVELTY}/markers", MarkerArray)
    audio = with_siren(ROOM[:96_000], 2, 4)
    play(graph, publisher, audio_messages(audio))
    assert [event["name"] for event in graph.until(lambda: events(graph))] == ["alarm"]
    graph.until(lambda: arrays and any("(alarm)" in marker.text for marker in arrays[-1].markers))

    assert not graph.set(NOVELTY, normal_sound_names="alarms").successful
    assert graph.set(NOVELTY, normal_sound_names="alarm").successful
    assert play(graph, publisher, audio_messages(audio, START_NS + 6 * NS))["events"] == "1"


def test_the_site_is_learnt_saved_and_loaded_again(graph, tmp_path):
    node, publisher = connect(graph, novelty_model="", learning_s=20)
    arrays = graph.listen(f"{NOVELTY}/markers", MarkerArray)
    health = play(graph, publisher, audio_messages(ROOM[:160_000]))
    assert health["state"] == "learning"
    assert float(health["progress"]) == pytest.approx(0.5, abs=0.05)
    assert any(m.text.startswith("learning") for a in arrays for m in a.markers)
    play(graph, publisher, audio_messages(sound_scene(12, 0, seed=9)[0], START_NS + 10 * NS))
    graph.health(NOVELTY, lambda h: h["state"] in ("warming_up", "listening"))
    health = play(graph, publisher, audio_messages(SCENE, START_NS + 30 * NS))
    onsets = [label[0] for label in LABELS]
    np.testing.assert_allclose(spans(graph, START_NS + 30 * NS)[:, 0], onsets, atol=0.25)
    assert (health["lost"], health["dropped"]) == ("0", "0")
    process = psutil.Process(node.popen.pid)
    assert not process.children()
    assert "torch" not in "".join(part.path for part in process.memory_maps())
    assert node.stop() == 0

    folder = tmp_path / f"ros_home/seq_nodes{graph.namespace}/{NOVELTY}"
    stored = sorted(path for path in (tmp_path / "ros_home").rglob("*") if path.is_file())
    ids = range(1, len(LABELS) + 1)
    assert stored == [*(folder / f"events/{n}.npz" for n in ids), folder / "site_model.npz"]
    learnt = stored[-1].read_bytes()
    graph.start(NOVELTY)
    graph.health(NOVELTY, lambda h: h["received"] == "0" and h["type"])
    graph.await_discovery(NOVELTY)
    assert play(graph, publisher, audio_messages(ROOM))["state"] == "listening"
    assert graph.call(f"{NOVELTY}/relearn").success
    assert play(graph, publisher, audio_messages(ROOM, START_NS + 15 * NS))["state"] == "learning"
    assert learnt in [path.read_bytes() for path in folder.glob("*.npz")]


def test_mute_covers_what_was_heard_meanwhile_even_after_a_stall(graph):
    """Only the executor stalls. After SIGSTOP, DDS may deliver the topics in any order."""
    node, publisher = connect(graph, use_sim_time=True, **CAN_STALL)
    mute, clock = graph.publisher(f"{NOVELTY}/mute", Bool), graph.publisher("clock", Clock)
    play(graph, publisher, audio_messages(ROOM[:48_128]))
    samples = np.concatenate([SIREN[:8192], ROOM[:16_384], SIREN[:8192], ROOM[:16_384]])
    with graph.stalled(node):
        for index, message in enumerate(audio_messages(samples, START_NS + 3_008_000_000)):
            if index in (46, 66):  # round the second siren
                mute.publish(Bool(data=index == 46))
            tick(clock, START_NS + 3_008_000_000 + (index + 1) * 32_000_000)
            publisher.publish(message)
        for each in (publisher, mute, clock):
            await_delivery(each)
    graph.health(NOVELTY, lambda h: h["received"] == str(94 + 96))
    np.testing.assert_allclose(spans(graph), [[3, 3.5]], atol=0.25)


def test_mute_ends_when_its_publisher_is_gone(graph):
    node, publisher = connect(graph)
    graph.publisher(f"{NOVELTY}/mute", Bool)  # another, which holds nothing
    mute = graph.publisher(f"{NOVELTY}/mute", Bool)
    mute.publish(Bool(data=True))
    assert play(graph, publisher, audio_messages(ROOM[:48_128]))["state"] == "muted"
    for gone in list(graph.node.publishers):
        if gone is mute or (gone.topic_name == mute.topic_name and not NAMES_SENDERS):
            graph.node.destroy_publisher(gone)
    graph.until(lambda: "the mute has ended" in node.output)
    after = np.concatenate([ROOM[:64_000], SIREN, ROOM[:32_000]])
    play(graph, publisher, audio_messages(after, START_NS + 3_008_000_000))
    np.testing.assert_allclose(spans(graph), [[7, 9]], atol=0.25)


def test_two_microphones_on_one_topic_are_an_error(graph):
    _, first = connect(graph)
    second = graph.publisher("audio")
    for ours, theirs in zip(audio_messages(ROOM[:48_000]), audio_messages(SCENE), strict=False):
        first.publish(ours)
        second.publish(theirs)
    assert "topic" in graph.health(NOVELTY, lambda h: h["level"] == 2)["message"]


@pytest.mark.parametrize("started", ["by the launch", "apart"])
def test_a_replay_leaves_the_sites_folder_alone(graph, tmp_path, started):
    soundfile.write(tmp_path / "room.wav", ROOM, 16_000)
    if started == "apart":
        node = graph.start(NOVELTY, learning_s=10)
        graph.start("player_node", play=tmp_path / "room.wav", rate=10, loop=True)
    else:
        words = ["--play", tmp_path / "room.wav", "--rate", 10, "--loop", "--learning-s", 10]
        node = graph.run("-m", "seq_nodes", "run", "--namespace", graph.namespace, *words)
    graph.health(NOVELTY, lambda h: h.get("state") == "training")
    assert node.stop() == 0
    assert [path for path in (tmp_path / "ros_home").rglob("*") if path.is_file()] == []
