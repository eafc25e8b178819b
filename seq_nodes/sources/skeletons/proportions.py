"""Measuring how much a set of points looks like human bodies, whatever their pose and unit."""

import numpy as np

from seq_nodes.streams import MAX_PEOPLE, Array

# The two joints of each bone, and an adult's length in metres.
_BONES = (
    (0, 1, 0.29), (0, 2, 0.29), (1, 2, 0.35), (7, 8, 0.19),  # head, shoulders and hips
    (1, 3, 0.28), (2, 4, 0.28), (3, 5, 0.23), (4, 6, 0.23),  # arms
    (1, 7, 0.50), (2, 8, 0.50),  # trunk
    (7, 9, 0.41), (8, 10, 0.41), (9, 11, 0.40), (10, 12, 0.40),  # legs
)  # fmt: skip
_STARTS = [start for start, _, _ in _BONES]
_ENDS = [end for _, end, _ in _BONES]
_LENGTHS_M = np.array([length for _, _, length in _BONES])
_MIN_BONES = 5
_MAX_LOG_ERROR = 2.0

_MIN_JOINTS = 8  # no skeleton model has fewer joints
_SPACING_M = (0.35, 8.0)  # joints are closer together, or further apart if in centimetres


def with_nan_for_zeros(joints: Array) -> Array:
    """Return a copy in which joints at exactly (0, 0, 0), which are missing, are NaN."""
    return np.where(joints.any(axis=2, keepdims=True), joints, np.nan)


def bone_scales(joints: Array) -> Array:
    """Return [person, bone]: each length in [person, 13, 3] divided by an adult's, or NaN."""
    seen = with_nan_for_zeros(joints)
    scales = np.linalg.norm(seen[:, _STARTS] - seen[:, _ENDS], axis=2) / _LENGTHS_M
    return np.where(np.isfinite(scales), scales, np.nan)


def misfit(scales: Array) -> float | None:
    """Return how far the median bones are from human proportions, or None if too few are known.

    It is their mean absolute log ratio to one common scale, so 0.1 means an error of 10%.
    """
    ordered = np.sort(scales, axis=0)  # NaN comes last
    counts = np.isfinite(scales).sum(axis=0)
    bones = np.flatnonzero(counts)
    if len(bones) < _MIN_BONES:
        return None
    logs = np.log(ordered[(counts[bones] - 1) // 2, bones] + 1e-9)
    errors = np.where(logs < -10, _MAX_LOG_ERROR, np.abs(logs - np.median(logs)))
    return float(np.minimum(errors, _MAX_LOG_ERROR).mean())


def could_be_people(points: Array) -> bool:
    """Whether [point, 3] in metres are spaced like separate people, and not like joints."""
    if len(points) < _MIN_JOINTS:
        return True
    if len(points) > MAX_PEOPLE or not np.isfinite(points[:, :2]).all():
        return False
    points = np.nan_to_num(points)
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    np.fill_diagonal(distances, np.inf)
    return bool(_SPACING_M[0] < np.median(distances.min(axis=1)) < _SPACING_M[1])
