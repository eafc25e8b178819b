"""Boxes in, events out: the one path for the tracker node and the verbs."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from seq_nodes.activity.alarm import LOST_S
from seq_nodes.activity.counting import ZoneEvents
from seq_nodes.activity.people import Person, confirm, undo_link
from seq_nodes.activity.posture import FALL_WINDOW_S, Body, body_parts
from seq_nodes.activity.zones import MAX_MARGIN_M, Zones
from seq_nodes.errors import InputError
from seq_nodes.settings import Settings, setting
from seq_nodes.streams import NS, Array

MAX_LOST_ALARMS = 100
_MAX_STEP_S = 1.0
"""A longer time step counts as this, so that one wrong stamp does not make everyone leave."""


@dataclass(frozen=True)
class ActivitySettings(Settings):
    zones: str = setting("", "YAML file of areas and lines, in the frame of the boxes")
    down_s: float = setting(10.0, "How long someone lies before `down`", 0.5, 86_400, live=True)
    absent_s: float = setting(
        4.0, "How long a hidden person still counts as being in an area", 0, 600, live=True
    )
    edge_margin_m: float = setting(
        0.2, "How far past a line, or out of an area, someone must go", 0, MAX_MARGIN_M, live=True
    )


class Event(NamedTuple):
    stamp_ns: int
    id: int
    event: str
    zone: str
    """The area or line. For an alarm, an area that the person is in, or empty."""
    x: float
    y: float
    z: float
    joints: Array | None
    """[13, 3] The person's last measured skeleton."""


class Activity(NamedTuple):
    """The result of one update."""

    tracks: Array
    """The boxes outside ignored areas, with the further fields `heading` and `posture`."""
    kept: Array
    """[box] Which of the given boxes those are."""
    events: list[Event]

    def rows_of(self, table: Array) -> Array:
        """Return the rows of a table with an `id`, such as the paths, that belong to `tracks`."""
        return table if self.kept.all() else table[np.isin(table["id"], self.tracks["id"])]


