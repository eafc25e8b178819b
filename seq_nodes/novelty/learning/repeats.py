"""Telling a reported sound that keeps coming, such as a beeping alarm, from an occasional one."""

from collections import defaultdict
from dataclasses import dataclass, field

from seq_nodes.novelty.events import URGENT_NAMES, Event
from seq_nodes.novelty.listening.novel_sound import LASTING_S
from seq_nodes.streams import NS

REPEATS = 4
PAUSE_S, TONE_PAUSE_S = 10.0, 60.0
"""The longest pause within a series. Alarms that sound seldom are tones, and doors are not."""
TONE_DB = 15.0
"""The `tonality_db` from which a sound is a tone."""


@dataclass
class _Series:
    """Events of one kind with short pauses between them."""

    start_s: float
    end_s: float = 0.0
    over_s: float = 0.0
    """When the pause after its last event becomes too long."""
    sounding_s: float = 0.0
    event_ids: list[int] = field(default_factory=list)


class Repeats:
    """Follows one context's events. Times count only the sound heard in that context."""

    def __init__(self) -> None:
        self._series: dict[int, _Series] = {}
        self._event_ids: dict[int, set[int]] = defaultdict(set)
        self._withheld: set[int] = set()
        """The kinds that have kept coming, or have had an urgent name."""

    def add(self, event: Event, now_s: float) -> set[int]:
        """Take an event's end. If its kind is not to be learnt, return that kind's new ids."""
        length_s = (event.offset_ns - event.onset_ns) / NS
        series = self._series.get(event.kind)
        if not series or now_s - length_s > series.over_s:
            series = self._series[event.kind] = _Series(now_s - length_s)
        series.end_s = now_s
        series.over_s = now_s + (TONE_PAUSE_S if event.tonality_db > TONE_DB else PAUSE_S)
        series.sounding_s += length_s
        series.event_ids.append(event.event_id)
        self._event_ids[event.kind].add(event.event_id)
        often = len(series.event_ids) >= REPEATS and now_s - series.start_s >= LASTING_S
        if often or series.sounding_s >= LASTING_S or event.name in URGENT_NAMES:
            self._withheld.add(event.kind)
        return self._event_ids.pop(event.kind) if event.kind in self._withheld else set()

    def undecided(self, now_s: float) -> set[int]:
        """Return the ids of the events whose series may yet go on."""
        return {n for each in self._series.values() if now_s <= each.over_s for n in each.event_ids}

    def going_on(self, now_s: float) -> bool:
        """Tell whether one more event could make a series that keeps coming, or add to one."""
        live = (each for each in self._series.values() if now_s <= each.over_s)
        return any(len(each.event_ids) + 1 >= REPEATS for each in live)

    def latest(self, now_s: float) -> int:
        """Return the last event of a kind that is still coming, or 0."""
        coming = (self._series[kind] for kind in self._withheld)
        return next((each.event_ids[-1] for each in coming if now_s < each.end_s + PAUSE_S), 0)
