"""Where the ground leaves the floor's plane: ramps, kerbs and slopes."""

from dataclasses import dataclass

import numpy as np

from seq_nodes.lidar.points import spread
from seq_nodes.lidar.sweep import Sweep, bearing_of
from seq_nodes.streams import Array

_SECTORS, _RINGS = 48, 28
_RINGS_PER_ROOT_M = 4.2
"""Rings widen with distance, as returns thin out."""
_RADII_M = ((np.arange(_RINGS) + 0.5) / _RINGS_PER_ROOT_M) ** 2
_SAMPLE_POINTS = 12_000
_OBSTACLE_M = 0.13, 1.0
"""A cell is bare if no point is this far over its lowest."""
_STEP_M, _SLOPE, _MAX_GAP_M = 0.06, 0.12, 4.0
_CREST_SLOPE = 0.02
_NOISE_M = 0.015
"""How far a cell's lowest point is under the ground, as a rule."""


@dataclass(frozen=True)
class Terrain:
    """The height of the ground [sector, ring] in a sweep's frame."""

    grid: Array

    @classmethod
    def under(cls, sweep: Sweep) -> tuple["Terrain", Array]:
        """The terrain, and the height over it of each of the sweep's points."""
        cells = sweep.sectors(_SECTORS) * _RINGS + _ring(sweep.distances)
        sample = spread(len(cells), _SAMPLE_POINTS) if len(cells) > _SAMPLE_POINTS else slice(None)
        grid = _ground(*_lowest_and_bare(cells[sample], sweep.points[2, sample]))
        return cls(grid), sweep.points[2] - grid.take(cells)

    def at(self, places: Array) -> Array:
        """The ground's height at `places` [place, 2]."""
        sectors = bearing_of(places[:, 0], places[:, 1], _SECTORS).astype(np.intp)
        return self.grid[sectors, _ring(np.hypot(places[:, 0], places[:, 1]))]


def _ring(distances: Array) -> Array:
    return np.minimum(np.sqrt(distances) * _RINGS_PER_ROOT_M, _RINGS - 1).astype(np.intp)


def _lowest_and_bare(cells: Array, heights: Array) -> tuple[Array, Array]:
    lowest = np.full(_SECTORS * _RINGS, np.inf, np.float32)
    np.minimum.at(lowest, cells, heights)
    over = heights - lowest.take(cells)
    bare = np.isfinite(lowest)
    bare[cells[(over > _OBSTACLE_M[0]) & (over < _OBSTACLE_M[1])]] = False
    return lowest.reshape(_SECTORS, _RINGS), bare.reshape(_SECTORS, _RINGS)


def _ground(lowest: Array, bare: Array) -> Array:
    """Walk outwards in each sector, from bare cell to bare cell, where the slope allows."""
    # What is higher than the ground behind it is a bench or a person lying down, not a ramp.
    allowance = _CREST_SLOPE * _RADII_M
    behind = np.minimum.accumulate((lowest + allowance)[:, ::-1], axis=1)[:, ::-1] - allowance
    heights = np.where(
        bare, np.minimum(lowest + _NOISE_M, np.maximum(behind + _NOISE_M, 0)), np.inf
    )

    ground, reached_m = np.zeros(_SECTORS), np.zeros(_SECTORS)
    walked = np.zeros((_SECTORS, _RINGS), bool)
    for ring in np.flatnonzero(bare.any(axis=0)):
        height, radius = heights[:, ring], _RADII_M[ring]
        limit = _STEP_M + _SLOPE * np.minimum(radius - reached_m, _MAX_GAP_M)
        walked[:, ring] = step = np.abs(height - ground) < limit
        ground[step] = height[step]
        reached_m[step] = radius

    heights[:, 0], heights[:, -1] = 0, ground
    walked[:, [0, -1]] = True
    known = np.flatnonzero(walked)
    grid = np.interp(np.arange(walked.size), known, heights.flat[known]).reshape(walked.shape)
    neighbours = [np.roll(grid, turn, axis=0) for turn in (-1, 0, 1)]
    return np.sort(neighbours, axis=0)[1].astype(np.float32)
