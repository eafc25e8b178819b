"""Building RViz markers. Each has a lifetime, so it disappears when its node stops."""

from collections.abc import Sequence

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from seq_nodes.streams import Array

LIFETIME_S = 2
_TEXT_M = 0.45


def opaque(red: float, green: float, blue: float) -> ColorRGBA:
    return ColorRGBA(r=float(red), g=float(green), b=float(blue), a=1.0)


def marker(header: Header, namespace: str, kind: int, size_m: float) -> Marker:
    """Return a white marker. `size_m` is a line's width, a text's height or a shape's diameter."""
    made = Marker(header=header, ns=namespace, type=kind, lifetime=Duration(sec=LIFETIME_S))
    made.color = opaque(1, 1, 1)
    if kind == Marker.LINE_LIST:
        made.scale.x = size_m
    elif kind == Marker.TEXT_VIEW_FACING:
        made.scale.z = size_m
        made.scale.x = size_m / 3  # RViz takes this as the width of a space
    else:
        made.scale.x = made.scale.y = made.scale.z = size_m
    return made


def line_list(
    header: Header, namespace: str, width_m: float, shapes: Array, colours: list[ColorRGBA]
) -> Marker:
    """Return the lines of `shapes` [shape, vertex, 3], with one colour for each shape.

    Each pair of vertices is one segment. With no shapes, the marker deletes the earlier lines.
    """
    lines = marker(header, namespace, Marker.LINE_LIST, width_m)
    lines.points = [Point(x=x, y=y, z=z) for x, y, z in shapes.reshape(-1, 3).tolist()]
    lines.colors = [colour for colour in colours for _ in range(shapes.shape[1])]
    lines.action = Marker.ADD if lines.points else Marker.DELETE
    return lines


def text(header: Header, namespace: str, number: int, words: str, place: Sequence[float]) -> Marker:
    """Return a white text at `place` (x, y, z) that faces the viewer."""
    made = marker(header, namespace, Marker.TEXT_VIEW_FACING, _TEXT_M)
    made.id, made.text = number % 2**31, words
    made.pose.position = Point(**dict(zip("xyz", map(float, place), strict=True)))
    return made


class Eraser:
    """Deletes the markers that were in the previous picture and are not in the new one."""

    def __init__(self) -> None:
        self._shown: dict[tuple[str, int], Marker] = {}

    def with_deletions(self, header: Header, markers: list[Marker]) -> list[Marker]:
        before, self._shown = self._shown, {(each.ns, each.id): each for each in markers}
        gone = [each for key, each in before.items() if key not in self._shown]
        for each in gone:
            each.header, each.action = header, Marker.DELETE
        return markers + gone
