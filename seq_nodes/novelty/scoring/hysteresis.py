"""The rule that turns log-odds into spans of time. Frames are counted from the start of the run."""

import math
from typing import NamedTuple

from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.scoring.general import LAGS
from seq_nodes.novelty.scoring.profile import STEP

SETTLED = LAGS // 2
"""An end is placed only in this many of the oldest lags, which the network is surest of."""
MAX_PAUSE = 40
"""A span ends when it has not grown for this many frames."""
LIKELY, MAX_SUSTAINED = 1.0, 6.0
"""A long sound opens more easily. Its log-odds over LIKELY are integrated over time in seconds, up
to MAX_SUSTAINED. The logarithm of 1 plus that integral is added to its highest log-odds."""
STEP_S = STEP * SPECTRUM.frame_s
MAX_BACKDATING = 60 * SPECTRUM.stretch


class Span(NamedTuple):
    """The first frame of a sound, and the frame after its last."""

    onset: int
    offset: int


class Hysteresis:
    """Opens a span when the log-odds of any frame pass a high threshold.

    The span then takes in the frames around it whose log-odds are over 0.
    """

    def __init__(self, earliest: int = 0) -> None:
        """No span begins before frame `earliest`."""
        self.span: Span | None = None
        self._earliest = earliest
        self._held = False
        self._novel_since = earliest
        self._sustained = 0.0
        self._latest: tuple[int, list[float]] = earliest, []

    def step(self, stop: int, log_odds: list[float], threshold: float) -> bool:
        """Take the log-odds of the LAGS frames before `stop`. Return whether the span has ended.

        The first stretch of a run opens no span, but a span can be dated back into it.
        """
        first = stop - LAGS
        self._latest = first, log_odds
        if log_odds[0] <= 0:
            self._novel_since = first + STEP
        if self.span:
            self.span = _extended(self.span, first, log_odds[:SETTLED])
            quiet = max(log_odds) <= 0 or stop - self.span.offset > MAX_PAUSE
            return quiet and not self._held
        usable = max(self._earliest, SPECTRUM.stretch, first) - first
        highest = max(log_odds[usable:], default=0)
        self._sustained += max(log_odds[SETTLED] - LIKELY, 0) * STEP_S
        self._sustained = min(self._sustained, MAX_SUSTAINED) if highest > 0 else 0.0
        if highest > 0 and highest + math.log1p(self._sustained) > threshold:
            self.span = self._span_around(first, log_odds, log_odds.index(highest, usable))
        return False

    def hold(self, change: Span | None) -> None:
        """Keep a span open for as long as the steady sound is changed, whatever the log-odds."""
        if change and self.span:
            self.span = Span(self.span.onset, max(self.span.offset, change.offset))
        elif change and change.offset > self._earliest:
            self.span = Span(max(change.onset, self._earliest), change.offset)
        self._held = bool(change and self.span)

    def close(self, cut_short: bool) -> Span | None:
        """End the span and return it. One that is cut short takes in the latest frames too."""
        span, self.span = self.span, None
        self._held = False
        if span:
            span = _extended(span, *self._latest) if cut_short else span
            self._earliest = max(self._earliest, span.offset)
        return span

    def _span_around(self, first: int, log_odds: list[float], peak: int) -> Span:
        lag = peak
        while lag and log_odds[lag - 1] > 0:
            lag -= 1
        onset = first + lag if lag else min(first, self._novel_since)
        return Span(max(onset, self._earliest, first - MAX_BACKDATING), first + peak + 1)


def _extended(span: Span, first: int, log_odds: list[float]) -> Span:
    """Return the span up to the last frame, counted from `first`, whose log-odds are over 0."""
    novel = (frame + 1 for frame, value in enumerate(log_odds, first) if value > 0)
    return Span(span.onset, max([span.offset, *novel]))
