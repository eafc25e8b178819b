"""Which detection of a frame belongs to which track."""

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.association.assignment import Costs, Pairs, compare_source_ids, log_length
from seq_nodes.tracker.geometry import REST
from seq_nodes.tracker.intake import Detections
from seq_nodes.tracker.sensor import Sensor
from seq_nodes.tracker.track_table import BREAK_S, HEIGHT, LAST_SECOND, VELOCITY, TrackTable

FOLLOW_S = 1.0
"""Unseen for longer, a person is no longer matched directly but recognised among newcomers."""

_DRIFT_M_S = 0.7
_TOP_SPEED_M_S = 11.0
_MAX_DRIFT_M = 3.0
_YOUNG_SIGHTINGS = 3
"""Until then a track's velocity may be anything."""
_LONGEST_PERIOD_S = 0.6
_OBVIOUS_M = 0.2
_POSE_M = 0.15
_SETTLED_ID_S = 0.5


def match(sensor: Sensor, found: Detections, gate_m: float, costs: Costs) -> Array:
    """Return the column in the sensor's table of each detection, or -1."""
    table = sensor.table
    unseen_s = sensor.now_s - table.seen_s
    expected = table.expected(sensor.now_s).astype(np.float32)
    misses = found.centres[:2, None] - expected[:, :, None]
    squares = misses[0] ** 2 + misses[1] ** 2
    drift_m_s = np.where(table.sightings > _YOUNG_SIGHTINGS, _DRIFT_M_S, _TOP_SPEED_M_S)
    reach_m = gate_m + np.minimum(unseen_s * drift_m_s, _MAX_DRIFT_M)
    reach_m *= unseen_s < FOLLOW_S + min(sensor.period_s, _LONGEST_PERIOD_S)
    known, new = np.nonzero(squares < (reach_m * reach_m)[:, None])

    # With few people there is seldom a choice, and weighing it would take a third of the frame.
    uncontested = len(known) == len(set(new.tolist())) == len(set(known.tolist()))
    if uncontested and ((squares[known, new] < _OBVIOUS_M**2) & (unseen_s[known] < BREAK_S)).all():
        owners = np.full(squares.shape[1], -1)
        owners[new] = known
        return owners

    same_source_id: Array | float = 0.0
    if found.source_ids is not None:
        settled = (table.seen_s - table.source_since_s)[known] > _SETTLED_ID_S
        same_source_id = compare_source_ids(table.source_id[known], found.source_ids[new], settled)
    features = _features(sensor, found, known, new, misses[:, known, new])
    # A second sighting far from the first is seldom the same person, but every fast one starts so.
    tentative = (table.id[known] == 0) & (table.seen_s[known] == table.born_s[known])
    return costs.choose(
        Pairs(squares.T.shape, new, known, features, same_source_id, tentative=tentative)
    )


def _features(sensor: Sensor, found: Detections, known: Array, new: Array, miss: Array) -> Array:
    """Describe each pair of a track and a detection `miss` [2, pair] from its expected place."""
    table = sensor.table
    unseen_s = sensor.now_s - table.seen_s
    place_variance, velocity_variance = np.exp(2 * table.state.spread)
    speed = np.hypot(*table.course[VELOCITY])
    missed = unseen_s > sensor.period_s + 1e-3
    of_track = np.array(
        [
            log_length(place_variance + velocity_variance * unseen_s**2),
            log_length(velocity_variance),
            np.log(unseen_s + 1e-2) + 2,
            np.log1p(speed),
            2 / (1 + table.sightings),
            table.id == 0,
            missed,
            missed * np.log(table.exit_odds + 1e-2) / 2,
            missed * np.log(sensor.zones.share_longer(unseen_s) + 1e-2) / 2,
        ],
        np.float32,
    )
    ahead_m = (miss * table.course[VELOCITY, known]).sum(axis=0) / (speed[known] + 0.3)
    rise_m = found.centres[2, new] - table.history[LAST_SECOND, HEIGHT, known]
    shapes = (found.joints - found.centres[:, None]).take(new, axis=2)
    of_pair = np.array(
        [
            log_length((miss * miss).sum(axis=0)),
            np.tanh(2 * ahead_m),
            log_length(rise_m**2),
            *_unlikeness(table, known, shapes),
        ],
        np.float32,
    )
    of_scene = np.array([found.are_points, sensor.ghost_share, np.log1p(len(table)) / 2], "f4")
    return np.concatenate([of_track[:, known], of_pair, of_scene[:, None].repeat(len(new), axis=1)])


def _unlikeness(table: TrackTable, known: Array, shapes: Array) -> tuple[Array, Array]:
    """Compare each centred skeleton of `shapes` [3, 13, pair] with the track's last one.

    Returns how unlike they are, and how far they share their faults: a wrong joint stays wrong.
    """
    state = table.state
    last, usual = (
        np.log1p(((shapes - other.take(known, axis=2)) ** 2).sum(axis=0) / _POSE_M**2)
        for other in (state.last, state.pose + REST)
    )
    both = np.isfinite(last) & (state.seen.take(known, axis=1) > 0)
    joints = np.maximum(both.sum(axis=0), 1)
    unlike = np.where(both, last, 0).sum(axis=0) / joints
    shared = np.where(both, np.minimum(last - usual, 0), 0).sum(axis=0) / joints
    return unlike, 4 * shared
