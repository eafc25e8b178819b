"""Groups of settings as ROS parameters."""

import difflib
from array import array
from collections.abc import Callable, Sequence
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from seq_nodes.errors import InputError
from seq_nodes.settings import S, Settings


class Parameters:
    """Declares every setting of `groups`. A change is applied whole or refused whole."""

    def __init__(
        self, node: Node, groups: Sequence[type[Settings]], on_change: Callable[[], None]
    ) -> None:
        self._groups, self._on_change = groups, on_change
        self._declared = {name: d for g in groups for name, d in g.declarations().items()}
        for name, declaration in self._declared.items():
            descriptor = ParameterDescriptor(
                description=declaration.description,
                additional_constraints=declaration.allowed,
                read_only=not declaration.live,
                dynamic_typing=True,  # so that 2 is accepted for 2.0
            )
            default = declaration.default
            node.declare_parameter(
                name, list(default) if isinstance(default, tuple) else default, descriptor
            )
        self._values: dict[str, Any] = {}
        self._adopt(node.get_parameters(list(self._declared)))
        node.add_on_set_parameters_callback(self._change)
        for name in node._parameter_overrides:
            if not node.has_parameter(name):
                near = difflib.get_close_matches(name, self._declared, n=1)
                hint = f"; did you mean {near[0]}?" if near else ""
                node.get_logger().warning(f"there is no parameter {name}{hint}")

    def __getitem__(self, group: type[S]) -> S:
        settings = self._current[group]
        assert isinstance(settings, group)
        return settings

    def _adopt(self, parameters: Sequence[Parameter]) -> None:
        values = self._values | {
            p.name: list(p.value) if isinstance(p.value, array) else p.value for p in parameters
        }
        self._current = {group: group.pick(values) for group in self._groups}
        self._values = values

    def _change(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        try:
            self._adopt(parameters)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._on_change()
        return SetParametersResult(successful=True)
