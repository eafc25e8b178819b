"""Point clouds for Nav2's costmap: points that mark people, and rays that clear old marks."""

import numpy as np

from seq_nodes.streams import Array

AHEAD_S = 1.0
SPACING_M = 0.1
HEIGHTS_M = (0.2, 0.4, 1.0)
"""Two heights lie in the collision monitor's default range of 0.05 to 0.5 m, in case one is off."""

_PATH_RADIUS_M = 0.25
_LONGEST_PATH_M = 15.0
_LARGEST_BODY_M = 3.0
_RAYS = 1440  # 3 cm apart at 7 m
_RAY_LENGTH_M = 1e4  # so that they fan out evenly from a robot anywhere near the frame's origin


def obstacle_points(tracks: Array, paths: Array) -> Array:
    """Return grid points [point, 3] over each person's box and their path for the next second."""
    ground = [np.empty((0, 3))]
    for track in tracks:
        path = paths[paths["id"] == track["id"]]
        cells = np.unique(np.concatenate([_body_cells(track), _path_cells(path)])) * SPACING_M
        ground.append(np.column_stack([cells.real, cells.imag, np.full(len(cells), path["z"][0])]))
    raised = np.concatenate(ground)[:, None] + [(0, 0, height) for height in HEIGHTS_M]
    return raised.reshape(-1, 3)


def clearing_points() -> Array:
    """Return points [ray, 3] on a large circle. Rays to them clear the layer around the robot."""
    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    return _RAY_LENGTH_M * np.column_stack([np.cos(angles), np.sin(angles), np.zeros(_RAYS)])


def _block(half_x_m: float, half_y_m: float) -> Array:
    """Return the cells of a rectangle around the origin, as complex numbers: column + i row."""
    columns, rows = round(half_x_m / SPACING_M), round(half_y_m / SPACING_M)
    return (np.arange(-columns, columns + 1) + 1j * np.arange(-rows, rows + 1)[:, None]).ravel()


_SQUARE = _block(_PATH_RADIUS_M, _PATH_RADIUS_M)
_DISC = _SQUARE[np.abs(_SQUARE) * SPACING_M <= _PATH_RADIUS_M]


def _cell(place: Array) -> Array:
    return np.round(place.astype(complex) / SPACING_M)


def _body_cells(track: Array) -> Array:
    size_x, size_y = (min(float(track[name]), _LARGEST_BODY_M) for name in ("size_x", "size_y"))
    return _cell(track["x"] + 1j * track["y"]) + _block(size_x / 2, size_y / 2)


def _path_cells(path: Array) -> Array:
    path = path[path["ahead_s"] <= AHEAD_S]
    places = path["x"] + 1j * path["y"]
    length_m = min(np.abs(np.diff(places)).sum(), _LONGEST_PATH_M)
    times_s = np.linspace(0, AHEAD_S, int(length_m / SPACING_M) + 2)
    return (_cell(np.interp(times_s, path["ahead_s"], places))[:, None] + _DISC).ravel()
