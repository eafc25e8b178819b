"""The height of the ground wherever it leaves the floor's plane: kerbs, ramps and drops.

Only wide surfaces count as ground. The networks find the people who stand on narrow ones, such as
stairs, from their shape.
"""

from dataclasses import dataclass
from functools import cache, reduce

import numpy as np

from seq_nodes.lidar.points import bearing_of, thinned
from seq_nodes.streams import Array

_CELL_M, _SECTORS = 0.5, 48
_RING_ROOTS = 8.0
"""Ring n starts (n / _RING_ROOTS)² metres away, so rings widen as returns thin out."""
_SAMPLE_POINTS = 30_000
OBSTACLE_M = 0.15, 1.0
"""A cell is bare if no point is this far over its lowest."""
_STEP_M, _SLOPE, _MAX_GAP_M = 0.06, 0.3, 2.0
"""The ground may rise by a step, plus a slope over the gap since it was last seen."""
_MAX_DROP_M = 1.5
"""It may fall by this much at once. Anything deeper is taken for a reflection."""
_CREST_SLOPE = 0.02
_WIDE_CELLS = 7
"""A narrower rise is an object, such as someone who lies there. A narrower pit is a reflection."""
_NOISE_M = 0.015
"""How far a cell's lowest point usually is under the ground."""
_ON_FLOOR_M, _UNDER_FLOOR_M = 0.05, 0.15


@dataclass(frozen=True)
class Terrain:
    """The height of the ground [x, y] in square cells, with the sensor over the middle."""

    grid: Array

    @classmethod
    def under(cls, points: Array, reach_m: float) -> "Terrain":
        """Estimate the ground under `points` [3, point], which are all within `reach_m`."""
        side = _side(reach_m)
        points = thinned(points, _SAMPLE_POINTS)
        cells = _cell_of(points, side)
        lowest = np.full(side * side, np.inf, np.float32)
        np.minimum.at(lowest, cells, points[2])
        over = points[2] - lowest.take(cells)
        bare = lowest.copy()
        bare[cells[(over > OBSTACLE_M[0]) & (over < OBSTACLE_M[1])]] = np.inf

        sectors, radii = _polar_cells(side)
        seen = np.flatnonzero(np.isfinite(lowest))
        rings = (np.sqrt(radii[seen]) * _RING_ROOTS).astype(np.intp)
        polar = np.full((2, _SECTORS, rings.max(initial=0) + 1), np.inf)
        for smallest, heights in zip(polar, (lowest, bare), strict=True):
            keys = sectors[seen] * polar.shape[2] + rings
            np.minimum.at(smallest.ravel(), keys, heights[seen] + np.float64(_NOISE_M))
        ground = _upper_edges(_walk_outwards(*polar))
        rings = np.minimum(np.sqrt(radii) * _RING_ROOTS, ground.shape[1] - 1).astype(np.intp)
        return cls(_wide_parts(ground[sectors, rings].reshape(side, side)))

    def at(self, places: Array) -> Array:
        """The ground's height at `places` [2 or 3, place]."""
        return self.grid.take(_cell_of(places, len(self.grid)), mode="clip")


def reflected(points: Array, sensor_m: float, reach_m: float) -> Array:
    """Say which `points` [3, point] have rays that seem to have passed through the floor.

    A wet or polished floor mirrors some rays. A ray that passes a real edge crosses no floor.
    """
    side = _side(reach_m)
    floor = np.zeros(side * side, bool)
    floor[_cell_of(points[:2].compress(np.abs(points[2]) < _ON_FLOOR_M, axis=1), side)] = True
    under = points[2] < -_UNDER_FLOOR_M
    ends = points.compress(under, axis=1)
    under[under] = floor[_cell_of(ends[:2] * (sensor_m / (sensor_m - ends[2])), side)]
    return under


def _side(reach_m: float) -> int:
    return 2 * (int(reach_m / _CELL_M) + _WIDE_CELLS)


def _cell_of(points: Array, side: int) -> Array:
    x, y = (points[:2] * np.float32(1 / _CELL_M) + np.float32(side / 2)).astype(np.int32)
    return (x * side + y).astype(np.intp)


@cache
def _polar_cells(side: int) -> tuple[Array, Array]:
    """The sector of each cell, and its distance from the sensor."""
    x, y = (np.indices((side, side), np.float32).reshape(2, -1) + 0.5 - side / 2) * _CELL_M
    return bearing_of(x, y, _SECTORS).astype(np.intp), np.hypot(x, y)


def _walk_outwards(lowest: Array, bare: Array) -> Array:
    """Follow the ground [sector, ring] from one bare cell to the next, where the slope allows."""
    radii = ((np.arange(lowest.shape[1]) + 0.5) / _RING_ROOTS) ** 2
    # A surface that is higher than the ground behind it is furniture, not a ramp.
    allowance = _CREST_SLOPE * radii
    behind = np.minimum.accumulate((lowest + allowance)[:, ::-1], axis=1)[:, ::-1] - allowance
    heights = np.where(np.isfinite(bare), np.minimum(lowest, np.maximum(behind, 0)), np.inf)

    ground, reached_m = np.zeros(_SECTORS), np.zeros(_SECTORS)
    walked = np.zeros(lowest.shape, bool)
    for ring in np.flatnonzero(np.isfinite(bare).any(axis=0)):
        height, radius = heights[:, ring], radii[ring]
        highest = ground + _SLOPE * np.minimum(radius - reached_m, _MAX_GAP_M)
        step = (height < np.maximum(highest, 0) + _STEP_M) & (height > ground - _MAX_DROP_M)
        walked[:, ring] = step
        ground[step] = height[step]
        reached_m[step] = radius

    heights[:, -1], heights[:, 0] = ground, 0
    walked[:, [0, -1]] = True
    known = np.flatnonzero(walked)
    grid = np.interp(np.arange(walked.size), known, heights.flat[known])
    return grid.reshape(walked.shape).astype(np.float32)


def _upper_edges(ground: Array) -> Array:
    """On a steady slope, a ring's lowest point is at its lower edge. Give the upper one instead."""
    rises = np.diff(np.pad(ground, ((0, 0), (1, 1)), mode="edge"), axis=1)
    inner, outer = rises[:, :-1], rises[:, 1:]
    return ground + np.minimum(np.abs(inner), np.abs(outer)) * (inner * outer > 0)


def _wide_parts(grid: Array) -> Array:
    """Return `grid` after a morphological opening and closing by a square of _WIDE_CELLS."""
    grid = np.pad(grid, 2 * (_WIDE_CELLS - 1), mode="edge")
    for extreme in np.minimum, np.maximum, np.maximum, np.minimum:
        for _ in "xy":
            rows = len(grid) - _WIDE_CELLS + 1
            grid = reduce(extreme, [grid[n : n + rows] for n in range(_WIDE_CELLS)]).T.copy()
    return grid
