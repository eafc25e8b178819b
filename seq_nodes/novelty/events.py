"""What the detector gives: scores, events, and sounds that the user has accepted."""

from dataclasses import dataclass, field
from datetime import datetime, timezone

import numpy as np

from seq_nodes.streams import NS, Array

SCORE_DTYPE = np.dtype(
    [
        ("time", "<f8"),
        ("log_prob", "<f4"),
        ("threshold", "<f4"),
        ("novel", "u1"),
        ("novelty", "<f4"),
        ("drift", "<f4"),
    ]
)
URGENT_NAMES = ("alarm", "glass", "scream")
"""Such a sound is never learnt unattended, nor hidden by an accepted sound of another name."""
SOUND_NAMES = (*URGENT_NAMES, "bang", "speech", "dog", "footsteps", "water", "engine")
MAX_ACCEPTED = 100
MAX_RECENT = 1000
"""Ended events that can still be accepted."""
WALL_CLOCK_NS = 10**9 * NS
"""Later stamps are dates; earlier ones count from the start of a file or a simulation."""


@dataclass(frozen=True)
class Event:
    """A novel sound. It is announced at its onset and again, under the same id, at its end."""

    event_id: int
    phase: str
    """`onset` or `end`."""
    onset_ns: int
    offset_ns: int
    """At the onset: how far the sound has been heard."""
    min_log_prob: float
    mean_log_prob: float
    threshold: float
    """These three are NaN until the context has a VRNN."""
    end_reason: str
    """Empty at the onset; then `quiet`, or what cut the event short."""
    level_db: float = float("nan")
    """The mean power of all that was heard during the event, against full scale."""
    over_background_db: float = float("nan")
    peak_hz: float = float("nan")
    """Where the sound differs most from the background."""
    kind: int = 0
    """The same for repeats of one sound, from 1; a first guess at the onset."""
    context: str = ""
    tonality_db: float = float("nan")
    """How far the sound at `peak_hz` stands over its neighbouring frequencies."""
    name: str = ""
    """One of SOUND_NAMES; a first guess at the onset. Empty when unsure, or with no names model."""


@dataclass(frozen=True)
class Detection:
    """What some samples gave."""

    scores: Array
    """[frame] of SCORE_DTYPE. `log_prob` is a lower bound; `novel` says that an event was open."""
    events: list[Event]
    alternative_events: list[list[Event]] = field(default_factory=list)
    """The events under each of the detector's alternative settings."""


@dataclass(frozen=True, eq=False)
class AcceptedSound:
    """A kind of sound that is normal in every context. No audio can be rebuilt from it."""

    number: int
    context: str
    onset_ns: int
    duration_s: float
    level_db: float
    peak_hz: float
    loudest_db: float
    """The level of its loudest second."""
    signatures: Array = field(repr=False)
    """[excerpt, SIGNATURE_SIZE]"""
    floor: Array | None = field(repr=False)
    """[band] the steady powers while it sounded, if it lasted."""
    name: str | None = None
    """As in an Event, or None if it was accepted with no names model."""

    @property
    def lasting(self) -> bool:
        return self.floor is not None

    @property
    def identity(self) -> tuple[int, bytes]:
        """The same for every copy of it, whatever its number."""
        return self.onset_ns, self.signatures.tobytes()

    def summary(self) -> str:
        when = f"{self.onset_ns / NS:.1f} s"
        if self.onset_ns > WALL_CLOCK_NS:
            date = datetime.fromtimestamp(self.onset_ns // NS, timezone.utc)
            when = f"{date:%Y-%m-%d %H:%M:%S} UTC"
        where = f" in {self.context!r}" if self.context else ""
        name = f"{self.name}, " if self.name else ""
        return (
            f"{self.number}: {name}{self.duration_s:.1f} s around {self.peak_hz:.0f} Hz at "
            f"{self.level_db:.0f} dB, heard at {when}{where}"
        )
