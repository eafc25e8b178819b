"""People's events and the zones' counts, as diagnostic arrays."""

from collections.abc import Mapping, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_msgs.msg import Header

from seq_nodes.activity import ALARMS, Event
from seq_nodes.ros.support.diagnostics import status


def activity_message(header: Header, events: Sequence[Event]) -> DiagnosticArray:
    """A status for each event, which is an ERROR for an alarm."""
    statuses = []
    for event in events:
        values = {name: value for name, value in event._asdict().items() if name != "joints"}
        if event.joints is not None:
            values["joints"] = " ".join(f"{value:.2f}" for value in event.joints.flat)
        level = DiagnosticStatus.ERROR if event.event in ALARMS else DiagnosticStatus.OK
        statuses.append(status("activity", level, event.event, values))
    return DiagnosticArray(header=header, status=statuses)


def occupancy_message(
    header: Header, occupancy: Mapping[str, Mapping[str, int]], stale: bool
) -> DiagnosticArray:
    """A status for each zone, under the zone's name."""
    level, text = (DiagnosticStatus.STALE, "no frames") if stale else (DiagnosticStatus.OK, "ok")
    statuses = [status(name, level, text, counts) for name, counts in occupancy.items()]
    return DiagnosticArray(header=header, status=statuses)
