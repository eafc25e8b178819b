"""The predicted paths of all people. Ground vectors in this package are complex numbers, x + iy."""

from typing import NamedTuple

import numpy as np

from seq_nodes.streams import Array

PATH_DTYPE = np.dtype(
    [
        (name, np.uint32 if name == "id" else np.float32)
        for name in ("x", "y", "z", "id", "ahead_s", "cov_xx", "cov_xy", "cov_yy")
    ]
)
"""One person at one time ahead. z is the floor; the covariance is in m²."""

STEP_S = 0.5
AHEAD_S = STEP_S * np.arange(7)
ELLIPSE_90 = -2 * np.log(0.1)
"""The squared Mahalanobis distance of the ellipse that should hold nine people in ten."""


class Forecast(NamedTuple):
    """People are the last axis. The axis `ahead` has one entry for each time in AHEAD_S."""

    id: Array
    velocity: Array
    heading: Array
    """Unit vectors."""
    position: Array
    """[ahead]."""
    along_m: Array
    """[ahead] the standard deviation of the position along the heading."""
    across_m: Array

    def rows(self, floor: Array) -> Array:
        """Return rows of PATH_DTYPE: all of the first person's, then the next one's."""
        cos, sin = self.heading.real, self.heading.imag
        along, across = self.along_m**2, self.across_m**2
        rows = np.empty(self.position.shape, PATH_DTYPE)
        rows["x"], rows["y"] = self.position.real, self.position.imag
        rows["z"] = floor
        rows["id"] = self.id
        rows["ahead_s"] = AHEAD_S[:, None]
        rows["cov_xx"] = along * cos**2 + across * sin**2
        rows["cov_xy"] = (along - across) * cos * sin
        rows["cov_yy"] = along * sin**2 + across * cos**2
        return rows.T.ravel()


class Snapshot(NamedTuple):
    """The paths that were predicted at one moment, without habits."""

    now_s: float
    frame_id: str
    forecast: Forecast


def as_complex(vectors: Array) -> Array:
    """Turn [..., 2, person] into [..., person]."""
    return vectors[..., 0, :] + 1j * vectors[..., 1, :]
