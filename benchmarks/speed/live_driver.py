"""Feeding a node process in real time over loopback DDS, and timing it from outside."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import rclpy
import soxr
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import serialize_message
from sensor_msgs.msg import PointCloud2

from seq_nodes.ros.bringup.loopback import private_graph
from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.ros.clouds import audio_cloud, skeleton_cloud
from seq_nodes.ros.node_settings import NOVELTY, TRACKER
from seq_nodes.simulation.sounds import RATE_HZ, sound_scene
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.streams import NS

FRAME_S, CHUNK_S = 1 / 30, 0.032
_WIRING = {
    TRACKER: ("skeletons", f"{TRACKER}/tracks"),
    NOVELTY: ("audio", f"{NOVELTY}/scores"),
    "relay": ("in", "relay/out"),
}
_NUMBERS = itertools.count()


@contextmanager
def private_ros() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(private_graph(), ROS_HOME=home)
        rclpy.init(args=[])
        yield
        rclpy.shutdown()


def crowd(people: int) -> Iterator[bytes]:
    """Frames at 30 Hz without end: a minute of walking, forwards and backwards."""
    joints = walking_scene(60, people, 30, seed=21)[1]
    for count, frame in enumerate(itertools.cycle([*joints, *joints[::-1]]), 1):
        yield serialize_message(skeleton_cloud(frame, round(count * FRAME_S * NS), "map"))


def room(rate_hz: int = RATE_HZ, channels: int = 1, chunk_s: float = CHUNK_S) -> Iterator[bytes]:
    """Chunks without end, of a room in which nothing happens."""
    samples = soxr.resample(sound_scene(64, 0, seed=21)[0], RATE_HZ, rate_hz)
    pcm = (samples * 32767).astype(np.int16)[:, None].repeat(channels, axis=1)
    chunks = pcm.reshape(-1, round(chunk_s * rate_hz), channels)
    for count, chunk in enumerate(itertools.cycle([*chunks, *chunks[::-1, ::-1]]), 1):
        yield serialize_message(audio_cloud(chunk, rate_hz, round(count * chunk_s * NS)))


def cpu_seconds(pid: int) -> float:
    """Of all a process's threads, DDS's included."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / NS


class Driven:
    """One node in a namespace of its own. `ready_s` runs from its start until it advertises."""

    def __init__(self, name: str, *words: str, **parameters: object) -> None:
        namespace, (source, result) = f"/bench_{next(_NUMBERS)}", _WIRING[name]
        self._node = rclpy.create_node("driver", namespace=namespace)
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self._node)
        self._publisher = self._node.create_publisher(PointCloud2, source, 500)
        self._node.create_subscription(PointCloud2, result, self._answered, 500, raw=True)
        self._name, self._answer_at = f"{namespace}/{name}", 0.0
        self.latencies_ms: list[float] = []
        self.sent = 0

        module = (
            ["benchmarks.speed.relay_node"] if name == "relay" else ["seq_nodes.ros.main", name]
        )
        parameters = ({"novelty_model": DEMO_MODEL} if name == NOVELTY else {}) | parameters
        ros = ["--ros-args", "--log-level", "error", "-r", f"__ns:={namespace}"]
        ros += [word for key, value in parameters.items() for word in ("-p", f"{key}:={value}")]
        began = time.perf_counter()
        self.process = psutil.Popen([sys.executable, "-m", *module, *words, *ros])
        while not self._node.count_publishers(f"{namespace}/{result}"):
            self._check_alive()
        self.ready_s = time.perf_counter() - began
        while not self._publisher.get_subscription_count():
            self._check_alive()
        time.sleep(0.5)

    def __enter__(self) -> "Driven":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self._executor.shutdown()
        self._node.destroy_node()

    @property
    def cpu_s(self) -> float:
        return cpu_seconds(self.process.pid)

    @property
    def memory_mb(self) -> float:
        return self.process.memory_info().rss / 1e6

    def send(self, message: bytes, patience_s: float = 0.0) -> None:
        """Publish, and time the answer. One that takes longer than the patience counts as that.

        The detector answers only a message that completes some frames, so its others are not timed.
        """
        self._executor.spin_once(timeout_sec=0)
        began, self.sent = time.perf_counter(), self.sent + 1
        self._publisher.publish(message)
        while self._answer_at < began and (left_s := began + patience_s - time.perf_counter()) > 0:
            self._executor.spin_once(timeout_sec=left_s)
        answered = self._answer_at > began
        if patience_s and (answered or not self._name.endswith(NOVELTY)):
            self.latencies_ms.append(1e3 * (self._answer_at - began if answered else patience_s))

    def health(self) -> dict[str, str]:
        found: list[dict[str, str]] = []

        def keep(array: DiagnosticArray) -> None:
            own = [status for status in array.status if status.name == self._name]
            found.extend({pair.key: pair.value for pair in status.values} for status in own)

        subscription = self._node.create_subscription(DiagnosticArray, "/diagnostics", keep, 10)
        while not found:
            self._check_alive()
            self._executor.spin_once(timeout_sec=0.1)
        self._node.destroy_subscription(subscription)
        return found[0]

    def _answered(self, _: bytes) -> None:
        self._answer_at = time.perf_counter()

    def _check_alive(self) -> None:
        if self.process.poll() is not None:
            raise subprocess.CalledProcessError(self.process.returncode, self._name)
        time.sleep(0.005)


def paced(seconds: float, period_s: float) -> Iterator[int]:
    began = time.perf_counter()
    for count in range(round(seconds / period_s)):
        time.sleep(max(began + count * period_s - time.perf_counter(), 0))
        yield count
