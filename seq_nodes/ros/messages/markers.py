"""Building markers that carry a frame and a lifetime, and many coloured lines at NumPy's speed."""

import struct
from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from rclpy.serialization import serialize_message
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from seq_nodes.streams import Array

LIFETIME_S = 2

_PLACEHOLDER = struct.pack("=I3dI4f", 1, 1e300, -1e300, 1e300, 1, 2.0, 3.0, 4.0, 5.0)


def marker(header: Header, namespace: str, kind: int, size_m: float) -> Marker:
    made = Marker(header=header, ns=namespace, type=kind, lifetime=Duration(sec=LIFETIME_S))
    made.color = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
    if kind == Marker.LINE_LIST:
        made.scale.x = size_m
        made.points = [Point(x=1e300, y=-1e300, z=1e300)]
        made.colors = [ColorRGBA(r=2.0, g=3.0, b=4.0, a=5.0)]
    elif kind == Marker.TEXT_VIEW_FACING:
        made.scale.z = size_m
    else:
        made.scale.x = made.scale.y = made.scale.z = size_m
    return made


def serialize(markers: list[Marker], lines: Sequence[tuple[Array, Array]]) -> bytes:
    """The MarkerArray, with (points [n, 3], colours [n, 4]) for each of its line lists in turn.

    A Python object for each vertex would cost more than all the tracking. So each line list holds
    one placeholder vertex, whose bytes are replaced. A vertex takes 40, which keeps the alignment.
    """
    head, *tails = serialize_message(MarkerArray(markers=markers)).split(_PLACEHOLDER)
    parts = [head]
    for (points, colours), tail in zip(lines, tails, strict=True):
        count = struct.pack("=I", len(points))
        parts += [count, points.astype(np.float64).tobytes()]
        parts += [count, colours.astype(np.float32).tobytes(), tail]
    return b"".join(parts)
