"""Where people were, judged with hindsight. Learning from unlabelled recordings rests on this."""

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.episodes import Episodes
from seq_nodes.tracker.geometry import rough_centre
from seq_nodes.tracker.model import TrackerModel
from seq_nodes.tracker.network import FIRST_STEP_S
from seq_nodes.tracker.rollout import begin, follow

Q = dict(doubt=0.12, smooth=0.05, pred=1)
_VELOCITY_S = 0.1


def with_averaged_targets(episodes: Episodes) -> Episodes:
    """The paper's targets: three centred 5-frame averages of the joint mean, edges replicated."""
    target = np.nanmean(episodes.joints[:, :2], axis=2)
    last = episodes.lengths - 1
    frame = np.arange(len(target))[:, None]
    for _ in range(3):
        target = np.mean([_at(target, np.clip(frame + k, 0, last)) for k in range(-2, 3)], axis=0)
    return episodes._replace(target=target)


def with_smoothed_targets(episodes: Episodes, teacher: TrackerModel) -> Episodes:
    """Follow each episode forwards and backwards, and join the two as a two-filter smoother does.

    A frame's weight falls where the two are unsure or disagree, as they do on garbage.
    """
    joints = episodes.joints - rough_centre(episodes.joints[0])[:, None]
    dt, real = episodes.dt, episodes.weight
    mirror = np.maximum(episodes.lengths - 1 - np.arange(len(dt))[:, None], 0)
    back_dt = np.insert(_at(dt, mirror)[:-1], 0, FIRST_STEP_S, axis=0)
    forward, _, forward_variance = _estimates(teacher, joints, dt)
    place, velocity, variance = _estimates(teacher, _at(joints, mirror), back_dt)

    # Going backwards, each frame is predicted from the next, so that it is not counted twice.
    later, step = np.maximum(mirror - 1, 0), _at(back_dt, mirror)[:, None] * Q["pred"]
    later = later if Q["pred"] else mirror
    backward = _at(place, later) + _at(velocity, later) * step
    variance = _at(variance, later)
    backward_variance = variance[:, :1] + variance[:, 1:] * step**2 + (mirror == 0)[:, None]
    share = forward_variance[:, :1] / (forward_variance[:, :1] + backward_variance)
    joined = forward + share * (backward - forward)
    disagreement = ((backward - forward) ** 2).sum(axis=1, keepdims=True)
    doubt = (share * backward_variance + share * (1 - share) * disagreement)[:, 0]
    weight = real / (1 + (doubt / Q["doubt"] ** 2) ** 2)

    target, _ = _local_line(joined, dt, real, Q["smooth"])
    _, velocity = _local_line(joined, dt, real, _VELOCITY_S)
    return Episodes(joints, dt, target, velocity, weight)


def _estimates(teacher: TrackerModel, joints: Array, dt: Array) -> Array:
    """Position, velocity, and the variance of each: [3, frame, 2, episode]."""
    frames = follow(np, teacher.step, begin(np, joints[0]), joints, dt)
    return np.stack([(at[:2], state.velocity, np.exp(2 * state.spread)) for at, state in frames], 1)


def _local_line(place: Array, dt: Array, real: Array, width_s: float) -> tuple[Array, Array]:
    """Value and slope, at each frame, of a line fitted to `place` under a Gaussian window."""
    t = dt.cumsum(axis=0, dtype=float).T
    lag = t[:, None] - t[:, :, None]
    width = np.maximum(width_s, width_s / _VELOCITY_S * 0.6 * dt.T)[:, :, None]
    window = np.exp(-0.5 * (lag / width) ** 2) * real.T[:, None] + 1e-12
    window /= window.sum(axis=2, keepdims=True)
    centre = (window * lag).sum(axis=2, keepdims=True)
    tilt = window * (lag - centre)
    tilt /= (tilt * lag).sum(axis=2, keepdims=True) + 1e-9
    values = place.transpose(2, 0, 1)
    value, slope = ((m @ values).transpose(1, 2, 0) for m in (window - centre * tilt, tilt))
    return value.astype(np.float32), slope.astype(np.float32)


def _at(values: Array, frame: Array) -> Array:
    """`values` [frame, ..., episode] at each episode's own `frame` [frame, episode]."""
    return np.moveaxis(values[frame, ..., np.arange(frame.shape[1])], 1, -1)
