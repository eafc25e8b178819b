"""What both policies share. A policy places the box of each person who was detected.

`step(state, offsets, seen, dt)` returns the displacement [3] from the predicted position, and the
next state. `offsets` [3, 13] run from the predicted position to the joints, and are zero where
`seen` [13] is. `dt` is the time since the last detection. People are the last axis of every array.

A state is a named tuple that starts at zero. The tracker reads its first three fields:

- `velocity` [2], in m/s.
- `spread` [2], the logarithm of the expected error of the position and of the velocity.
- `pose` [3, 13], each joint's offset from the centre, minus that of a body at rest.

`box_offset(state, unseen_s)` is the vector [2] from a person's last position to their box.
A model file stores `weights` and `header()`.
"""

import math
from itertools import accumulate
from typing import Any

import numpy as np

from seq_nodes.streams import Array

Tensor = Any
"""A NumPy array or a torch tensor. An argument named `xp` is the matching module."""

MOVES = (-1.0, -0.1, 0.0, 0.1, 1.0)
"""The five moves of Eq. 9, in steps."""
MAX_OFFSET_M = 4.0
"""A joint's offset from the predicted position is clipped to this on each axis."""
FIRST_STEP_S = 0.1
"""The time step that a policy is given for the first detection of a track."""
SHORTEST_STEP_S = 0.004
VELOCITY_ROWS, SPREAD_ROWS = slice(0, 2), slice(2, 4)
"""The rows of a packed state that hold its first two fields."""


class StateLayout:
    """Packs the states of many people into one array [row, person]."""

    def __init__(self, shapes: Any) -> None:
        """`shapes` is a state that has one person's shape in each field."""
        self._kind = type(shapes)
        sizes = [math.prod(shape) for shape in shapes]
        self._fields = [
            (slice(end - size, end), shape if len(shape) > 1 else None)
            for size, end, shape in zip(sizes, accumulate(sizes), shapes, strict=True)
        ]
        self.rows = sum(sizes)

    def zeros(self, people: int) -> Array:
        return np.zeros((self.rows, people), np.float32)

    def unpack(self, packed: Tensor) -> Any:
        """Return a state whose fields are views of `packed`."""
        people = packed.shape[1:]
        return self._kind._make(
            [packed[r].reshape(shape + people) if shape else packed[r] for r, shape in self._fields]
        )

    def pack(self, state: Any) -> Array:
        rows = [field if field.ndim == 2 else field.reshape(-1, field.shape[2]) for field in state]
        return np.concatenate(rows, dtype=np.float32)


def surprisal(xp: Any, squares: Tensor, variance: Tensor) -> Tensor:
    """Return the negative log-likelihood of a ground error, which defines the `spread` of a state.

    Errors follow Student's t with 4 degrees of freedom.
    """
    return xp.log(variance) + 3 * xp.log1p(squares / variance / 4)


def chance_within(radius_m: float, variance: Array) -> Array:
    """Return the probability of a ground error under `radius_m`, by the same distribution."""
    return 1 - (1 + radius_m**2 / 4 / variance) ** -2


def check_layers(weights: dict[str, Array], layers: dict[str, tuple[int, ...]]) -> None:
    """Raise ValueError unless `weights` have just these names and shapes."""
    if {name: array.shape for name, array in weights.items()} != layers:
        raise ValueError("other layers")
