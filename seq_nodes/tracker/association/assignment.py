"""Choosing the cheapest pairs, by costs that a small fitted network gives."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import lap
import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.perceptron import Perceptron

NEVER = 1e3
FOLDER = Path(__file__).parent
_LONGEST_ODDS = -5.0
_LAST_RESORT = 0.01


class Pairs(NamedTuple):
    """The pairs that are worth weighing, of something new and a known track."""

    shape: tuple[int, int]
    """How many new things and tracks there are."""
    new: Array
    known: Array
    features: Array
    """[feature, pair]."""
    same_source_id: Array | float
    """1 where the source gives both one id, -1 where it has told them apart, and else 0."""
    prior: Array | float = 0.0
    """Log-odds that are added to the network's."""
    tentative: Array | bool = False
    """Pairs that cost little if wrong, and so are tried even against the odds."""


class Costs:
    """A pair's cost is the negative log-odds of one person against a stranger."""

    def __init__(self, network: Perceptron, same_id_bonus: float, other_id_cost: float) -> None:
        self._network = network
        self._same_id_bonus = same_id_bonus
        self._other_id_cost = other_id_cost

    def choose(self, pairs: Pairs) -> Array:
        """Return the track of each new thing, or -1."""
        weight = np.where(pairs.same_source_id > 0, self._same_id_bonus, self._other_id_cost)
        costs = np.full(pairs.shape, NEVER)
        log_odds = self._network(pairs.features)[0] + pairs.prior + weight * pairs.same_source_id
        last_resort = np.where(pairs.tentative, _LAST_RESORT * (log_odds - _LONGEST_ODDS), -NEVER)
        costs[pairs.new, pairs.known] = -np.maximum(log_odds, last_resort)
        return assign(costs, 0.0)


class Association(NamedTuple):
    """The costs from frame to frame, and after someone has been hidden."""

    matching: Costs
    recognition: Costs


@cache
def shipped_association() -> Association:
    """Load the costs that `benchmarks.tracker.fit_costs` fits."""
    return Association(
        Costs(Perceptron.load(FOLDER / "matching.npz"), same_id_bonus=3, other_id_cost=3),
        # Most sources rename whoever they have lost, so another id says little here.
        Costs(Perceptron.load(FOLDER / "recognition.npz"), same_id_bonus=12, other_id_cost=0.5),
    )


def assign(costs: Array, limit: float) -> Array:
    """Return each row's column or -1, in the cheapest pairing with no pair over `limit`."""
    if not costs.size:
        return np.full(len(costs), -1)
    columns = lap.lapjv(np.minimum(costs, limit) - limit, extend_cost=True, return_cost=False)[0]
    return np.where(costs[np.arange(len(costs)), columns] < limit, columns, -1)


def compare_source_ids(known: Array, new: Array, settled: Array | bool) -> Array:
    """Return `Pairs.same_source_id`. Only a `settled` id counts against a pair."""
    named = (known >= 0) & (new >= 0)
    return named * np.where(known == new, 1.0, -1.0 * settled)


def log_length(squares: Array) -> Array:
    """Bring squared lengths, from a centimetre to metres, to about -2 to 2."""
    return 0.4 * np.log(squares + 1e-4) + 1.5
