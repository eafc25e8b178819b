"""Which way a body faces, as an angle and as one of a few directions."""

import numpy as np

from seq_nodes.streams import Array

HEADINGS = 16
ANGLES = np.arange(HEADINGS) * 2 * np.pi / HEADINGS
_STEPS = (np.arange(HEADINGS)[:, None] - np.arange(HEADINGS)) % HEADINGS
_TURN_RAD_S, _MIN_TURN_RAD, _SUDDEN_TURN = 1.8, 0.2, 0.004
_SHAPE_WEIGHT, _AMBIGUOUS = 0.7, 0.02
_WALKING_M_S = 0.25, 0.7
_WALKING_CONCENTRATION, _NOT_FORWARDS = 5.0, 0.05


def heading_of(joints: Array) -> Array:
    """Return where each body [..., 13, 3] faces or, if it lies, where its head points."""
    left = joints[..., [1, 7], :].sum(axis=-2) - joints[..., [2, 8], :].sum(axis=-2)
    spine = joints[..., 1:3, :].sum(axis=-2) - joints[..., 7:9, :].sum(axis=-2)
    lying = joints[..., :3, 2].max(axis=-1) - joints[..., 2].min(axis=-1) < 0.4
    return np.where(
        lying, np.arctan2(spine[..., 1], spine[..., 0]), np.arctan2(-left[..., 0], left[..., 1])
    )


def around(angles: Array, concentration: Array | float) -> Array:
    """Return von Mises distributions [..., HEADINGS] whose means are `angles`."""
    weights = np.exp(
        np.asarray(concentration)[..., None] * (np.cos(ANGLES - angles[..., None]) - 1)
    )
    return weights / weights.sum(axis=-1, keepdims=True)


def rotated(log_probabilities: Array, angles: Array) -> Array:
    """Return the distributions [body, HEADINGS] after each body has turned by its angle."""
    steps = np.arange(HEADINGS) - angles[:, None] * (HEADINGS / (2 * np.pi))
    below = np.floor(steps).astype(int)
    bodies = np.arange(len(angles))[:, None]
    first = log_probabilities[bodies, below % HEADINGS]
    second = log_probabilities[bodies, (below + 1) % HEADINGS]
    return first + (steps - below) * (second - first)


def likeliest(probabilities: Array) -> Array:
    """Return the angle in the middle of each distribution's highest peak."""
    peaks = ANGLES[probabilities.argmax(axis=1)]
    return np.angle((probabilities * around(peaks, 2.0)) @ np.exp(1j * ANGLES))


def filtered(beliefs: Array, elapsed_s: Array, seen: Array, velocities: Array) -> Array:
    """One step of a Bayes filter over headings [body, HEADINGS].

    `seen` has the log-probabilities by shape, and `velocities` [body] are complex, x + iy.
    """
    turn_rad = _MIN_TURN_RAD + _TURN_RAD_S * elapsed_s
    kernels = around(np.zeros(len(beliefs)), turn_rad**-2)
    beliefs = (kernels[:, _STEPS] @ beliefs[..., None])[..., 0] + _SUDDEN_TURN / HEADINGS
    # People mostly walk forwards.
    concentration = np.interp(np.abs(velocities), _WALKING_M_S, (0, _WALKING_CONCENTRATION))
    beliefs *= around(np.angle(velocities), concentration) + _NOT_FORWARDS / HEADINGS
    beliefs *= np.exp(_SHAPE_WEIGHT * seen)
    return beliefs / beliefs.sum(axis=1, keepdims=True)


def without_front(seen: Array) -> Array:
    """Return log-probabilities [body, HEADINGS] that are equal for opposite headings."""
    return np.logaddexp(seen, np.roll(seen, HEADINGS // 2, axis=1))


def is_ambiguous(beliefs: Array, angles: Array) -> Array:
    """Say which bodies may also face away from their angle."""
    return (beliefs * (np.cos(ANGLES - angles[:, None]) < 0)).sum(axis=1) > _AMBIGUOUS


def reweighted(beliefs: Array, angles: Array, odds: Array) -> Array:
    """Update `beliefs` with the log-odds that each body faces its angle and not away from it."""
    ahead = np.cos(ANGLES - angles[:, None]) > 0
    beliefs = beliefs * np.exp(_SHAPE_WEIGHT * odds[:, None] * ahead)
    return beliefs / beliefs.sum(axis=1, keepdims=True)
