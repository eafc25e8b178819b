"""What RViz shows of the listener: a lamp with its state, and a pin where each event was heard."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from geometry_msgs.msg import Point
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from seq_nodes.health import Health
from seq_nodes.novelty import Event
from seq_nodes.ros.messages.markers import marker, opaque
from seq_nodes.streams import NS

_RED = (1.0, 0.15, 0.1)
_AMBER = (1.0, 0.7, 0.1)
_GREEN = (0.2, 0.8, 0.3)
_BLUE = (0.3, 0.55, 1.0)
_GREY = (0.6, 0.6, 0.6)
_LABELLED_PINS = 10
_LINE_CHARACTERS = 60


class Pin(NamedTuple):
    event: Event
    position: list[float]


def listener_markers(
    header: Header, position: tuple[float, ...], health: Health, last: Event | None, age_s: float
) -> list[Marker]:
    """`age_s` is the time since the `last` event was announced."""
    state = str(health["state"]).replace("_", " ")
    if health.errors:
        colour, state = _AMBER, health.message
    elif last and last.phase == "onset":
        colour, state = _RED, last.name.upper() or "NOVEL SOUND"
    elif state in ("learning", "training"):
        colour, state = _BLUE, f"{state} {health['progress']:.0%}"
    else:
        colour = _GREEN if state == "listening" else _GREY

    lamp = marker(header, "lamp", Marker.SPHERE, 0.35)
    lamp.color = opaque(*colour)
    heading = marker(header, "state", Marker.TEXT_VIEW_FACING, 0.4)
    text = f"{health['context']}: {state}" if health.values.get("context") else state
    heading.text = textwrap.fill(text, _LINE_CHARACTERS)
    history = marker(header, "last_event", Marker.TEXT_VIEW_FACING, 0.3)
    if last:
        length = f"{(last.offset_ns - last.onset_ns) / NS:.1f} s long, {age_s:.0f} s ago"
        name = f" ({last.name})" if last.name else ""
        history.text = f"event {last.event_id}{name}: {length if last.phase == 'end' else 'now'}"
    else:
        history.action = Marker.DELETE

    x, y, z = position
    for item, above_m in ((lamp, 0.0), (heading, 0.55), (history, -0.45)):
        item.pose.position = Point(x=x, y=y, z=z + above_m)
    return [lamp, heading, history]


def pin_markers(header: Header, pins: Sequence[Pin]) -> list[Marker]:
    """A ball for each event, red while it is open. The latest ones have a label."""
    if not pins:
        return []
    balls = marker(header, "pins", Marker.SPHERE_LIST, 0.2)
    balls.points = [Point(x=x, y=y, z=z) for _, (x, y, z) in pins]
    balls.colors = [opaque(*(_RED if pin.event.phase == "onset" else _AMBER)) for pin in pins]
    labels = []
    for number, (event, (x, y, z)) in enumerate(pins[-_LABELLED_PINS:]):
        label = marker(header, "pin_labels", Marker.TEXT_VIEW_FACING, 0.3)
        label.id = number
        label.text = f"event {event.event_id}, {event.name or f'kind {event.kind}'}"
        label.pose.position = Point(x=x, y=y, z=z + 0.3)
        labels.append(label)
    return [balls, *labels]
