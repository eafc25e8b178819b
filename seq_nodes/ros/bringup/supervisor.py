"""Running a system as child processes, where `ros2 launch` is not at hand."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.ros.bringup.system import Process, System

_GRACE_S = 10.0


def _command(system: System, node: Process, scratch: Path) -> list[str]:
    """Arguments go in a file under the node's full name, since `-p` would lose to a user's file."""
    namespace = "/" + system.settings.namespace.strip("/")
    own = {f"{namespace.rstrip('/')}/{node.executable}": {"ros__parameters": node.parameters}}
    (scratch / node.executable).write_text(json.dumps(own, ensure_ascii=False), "utf-8")
    words = [sys.executable, "-m", "seq_nodes.ros.main", node.executable, "--ros-args"]
    for name, target in {"__ns": namespace, **system.remappings}.items():
        words += ["-r", f"{name}:={target}"]
    for file in filter(
        None, [system.settings.params_file, node.parameters and scratch / node.executable]
    ):
        words += ["--params-file", str(file)]
    return words


def supervise(system: System) -> bool:
    """Run until a node ends or a signal comes, then stop the rest in order. True if signalled."""
    if not find_spec("rclpy"):
        raise ModuleNotFoundError(name="rclpy")
    signals: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: signals.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    children: dict[str, subprocess.Popen[bytes]] = {}
    scratch = tempfile.TemporaryDirectory(prefix="seq_nodes_")
    try:
        for node in system.nodes:
            children[node.executable] = subprocess.Popen(
                _command(system, node, Path(scratch.name)), start_new_session=True
            )
        while not signals and all(child.poll() is None for child in children.values()):
            time.sleep(0.1)
    finally:
        for child in children.values():
            child.terminate()
            try:
                child.wait(_GRACE_S)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
        scratch.cleanup()
        if not signals:  # else keep ignoring them: a second Ctrl-C must not spoil the exit
            for number, handler in handlers.items():
                signal.signal(number, handler)
    for name, child in children.items():
        if child.returncode not in (0, -signal.SIGTERM):
            raise InputError(f"{name} ended with code {child.returncode}; its reason is above")
    return bool(signals)