class ActivityMonitor:
    """Turns a tracker's output into events. `settings` may be replaced between updates.

    Raises InputError if the file `settings.zones` is needed and cannot be used.
    """

    def __init__(
        self, settings: ActivitySettings | None = None, zones: Zones | None = None
    ) -> None:
        self.settings = settings or ActivitySettings()
        self.zones = zones or Zones.load(self.settings.zones)
        self._people: dict[int, Person] = {}
        """By their latest track id."""
        self._counts: Counter[tuple[str, str]] = Counter()
        """By the names of event and zone."""
        self._last_alarms: dict[Person, Event] = {}
        self._events: list[Event] = []
        self._stamp_ns: int | None = None
        self._now_s = 0.0

    def update(self, stamp_ns: int, boxes: Array, joints: Array | None = None) -> Activity:
        """Take the boxes of one frame and, if any, their measured `joints` [box, 13, 3]."""
        if joints is None:
            joints = np.full((len(boxes), 13, 3), np.nan, np.float32)
        if joints.shape != (len(boxes), 13, 3):
            raise InputError(f"joints must be [{len(boxes)}, 13, 3], not {list(joints.shape)}")
        step_s = self._advance(int(stamp_ns))
        kept = np.ones(len(boxes), bool)
        present: dict[int, None] = {}  # a set that keeps its order
        columns = [boxes[name].tolist() for name in ("id", "x", "y", "z", "vx", "vy")]
        for track in set(columns[0]) - self._people.keys():
            undo_link(self._people, track)
        for row, (parts, track, x, y, z, vx, vy) in enumerate(
            zip(body_parts(joints), *columns, strict=True)
        ):
            place = complex(x, y)
            if any(area.depth_m(place) > 0 for area in self.zones.ignored):
                kept[row] = False
                continue
            if track not in self._people:
                self._people[track] = Person(track, place, self._now_s)
            person = self._people[track]
            person.place, person.z, person.seen_s = place, z, self._now_s
            person.velocity = complex(vx, vy)
            person.body.update(self._now_s, step_s, parts, person.velocity)
            if not math.isnan(parts[0][0]):
                person.joints = joints[row]
            present[track] = None

        for track in present:
            if not self._people[track].confirmed:
                confirm(self._people, track, present)
        for track, person in list(self._people.items()):
            seen = track in present
            if person.confirmed:
                self._watch(person, step_s, seen)
            if not seen and self._now_s - person.seen_s >= self.settings.absent_s:
                self._depart(track)
        bodies = [self._people[track].body for track in present]
        return Activity(_with_posture(boxes[kept], bodies), kept, self._take_events())

    def occupancy(self) -> dict[str, dict[str, int]]:
        """Return `people` for each area, and `cross_left` and `cross_right` for each line."""
        inside = Counter(name for person in self._people.values() for name in person.visits.areas)
        counts = {name: {"people": inside[name]} for name in self.zones.areas}
        for name in self.zones.lines:
            counts[name] = {way: self._counts[way, name] for way in ("cross_left", "cross_right")}
        return counts

    def alarms(self) -> list[Event]:
        """Return the latest event of each alarm that has not ended."""
        return list(self._last_alarms.values())

    def set_zones(self, zones: Zones) -> list[Event]:
        """Replace the zones. Counts go by name, and people leave an area that is gone."""
        self.zones = zones
        for person in self._people.values():
            self._emit_in_zones(person, person.visits.keep_only(zones))
        return self._take_events()

    def interrupt(self) -> list[Event]:
        """Call when the frames have stopped: everyone who is down is then `lost`."""
        for person in self._people.values():
            self._emit_alarms(person, person.alarm.lose())
        return self._take_events()

    def finish(self) -> list[Event]:
        """Call at the end of a recording: whoever was hidden in the last frame has gone."""
        for track, person in list(self._people.items()):
            if person.seen_s < self._now_s:
                self._depart(track)
        return self._take_events()

    def clear_lost(self) -> list[Event]:
        """End the alarms of people who are out of sight, after someone has gone to look."""
        for person in self._people.values():
            self._emit_alarms(person, person.alarm.clear())
        return self._take_events()

    def _advance(self, stamp_ns: int) -> float:
        """Move the clock on, and return the time step. After a break, whoever was down is lost."""
        step_s = 0.0 if self._stamp_ns is None else (stamp_ns - self._stamp_ns) / NS
        for person in self._people.values() if not 0 <= step_s <= LOST_S else ():
            self._emit_alarms(person, person.alarm.lose())
            if not 0 <= step_s <= FALL_WINDOW_S:
                person.body.forget_heights()
        self._stamp_ns = stamp_ns
        step_s = min(max(step_s, 0.0), _MAX_STEP_S)
        self._now_s += step_s
        return step_s

    def _watch(self, person: Person, step_s: float, seen: bool) -> None:
        """Update a person's zones and their alarm."""
        alarm, margin_m = person.alarm, self.settings.edge_margin_m
        if seen:
            self._emit_in_zones(person, person.visits.move_to(person.place, self.zones, margin_m))
            self._emit_alarms(person, alarm.find())
        elif self._now_s - person.seen_s >= LOST_S:
            self._emit_alarms(person, alarm.lose())
            return
        areas = [self.zones.areas[name] for name in person.visits.areas]
        bed_m = max((a.depth_m(person.place) for a in areas if a.lying_is_normal), default=-1)
        safe = seen and (person.body.risen or bed_m > margin_m)
        names = alarm.update(
            self._now_s, step_s, self.settings.down_s, on_bed=bed_m >= 0, safe=safe
        )
        self._emit_alarms(person, names)

    def _depart(self, track: int) -> None:
        """Forget someone who has gone, unless they are down."""
        person = self._people[track]
        self._emit_alarms(person, person.alarm.lose())
        if not person.alarm.is_open:
            self._emit_in_zones(person, person.visits.end(self.zones))
            del self._people[track]
            return
        lost = [other for other in self._last_alarms if "lost" in other.alarm.causes]
        if len(lost) > MAX_LOST_ALARMS:
            self._emit_alarms(lost[0], lost[0].alarm.clear())

    def _emit_in_zones(self, person: Person, events: ZoneEvents) -> None:
        for name, zone in events:
            self._counts[name, zone] += 1
            self._emit(person, name, zone)

    def _emit_alarms(self, person: Person, names: list[str]) -> None:
        areas = person.visits.areas
        for name in names:
            self._last_alarms[person] = self._emit(person, name, areas[-1] if areas else "")
            if not person.alarm.is_open:
                del self._last_alarms[person]

    def _emit(self, person: Person, name: str, zone: str) -> Event:
        x, y = person.place.real, person.place.imag
        event = Event(self._stamp_ns or 0, person.id, name, zone, x, y, person.z, person.joints)
        self._events.append(event)
        return event

    def _take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events


def _with_posture(boxes: Array, bodies: list[Body]) -> Array:
    values = [(*box, b.heading, b.posture) for box, b in zip(boxes.tolist(), bodies, strict=True)]
    return np.array(values, _extended(boxes.dtype))


@lru_cache(maxsize=4)
def _extended(dtype: np.dtype) -> np.dtype:
    return np.dtype([*dtype.descr, ("heading", np.float32), ("posture", np.uint32)])
