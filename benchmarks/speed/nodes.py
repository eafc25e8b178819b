"""The live nodes beside a bare rclpy relay: CPU, latency, memory, start-up and markers."""

import argparse
import itertools
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from benchmarks.speed.live_driver import CHUNK_S, Driver, cpu_seconds, memory_mb, private_ros, room
from seq_nodes.activity import ActivityMonitor
from seq_nodes.novelty import Detector, NoveltyModel
from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.ros.clouds import audio_cloud, header_at, skeleton_cloud
from seq_nodes.ros.messages.track_markers import TrackMarkers
from seq_nodes.ros.node_settings import NOVELTY, TRACKER, NoveltyNodeSettings
from seq_nodes.simulation.sounds import RATE_HZ
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.sources.audio.decoder import AudioDecoder, AudioInput
from seq_nodes.sources.point_cloud import read_cloud, stamp_of
from seq_nodes.streams import NS, Array, Skeletons
from seq_nodes.tracker import Tracker

WARM_UP_S = 3
FRAME_HZ = 30
NODE = (sys.executable, "-m", "seq_nodes.ros.main")
_NUMBERS = itertools.count()


class Load(NamedTuple):
    """A node with its topics and its input."""

    command: tuple[object, ...]
    source: str
    result: str
    clouds: list[PointCloud2]
    period_s: float
    cause_of: Callable[[PointCloud2], int]
    """Gives the number of the message that an answer belongs to."""


def tracker_load(seconds: float, people: int) -> Load:
    times_s, frames, _ = walking_scene(seconds, people, FRAME_HZ, seed=21)
    clouds = [
        skeleton_cloud(frame, round((1 + time_s) * NS), "map")
        for time_s, frame in zip(times_s, frames, strict=True)
    ]
    command = (*NODE, TRACKER, "--ros-args")
    return Load(command, "skeletons", f"{TRACKER}/tracks", clouds, 1 / FRAME_HZ, _by_stamp(clouds))


def detector_load(
    seconds: float,
    rate_hz: int = RATE_HZ,
    channels: int = 1,
    chunk_s: float = CHUNK_S,
    gather_s: float = NoveltyNodeSettings.gather_s,
) -> Load:
    """The library scores the same audio first, to find which message completes each score."""
    chunks = itertools.islice(room(rate_hz, channels, chunk_s), round(seconds / chunk_s))
    clouds = [
        audio_cloud(chunk, rate_hz, round((1 + number * chunk_s) * NS))
        for number, chunk in enumerate(chunks)
    ]
    decoder = AudioDecoder(AudioInput())
    detector = Detector(NoveltyModel.load(DEMO_MODEL), gather_s=gather_s)
    scores = [detector.update(decoder.decode(c, stamp_of(c.header))).scores for c in clouds]
    scored_until = np.maximum.accumulate([each["time"].max(initial=0) for each in scores])

    def cause_of(answer: PointCloud2) -> int:
        return int(np.searchsorted(scored_until, read_cloud(answer)["time"][0] - 1e-6))

    parameters = ("-p", f"novelty_model:={DEMO_MODEL}", "-p", f"gather_s:={gather_s}")
    command = (*NODE, NOVELTY, "--ros-args", *parameters)
    return Load(command, "audio", f"{NOVELTY}/scores", clouds, chunk_s, cause_of)


def relay_load(load: Load) -> Load:
    command = (sys.executable, "-m", "benchmarks.speed.relay_node", "--ros-args")
    return Load(command, "in", "relay/out", load.clouds, load.period_s, _by_stamp(load.clouds))


def _by_stamp(clouds: list[PointCloud2]) -> Callable[[PointCloud2], int]:
    numbers = {stamp_of(cloud.header): number for number, cloud in enumerate(clouds)}
    return lambda answer: numbers[stamp_of(answer.header)]


class Measured:
    """A process in a namespace of its own. `ready_s` lasts from its start until it subscribes."""

    def __init__(self, driver: Driver, load: Load) -> None:
        namespace = f"/bench_{next(_NUMBERS)}"
        self._load = load
        self._sent_at: list[float] = []
        self._answers: list[tuple[float, bytes]] = []
        node = driver.node
        self._publisher = node.create_publisher(PointCloud2, f"{namespace}/{load.source}", 500)
        node.create_subscription(
            PointCloud2, f"{namespace}/{load.result}", self._receive, 500, raw=True
        )
        began = time.monotonic()
        self.process = driver.start(
            *load.command, "--log-level", "error", "-r", f"__ns:={namespace}"
        )
        driver.wait_for(self._publisher.get_subscription_count)
        self.ready_s = time.monotonic() - began

    def send(self, data: bytes) -> None:
        self._sent_at.append(time.monotonic())
        self._publisher.publish(data)

    def latencies_ms(self, first: int) -> list[float]:
        """Return the latency of every answer to a message from number `first` on."""
        latencies_ms = []
        for received_at, data in self._answers:
            number = self._load.cause_of(deserialize_message(data, PointCloud2))
            if first <= number < len(self._sent_at):
                latencies_ms.append(1e3 * (received_at - self._sent_at[number]))
        return latencies_ms

    def _receive(self, data: bytes) -> None:
        self._answers.append((time.monotonic(), data))


