"""The default policy's maths, written once: NumPy runs it and torch trains it.

People are the last axis of every array. The networks see only lengths and angles, and their
outputs weigh measured vectors, so a policy is the same in any room and from any direction.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.streams import Array

Tensor = Any
"""A NumPy array or a torch tensor, to go with the namespace `xp`."""

MOVES = (-1.0, -0.1, 0.0, 0.1, 1.0)
"""The five moves of Eq. 9, in steps."""
STEPS = 7
MEMORY = 80
MAX_SPEED_M_S = 12.0
MAX_OFFSET_M = 4.0
FIRST_STEP_S = 0.1
"""Stands for the time since the last sighting, on the first."""
SHORTEST_STEP_S = 0.004

_JOINT_UNITS, _ACTOR_UNITS, _NOTES = 32, 32, 4
_PARENTS = (1, 2, 8, 1, 2, 3, 4, 1, 7, 7, 8, 9, 10)
_REST_HEIGHT_M = (0.65, *np.repeat([0.45, 0.17, -0.05, -0.04, -0.42, -0.8], 2))
CONSTANTS = {
    "moves": np.array([MOVES, np.ones(5)], np.float32),
    "bones": np.eye(13, dtype=np.float32)[list(_PARENTS)],
    "rest": np.outer([0, 0, 1], _REST_HEIGHT_M).astype(np.float32)[..., None],
    "flip": np.array([[1], [-1]], np.float32),
}


class State(NamedTuple):
    """What the policy carries from one sighting of a person to the next. It starts at zero."""

    velocity: Tensor
    """[2] m/s."""
    spread: Tensor
    """[2] the logarithm of the expected error of the position in m and of the velocity in m/s."""
    pose: Tensor
    """[3, 13] each joint's offset from the centre, less that of a body at rest."""
    swing: Tensor
    """[3, 13] the rate at which `pose` changes."""
    last: Tensor
    """[3, 13] the offsets as last measured."""
    seen: Tensor
    """[13] which joints those were."""
    notes: Tensor
    """[_NOTES, 13] what the encoder remembers of each joint."""
    scatter: Tensor
    """[2] the axis along which joints scatter, as cosine and sine of twice its angle."""
    surprise: Tensor
    """[2] the last innovation that the box did not follow."""
    memory: Tensor
    """[MEMORY]."""


Policy = Callable[[State, Tensor, Tensor, Tensor], tuple[Tensor, State]]
"""`step` with its namespace and weights."""

STATE_SHAPES = State(
    (2,), (2,), (3, 13), (3, 13), (3, 13), (13,), (_NOTES, 13), (2,), (2,), (MEMORY,)
)


LAYERS: dict[str, tuple[int, ...]] = {
    "joint_in": (_JOINT_UNITS, 12 + _NOTES),
    "joint_context": (_JOINT_UNITS, MEMORY),
    "joint_bias": (_JOINT_UNITS, 13, 1),
    "joint_mid": (_JOINT_UNITS, _JOINT_UNITS),
    "joint_pool": (_JOINT_UNITS, _JOINT_UNITS),
    "joint_out": (4 + _NOTES, _JOINT_UNITS),
    "joint_out_bias": (4 + _NOTES, 13, 1),
    "summary": (MEMORY, 13 * _NOTES + _JOINT_UNITS + 3 * STEPS + 4),
    "summary_bias": (MEMORY, 1),
    "recurrent": (2 * MEMORY, 2 * MEMORY),
    "recurrent_bias": (2 * MEMORY, 1),
    "lean": (13, MEMORY),
    "actor_in": (2, _ACTOR_UNITS, MEMORY),
    "actor_steps": (2, _ACTOR_UNITS, STEPS),
    "actor_bias": (2, _ACTOR_UNITS, 1),
    "actor_out": (2, STEPS * 5, _ACTOR_UNITS),
    "actor_out_bias": (2, STEPS * 5, 1),
    "gates": (4 * 13 + 2, MEMORY),
    "gates_bias": (4 * 13 + 2, 1),
    "readout": (STEPS + 2, MEMORY),
    "readout_bias": (STEPS + 2, 1),
}


