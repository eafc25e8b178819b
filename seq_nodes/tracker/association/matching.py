"""Which skeleton belongs to whom, frame by frame and after someone has been hidden."""

import lap
import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.association.entry_zones import EntryZones
from seq_nodes.tracker.geometry import REST
from seq_nodes.tracker.policies.policy import surprisal
from seq_nodes.tracker.track_table import TrackTable

FOLLOW_S = 0.7
"""Unseen for longer, a person is no longer matched directly but recognised among newcomers."""

# Costs are negative log-likelihoods, fitted on simulated sensors; see docs/tracker.md.
_NEVER = 1e3
_SAME_SOURCE_ID = 3.0

# Matching
_DRIFT_M_S, _CANDIDATE_M_S = 0.5, 4.0
_OBVIOUS_M, _PLACE_M, _POSE_M = 0.3, 0.04, 0.15
_POSE_COST, _SHARED_FAULT, _CANDIDATE_COST, _UNSEEN_COST_PER_S = 1.3, 6.0, 3.5, 2.4
_MATCH_LIMIT = 10.0

# Recognising
_MISS_M, _MISS_M_S, _STATURE_M = 0.17, 0.18, 0.02
_TURN_COST, _REVERSAL_COST, _EARLIER_COST, _STATURE_COST, _DOOR_COST = 0.15, 2.3, 1.6, 0.25, 3.0
_ALONE_COST, _ALONE_S = 3.3, 2.5
_RECOGNISE_LIMIT = 4.2


def match(
    people: TrackTable, unseen_s: Array, joints: Array, centres: Array,
    source_ids: Array | None, gate_m: float, period_s: float,
) -> Array:  # fmt: skip
    """For each skeleton of `joints` [3, 13, skeleton], its person's column or -1."""
    state = people.state
    expected = people.position[:2] + state.velocity * unseen_s
    squares = (expected[0, :, None] - centres[0]) ** 2 + (expected[1, :, None] - centres[1]) ** 2
    reach = gate_m + unseen_s * np.where(people.sightings > 1, _DRIFT_M_S, _CANDIDATE_M_S)
    reach *= unseen_s < FOLLOW_S + min(period_s, 0.6)
    person, skeleton = np.nonzero(squares < (reach * reach)[:, None])
    squares = squares[person, skeleton]
    uncontested = len(person) == len(set(person.tolist())) == len(set(skeleton.tolist()))
    if uncontested and (squares < _OBVIOUS_M**2).all():
        owners = np.full(centres.shape[1], -1)
        owners[skeleton] = person
        return owners

    place, velocity = np.exp(2 * state.spread)
    variance = (_PLACE_M**2 + place + 2 * velocity * unseen_s**2)[person]
    cost = surprisal(np, squares, variance)
    cost += _unlike(people, person, (joints - centres[:, None]).take(skeleton, axis=2))
    cost += (_CANDIDATE_COST * (people.id == 0) + _UNSEEN_COST_PER_S * unseen_s)[person]
    if source_ids is not None:
        cost -= _SAME_SOURCE_ID * _same(people.source_id[person], source_ids[skeleton])
    costs = np.full((centres.shape[1], len(people)), _NEVER)
    costs[skeleton, person] = cost
    return assign(costs, _MATCH_LIMIT)


def _unlike(people: TrackTable, person: Array, shapes: Array) -> Array:
    """How little each centred skeleton of `shapes` [3, 13, pair] looks like its `person`'s last.

    A joint that is wrong tends to stay wrong, so sharing the last skeleton's faults counts most.
    """
    state = people.state
    last, usual = (
        np.log1p(((shapes - known.take(person, axis=2)) ** 2).sum(axis=0) / _POSE_M**2)
        for known in (state.last, state.pose + REST)
    )
    both = (last == last) & (state.seen.take(person, axis=1) > 0)
    costs = _POSE_COST * last + _SHARED_FAULT * np.minimum(last - usual, 0)
    return np.where(both, costs, 0).sum(axis=0) / np.maximum(both.sum(axis=0), 1)


def recognise(
    hidden: TrackTable, newcomers: TrackTable, crowd: int, entry_zones: EntryZones
) -> Array:
    """For each newcomer, the column of the hidden person whom it continues, or -1.

    The more people there are (`crowd`), and the nearer a door, the likelier a stranger.
    A skeleton often goes astray as it is being hidden, so a person's earlier course counts too.
    """
    course = newcomers.course[:, :, None]
    cost = np.minimum(
        _detour(hidden.course[:, None], course),
        _detour(hidden.earlier[:, None], course) + _EARLIER_COST,
    )
    cost += _STATURE_COST * np.log1p(((course[2] - hidden.earlier[2]) / _STATURE_M) ** 2)
    cost += (
        _DOOR_COST * np.log1p(entry_zones.traffic(newcomers.course, arriving=True)[0] / 5)[:, None]
    )
    if crowd == 1:  # there was nobody to hide behind
        cost += _ALONE_COST * np.minimum((course[5] - hidden.seen_s) / _ALONE_S, 1)
    cost -= 2 * _SAME_SOURCE_ID * _same(newcomers.source_id[:, None], hidden.source_id)
    cost[(hidden.seen_mask & newcomers.seen_mask[:, None]) > 0] = _NEVER  # they were seen together
    return assign(cost, _RECOGNISE_LIMIT - np.log(max(crowd, 1)))


def _detour(before: Array, after: Array) -> Array:
    """How unlikely it is that someone on the course `before` is later on the course `after`."""
    gap_s = after[5] - before[5]
    miss = after[:2] - before[:2] - (before[3:5] + after[3:5]) / 2 * gap_s
    turn = ((after[3:5] - before[3:5]) ** 2).sum(axis=0)
    reversal = np.maximum(-(after[3:5] * before[3:5]).sum(axis=0), 0)
    cost = surprisal(np, (miss * miss).sum(axis=0), _MISS_M**2 + (_MISS_M_S * gap_s) ** 2)
    return cost + _TURN_COST * turn + _REVERSAL_COST * reversal


def assign(costs: Array, limit: float) -> Array:
    """For each row its column or -1: the cheapest pairing in which no pair costs over `limit`."""
    if not costs.size:
        return np.full(len(costs), -1)
    columns = lap.lapjv(np.minimum(costs, limit) - limit, extend_cost=True, return_cost=False)[0]
    return np.where(costs[np.arange(len(costs)), columns] < limit, columns, -1)


def _same(ours: Array, theirs: Array) -> Array:
    return (ours == theirs) & (ours >= 0)
