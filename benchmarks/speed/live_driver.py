"""What the live benchmarks share: a node that feeds other processes in real time, and audio."""

import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import rclpy
import soxr
from rclpy.executors import SingleThreadedExecutor

from seq_nodes.ros.bringup.loopback import private_graph
from seq_nodes.simulation.sounds import RATE_HZ, sound_scene
from seq_nodes.streams import NS, Array

CHUNK_S = 0.032
_SCENE_S = 64


@contextmanager
def private_ros() -> Iterator[Path]:
    """Start ROS on loopback, in a domain of its own. Yield a temporary folder."""
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(private_graph(), ROS_HOME=home)
        rclpy.init(args=[])
        yield Path(home)
        rclpy.shutdown()


def room(
    rate_hz: int = RATE_HZ, channels: int = 1, chunk_s: float = CHUNK_S, sounds: int = 0
) -> Iterator[Array]:
    """Yield chunks [sample, channel] without end. `sounds` novel sounds come in each 64 s."""
    samples = soxr.resample(sound_scene(_SCENE_S, sounds, seed=21)[0], RATE_HZ, rate_hz)
    pcm = (samples.clip(-1, 1) * 32767).astype(np.int16)[:, None].repeat(channels, axis=1)
    chunks = pcm.reshape(-1, round(chunk_s * rate_hz), channels)
    return itertools.cycle([*chunks, *chunks[::-1, ::-1]])


def cpu_seconds(process: psutil.Process) -> float:
    """Return the CPU time of all threads, including those of DDS."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / NS


def memory_mb(process: psutil.Process) -> float:
    """Return the resident memory. A library that several processes share counts for each."""
    return process.memory_info().rss / 1e6


class Driver:
    """A node, and the processes that it measures. They are stopped at the end of the block."""

    def __init__(self) -> None:
        self.node = rclpy.create_node("driver")
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._processes: list[psutil.Popen] = []

    def __enter__(self) -> "Driver":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            if process.poll() is None:
                process.terminate()
                process.wait()
        self._executor.shutdown()
        self.node.destroy_node()

    def start(self, *words: object) -> psutil.Popen:
        self._processes.append(psutil.Popen(list(map(str, words))))
        return self._processes[-1]

    def wait_until(self, moment: float) -> None:
        """Receive messages until that time on the steady clock."""
        for process in self._processes:
            if process.poll() is not None:
                raise subprocess.CalledProcessError(process.returncode, process.args)
        self._executor.spin_once(timeout_sec=0)
        while (left_s := moment - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left_s)

    def wait_for(self, condition: Callable[[], object]) -> None:
        while not condition():
            self.wait_until(time.monotonic() + 0.01)
