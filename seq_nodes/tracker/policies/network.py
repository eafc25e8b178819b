"""The default policy's network. The same code runs in NumPy and trains in torch.

`xp` is either module, and `w` holds the weights and CONSTANTS. The layers see only lengths and
angles, and their outputs weigh measured vectors, so a policy does not depend on the origin. Literal
factors only scale a feature to about unit size. Do not change them: stored models depend on them.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.tracker.policies.layers import (
    INNOVATION,
    JOINT_MEMORY,
    JOINTS,
    LEFTOVER,
    MEMORY,
    STEPS,
    Gates,
    JointOutputs,
    LearnedState,
    Readouts,
    Steps,
)
from seq_nodes.tracker.policies.policy import MOVES, Tensor

Weights = Mapping[str, Tensor]

MAX_SPEED_M_S = 12.0
_MAX_POSE_M = 1.5
_MAX_POSE_RATE_M_S = 8.0
_MAX_LOGIT = 20
_MAX_LOG_TRUST = 4
_LIMB_MEMORY_S = 0.25
"""Limbs do not keep their velocity for longer than this."""
_OUTLIER_M2 = 0.02
"""A joint's first weight halves at this squared distance from the mean of the others."""
_VELOCITY_LAG_S = 0.06
_POSE_LAG_S = 0.03
"""The lags keep gains per second bounded at high frame rates."""


class _Joints(NamedTuple):
    """One detection. Vectors are [3, 13], and masks [13]."""

    offsets: Tensor
    seen: Tensor
    residual: Tensor
    """From each joint's predicted position to its measured one."""
    seen_twice: Tensor
    travel: Tensor


class _Encoding(NamedTuple):
    """The encoder's outputs. See JointOutputs."""

    trust: Tensor
    belief: Tensor
    memory: Tensor
    pooled: Tensor
    """The hidden units, averaged over the joints."""
    noise_axis: Tensor


def step(
    xp: Any, w: Weights, state: LearnedState, offsets: Tensor, seen: Tensor, dt: Tensor
) -> tuple[Tensor, LearnedState]:
    """Update each person with one detection, as the module `policy` describes."""
    limb_s = dt / (1 + dt / _LIMB_MEMORY_S)
    pose = state.pose + state.pose_rate * limb_s
    seen_twice = seen * state.seen
    residual = offsets - pose - w["rest"]
    joints = _Joints(offsets, seen, residual, seen_twice, (offsets - state.last) * seen_twice)

    encoding = _encode(xp, w, state, joints)
    means = _average(w, _stack(xp, residual, offsets, joints.travel), encoding.trust[:, None])
    innovation = means[INNOVATION]
    steps = _measure_steps(xp, w, state, pose, means[:, :2], limb_s)
    squares = steps * steps
    summary = _summarise(xp, w, state, seen, encoding, steps, squares, innovation[2], dt)
    memory = _remember(xp, w, state.memory, summary)
    features = memory + summary

    ground_move = (steps * expected_moves(xp, w, features, _log(xp, squares))).sum(1)
    gates = _sigmoid(xp, w["gates"] @ features + w["gates_bias"])
    readout = w["readout"] @ features + w["readout_bias"]
    move = xp.concatenate([ground_move, innovation[2:] * gates[Gates.HEIGHT_GAIN]])
    correction = (steps * xp.tanh(readout[Readouts.VELOCITY_GAINS])).sum(1)
    velocity = state.velocity + correction * (1.5 / (dt + _VELOCITY_LAG_S))

    miss = (residual - move[:, None]) * encoding.belief
    kept = gates[Gates.POSE_KEPT] + encoding.belief * (1 - gates[Gates.POSE_KEPT])
    pose = pose * kept + miss * gates[Gates.POSE_GAIN]
    pose_rate = state.pose_rate * gates[Gates.RATE_KEPT]
    pose_rate = pose_rate + miss * (gates[Gates.RATE_GAIN] / (dt + _POSE_LAG_S))
    axis_change = gates[Gates.NOISE_AXIS_GAIN] * (encoding.noise_axis - state.noise_axis)
    return move, LearnedState(
        velocity=velocity.clip(-MAX_SPEED_M_S, MAX_SPEED_M_S),
        spread=readout[Readouts.SPREAD],
        pose=pose.clip(-_MAX_POSE_M, _MAX_POSE_M),
        last=offsets - move[:, None],
        seen=seen,
        pose_rate=pose_rate.clip(-_MAX_POSE_RATE_M_S, _MAX_POSE_RATE_M_S),
        joint_memory=encoding.memory,
        noise_axis=state.noise_axis + axis_change,
        leftover=innovation[:2] - ground_move,
        memory=memory,
    )


