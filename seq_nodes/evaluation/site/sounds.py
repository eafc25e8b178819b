"""Adding a recording's sounds to the operator's page."""

from seq_nodes.evaluation.novelty.accept_commands import accept_command, accept_hint
from seq_nodes.evaluation.novelty.clips import event_clips
from seq_nodes.evaluation.novelty.detector_output import DetectorOutput
from seq_nodes.evaluation.novelty.event_tables import Row, is_urgent, most_novel, novelty
from seq_nodes.evaluation.reader import Reader
from seq_nodes.evaluation.site.outages import MICROPHONE, Spans
from seq_nodes.evaluation.site.plan import Plan
from seq_nodes.evaluation.site.summary import MAX_LISTED, Incident, Summary
from seq_nodes.streams import NS

_TITLES = {"": "An unusual sound", "alarm": "Alarm or siren", "glass": "Breaking glass"}
"""Any other name is its own title."""


def add_sounds(summary: Summary, reader: Reader, output: DetectorOutput, spans: Spans) -> None:
    def stamp(time_s: float) -> int:
        return (output.start_ns or 0) + round(time_s * NS)

    summary.watched.add("sounds")
    summary.accept_hints.add(accept_hint(reader, output))
    spans.by_sensor[MICROPHONE] = [stamp(0), stamp(output.end_s)]
    summary.hour(stamp(0))
    for before_s, after_s in output.jumps_s:
        cause = "no sound came, or it was muted"
        summary.add_gap(MICROPHONE, stamp(before_s), stamp(after_s), cause)
    by_kind: dict[str, dict[int, Row]] = {"urgent": {}, "sound": {}}
    for index, event in enumerate(output.events):
        by_kind[_kind(event)][index] = event
        summary.hour(stamp(event["onset_s"]))[_kind(event), ""] += 1
    listed: dict[int, Row] = {}
    for kind, events in by_kind.items():
        listed |= most_novel(events, MAX_LISTED[kind])
    clips = event_clips(reader, output, listed, summary.notes)
    for index, event in listed.items():
        outcome = f"It lasted {event['offset_s'] - event['onset_s']:.1f} s"
        if event["over_background_db"]:
            outcome += f", and was {event['over_background_db']:.0f} dB over the background"
        incident = Incident(
            _kind(event),
            _TITLES.get(event["name"], event["name"].capitalize()),
            summary.time(stamp(event["onset_s"])),
            None if None in (event["x"], event["y"]) else complex(event["x"], event["y"]),
            event["frame_id"],
            f"{outcome}.",
            severity=novelty(event),
            clip=clips.get(index, b""),
            command=accept_command(reader, output, [event]),
        )
        summary.add(incident)
        if incident.place is not None:
            summary.plans.setdefault(incident.frame_id, Plan())


def _kind(event: Row) -> str:
    return "urgent" if is_urgent(event["name"]) else "sound"
