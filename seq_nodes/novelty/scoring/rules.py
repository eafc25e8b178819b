"""When a sound opens and ends, decided causally. Frames are counted from the start of the run."""

import math
from dataclasses import dataclass

import numpy as np

from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.scoring.beliefs import LAGS
from seq_nodes.novelty.scoring.profile import STEP
from seq_nodes.streams import Array

OPENING_LOG_ODDS = {0.01: 5.8, 3: 5.0, 10: 3.8, 33: 2.0, 56: 1.0, 600: 0.25}
"""The log-odds for so many false events an hour: the geometric mean of the tuning benchmark's two
rates. Both ends are extrapolated. Few loud sounds would pass a level over the highest."""
LIKELY, MOST_SUSTAINED = 1.0, 6.0
"""A sound is surer for having been likely for a while: its log-odds over LIKELY, times seconds, add
up to at most MOST_SUSTAINED, and the logarithm of that counts towards opening it."""
MAX_PEAKS = 1200
FEWEST_ALLOWED = 2
"""So many sounds may stay over the opening level, however short the audio that calibrates it."""
SETTLED = LAGS // 2
"""The network has heard enough after this many of its oldest frames to place an end in them."""
STEP_S = STEP * SPECTRUM.frame_s
MAX_PAUSE = 40
PAPER_PAUSE, PAPER_SHORTEST = 41, 60


@dataclass
class Span:
    """The frames of a sound so far."""

    onset: int
    offset: int


@dataclass(frozen=True)
class Peaks:
    """The log-odds that sounds reached in normal audio which the profile had not heard."""

    log_odds: tuple[float, ...] = ()
    """Highest first."""
    heard_s: float = 0.0

    def opening(self, events_per_hour: float) -> float:
        """The log-odds that open an event: as at other sites, or more if this one needs it."""
        rates, levels = zip(*OPENING_LOG_ODDS.items(), strict=True)
        general = float(np.interp(math.log(events_per_hour), np.log(rates), levels))
        # No level could keep out the sounds over the highest, so they are taken to be abnormal.
        abnormal = sum(peak > levels[0] for peak in self.log_odds)
        allowed = abnormal + max(int(events_per_hour * self.heard_s / 3600), FEWEST_ALLOWED)
        return max([general, *self.log_odds[allowed : allowed + 1]])


def peaks_in(log_odds: Array) -> list[float]:
    """How sure the network gets in each run of steps in which it believes in a sound."""
    highest = log_odds.max(axis=1)
    starts = np.flatnonzero(np.diff((highest > 0).astype(int), prepend=0) > 0)
    if not len(starts):
        return []
    sustained = np.add.reduceat(np.maximum(log_odds[:, SETTLED] - LIKELY, 0) * STEP_S, starts)
    bonus = np.log1p(np.minimum(sustained, MOST_SUSTAINED))
    return (np.maximum.reduceat(highest, starts) + bonus).tolist()


class BeliefRule:
    """A sound opens when the network is sure enough of any frame.

    It then takes in the frames around that are more likely novel than not.
    """

    def __init__(self, earliest: int, warm_up: int = 0) -> None:
        """The frames before `warm_up` open no sound, but one may be dated back into them."""
        self.span: Span | None = None
        self.earliest = earliest
        """No sound begins before this frame."""
        self.held = False
        """While set, the sound stays open whatever the network believes."""
        self._warm_up = warm_up
        self._novel_since = earliest
        self._sustained = 0.0
        self._latest: tuple[int, list[float]] = earliest, []

    def step(self, stop: int, log_odds: list[float], opening: float) -> bool:
        """Take the beliefs in the LAGS frames before `stop`. True if the sound is to be closed."""
        first = stop - LAGS
        self._latest = first, log_odds
        if log_odds[0] <= 0:
            self._novel_since = first + STEP
        if not self.span:
            counted = max(self.earliest, self._warm_up, first) - first
            surest = max(log_odds[counted:], default=0)
            self._sustained += max(log_odds[SETTLED] - LIKELY, 0) * STEP_S
            self._sustained = min(self._sustained, MOST_SUSTAINED) if surest > 0 else 0.0
            if surest > 0 and surest + math.log1p(self._sustained) > opening:
                self._open(first, log_odds, log_odds.index(surest, counted))
            return False
        _extend(self.span, first, log_odds[:SETTLED])
        quiet = max(log_odds) <= 0 or stop - self.span.offset > MAX_PAUSE
        return quiet and not self.held

    def hold(self, onset: int, offset: int) -> None:
        """Open or lengthen the sound, on the word of the slow measure."""
        if self.span:
            self.span.offset = max(self.span.offset, offset)
        elif offset > self.earliest:
            self.span = Span(max(onset, self.earliest), offset)
        self.held = bool(self.span)

    def close(self, cut_short: bool) -> Span | None:
        """A sound that is cut short takes in the latest frames too."""
        span, self.span = self.span, None
        if span and cut_short:
            _extend(span, *self._latest)
        self.held = False
        if span:
            self.earliest = max(self.earliest, span.offset)
        return span

    def _open(self, first: int, log_odds: list[float], surest: int) -> None:
        usable = max(self.earliest - first, 0)
        lag = surest
        while lag > usable and log_odds[lag - 1] > 0:
            lag -= 1
        onset = first + lag if lag else min(first, max(self._novel_since, self.earliest))
        self.span = Span(onset, first + surest + 1)


def _extend(span: Span, first: int, log_odds: list[float]) -> None:
    for frame, belief in enumerate(log_odds, first):
        if belief > 0:
            span.offset = max(span.offset, frame + 1)


class PaperRule:
    """Starts on a peak, bridges pauses, and counts once it is long enough."""

    def __init__(self) -> None:
        self.span: Span | None = None

    @property
    def long_enough(self) -> bool:
        return bool(self.span and self.span.offset - self.span.onset >= PAPER_SHORTEST)

    def step(self, frame: int, log_prob: float, threshold: float, peak: float) -> bool:
        """Take one frame's score. True if the sound is to be closed."""
        if not self.span:
            self.span = Span(frame, frame + 1) if log_prob < peak else None
        elif log_prob < threshold:
            self.span.offset = frame + 1
        return bool(self.span and frame + 1 - self.span.offset >= PAPER_PAUSE)
