import ctypes
import itertools
import os
from importlib.util import find_spec

import pytest

from seq_nodes.ros.bringup.loopback import private_graph

collect_ignore_glob = [] if find_spec("rclpy") else ["*"]
os.environ.update(private_graph(), ROS_PYTHON_CHECK_FIELDS="1")
if worker := os.environ.get("PYTEST_XDIST_WORKER"):  # workers must not draw the same domain
    os.environ["ROS_DOMAIN_ID"] = str(
        int(os.environ["ROS_DOMAIN_ID"]) // 4 * 4 + int(worker[2:]) % 4
    )
NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def ros(tmp_path_factory):
    import rclpy
    from rclpy.signals import SignalHandlerOptions

    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("log"))
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def new_graph(ros, tmp_path, monkeypatch):
    from live import Graph

    monkeypatch.setenv("ROS_HOME", str(tmp_path / "ros_home"))
    graphs = []

    def make():
        graphs.append(Graph(f"/test_{os.getpid()}_{next(NUMBERS)}"))
        return graphs[-1]

    yield make
    for graph in graphs:
        graph.close()


@pytest.fixture
def types(ros, monkeypatch):
    """The generated message types, for the test itself and for the processes that it starts."""
    from generated_types import environment
    from live import TYPES

    for name, value in environment(TYPES / "main").items():
        monkeypatch.setenv(name, value)
    monkeypatch.syspath_prepend(TYPES / "main/python")
    # The loader reads LD_LIBRARY_PATH only at the start, but finds by name what is loaded already.
    for part in ("generator_c", "typesupport_*", "generator_py"):
        for library in sorted(TYPES.glob(f"main/lib/*__rosidl_{part}.so")):
            ctypes.CDLL(str(library))


@pytest.fixture
def graph(new_graph):
    return new_graph()
