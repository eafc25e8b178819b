"""The shape of the default policy's network: its state, its layers and their outputs."""

from typing import Any, NamedTuple

import numpy as np

from seq_nodes.streams import Array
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
"""Fixed arrays that go with the weights, so that torch can have them as tensors."""


class LearnedState(NamedTuple):
    """The fields of `policy.State`, then the network's own."""

    velocity: Tensor
    spread: Tensor
    pose: Tensor
    last: Tensor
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
    """From the prediction to the trusted joints, less their remembered pose."""
    centre: Tensor
    """From the prediction to the trusted joints as they are."""
    travel: Tensor
    """The trusted joints' change of offset since the last sighting."""
    mirrored: Tensor
    """The innovation reflected in the noise axis."""
    coast: Tensor
    leftover: Tensor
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
    """How far a joint may correct the remembered pose."""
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


def initial_weights(rng: np.random.Generator) -> dict[str, Array]:
    """Return an untrained policy, which is roughly an alpha-beta filter on the joints' mean."""
    weights: dict[str, Any] = {
        name: rng.normal(0, 0 if name.endswith("bias") else shape[-1] ** -0.5, shape)
        for name, shape in LAYERS.items()
    }
    for name in ("joint_out", "lean", "actor_steps", "actor_out", "gates", "readout"):
        weights[name] *= 0.1
    logits = weights["actor_out_bias"].reshape(2, STEPS, len(MOVES))
    logits[:, INNOVATION, MOVES.index(1)] = 1.5
    logits[:, CENTRE, MOVES.index(1)] = 0.7
    weights["gates_bias"][Gates.RATE_GAIN] = -2
    weights["gates_bias"][Gates.POSE_KEPT] = 2
    weights["gates_bias"][Gates.NOISE_AXIS_GAIN] = -2
    weights["readout_bias"][INNOVATION] = 0.4
    weights["readout_bias"][Readouts.SPREAD, 0] = np.log([0.05, 0.37])
    return {name: array.astype(np.float32) for name, array in weights.items()}