def expected_moves(xp: Any, w: Weights, features: Tensor, lengths: Tensor) -> Tensor:
    """Run the X and Y actors. Returns the mean [2, STEPS] of each distribution over MOVES."""
    hidden = _relu(xp, w["actor_in"] @ features + w["actor_steps"] @ lengths + w["actor_bias"])
    logits = (w["actor_out"] @ hidden + w["actor_out_bias"]).clip(-_MAX_LOGIT, _MAX_LOGIT)
    sums = w["moves"] @ xp.exp(logits).reshape(2, STEPS, len(MOVES), -1)
    return sums[:, :, 0] / sums[:, :, 1]


def _encode(xp: Any, w: Weights, state: LearnedState, joints: _Joints) -> _Encoding:
    """Encode each joint with the same small network, which also sees the mean of all joints."""
    features, noise_axis = _joint_features(xp, w, state, joints)
    context = (w["joint_context"] @ state.memory)[:, None] + w["joint_bias"]
    hidden = _relu(xp, _each_joint(w["joint_in"], features) + context)
    pooled = w["joint_pool"] @ (w["joint_mean"] @ hidden)
    hidden = _relu(xp, _each_joint(w["joint_mid"], hidden) + pooled[:, None])
    outputs = xp.tanh(_each_joint(w["joint_out"], hidden) + w["joint_out_bias"])
    usable = _stack(xp, joints.seen, joints.seen, joints.seen_twice)
    return _Encoding(
        trust=xp.exp(_MAX_LOG_TRUST * outputs[JointOutputs.TRUST]) * usable,
        belief=joints.seen * (0.5 + 0.5 * outputs[JointOutputs.BELIEF]),
        memory=outputs[JointOutputs.MEMORY],
        pooled=w["joint_mean"] @ hidden,
        noise_axis=noise_axis,
    )


def _joint_features(
    xp: Any, w: Weights, state: LearnedState, joints: _Joints
) -> tuple[Tensor, Tensor]:
    """Describe how each joint differs from the others. Also returns this frame's noise axis."""
    seen, residual = joints.seen, joints.residual
    consensus = _average(w, residual, seen * (1.05 + state.joint_memory[0]))[:, None]
    deviation = residual - consensus
    robust = seen / (_OUTLIER_M2 + (deviation * deviation).sum(0))
    consensus = _average(w, residual, robust)[:, None]
    deviation = residual - consensus
    centred = joints.offsets - consensus
    has_bone = seen * (w["parents"] @ seen)
    bones = (centred - w["parents"] @ centred) * has_bone
    relative_travel = joints.travel - consensus * joints.seen_twice

    # Lengths are on the ground for the first three vectors, and in 3-D for the other two.
    squares = _stack(xp, deviation, centred, residual, relative_travel, bones) ** 2
    ground = squares[:, 0] + squares[:, 1]
    lengths = xp.concatenate([ground[:3], squares[0, 2:], ground[3:] + squares[3:, 2]])
    axis = _stack(xp, squares[0, 0] - squares[0, 1], 2 * deviation[0] * deviation[1]) / (
        ground[0] + 1e-3
    )
    along_noise = 3 * (axis * state.noise_axis[:, None]).sum(0)
    height = xp.tanh(3 * (centred[2] - w["rest"][2]))
    others = _stack(xp, along_noise, height, seen, joints.seen_twice, has_bone)
    usual_height = xp.tanh(4 * state.pose[2:])
    features = [_log(xp, lengths) * seen, others * seen, usual_height, state.joint_memory]
    return xp.concatenate(features), _average(w, axis, seen)


