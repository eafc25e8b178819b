"""Which skeleton belongs to whom, frame by frame and after someone has been hidden."""

import lap
import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.geometry import REST
from seq_nodes.tracker.people import People

FOLLOW_S = 0.7
"""Unseen for longer, a person is no longer matched directly but recognised among newcomers."""

P = dict(
    shape=2.0, cand=1.5, drift=1.0, s0=0.08, r0=0.25, r1=0.25, rlim=6.0, hs=0.03, hw=1.0, late=2.0
)
_SAME_SOURCE_ID = 3.0
_NEVER = 1e3


def match(
    people: People, unseen_s: Array, expected: Array, joints: Array, centres: Array,
    source_ids: Array | None, gate_m: float, period_s: float,
) -> Array:  # fmt: skip
    """For each skeleton of `joints` [3, 13, skeleton], its person's column or -1."""
    state = people.state
    squares = (expected[0, :, None] - centres[0]) ** 2 + (expected[1, :, None] - centres[1]) ** 2
    reach = gate_m + unseen_s * np.where(people.sightings > 1, P["drift"], 4.0)
    reach *= unseen_s < FOLLOW_S + min(period_s, 0.6)
    person, skeleton = np.nonzero(squares < (reach * reach)[:, None])
    owners = np.full(centres.shape[1], -1)
    owners[skeleton] = person
    if len(person) == len(set(person.tolist())) == len(set(skeleton.tolist())):
        return owners

    # The negative log-likelihood of the place, plus how badly the person's pose fits.
    variance = (P["s0"] ** 2 + np.exp(2 * state.spread[1]) * unseen_s**2)[person]
    misfit = (joints - REST - centres[:, None]).take(skeleton, 2) - state.pose.take(person, 2)
    misfit = np.log1p((misfit * misfit).sum(axis=0) / 0.15**2)
    pose = np.fmax(misfit, 0).sum(axis=0) / (misfit == misfit).sum(axis=0)
    cost = 3 * np.log1p(squares[person, skeleton] / variance / 4) + np.log(variance / P["s0"] ** 2)
    cost += P["shape"] * pose + (P["cand"] * (people.id == 0) + P["late"] * unseen_s)[person]
    if source_ids is not None:
        cost -= _SAME_SOURCE_ID * _same(people.source_id[person], source_ids[skeleton])
    costs = np.full(squares.shape, _NEVER)
    costs[person, skeleton] = cost
    return assign(costs.T, P.get("lim", 16.0))


def recognise(hidden: People, newcomers: People, gate_m: float) -> Array:
    """For each newcomer, the column of the hidden person whom it continues, or -1."""
    gap_s = newcomers.seen_s - hidden.seen_s[:, None]
    before, after = hidden.state.velocity[..., None], newcomers.state.velocity[:, None]
    travel = newcomers.position[:2, None] - hidden.position[:2, :, None]
    miss = np.linalg.norm(travel - (before + after) / 2 * gap_s, axis=0)
    turn = np.linalg.norm(after - before, axis=0)
    deviation = P["r0"] / 0.6 * gate_m + P["r1"] * gap_s
    cost = (
        (miss / deviation) ** 2 / 2
        + (turn / (0.8 + 0.3 * gap_s)) ** 2 / 2
        + np.log(deviation / P["r0"])
    )
    cost -= 2 * _SAME_SOURCE_ID * _same(hidden.source_id[:, None], newcomers.source_id)
    cost[hidden.seen_s[:, None] >= newcomers.born_s] = _NEVER  # they were seen together
    return assign(cost.T, P["rlim"])


def assign(costs: Array, limit: float) -> Array:
    """For each row its column or -1: the cheapest pairing in which no pair costs over `limit`."""
    if not costs.size:
        return np.full(len(costs), -1)
    columns = lap.lapjv(np.minimum(costs, limit) - limit, extend_cost=True, return_cost=False)[0]
    return np.where(costs[np.arange(len(costs)), columns] < limit, columns, -1)


def _same(ours: Array, theirs: Array) -> Array:
    return (ours == theirs) & (ours >= 0)
