"""Which newcomer is someone who was hidden."""

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.association.assignment import Costs, Pairs, compare_source_ids, log_length
from seq_nodes.tracker.sensor import Sensor
from seq_nodes.tracker.track_table import HEIGHT, LAST_SECOND, PLACE, TIME, VELOCITY, TrackTable

DOUBLE_M = 0.45
"""A detection this near someone may be a second one of them."""

_DOUBLE_BONUS = 6.0
"""Log-odds for a second detection that has outlived the first."""
_REACH_M = 1.5
_REACH_M_S = 1.0
_SHORTEST_GAP_S = 0.03
_LONG_GAP_S = 2.0
_USUAL_RETURN_ODDS = 0.7


def recognise(
    sensor: Sensor, newcomers: TrackTable, hidden: TrackTable, possible: Array, costs: Costs
) -> Array:
    """Return the column of the hidden person whom each newcomer continues, or -1.

    `possible` [newcomer, hidden] is False for two who were seen together.
    """
    miss, gap_s = _detour(hidden.course[:, None], newcomers.course[:, :, None])
    new, known = np.nonzero(possible & (np.hypot(*miss) < _REACH_M + _REACH_M_S * gap_s))
    features = _features(sensor, newcomers.pick(new), hidden.pick(known))
    same_source_id = compare_source_ids(hidden.source_id[known], newcomers.source_id[new], True)
    # The network was fitted on short scenes, too short to show that nobody ever comes back.
    doubt = np.log(min(sensor.zones.return_odds, _USUAL_RETURN_ODDS))
    prior = doubt * np.clip(gap_s[new, known] / _LONG_GAP_S, 0, 1)
    overlap = newcomers.born_s[new] <= hidden.seen_s[known]
    prior += _DOUBLE_BONUS * (overlap & (np.hypot(*miss[:, new, known]) < DOUBLE_M))
    return costs.choose(Pairs(possible.shape, new, known, features, same_source_id, prior))


def _features(sensor: Sensor, new: TrackTable, hidden: TrackTable) -> Array:
    """Describe pairs, which are the columns of both tables.

    A skeleton often goes astray as it is being hidden, so a person's earlier course counts too.
    """
    zones = sensor.zones
    earlier = hidden.history[LAST_SECOND]
    gap_s = np.maximum(new.course[TIME] - hidden.seen_s, _SHORTEST_GAP_S)
    ones = np.ones(len(new))
    arrivals, _ = zones.traffic(new.course, arriving=True)
    features = [
        *_compare(hidden.course, new.course),
        *_compare(earlier, new.course),
        np.log(gap_s),
        np.log1p(np.hypot(*earlier[VELOCITY])),
        log_length((new.course[HEIGHT] - earlier[HEIGHT]) ** 2),
        *(hidden.state.spread + 2),
        *(new.state.spread + 2),
        np.log(hidden.sightings) / 2 - 1,
        np.log1p(arrivals),
        np.log(hidden.exit_odds + 1e-2) / 2,
        np.log(zones.share_longer(gap_s / 2) + 1e-2) / 2,
        ones * np.log(zones.return_odds) / 2,
        ones * np.log1p(np.count_nonzero(sensor.table.id)) / 2,
        ones * sensor.ghost_share,
        ones * sensor.gives_points,
    ]
    return np.array(features, np.float32)


def _compare(before: Array, after: Array) -> list[Array]:
    """Describe how well the course `after` continues the course `before`."""
    miss, gap_s = _detour(before, after)
    straight_miss = after[PLACE] - before[PLACE] - before[VELOCITY] * gap_s
    turn = after[VELOCITY] - before[VELOCITY]
    agreement = (after[VELOCITY] * before[VELOCITY]).sum(axis=0)
    lengths = [log_length((way * way).sum(axis=0)) for way in (miss, straight_miss, turn)]
    return [*lengths, np.tanh(agreement)]


def _detour(before: Array, after: Array) -> tuple[Array, Array]:
    """Return the miss [2] of someone who turns evenly from one course to another, and the gap."""
    gap_s = after[TIME] - before[TIME]
    mean_velocity = (before[VELOCITY] + after[VELOCITY]) / 2
    return after[PLACE] - before[PLACE] - mean_velocity * gap_s, gap_s
