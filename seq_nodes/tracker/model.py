"""A trained policy of either preset, and its file."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from seq_nodes.model_file import ModelFile, open_model
from seq_nodes.streams import Array
from seq_nodes.tracker.policies import network, paper
from seq_nodes.tracker.policies.network import State

SHIPPED = Path(__file__).with_name("default_model.npz")


@dataclass(frozen=True, eq=False)
class TrackerModel:
    """The actors' weights. Critics serve only in training, and are not kept."""

    weights: dict[str, Array]
    scene: paper.PaperScene | None = None
    """Set for the paper preset alone."""

    @property
    def preset(self) -> str:
        return "paper" if self.scene else "default"

    @classmethod
    def load(cls, path: Path | None = None) -> "TrackerModel":
        """The model at `path`, or the one that ships with the package."""
        with open_model(Path(path or SHIPPED), "tracker") as file:
            scene, expected = None, network.LAYERS
            if file.header["preset"] != "default":
                saved = file.header["scene"]
                joints = tuple(range(13)[joint] for joint in saved["joints"])
                scene = paper.PaperScene(float(saved["metres_per_unit"]), saved["rate_hz"], joints)
                expected = paper.layers(2, len(joints), len(network.MOVES))
                if not 0 < scene.metres_per_unit < np.inf:
                    raise ValueError("no scale")
            if {name: array.shape for name, array in file.arrays.items()} != expected:
                raise ValueError("other layers")
            return cls({name: a.astype(np.float32) for name, a in file.arrays.items()}, scene)

    def save(self, path: Path) -> None:
        scene = self.scene and dataclasses.asdict(self.scene)
        ModelFile("tracker", {"preset": self.preset, "scene": scene}, self.weights).save(Path(path))

    @cached_property
    def parameters(self) -> dict[str, Array]:
        return self.weights | network.CONSTANTS

    def step(self, state: State, offsets: Array, seen: Array, dt: Array) -> tuple[Array, State]:
        """One sighting of each person; see `network.step`."""
        if self.scene:
            return paper.step(self.weights, self.scene, state, offsets, seen, dt)
        return network.step(np, self.parameters, state, offsets, seen, dt)

    def box_offset(self, state: State, unseen_s: Array | float) -> Array:
        """From where a person was last seen to the centre of the box, [2, person].

        The default policy's box coasts, and the paper's holds still.
        """
        return state.memory[:2] if self.scene else state.velocity * unseen_s
