"""What the sensor sees of one place, as a small image with the same scale at any range.

A ray may end in front of the place, at it, or behind it. So the image tells a body that is partly
hidden from an object that is simply small.
"""

from dataclasses import dataclass

import numpy as np

from seq_nodes.lidar.points import spread
from seq_nodes.lidar.sweep import Sweep
from seq_nodes.streams import Array

ROWS, COLUMNS = 32, 16
ROW_M, BOTTOM_M = 0.07, 0.03
RADIUS_M = 0.95
CORE_M = 0.4
"""Points within this depth of the place are described exactly; others by their depth alone."""
FADE_M = CORE_M + 1
"""The depth at which a point's value would have fallen to 0."""
HIDDEN, FRONT, CORE, BACK, CLEAR, CORE_DEPTH, CORE_LEFT, CORE_UP = range(CHANNELS := 8)
FULL_SCALE = 127
FINE_M = 0.25
"""Columns are 6 cm wide in the middle, and widen beyond about this distance from it."""
COLUMNS_PER_UNIT = np.float32(COLUMNS / 2 / np.arcsinh(RADIUS_M / FINE_M))
_FLOOR_M = 0.06
_WEDGE_POINTS, _WEDGE_STEP_M = 1600, 3.5
"""So many points fill an image. Further away fewer of them are at body height, so more are kept."""


@dataclass(frozen=True)
class Crops:
    """The images of some places. A crop's own frame has x away from the sensor and z up."""

    origins: Array
    """[crop, 3] The places, on the ground."""
    bearings: Array
    """[crop]"""
    images: Array
    """[crop, ROWS, COLUMNS, CHANNELS] int8."""
    context: Array
    """[crop, 4]"""
    points: Array
    """[3, point] One for each pixel of the channel CORE, in its crop's frame."""
    point_crops: Array
    """[point]"""

    @classmethod
    def at(cls, sweep: Sweep, origins: Array) -> "Crops":
        distances = np.hypot(origins[:, 0], origins[:, 1])
        bearings = np.arctan2(origins[:, 1], origins[:, 0])
        images = np.zeros((len(origins), ROWS, COLUMNS, CHANNELS), np.int8)
        cores = [
            _draw(image.reshape(-1, CHANNELS), sweep, *place)
            for image, *place in zip(
                images, distances.tolist(), bearings.tolist(), origins[:, 2].tolist(), strict=True
            )
        ]
        points = np.concatenate([np.empty((3, 0), np.float32), *cores], axis=1)
        point_crops = np.arange(len(cores)).repeat([core.shape[1] for core in cores])
        context = sweep.context(distances, origins[:, 2])
        return cls(origins, bearings, images, context, points, point_crops)

    def only(self, chosen: Array) -> "Crops":
        """The crops for which `chosen` [crop] is true."""
        kept = chosen[self.point_crops]
        rows = (a[chosen] for a in (self.origins, self.bearings, self.images, self.context))
        origins, bearings, images, context = rows
        point_crops = (chosen.cumsum() - 1)[self.point_crops[kept]]
        return Crops(origins, bearings, images, context, self.points[:, kept], point_crops)


def mirror_images(images: Array) -> Array:
    images = images[:, :, ::-1].copy()
    images[..., CORE_LEFT] *= -1
    return images


def turned(points: Array, angles: Array) -> Array:
    """`points` [..., 2 or 3] turned counter-clockwise about z by `angles` [...]."""
    flat = (points[..., 0] + 1j * points[..., 1]) * np.exp(1j * angles)
    result = points.copy()
    result[..., 0], result[..., 1] = flat.real, flat.imag
    return result


def _draw(pixels: Array, sweep: Sweep, distance: float, bearing: float, ground_m: float) -> Array:
    """Fill `pixels` [pixel, CHANNELS], and return the points [3, point] in the channel CORE."""
    half_angle = np.arcsin(RADIUS_M / distance) if distance > RADIUS_M else np.pi
    wedge = sweep.wedge(bearing, half_angle)
    limit = _WEDGE_POINTS * min(1 + int(distance / _WEDGE_STEP_M), 4)
    if wedge.shape[1] > 1.3 * limit:
        wedge = wedge.take(spread(wedge.shape[1], limit), axis=1)
    cos, sin = np.cos(bearing), np.sin(bearing)
    along, left = np.array([[cos, sin], [-sin, cos]], np.float32) @ wedge[:2]
    depth = along - distance
    up = wedge[2] - ground_m

    # A ray that ends elsewhere is drawn where it crosses the place.
    inside = (np.abs(depth) < RADIUS_M) & (up > _FLOOR_M)
    scale = distance / np.maximum(along, 1e-3)
    scale[inside] = 1
    left *= scale
    sensor_m = sweep.sensor_m - ground_m
    rows = ((up - sensor_m) * scale + (sensor_m - BOTTOM_M)) * (1 / ROW_M)
    seen = np.flatnonzero((rows > 0) & (rows < ROWS) & (np.abs(left) < RADIUS_M - 1e-3))
    depth, left, rows, inside = depth[seen], left[seen], rows[seen], inside[seen]

    columns = np.arcsinh(left * (1 / FINE_M)) * COLUMNS_PER_UNIT + COLUMNS / 2
    pixel = rows.astype(np.intp) * COLUMNS + columns.astype(np.intp)
    reach = np.abs(depth)
    channel = CORE + np.sign(depth).astype(np.intp) * np.where(inside, reach > CORE_M, 2)
    value = np.where(inside, np.minimum(FADE_M - reach, 1) * FULL_SCALE, FULL_SCALE)
    pixels.ravel()[pixel * CHANNELS + channel] = value

    shown = np.full(ROWS * COLUMNS, -1)
    core = np.flatnonzero(channel == CORE)
    shown[pixel[core]] = core
    core = shown[shown >= 0]
    depth, rows, pixel = depth[core], rows[core], pixel[core]
    pixels[pixel, CORE_DEPTH] = depth * (FULL_SCALE / CORE_M)
    pixels[pixel, CORE_LEFT] = (columns[core] % 1 - 0.5) * FULL_SCALE
    pixels[pixel, CORE_UP] = (rows % 1 - 0.5) * FULL_SCALE
    return np.stack([depth, left[core], rows * ROW_M + BOTTOM_M])
