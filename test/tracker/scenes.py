"""Scripted people for the tracker's tests."""

import numpy as np

from seq_nodes.simulation.walkers import walkers
from seq_nodes.streams import NS, Positions, Skeletons

_POSE = walkers(1, 1, 15, np.random.default_rng(0))[0, 0]
BODY = _POSE - _POSE.mean(axis=0) * [1, 1, 0]


def frame(t, *places, ids=None, frame_id=""):
    """A body with its joints' mean at each (x, y)."""
    joints = np.array([BODY + np.array([x, y, 0]) for x, y in places], np.float32)
    ids = ids if ids is None else np.array(ids, np.int64)
    return Skeletons(joints.reshape(-1, 13, 3), round(t * NS), ids, frame_id)


def points(t, *places, z=np.nan):
    """One point at each (x, y)."""
    return Positions(np.float32([(x, y, z) for x, y in places]).reshape(-1, 3), round(t * NS))


def play(tracker, script, seconds, rate_hz=15, start_s=0, make=frame):
    """The boxes of each frame; `script` takes a time to places."""
    times = start_s + np.arange(round(seconds * rate_hz)) / rate_hz
    return [tracker.update(make(t, *script(t))) for t in times.tolist()]


def stream(t, joints):
    return [Skeletons(people, round(time * NS)) for time, people in zip(t, joints, strict=True)]


def ids_in(boxes):
    return set(np.concatenate(boxes)["id"].tolist())


def places(boxes):
    return np.column_stack([boxes["x"], boxes["y"]])


def rmse_m(tracker, t, joints, truth):
    """From each box to the nearest true position, in a scene of `walking_scene`."""
    found = map(tracker.update, stream(t, joints))
    squares = [
        ((places(boxes)[:, None] - real) ** 2).sum(axis=2).min(axis=1)
        for boxes, real in zip(found, truth[:, 2:].reshape(len(t), -1, 2), strict=True)
    ]
    return np.concatenate(squares).mean() ** 0.5
