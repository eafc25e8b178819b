"""The linear assignment problem, with a limit on the cost of a pair."""

import lap
import numpy as np

from seq_nodes.streams import Array


def assign(costs: Array, limit: float) -> Array:
    """Return each row's column or -1, in the cheapest pairing with no pair over `limit`."""
    if not costs.size:
        return np.full(len(costs), -1)
    rows, columns = np.arange(len(costs)), costs.argmin(axis=1)
    paired = costs[rows, columns] < limit
    wanted = columns[paired].tolist()
    if len(set(wanted)) < len(wanted):  # otherwise every row can have its cheapest column
        excess = np.minimum(costs, limit) - limit
        columns = lap.lapjv(excess, extend_cost=True, return_cost=False)[0]
        paired = costs[rows, columns] < limit
    return np.where(paired, columns, -1)
