"""The bones of a skeleton, whose lengths do not change while a person moves."""

import numpy as np

from seq_nodes.streams import Array

BONES = 6
"""The widths of shoulders and hips; the upper arm and the thigh; the forearm and the shin."""
_ROOTS = np.array([[1, 2], [7, 8]])
"""The left and right shoulder and hip. The index of a limb's next joint is higher by 2."""
_SAME_CHEST_M, _SAME_BODY_M, _LYING_M = 0.27, 0.4, 0.6


def lengths_of(joints: Array) -> Array:
    """Return the lengths [person, BONES] in `joints` [person, 13, 3], as means of both sides."""
    widths = np.linalg.norm(joints[:, _ROOTS[:, 0]] - joints[:, _ROOTS[:, 1]], axis=2)
    limbs = [joints[:, _ROOTS + step] - joints[:, _ROOTS + step - 2] for step in (2, 4)]
    return np.hstack([widths, *(np.linalg.norm(limb, axis=3).mean(axis=2) for limb in limbs)])


def with_lengths(joints: Array, lengths: Array) -> Array:
    """Return `joints`, each moved along its bone until that bone has the given length."""
    result = joints.copy()
    widths, upper, lower = lengths.reshape(-1, 3, 2).swapaxes(0, 1)
    starts = joints[:, _ROOTS].mean(axis=2, keepdims=True)
    for step, length in (0, widths / 2), (2, upper), (4, lower):
        bones = joints[:, _ROOTS + step] - starts
        bones *= length[..., None, None] / (np.linalg.norm(bones, axis=3, keepdims=True) + 1e-9)
        result[:, _ROOTS + step] = starts = starts + bones
    return result


def distinct(joints: Array) -> Array:
    """Say which skeletons are no duplicate of an earlier one. A long body may fill two crops."""
    chests, centres = joints[:, :3].mean(axis=1), joints.mean(axis=1)
    same = np.linalg.norm(chests[:, None] - chests, axis=2) < _SAME_CHEST_M
    lying = np.ptp(joints[..., 2], axis=1) < _LYING_M
    if lying.sum() > 1:
        within = np.linalg.norm(centres[:, None, None] - joints, axis=3).min(axis=2) < _SAME_BODY_M
        same |= within & lying & lying[:, None]
    return ~np.tril(same, -1).any(axis=1)
