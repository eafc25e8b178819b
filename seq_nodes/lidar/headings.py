"""Which way a body faces, as an angle and as one of a few directions."""

import numpy as np

from seq_nodes.streams import Array

HEADINGS = 16
ANGLES = np.arange(HEADINGS) * 2 * np.pi / HEADINGS


def heading_of(joints: Array) -> Array:
    """Where each body [..., 13, 3] faces or, if it lies, where its head points."""
    left = joints[..., [1, 7], :].sum(axis=-2) - joints[..., [2, 8], :].sum(axis=-2)
    spine = joints[..., 1:3, :].sum(axis=-2) - joints[..., 7:9, :].sum(axis=-2)
    lying = joints[..., :3, 2].max(axis=-1) - joints[..., 2].min(axis=-1) < 0.4
    return np.where(
        lying, np.arctan2(spine[..., 1], spine[..., 0]), np.arctan2(-left[..., 0], left[..., 1])
    )


def around(angles: Array, concentration: Array | float) -> Array:
    """Probabilities [..., HEADINGS] that gather round `angles`, as von Mises distributions."""
    weights = np.exp(
        np.asarray(concentration)[..., None] * (np.cos(ANGLES - angles[..., None]) - 1)
    )
    return weights / weights.sum(axis=-1, keepdims=True)


def rotated(log_probabilities: Array, angles: Array) -> Array:
    """Distributions [body, HEADINGS] after each body has turned by its angle."""
    steps = np.arange(HEADINGS) - angles[:, None] * (HEADINGS / (2 * np.pi))
    below = np.floor(steps).astype(int)
    bodies = np.arange(len(angles))[:, None]
    first = log_probabilities[bodies, below % HEADINGS]
    second = log_probabilities[bodies, (below + 1) % HEADINGS]
    return first + (steps - below) * (second - first)


def likeliest(probabilities: Array) -> Array:
    """The angle in the middle of each distribution's highest peak."""
    peaks = ANGLES[probabilities.argmax(axis=1)]
    return np.angle((probabilities * around(peaks, 2.0)) @ np.exp(1j * ANGLES))
