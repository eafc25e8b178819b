"""What the tracker reports of each person."""

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.geometry import REST
from seq_nodes.tracker.track_table import TrackTable

TRACK_DTYPE = np.dtype(
    [
        (name, np.uint32 if name == "id" else np.float32)
        for name in ("x", "y", "z", "id", "vx", "vy", "size_x", "size_y", "confidence")
    ]
)
"""One box. z is the floor under the person; confidence is the chance of being within SURE_M."""

SURE_M = 0.1
_ANKLE_M, _CROWN_M = 0.08, 0.12


def boxes(
    people: TrackTable, shown: Array, unseen_s: Array, offset: Array, margin_m: float
) -> tuple[Array, Array]:
    """The tracks, and the body heights, of the columns `shown`."""
    state = people.state
    body = state.pose + REST
    low, high = body.min(axis=1), body.max(axis=1)
    variance = np.exp(2 * state.spread)
    variance = variance[0] + (variance[1] + unseen_s**2 / 4) * unseen_s**2
    table = np.empty((TRACK_DTYPE.itemsize // 4, len(people)), np.float32)
    table[:2] = people.position[:2] + offset
    table[2] = people.position[2] + low[2] - _ANKLE_M
    table[3].view(np.uint32)[:] = people.id
    table[4:6] = state.velocity
    table[6:8] = high[:2] - low[:2] + 2 * margin_m
    table[8] = 1 - (1 + SURE_M**2 / 4 / variance) ** -2  # Student's t, 4 degrees of freedom
    heights = high[2] - low[2] + (_ANKLE_M + _CROWN_M)
    return table.T.take(shown, axis=0).view(TRACK_DTYPE)[:, 0], heights[shown]
