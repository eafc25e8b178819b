"""What RViz shows of the zones, their counts, and the open alarms."""

import numpy as np
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from seq_nodes.activity import ActivityMonitor, Line
from seq_nodes.ros.messages.markers import line_list, opaque, text
from seq_nodes.streams import Array
from seq_nodes.user_text import printable

_EMPTY, _OCCUPIED = opaque(0.3, 0.8, 1), opaque(1, 0.75, 0)
_IGNORED, _ALARM = opaque(0.5, 0.5, 0.5), opaque(1, 0.15, 0.15)
_RING = np.exp(2j * np.pi * np.arange(25) / 24).repeat(2)[1:-1]
_FLOOR_GAIN = 0.05


class ZoneMarkers:
    """Zones have no height, so they are drawn on the floor on which people were last seen."""

    def __init__(self) -> None:
        self._floor_z: float | None = None

    def draw(self, header: Header, tracks: Array, monitor: ActivityMonitor) -> list[Marker]:
        if len(tracks):
            z = float(tracks["z"].min())
            self._floor_z = z if self._floor_z is None else self._floor_z
            self._floor_z += _FLOOR_GAIN * (z - self._floor_z)
        z = self._floor_z or 0.0
        markers = []
        occupancy = monitor.occupancy()
        for number, (name, zone) in enumerate(monitor.zones.shapes.items()):
            counts = occupancy.get(name, {})
            colour = _OCCUPIED if counts.get("people") else _EMPTY if counts else _IGNORED
            edges = [zone] if isinstance(zone, Line) else zone.edges
            ends = np.array([(edge.start, edge.end) for edge in edges]).ravel()
            words = [printable(name), *(f"{key} {count}" for key, count in counts.items())]
            middle = ends.mean()
            label = text(
                header, "zone_names", number, "\n".join(words), (middle.real, middle.imag, z)
            )
            label.color = colour
            markers += [line_list(header, "zones", 0.05, _at_height(ends, z), [colour]), label]
            markers[-2].id = number
        for number, alarm in enumerate(monitor.alarms()):
            ring = _at_height(complex(alarm.x, alarm.y) + _RING, z)
            label = text(
                header, "alarm_names", number, alarm.event.upper(), (alarm.x, alarm.y, z + 2)
            )
            label.color = _ALARM
            markers += [line_list(header, "alarms", 0.1, ring, [_ALARM]), label]
            markers[-2].id = number
        return markers


def _at_height(points: Array, z: float) -> Array:
    """Return the points x + iy of one outline as [1, vertex, 3]."""
    return np.column_stack([points.real, points.imag, np.full(len(points), z)])[None]
