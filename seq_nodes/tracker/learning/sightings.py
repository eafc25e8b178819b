"""What the tracker has seen of each person, cut into episodes to learn from."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.learning.episodes import LONGEST_GAP_S, Episodes
from seq_nodes.tracker.policies.policy import FIRST_STEP_S, SHORTEST_STEP_S

SHORTEST = 16
"""Fewer sightings in a row say too little about where someone was."""


class Sightings(NamedTuple):
    """The detections of one frame, and whose they were."""

    now_s: float
    ids: Array
    """[person], 0 for someone not yet confirmed."""
    joints: Array
    """[3, 13, person]."""
    sensor: str = ""


def cut(frames: Sequence[Sightings], length: int) -> Episodes | None:
    """Cut episodes of `length` frames, without targets. A short one is padded at weight 0."""
    pieces = []
    for t, joints in _unbroken(frames):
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


def _unbroken(frames: Sequence[Sightings]) -> Iterator[tuple[Array, Array]]:
    """Yield the times and joints [frame, 3, 13] of each stretch of one person in one view."""
    for sensor in sorted({frame.sensor for frame in frames}):
        yield from _stretches([frame for frame in frames if frame.sensor == sensor])


def _stretches(frames: Sequence[Sightings]) -> Iterator[tuple[Array, Array]]:
    ids = np.concatenate([frame.ids for frame in frames])
    t = np.repeat([frame.now_s for frame in frames], [len(frame.ids) for frame in frames])
    joints = np.concatenate([frame.joints for frame in frames], axis=2).transpose(2, 0, 1)
    order = np.argsort(ids, kind="stable")
    order = order[ids[order] > 0]
    breaks = (np.diff(ids[order]) > 0) | (np.diff(t[order]) > LONGEST_GAP_S)
    for stretch in np.split(order, np.flatnonzero(breaks) + 1):
        if len(stretch) >= SHORTEST:
            yield t[stretch], joints[stretch]
