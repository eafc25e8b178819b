"""What the learner tells the tracker after each round."""

from typing import Literal, NamedTuple

from seq_nodes.tracker.model import TrackerModel


class Verdict(NamedTuple):
    """The outcome of a round."""

    outcome: Literal["kept", "improved", "fell_back"]
    model: TrackerModel | None = None
    """The improved one."""
