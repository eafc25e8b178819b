"""Plain measurements of skeletons."""

import numpy as np

from seq_nodes.streams import Array
from seq_nodes.tracker.policies.network import CONSTANTS

REST = CONSTANTS["rest"]


def median_joint(joints: Array) -> Array:
    """The median over axis 1 of [3, joint, person], ignoring NaN; far quicker than nanmedian."""
    count = (joints[0] == joints[0]).sum(axis=0)
    ordered, person = np.sort(joints, axis=1), np.arange(joints.shape[2])
    return (ordered[:, (count - 1) // 2, person] + ordered[:, count // 2, person]) / 2


def rough_centre(joints: Array) -> Array:
    """Where the middle of each body [3, 13, person] is, whichever joints are missing."""
    return median_joint(joints - REST)


def robust_centre(joints: Array) -> Array:
    """The ground position [2, person]: a mean of the joints, reweighted from their median."""
    centre = median_joint(joints)[:2]
    seen, ground = joints[0] == joints[0], np.nan_to_num(joints[:2])
    for _ in range(3):
        weights = seen / (1 + ((ground - centre[:, None]) ** 2).sum(axis=0) / 0.35**2) ** 2
        centre = (ground * weights).sum(axis=1) / weights.sum(axis=0)
    return centre
