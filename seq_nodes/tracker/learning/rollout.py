"""Running a policy through a batch of episodes, in NumPy or torch."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.geometry import rough_centre
from seq_nodes.tracker.learning.episodes import Episodes
from seq_nodes.tracker.model import Policy
from seq_nodes.tracker.policies.policy import MAX_OFFSET_M, StateLayout, Tensor

Step = Callable[[Any, Tensor, Tensor, Tensor], tuple[Tensor, Any]]
"""A policy's `step`, or the same function in torch."""


def roll_out(policy: Policy, episodes: Episodes) -> Iterator[tuple[Array, Any]]:
    """Yield the position and state after each frame of the episodes, in NumPy."""
    start = begin(np, policy.layout, episodes)
    return follow(np, policy.step, start, episodes.joints, episodes.dt)


def mean_error_m(policy: Policy, episodes: Episodes) -> float:
    """Return the mean distance from the policy's boxes to the targets."""
    frames = roll_out(policy, episodes)
    boxes = np.stack([position[:2] + policy.box_offset(state, 0.0) for position, state in frames])
    errors = np.linalg.norm(boxes - episodes.target, axis=1)
    return float(np.average(errors, weights=episodes.weight))


def begin(xp: Any, layout: StateLayout, episodes: Episodes) -> tuple[Tensor, Any]:
    """Return the position and state before the first frame."""
    position = rough_centre(episodes.joints[0])
    packed = layout.zeros(episodes.size)
    if episodes.first_velocity is not None:
        layout.unpack(packed).velocity[:] = episodes.first_velocity[0]
        position[:2] -= episodes.first_velocity[0] * episodes.dt[0]
    return xp.asarray(position), layout.unpack(xp.asarray(packed))


def follow(
    xp: Any, step: Step, start: tuple[Tensor, Any], joints: Tensor, dt: Tensor
) -> Iterator[tuple[Tensor, Any]]:
    """Yield the position [3, episode] and state after each of `joints` [frame, 3, 13, episode]."""
    position, state = start
    masks = xp.asarray(xp.isfinite(joints[:, 0]), dtype=xp.float32)
    for frame, seen, elapsed in zip(xp.nan_to_num(joints), masks, dt, strict=True):
        position = xp.concatenate([position[:2] + state.velocity * elapsed, position[2:]])
        offsets = (frame - position[:, None]).clip(-MAX_OFFSET_M, MAX_OFFSET_M) * seen
        move, state = step(state, offsets, seen, elapsed)
        position = position + move
        yield position, state
