"""The paper's policy: one small actor an axis, which makes one of five fixed moves a frame."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.streams import JOINT_NAMES, Array
from seq_nodes.tracker.geometry import REST, median_joint
from seq_nodes.tracker.policies.policy import MOVES, StateLayout, Tensor, check_layers

HIDDEN = 64
STAY = MOVES.index(0)
SCENE_UNITS = 6.0
"""The scene runs from -3 to 3, and a step is 1."""

# The paper has no matching. These give the tracker's matching a velocity and expected errors.
_VELOCITY_LAG_S = 0.25
_LEAST_ERROR_M = 0.05
_VELOCITY_ERROR_M_S = 0.4


@dataclass(frozen=True)
class PaperScene:
    """What a paper policy was trained for."""

    metres_per_unit: float
    rate_hz: float
    """The policy makes one move a frame, so it works best at this rate."""
    joints: tuple[int, ...]


class PaperState(NamedTuple):
    """The three fields that `policy` describes, for the joint mean, then the box's own."""

    velocity: Array
    spread: Array
    pose: Array
    known: Array
    """[1] 0 before the first detection, and then 1."""
    box: Array
    """[2] the box's offset from the joint mean."""
    action: Array
    """[2] the last action on each axis, counted from STAY."""


@dataclass(frozen=True, eq=False)
class PaperPolicy:
    """The paper's box can be too far from its person to be used for matching.

    So the track's position follows the joint mean, and the box is stored as an offset from it.
    """

    weights: dict[str, Array]
    scene: PaperScene

    preset: ClassVar[str] = "paper"
    layout: ClassVar[StateLayout] = StateLayout(
        PaperState._make([(2,), (2,), (3, 13), (1,), (2,), (2,)])
    )

    @classmethod
    def from_file(cls, header: dict[str, Any], weights: dict[str, Array]) -> "PaperPolicy":
        saved = header["scene"]
        joints = tuple(range(len(JOINT_NAMES))[joint] for joint in saved["joints"])
        scene = PaperScene(float(saved["metres_per_unit"]), saved["rate_hz"], joints)
        if not 0 < scene.metres_per_unit < np.inf:
            raise ValueError("no scale")
        check_layers(weights, layers(2, len(joints), len(MOVES)))
        return cls(weights, scene)

    def header(self) -> dict[str, Any]:
        return {"scene": asdict(self.scene)}

    def health(self) -> dict[str, object]:
        return {"trained_rate_hz": self.scene.rate_hz}

    def step(
        self, state: PaperState, offsets: Array, seen: Array, dt: Array
    ) -> tuple[Array, PaperState]:
        move = ((offsets - REST) * seen).sum(axis=1) / seen.sum(axis=0)
        known = state.known
        box = np.where(known, state.box - state.velocity * dt, move[:2])
        joints = chosen_joints(np.where(seen > 0, offsets, np.nan), self.scene.joints)
        unit_m = self.scene.metres_per_unit
        inputs = observe(joints / unit_m, box / unit_m, state.action + STAY)
        action = network(np, self.weights, inputs).argmax(axis=1)
        box = box + unit_m * np.take(MOVES, action) - move[:2]
        error_m = np.hypot(*box) + _LEAST_ERROR_M
        pose = offsets - move[:, None] - REST
        return move, PaperState(
            velocity=state.velocity + known * move[:2] / (dt + _VELOCITY_LAG_S),
            spread=np.log([error_m, np.full_like(error_m, _VELOCITY_ERROR_M_S)]),
            pose=state.pose + (pose - state.pose) * seen / (1 + known),
            known=np.ones_like(known),
            box=box,
            action=action - STAY,
        )

    def box_offset(self, state: PaperState, unseen_s: Array | float) -> Array:
        """The box holds still while its person is unseen."""
        return state.box


def joints_named(names: str) -> tuple[int, ...]:
    """Return the numbers of the named joints. `hip` is both hips, and `l_hip` the left one."""
    chosen = set()
    for name in names.lower().replace(",", " ").split() or [""]:
        found = {k for k, joint in enumerate(JOINT_NAMES) if name in (joint, joint.split("_")[-1])}
        if not found:
            raise InputError(f"paper_joints: no joint {name!r}; there are {', '.join(JOINT_NAMES)}")
        chosen |= found
    return tuple(sorted(chosen))


def layers(agents: int, joints: int, outputs: int) -> dict[str, tuple[int, ...]]:
    """Return the shapes of actors (5 outputs) or critics (1), one for each agent."""
    return {
        "hidden": (agents, HIDDEN, joints + len(MOVES)),
        "hidden_bias": (agents, HIDDEN, 1),
        "out": (agents, outputs, HIDDEN),
        "out_bias": (agents, outputs, 1),
    }


def network(xp: Any, w: Mapping[str, Tensor], states: Tensor) -> Tensor:
    """Map [agent, input, case] to logits or a value, [agent, output, case] (Eqs. 1 and 2)."""
    return w["out"] @ hidden_units(xp, w, states) + w["out_bias"]


def hidden_units(xp: Any, w: Mapping[str, Tensor], states: Tensor) -> Tensor:
    return xp.tanh(w["hidden"] @ states + w["hidden_bias"])


def observe(joints: Array, estimate: Array, action: Array) -> Array:
    """Return the inputs: `joints` [agent, joint, case] less the estimate, and the last action."""
    chosen = action[:, None] == np.arange(len(MOVES))[:, None]
    return np.concatenate([joints - estimate[:, None], chosen], axis=1, dtype=np.float32)


def chosen_joints(joints: Array, chosen: tuple[int, ...]) -> Array:
    """Pick [2, chosen, case] from [3, 13, case]. A missing joint is the median of the others."""
    subset = joints[:2, list(chosen)]
    return np.where(np.isnan(subset), median_joint(joints)[:2, None], subset)
