"""A trained tracker of either preset, and its file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from seq_nodes.model_file import ModelFile, open_model
from seq_nodes.tracker.paths.habits import Habits
from seq_nodes.tracker.policies.learned import LearnedPolicy
from seq_nodes.tracker.policies.paper import PaperPolicy

_HABITS = "habits."
"""The prefix of the habits' arrays. Format 1 has no habits, and is otherwise the same."""
SHIPPED = Path(__file__).with_name("shipped")
"""The folder of the weights that `recipes.tracker` makes."""
Policy = LearnedPolicy | PaperPolicy
POLICIES: dict[str, type[Policy]] = {"default": LearnedPolicy, "paper": PaperPolicy}


@dataclass(frozen=True, eq=False)
class TrackerModel:
    """Everything that training or online learning can change."""

    policy: Policy
    habits: Habits | None = None
    """Where people walk at one site, if that has been learnt."""

    @property
    def preset(self) -> str:
        return self.policy.preset

    @classmethod
    def load(cls, path: Path | str | None = None) -> "TrackerModel":
        """Read the model at `path`, or the one that ships with the package."""
        with open_model(Path(path or SHIPPED / "policy.npz").expanduser(), "tracker") as file:
            arrays = {name: array.astype(np.float32) for name, array in file.arrays.items()}
            habits = None
            if about := file.header.get("habits"):
                names = [name for name in arrays if name.startswith(_HABITS)]
                own = {name.removeprefix(_HABITS): arrays.pop(name) for name in names}
                habits = Habits.from_file(about, own)
            return cls(POLICIES[file.header["preset"]].from_file(file.header, arrays), habits)

    def save(self, path: Path | str) -> None:
        header = {"preset": self.preset, **self.policy.header()}
        arrays = dict(self.policy.weights)
        if self.habits:
            header["habits"] = self.habits.header()
            arrays |= {_HABITS + name: a for name, a in self.habits.arrays().items()}
        ModelFile("tracker", header, arrays).save(Path(path).expanduser())
