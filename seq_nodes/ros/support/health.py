"""Counting what goes wrong in a node, and saying so on /diagnostics."""

import re
import time
import traceback
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from seq_nodes.errors import InputError
from seq_nodes.sources.errors import SetupError

Report = Mapping[str, object]
"""Values for /diagnostics. A non-empty `fault` is an error, and a `warning` a warning."""

_RECENT_S = 5.0
_WARNINGS_BEFORE_LOGGING = 10  # a source that starts a moment after the node is no news


def status(name: str, level: bytes, message: str, values: Report) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=_text(value)) for key, value in values.items()]
    return DiagnosticStatus(name=name, level=level, message=message, values=pairs)


def _text(value: object) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def merged(*reports: Report) -> Report:
    """All the values, with the first fault and the first warning."""
    values = {key: value for report in reports for key, value in report.items()}
    for key in ("fault", "warning"):
        values[key] = next(filter(None, (report.get(key) for report in reports)), "")
    return values


class Recurrence:
    """Tells whether something has happened so many `times` in the last five seconds."""

    def __init__(self, times: int = 3) -> None:
        self._moments: deque[float] = deque([-_RECENT_S] * times, maxlen=times)
        self._total = 0

    @property
    def recurring(self) -> bool:
        return time.monotonic() - self._moments[0] < _RECENT_S

    def note(self) -> None:
        self._moments.append(time.monotonic())

    def follow(self, total: int) -> None:
        """Note each rise of a counter."""
        for _ in range(min(total - self._total, len(self._moments))):
            self.note()
        self._total = total


class Health:
    """One node's status. A dropped message is counted for good.

    For five seconds it is also a warning, or an error if it shows that the whole source is wrong.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._dropped = 0
        self._drops = Recurrence(times=1)
        self._last_drop = ""
        self._setup_errors = Recurrence(times=1)
        self._setup_error = ""
        self._trouble = ""
        self._warnings = 0

    @contextmanager
    def dropping(self) -> Iterator[None]:
        """Count a message as dropped if the work on it raises."""
        try:
            yield
        except SetupError as error:
            self._setup_error = str(error)
            self._setup_errors.note()
            self._drop(str(error), str(error))
        except (InputError, OSError) as error:
            self._drop(str(error), str(error))
        except Exception as error:
            self._drop(f"internal error: {error!r}", traceback.format_exc())

    def publish(self, report: Report) -> None:
        values = {**report, "dropped": self._dropped, "last_drop": self._last_drop}
        fault = str(values.pop("fault", ""))
        warning = str(values.pop("warning", ""))
        if not fault and self._setup_errors.recurring:
            fault = self._setup_error
        if fault:
            level, message = DiagnosticStatus.ERROR, fault
        elif self._drops.recurring:
            level, message = DiagnosticStatus.WARN, f"dropping messages: {self._last_drop}"
        elif warning:
            level, message = DiagnosticStatus.WARN, warning
        else:
            level, message = DiagnosticStatus.OK, str(values.get("state", "ok"))
        self._log(fault, warning)

        own = status(self._node.get_fully_qualified_name(), level, message, values)
        own.hardware_id = "seq_nodes"
        array = DiagnosticArray(status=[own])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)

    def _drop(self, reason: str, detail: str) -> None:
        self._dropped += 1
        self._drops.note()
        self._last_drop = reason
        logger = self._node.get_logger()
        logger.warning(f"dropped a message: {detail}", throttle_duration_sec=_RECENT_S)

    def _log(self, fault: str, warning: str) -> None:
        self._warnings = self._warnings + 1 if warning else 0
        trouble = fault or (warning if self._warnings >= _WARNINGS_BEFORE_LOGGING else "")
        gist = re.sub(r"\d+", "", trouble)  # a count that rises is no new trouble
        if gist not in ("", self._trouble):
            self._node.get_logger().warning(trouble, throttle_duration_sec=_RECENT_S)
        self._trouble = gist
