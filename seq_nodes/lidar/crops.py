"""What the sensor sees of one place, as a small image with the same scale at any range.

The image shows the points at the place, and where something in front hides it. It shows neither
the ground nor anything further away, so a cropped cloud or an open sky makes no difference.
"""

from dataclasses import dataclass

import numpy as np

from seq_nodes.lidar.sweep import Sweep
from seq_nodes.streams import Array

ROWS, COLUMNS = 32, 16
ROW_M, BOTTOM_M = 0.08, -0.2
RADIUS_M = 0.95
CORE_M = 0.4
"""Points within this depth of the place are in the channel CORE; others in FRONT or BACK."""
FADE_M = CORE_M + 1
"""In FRONT and BACK, a point's value is this less its distance from the place."""
HIDDEN, FRONT, CORE, BACK, DEPTH, LEFT, UP = range(CHANNELS := 7)
"""The last three give the exact place of one point of the pixel: one in CORE, if there is any."""
FULL_SCALE = 127
FINE_M = 0.25
"""Columns are 6 cm wide in the middle, and widen beyond about this distance from it."""
COLUMNS_PER_UNIT = np.float32(COLUMNS / 2 / np.arcsinh(RADIUS_M / FINE_M))
_WEDGE_POINTS = 2500


@dataclass(frozen=True)
class Crops:
    """The images of some places. A crop's own frame has x away from the sensor and z up."""

    origins: Array
    """[crop, 3] The places, on what a person there would stand on."""
    bearings: Array
    """[crop]"""
    images: Array
    """[crop, ROWS, COLUMNS, CHANNELS] int8."""
    context: Array
    """[crop, VIEW]"""

    @classmethod
    def at(cls, sweep: Sweep, origins: Array) -> "Crops":
        distances = np.hypot(origins[:, 0], origins[:, 1])
        bearings = np.arctan2(origins[:, 1], origins[:, 0])
        sines = RADIUS_M / np.maximum(distances, RADIUS_M)
        half_angles = np.where(distances > RADIUS_M, np.arcsin(sines), np.pi)
        points, counts = sweep.wedges(bearings, half_angles, _WEDGE_POINTS)
        frames = np.array([np.cos(bearings), np.sin(bearings), distances, origins[:, 2]], "f4")
        images = _images(points, counts, frames, sweep.sensor_m)
        return cls(origins, bearings, images, sweep.view(distances, origins[:, 2]))


def mirrored(images: Array) -> Array:
    """Return the images of the scene's mirror image, with left and right exchanged."""
    images = images[:, :, ::-1].copy()
    images[..., LEFT] *= -1
    return images


def points_in(images: Array) -> tuple[Array, Array]:
    """Return the points [point, 3] of the channel CORE in their crops' frames, and their crops."""
    crops, rows, columns = np.nonzero(images[..., CORE])
    depth, left, up = images[crops, rows, columns, DEPTH:].T / np.float32(FULL_SCALE)
    left = FINE_M * np.sinh((columns + 0.5 + left - COLUMNS / 2) / COLUMNS_PER_UNIT)
    return np.column_stack([depth * CORE_M, left, (rows + 0.5 + up) * ROW_M + BOTTOM_M]), crops


def _images(points: Array, counts: Array, frames: Array, sensor_m: float) -> Array:
    """Draw `counts` [crop] of `points` each. `frames` has rows of cos, sin, distance and ground."""
    cos, sin, distance = frames[:3].repeat(counts, axis=1)
    depth = points[0] * cos + points[1] * sin - distance
    kept = np.flatnonzero(depth < RADIUS_M)
    crops, depth = np.arange(len(counts)).repeat(counts).take(kept), depth.take(kept)
    (x, y, z), (cos, sin, distance, ground_m) = points.take(kept, 1), frames.take(crops, 1)

    # A point in front of the place is drawn where its ray would have crossed the place.
    scale = np.where(depth > -RADIUS_M, 1, distance / np.maximum(depth + distance, 1e-3))
    left = (y * cos - x * sin) * scale
    rows = ((z - sensor_m) * scale + (sensor_m - BOTTOM_M) - ground_m) * (1 / ROW_M)
    seen = np.flatnonzero((rows > 0) & (rows < ROWS) & (np.abs(left) < RADIUS_M - 1e-3))
    crops, depth, rows = crops.take(seen), depth.take(seen), rows.take(seen)
    columns = np.arcsinh(left.take(seen) * (1 / FINE_M)) * COLUMNS_PER_UNIT + COLUMNS / 2
    pixel = (crops * ROWS + rows.astype(np.intp)) * COLUMNS + columns.astype(np.intp)

    pixels = np.zeros((len(counts) * ROWS * COLUMNS, CHANNELS), np.int8)
    channel = (depth > -RADIUS_M).astype(np.intp) + (depth > -CORE_M) + (depth > CORE_M)
    value = np.where(channel == HIDDEN, 1, np.minimum(FADE_M - np.abs(depth), 1))
    pixels.ravel()[pixel * CHANNELS + channel] = value * FULL_SCALE

    shown = np.full(len(pixels), -1)
    for layer in BACK, FRONT, CORE:
        members = np.flatnonzero(channel == layer)
        shown[pixel[members]] = members
    shown = shown[shown >= 0]
    exact = [depth[shown] * (channel[shown] == CORE) / CORE_M]
    exact += [columns[shown] % 1 - 0.5, rows[shown] % 1 - 0.5]
    pixels[pixel[shown], DEPTH:] = np.transpose(exact) * FULL_SCALE
    return pixels.reshape(-1, ROWS, COLUMNS, CHANNELS)
