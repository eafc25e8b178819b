"""Gradient steps by SOAP (Vyas and others, 2024), which is AdamW in a preconditioner's basis.

Learning on a user's site runs without the preconditioner, and so needs only torch.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn, optim

_BETAS = (0.95, 0.99)
_MAX_PRECONDITIONED_AXIS = 310
"""A longer axis of a weight is not preconditioned, because that would take too much time."""


@dataclass(frozen=True)
class Schedule:
    """The length of a training run, and the optimiser's settings for it."""

    steps: int
    learning_rate: float
    weight_decay: float = 0.01
    max_gradient_norm: float = 1.0
    warm_up_steps: int = 1
    """The learning rate rises linearly during this many steps."""
    decay_share: float = 0.8
    """The learning rate falls linearly to 0 during this last share of the steps."""
    precondition_steps: int = 20
    """The number of steps between two updates of the preconditioner's basis. 0 gives AdamW."""

    def rate_at(self, step: int) -> float:
        """Return the learning rate of a step, counted from 0."""
        decay = (1 - step / self.steps) / self.decay_share
        return self.learning_rate * max(min((step + 1) / self.warm_up_steps, 1, decay), 0)


class Optimiser:
    """Changes `parameters` in place, one loss at a time. `step_count` counts the losses."""

    def __init__(self, parameters: Iterable[Tensor], schedule: Schedule) -> None:
        self.step_count = 0
        self._schedule = schedule
        self._parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self._inner: optim.Optimizer
        if not schedule.precondition_steps:
            self._inner = optim.AdamW(
                self._parameters, weight_decay=schedule.weight_decay, fused=True
            )
            return
        from pytorch_optimizer import SOAP

        self._inner = SOAP(
            self._parameters,
            betas=_BETAS,
            weight_decay=schedule.weight_decay,
            precondition_frequency=schedule.precondition_steps,
            max_precondition_dim=_MAX_PRECONDITIONED_AXIS,
        )

    def step(self, loss: Tensor) -> None:
        """Take one step down the gradient of a scalar, unless that gradient is not finite."""
        self._inner.zero_grad()
        loss.backward()
        if nn.utils.clip_grad_norm_(self._parameters, self._schedule.max_gradient_norm).isfinite():
            self._inner.param_groups[0]["lr"] = self._schedule.rate_at(self.step_count)
            self._inner.step()
        self.step_count += 1

    def state_dict(self) -> dict[str, Any]:
        return {"step_count": self.step_count, "inner": self._inner.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step_count = state["step_count"]
        self._inner.load_state_dict(state["inner"])
