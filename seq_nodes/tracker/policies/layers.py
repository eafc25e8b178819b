"""The shape of the default policy's network: its state, its layers and their outputs."""

from typing import NamedTuple

import numpy as np

from seq_nodes.tracker.geometry import REST
from seq_nodes.tracker.policies.policy import MOVES, Tensor

JOINTS = 13
MEMORY = 80
JOINT_MEMORY = 4
JOINT_FEATURES = 12
JOINT_UNITS = 32
ACTOR_UNITS = 32
SCALAR_FEATURES = 4

_PARENTS = (1, 2, 8, 1, 2, 3, 4, 1, 7, 7, 8, 9, 10)
CONSTANTS = {
    "moves": np.array([MOVES, np.ones(len(MOVES))], np.float32),
    "parents": np.eye(JOINTS, dtype=np.float32)[list(_PARENTS)],
    "joint_mean": np.full(JOINTS, 1 / JOINTS, np.float32),
    "rest": REST,
    "flip": np.array([[1], [-1]], np.float32),
}
"""Constant arrays. They are passed with the weights, so that torch gets them as tensors."""


class LearnedState(NamedTuple):
    """The three fields that `policy` describes, then the network's own."""

    velocity: Tensor
    spread: Tensor
    pose: Tensor
    last: Tensor
    """[3, 13] the joints' offsets as last measured."""
    seen: Tensor
    pose_rate: Tensor
    """[3, 13] the rate at which `pose` changes."""
    joint_memory: Tensor
    """[JOINT_MEMORY, 13] what the encoder remembers of each joint."""
    noise_axis: Tensor
    """[2] the axis along which joints scatter, as cosine and sine of twice its angle."""
    leftover: Tensor
    """[2] the part of the last innovation that the box did not follow."""
    memory: Tensor
    """[MEMORY]."""


STATE_SHAPES = LearnedState(
    velocity=(2,),
    spread=(2,),
    pose=(3, JOINTS),
    last=(3, JOINTS),
    seen=(JOINTS,),
    pose_rate=(3, JOINTS),
    joint_memory=(JOINT_MEMORY, JOINTS),
    noise_axis=(2,),
    leftover=(2,),
    memory=(MEMORY,),
)


class Steps(NamedTuple):
    """The ground vectors [2] that the actors may move along, each measured in this frame."""

    innovation: Tensor
    """From the prediction to the weighted mean of the joints, after the pose is subtracted."""
    centre: Tensor
    """From the prediction to the weighted mean of the joints as measured."""
    travel: Tensor
    """The weighted mean change of the joints' offsets since the last detection."""
    mirrored: Tensor
    """The innovation reflected in the noise axis."""
    coast: Tensor
    """The distance that the last velocity covers."""
    leftover: Tensor
    """See `LearnedState.leftover`."""
    lean: Tensor
    """A weighted sum of the pose."""


STEPS = len(Steps._fields)
INNOVATION = Steps._fields.index("innovation")
CENTRE = Steps._fields.index("centre")
LEFTOVER = Steps._fields.index("leftover")


class JointOutputs:
    """Rows of the layer `joint_out`."""

    TRUST = slice(0, 3)
    """A joint's weight in the innovation, centre and travel steps."""
    BELIEF = 3
    """A joint's weight in the correction of the filtered pose."""
    MEMORY = slice(4, 4 + JOINT_MEMORY)
    COUNT = 4 + JOINT_MEMORY


class Gates:
    """Rows of the layer `gates`. Each is a share from 0 to 1."""

    POSE_GAIN = slice(0, JOINTS)
    RATE_GAIN = slice(JOINTS, 2 * JOINTS)
    POSE_KEPT = slice(2 * JOINTS, 3 * JOINTS)
    RATE_KEPT = slice(3 * JOINTS, 4 * JOINTS)
    HEIGHT_GAIN = 4 * JOINTS
    NOISE_AXIS_GAIN = 4 * JOINTS + 1
    COUNT = 4 * JOINTS + 2


class Readouts:
    """Rows of the layer `readout`."""

    VELOCITY_GAINS = slice(0, STEPS)
    SPREAD = slice(STEPS, STEPS + 2)
    COUNT = STEPS + 2


_SUMMARY_FEATURES = JOINTS * JOINT_MEMORY + JOINT_UNITS + 3 * STEPS + SCALAR_FEATURES
LAYERS: dict[str, tuple[int, ...]] = {
    "joint_in": (JOINT_UNITS, JOINT_FEATURES + JOINT_MEMORY),
    "joint_context": (JOINT_UNITS, MEMORY),
    "joint_bias": (JOINT_UNITS, JOINTS, 1),
    "joint_mid": (JOINT_UNITS, JOINT_UNITS),
    "joint_pool": (JOINT_UNITS, JOINT_UNITS),
    "joint_out": (JointOutputs.COUNT, JOINT_UNITS),
    "joint_out_bias": (JointOutputs.COUNT, JOINTS, 1),
    "summary": (MEMORY, _SUMMARY_FEATURES),
    "summary_bias": (MEMORY, 1),
    "recurrent": (2 * MEMORY, 2 * MEMORY),
    "recurrent_bias": (2 * MEMORY, 1),
    "lean": (JOINTS, MEMORY),
    "actor_in": (2, ACTOR_UNITS, MEMORY),
    "actor_steps": (2, ACTOR_UNITS, STEPS),
    "actor_bias": (2, ACTOR_UNITS, 1),
    "actor_out": (2, STEPS * len(MOVES), ACTOR_UNITS),
    "actor_out_bias": (2, STEPS * len(MOVES), 1),
    "gates": (Gates.COUNT, MEMORY),
    "gates_bias": (Gates.COUNT, 1),
    "readout": (Readouts.COUNT, MEMORY),
    "readout_bias": (Readouts.COUNT, 1),
}
