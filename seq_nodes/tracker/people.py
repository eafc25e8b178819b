"""The table of everyone being followed: one column a person."""

import math
from dataclasses import dataclass, field, fields

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.network import FIRST_STEP_S, STATE_SHAPES, State

_ENDS = np.cumsum([math.prod(shape) for shape in STATE_SHAPES]).tolist()
_PARTS = [
    (slice(end - math.prod(shape), end), shape)
    for end, shape in zip(_ENDS, STATE_SHAPES, strict=True)
]


def unpack(packed: Array) -> State:
    """Views of [row, person] as the policy's state."""
    return State(*[packed[rows].reshape(*shape, packed.shape[1]) for rows, shape in _PARTS])


def pack(state: State) -> Array:
    return np.concatenate([part.reshape(-1, part.shape[-1]) for part in state], dtype=np.float32)


@dataclass
class People:
    """Confirmed people, hidden ones, and candidates that have no id yet."""

    position: Array
    """[3] float64, where the middle of the body was at `seen_s`."""
    packed: Array
    """The policy's state."""
    born_s: Array
    seen_s: Array
    sightings: Array
    id: Array
    """0 for a candidate."""
    source_id: Array
    """The source's last name for this person, or a negative number."""
    heights: Array
    """[2, 13] for each joint, a slow sum of its height above the centre, and of the weights."""
    state: State = field(init=False)
    """Views of `packed`."""

    def __post_init__(self) -> None:
        self.state = unpack(self.packed)

    @classmethod
    def at(cls, position: Array, now_s: float) -> "People":
        """Candidates about to have their first sighting."""
        count = position.shape[1]
        return cls(
            position=position.astype(float),
            packed=np.zeros((_ENDS[-1], count), np.float32),
            born_s=np.full(count, now_s),
            seen_s=np.full(count, now_s - FIRST_STEP_S),
            sightings=np.zeros(count, int),
            id=np.zeros(count, int),
            source_id=np.full(count, -1),
            heights=np.zeros((2, 13, count), np.float32),
        )

    def __len__(self) -> int:
        return len(self.id)

    def __add__(self, other: "People") -> "People":
        pairs = zip(self._columns(), other._columns(), strict=True)
        return People(*(np.concatenate(pair, axis=-1) for pair in pairs))

    def where(self, kept: Array) -> "People":
        return People(*(column.compress(kept, axis=-1) for column in self._columns()))

    def _columns(self) -> list[Array]:
        return [getattr(self, column.name) for column in fields(self) if column.init]
