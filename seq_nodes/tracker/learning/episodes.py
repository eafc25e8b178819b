"""Sequences of one person's skeletons with the positions that a policy should give for them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.simulation.sensor_errors import OTHER_SIDE, SensorErrors
from seq_nodes.streams import Array
from seq_nodes.tracker.policies.policy import FIRST_STEP_S

CLIP_RATE_HZ = 30
FRAMES = 96
_PEOPLE_PER_SENSOR = 4
LONGEST_GAP_S = 1.2


class Episodes(NamedTuple):
    """A batch. Every frame is a sighting: one that the sensor missed shows as a longer `dt`."""

    joints: Any
    """[frame, 3, 13, episode], NaN where missing."""
    dt: Any
    """[frame, episode] seconds since the frame before."""
    target: Any
    """[frame, 2, episode]."""
    velocity: Any
    """[frame, 2, episode]."""
    weight: Any
    """[frame, episode] how far the target is to be believed, from 0 to 1."""
    body: Any = None
    """[frame, 3, 13, episode] the true joints, which only a simulation knows."""

    @property
    def size(self) -> int:
        return self.dt.shape[1]

    @property
    def lengths(self) -> Array:
        """[episode] frames before the padding."""
        return (self.weight > 0).sum(axis=0)

    def pick(self, which: Any) -> "Episodes":
        return Episodes(*(part if part is None else part[..., which] for part in self))

    def flip(self, values: Array) -> Array:
        """`values` [frame, ..., episode] in reverse order, with the padding still at the end."""
        return at_frames(values, np.maximum(self.lengths - 1 - np.arange(len(values))[:, None], 0))

    def backwards(self) -> "Episodes":
        flipped = Episodes(*(part if part is None else self.flip(part) for part in self))
        return flipped._replace(
            dt=np.insert(flipped.dt[:-1], 0, FIRST_STEP_S, axis=0),
            velocity=None if self.velocity is None else -flipped.velocity,
            weight=flipped.weight * (self.weight > 0),
        )


def at_frames(values: Array, frame: Array) -> Array:
    """`values` [frame, ..., episode] at each episode's own `frame` [frame, episode]."""
    return np.moveaxis(values[frame, ..., np.arange(frame.shape[1])], 1, -1)


def join(batches: Sequence[Episodes]) -> Episodes:
    parts = zip(*batches, strict=True)
    return Episodes(*(None if part[0] is None else np.concatenate(part, -1) for part in parts))


