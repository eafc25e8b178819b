"""What RViz shows of the people: boxes, ids, postures, velocities, trails, paths and skeletons."""

import colorsys
from collections import deque
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from seq_nodes.activity import BONES, Posture
from seq_nodes.ros.messages.markers import line_list, opaque, text
from seq_nodes.sources.point_cloud import stamp_of
from seq_nodes.streams import NS, Array
from seq_nodes.tracker.paths.forecast import AHEAD_S, ELLIPSE_90

_GOLDEN_RATIO = 0.618  # with this step in hue, consecutive ids get distinct colours
_PALETTE = [opaque(*colorsys.hsv_to_rgb(n * _GOLDEN_RATIO % 1, 0.6, 1)) for n in range(89)]
_BONE_COLOUR = opaque(1, 1, 1)
_SQUARE = np.array([(1, 1), (1, -1), (1, -1), (-1, -1), (-1, -1), (-1, 1), (-1, 1), (1, 1)]) / 2
_ARROW = np.array([(0, 0), (1, 0), (1, 0), (0.8, 0.1), (1, 0), (0.8, -0.1)])
_ANGLES = np.linspace(0, 2 * np.pi, 25)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_SPREAD_STEP = AHEAD_S.tolist().index(2.0)
_LABEL_ABOVE_M = 0.3
_TRAIL_STEP_NS = NS // 4
_TRAIL_BREAK_NS = 2 * NS


class TrackMarkers:
    """Draws the tracks of one frame at a time, and keeps earlier positions for the trails."""

    def __init__(self) -> None:
        self._history: deque[tuple[int, dict[int, list[float]]]] = deque()

    def draw(
        self,
        header: Header,
        tracks: Array,
        heights: Array,
        joints: Array,
        paths: Array,
        trail_s: float,
    ) -> list[Marker]:
        """Return the markers. `joints` [person, 13, 3] are the tracker's filtered skeletons."""
        ids = tracks["id"].tolist()
        colours = _colours(ids)
        feet = _columns(tracks, "x", "y", "z")
        boxes = _columns(tracks, "size_x", "size_y")[:, None] * _SQUARE
        ahead = _columns(tracks, "vx", "vy")[:, None]
        left = ahead[..., ::-1] * (-1, 1)
        arrows = _ARROW[:, :1] * ahead + _ARROW[:, 1:] * left
        places = dict(zip(ids, feet.tolist(), strict=True))
        owners, trails = self._trails(places, stamp_of(header), trail_s)
        bones = joints[:, BONES].reshape(-1, 2, 3)
        bones = bones[np.isfinite(bones).all(axis=(1, 2))]
        paths = paths.reshape(-1, len(AHEAD_S))
        path_colours = _colours(paths["id"][:, 0].tolist())
        lines = [
            line_list(header, "boxes", 0.04, _on_floor(feet, boxes), colours),
            line_list(header, "velocities", 0.03, _on_floor(feet, arrows), colours),
            line_list(header, "trails", 0.02, trails, _colours(owners)),
            line_list(header, "paths", 0.03, _segments(_columns(paths, *"xyz")), path_colours),
            line_list(header, "spreads", 0.015, _ellipses(paths[:, _SPREAD_STEP]), path_colours),
            line_list(header, "skeletons", 0.03, bones, [_BONE_COLOUR] * len(bones)),
        ]
        labels = []
        for row, (number, (x, y, z)) in enumerate(places.items()):
            top = z + heights[row] + _LABEL_ABOVE_M
            labels.append(text(header, "ids", number, str(number), (x, y, top)))
            labels[-1].color = colours[row]
            if (posture := Posture(tracks["posture"][row])) in (Posture.SITTING, Posture.LYING):
                place = x, y, top + 2 * _LABEL_ABOVE_M
                labels.append(text(header, "postures", number, posture.name.lower(), place))
        return lines + labels

    def _trails(
        self, places: dict[int, list[float]], now_ns: int, trail_s: float
    ) -> tuple[list[int], Array]:
        """Return the track id of each segment, and the segments [segment, 2, 3]."""
        history = self._history
        if history and not 0 <= now_ns - history[-1][0] < _TRAIL_BREAK_NS:
            history.clear()
        while history and now_ns - history[0][0] >= trail_s * NS:
            history.popleft()
        owners, segments = [], []
        for before, after in pairwise([*(moment for _, moment in history), places]):
            for number in places.keys() & before.keys() & after.keys():
                owners.append(number)
                segments.append((before[number], after[number]))
        if not history or now_ns - history[-1][0] >= _TRAIL_STEP_NS:
            history.append((now_ns, places))
        return owners, np.array(segments).reshape(-1, 2, 3)


def _colours(ids: Iterable[int]) -> list[ColorRGBA]:
    return [_PALETTE[number % len(_PALETTE)] for number in ids]


def _columns(rows: Array, *names: str) -> Array:
    return np.stack([rows[name] for name in names], axis=-1)


def _segments(lines: Array) -> Array:
    """Return `lines` [line, vertex, 3] with each inner vertex twice, as a line list needs."""
    return lines.repeat(2, axis=1)[:, 1:-1]


def _ellipses(rows: Array) -> Array:
    """Return the 90% ellipse [person, vertex, 3] of each predicted position."""
    covariances = _columns(rows, "cov_xx", "cov_xy", "cov_xy", "cov_yy").reshape(-1, 2, 2)
    variances, axes = np.linalg.eigh(covariances)
    radii = np.sqrt(ELLIPSE_90 * np.maximum(variances, 0))
    offsets = (_CIRCLE * radii[:, None]) @ axes.transpose(0, 2, 1)
    return _segments(_on_floor(_columns(rows, *"xyz"), offsets))


def _on_floor(feet: Array, offsets: Array) -> Array:
    """Add horizontal `offsets` [person, vertex, 2] to `feet`, and return [person, vertex, 3]."""
    return feet[:, None] + np.pad(offsets, ((0, 0), (0, 0), (0, 1)))
