"""Episodes: sequences of one person's detections, with the positions that a policy should give."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from seq_nodes.simulation.sensor_errors import OTHER_SIDE
from seq_nodes.streams import Array
from seq_nodes.tracker.policies.policy import FIRST_STEP_S, SHORTEST_STEP_S
from seq_nodes.tracker.tracks import Sightings

FRAMES = 96
MIN_FRAMES = 16
"""A shorter run of detections says too little about where a person was."""
LONGEST_GAP_S = 1.2

_LOST_SHARE = 0.04


class Episodes(NamedTuple):
    """A batch. Every frame has a detection. A missed frame shows as a longer `dt`."""

    joints: Any
    """[frame, 3, 13, episode], NaN where missing."""
    dt: Any
    """[frame, episode] seconds since the frame before."""
    target: Any
    """[frame, 2, episode]."""
    velocity: Any
    """[frame, 2, episode]."""
    weight: Any
    """[frame, episode] the confidence in the target, from 0 to 1."""
    body: Any = None
    """[frame, 3, 13, episode] the true joints, which only a simulation knows."""
    first_velocity: Any = None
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
    """Concatenate batches. A field that the first batch lacks is left out."""
    parts = zip(*batches, strict=True)
    return Episodes(*(None if part[0] is None else np.concatenate(part, -1) for part in parts))


def cut(frames: Sequence[Sightings], length: int) -> Episodes | None:
    """Cut episodes of `length` frames, without targets. A short one is padded at weight 0."""
    pieces = []
    for t, joints in _runs(frames):
        for piece in np.array_split(np.arange(len(t)), math.ceil(len(t) / length)):
            padded = np.pad(piece, (0, length - len(piece)), "edge")
            real = np.arange(length) < len(piece)
            dt = np.diff(t[padded], prepend=t[piece[0]] - FIRST_STEP_S)
            dt = np.where(real, np.maximum(dt, SHORTEST_STEP_S), FIRST_STEP_S)
            pieces.append((joints[padded], dt, real))
    if not pieces:
        return None
    joints, dt, weight = (np.stack(p, -1).astype(np.float32) for p in zip(*pieces, strict=True))
    return Episodes(joints, dt, None, None, weight)


def augment(episodes: Episodes, count: int, rng: np.random.Generator) -> Episodes:
    """Return `count` episodes like these, against overfitting to a few minutes of data.

    Some are played backwards or mirrored; all are turned, resized, retimed and lose a few joints.
    """
    chosen = episodes.pick(rng.integers(episodes.size, size=count))
    chosen = join([chosen.pick(slice(0, None, 2)), chosen.pick(slice(1, None, 2)).backwards()])
    angle = rng.uniform(0, 2 * np.pi, count)
    mirror = rng.choice([-1, 1], count)
    size, slowness = rng.uniform(0.85, 1.15, (2, count)).astype(np.float32)
    turn = (size * rotation(angle, mirror)).astype(np.float32)
    joints = np.where(mirror < 0, chosen.joints[:, :, OTHER_SIDE], chosen.joints)
    lost = rng.random(joints[:, :1].shape) < _LOST_SHARE
    lost &= (np.isfinite(joints[:, :1]) & ~lost).any(axis=2, keepdims=True)
    target, velocity = np.einsum("abe,kfbe->kfae", turn[:2, :2], [chosen.target, chosen.velocity])
    joints = np.einsum("abe,fbje->faje", turn, np.where(lost, np.float32("nan"), joints))
    return Episodes(joints, chosen.dt * slowness, target, velocity / slowness, chosen.weight)


def rotation(angle: Any, mirror: Any) -> Array:
    """Return [3, 3, ...] rotations about z, after a reflection where `mirror` is -1."""
    cos, sin = np.cos(angle), np.sin(angle)
    zero = np.zeros_like(angle)
    return np.array([[cos, -sin * mirror, zero], [sin, cos * mirror, zero], [zero, zero, zero + 1]])


def _runs(frames: Sequence[Sightings]) -> Iterator[tuple[Array, Array]]:
    """Yield the times and joints [frame, 3, 13] of each unbroken run of one person and sensor."""
    for sensor in sorted({frame.sensor for frame in frames}):
        own = [frame for frame in frames if frame.sensor == sensor]
        ids = np.concatenate([frame.ids for frame in own])
        t = np.repeat([frame.now_s for frame in own], [len(frame.ids) for frame in own])
        joints = np.concatenate([frame.joints for frame in own], axis=2).transpose(2, 0, 1)
        order = np.argsort(ids, kind="stable")
        order = order[ids[order] > 0]
        breaks = (np.diff(ids[order]) > 0) | (np.diff(t[order]) > LONGEST_GAP_S)
        for run in np.split(order, np.flatnonzero(breaks) + 1):
            if len(run) >= MIN_FRAMES:
                yield t[run], joints[run]
