"""The owner of all events' state. Rules report spans to it, and it announces those not hidden."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from seq_nodes.errors import InputError
from seq_nodes.novelty.events import MAX_RECENT, AcceptedSound, Event
from seq_nodes.novelty.listening.acceptance import is_normal
from seq_nodes.novelty.listening.history import History
from seq_nodes.novelty.listening.kinds import Kinds
from seq_nodes.novelty.listening.novel_sound import NovelSound
from seq_nodes.novelty.scoring.hysteresis import Span
from seq_nodes.novelty.scoring.names import Tagger
from seq_nodes.novelty.settings import DetectorSettings
from seq_nodes.streams import Array

REDATING_S = 2.0
"""A hidden sound that turns into another after this time is dated from the turn."""
CANNOT_ACCEPT = "the paper preset cannot accept sounds; train with the default preset"


class Archive(Protocol):
    """Gives the ids, and remembers the sounds, of events that outlive the detector."""

    def new_id(self) -> int: ...

    def keep(self, event_id: int, sound: AcceptedSound) -> None: ...

    def sound_of(self, event_id: int) -> AcceptedSound: ...


class Candidate(NamedTuple):
    """What a rule knows of an open span."""

    layer: int
    """Spans that overlap are in different layers."""
    span: Span
    history: History
    background: Array
    """[band] the powers without the sound."""
    threshold: float
    """The log-probability that the event gives as its threshold."""
    excerpt_stop: int
    """The frame at which to end the next excerpt, or 0 while another sound lies on top."""
    floor_accepted: bool = False
    """Whether the steady sound is that of an accepted sound."""


@dataclass
class _Entry:
    sound: NovelSound
    threshold: float
    event_id: int = 0
    """0 while the sound is hidden."""


class EventLog:
    """The events of one stream, in all its contexts, under one choice of settings."""

    def __init__(self, settings: DetectorSettings, tagger: Tagger | None) -> None:
        self.settings = settings
        self.tagger = tagger
        self.accepted: tuple[AcceptedSound, ...] = ()
        self.archive: Archive | None = None
        """Without one, ids count from 1."""
        self.count = 0
        self._entries: dict[int, _Entry] = {}
        """By layer."""
        self._recent: dict[int, AcceptedSound | None] = {}
        self._kinds = Kinds()
        self._news: list[Event] = []

    @property
    def active(self) -> bool:
        """Whether any event is open."""
        return any(entry.event_id for entry in self._entries.values())

    @property
    def lasting_since(self) -> int | None:
        """The first frame of an open event that has become lasting."""
        lasting = (e.sound for e in self._entries.values() if e.event_id and e.sound.lasting)
        return min((sound.onset for sound in lasting), default=None)

    def follow(self, candidate: Candidate, end_reason: str = "") -> None:
        """Take a span when it opens, after each stretch, and with a reason when it ends."""
        if candidate.layer not in self._entries:
            sound = self._new_sound(candidate, candidate.span.onset)
            self._entries[candidate.layer] = _Entry(sound, candidate.threshold)
        entry = self._entries[candidate.layer]
        if not entry.event_id:
            self._follow_hidden(entry, candidate, ended=bool(end_reason))
        else:
            entry.sound.extend(candidate.span.offset, candidate.excerpt_stop)
            if entry.sound.lasting and not end_reason and self._hides(entry, candidate, False):
                self._end(entry, "accepted")
        if end_reason and self._entries.pop(candidate.layer).event_id:
            self._end(entry, end_reason)

    def dismiss(self, event_id: int) -> None:
        """End an event, if it is open, because the user has accepted it."""
        if entry := self._open_entry(event_id):
            self._end(entry, "accepted")

    def news(self) -> list[Event]:
        """Return what has been announced since the last call."""
        news, self._news = self._news, []
        return news

    def sound_of(self, event_id: int) -> AcceptedSound:
        """Return what accepting an event would store. Raise InputError if it cannot be accepted."""
        if entry := self._open_entry(event_id):
            sound = entry.sound.as_accepted()
        elif event_id in self._recent:
            sound = self._recent[event_id]
        elif self.archive:
            sound = self.archive.sound_of(event_id)
        elif 0 < event_id <= self.count:
            raise InputError(f"event {event_id} is too old; the last {MAX_RECENT} can be accepted")
        else:
            so_far = f"the last was {self.count}" if self.count else "there has been none"
            raise InputError(f"there is no event {event_id}; since this start {so_far}")
        if not sound:
            raise InputError(CANNOT_ACCEPT)
        return sound

    def _open_entry(self, event_id: int) -> _Entry | None:
        return next(
            (e for e in self._entries.values() if event_id and e.event_id == event_id), None
        )

    def _new_sound(self, candidate: Candidate, onset: int) -> NovelSound:
        return NovelSound(candidate.history, onset, candidate.background, self.tagger)

    def _follow_hidden(self, entry: _Entry, candidate: Candidate, ended: bool) -> None:
        """Announce a new sound, or a hidden one that has grown, unless the filter hides it."""
        offset = candidate.span.offset
        long_hidden = entry.sound.length_s > REDATING_S
        if long_hidden and offset <= entry.sound.offset:
            return
        entry.sound.extend(offset, candidate.excerpt_stop)
        if self._hides(entry, candidate, ended):
            return
        if long_hidden:
            entry.sound = self._new_sound(candidate, offset - candidate.history.features.stretch)
            entry.sound.extend(offset, offset)
        self._announce(entry)

    def _hides(self, entry: _Entry, candidate: Candidate, ended: bool) -> bool:
        """Apply the filter. Only a lasting accepted sound can end an event that is open."""
        accepted = [each for each in self.accepted if each.lasting or not entry.event_id]
        names = self.settings.normal_names
        return is_normal(entry.sound, accepted, names, ended, candidate.floor_accepted)

    def _announce(self, entry: _Entry) -> None:
        self.count += 1
        entry.event_id = self.archive.new_id() if self.archive else self.count
        kind = self._kinds.guess(entry.sound.signature())
        self._news.append(entry.sound.event(entry.event_id, kind, entry.threshold))

    def _end(self, entry: _Entry, reason: str) -> None:
        kind = self._kinds.add(entry.sound.signature())
        self._news.append(entry.sound.event(entry.event_id, kind, entry.threshold, reason))
        sound = self._recent[entry.event_id] = entry.sound.as_accepted()
        if self.archive and sound:
            self.archive.keep(entry.event_id, sound)
        if len(self._recent) > MAX_RECENT:
            del self._recent[next(iter(self._recent))]
        entry.event_id = 0
