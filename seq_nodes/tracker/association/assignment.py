"""The linear assignment problem, with a limit on the cost of a pair."""

import lap
import numpy as np

from seq_nodes.streams import Array


def assign(costs: Array, limit: float) -> Array:
    """Return each row's column or -1, in the cheapest pairing with no pair over `limit`."""
    if not costs.size:
        return np.full(len(costs), -1)
    columns = lap.lapjv(np.minimum(costs, limit) - limit, extend_cost=True, return_cost=False)[0]
    return np.where(costs[np.arange(len(costs)), columns] < limit, columns, -1)
