"""What the package's nodes share: parameters, inputs, time, health and a folder."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.ros.node_settings import groups_of, node_folder
from seq_nodes.ros.support.diagnostics import Diagnostics
from seq_nodes.ros.support.executor import QUEUE, TICK_S, OrderedExecutor
from seq_nodes.ros.support.inputs import Input
from seq_nodes.ros.support.parameters import Parameters
from seq_nodes.ros.support.subscriber import qos_events
from seq_nodes.ros.support.timeline import Timeline
from seq_nodes.ros.support.transport import large_messages

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_STATUS_S = 1.0
_NO_CLOCK = "use_sim_time is set, but /clock has not come in time; the system's time is used"


class BaseNode(Node):
    """A node whose parameters are the groups of settings listed under its executable's name.

    `advertise`, `subscribe`, `every` and `offer` are undone when `self.scope` closes.
    """

    takes_scans = False
    """Whether DDS must be configured for large messages."""

    def __init__(self, executable: str) -> None:
        super().__init__(executable, automatically_declare_parameters_from_overrides=True)
        self.settings = Parameters(self, groups_of(executable), self.apply_settings)
        self.scope = ExitStack()
        self.loop = OrderedExecutor()
        self.loop.add_node(self)
        self.context.on_shutdown(self.loop.shutdown)  # also when a subclass's __init__ fails
        self.diagnostics = Diagnostics(self, self.advertise(DiagnosticArray, "/diagnostics", 10))
        self.timeline = Timeline(self.get_parameter("use_sim_time").value is True)
        self.inputs: list[Input] = []
        self.every(TICK_S, self._follow_publishers)
        self.every(_STATUS_S, lambda: self.diagnostics.publish(self.full_health()))
        if self.timeline.simulated:
            clock = ["rosgraph_msgs/msg/Clock"]
            self.subscribe("/clock", clock, self.timeline.tick, system_time=True)

    @classmethod
    def run(cls, stopped: Callable[[], bool], *arguments: Any) -> None:
        """Start ROS, create the node with `arguments`, let it work, and shut down."""
        with ExitStack() as cleanup:
            with large_messages(cls.takes_scans):
                try:
                    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
                except RuntimeError as error:
                    refusal = "ROS refused the arguments or the parameter file"
                    raise InputError(f"{refusal}: {error}") from error
                cleanup.callback(rclpy.shutdown)
                node = cls(*arguments)
            cleanup.callback(node.destroy_node)
            cleanup.callback(node.loop.shutdown)
            cleanup.callback(node.close)
            node.work(stopped)
            node.loop.step(0)  # handle the messages that still wait

    def work(self, stopped: Callable[[], bool]) -> None:
        """Handle messages until `stopped` returns true. The node ends when this returns."""
        self.loop.step_until(stopped)

    def apply_settings(self) -> None:
        """Called when parameters have changed."""

    def health(self) -> Health:
        """Return the subclass's part of what goes to /diagnostics."""
        return Health()

    def close(self) -> None:
        """Called once at the end, while the node can still publish."""

    @property
    def folder(self) -> Path:
        return node_folder(self.get_fully_qualified_name())

    def advertise(self, kind: Any, topic: str, qos: QoSProfile | int = QUEUE) -> Publisher:
        # By default the executor waits on two QoS events for each publisher, which costs much CPU.
        no_events = qos_events.PublisherEventCallbacks(use_default_callbacks=False)
        publisher = self.create_publisher(kind, topic, qos, event_callbacks=no_events)
        self.scope.callback(self.destroy_publisher, publisher)
        return publisher

    def subscribe(
        self, topic: str, types: Sequence[str], handle: Callable[[Any, int], None], **options: Any
    ) -> Input:
        """Create an Input. The node reports an error while the topic cannot be subscribed to."""
        source = Input(self, topic, types, handle, **options)
        self.inputs.append(source)
        self.scope.callback(self.inputs.remove, source)
        self.scope.callback(source.close)
        source.follow()
        return source

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """Call `callback` periodically, up to TICK_S late. Simulated time does not affect this."""
        self.loop.repeat(callback, period_s)
        self.scope.callback(self.loop.stop_repeating, callback)

    def offer(self, name: str, action: Callable[[], str]) -> None:
        """Create a Trigger service. It answers with the text of `action`, or with its error."""

        def serve(_: Any, response: Any) -> Any:
            try:
                response.message = action()
                response.success = True
            except (InputError, OSError) as error:
                response.message = str(error)
            self.get_logger().info(f"{name}: {response.message}")
            return response

        self.scope.callback(self.destroy_service, self.create_service(Trigger, f"~/{name}", serve))

    def full_health(self) -> Health:
        """Return all that goes to /diagnostics."""
        health = Health.error(*(source.error for source in self.inputs))
        if self.timeline.simulated and not self.timeline.ticking:
            health += Health.warning(_NO_CLOCK)
        return health + self.health()

    def _follow_publishers(self) -> None:
        for source in self.inputs:
            source.follow()
