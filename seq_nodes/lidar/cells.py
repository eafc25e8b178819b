"""The floor as a grid of cells, each described by what stands on it. Proposals start here."""

from dataclasses import dataclass

import numpy as np

from seq_nodes.lidar.sweep import Sweep
from seq_nodes.streams import Array

CELL_M = 0.25
LOWEST_M, LAYER_M, LAYERS = 0.1, 0.2, 12
FEATURES = LAYERS + 2
WINDOW = 5
"""A cell is judged with those round it, in a square of this many a side."""
CONTEXT = 6
_LYING_LAYERS = 2
_BODY_LAYERS = 9
"""A cell with nothing in these is no part of a person."""


@dataclass(frozen=True)
class Cells:
    """The occupied cells, and those among them in which a person may be."""

    features: Array
    """[1 + cell, FEATURES] Which layers hold points, and their mean place. Row 0 is empty."""
    centres: Array
    """[query, 2]"""
    windows: Array
    """[query, WINDOW²] Rows of `features`."""
    context: Array
    """[query, CONTEXT] The view there, and the direction from the sensor."""
    low: Array
    """[query] Whether nothing there is higher than someone lying down."""
    samples: Array
    """[cell] The index of one of the sweep's points in each."""

    @classmethod
    def of(cls, sweep: Sweep, heights: Array, max_range_m: float) -> "Cells":
        """`heights` [point] are over the ground, which need not be flat."""
        layers = (heights - np.float32(LOWEST_M)) * np.float32(1 / LAYER_M)
        kept = np.flatnonzero((layers > 0) & (layers < LAYERS) & (sweep.distances < max_range_m))
        middle = int(max_range_m / CELL_M) + WINDOW
        side = 2 * middle
        places = sweep.points[:2].take(kept, axis=1) * np.float32(1 / CELL_M) + np.float32(middle)
        whole = places.astype(np.int32)
        keys = (whole[0] * side + whole[1]).astype(np.intp)

        occupied = np.zeros(side * side, bool)
        occupied[keys] = True
        cell_keys = np.flatnonzero(occupied)
        row_of = np.zeros(side * side, np.int32)
        row_of[cell_keys] = np.arange(1, len(cell_keys) + 1)
        rows = row_of.take(keys).astype(np.intp)

        features = np.zeros((len(cell_keys) + 1, FEATURES), np.float32)
        features.ravel()[rows * FEATURES + layers.take(kept).astype(np.intp)] = 1
        counts = np.bincount(rows, minlength=1)[1:]
        for axis, within in enumerate(places - whole):
            features[1:, LAYERS + axis] = 4 * (np.bincount(rows, within, 1)[1:] / counts - 0.5)

        bodily = features[1:, :_BODY_LAYERS].any(axis=1)
        queries = cell_keys[bodily]
        low = features[1:, _LYING_LAYERS:_BODY_LAYERS].sum(axis=1)[bodily] == 0
        steps = np.arange(WINDOW) - WINDOW // 2
        windows = row_of.take(queries[:, None] + (steps[:, None] * side + steps).ravel())
        centres = (np.stack(np.divmod(queries, side), axis=1) - middle + 0.5) * CELL_M
        distances = np.hypot(*centres.T)
        directions = (centres / distances[:, None]).astype(np.float32)
        context = np.hstack([sweep.context(distances, np.zeros(len(queries))), directions])
        samples = np.zeros(len(features), np.intp)
        samples[rows] = kept
        return cls(features, centres, windows, context, low, samples[1:])


def best_apart(places: Array, scores: Array, apart_m: float, limit: int) -> Array:
    """The indices of up to `limit` best `places` [place, 2], each `apart_m` from any better."""
    order = np.argsort(-scores)
    left = places[order, 0] + 1j * places[order, 1]
    chosen: list[int] = []
    while len(order) and len(chosen) < limit:
        chosen.append(order[0])
        far = np.abs(left - left[0]) > apart_m
        order, left = order[far], left[far]
    return np.array(chosen, int)
