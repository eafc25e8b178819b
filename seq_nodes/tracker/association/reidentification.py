"""Re-identification: which newly confirmed track continues the track of a hidden person."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.association.assignment import assign
from seq_nodes.tracker.estimates import HEIGHT, POSITION, TIME, VELOCITY
from seq_nodes.tracker.perceptron import Perceptron
from seq_nodes.tracker.policies.policy import SPREAD_ROWS
from seq_nodes.tracker.sensor import Sensor
from seq_nodes.tracker.stream import Stream
from seq_nodes.tracker.track_table import LAST_SECOND

DUPLICATE_M = 0.45
"""A detection this near to a person may be a second detection of that person."""

_GATE_M, _GATE_M_S = 1.5, 1.0
"""The gate, and its growth with the time for which the person was hidden."""
_DUPLICATE_LOG_ODDS, _SAME_SOURCE_ID_LOG_ODDS = 6.0, 12.0
_SHORTEST_GAP_S, _LONG_GAP_S = 0.03, 2.0
_MAX_RETURN_ODDS = 0.7


class Pairs(NamedTuple):
    """The pairs inside the gate. Each joins a new track (a row) to a hidden one (a column)."""

    rows: Array
    columns: Array
    features: Array
    """[feature, pair]."""
    same_source_id: Array


class Reidentifier:
    """Gives the ids of hidden people to new tracks. A network judges each pair."""

    def __init__(self, network: Perceptron) -> None:
        self._network = network

    @classmethod
    def load(cls, folder: Path) -> "Reidentifier":
        return cls(Perceptron.load(folder / "reidentification.npz"))

    def log_odds(self, pairs: Pairs) -> Array:
        """Return the log-odds that each pair is one person, and not two."""
        return self._network(pairs.features)[0]

    def match(self, stream: Stream, sensor: Sensor, new: Array, use_source_ids: bool) -> Array:
        """Return the column of the hidden person whom each column of `new` continues, or -1."""
        table, motion = stream.table, stream.table.fused.motion
        hidden = np.flatnonzero((table.id > 0) & (table.unseen_s > 0))
        miss, gap_s = _miss(motion[:, None, hidden], motion[:, new, None])
        # Two tracks that were detected at the same time are two people, unless one is a duplicate.
        overlap = table.born_s[new, None] <= table.seen_s[hidden]
        gate_m = np.where(overlap, DUPLICATE_M, _GATE_M + _GATE_M_S * gap_s)
        rows, columns = inside = np.nonzero(np.hypot(*miss) < gate_m)
        ours, theirs = table.estimates_of(sensor).source_id[np.stack([new[rows], hidden[columns]])]
        features = _features(stream, new[rows], hidden[columns])
        pairs = Pairs(rows, columns, features, (ours == theirs) & (ours >= 0))

        # The training scenes are too short to show that nobody comes back at some sites.
        return_odds = min(stream.zones.return_odds, _MAX_RETURN_ODDS)
        prior = np.log(return_odds) * np.clip(gap_s / _LONG_GAP_S, 0, 1)
        prior += _DUPLICATE_LOG_ODDS * overlap
        evidence = use_source_ids * _SAME_SOURCE_ID_LOG_ODDS * pairs.same_source_id
        costs = np.zeros(overlap.shape)
        costs[inside] = -(self.log_odds(pairs) + prior[inside] + evidence)
        return np.append(hidden, -1)[assign(costs, 0.0)]


def _features(stream: Stream, new: Array, hidden: Array) -> Array:
    """Describe pairs of columns of the track table.

    A skeleton is often wrong just before it is hidden, so the motion a second earlier counts too.
    """
    table, zones = stream.table, stream.zones
    before, after = table.fused.motion[:, hidden], table.fused.motion[:, new]
    earlier = table.history[LAST_SECOND][:, hidden]
    gap_s = np.maximum(after[TIME] - before[TIME], _SHORTEST_GAP_S)
    spread = table.fused.state[SPREAD_ROWS]
    entries, _ = zones.traffic(after, entering=True)
    ones = np.ones(len(new))
    features = [
        *_compare(before, after),
        *_compare(earlier, after),
        np.log(gap_s),
        np.log1p(np.hypot(*earlier[VELOCITY])),
        _log_length((after[HEIGHT] - earlier[HEIGHT]) ** 2),
        *(spread[:, hidden] + 2),
        *(spread[:, new] + 2),
        np.log(table.hits[hidden]) / 2 - 1,
        np.log1p(entries),
        np.log(table.exit_odds[hidden] + 1e-2) / 2,
        np.log(zones.share_longer(gap_s / 2) + 1e-2) / 2,
        ones * np.log(zones.return_odds) / 2,
        ones * np.log1p(np.count_nonzero(table.id)) / 2,
        ones * zones.ghost_share,
        table.fused.is_point[new],
    ]
    return np.array(features, np.float32)


def _compare(before: Array, after: Array) -> list[Array]:
    """Describe how well the motion `after` continues the motion `before`."""
    miss, gap_s = _miss(before, after)
    straight_miss = after[POSITION] - before[POSITION] - before[VELOCITY] * gap_s
    turn = after[VELOCITY] - before[VELOCITY]
    agreement = (after[VELOCITY] * before[VELOCITY]).sum(axis=0)
    lengths = [_log_length((way * way).sum(axis=0)) for way in (miss, straight_miss, turn)]
    return [*lengths, np.tanh(agreement)]


def _miss(before: Array, after: Array) -> tuple[Array, Array]:
    """Return the position error [2] at constant acceleration between two motions, and the gap."""
    gap_s = after[TIME] - before[TIME]
    mean_velocity = (before[VELOCITY] + after[VELOCITY]) / 2
    return after[POSITION] - before[POSITION] - mean_velocity * gap_s, gap_s


def _log_length(squares: Array) -> Array:
    """Map squared lengths, from a centimetre to metres, to the range of about -2 to 2."""
    return 0.4 * np.log(squares + 1e-4) + 1.5
