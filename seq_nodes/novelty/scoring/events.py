"""From per-frame scores to events, causally."""

import operator
from dataclasses import dataclass
from typing import NamedTuple

from seq_nodes.novelty.scoring.calibration import SPANS, Calibration, RateCalibration
from seq_nodes.novelty.settings import DetectorSettings
from seq_nodes.streams import NS

OWN_SHARE, FADE_PER_S, MOST_KEEPING = 0.45, 0.6, 0.3
"""To stay open, a loud event needs this share of its own fading peak, so that it takes in no normal
sound; but never more than this part of the spread of normal sound."""
PAUSE_S, LINGER_S = 0.32, 1.0
"""It ends after a pause this long, or when no frame has been under the threshold for this long."""
PAPER_PAUSE, PAPER_SHORTEST = 41, 60
"""In frames."""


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


class Scored(NamedTuple):
    """Consecutive frames."""

    start_ns: int
    log_probs: list[float]
    excuses: list[str]
    """`warming_up`, `muted` or `silence` for a frame that says nothing about the site."""
    restarted: bool


class Rule:
    """Keeps the books of one event at a time; a subclass decides which frames belong to it."""

    def __init__(self, calibration: Calibration, frame_s: float) -> None:
        self.active = False
        self._calibration, self._frame_s, self._frame_ns = calibration, frame_s, round(frame_s * NS)
        self.last_id = 0
        self._events: list[Event] = []
        self._forget()

    def tune(self, settings: DetectorSettings) -> None:
        self._thresholds = self._calibration.thresholds(settings)
        self.threshold = self._thresholds[0]

    def feed(self, scored: Scored) -> tuple[list[tuple[float, float, float, bool]], list[Event]]:
        """Each frame's time, score, threshold and whether an event is open; and the news."""
        if scored.restarted:
            self._close("gap")
        rows, now_ns, threshold = [], scored.start_ns, self.threshold
        for log_prob, excuse in zip(scored.log_probs, scored.excuses, strict=True):
            if excuse == "muted":
                self._close(excuse)
            elif self._count or self._pending or (log_prob < threshold and not excuse):
                self._pending.append((now_ns, log_prob))
                self._step(log_prob, excuse)
            rows.append((now_ns / NS, log_prob, threshold, self.active))
            now_ns += self._frame_ns
        events, self._events = self._events, []
        return rows, events

    def flush(self, reason: str) -> list[Event]:
        self._close(reason)
        events, self._events = self._events, []
        return events

    def _step(self, log_prob: float, excuse: str) -> None:
        """Judge the last pending frame. An excused one counts as ordinary."""
        raise NotImplementedError

    def _forget(self) -> None:
        self._pending: list[tuple[int, float]] = []
        self._count, self._sum, self._lowest = 0, 0.0, float("inf")

    def _extend(self) -> None:
        """Add the pending frames to the event."""
        if not self._count:
            self._onset_ns = self._pending[0][0]
        for _, log_prob in self._pending:
            self._sum += log_prob
            self._lowest = min(self._lowest, log_prob)
        self._count += len(self._pending)
        self._offset_ns = self._pending[-1][0] + self._frame_ns
        self._pending = []

    def _open(self) -> None:
        self.active, self.last_id = True, self.last_id + 1
        self._announce("onset", "")

    def _close(self, reason: str) -> None:
        if self.active:
            self._announce("end", reason)
        self.active = False
        self._forget()

    def _announce(self, phase: str, reason: str) -> None:
        span, scores = (self._onset_ns, self._offset_ns), (self._lowest, self._sum / self._count)
        self._events.append(Event(self.last_id, phase, *span, *scores, self.threshold, reason))


class PaperRule(Rule):
    """Starts on a peak, bridges pauses, and is announced once it is long enough."""

    def _step(self, log_prob: float, excuse: str) -> None:
        if not excuse and log_prob < self._thresholds[0 if self._count else 1]:
            self._extend()
            if not self.active and self._count >= PAPER_SHORTEST:
                self._open()
        elif not self._count or len(self._pending) >= PAPER_PAUSE:
            self._close(excuse or "quiet")


class EvidenceRule(Rule):
    """Opens when the cumulative sum of evidence at any time scale fills (Page's test).

    Both ends are back-dated, to where the evidence between them adds up to the most.
    """

    _calibration: RateCalibration

    def tune(self, settings: DetectorSettings) -> None:
        super().tune(settings)
        calibration = self._calibration
        self._levels = list(map(calibration.evidence, self._thresholds))
        self._most_keeping = calibration.median + MOST_KEEPING * calibration.spread

    def _forget(self) -> None:
        super()._forget()
        self._sums = [0.0] * len(SPANS)
        self._pause_s = self._linger_s = self._own = 0.0

    def _step(self, log_prob: float, excuse: str) -> None:
        evidence = 0.0 if excuse else self._calibration.evidence(log_prob)
        self._linger_s += self._frame_s
        if evidence > self._levels[0]:
            self._linger_s = 0.0
        self._own = max(evidence, self._own - FADE_PER_S * self._frame_s)
        keeping = max(self._levels[0], min(OWN_SHARE * self._own, self._most_keeping))
        if not self.active:
            self._weigh(evidence, keeping)
            return
        # Under half of the keeping evidence is a full pause; more than all of it pays pauses back.
        self._pause_s += min(2 - 2 * evidence / keeping, 1) * self._frame_s
        if self._pause_s <= 0:
            self._pause_s = 0.0
            self._extend()
        if self._pause_s > PAUSE_S or self._linger_s > LINGER_S:
            self._close(excuse or "quiet")

    def _weigh(self, evidence: float, keeping: float) -> None:
        self._sums = [
            max(0.0, total + (evidence - level) * self._frame_s)
            for total, level in zip(self._sums, self._levels, strict=True)
        ]
        if not self._sums[0]:
            self._forget()
        elif any(map(operator.gt, self._sums, self._calibration.patience_s)):
            total, best, start = 0.0, 0.0, len(self._pending) - 1
            for index in reversed(range(len(self._pending))):
                total += self._calibration.evidence(self._pending[index][1]) - keeping
                if total > best:
                    best, start = total, index
            del self._pending[:start]
            self._extend()
            self._open()


def rule_for(calibration: Calibration, frame_s: float, settings: DetectorSettings) -> Rule:
    kind = EvidenceRule if isinstance(calibration, RateCalibration) else PaperRule
    rule = kind(calibration, frame_s)
    rule.tune(settings)
    return rule
