"""The paper preset: a VRNN on the waveform, and a threshold some deviations under its mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.novelty.events import SCORE_DTYPE
from seq_nodes.novelty.frontend.features import WAVEFORM
from seq_nodes.novelty.frontend.stream import Block
from seq_nodes.novelty.listening.event_log import Candidate, EventLog
from seq_nodes.novelty.listening.history import History
from seq_nodes.novelty.listening.protocols import QUIET
from seq_nodes.novelty.scoring.hysteresis import Span
from seq_nodes.novelty.scoring.scorer import Scorer, checked_vrnn
from seq_nodes.novelty.scoring.vrnn import Sizes
from seq_nodes.novelty.settings import DetectorSettings
from seq_nodes.streams import NS, Array

PAPER_VRNN = Sizes(WAVEFORM.size, hidden=160, latent=160, memory=3000, min_sigma=1e-3)
PEAK_SIGMAS = 2
"""How much further under the mean a frame must be to start an event."""
ELSEWHERE_SIGMAS, ELSEWHERE_RATIO = 3, 10
"""Audio is from another place if most of it is this improbable, or its quiet differs this much."""
WARM_UP = WAVEFORM.stretch
MAX_PAUSE, MIN_LENGTH = 41, 60
"""In frames: the pause that ends a span, and the length from which a span is an event."""


@dataclass(frozen=True)
class PaperNormal:
    vrnn: dict[str, Array]
    quiet_power: float
    trained_s: float
    clip_s: float
    calibrated_s: float = 0.0
    mean: float = 0.0
    sigma: float = 0.0
    """Of the scores of frames, or with `clip_s` of the averages of clips that long."""

    @classmethod
    def load(cls, values: dict[str, Any], arrays: dict[str, Array]) -> "PaperNormal":
        numbers = {name: float(value) for name, value in values.items()}
        normal = cls(checked_vrnn(arrays, WAVEFORM, PAPER_VRNN), **numbers)
        if not np.isfinite(list(numbers.values())).all() or normal.calibrated_s <= 0:
            raise ValueError("no calibration")
        return normal

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return {name: value for name, value in vars(self).items() if name != "vrnn"}, self.vrnn

    def listener(self, logs: Sequence[EventLog]) -> "PaperListener":
        return PaperListener(self, logs)

    def threshold(self, settings: DetectorSettings) -> float:
        return self.mean - settings.alpha * self.sigma

    def calibrated(self, frames: Array) -> "PaperNormal":
        scores = self.usual_scores(frames)
        ratio = np.quantile(WAVEFORM.power(frames), QUIET) / self.quiet_power
        improbable = np.median(scores) < self.mean - ELSEWHERE_SIGMAS * max(
            self.sigma, scores.std()
        )
        if improbable or max(ratio, 1 / ratio) > ELSEWHERE_RATIO:
            raise InputError("the audio is not of the place or gain that the model was trained on")
        return self.with_scores(scores)

    def usual_scores(self, frames: Array) -> Array:
        return Scorer(self.vrnn, WAVEFORM, PAPER_VRNN).log_probs(frames)[WARM_UP:].astype(float)

    def with_scores(self, scores: Array) -> "PaperNormal":
        """Calibrated on these scores of normal frames."""
        heard_s = len(scores) * WAVEFORM.frame_s
        size = max(1, WAVEFORM.count(self.clip_s))
        if len(scores) < 2 * size:
            raise InputError(
                f"{heard_s:.0f} s of calibration audio is less than two clips of "
                f"{self.clip_s:g} s; give more audio or a smaller clip_s"
            )
        clips = scores[: len(scores) // size * size].reshape(-1, size).mean(axis=1)
        return replace(
            self, calibrated_s=heard_s, mean=float(clips.mean()), sigma=float(clips.std())
        )


class PaperRule:
    """Opens a span at a peak, and bridges short pauses."""

    def __init__(self) -> None:
        self.span: Span | None = None

    @property
    def long_enough(self) -> bool:
        return bool(self.span and self.span.offset - self.span.onset >= MIN_LENGTH)

    def step(self, frame: int, log_prob: float, threshold: float, peak: float) -> bool:
        """Take one frame's score. Return whether the span has ended."""
        if not self.span:
            self.span = Span(frame, frame + 1) if log_prob < peak else None
        elif log_prob < threshold:
            self.span = Span(self.span.onset, frame + 1)
        return bool(self.span and frame + 1 - self.span.offset >= MAX_PAUSE)


class PaperListener:
    def __init__(self, normal: PaperNormal, logs: Sequence[EventLog]) -> None:
        self._normal = normal
        self._log = logs[0]
        self._scorer = Scorer(normal.vrnn, WAVEFORM, PAPER_VRNN)
        self._history = History(WAVEFORM, with_samples=bool(self._log.tagger))
        self._finders = [_SpanFinder(normal, log, self._history) for log in logs]

    def hear(self, block: Block, dead: Array) -> Array:
        scores = np.zeros(len(dead), SCORE_DTYPE)
        scores["time"] = block.times_ns / NS
        scores["log_prob"] = log_probs = self._scorer.log_probs(block.frames, block.first)
        scores["threshold"] = self._normal.threshold(self._log.settings)
        self._history.add(block, log_probs)
        active = [finder.hear(block, dead, log_probs) for finder in self._finders]
        scores["novel"] = scores["novelty"] = active[0]
        return scores

    def close(self, reason: str) -> None:
        for finder in self._finders:
            finder.close(reason)

    def health(self) -> Health:
        threshold = round(self._normal.threshold(self._log.settings), 2)
        return Health.of(threshold=threshold, background_shift_db=0.0, drift=0.0)


class _SpanFinder:
    """Runs the rule under one choice of settings, and reports its spans to the log."""

    def __init__(self, normal: PaperNormal, log: EventLog, history: History) -> None:
        self._normal = normal
        self._log = log
        self._history = history
        self._rule = PaperRule()
        self._background: Array | None = None
        """The band powers before the span, once that span has been reported."""

    def hear(self, block: Block, dead: Array, log_probs: Array) -> list[bool]:
        """Return, for each frame, whether an event was open."""
        threshold = self._normal.threshold(self._log.settings)
        peak = threshold - PEAK_SIGMAS * self._normal.sigma
        frames = np.arange(block.first, block.stop)
        heeded = np.where(dead | (frames < WARM_UP), np.inf, log_probs)
        active = []
        for index, log_prob in enumerate(heeded.tolist()):
            frame = block.first + index
            if block.muted[index]:
                self.close("muted")
            elif self._rule.step(frame, log_prob, threshold, peak):
                self.close("silence" if dead[index] else "quiet")
            elif self._background is None or not frame % WAVEFORM.stretch:
                self._report()
            active.append(self._log.active)
        return active

    def close(self, reason: str) -> None:
        self._report(reason)
        self._background = self._rule.span = None

    def _report(self, end_reason: str = "") -> None:
        if not (span := self._rule.span) or not self._rule.long_enough:
            return
        if self._background is None:
            before = self._history.frames(span.onset - WARM_UP, span.onset)
            self._background = WAVEFORM.bands(before).mean(axis=0)
        threshold = self._normal.threshold(self._log.settings)
        candidate = Candidate(0, span, self._history, self._background, threshold, span.offset)
        self._log.follow(candidate, end_reason)
