"""The usable returns of a scan."""

from functools import lru_cache

import numpy as np

from seq_nodes.streams import Array

FURTHEST_M = 300.0


def returns(points: Array, rotation: Array, min_range_m: float, limit: int) -> Array:
    """Up to `limit` of `points` [point, 3], rotated, as [3, point]. NaN and zeros are left out."""
    if len(points) > limit:
        points = points.take(spread(len(points), limit), axis=0)
    with np.errstate(invalid="ignore", over="ignore"):
        points = rotation.astype(np.float32) @ points.T.astype(np.float32, copy=False)
        squares = np.einsum("ap,ap->p", points, points)
    usable = (squares > min_range_m**2) & (squares < FURTHEST_M**2)
    return points if usable.all() else points.compress(usable, axis=1)


def spread(total: int, count: int) -> Array:
    """`count` rising indices below `total`, too uneven to fall in step with a sensor's lines."""
    return (_shares(count) * total).astype(np.intp)


@lru_cache(maxsize=16)
def _shares(count: int) -> Array:
    return (np.arange(count) + np.random.default_rng(0).random(count)) / count
