"""Adding a recording's people to the operator's page: from a new run, or as the node sent them."""

from contextlib import suppress

import numpy as np

from seq_nodes.activity import ALARMS, ActivityMonitor, Event
from seq_nodes.evaluation.reader import Reader
from seq_nodes.evaluation.report.page import duration
from seq_nodes.evaluation.site.outages import Spans
from seq_nodes.evaluation.site.plan import side_view
from seq_nodes.evaluation.site.sampling import SampledBag
from seq_nodes.evaluation.site.summary import GAP_S, Incident, Summary
from seq_nodes.recordings.bags.recorded import own_topic, read_statuses, read_tables
from seq_nodes.streams import NS, Array, Skeletons

_ALARM_EVENTS = (*ALARMS, "found", "up", "cleared")
_TITLES = {"fall": "Someone fell", "enter": "Someone entered “{zone}”"}
_OUTCOMES = {
    "up": "They got up after {duration}.",
    "leave": "They left after {duration}.",
    "lost": "They went out of sight while down, at {time}, and were not seen to get up.",
    "alarm": "They were still down when the recording ended, {duration} later.",
    "entry": "They were still there when the recording ended, {duration} later.",
    "restart": "The tracker was restarted, so it is not known how this ended.",
}
"""The sentence for each way in which an incident ends."""


def track_people(summary: Summary, reader: Reader, spans: Spans) -> None:
    """Run the tracker and the activity monitor."""
    log = _PeopleLog(summary, reader)
    monitor = ActivityMonitor(reader.request.activity, summary.zones)
    for frame, boxes, tracker in reader.tracks():
        if isinstance(frame, Skeletons):
            summary.watched.add("falls")
        spans.add(frame.sensor.partition(" ")[0], frame.stamp_ns)
        activity = monitor.update(tracker.stamp_ns, boxes, tracker.bodies().measured)
        log.add_frame(activity.tracks, tracker.stamp_ns, frame.frame_id)
        log.add_events(activity.events)
    log.add_events(monitor.finish())
    log.finish()


def read_people(summary: Summary, reader: Reader, spans: Spans) -> None:
    """Read the tracks and the events that the node published."""
    log, note, topic = _PeopleLog(summary, reader), reader.feedback.warn, reader.topic("tracks")
    for table in read_tables(SampledBag(reader), topic, ("id", "x", "y"), note):
        if "posture" in (table.rows.dtype.names or ()) and table.rows["posture"].any():
            summary.watched.add("falls")
        spans.add("tracker", table.stamp_ns)
        log.add_frame(*table)
    node = topic.removesuffix("tracks")
    topic = own_topic(reader.bag, "events", node)
    if not (topic or f"{node}occupancy" in reader.bag.topics):
        note(
            f"{reader.path} holds nothing on {node}events, so falls and zone events may be missing"
        )
    types = {"stamp_ns": int, "id": int, "event": str, "zone": str, "x": float, "y": float}
    for values in read_statuses(reader.bag, topic, note, **types) if topic else ():
        joints = None
        with suppress(ValueError):
            joints = np.array(values.get("joints", "").split(), float).reshape(13, 3)
        log.add_events([Event(**{name: values[name] for name in types}, z=0, joints=joints)])
    log.finish()


class _PeopleLog:
    """Counts one recording's frames and events, and joins the events into incidents."""

    def __init__(self, summary: Summary, reader: Reader) -> None:
        self._summary = summary
        self._down_ns = round(reader.request.activity.down_s * NS)
        self._now_ns: int | None = None
        self._frame_id = ""
        self._open: dict[tuple[int, str | None], list[Event]] = {}
        """The events of each open incident, by the person and the zone. An alarm has no zone."""

    def add_frame(self, tracks: Array, stamp_ns: int, frame_id: str) -> None:
        step_s = 0.0 if self._now_ns is None else (stamp_ns - self._now_ns) / NS
        self._now_ns, self._frame_id = stamp_ns, frame_id
        self._summary.watched.add("people")
        hour = self._summary.hour(stamp_ns)
        hour["most_people", ""] = max(hour["most_people", ""], len(tracks))
        if 0 < step_s <= GAP_S:
            hour["watched_s", ""] += step_s
            self._summary.plans[frame_id].add_people(tracks, step_s)

    def add_events(self, events: list[Event]) -> None:
        for event in events:
            name = event.event
            self._summary.hour(event.stamp_ns)[name, event.zone] += 1
            key = event.id, None if name in _ALARM_EVENTS else event.zone
            earlier = {each.event for each in self._open.get(key, ())}
            if name in ("fall", "enter") and earlier - {"lost", "found"}:
                # The node gives the same ids again after a restart.
                self._close(self._open.pop(key), "restart")
            is_bed = getattr(self._summary.zones.areas.get(event.zone), "lying_is_normal", False)
            if key in self._open or name in ALARMS or (name == "enter" and not is_bed):
                self._open.setdefault(key, []).append(event)
            if key in self._open and name in ("up", "leave", "cleared"):
                self._close(self._open.pop(key))

    def finish(self) -> None:
        for events in self._open.values():
            self._close(events)

    def _close(self, events: list[Event], cause: str = "") -> None:
        """Make an incident of its events. Without a `cause`, its last event says how it ended."""
        summary, first = self._summary, events[0]
        last = events[-2] if events[-1].event == "cleared" and events[1:] else events[-1]
        kind = "entry" if first.event == "enter" else "alarm"
        ending = last.event if last.event in _OUTCOMES else cause or kind
        start_ns = first.stamp_ns - (self._down_ns if first.event == "down" else 0)
        end_ns = (self._now_ns or 0) if ending in (kind, "lost") else last.stamp_ns
        seconds = max(end_ns - start_ns, 0) / NS
        words = {"duration": duration(seconds), "time": summary.time(last.stamp_ns)}
        incident = Incident(
            kind,
            _TITLES.get(first.event, "Someone lay down").format(zone=first.zone),
            summary.time(start_ns),
            complex(first.x, first.y),
            self._frame_id,
            _OUTCOMES[ending].format(**words),
            unanswered=kind == "alarm" and ending != "up",
            severity=seconds,
            zone=first.zone if kind == "alarm" else "",
            skeleton="" if first.joints is None else side_view(first.joints),
        )
        if kind == "alarm":
            summary.watched.add("falls")
        summary.hour(first.stamp_ns)[kind, ""] += 1
        summary.add(incident)
