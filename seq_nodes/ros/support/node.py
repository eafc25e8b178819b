"""What the package's nodes share: parameters, health, wall-clock timers and a folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.timer import Timer
from std_srvs.srv import Trigger

from seq_nodes.errors import InputError
from seq_nodes.ros.node_settings import PARAMETERS, node_folder
from seq_nodes.ros.support.health import Health, Report
from seq_nodes.ros.support.parameters import Parameters

QUEUE = 100
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class BaseNode(Node):
    """A node whose parameters are the groups of settings listed under its name."""

    linger_s = 0.0
    """How long it keeps listening once it is told to stop."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.settings = Parameters(self, PARAMETERS.get(name, ()), self.apply_settings)
        self.health = Health(self)
        self.every(1.0, lambda: self.health.publish(self.report()))

    def apply_settings(self) -> None:
        """Called when live parameters have changed."""

    def report(self) -> Report:
        """Facts for /diagnostics. A non-empty `fault` is an error and `warning` a warning."""
        return {}

    def done(self) -> bool:
        """Whether the node has finished by itself."""
        return False

    def close(self) -> None:
        """Called once, while the node can still publish."""

    @property
    def folder(self) -> Path:
        return node_folder(self.get_fully_qualified_name())

    def every(self, period_s: float, callback: Callable[[], None]) -> Timer:
        """A timer that runs on while simulated time stands still."""
        return self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def offer(self, name: str, action: Callable[[], str]) -> None:
        """A Trigger service that answers with what `action` returns, or with why it failed."""

        def serve(_: Any, response: Any) -> Any:
            try:
                response.message, response.success = action(), True
            except (InputError, OSError) as error:
                response.message, response.success = str(error), False
            self.get_logger().info(f"{name}: {response.message}")
            return response

        self.create_service(Trigger, f"~/{name}", serve)
