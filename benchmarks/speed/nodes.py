"""The live nodes beside a bare rclpy relay: CPU, latency, memory, start-up and markers.

Then the whole robot, for a minute.
"""

import itertools
import time
from collections.abc import Iterator

import numpy as np
from rclpy.serialization import serialize_message
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from benchmarks.speed.live_driver import CHUNK_S, FRAME_S, Driven, crowd, paced, private_ros, room
from benchmarks.speed.soak import whole_robot
from seq_nodes.ros.clouds import header_at
from seq_nodes.ros.messages.track_markers import TrackMarkers
from seq_nodes.ros.node_settings import NOVELTY, TRACKER
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.streams import NS, Array, Skeletons
from seq_nodes.tracker import Tracker

SECONDS, WARM_UP_S = 30, 3


def beside_relay(
    label: str, name: str, feed: Iterator[bytes], period_s: float, **own: object
) -> None:
    """Both get the same messages, half a period apart, so that neither waits for the other."""
    with Driven(name, **own) as ours, Driven("relay") as relay:
        for seconds in (WARM_UP_S, SECONDS):
            before = [node.cpu_s for node in (ours, relay)]
            ours.latencies_ms, relay.latencies_ms = [], []
            for count in paced(seconds, period_s / 2):
                if count % 2 == 0:
                    message = next(feed)
                (ours, relay)[count % 2].send(message, period_s / 2)
        figures = [
            [100 * (node.cpu_s - cpu_s) / SECONDS, *np.percentile(node.latencies_ms, [50, 99])]
            for node, cpu_s in zip((ours, relay), before, strict=True)
        ]
    cells = (f"{a:.2f} / {b:.2f} = {a / b:.2f}x" for a, b in zip(*figures, strict=True))
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


def while_training() -> None:
    """The node's own figures are read, as it publishes no scores at first."""
    feed, worst_ms, medians_ms = room(), 0.0, []
    with Driven(NOVELTY, novelty_model='""', learning_s=120) as node:
        for _ in paced(12.1, CHUNK_S / 10):
            node.send(next(feed))
        for health in iter(node.health, None):
            if health["state"] not in ("learning", "training"):
                break
            for _ in paced(2, CHUNK_S):
                node.send(next(feed))
            health = node.health()
            worst_ms = max(worst_ms, float(health["latency_max_ms"]))
            medians_ms.append(float(health["latency_median_ms"]))
    print(
        f"\nWhile it trains on site, the detector takes in a message in {max(medians_ms):.2f} ms"
        f" (median; worst {worst_ms:.1f} ms) and loses {health['lost']}."
    )


def footprint() -> None:
    print("\n| Node | Memory, MB | Time until ready, s |\n|---|---|---|")
    for label, words, feed in (
        ("Relay that imports torch", ["relay", "torch"], room()),
        ("Relay", ["relay"], room()),
        (f"`{TRACKER}`", [TRACKER], crowd(5)),
        (f"`{NOVELTY}`", [NOVELTY], room()),
    ):
        figures = []
        for _ in range(5):
            with Driven(*words) as node:
                for message in itertools.islice(feed, 100):
                    node.send(message, 0.02)
                figures.append((node.memory_mb, node.ready_s))
        memory_mb, ready_s = np.median(figures, axis=0)
        print(f"| {label} | {memory_mb:.0f} | {ready_s:.2f} |", flush=True)


def fresh_markers(tracks: Array) -> bytes:
    """The usual way: a new box, arrow and label for each person, with no trails or skeletons."""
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
    print("\n| People | Our markers, ms | Three fresh markers each, ms | Gain |\n|---|---|---|---|")
    for people in (5, 50, 200):
        tracker, drawing, times = Tracker(), TrackMarkers(), []
        for t, joints in zip(*walking_scene(8, people, 30, seed=21)[:2], strict=True):
            seen = Skeletons(joints, round(t * NS), None, "map")
            tracks, began = tracker.update(seen), time.perf_counter()
            header = header_at(seen.stamp_ns, "map")
            drawn = drawing.draw(header, tracks, tracker.heights, joints, tracker.paths(), 4.0)
            serialize_message(drawn)
            between = time.perf_counter()
            fresh_markers(tracks)
            times.append((between - began, time.perf_counter() - between))
        ours, peer = 1e3 * np.median(times[120:], axis=0)  # once the trails have grown
        print(f"| {people} | {ours:.2f} | {peer:.2f} | {peer / ours:.1f}x |", flush=True)


def main() -> None:
    with private_ros():
        print(
            "### The live nodes\n\n"
            "| Node / relay | CPU, % of a core | Latency p50, ms | Latency p99, ms |\n"
            "|---|---|---|---|"
        )
        beside_relay("Tracker, 5 people at 30 Hz", TRACKER, crowd(5), FRAME_S)
        beside_relay("Tracker, 50 people", TRACKER, crowd(50), FRAME_S)
        beside_relay(
            "Tracker, 5 people, learning", TRACKER, crowd(5), FRAME_S, online_learning=True
        )
        beside_relay("Detector, 32 ms messages", NOVELTY, room(), CHUNK_S)
        beside_relay("The same, `gather_s` 0", NOVELTY, room(), CHUNK_S, gather_s=0.0)
        beside_relay("Detector, 48 kHz stereo", NOVELTY, room(48_000, 2), CHUNK_S)
        beside_relay("The same, 128 ms messages", NOVELTY, room(48_000, 2, 0.128), 0.128)
        while_training()
        footprint()
        markers()
        whole_robot(minutes=1, stretches=1)


if __name__ == "__main__":
    main()
