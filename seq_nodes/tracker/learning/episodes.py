"""Sequences of one person's skeletons with the positions that a policy should give for them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.simulation.sensor_errors import OTHER_SIDE, SensorErrors
from seq_nodes.streams import Array
from seq_nodes.tracker.geometry import REST
from seq_nodes.tracker.policies.policy import FIRST_STEP_S

CLIP_RATE_HZ = 30
FRAMES = 96
LONGEST_GAP_S = 1.2

_PEOPLE_PER_SENSOR = 4
_LONGEST_CLIP_S = 20
"""A longer clip is drawn no more often than one of this length."""
_LYING_SHARE = 0.02
_LOST_SHARE = 0.04
_TOP_SPEED_M_S = 9.5
_FLOW_ERROR_M_S = 0.6


class Source(NamedTuple):
    """A kind of sensor to train for."""

    errors: Callable[[np.random.Generator], SensorErrors]
    rate_hz: float
    """The typical rate. Each sensor's is drawn from a wide range round it."""
    carried_share: float = 0.0
    """The share of sensors that drive, or that watch riders."""


SKELETON_SENSORS = (Source(SensorErrors.random, 18),)
ALL_SENSORS = (
    *SKELETON_SENSORS * 6,
    Source(SensorErrors.random, 15, carried_share=0.8),
    *(Source(SensorErrors.random_extractor, 10, carried_share=0.2),) * 2,
    *(Source(SensorErrors.random_detector, 11, carried_share=0.35),) * 3,
)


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
    flow: Any = None
    """[frame, 2, episode] the velocity that a track is given at its start, if not zero."""

    @property
    def size(self) -> int:
        return self.dt.shape[1]

    @property
    def lengths(self) -> Array:
        """The number of frames [episode] before the padding."""
        return (self.weight > 0).sum(axis=0)

    def pick(self, which: Any) -> "Episodes":
        return Episodes(*(part if part is None else part[..., which] for part in self))

    def flip(self, values: Array) -> Array:
        """Reverse `values` [frame, ..., episode] in time, with the padding still at the end."""
        return at_frames(values, np.maximum(self.lengths - 1 - np.arange(len(values))[:, None], 0))

    def backwards(self) -> "Episodes":
        flipped = Episodes(*(part if part is None else self.flip(part) for part in self))
        return flipped._replace(
            dt=np.insert(flipped.dt[:-1], 0, FIRST_STEP_S, axis=0),
            velocity=None if self.velocity is None else -flipped.velocity,
            weight=flipped.weight * (self.weight > 0),
        )


def at_frames(values: Array, frame: Array) -> Array:
    """Pick `values` [frame, ..., episode] at each episode's own `frame` [frame, episode]."""
    return np.moveaxis(values[frame, ..., np.arange(frame.shape[1])], 1, -1)


def join(batches: Sequence[Episodes]) -> Episodes:
    parts = zip(*batches, strict=True)
    return Episodes(*(None if part[0] is None else np.concatenate(part, -1) for part in parts))


