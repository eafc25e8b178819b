"""What passes between the tracker and the learner."""

from typing import Literal, NamedTuple

from seq_nodes.tracker.learning.sightings import Sightings
from seq_nodes.tracker.model import TrackerModel
from seq_nodes.tracker.paths.forecast import Forecast

Outcome = Literal["kept", "improved", "fell_back"]


class Snapshot(NamedTuple):
    """The paths that were predicted at one moment, without any habits."""

    now_s: float
    frame_id: str
    forecast: Forecast


class Round(NamedTuple):
    """A stretch of what the tracker has seen."""

    sightings: list[Sightings]
    snapshots: list[Snapshot]


class Verdict(NamedTuple):
    """What came of a round."""

    policy: Outcome
    habits: Outcome
    model: TrackerModel
    """The one that should now serve."""
