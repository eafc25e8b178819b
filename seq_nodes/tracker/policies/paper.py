"""The paper's policy: one small actor an axis, which makes one of five fixed moves a frame."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.streams import JOINT_NAMES, Array
from seq_nodes.tracker.geometry import REST, median_joint
from seq_nodes.tracker.policies.network import MOVES, State, Tensor

HIDDEN = 64
STAY = 2
SCENE_UNITS = 6.0
"""The scene runs from -3 to 3, and a step is 1."""


@dataclass(frozen=True)
class PaperScene:
    """What a paper policy was trained for."""

    metres_per_unit: float
    rate_hz: float
    """Moves are per frame, so the policy suits this rate."""
    joints: tuple[int, ...]


def joints_named(names: str) -> tuple[int, ...]:
    """`hip` is both hips, and `l_hip` the left one."""
    chosen = set()
    for name in names.lower().replace(",", " ").split() or [""]:
        found = {k for k, joint in enumerate(JOINT_NAMES) if name in (joint, joint.split("_")[-1])}
        if not found:
            raise InputError(f"paper_joints: no joint {name!r}; there are {', '.join(JOINT_NAMES)}")
        chosen |= found
    return tuple(sorted(chosen))


def layers(agents: int, joints: int, outputs: int) -> dict[str, tuple[int, ...]]:
    """The shapes of actors (5 outputs) or critics (1), one for each agent."""
    return {
        "hidden": (agents, HIDDEN, joints + len(MOVES)),
        "hidden_bias": (agents, HIDDEN, 1),
        "out": (agents, outputs, HIDDEN),
        "out_bias": (agents, outputs, 1),
    }


def network(xp: Any, w: Mapping[str, Tensor], states: Tensor) -> Tensor:
    """Eqs. 1 and 2: [agent, input, case] to logits or a value, [agent, output, case]."""
    return w["out"] @ hidden_units(xp, w, states) + w["out_bias"]


def hidden_units(xp: Any, w: Mapping[str, Tensor], states: Tensor) -> Tensor:
    return xp.tanh(w["hidden"] @ states + w["hidden_bias"])


def observe(joints: Array, estimate: Array, action: Array) -> Array:
    """The state: `joints` [agent, joint, case] from the estimate, then the last action, one-hot."""
    chosen = action[:, None] == np.arange(len(MOVES))[:, None]
    return np.concatenate([joints - estimate[:, None], chosen], axis=1, dtype=np.float32)


def chosen_joints(joints: Array, chosen: tuple[int, ...]) -> Array:
    """[2, chosen, case] of [3, 13, case], with the median of the visible ones for the missing."""
    subset = joints[:2, list(chosen)]
    return np.where(np.isnan(subset), median_joint(joints)[:2, None], subset)


def step(
    w: Mapping[str, Array], scene: PaperScene, state: State, offsets: Array, seen: Array, dt: Array
) -> tuple[Array, State]:
    """As `network.step`. The box may stray too far from its person to match skeletons by.

    So the position follows the joint mean, and `memory` holds the box's offset from it, then
    the last two actions relative to STAY.
    """
    move = ((offsets - REST) * seen).sum(axis=1) / seen.sum(axis=0)
    known = state.seen.any(axis=0)
    box = np.where(known, state.memory[:2] - state.velocity * dt, move[:2])
    joints = chosen_joints(np.where(seen > 0, offsets, np.nan), scene.joints)
    unit = scene.metres_per_unit
    states = observe(joints / unit, box / unit, state.memory[2:4] + STAY)
    action = network(np, w, states).argmax(axis=1)
    memory = state.memory.copy()
    memory[:2], memory[2:4] = box + unit * np.take(MOVES, action) - move[:2], action - STAY
    error = np.hypot(memory[0], memory[1]) + 0.05
    return move, state._replace(
        velocity=state.velocity + known * move[:2] / (dt + 0.25),
        spread=np.log([error, np.full_like(error, 0.4)]),
        pose=state.pose + (offsets - move[:, None] - REST - state.pose) * seen / (1 + known),
        last=offsets - move[:, None],
        seen=seen,
        memory=memory,
    )
