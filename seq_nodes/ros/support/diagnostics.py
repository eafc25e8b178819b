"""Publishing a node's health on /diagnostics, with the messages that it has dropped."""

import re
import time
import traceback
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from rclpy.publisher import Publisher

from seq_nodes.errors import InputError, SetupError
from seq_nodes.health import Health

_RECENT_S = 5.0
_WARNINGS_BEFORE_LOGGING = 10  # it is normal for a source to start a few seconds after the node


def status(name: str, level: bytes, message: str, values: Mapping[str, object]) -> DiagnosticStatus:
    pairs = [KeyValue(key=key, value=_text(value)) for key, value in values.items()]
    return DiagnosticStatus(name=name, level=level, message=message, values=pairs)


def _text(value: object) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)


class Recurrence:
    """Tells whether something has happened at least `times` times in the last five seconds."""

    def __init__(self, times: int = 3) -> None:
        self._moments: deque[float] = deque([-_RECENT_S] * times, maxlen=times)
        self._total = 0

    @property
    def recurring(self) -> bool:
        return time.monotonic() - self._moments[0] < _RECENT_S

    def note(self) -> None:
        self._moments.append(time.monotonic())

    def follow(self, total: int) -> None:
        """Count each increase of a counter as one occurrence."""
        for _ in range(min(total - self._total, len(self._moments))):
            self.note()
        self._total = total


class Diagnostics:
    """One node's status.

    A dropped message is counted, and is a warning for five seconds. It is an error for that time if
    it shows that the whole source is set up wrongly.
    """

    def __init__(self, node: Node, publisher: Publisher) -> None:
        self._node = node
        self._publisher = publisher
        self._dropped = 0
        self._drops = Recurrence(times=1)
        self._last_drop = ""
        self._setup_errors = Recurrence(times=1)
        self._setup_error = ""
        self._logged = ""
        self._warnings = 0

    @contextmanager
    def dropping(self) -> Iterator[None]:
        """Count a message as dropped if the block raises an exception."""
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

    def publish(self, health: Health) -> None:
        if self._setup_errors.recurring:
            health += Health.error(self._setup_error)
        self._log(health)
        if self._drops.recurring:
            health = Health.warning(f"dropping messages: {self._last_drop}") + health
        health += Health.of(dropped=self._dropped, last_drop=self._last_drop)

        name = self._node.get_fully_qualified_name()
        message = health.message or health.values.get("state", "ok")
        own = status(name, bytes([health.level]), message, health.values)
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

    def _log(self, health: Health) -> None:
        """Log a new error at once, and a warning when it has lasted. Numbers in it may change."""
        self._warnings = self._warnings + 1 if health.warnings else 0
        due = health.errors or self._warnings >= _WARNINGS_BEFORE_LOGGING
        without_numbers = re.sub(r"\d+", "", health.message) if due else ""
        if without_numbers not in ("", self._logged):
            self._node.get_logger().warning(health.message, throttle_duration_sec=_RECENT_S)
        self._logged = without_numbers
