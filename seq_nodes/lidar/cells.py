"""The proposal network's input: a grid of cells, each described by what stands on it."""

from dataclasses import dataclass

import numpy as np

from seq_nodes.lidar.sweep import HIGHEST_M, LOWEST_M, VIEW, Sweep
from seq_nodes.streams import Array

CELL_M, LAYER_M = 0.25, 0.2
LAYERS = round((HIGHEST_M - LOWEST_M) / LAYER_M)
FEATURES = LAYERS + 2
WINDOW = 5
"""The network sees a square of this many cells a side, centred on the cell that it judges."""
CONTEXT = VIEW + 2
_BODY_M = 0.1, 3.1
"""A cell with nothing between these heights is no part of a person."""


@dataclass(frozen=True)
class Cells:
    """The occupied cells. Those that may hold part of a person are called queries."""

    features: Array
    """[1 + cell, FEATURES] Which layers hold points, and their mean place. Row 0 is empty."""
    centres: Array
    """[query, 3] On the terrain."""
    windows: Array
    """[query, WINDOW²] Rows of `features`."""
    context: Array
    """[query, CONTEXT] The view there, and the direction from the sensor."""
    queries: Array
    """[point] The query that each of the sweep's points is in, or -1."""

    @classmethod
    def of(cls, sweep: Sweep) -> "Cells":
        middle = int(sweep.reach_m / CELL_M) + WINDOW
        side = 2 * middle
        places = sweep.points[:2] * np.float32(1 / CELL_M) + np.float32(middle)
        whole = places.astype(np.int32)
        keys = (whole[0] * side + whole[1]).astype(np.intp)

        occupied = np.zeros(side * side, bool)
        occupied[keys] = True
        cell_keys = np.flatnonzero(occupied)
        row_of = np.zeros(side * side, np.int32)
        row_of[cell_keys] = np.arange(1, len(cell_keys) + 1)
        rows = row_of.take(keys).astype(np.intp)

        features = np.zeros((len(cell_keys) + 1, FEATURES), np.float32)
        layers = ((sweep.heights - np.float32(LOWEST_M)) * np.float32(0.9999 / LAYER_M)).astype(int)
        features.ravel()[rows * FEATURES + layers] = 1
        counts = np.bincount(rows, minlength=1)[1:]
        for axis, within in enumerate(places - whole):
            features[1:, LAYERS + axis] = 4 * (np.bincount(rows, within, 1)[1:] / counts - 0.5)

        low, high = (round((height - LOWEST_M) / LAYER_M) for height in _BODY_M)
        bodily = features[:, low:high].sum(axis=1) > 0
        query_keys = cell_keys[bodily[1:]]
        steps = np.arange(WINDOW) - WINDOW // 2
        windows = row_of.take(query_keys[:, None] + (steps[:, None] * side + steps).ravel())
        centres = (np.stack(np.divmod(query_keys, side)) - middle + 0.5) * CELL_M
        distances, ground_m = np.hypot(*centres), sweep.terrain.at(centres)
        directions = (centres / distances).T.astype(np.float32)
        context = np.hstack([sweep.view(distances, ground_m), directions])
        queries = np.where(bodily, bodily.cumsum() - 1, -1).take(rows)
        return cls(features, np.column_stack([centres.T, ground_m]), windows, context, queries)


def best_apart(places: Array, scores: Array, apart_m: float, limit: int) -> Array:
    """Non-maximum suppression of `places` [place, axis]. Returns up to `limit` indices."""
    order = np.argsort(-scores, kind="stable")
    left = places[order].T.astype(np.float32)
    chosen: list[int] = []
    while len(order) and len(chosen) < limit:
        chosen.append(order[0])
        far = np.square(left - left[:, :1]).sum(axis=0) > apart_m**2
        order, left = order[far], left.compress(far, axis=1)
    return np.array(chosen, int)