def initial_weights(rng: np.random.Generator) -> dict[str, Array]:
    """An untrained policy: roughly an alpha-beta filter on the mean of the joints."""
    weights = {
        name: rng.normal(0, 0 if name.endswith("bias") else shape[-1] ** -0.5, shape)
        for name, shape in LAYERS.items()
    }
    for name in ("joint_out", "lean", "actor_steps", "actor_out", "gates", "readout"):
        weights[name] *= 0.1
    weights["actor_out_bias"][:, [4, 9], 0] = 1.5, 0.7
    weights["gates_bias"][:, 0] = np.repeat([0, -2, 2, 0, -2], [13, 13, 13, 14, 1])
    weights["readout_bias"][[0, -2, -1], 0] = 0.4, -3, -1
    return {name: array.astype(np.float32) for name, array in weights.items()}


def step(
    xp: Any, w: Mapping[str, Tensor], state: State, offsets: Tensor, seen: Tensor, dt: Tensor
) -> tuple[Tensor, State]:
    """The displacement [3] from the predicted position, and the next state.

    `w` holds the weights and CONSTANTS. `offsets` [3, 13] run from the predicted position to the
    joints, and are zero where `seen` [13] is. `dt` is the time since the last sighting.
    """
    brief = dt / (1 + 4 * dt)  # limbs do not keep their velocity for long
    pose = state.pose + state.swing * brief
    residual = offsets - pose - w["rest"]
    both = seen * state.seen
    travel = (offsets - state.last) * both

    # The encoder judges each joint by how it differs from what the others say.
    common = _average(residual, seen * (1.05 + state.notes[0]))
    stray = residual - common[:, None]
    common = _average(residual, seen / (0.02 + (stray * stray).sum(0)))
    stray = residual - common[:, None]
    placed = offsets - common[:, None]
    joined = seen * (w["bones"] @ seen)
    bones = (placed - w["bones"] @ placed) * joined
    jolt = travel - common[:, None] * both
    squares = _stack(xp, stray, placed, residual, jolt, bones) ** 2
    ground = squares[:, 0] + squares[:, 1]
    lengths = xp.concatenate([ground[:3], squares[0, 2:], ground[3:] + squares[3:, 2]])
    axis = _stack(xp, squares[0, 0] - squares[0, 1], 2 * stray[0] * stray[1]) / (ground[0] + 1e-3)
    along = (axis * state.scatter[:, None]).sum(0)
    others = _stack(xp, 3 * along, xp.tanh(3 * (placed[2] - w["rest"][2])), seen, both, joined)
    sag = xp.tanh(4 * state.pose[2:])
    features = xp.concatenate([_log(xp, lengths) * seen, others * seen, sag, state.notes])
    context = (w["joint_context"] @ state.memory)[:, None] + w["joint_bias"]
    hidden = _relu(xp, _each_joint(w["joint_in"], features) + context)
    pooled = w["joint_pool"] @ hidden.sum(1) / 13
    hidden = _relu(xp, _each_joint(w["joint_mid"], hidden) + pooled[:, None])
    verdict = xp.tanh(_each_joint(w["joint_out"], hidden) + w["joint_out_bias"])
    trust, notes = xp.exp(4 * verdict[:3]) * seen, verdict[4:]

    # The steps that the actors may take, each a vector measured in this frame.
    innovation = _average(residual, trust[0])
    shift = innovation[:2]
    mirrored = state.scatter[0] * shift * w["flip"] + state.scatter[1] * _stack(
        xp, shift[1], shift[0]
    )
    steps = _stack(
        xp,
        shift,
        _average(offsets[:2], trust[1]),
        _average(travel[:2], trust[2] * both),
        2 * mirrored,
        state.velocity * brief,
        state.surprise,
        (pose[:2] * (w["lean"] @ state.memory)).sum(1) / 4,
    ).swapaxes(0, 1)
    powers = steps * steps
    power = powers.sum(0) + 1e-5
    unit = steps / xp.sqrt(power)
    scalars = [xp.log(dt) + 2.5, xp.tanh(5 * innovation[2]), xp.log(trust[0].sum(0) + 0.1) / 2]
    summary = xp.concatenate(
        [
            (notes * seen).reshape(13 * _NOTES, -1),
            hidden.sum(1) / 13,
            _log(xp, power),
            (unit * unit[:, :1]).sum(0),
            (unit * unit[:, 5:6]).sum(0),
            _stack(xp, *scalars, 4 * (state.scatter * state.scatter).sum(0)),
        ]
    )
    summary = _relu(xp, w["summary"] @ summary + w["summary_bias"])
    update = xp.tanh(w["recurrent"] @ xp.concatenate([summary, state.memory]) + w["recurrent_bias"])
    memory = state.memory + (0.5 + 0.5 * update[:MEMORY]) * (update[MEMORY:] - state.memory)
    now = memory + summary

    ground_move = (steps * expected_moves(xp, w, now, _log(xp, powers))).sum(1)

    # What is carried to the next sighting.
    gates = w["gates"] @ now + w["gates_bias"]
    gates = 0.5 + 0.5 * xp.tanh(0.5 * gates)
    readout = w["readout"] @ now + w["readout_bias"]
    move = xp.concatenate([ground_move, innovation[2:] * gates[-2]])
    velocity = state.velocity + (steps * xp.tanh(readout[:STEPS])).sum(1) * (1.5 / (dt + 0.06))
    last = offsets - move[:, None]
    belief = seen * (0.5 + 0.5 * verdict[3])
    miss = (last - pose - w["rest"]) * belief
    kept = gates[26:39] + belief * (1 - gates[26:39])
    return move, State(
        velocity=velocity.clip(-MAX_SPEED_M_S, MAX_SPEED_M_S),
        spread=readout[STEPS:],
        pose=(pose * kept + miss * gates[:13]).clip(-1.5, 1.5),
        swing=(state.swing * gates[39:52] + miss * gates[13:26] / (dt + 0.03)).clip(-8, 8),
        last=last,
        seen=seen,
        notes=notes,
        scatter=state.scatter + gates[-1] * (_average(axis, seen) - state.scatter),
        surprise=shift - ground_move,
        memory=memory,
    )


