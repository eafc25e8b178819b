"""Gated assignment of one frame's detections to the tracks, by distance."""

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.association.assignment import assign
from seq_nodes.tracker.association.entry_zones import TICK_S
from seq_nodes.tracker.estimates import TIME
from seq_nodes.tracker.intake import Detections
from seq_nodes.tracker.sensor import Sensor
from seq_nodes.tracker.settings import TrackerSettings
from seq_nodes.tracker.track_table import TrackTable

MAX_UNSEEN_S = 1.0
"""A person who was unseen for longer is not matched here, but can be re-identified."""

_GATE_M_S, _YOUNG_GATE_M_S, _MAX_GATE_GROWTH_M = 0.3, 11.0, 3.0
"""The gate grows with the time since the last detection, and faster for a young track."""
_YOUNG_HITS = 3
"""A track is young, and its velocity unknown, until it has more hits than this."""
_UNSEEN_PRIORITY, _TENTATIVE_PRIORITY = 0.7, 0.1
"""A visible person has priority 1."""
_MAX_JOINING_UNSEEN_S = 0.25


def match(table: TrackTable, sensor: Sensor, found: Detections, settings: TrackerSettings) -> Array:
    """Return the column in the track table of each detection, or -1.

    The score of a pair is the track's priority at distance 0, and falls to 0 at the gate.
    It is doubled if the source gives both the same id. The sum of the scores is maximised.
    """
    own = table.estimates_of(sensor)
    expected, follows = table.expected_by(sensor)
    gap_s = sensor.now_s - own.motion[TIME]
    growth_m_s = np.where(table.hits > _YOUNG_HITS, _GATE_M_S, _YOUNG_GATE_M_S)
    gates_m = settings.gate_m + np.minimum(np.abs(gap_s) * growth_m_s, _MAX_GATE_GROWTH_M)
    priority = np.where(table.id, 1, _TENTATIVE_PRIORITY)
    if np.count_nonzero(unseen := table.unseen_s > 0):
        # Where people often leave the view, a nearby detection is more likely someone else.
        gates_m /= 1 + unseen * table.exit_odds / (1 + table.exit_odds)
        priority *= np.where(unseen, _UNSEEN_PRIORITY, 1) * (table.unseen_s < MAX_UNSEEN_S)
    if len(table.by_sensor) > 1:
        # A sensor can join another sensor's track only while that one sees the person.
        joins = ~follows | (~unseen & (gap_s > sensor.period_s + TICK_S))
        gates_m[joins] = table.tolerance_m
        priority *= ~joins | (table.unseen_s < _MAX_JOINING_UNSEEN_S)

    squares = np.square(found.centres[:2, :, None].astype(float) - expected[:, None])
    costs = (squares[0] + squares[1]) * (priority / gates_m**2) - priority
    if settings.use_source_ids and np.count_nonzero(named := found.source_ids >= 0):
        costs[named[:, None] & (found.source_ids[:, None] == own.source_id)] *= 2
    return assign(costs, 0.0)
