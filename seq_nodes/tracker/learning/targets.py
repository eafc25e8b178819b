"""Targets for learning without labels: positions estimated from past and future frames."""

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.geometry import REST, rough_centre
from seq_nodes.tracker.learning.episodes import Episodes, at_frames, join
from seq_nodes.tracker.learning.rollout import roll_out
from seq_nodes.tracker.model import Policy

_SMOOTHING_S_PER_ROOT_M, _SMOOTHING_LIMITS_S = 1.1, (0.06, 0.4)
"""The smoothing window grows with the root of the distance between the two passes."""
_UNCERTAIN_M = 0.1
"""A target with this standard deviation gets half the weight."""
_BODY_SCALES = (0.35, 1.4)
_MAX_MISFIT_M = 0.22
_MAX_REPEATED = 0.75


def shows_a_person(episodes: Episodes) -> Array:
    """Say which episodes show a living body, upright or seated, in metres and with z up.

    Shuffled joints, other axes, another scale and a frozen sensor all fail.
    """
    real = episodes.weight > 0
    heights = episodes.joints[:, 2]
    seen = np.isfinite(heights) & real[:, None]
    weights = seen / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    measured, usual = (
        np.where(seen, values - np.nansum(values * weights, axis=1, keepdims=True), 0).sum(axis=0)
        / np.maximum(seen.sum(axis=0), 1)
        for values in (heights, REST[2])
    )
    scale = (measured * usual).sum(axis=0) / ((usual * usual).sum(axis=0) + 1e-6)
    misfit_m = np.sqrt(((measured - scale * usual) ** 2).mean(axis=0))
    moved = (np.abs(np.diff(episodes.joints, axis=0)) > 0).any(axis=(1, 2))
    repeated = (~moved & real[1:]).sum(axis=0) / episodes.lengths
    smallest, largest = _BODY_SCALES
    fits = (smallest < scale) & (scale < largest) & (misfit_m < _MAX_MISFIT_M)
    return fits & (repeated < _MAX_REPEATED)


def with_averaged_targets(episodes: Episodes) -> Episodes:
    """Add the paper's targets: three centred 5-frame averages of the joint mean."""
    target = np.nanmean(episodes.joints[:, :2], axis=2)
    last = episodes.lengths - 1
    frame = np.arange(len(target))[:, None]
    for _ in range(3):
        target = np.mean(
            [at_frames(target, np.clip(frame + k, 0, last)) for k in range(-2, 3)], axis=0
        )
    return episodes._replace(target=target)


def with_smoothed_targets(episodes: Episodes, teacher: Policy) -> Episodes:
    """Track each episode forwards and backwards, average by inverse variance, and smooth.

    A frame's weight falls where the two passes are uncertain or disagree, as on invalid input.
    """
    joints = episodes.joints - rough_centre(episodes.joints[0])[:, None]
    dt, real = episodes.dt, episodes.weight
    forward, backward = _both_passes(teacher, episodes._replace(joints=joints))
    forward_variance, backward_variance = np.exp(2 * forward[:, 2]), np.exp(2 * backward[:, 2])
    share = forward_variance / (forward_variance + backward_variance)
    difference = (backward - forward)[:, :2]
    squares = (difference**2).sum(axis=1)
    variance = share * backward_variance + share * (1 - share) * squares
    noise_m = np.average(np.sqrt(squares), axis=0, weights=real)
    width_s = np.clip(_SMOOTHING_S_PER_ROOT_M * np.sqrt(noise_m), *_SMOOTHING_LIMITS_S)
    path = forward[:, :2] + share[:, None] * difference
    target, velocity = _local_parabola(path, dt, real, width_s)
    return Episodes(joints, dt, target, velocity, real / (1 + (variance / _UNCERTAIN_M**2) ** 2))


def disagreement_m(policy: Policy, episodes: Episodes) -> float:
    """Return the mean distance between a policy's estimates from the past and from the future.

    One is for a frame and one for the next, so they share no detection. The targets give only the
    small step between them. The result thus does not favour the policy that made the targets.
    """
    forward, backward = (one[:, :2] - episodes.target for one in _both_passes(policy, episodes))
    distance_m = np.linalg.norm(forward[:-1] - backward[1:], axis=1)
    return float(np.average(distance_m, weights=episodes.weight[1:]))


def _both_passes(policy: Policy, episodes: Episodes) -> tuple[Array, Array]:
    """Track forwards and backwards in time. Returns [frame, 3, episode]: x, y and the spread."""
    frames = roll_out(policy, join([episodes, episodes.backwards()]))
    rows = np.array([(*position[:2], state.spread[0]) for position, state in frames])
    return rows[..., : episodes.size], episodes.flip(rows[..., episodes.size :])


def _local_parabola(path: Array, dt: Array, real: Array, width_s: Array) -> tuple[Array, Array]:
    """Return the value and slope of a parabola, fitted in a Gaussian window around each frame."""
    t = dt.cumsum(axis=0, dtype=float).T
    lag = (t[:, None] - t[:, :, None]) / width_s[:, None, None]
    window = np.exp(-0.5 * np.minimum(lag**2, 50)) * real.T[:, None]
    powers = np.stack([np.ones_like(lag), lag, lag**2], axis=2)
    weighted = powers * window[:, :, None]
    matrix = weighted @ powers.swapaxes(2, 3) + np.diag([1e-9, 1e-3, 1e-3])
    fitted = np.linalg.solve(matrix, weighted @ path.transpose(2, 0, 1)[:, None])
    value, slope = fitted[:, :, :2].transpose(2, 1, 3, 0)
    return value.astype(np.float32), (slope / width_s).astype(np.float32)
