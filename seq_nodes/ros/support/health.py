"""Counting what comes in and what goes wrong, and saying so on /diagnostics."""

import time
import traceback
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from seq_nodes.errors import InputError

Report = Mapping[str, object]

_RECENT_S = 5.0


def status(name: str, level: bytes, message: str, values: Report) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=_text(value)) for key, value in values.items()]
    return DiagnosticStatus(name=name, level=level, message=message, values=pairs)


def _text(value: object) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)


class Health:
    """One node's status. A dropped message is a warning for five seconds, and counted for good."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._dropped, self._last_drop, self._dropped_at = 0, "", -_RECENT_S
        self._logged = ""

    def drop(self, error: Exception) -> None:
        """Count a message that could not be used."""
        self._dropped += 1
        self._dropped_at = time.monotonic()
        self._last_drop = detail = str(error)
        if not isinstance(error, InputError | OSError):
            self._last_drop = f"internal error: {error!r}"
            detail = "".join(traceback.format_exception(error))
        self._node.get_logger().warning(
            f"dropped a message: {detail}", throttle_duration_sec=_RECENT_S
        )

    def publish(self, report: Report) -> None:
        values = {**report, "dropped": self._dropped, "last_drop": self._last_drop}
        fault, warning = str(values.pop("fault", "")), str(values.pop("warning", ""))
        if fault:
            level, message = DiagnosticStatus.ERROR, fault
        elif time.monotonic() - self._dropped_at < _RECENT_S:
            level, message = DiagnosticStatus.WARN, f"dropping messages: {self._last_drop}"
        elif warning:
            level, message = DiagnosticStatus.WARN, warning
        else:
            level, message = DiagnosticStatus.OK, str(values.get("state", "ok"))
        if (fault or warning) not in ("", self._logged):
            self._node.get_logger().warning(fault or warning, throttle_duration_sec=_RECENT_S)
        self._logged = fault or warning

        name = self._node.get_fully_qualified_name()
        array = DiagnosticArray(status=[status(name, level, message, values)])
        array.status[0].hardware_id = "seq_nodes"
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
