"""Sound events as diagnostic arrays, which need no message package of our own."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus

from seq_nodes.novelty import AcceptedSound, Event
from seq_nodes.ros.clouds import header_at
from seq_nodes.ros.support.diagnostics import status

_ACCEPTED_VALUES = ("number", "context", "onset_ns", "duration_s", "level_db", "peak_hz", "lasting")


def event_message(event: Event, further: Mapping[str, object]) -> DiagnosticArray:
    """Stamped with the onset or the end, whichever it announces."""
    opens = event.phase == "onset"
    level = DiagnosticStatus.WARN if opens else DiagnosticStatus.OK
    return DiagnosticArray(
        header=header_at(max(event.onset_ns if opens else event.offset_ns, 0)),
        status=[status("acoustic_novelty", level, event.phase, {**asdict(event), **further})],
    )


def accepted_message(sounds: Sequence[AcceptedSound]) -> DiagnosticArray:
    statuses = []
    for sound in sounds:
        values = {name: getattr(sound, name) for name in _ACCEPTED_VALUES}
        values["name"] = sound.name or ""
        statuses.append(status("accepted_sound", DiagnosticStatus.OK, sound.summary(), values))
    return DiagnosticArray(status=statuses)
