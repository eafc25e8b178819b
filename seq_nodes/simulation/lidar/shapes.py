"""Things made of boxes, cylinders and ellipsoids, and where rays hit them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from seq_nodes.streams import Array

BOX, CYLINDER, ELLIPSOID = range(3)

Vector = Sequence[float] | Array
Part = tuple[int, Vector, Sequence[Vector] | Array]
"""A kind of shape, its centre, and its three half-axes. A cylinder runs along the third."""


def box(centre: Vector, size: Vector) -> Part:
    return BOX, centre, ((size[0] / 2, 0, 0), (0, size[1] / 2, 0), (0, 0, size[2] / 2))


def cylinder(centre: Vector, size: Vector) -> Part:
    """An upright cylinder that fills a box of `size`."""
    return CYLINDER, *box(centre, size)[1:]


def ellipsoid(centre: Vector, size: Vector) -> Part:
    return ELLIPSOID, *box(centre, size)[1:]


def rod(start: Vector, end: Vector, radius: float, kind: int = CYLINDER) -> Part:
    """A shape of even width that reaches from `start` to `end`."""
    x, y, z = (float(b - a) / 2 for a, b in zip(start, end, strict=True))
    z = z or 1e-6
    across = radius / (x * x + z * z) ** 0.5
    around = across / (x * x + y * y + z * z) ** 0.5
    first = (z * across, 0, -x * across)
    second = (-x * y * around, (x * x + z * z) * around, -y * z * around)
    return kind, (start[0] + x, start[1] + y, start[2] + z), (first, second, (x, y, z))


def turn(angle: float) -> Array:
    """The rotation about z by `angle`."""
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


@dataclass(frozen=True)
class Thing:
    """Shapes of one material."""

    kinds: Array
    """[part]"""
    centres: Array
    """[part, 3]"""
    axes: Array
    """[part, half-axis, 3]"""
    gaps: float = 0.0
    """The share of rays that pass through, as in foliage."""
    roughness_m: float = 0.0
    """How far behind the surface a ray may return."""
    dropout: float = 0.0
    """The share of hits that give no return, as on black cloth."""
    person: int = -1
    """The index of the person whose body this is."""

    @classmethod
    def of(cls, parts: Sequence[Part], *, gaps: float = 0, roughness_m: float = 0) -> "Thing":
        kinds, centres, axes = zip(*parts, strict=True)
        return cls(np.array(kinds), np.array(centres), np.array(axes), gaps, roughness_m)

    def moved(self, transform: Array, shift: Vector) -> "Thing":
        """The thing after a linear `transform` [3, 3] and then a shift."""
        centres = self.centres @ transform.T + shift
        return replace(self, centres=centres, axes=self.axes @ transform.T)

    def bounds(self) -> tuple[Array, Array]:
        """The lowest and highest corner of a box that holds it."""
        reach = np.abs(self.axes).sum(axis=1)
        return (self.centres - reach).min(axis=0), (self.centres + reach).max(axis=0)

    def distances(self, origin: Array, rays: Array) -> Array:
        """How far each unit ray of `rays` [3, ray] travels before it hits; infinite for a miss."""
        to_unit = np.linalg.inv(self.axes).transpose(0, 2, 1)
        starts = (to_unit @ (origin - self.centres)[..., None]).astype(np.float32)
        to_unit = to_unit.astype(np.float32)
        nearest = np.full(rays.shape[1], np.inf, np.float32)
        for kind, round_axes in (BOX, 0), (CYLINDER, 2), (ELLIPSOID, 3):
            if (chosen := self.kinds == kind).any():
                steps = (to_unit[chosen].reshape(-1, 3) @ rays).reshape(-1, 3, rays.shape[1])
                nearest = np.fmin(nearest, _entry(starts[chosen], steps, round_axes))
        return nearest


def _entry(starts: Array, steps: Array, round_axes: int) -> Array:
    """Where rays [part, 3, ray] first enter a unit shape whose first `round_axes` are round."""
    enter: Array = np.zeros(1, np.float32)
    leave: Array = np.full(1, np.inf, np.float32)
    with np.errstate(all="ignore"):
        if round_axes:
            start, step = starts[:, :round_axes], steps[:, :round_axes]
            speed = np.einsum("par,par->pr", step, step)
            closest = -np.einsum("pa,par->pr", start[..., 0], step) / speed
            half_chord = np.sqrt(closest * closest - ((start * start).sum(axis=1) - 1) / speed)
            enter, leave = closest - half_chord, closest + half_chord
        for axis in range(round_axes, 3):
            pace = 1 / steps[:, axis]
            middle, half = -starts[:, axis] * pace, np.abs(pace)
            enter, leave = np.maximum(enter, middle - half), np.minimum(leave, middle + half)
        return np.where((enter <= leave) & (enter > 0), enter, np.float32(np.inf)).min(axis=0)
