"""A whole robot's load in real time: a 64-line Lidar, 20 people, zones, paths and 48 kHz audio."""

import itertools
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import PointCloud2

from benchmarks.speed.live_driver import CHUNK_S, Driver, cpu_seconds, memory_mb, room
from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.ros.clouds import audio_cloud, table_cloud, to_time
from seq_nodes.ros.node_settings import LIDAR, NOVELTY, TRACKER
from seq_nodes.simulation.lidar import Sensor, scan_scene
from seq_nodes.sources.point_cloud import stamp_of
from seq_nodes.streams import NS

NODES = (LIDAR, TRACKER, NOVELTY)
SENSOR = Sensor(lines=64, elevations_deg=(-22.5, 22.5), step_deg=360 / 1024)
PEOPLE = 20
SCAN_S = 0.1
AUDIO_HZ = 48_000
SOUNDS_A_MINUTE = 4
ZONES = """zones:
  door: {line: [[5, -10], [5, 10]]}
  press: {area: [[2, -2], [5, -2], [5, 2], [2, 2]]}
  bench: {area: [[6, 0], [9, 0], [9, 4], [6, 4]]}
"""
_POINT = np.dtype([(name, "f4") for name in ("x", "y", "z", "intensity", "t", "range")])


@dataclass
class Stretch:
    """What was measured over some time."""

    cpu_percent: dict[str, float]
    memory_mb: dict[str, float]
    latencies_ms: list[float]
    """From publishing a scan to receiving its boxes."""
    scans: int
    people: float
    """The mean number of boxes for a scan."""


def _scans(seconds: float) -> Iterator[PointCloud2]:
    clouds = []
    for scan, _ in scan_scene(seconds, PEOPLE, 1 / SCAN_S, seed=21, sensor=SENSOR):
        rows = np.zeros(len(scan.points), _POINT)
        rows["x"], rows["y"], rows["z"] = scan.points.T
        clouds.append(table_cloud(rows, 0, scan.frame_id))
    return itertools.cycle([*clouds, *clouds[-2:0:-1]])


class Robot:
    """The nodes as `seq-nodes run` starts them. After `walk_s`, the walk runs backwards."""

    def __init__(self, driver: Driver, folder: Path, walk_s: float, flags: Sequence[str]) -> None:
        """`flags` are further flags for `seq-nodes run`."""
        self._driver = driver
        self._scans = _scans(walk_s)
        self._rng = np.random.default_rng(21)
        self._chunks = room(AUDIO_HZ, sounds=SOUNDS_A_MINUTE)
        self.statuses: dict[str, dict[str, str]] = {}
        self.zone_events = 0
        self._sent_at: dict[int, float] = {}
        self._answers: list[tuple[float, int]] = []
        node = driver.node
        self._points = node.create_publisher(PointCloud2, "points", 5)
        self._audio = node.create_publisher(PointCloud2, "audio", 500)
        node.create_subscription(PointCloud2, f"{TRACKER}/tracks", self._answered, 100)
        node.create_subscription(PointCloud2, f"{TRACKER}/paths", lambda _: None, 100, raw=True)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._note, 10)
        node.create_subscription(DiagnosticArray, f"{TRACKER}/events", self._count, 100, raw=True)

        (folder / "zones.yaml").write_text(ZONES)
        words = ["--lidar-topic", "points", "--novelty-model", DEMO_MODEL]
        words += ["--zones", folder / "zones.yaml", *flags]
        system = driver.start(sys.executable, "-m", "seq_nodes", "run", *words)
        driver.wait_for(lambda: len(self.statuses) == len(NODES))
        driver.wait_for(self._points.get_subscription_count)
        children = system.children()
        self._processes = {n: next(c for c in children if n in c.cmdline()) for n in NODES}
        self._began = time.monotonic()
        self._began_ns = time.time_ns()
        self._scans_sent = 0
        self._chunks_sent = 0

    def run(self, seconds: float) -> Stretch:
        cpu_s = {name: cpu_seconds(process) for name, process in self._processes.items()}
        began = time.monotonic()
        scans = round(seconds / SCAN_S)
        self._answers = []
        for _ in range(scans):
            self._send_scan()
            self._send_audio_until(self._scans_sent * SCAN_S)
        took_s = time.monotonic() - began
        return Stretch(
            {n: 100 * (cpu_seconds(p) - cpu_s[n]) / took_s for n, p in self._processes.items()},
            {name: memory_mb(process) for name, process in self._processes.items()},
            [latency_ms for latency_ms, _ in self._answers],
            scans,
            float(np.mean([people for _, people in self._answers])),
        )

    def _send_scan(self) -> None:
        cloud = next(self._scans)
        # A scan that is sent again must differ, or the node reports a frozen sensor.
        np.frombuffer(cloud.data, _POINT)["x"] *= self._rng.normal(1, 1e-5)
        stamp_ns = self._began_ns + round(self._scans_sent * SCAN_S * NS)
        cloud.header.stamp = to_time(stamp_ns)
        self._sent_at[stamp_ns] = time.monotonic()
        self._points.publish(cloud)
        self._scans_sent += 1

    def _send_audio_until(self, end_s: float) -> None:
        while (due_s := (self._chunks_sent + 1) * CHUNK_S) < end_s:
            self._driver.wait_until(self._began + due_s)
            stamp_ns = self._began_ns + round(self._chunks_sent * CHUNK_S * NS)
            self._audio.publish(audio_cloud(next(self._chunks), AUDIO_HZ, stamp_ns))
            self._chunks_sent += 1
        self._driver.wait_until(self._began + end_s)

    def _count(self, _: bytes) -> None:
        self.zone_events += 1

    def _answered(self, tracks: PointCloud2) -> None:
        sent_at = self._sent_at.pop(stamp_of(tracks.header))
        self._answers.append((1e3 * (time.monotonic() - sent_at), tracks.width))

    def _note(self, array: DiagnosticArray) -> None:
        for status in array.status:
            values = {pair.key: pair.value for pair in status.values}
            self.statuses[status.name.lstrip("/")] = {"message": status.message, **values}
