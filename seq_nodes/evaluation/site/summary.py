"""All that the operator's page shows: incidents, plans, counts by the hour, and outages."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from seq_nodes.activity import Zones
from seq_nodes.evaluation.novelty.event_tables import wall_clock
from seq_nodes.evaluation.report.page import duration
from seq_nodes.evaluation.site.plan import Plan
from seq_nodes.streams import NS

MAX_LISTED = {"alarm": 200, "urgent": 20, "entry": 20, "sound": 20}
"""The kinds of incident, worst first, and how many of each the page shows.

An `alarm` is someone who fell or lay down. An `urgent` sound is one with an urgent name.
"""
GAP_S = 2.0
"""A longer time without data is an outage."""


@dataclass(eq=False)
class Incident:
    kind: str
    title: str
    time: str
    place: complex | None
    frame_id: str
    outcome: str
    """A sentence that says how it went on."""
    unanswered: bool = False
    """Whether someone was down, and was not seen to get up."""
    severity: float = 0.0
    zone: str = ""
    skeleton: str = ""
    """An SVG path."""
    clip: bytes = b""
    command: str = ""


class Outage(NamedTuple):
    start_ns: int
    time: str
    seconds: float
    sensor: str
    cause: str


class Summary:
    """Collects the recordings of a site, one after the other."""

    def __init__(self, zones: Zones) -> None:
        self.zones = zones
        self.recordings: list[str] = []
        self.watched: set[str] = set()
        """Which of `people`, `falls` and `sounds` the recordings could show."""
        self.incidents: dict[str, list[Incident]] = {kind: [] for kind in MAX_LISTED}
        self.plans: dict[str, Plan] = defaultdict(Plan)
        """A plan for each coordinate frame."""
        self.hours: dict[str, dict[tuple[str, str], float]] = {}
        """For each hour, the counts by their name and zone."""
        self.outages: list[Outage] = []
        self.accept_hints: set[str] = set()
        self.notes: list[str] = []
        self.begin("")

    def begin(self, name: str) -> None:
        """Begin the next recording. Times without a date count from its first stamp."""
        self._name = name
        self._start_ns: int | None = None

    def time(self, stamp_ns: int) -> str:
        """Return a stamp of the present recording as text."""
        if date := wall_clock(stamp_ns):
            return date[:19]
        minutes, seconds = divmod(self._elapsed_s(stamp_ns), 60)
        return f"{minutes}:{seconds:02} into {self._name or 'the recording'}"

    def hour(self, stamp_ns: int) -> dict[tuple[str, str], float]:
        """Return the counts of the hour in which a stamp of the present recording lies."""
        if date := wall_clock(stamp_ns):
            label = f"{date[:13]}:00"
        else:
            label = f"{self._name} hour {self._elapsed_s(stamp_ns) // 3600 + 1:02}"
        return self.hours.setdefault(label, defaultdict(float))

    def _elapsed_s(self, stamp_ns: int) -> int:
        if self._start_ns is None:
            self._start_ns = stamp_ns
        return max(stamp_ns - self._start_ns, 0) // NS

    def add(self, incident: Incident) -> None:
        """Keep an incident if it is among the worst of its kind."""
        listed = self.incidents[incident.kind]
        listed.append(incident)
        listed.sort(key=lambda each: (each.unanswered, each.severity), reverse=True)
        del listed[MAX_LISTED[incident.kind] :]

    def add_gap(self, sensor: str, first_ns: int, last_ns: int, cause: str = "") -> None:
        """Keep the time between two stamps as an outage, if it is long enough."""
        if (seconds := (last_ns - first_ns) / NS) > GAP_S:
            about = sensor or "sensor", cause or "no usable data"
            self.outages.append(Outage(first_ns, self.time(first_ns), seconds, *about))

    def total(self, name: str, zone: str = "") -> int:
        """Return the number of incidents of a kind, or of events of a name in a zone."""
        return round(sum(hour.get((name, zone), 0) for hour in self.hours.values()))

    def zone_names(self, *events: str) -> list[str]:
        """Return the zones that can have these events: those of the file, then recorded ones."""
        given = self.zones.areas if "enter" in events else self.zones.lines
        seen = (zone for hour in self.hours.values() for name, zone in hour if name in events)
        return list(dict.fromkeys([*given, *seen])) if "people" in self.watched else []

    def listed(self) -> list[Incident]:
        return [incident for listed in self.incidents.values() for incident in listed]

    def drawing(self, frame_id: str) -> dict[str, Any]:
        """Return a plan, with the numbers of the alarms and the sounds that lie in it."""
        marks = {
            number: each.place
            for number, each in enumerate(self.listed(), 1)
            if each.kind != "entry" and each.place is not None and each.frame_id == frame_id
        }
        return self.plans[frame_id].drawing(self.zones, marks)

    def hour_cells(self) -> list[list[str]]:
        """Return the table of counts by the hour, with its headings."""
        columns: dict[tuple[str, str], str] = {}
        if "people" in self.watched:
            columns |= {("watched_s", ""): "Time seen", ("most_people", ""): "Most people"}
        if "falls" in self.watched:
            columns["alarm", ""] = "Fell or lay"
        columns |= {("enter", zone): f"{zone} entries" for zone in self.zone_names("enter")}
        for zone in self.zone_names("cross_left", "cross_right"):
            columns |= {("cross_left", zone): f"{zone} to L", ("cross_right", zone): f"{zone} to R"}
        if "sounds" in self.watched:
            columns |= {("urgent", ""): "Urgent sounds"} if self.total("urgent") else {}
            columns["sound", ""] = "Other sounds" if self.total("urgent") else "Sounds"
        rows = [
            [
                label,
                *(
                    duration(h[key]) if key[0] == "watched_s" else f"{h[key]:.0f}"
                    for key in columns
                ),
            ]
            for label, h in sorted(self.hours.items())
        ]
        return [["Hour", *columns.values()], *rows]

    def lines(self) -> list[str]:
        """Return the alarms, the urgent sounds and the totals, for a terminal."""
        lines = [f"{each.title}: {each.time}" for each in self.incidents["alarm"]]
        lines += [f"{each.title}: {each.time}" for each in self.incidents["urgent"]]
        for name in self.zone_names("cross_left", "cross_right"):
            left, right = self.total("cross_left", name), self.total("cross_right", name)
            lines.append(f"{name}: {left} crossed to the left, {right} to the right")
        alarms, urgent, entries, others = map(self.total, MAX_LISTED)
        return [
            *lines,
            f"People down: {alarms}; zone entries: {entries}; sounds: {urgent + others}",
        ]
