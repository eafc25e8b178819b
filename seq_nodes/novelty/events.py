"""From per-frame scores to events, causally."""

from dataclasses import dataclass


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
    end_reason: str
    """Empty at the onset; then `quiet`, `muted`, `gap`, `silence` or the reason given to flush."""