def _measure_steps(
    xp: Any, w: Weights, state: LearnedState, pose: Tensor, means: Tensor, limb_s: Tensor
) -> Tensor:
    """Return the vectors of `Steps` as [2, STEPS]. `means` are the first three."""
    innovation, centre, travel = means
    cosine, sine = state.noise_axis
    swapped = _stack(xp, innovation[1], innovation[0])
    steps = Steps(
        innovation=innovation,
        centre=centre,
        travel=travel,
        mirrored=2 * (cosine * innovation * w["flip"] + sine * swapped),
        coast=state.velocity * limb_s,
        leftover=state.leftover,
        lean=(pose[:2] * (w["lean"] @ state.memory)).sum(1) / 4,
    )
    return _stack(xp, *steps).swapaxes(0, 1)


def _summarise(
    xp: Any,
    w: Weights,
    state: LearnedState,
    seen: Tensor,
    encoding: _Encoding,
    steps: Tensor,
    squares: Tensor,
    rise: Tensor,
    dt: Tensor,
) -> Tensor:
    """Condense the joints, and the lengths of and angles between the steps, to [MEMORY]."""
    lengths = squares.sum(0) + 1e-5
    directions = steps / xp.sqrt(lengths)
    total_trust = xp.log(encoding.trust[INNOVATION].sum(0) + 0.1) / 2
    anisotropy = 4 * (state.noise_axis * state.noise_axis).sum(0)
    features = [
        (encoding.memory * seen).reshape(JOINTS * JOINT_MEMORY, -1),
        encoding.pooled,
        _log(xp, lengths),
        (directions * directions[:, INNOVATION, None]).sum(0),
        (directions * directions[:, LEFTOVER, None]).sum(0),
        _stack(xp, xp.log(dt) + 2.5, xp.tanh(5 * rise), total_trust, anisotropy),
    ]
    return _relu(xp, w["summary"] @ xp.concatenate(features) + w["summary_bias"])


def _remember(xp: Any, w: Weights, memory: Tensor, summary: Tensor) -> Tensor:
    """Return the next memory, by a recurrent unit with one gate."""
    outputs = xp.tanh(w["recurrent"] @ xp.concatenate([summary, memory]) + w["recurrent_bias"])
    gate = 0.5 + 0.5 * outputs[:MEMORY]
    candidate = outputs[MEMORY:]
    return memory + gate * (candidate - memory)


def _average(w: Weights, vectors: Tensor, weights: Tensor) -> Tensor:
    """Return the weighted mean over the joints. A matrix product is faster than a sum here."""
    return w["joint_mean"] @ (vectors * weights) / (w["joint_mean"] @ weights + 1e-6 / JOINTS)


def _each_joint(matrix: Tensor, features: Tensor) -> Tensor:
    return (matrix @ features.reshape(len(features), -1)).reshape(len(matrix), JOINTS, -1)


def _log(xp: Any, squares: Tensor) -> Tensor:
    """Bring squared lengths, from millimetres to metres, to about -2 to 2."""
    return 0.4 * xp.log(100 * squares + 0.003)


def _sigmoid(xp: Any, values: Tensor) -> Tensor:
    return 0.5 + 0.5 * xp.tanh(0.5 * values)


def _relu(xp: Any, values: Tensor) -> Tensor:
    """Return the positive part. In a crowd, np.maximum takes over twice as long as clip."""
    return values.clip(0, np.inf) if xp is np else values.relu()


def _stack(xp: Any, *rows: Tensor) -> Tensor:
    """Stack along a new first axis. np.stack takes five times as long on arrays this small."""
    return np.array(rows) if xp is np else xp.stack(rows)
