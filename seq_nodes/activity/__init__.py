"""Boxes and skeletons in; heading, posture, falls and zone events out."""

from seq_nodes.activity.alarm import ALARMS, LOST_S
from seq_nodes.activity.monitor import Activity, ActivityMonitor, ActivitySettings, Event
from seq_nodes.activity.posture import BONES, Posture
from seq_nodes.activity.zones import Area, Line, Zones

__all__ = [
    "ALARMS",
    "BONES",
    "LOST_S",
    "Activity",
    "ActivityMonitor",
    "ActivitySettings",
    "Area",
    "Event",
    "Line",
    "Posture",
    "Zones",
]