def expected_moves(xp: Any, w: Mapping[str, Tensor], now: Tensor, lengths: Tensor) -> Tensor:
    """The X and Y actors: for each step, the mean of a distribution over MOVES. [2, STEPS]."""
    hidden = _relu(xp, w["actor_in"] @ now + w["actor_steps"] @ lengths + w["actor_bias"])
    logits = (w["actor_out"] @ hidden + w["actor_out_bias"]).clip(-20, 20)
    sums = w["moves"] @ xp.exp(logits).reshape(2, STEPS, 5, -1)
    return sums[:, :, 0] / sums[:, :, 1]


def surprisal(xp: Any, squares: Tensor, variance: Tensor) -> Tensor:
    """Of a ground error under Student's t with 4 degrees of freedom, the meaning of `spread`."""
    return xp.log(variance) + 3 * xp.log1p(squares / variance / 4)


def _average(vectors: Tensor, weights: Tensor) -> Tensor:
    return (vectors * weights).sum(1) / (weights.sum(0) + 1e-6)


def _stack(xp: Any, *rows: Tensor) -> Tensor:
    """np.stack takes five times as long over arrays this small."""
    return np.array(rows) if xp is np else xp.stack(rows)


def _each_joint(matrix: Tensor, features: Tensor) -> Tensor:
    return (matrix @ features.reshape(len(features), -1)).reshape(len(matrix), 13, -1)


def _log(xp: Any, squares: Tensor) -> Tensor:
    """Squared lengths from millimetres to metres, brought to about -2 to 2."""
    return 0.4 * xp.log(100 * squares + 0.003)


def _relu(xp: Any, values: Tensor) -> Tensor:
    return np.maximum(values, 0) if xp is np else values.relu()
