"""Filtering, sampling and rotating points."""

from functools import lru_cache

import numpy as np

from seq_nodes.streams import Array

FURTHEST_M = 300.0


def returns(points: Array, rotation: Array, min_range_m: float, limit: int) -> Array:
    """Return up to `limit` valid `points` [point, 3], rotated and transposed to [3, point]."""
    if len(points) > limit:
        points = points.take(spread(len(points), limit), axis=0)
    with np.errstate(invalid="ignore", over="ignore"):
        points = rotation.astype(np.float32) @ points.T.astype(np.float32, copy=False)
        squares = np.einsum("ap,ap->p", points, points)
    usable = (squares > min_range_m**2) & (squares < FURTHEST_M**2)
    return points if usable.all() else points.compress(usable, axis=1)


def thinned(points: Array, limit: int) -> Array:
    """Return an even sample of up to `limit` of `points` [3, point]."""
    total = points.shape[1]
    return points.take(spread(total, limit), axis=1) if total > limit else points


def spread(total: int, count: int) -> Array:
    """Return `count` rising indices below `total`. Jitter avoids aliasing with the scan lines."""
    return (_shares(count) * total).astype(np.intp)


@lru_cache(maxsize=16)
def _shares(count: int) -> Array:
    return (np.arange(count) + np.random.default_rng(0).random(count)) / count


def bearing_of(x: Array, y: Array, count: int) -> Array:
    """Return the direction of each point as a number from 0 up to just under `count`."""
    return (np.arctan2(y, x) + np.float32(3.1416)) * np.float32(count / 6.2833)


def turned(points: Array, angles: Array) -> Array:
    """Return `points` [..., 2 or 3] turned counter-clockwise about z by `angles` [...]."""
    flat = (points[..., 0] + 1j * points[..., 1]) * np.exp(1j * angles)
    result = points.copy()
    result[..., 0], result[..., 1] = flat.real, flat.imag
    return result
