"""Real node processes, and a node of the test's own that talks to them over DDS."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_srvs.srv import Trigger

from seq_nodes.ros.clouds import audio_cloud, skeleton_cloud, to_time
from seq_nodes.sources.point_cloud import read_cloud
from seq_nodes.streams import NS

TRACKER, NOVELTY = "skeleton_tracker_node", "acoustic_novelty_node"
LIDAR = "lidar_skeleton_node"
START_NS = 1_700_000_000 * NS
PATIENCE_S = 120
NODE_PROGRAM = ("-m", "seq_nodes.ros.main")
_STALLS_ON_SIGUSR1 = """
import os, signal, sys
from seq_nodes.ros.main import main
signal.signal(signal.SIGUSR1, lambda *_: (os.write(1, b"stalled"), os.read(0, 1)))
main(sys.argv.pop(1))
"""
CAN_STALL = {"program": ("-c", _STALLS_ON_SIGUSR1), "popen": {"stdin": subprocess.PIPE}}
"""Options for `Graph.start` that allow `Graph.stalled`."""
TYPES = Path(sys.prefix, "types")
needs_types = pytest.mark.skipif(
    not (TYPES / "ready").exists(), reason="`make test` generates the types, with CMake and wheels"
)


class Process:
    """A child with its output in a file."""

    def __init__(self, words, **options):
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.popen = subprocess.Popen(words, stdout=self._log, stderr=subprocess.STDOUT, **options)

    @property
    def output(self):
        self._log.seek(0)
        return self._log.read()

    @property
    def crashed(self):
        return self.popen.poll() == 1 and "Traceback" in self.output

    def wait(self):
        return self.popen.wait(PATIENCE_S)

    def stop(self, number=signal.SIGINT):
        self.popen.send_signal(number)
        return self.wait()


class Graph:
    """One namespace. `heard[topic]` lists the messages of each topic that is listened to."""

    def __init__(self, namespace, name="probe"):
        self.namespace = namespace
        self.node = rclpy.create_node(name, namespace=namespace)
        self.heard = defaultdict(list)
        self.processes = []
        self._clients = {}
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.listen("/diagnostics", DiagnosticArray, wait=False)

    def close(self):
        for process in self.processes:
            if process.popen.poll() is None:
                process.stop(signal.SIGTERM)
            print(process.output)
        self._executor.shutdown()
        self.node.destroy_node()

    def run(self, *words, **options):
        self._clients.clear()  # the new process has yet to discover them
        self.processes.append(Process([sys.executable, *map(str, words)], **options))
        return self.processes[-1]

    def start(self, executable, *ros_words, popen=None, program=NODE_PROGRAM, **parameters):
        words = ["--ros-args", "-r", f"__ns:={self.namespace}", *ros_words]
        for name, value in parameters.items():
            words += ["-p", f"{name}:={json.dumps(value, default=str)}"]
        return self.run(*program, executable, *words, **popen or {})

    def until(self, condition):
        end = time.monotonic() + PATIENCE_S
        while not (result := condition()):
            assert time.monotonic() < end, "waited in vain"
            assert not any(process.crashed for process in self.processes)
            self._executor.spin_once(timeout_sec=0.02)
        return result

    @contextmanager
    def frozen(self, process):
        """Stop the whole process during the block, with the threads of DDS."""
        process.popen.send_signal(signal.SIGSTOP)
        self.until(lambda: psutil.Process(process.popen.pid).status() == psutil.STATUS_STOPPED)
        try:
            yield
        finally:
            process.popen.send_signal(signal.SIGCONT)

    @contextmanager
    def stalled(self, process):
        """Stop only the node's executor during the block. DDS goes on filling its queues."""
        process.popen.send_signal(signal.SIGUSR1)
        self.until(lambda: "stalled" in process.output)
        with process.popen.stdin:
            yield

    def listen(self, topic, kind=PointCloud2, qos=5000, wait=True):
        self.node.create_subscription(kind, topic, self.heard[topic].append, qos)
        if wait:
            self.until(lambda: self.node.count_publishers(self.node.resolve_topic_name(topic)))
        return self.heard[topic]

    def publisher(self, topic, kind=PointCloud2, qos=5000, subscribers=1):
        """A publisher, once `subscribers` nodes have matched it."""
        publisher = self.node.create_publisher(kind, topic, qos)

        def listeners():
            found = self.node.get_subscriptions_info_by_topic(publisher.topic_name)
            return {each.node_name for each in found if each.node_namespace == self.namespace}

        self.until(lambda: publisher.get_subscription_count() >= subscribers)
        self.until(lambda: len(listeners()) >= subscribers)
        self.await_discovery(*listeners() - {"probe", self.node.get_name()})
        return publisher

    def await_discovery(self, *names):
        """Wait until the named nodes know of every publisher and subscription made here so far.

        Discovery keeps its order, so an answer to a new client proves that. A node drops its answer
        if it has not yet discovered the client, so the request is repeated.
        """
        for name in names:
            self._await_answer(self.node.create_client(GetParameters, f"{name}/get_parameters"))

    def _await_answer(self, client):
        self.until(client.service_is_ready)
        answers = [client.call_async(GetParameters.Request())]
        repeating = self.node.create_timer(
            0.3, lambda: answers.append(client.call_async(GetParameters.Request()))
        )
        self.until(lambda: any(answer.done() for answer in answers))
        self.node.destroy_timer(repeating)
        self.node.destroy_client(client)

    def drain(self):
        """Take every message that has arrived."""
        idle_spins = 0
        for _ in range(10_000):  # the limit is for a topic that never pauses
            before = sum(map(len, self.heard.values()))
            self._executor.spin_once(timeout_sec=0)
            idle_spins = 0 if sum(map(len, self.heard.values())) > before else idle_spins + 1
            if idle_spins == 3:  # a spin may also end a round of the executor, or run a timer
                break

    def health(self, node, condition=lambda _: True):
        """The node's next status that meets the condition. Its earlier outputs are taken too."""
        arrays = self.heard["/diagnostics"]
        arrays.clear()

        def met():
            statuses = [s for array in arrays for s in array.status]
            own = [values_of(s) for s in statuses if s.name == f"{self.namespace}/{node}"]
            return next(filter(condition, own), None)

        status = self.until(met)
        self.drain()
        return status

    def call(self, service, kind=Trigger, **fields):
        """The service's answer. A server drops one for a client that it has not yet discovered."""
        if not (client := self._clients.get(service)):
            client = self._clients[service] = self.node.create_client(kind, service)
            self.until(client.service_is_ready)
            self.await_discovery(service.rpartition("/")[0])
        future = client.call_async(kind.Request(**fields))
        self.until(future.done)
        return future.result()

    def set(self, node, **values):
        wanted = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        service = f"{node}/set_parameters_atomically"
        return self.call(service, SetParametersAtomically, parameters=wanted).result

    def get(self, node, name):
        return self.call(f"{node}/get_parameters", GetParameters, names=[name]).values[0]

    def send(self, publisher, messages, replies):
        """Publish, at most 100 messages ahead of `replies`, which gets about one for each."""
        before = len(replies)
        for count, message in enumerate(messages):
            self.until(lambda count=count: len(replies) - before > count - 100)
            publisher.publish(message)


def await_delivery(publisher):
    """Wait until every subscriber has all that was published."""
    assert publisher.wait_for_all_acked(Duration(seconds=PATIENCE_S))


def tick(clock, time_ns):
    clock.publish(Clock(clock=to_time(time_ns)))


def values_of(status):
    level = int.from_bytes(status.level, "big")
    return {"level": level, "message": status.message} | {v.key: v.value for v in status.values}


def rows(clouds):
    return np.concatenate([read_cloud(cloud) for cloud in clouds])


def skeleton_messages(t, joints, start_ns=START_NS):
    for time_s, frame in zip(t, joints, strict=True):
        yield skeleton_cloud(frame.reshape(-1, 13, 3), start_ns + round(time_s * NS), "map")


def audio_messages(samples, start_ns=START_NS, rate_hz=16_000, size=512):
    for at in range(0, len(samples), size):
        chunk = samples[at : at + size]
        yield audio_cloud(chunk.reshape(len(chunk), -1), rate_hz, start_ns + at * NS // rate_hz)
