"""The default policy: a recurrent network that weighs the joints and moves the box."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.policies import network
from seq_nodes.tracker.policies.layers import CONSTANTS, LAYERS, STATE_SHAPES, LearnedState
from seq_nodes.tracker.policies.policy import StateLayout, check_layers


@dataclass(frozen=True, eq=False)
class LearnedPolicy:
    """Runs the network in NumPy. Its critics serve only in training, and are not kept."""

    weights: dict[str, Array]

    preset: ClassVar[str] = "default"
    layout: ClassVar[StateLayout] = StateLayout(STATE_SHAPES)

    @classmethod
    def from_file(cls, header: dict[str, Any], weights: dict[str, Array]) -> "LearnedPolicy":
        check_layers(weights, LAYERS)
        return cls(weights)

    def header(self) -> dict[str, Any]:
        return {}

    def health(self) -> dict[str, object]:
        return {}

    def step(
        self, state: LearnedState, offsets: Array, seen: Array, dt: Array
    ) -> tuple[Array, LearnedState]:
        return network.step(np, self._parameters, state, offsets, seen, dt)

    def box_offset(self, state: LearnedState, unseen_s: Array | float) -> Array:
        """The box coasts at its last velocity."""
        return state.velocity * unseen_s

    @cached_property
    def _parameters(self) -> dict[str, Array]:
        return self.weights | CONSTANTS
