"""The table of everyone being followed: one column a person."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.policies.policy import (
    FIRST_STEP_S,
    MAX_OFFSET_M,
    SHORTEST_STEP_S,
    Policy,
    StateLayout,
)

_EARLIER_S = 1.0


@dataclass
class TrackTable:
    """Confirmed people, hidden ones, and candidates that have no id yet."""

    layout: StateLayout
    position: Array
    """[3] float64, where the middle of the body was at `seen_s`."""
    packed: Array
    """The policy's state."""
    born_s: Array
    seen_s: Array
    sightings: Array
    seen_mask: Array
    """One bit for each of the last 64 frames, set if the person was seen in it."""
    id: Array
    """0 for a candidate."""
    source_id: Array
    """The source's last name for this person, or a negative number."""
    earlier: Array
    """[6] `course`, averaged over the last second or so."""
    state: Any = field(init=False)
    """Views of `packed`."""

    def __post_init__(self) -> None:
        self.state = self.layout.unpack(self.packed)

    @classmethod
    def at(cls, layout: StateLayout, position: Array, now_s: float) -> "TrackTable":
        """Candidates about to have their first sighting."""
        count = position.shape[1]
        return cls(
            layout=layout,
            position=position.astype(float),
            packed=layout.zeros(count),
            born_s=np.full(count, now_s),
            seen_s=np.full(count, now_s - FIRST_STEP_S),
            sightings=np.zeros(count, int),
            seen_mask=np.zeros(count, np.uint64),
            id=np.zeros(count, int),
            source_id=np.full(count, -1),
            earlier=np.zeros((6, count)),
        )

    @property
    def course(self) -> Array:
        """[6] the position, velocity and time of the last sighting."""
        return np.concatenate([self.position, self.state.velocity, self.seen_s[None]])

    def move(self, owners: Array, joints: Array, now_s: float, policy: Policy) -> None:
        """Let `policy` place the columns `owners`, who were seen as `joints` [3, 13, owner]."""
        state = self.layout.unpack(self.packed.take(owners, axis=1))
        dt = np.maximum(now_s - self.seen_s[owners], SHORTEST_STEP_S, dtype=np.float32)
        position = self.position.take(owners, axis=1)
        position[:2] += state.velocity * dt
        seen = (joints[0] == joints[0]).astype(np.float32)
        offsets = np.subtract(joints, position[:, None], dtype=np.float32)
        offsets = np.fmin(np.fmax(offsets, -MAX_OFFSET_M), MAX_OFFSET_M) * seen
        move, state = policy.step(state, offsets, seen, dt)
        self.position[:, owners] = position + move
        self.packed[:, owners] = self.layout.pack(state)
        self.seen_s[owners] = now_s
        self.sightings[owners] += 1
        self.seen_mask[owners] += np.uint64(1)
        share = np.zeros(len(self))
        share[owners] = np.maximum(dt / (dt + _EARLIER_S), 1 / self.sightings[owners])
        self.earlier += share * (self.course - self.earlier)

    def __len__(self) -> int:
        return len(self.id)

    def __add__(self, other: "TrackTable") -> "TrackTable":
        pairs = zip(self._columns(), other._columns(), strict=True)
        return TrackTable(self.layout, *(np.concatenate(pair, axis=-1) for pair in pairs))

    def where(self, kept: Array) -> "TrackTable":
        return TrackTable(
            self.layout, *(column.compress(kept, axis=-1) for column in self._columns())
        )

    def _columns(self) -> list[Array]:
        return [getattr(self, column.name) for column in fields(self)[1:] if column.init]