def simulate(
    clips: Sequence[Array],
    count: int,
    rng: np.random.Generator,
    sources: Sequence[Source] = ALL_SENSORS,
) -> Episodes:
    """Show clean motion, [frame, 13, 3] at CLIP_RATE_HZ, to sensors drawn from `sources`."""
    chance = np.array([min(len(clip), _LONGEST_CLIP_S * CLIP_RATE_HZ) for clip in clips], float)
    shape = (count // _PEOPLE_PER_SENSOR, _PEOPLE_PER_SENSOR)
    groups = rng.choice(len(clips), shape, p=chance / chance.sum())
    return join(
        [
            _watch([clips[index] for index in group], sources[int(rng.integers(len(sources)))], rng)
            for group in groups
        ]
    )


def augment(episodes: Episodes, count: int, rng: np.random.Generator) -> Episodes:
    """Return `count` episodes like these, so that a few minutes are not learnt by heart.

    Some are played backwards or mirrored; all are turned, resized, retimed and lose a few joints.
    """
    chosen = episodes.pick(rng.integers(episodes.size, size=count))
    chosen = join([chosen.pick(slice(0, None, 2)), chosen.pick(slice(1, None, 2)).backwards()])
    angle = rng.uniform(0, 2 * np.pi, count)
    mirror = rng.choice([-1, 1], count)
    size, slowness = rng.uniform(0.85, 1.15, (2, count)).astype(np.float32)
    turn = (size * _turn(angle, mirror)).astype(np.float32)
    joints = np.where(mirror < 0, chosen.joints[:, :, OTHER_SIDE], chosen.joints)
    lost = rng.random(joints[:, :1].shape) < _LOST_SHARE
    lost &= (np.isfinite(joints[:, :1]) & ~lost).any(axis=2, keepdims=True)
    target, velocity = np.einsum("abe,kfbe->kfae", turn[:2, :2], [chosen.target, chosen.velocity])
    joints = np.einsum("abe,fbje->faje", turn, np.where(lost, np.float32("nan"), joints))
    return Episodes(joints, chosen.dt * slowness, target, velocity / slowness, chosen.weight)


def _watch(clips: Sequence[Array], source: Source, rng: np.random.Generator) -> Episodes:
    """Return one episode for each clip, all seen by one new sensor."""
    sensor = source.errors(rng)
    t = _sighting_times(sensor, source.rate_hz, rng)
    performances = [_perform(clip, t, rng) for clip in clips]
    body, velocity = (np.stack(part, axis=1) for part in zip(*performances, strict=True))
    flow = np.zeros_like(velocity)
    if rng.random() < source.carried_share:
        shift, speed, flow = _carry(t, len(clips), rng)
        body[..., :2] += shift[:, :, None]
        velocity += speed

    bearing = rng.uniform(0, 2 * np.pi)
    range_m = 3 * 15 ** rng.random()
    place = np.array([range_m * np.cos(bearing), range_m * np.sin(bearing), rng.uniform(0, 4)])
    seen = replace(sensor, dropout_share=0).apply(body, t, place, rng)
    empty = np.isnan(seen).all(axis=(2, 3))
    seen[empty] = body[empty]
    if sensor.gives_points:
        seen, body = (part.mean(axis=2, keepdims=True) + REST.T for part in (seen, body))

    seen, body = (np.ascontiguousarray(part.transpose(0, 3, 2, 1), "f4") for part in (seen, body))
    velocity, flow = (part.transpose(0, 2, 1).astype(np.float32) for part in (velocity, flow))
    dt = np.diff(t, prepend=t[0] - FIRST_STEP_S)[:, None].repeat(len(clips), axis=1).astype("f4")
    return Episodes(seen, dt, body[:, :2].mean(axis=2), velocity, np.ones_like(dt), body, flow)


def _sighting_times(sensor: SensorErrors, rate_hz: float, rng: np.random.Generator) -> Array:
    """Return the times at which a sensor with an uneven clock and dropouts sees someone."""
    period = 1 / np.clip(rng.lognormal(np.log(rate_hz), 0.6), 4, 65)
    steps = period * (1 + rng.uniform(-1, 1, FRAMES) * rng.choice([0, 0.1, 0.5]))
    gaps = rng.random(FRAMES) < sensor.dropout_share * period / max(sensor.dropout_s, period)
    steps += gaps * period * np.ceil(rng.exponential(sensor.dropout_s, FRAMES) / period)
    return np.minimum(steps, LONGEST_GAP_S).cumsum()


def _carry(t: Array, people: int, rng: np.random.Generator) -> Array:
    """Return the shift and velocity [frame, person, 2] that vehicles add, and the flow.

    For half of the people the tracker knows that velocity roughly, from others in view. For a few
    it is misled.
    """
    cruise = rng.uniform(0.5, _TOP_SPEED_M_S, people) * np.exp(2j * np.pi * rng.random(people))
    swerve = rng.uniform(0, 1.5, people) * np.exp(2j * np.pi * rng.random(people))
    frequency = 2 * np.pi / rng.uniform(4, 15, people)
    phase = frequency * t[:, None] + rng.uniform(0, 2 * np.pi, people)
    shift = cruise * t[:, None] + swerve * np.sin(phase) / frequency
    speed = cruise + swerve * np.cos(phase)
    error = rng.normal(0, _FLOW_ERROR_M_S, (people, 2)) @ np.array([1, 1j])
    error *= np.where(rng.random(people) < 0.1, 5, 1)
    flow = (speed + error) * (rng.random(people) < 0.5)
    return np.stack([np.real([shift, speed, flow]), np.imag([shift, speed, flow])], axis=-1)


def _perform(clip: Array, t: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return joints and velocity at `t` of another body, at another pace, facing another way."""
    length_s = (len(clip) - 1) / CLIP_RATE_HZ
    lying = rng.random() < _LYING_SHARE
    still = lying or rng.random() < 0.05
    pace = rng.uniform(0, 0.1) if still else rng.uniform(0.6, 1.3)
    before_s, after_s = 0.04, 0.06
    times = t + np.array([[0], [-before_s], [after_s]])
    start = rng.uniform(0, max(length_s - pace * t[-1], length_s / 3))

    # At either end the clip slows down and plays the other way.
    softness = np.cos(min(0.35 * np.pi / length_s, 1))
    wave = np.arcsin(-softness * np.cos(np.pi * (start + pace * times) / length_s))
    frame = (wave / np.pi + 0.5) * (len(clip) - 1)
    whole = frame.astype(int)
    share = (frame - whole).astype(np.float32)[..., None, None]
    joints = clip[whole] * (1 - share) + clip[whole + 1] * share
    if lying:
        joints = np.roll(joints, 1, axis=-1)

    mirror = rng.choice([-1, 1])
    size = rng.uniform(0.85, 1.2) if rng.random() < 0.93 else rng.uniform(0.55, 0.85)
    turn = size * _turn(rng.uniform(0, 2 * np.pi), mirror)
    joints = ((joints - joints[0, 0, 0]).reshape(-1, 3) @ turn.T).reshape(joints.shape)
    now, earlier, later = joints
    velocity = (later - earlier).mean(axis=1)[:, :2] / (before_s + after_s)
    return (now[:, OTHER_SIDE] if mirror < 0 else now), velocity


def _turn(angle: Any, mirror: Any) -> Array:
    """Return [3, 3, ...] rotations about z, after a reflection where `mirror` is -1."""
    cos, sin = np.cos(angle), np.sin(angle)
    zero = np.zeros_like(angle)
    return np.array([[cos, -sin * mirror, zero], [sin, cos * mirror, zero], [zero, zero, zero + 1]])