def simulate(
    clips: Sequence[Array], count: int, rng: np.random.Generator, errors: SensorErrors | None = None
) -> Episodes:
    """Clean motion [frame, 13, 3] at CLIP_RATE_HZ, through `errors` or else through any sensor."""
    chance = np.array([min(len(clip), 20 * CLIP_RATE_HZ) for clip in clips], float)
    chosen = rng.choice(len(clips), (count // _PEOPLE_PER_SENSOR, _PEOPLE_PER_SENSOR),
                        p=chance / chance.sum())  # fmt: skip
    parts = []
    for group in chosen:
        sensor = errors or SensorErrors.random(rng)
        t = _sightings(sensor, rng)
        body, velocity = (
            np.stack(part, axis=1)
            for part in zip(*(_perform(clips[index], t, rng) for index in group), strict=True)
        )
        bearing, range_m = rng.uniform(0, 2 * np.pi), 3 * 15 ** rng.random()
        place = np.array([range_m * np.cos(bearing), range_m * np.sin(bearing), rng.uniform(0, 4)])
        seen = replace(sensor, dropout_share=0).apply(body, t, place, rng)
        empty = np.isnan(seen).all(axis=(2, 3))
        seen[empty] = body[empty]
        dt = np.diff(t, prepend=t[0] - FIRST_STEP_S)[:, None].repeat(len(group), axis=1)
        parts.append((seen, dt, body, velocity))
    seen, dt, body, velocity = (
        np.concatenate(part, axis=1).astype(np.float32) for part in zip(*parts, strict=True)
    )
    seen, body = (np.ascontiguousarray(part.transpose(0, 3, 2, 1)) for part in (seen, body))
    target = body[:, :2].mean(axis=2)
    return Episodes(seen, dt, target, velocity.transpose(0, 2, 1), np.ones_like(dt), body)


def augment(episodes: Episodes, count: int, rng: np.random.Generator) -> Episodes:
    """`count` episodes like these, so that a few minutes are not learnt by heart.

    Some are played backwards or mirrored; all are turned, resized, retimed and lose a few joints.
    """
    chosen = episodes.pick(rng.integers(episodes.size, size=count))
    chosen = join([chosen.pick(slice(0, None, 2)), chosen.pick(slice(1, None, 2)).backwards()])
    angle, mirror = rng.uniform(0, 2 * np.pi, count), rng.choice([-1, 1], count)
    size, slowness = rng.uniform(0.85, 1.15, (2, count)).astype(np.float32)
    cos, sin, zero = np.cos(angle), np.sin(angle), 0 * angle
    turn = np.array([[cos, -sin * mirror, zero], [sin, cos * mirror, zero], [zero, zero, zero + 1]])
    turn = (size * turn).astype(np.float32)
    joints = np.where(mirror < 0, chosen.joints[:, :, OTHER_SIDE], chosen.joints)
    lost = rng.random(joints[:, :1].shape) < 0.04
    lost &= (np.isfinite(joints[:, :1]) & ~lost).any(axis=2, keepdims=True)
    target, velocity = np.einsum("abe,kfbe->kfae", turn[:2, :2], [chosen.target, chosen.velocity])
    joints = np.einsum("abe,fbje->faje", turn, np.where(lost, np.float32("nan"), joints))
    return Episodes(joints, chosen.dt * slowness, target, velocity / slowness, chosen.weight)


def _sightings(sensor: SensorErrors, rng: np.random.Generator) -> Array:
    """The times at which a sensor with an uneven clock and dropouts sees someone."""
    period = 1 / np.clip(rng.lognormal(np.log(18), 0.6), 4, 65)
    steps = period * (1 + rng.uniform(-1, 1, FRAMES) * rng.choice([0, 0.1, 0.5]))
    gaps = rng.random(FRAMES) < sensor.dropout_share * period / max(sensor.dropout_s, period)
    steps += gaps * period * np.ceil(rng.exponential(sensor.dropout_s, FRAMES) / period)
    return np.minimum(steps, LONGEST_GAP_S).cumsum()


def _perform(clip: Array, t: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Joints and velocity at `t` of another body, at another pace, facing another way."""
    length_s = (len(clip) - 1) / CLIP_RATE_HZ
    pace = rng.uniform(0.6, 1.3) if rng.random() < 0.95 else rng.uniform(0, 0.1)
    times = t + np.array([[0], [-0.04], [0.06]])
    start = rng.uniform(0, max(length_s - pace * t[-1], length_s / 3))
    # At either end the clip slows down and plays the other way.
    softness = np.cos(min(0.35 * np.pi / length_s, 1))
    wave = np.arcsin(-softness * np.cos(np.pi * (start + pace * times) / length_s))
    frame = (wave / np.pi + 0.5) * (len(clip) - 1)
    before = frame.astype(int)
    share = (frame - before).astype(np.float32)[..., None, None]
    joints = clip[before] * (1 - share) + clip[before + 1] * share
    angle, mirror = rng.uniform(0, 2 * np.pi), rng.choice([-1, 1])
    cos, sin = np.cos(angle), np.sin(angle)
    size = rng.uniform(0.85, 1.2) if rng.random() < 0.93 else rng.uniform(0.55, 0.85)
    turn = size * np.array([[cos, sin, 0], [-sin * mirror, cos * mirror, 0], [0, 0, 1]])
    joints = ((joints - joints[0, 0, 0]).reshape(-1, 3) @ turn).reshape(joints.shape)
    velocity = (joints[2] - joints[1]).sum(axis=1)[:, :2] / (13 * 0.1)
    return (joints[0][:, OTHER_SIDE] if mirror < 0 else joints[0]), velocity
