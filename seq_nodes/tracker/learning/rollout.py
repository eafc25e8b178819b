"""Following one person a column through a batch of sequences, in NumPy or torch."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from seq_nodes.tracker.geometry import rough_centre
from seq_nodes.tracker.learning.episodes import Episodes
from seq_nodes.tracker.policies.network import MAX_OFFSET_M, STATE_SHAPES, Policy, State, Tensor


def rehearse(policy: Policy, episodes: Episodes) -> Iterator[tuple[Tensor, State]]:
    """`follow` from the beginning, in NumPy."""
    return follow(np, policy, begin(np, episodes.joints[0]), episodes.joints, episodes.dt)


def begin(xp: Any, joints: Any) -> tuple[Tensor, State]:
    """The position and state before the first frame, `joints` [3, 13, episode]."""
    zeros = (np.zeros((*shape, joints.shape[-1]), np.float32) for shape in STATE_SHAPES)
    return xp.asarray(rough_centre(np.asarray(joints))), State(*map(xp.asarray, zeros))


def follow(
    xp: Any, policy: Policy, start: tuple[Tensor, State], joints: Tensor, dt: Tensor
) -> Iterator[tuple[Tensor, State]]:
    """The position [3, episode] and state after each frame of `joints` [frame, 3, 13, episode]."""
    position, state = start
    masks = xp.asarray(joints[:, 0] == joints[:, 0], dtype=xp.float32)
    for frame, seen, elapsed in zip(xp.nan_to_num(joints), masks, dt, strict=True):
        position = xp.concatenate([position[:2] + state.velocity * elapsed, position[2:]])
        offsets = (frame - position[:, None]).clip(-MAX_OFFSET_M, MAX_OFFSET_M) * seen
        move, state = policy(state, offsets, seen, elapsed)
        position = position + move
        yield position, state
