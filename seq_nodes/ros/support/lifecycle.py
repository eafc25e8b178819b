"""A lifecycle node that activates itself, unless `autostart` is false."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.ros.node_settings import LifecycleSettings
from seq_nodes.ros.support.bond import keep_bond
from seq_nodes.ros.support.node import BaseNode
from seq_nodes.ros.support.pacing import follow_player

_STATES = ("unconfigured", "inactive", "active")


class ManagedNode(BaseNode, LifecycleNode):
    """Subclasses implement `configure` and `activate`.

    Each of the two runs in a new `scope`, which cleanup or deactivation closes. So register what
    must happen then with `self.scope.callback`.
    """

    def __init__(self, executable: str) -> None:
        super().__init__(executable)
        self._outer_scopes: list[ExitStack] = []
        self._failure: Exception | None = None
        self._finalized = False
        self.settings.in_use = False
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(self._answer_transition, service.callback)

    def configure(self) -> None:
        """Load models, and make publishers and services."""

    def activate(self) -> None:
        """Subscribe, and begin to work."""

    @property
    def lifecycle_state(self) -> str:
        return "finalized" if self._finalized else _STATES[len(self._outer_scopes)]

    def work(self, stopped: Callable[[], bool]) -> None:
        if self.settings[LifecycleSettings].autostart:
            for transition in (self.trigger_configure, self.trigger_activate):
                transition()
                if self._failure:
                    raise self._failure
        super().work(stopped)

    def close(self) -> None:
        if not self._finalized:
            self.trigger_shutdown()

    def full_health(self) -> Health:
        state = self.lifecycle_state
        if state == "active":
            return super().full_health() + Health.of(lifecycle=state)
        return (
            Health.error(str(self._failure or ""))
            + Health.warning(f"{state}: it does nothing until a lifecycle manager activates it")
            + Health.of(lifecycle=state)
        )

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._step_up(self.configure)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._step_up(self._activate_and_join)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._step_down_to("inactive")

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._step_down_to("unconfigured")

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._step_down_to("unconfigured")

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        result = self._step_down_to("unconfigured")
        self._finalized = True
        return result

    def _answer_transition(self, change: Callable[..., Any], request: Any, response: Any) -> Any:
        """Refuse an impossible transition. Before Kilted, rclpy raises and sends no answer."""
        try:
            return change(request, response)
        except RuntimeError as error:
            self.get_logger().warning(f"refused a transition while {self.lifecycle_state}: {error}")
            response.success = False
            return response

    def _activate_and_join(self) -> None:
        """Activate, and then answer the player or the lifecycle manager, if there is one."""
        self.activate()
        follow_player(self)
        if not self.settings[LifecycleSettings].autostart:
            keep_bond(self)

    def _step_up(self, step: Callable[[], None]) -> TransitionCallbackReturn:
        before = self.lifecycle_state
        self._outer_scopes.append(self.scope)
        self.scope = ExitStack()
        self.settings.in_use = True
        self._failure = None
        try:
            step()
        except Exception as error:  # rclpy would hide it
            self._failure = error
            self._step_down_to(before)
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _step_down_to(self, state: str) -> TransitionCallbackReturn:
        while len(self._outer_scopes) > _STATES.index(state):
            try:
                self.scope.close()
            except (InputError, OSError) as error:
                self.get_logger().error(str(error))
            finally:
                self.scope = self._outer_scopes.pop()
        self.settings.in_use = state != "unconfigured"
        return TransitionCallbackReturn.SUCCESS