def beside_relay(label: str, load: Load) -> None:
    """Both get the same messages, half a period apart, so that neither waits for the other."""
    messages = list(map(serialize_message, load.clouds))
    first = round(WARM_UP_S / load.period_s)
    with Driver() as driver:
        pair = [Measured(driver, load), Measured(driver, relay_load(load))]
        began = time.monotonic()
        for number, data in enumerate(messages):
            if number == first:
                before_s = np.array([cpu_seconds(each.process) for each in pair])
            for half, each in enumerate(pair, 1):
                each.send(data)
                driver.wait_until(began + (number + half / 2) * load.period_s)
        used_s = [cpu_seconds(each.process) for each in pair] - before_s
        memory = [f"{memory_mb(each.process):.0f}" for each in pair]
        driver.wait_until(time.monotonic() + 1)  # for the last answers
    ours, relay = 100 * used_s / ((len(messages) - first) * load.period_s)
    latencies_ms = [each.latencies_ms(first) for each in pair]
    cells = [
        f"{ours:.1f} / {relay:.1f} = {ours / relay:.2f}",
        *("{:.1f}, {:.1f}".format(*np.percentile(each, [50, 99])) for each in latencies_ms),
        f"{len(latencies_ms[0])} for {len(messages) - first}",
        " / ".join(memory),
        " / ".join(f"{each.ready_s:.1f}" for each in pair),
    ]
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def fresh_markers(tracks: Array) -> bytes:
    """Return the peer's picture: a box, an arrow and a label for each person, and nothing else."""
    markers = []
    for x, y, _, number, *_ in tracks.tolist():
        for kind in (Marker.CUBE, Marker.ARROW, Marker.TEXT_VIEW_FACING):
            marker = Marker(header=Header(frame_id="map"), ns=str(kind), id=number, type=kind)
            marker.pose.position.x, marker.pose.position.y = x, y
            marker.scale.x = marker.scale.y = marker.scale.z = 0.5
            marker.color.g = marker.color.a = 1.0
            markers.append(marker)
    return serialize_message(MarkerArray(markers=markers))


def markers() -> None:
    print("\n| People | Our markers, ms | Three fresh markers each, ms |\n|---|---|---|")
    for people in (5, 50):
        tracker, monitor, drawing, times = Tracker(), ActivityMonitor(), TrackMarkers(), []
        for t, joints in zip(*walking_scene(8, people, 30, seed=21)[:2], strict=True):
            seen = Skeletons(joints, round(t * NS), None, "map")
            boxes = tracker.update(seen)
            tracks = monitor.update(seen.stamp_ns, boxes, tracker.bodies().measured).tracks
            began = time.process_time()
            header = header_at(seen.stamp_ns, "map")
            drawn = drawing.draw(header, tracks, tracker.heights, joints, tracker.paths(), 4.0)
            serialize_message(MarkerArray(markers=drawn))
            between = time.process_time()
            fresh_markers(tracks)
            times.append((between - began, time.process_time() - between))
        ours, peer = 1e3 * np.median(times[120:], axis=0)  # once the trails have grown
        print(f"| {people} | {ours:.2f} | {peer:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="measured time for each row")
    seconds = WARM_UP_S + parser.parse_args().seconds
    print(
        "### The live nodes\n\n"
        "| Node | CPU, % of a core: ours / relay | Latency, ms: p50, p99 | The relay's"
        " | Answers for messages | Memory, MB | Ready after, s |\n|---|---|---|---|---|---|---|"
    )
    with private_ros():
        beside_relay("Tracker, 5 people at 30 Hz", tracker_load(seconds, 5))
        beside_relay("Tracker, 50 people", tracker_load(seconds, 50))
        beside_relay("Detector, 32 ms messages at 16 kHz", detector_load(seconds))
        beside_relay("The same, with `gather_s` 0", detector_load(seconds, gather_s=0.0))
        beside_relay("Detector, 32 ms messages at 48 kHz stereo", detector_load(seconds, 48_000, 2))
        beside_relay("The same, in 128 ms messages", detector_load(seconds, 48_000, 2, 0.128))
    markers()


if __name__ == "__main__":
    main()
