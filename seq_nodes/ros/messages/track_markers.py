"""What RViz shows of the people: floor boxes, ids, velocity arrows, trails and skeletons."""

import colorsys
from collections import deque

import numpy as np
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from seq_nodes.ros.clouds import to_time
from seq_nodes.ros.messages.markers import marker, serialize
from seq_nodes.streams import NS, Array, Skeletons

# Steps of the golden ratio round the hue circle keep neighbouring ids apart.
_PALETTE = np.array([(*colorsys.hsv_to_rgb(n * 0.618 % 1, 0.7, 1), 1) for n in range(89)], "f4")
_BONE_COLOUR = np.array([[0.85, 0.85, 0.85, 1]], "f4")
_BONES = [0, 1, 0, 2, 1, 2, 1, 3, 3, 5, 2, 4, 4, 6, 1, 7, 2, 8, 7, 8, 7, 9, 9, 11, 8, 10, 10, 12]
_OUTLINE = np.array([1 + 1j, 1 - 1j, 1 - 1j, -1 - 1j, -1 - 1j, -1 + 1j, -1 + 1j, 1 + 1j]) / 2
_ARROW = np.array([0, 1, 1, 0.8 + 0.1j, 1, 0.8 - 0.1j])  # in units of one second's travel
_LINE_WIDTHS_M = {"boxes": 0.04, "velocities": 0.03, "trails": 0.02, "skeletons": 0.02}
_TRAIL_STEP_NS = NS // 5


class TrackMarkers:
    """Draws one frame after another, and deletes what the last one showed and this one does not."""

    def __init__(self) -> None:
        self._header = Header()
        self._lines = [
            marker(self._header, name, Marker.LINE_LIST, width_m)
            for name, width_m in _LINE_WIDTHS_M.items()
        ]
        self._labels: dict[int, Marker] = {}
        self._trail: deque[tuple[int, Array, Array]] = deque()  # stamp, ids, segments [id, 2, 3]
        self._trail_end: tuple[int, Array, Array] = (0, np.empty(0), np.empty((0, 3)))

    def draw(self, tracks: Array, heights: Array, seen: Skeletons, trail_s: float) -> bytes:
        """A serialized MarkerArray."""
        self._header.stamp, self._header.frame_id = to_time(seen.stamp_ns), seen.frame_id
        ids = tracks["id"]
        feet = np.stack([tracks["x"], tracks["y"], tracks["z"]], axis=1)
        outline = tracks["size_x"][:, None] * _OUTLINE.real
        outline = outline + 1j * tracks["size_y"][:, None] * _OUTLINE.imag
        arrows = (tracks["vx"] + 1j * tracks["vy"])[:, None] * _ARROW
        ends = seen.joints[:, _BONES].reshape(-1, 2, 3)
        bones = ends[np.isfinite(ends).all(axis=(1, 2))].reshape(-1, 3)
        lines = [
            _coloured(ids, _on_floor(feet, outline)),
            _coloured(ids, _on_floor(feet, arrows)),
            _coloured(*self._trails(ids, feet, seen.stamp_ns, trail_s)),
            (bones, _BONE_COLOUR.repeat(len(bones), axis=0)),
        ]
        for line, (points, _) in zip(self._lines, lines, strict=True):
            line.action = Marker.ADD if len(points) else Marker.DELETE
        feet_raised = np.column_stack([feet[:, :2], feet[:, 2] + heights + 0.25])
        return serialize(self._lines + self._id_labels(ids, feet_raised), lines)

    def _id_labels(self, ids: Array, places: Array) -> list[Marker]:
        previous, self._labels = self._labels, {}
        for number, place in zip(ids.tolist(), places.tolist(), strict=True):
            label = self._labels[number] = previous.pop(number, None) or self._new_label(number)
            position = label.pose.position
            position.x, position.y, position.z = place
        for label in previous.values():
            label.action = Marker.DELETE
        return [*self._labels.values(), *previous.values()]

    def _new_label(self, number: int) -> Marker:
        label = marker(self._header, "ids", Marker.TEXT_VIEW_FACING, 0.3)
        label.id, label.text = number % 2**31, str(number)
        label.color = ColorRGBA(**dict(zip("rgba", _colours(number).tolist(), strict=True)))
        return label

    def _trails(self, ids: Array, feet: Array, now_ns: int, trail_s: float) -> tuple[Array, Array]:
        end_ns, end_ids, end_feet = self._trail_end
        _, old, new = np.intersect1d(end_ids, ids, assume_unique=True, return_indices=True)
        if not 0 <= now_ns - end_ns < 5 * _TRAIL_STEP_NS:
            self._trail.clear()
            old = new = new[:0]
        newest = (now_ns, ids[new], np.stack([end_feet[old], feet[new]], axis=1))
        while self._trail and now_ns - self._trail[0][0] > trail_s * NS:
            self._trail.popleft()
        _, all_ids, segments = zip(*self._trail, newest, strict=True)
        if not 0 <= now_ns - end_ns < _TRAIL_STEP_NS:
            self._trail.append(newest)
            self._trail_end = (now_ns, ids, feet)
        owners = np.concatenate(all_ids)
        shown = np.isin(owners, ids) & (trail_s > 0)
        return owners[shown], np.concatenate(segments)[shown]


def _colours(ids: Array | int) -> Array:
    return _PALETTE[ids % len(_PALETTE)]


def _coloured(ids: Array, shapes: Array) -> tuple[Array, Array]:
    """`shapes` [id, vertex, 3] as flat points and their owners' colours."""
    return shapes.reshape(-1, 3), _colours(ids).repeat(shapes.shape[1], axis=0)


def _on_floor(feet: Array, offsets: Array) -> Array:
    """Complex ground `offsets` [person, vertex] from `feet`, as [person, vertex, 3]."""
    return feet[:, None] + np.stack([offsets.real, offsets.imag, np.zeros(offsets.shape)], axis=-1)
